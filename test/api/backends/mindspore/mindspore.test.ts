// What is particular to MindSpore Lite: what is read of a .ms file, and building a model again.
import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { buildBridge } from "../../../../src/api/backends/mindspore/recipes.ts";
import { platformName } from "../../../../src/base/places.ts";
import { runTask } from "../../../../src/base/task.ts";
import { Interpreter, Tensor } from "../../../../src/mod.ts";
import { ROWS } from "../../../conformance/rows.ts";
import { assertAnswers, assertRuns, feedsFor, openBranches } from "../../../support/branches.ts";
import { tenonError } from "../../../support/expect.ts";
import { recorded } from "../../../support/log.ts";
import { fixture } from "../../../support/models.ts";
import { folderWith } from "../../../support/process.ts";
import { testWith } from "../../../support/test.ts";

const test = (name, body) => testWith(["mindspore"], name, body);
const row = ROWS["mindspore, MindIR"];

test("what it cannot run is named, and the file is not called damaged", async () => {
  for (const [name, cause] of [
    ["repeated.ms", '"y" among its outputs twice'],
    ["shape-of-booleans.ms", "Shape for booleans"],
  ])
    await assert.rejects(
      Interpreter.open(fixture(`cases/mindspore-input-as-output/${name}`)),
      tenonError("UNSUPPORTED", cause),
    );
});

test("only a model whose shapes depend on the data leaves this process", async () => {
  for (const [kind, leaves] of Object.entries({ "data-shapes": true, "open-shapes": false })) {
    await using model = await Interpreter.open(fixture(`cases/mindspore-${kind}/model.ms`));
    assert.equal(model.placement.pid !== process.pid, leaves);
  }
});

/** Opens a MindIR model beside `others`, empties its file, and fails a run. The next must build it again. */
async function openAndSpoil(others) {
  const path = join(folderWith({ "model.mindir": readFileSync(row.files[0]), ...others }), "model.mindir");
  const model = await openBranches(row, path);
  writeFileSync(path, "");
  const { shape } = model.inputs.find(({ name }) => name === "image");
  const larger = shape.map((size) => (size > 3 ? 2 * size : size));
  model.resizeInput("image", larger);
  await recorded("fatal", () =>
    assert.rejects(model.run({ ...feedsFor(row), image: Tensor.alloc("float32", larger) })),
  );
  model.resizeInput("image", shape);
  return model;
}

test("a MindIR model is built again without its file", async () => {
  await using model = await openAndSpoil({});
  assertAnswers(row, model, await model.run(feedsFor(row)));
});

test("one that may have weights beside it is never built from a file that has changed", async () => {
  await using model = await openAndSpoil({ "model_variables/data_0": "" });
  await assert.rejects(model.run(feedsFor(row)), tenonError("BACKEND_FAILED", "its file has changed"));
});

testWith(["mindspore"], "MindSpore runs under OpenHarmony's prefix too", async () => {
  const installed = dirname((await assertRuns(ROWS.mindspore)).placement.library);
  const folder = join(folderWith(), "lib");
  mkdirSync(folder);
  for (const name of readdirSync(installed))
    if (name !== "libmindspore-lite.so") symlinkSync(join(installed, name), join(folder, name));
  await runTask(buildBridge({ platform: platformName(), folder, announce() {} }, "harmony", "OH_AI_"));
  assert.equal(
    (await assertRuns(ROWS.mindspore, undefined, { libraryPath: folder, mindspore: { affinity: "none" } })).placement
      .version,
    "harmony",
  );
});
