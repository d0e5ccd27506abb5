// What is particular to MindSpore Lite: what is read of a .ms file, and building a model again.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Interpreter, Tensor } from "../../../../src/mod.ts";
import { ROWS } from "../../../conformance/rows.ts";
import { testWith } from "../../../support/assets.ts";
import { assertAnswers, feedsFor, openBranches } from "../../../support/branches.ts";
import { tenonError } from "../../../support/expect.ts";
import { recorded } from "../../../support/log.ts";
import { fixture } from "../../../support/models.ts";
import { folderWith } from "../../../support/process.ts";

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
