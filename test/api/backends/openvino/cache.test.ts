// `cacheFolder` with the real OpenVINO, which writes its compiled model again whenever it has not used the last.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { Interpreter, ModelManager } from "../../../../src/mod.ts";
import { assertRuns } from "../../../support/branches.ts";
import { recorded } from "../../../support/log.ts";
import { addWeights, negate, ramp } from "../../../support/models.ts";
import { folderWith } from "../../../support/process.ts";
import { testWith } from "../../../support/test.ts";
import { ROWS } from "./rows.ts";

const test = (name, body) => testWith(["openvino"], name, body);

/** An entry that is saved again is a new file. */
function onlyEntry(folder) {
  const [name, ...others] = readdirSync(folder);
  assert.deepEqual(others, []);
  const { ino, size } = statSync(join(folder, name));
  return { file: join(folder, name), ino, size };
}

for (const [name, row] of Object.entries(ROWS))
  test(`${name}: a second load compiles nothing, and a damaged entry is compiled again`, async () => {
    // Windows reads such names wrongly if they reach a call that takes narrow text.
    const folder = folderWith(
      Object.fromEntries(row.files.map((file) => [`é 模型/${basename(file)}`, readFileSync(file)])),
    );
    const [file, cacheFolder] = [join(folder, "é 模型", basename(row.files[0])), join(folder, "кэш é 模型")];
    const outcome = async () => (await assertRuns(row, file, { cacheFolder })).placement.cache;
    assert.equal(await outcome(), "miss");
    const entry = onlyEntry(cacheFolder);
    assert.equal(await outcome(), "hit");
    assert.deepEqual(onlyEntry(cacheFolder), entry);
    writeFileSync(entry.file, readFileSync(entry.file).fill(0x3f, entry.size >> 1, (entry.size >> 1) + 64));
    await recorded("warning", async () => assert.equal(await outcome(), "miss"));
  });

test("a model whose weights have changed gives its new answers", async () => {
  const [cacheFolder, folder] = [folderWith(), folderWith({ "m.onnx": addWeights(ramp(4), "w.bin") })];
  for (const [start, wanted] of [
    [1, "miss"],
    [2, "miss"],
    [1, "hit"],
  ]) {
    writeFileSync(join(folder, "w.bin"), ramp(4, start));
    await using model = await Interpreter.open(join(folder, "m.onnx"), { backend: "openvino", cacheFolder });
    assert.deepEqual(
      [model.placement.cache, (await model.run([new Float32Array(4)])).y.data],
      [wanted, ramp(4, start)],
    );
  }
});

test("what a run compiles for its shapes is kept", async () => {
  const config = { backend: "openvino", cacheFolder: folderWith(), openvino: { exactShapes: true } };
  const entries = [];
  for (const wanted of ["miss", "hit"]) {
    const model = await Interpreter.open(negate("n"), config);
    assert.deepEqual((await model.run([ramp(2, 1)])).y.data, Float32Array.of(-1, -2));
    await model.close();
    assert.equal(model.placement.cache, wanted);
    entries.push(onlyEntry(config.cacheFolder));
  }
  assert.deepEqual(entries[1], entries[0]);
});

test("endless shapes do not make an endless entry", async () => {
  const config = { backend: "openvino", cacheFolder: folderWith(), openvino: { exactShapes: true } };
  const sizes = [];
  for (const [from, to] of [
    [1, 16],
    [17, 19],
  ]) {
    const model = await Interpreter.open(negate("n"), config);
    for (let length = from; length <= to; length++) await model.run([ramp(length)]);
    await model.close();
    sizes.push(onlyEntry(config.cacheFolder).size);
  }
  assert.equal(sizes[1], sizes[0]);
});

test("a manager's instances share one entry", async () => {
  const cacheFolder = folderWith();
  const open = () => ModelManager.open([{ name: "m", path: ROWS.openvino.files[0], instances: 2, cacheFolder }]);
  await (await open()).close();
  const entry = onlyEntry(cacheFolder);
  await (await open()).close();
  assert.deepEqual(onlyEntry(cacheFolder), entry);
});
