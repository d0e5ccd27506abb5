import assert from "node:assert/strict";
import { readdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Interpreter, Tensor } from "../../../../src/mod.ts";
import { ROWS } from "../../../conformance/rows.ts";
import { assets } from "../../../support/assets.ts";
import { assertRuns, openBranches } from "../../../support/branches.ts";
import { assertTensor, invalid, tenonError } from "../../../support/expect.ts";
import { recorded } from "../../../support/log.ts";
import { fixture, ramp } from "../../../support/models.ts";
import { folderWith, runScript } from "../../../support/process.ts";
import { testWith } from "../../../support/test.ts";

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
      invalid("cannot take inputs of these shapes", /its operator ".+" refuses \[1, 6, 20, 20\]/),
    );
    model.resizeInput(0, [1, 3, 13, 17]);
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
  const refusals = [
    [{}, ".mnn.weight"],
    [{ "m.mnn.weight": weights.subarray(0, -8) }, "truncated"],
    [{ "m.mnn.weight": Buffer.concat([weights, weights]) }, "another model's"],
  ];
  for (const [files, words] of refusals)
    await assert.rejects(
      openBranches(row, join(folderWith({ "m.mnn": model, ...files }), "m.mnn")),
      tenonError("INVALID_MODEL", "weights", words),
    );
  await assertRuns(row, [model, weights]);
});

for (const library of ["mnn", "plainMnn"]) {
  const open = (path, config) => Interpreter.open(path, { libraryPath: assets[library], ...config });
  const openCase = (name, config) => open(fixture(`cases/mnn-${name}/model.mnn`), config);

  testWith(
    [library],
    `${library}: a loaded model does not depend on its weights' file, at any later shape`,
    async () => {
      for (const name of ["session.mnn", "module.mnn"]) {
        const files = [name, `${name}.weight`].map((file) => [file, readFileSync(fixture(`mnn/${file}`))]);
        const path = join(folderWith(Object.fromEntries(files)), name);
        await using model = await open(path);
        const harms = [(file) => writeFileSync(file, Buffer.alloc(8)), truncateSync, rmSync];
        for (const [at, harm] of harms.entries()) {
          harm(`${path}.weight`);
          const [shape, x] = [[1, 1, 2, at + 1], ramp(2 * at + 2)];
          const size = model.inputs.length > 1 && { size: shape };
          assertTensor(
            model.runSync({ x: Tensor.from(x, shape), ...size }).y,
            shape,
            x.map((value) => 3 * value + 1),
          );
        }
      }
    },
  );

  testWith([library], `${library}: ports are described before any run`, async () => {
    const portsOf = (ports = []) => ports.map(({ name, dtype, shape = "?" }) => `${name} ${dtype} [${shape}]`);
    const outputs = {
      types: "at int32, chosen float32, more int32, size int32, top float32, turned uint8, whole int32, wide float32",
      loop: "best int32, y float32",
      "control-flow": "y float32",
      "nms-rows": "y int32",
    };
    for (const [name, expected] of Object.entries(outputs)) {
      await using model = await openCase(name);
      assert.equal(model.outputs.map(({ name, dtype }) => `${name} ${dtype}`).join(", "), expected);
    }
    await using model = await openCase("scalars-and-passing");
    assert.deepEqual(portsOf(model.inputs), ["gain float32 []", "tag int32 [2]", "x float32 [1,-1]"]);
    assert.deepEqual(portsOf(model.defaultInputs), ["idle float32 [2]"]);
    assertTensor(model.runSync({ gain: [2], tag: [0, 0], x: Tensor.from([1, 2], [1, 2]) }).y, [1, 2], [2, 4]);
  });

  testWith([library], `${library}: a module takes the options, and modules run side by side`, async () => {
    const config = { threads: 2, mnn: { precision: "low", power: "low", memory: "low" } };
    await Promise.all(
      [1, 2, 3].map(async (width) => {
        await using model = await open(fixture("mnn/module.mnn"), config);
        for (let height = 1; height <= 20; height++) {
          const [shape, x] = [[1, 1, height, width], ramp(height * width)];
          const { y } = await model.run({ x: Tensor.from(x, [1, 1, width, height]), size: shape });
          assertTensor(
            y,
            shape,
            x.map((value) => 3 * value + 1),
          );
        }
      }),
    );
  });

  testWith([library], `${library}: a refusal names the cause`, async () => {
    const refusals = {
      custom: ["UNSUPPORTED", '"Frobnicate"'],
      missing: ["UNSUPPORTED", "cannot run its operator StringToNumber"],
      string: ["UNSUPPORTED", "element type string"],
      stripped: ["INVALID_MODEL", "has no weights"],
    };
    for (const [name, expected] of Object.entries(refusals))
      await assert.rejects(open(fixture(`mnn/${name}.mnn`)), tenonError(...expected));
  });
}

testWith(["mnn"], "the command describes an MNN model that cannot run", async () => {
  const { stdout } = await runScript("src/cli/main.ts", ["info", fixture("mnn/custom.mnn")]);
  assert.match(stdout, /x +float32 +\[1, 2\]/);
});

testWith(["mnn"], "closing an MNN model frees the copy of its weights", async () => {
  const before = readdirSync("/proc/self/fd").length;
  for (let load = 0; load < 20; load++) await (await Interpreter.open(fixture("mnn/module.mnn"))).close();
  assert.ok(readdirSync("/proc/self/fd").length < before + 10);
});

testWith(["mnn"], "the command resizes an input that the file fixes", async () => {
  const shapes = ["--shape", "image=2,3,13,17", "--shape", "skip=2,6,7,9"];
  const { stdout } = await runScript("src/cli/main.ts", [
    "bench",
    ROWS["MNN's wheel"].files[0],
    ...shapes,
    "--runs",
    "1",
    "--json",
  ]);
  assert.deepEqual(JSON.parse(stdout).inputs[0].shape, [2, 3, 13, 17]);
});
