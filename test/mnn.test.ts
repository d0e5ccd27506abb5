import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Interpreter, Tensor } from "../src/mod.ts";
import { assets, testWith } from "./support/assets.ts";
import { assertRuns, openBranches } from "./support/branches.ts";
import { assertTensor, invalid, tenonError } from "./support/expect.ts";
import { recorded } from "./support/log.ts";
import { fixture, ramp } from "./support/models.ts";
import { folderWith } from "./support/process.ts";
import { ROWS } from "./support/rows.ts";

const row = ROWS["MNN's wheel"];
const LAYOUTS = ["NCHW", "NHWC", "NC4HW4"];

for (const library of ["mnn", "plainMnn"]) {
  testWith(
    [library],
    `${library}: a session that works in NC4HW4 is copied to and from host tensors in any layout`,
    async () => {
      await using model = await Interpreter.open(fixture("fork/pool.mnn"), {
        libraryPath: assets[library],
        threads: 1,
      });
      for (const channels of [1, 3, 4, 5]) {
        const shape = [2, channels, 3, 2];
        const x = Tensor.from(ramp(12 * channels), shape, { layout: "NCHW" });
        // Each value becomes the larger of itself and the next in its row.
        const y = Tensor.from(
          x.data.map((value) => value | 1),
          shape,
          { layout: "NCHW" },
        );
        model.resizeInput(0, shape);
        for (const [from, to] of LAYOUTS.flatMap((from) => LAYOUTS.map((to) => [from, to]))) {
          const [wanted, into] = [y.toLayout(to), y.toLayout(to)];
          into.data.fill(Number.NaN);
          await model.run([x.toLayout(from)], { into: { y: into } });
          assertTensor(into, [...wanted.shape], wanted.data);
        }
      }
    },
  );
}

testWith(
  ["mnn"],
  "MNN's default input and output are the first, and a shape that cannot work is survived",
  async () => {
    await using model = await openBranches(row);
    assert.deepEqual([model.inputs[0].name, model.outputs[0].name], ["image", "features"]);
    const feeds = (batch) => [Tensor.alloc("float32", [batch, 3, 13, 17]), Tensor.alloc("float32", [batch, 6, 7, 9])];
    model.resizeInput(0, [1, 3, 40, 40]);
    assert.throws(
      () => model.runSync([Tensor.alloc("float32", [1, 3, 40, 40]), feeds(1)[1]]),
      invalid("cannot take inputs of these shapes", /[Bb]road ?cast|Shape/),
    );
    for (const [index, { shape }] of feeds(2).entries()) model.resizeInput(index, shape);
    assert.deepEqual(model.runSync(feeds(2)).probs.shape, [2, 10]);
  },
);

testWith(["mnn"], "an MNN session takes its options, and never falls back to the CPU unasked", async () => {
  const mnn = { forward: "cpu", backup: "cpu", precision: "low", power: "high", memory: "low" };
  await assertRuns({ ...row, tolerance: 0.02 }, undefined, { threads: 16, mnn });
  const refusals = [
    [{ mnn: { forward: "metal" } }, "UNSUPPORTED", '"metal"'],
    [{ mnn: { backup: "metal" } }, "UNSUPPORTED", '"metal"'],
    [{ accelerator: "npu" }, "UNSUPPORTED", "no npu"],
    [{ accelerator: "gpu", mnn: { forward: "cpu" } }, "INVALID_ARGUMENT", "does not drive"],
    [{ precision: "float32", mnn: { precision: "low" } }, "INVALID_ARGUMENT", "not both"],
    [{ mnn: { gpuMode: 4 } }, "UNSUPPORTED", "gpuMode"],
  ];
  for (const [config, ...expected] of refusals)
    await recorded("fatal", () => assert.rejects(openBranches(row, undefined, config), tenonError(...expected)));
});

testWith(["mnn"], "MNN's separate weights are found beside the model, and must be whole", async () => {
  await assertRuns(row, fixture("branches/external.mnn"));
  const [model, weights] = ["external.mnn", "external.mnn.weight"].map((name) =>
    readFileSync(fixture(`branches/${name}`)),
  );
  for (const files of [{}, { "m.mnn.weight": weights.subarray(0, weights.length - 8) }])
    await assert.rejects(
      openBranches(row, join(folderWith({ "m.mnn": model, ...files }), "m.mnn")),
      tenonError("INVALID_MODEL", "weights"),
    );
  await assert.rejects(openBranches(row, [model, weights]), tenonError("UNSUPPORTED", "on disk"));
});
