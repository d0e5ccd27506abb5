// MindSpore Lite's GPU and NPU, against a double of a device's library: double.c.
import assert from "node:assert/strict";
import { join } from "node:path";
import { Interpreter, Tensor } from "../../../../src/mod.ts";
import { assertRuns, openBranches } from "../../../support/branches.ts";
import { cacheOutcomes, doubleOver } from "../../../support/compiled.ts";
import { tenonError } from "../../../support/expect.ts";
import { fixture } from "../../../support/models.ts";
import { testOnOneHostOf } from "../../../support/test.ts";
import { ROWS } from "./rows.ts";

const test = (name, body) => testOnOneHostOf("mindspore", ["mindspore"], `${name}, on a double`, body);
const row = ROWS.mindspore;

/** `parts` is how many NNRt makes of a model, or -1 where it has no device. */
async function machine(gpu, parts = -1) {
  return {
    libraryPath: await doubleOver(
      row,
      join(import.meta.dirname, "double.c"),
      `-DGPU_IS=${gpu}`,
      `-DNNRT_PARTS=${parts}`,
    ),
  };
}

test("only a device that runs something is listed", async () => {
  for (const [wanted, ...has] of [
    ["cpu", "NOT_BUILT"],
    ["cpu", "ABSENT"],
    ["cpu gpu nnrt", "WORKING", 1],
  ]) {
    const config = await machine(...has);
    await using model = await openBranches(row, undefined, config);
    assert.equal(model.devices.map(({ name }) => name).join(" "), wanted);
    for (const accelerator of ["gpu", "npu"]) {
      const running = assertRuns(row, undefined, { ...config, accelerator });
      if (wanted === "cpu") await assert.rejects(running, tenonError("UNSUPPORTED", `has no ${accelerator}`));
      else assert.equal((await running).placement.accelerator, accelerator);
    }
  }
});

test("a model that the GPU leaves to the CPU is refused: as it loads, or else by its first run", async () => {
  const config = { ...(await machine("CHOOSY")), accelerator: "gpu" };
  await assert.rejects(openBranches(row, undefined, config), tenonError("UNSUPPORTED", "all on the CPU"));
  await using open = await Interpreter.open(fixture("cases/mindspore-open-shapes/model.ms"), config);
  const feeds = open.inputs.map(({ dtype, shape }) =>
    Tensor.alloc(
      dtype,
      shape.map((size) => (size < 0 ? 4 : size)),
    ),
  );
  for (const _ of [1, 2]) await assert.rejects(open.run(feeds), tenonError("UNSUPPORTED", "all on the CPU"));
});

test("a sound file that the GPU fails on is not called damaged", async () => {
  const config = { ...(await machine("FAILING")), accelerator: "gpu" };
  for (const each of Object.values(ROWS))
    await assert.rejects(openBranches(each, undefined, config), tenonError("UNSUPPORTED", "not for this device"));
});

test("NNRt keeps a model that it takes in one part, and never one in several", async () => {
  const outcomes = async (parts) => cacheOutcomes(row, { ...(await machine("ABSENT", parts)), accelerator: "npu" });
  assert.deepEqual(await outcomes(1), ["miss compiled", "hit"]);
  assert.deepEqual(await outcomes(2), ["miss compiled", "miss compiled"]);
});
