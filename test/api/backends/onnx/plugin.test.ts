// Qualcomm's real plugin, on its emulator of the HTP. The conformance suite has a row for it too.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Interpreter, Tensor } from "../../../../src/mod.ts";
import { assets } from "../../../support/assets.ts";
import { assertAnswers, assertRuns, feedsFor, openBranches } from "../../../support/branches.ts";
import { compileText } from "../../../support/compiler.ts";
import { assertNear, invalid, tenonError } from "../../../support/expect.ts";
import { recorded } from "../../../support/log.ts";
import { addWeights, floatsOf, forkFile, negate, ramp } from "../../../support/models.ts";
import { folderWith, runProgram } from "../../../support/process.ts";
import { test, testWith } from "../../../support/test.ts";
import { PLUGIN_ROWS } from "./rows.ts";

const [row] = Object.values(PLUGIN_ROWS);
const testPlugin = (name, body) => testWith(["qnnPlugin"], name, body);
const plugin = (options?, more?) => ({
  onnx: { providers: [{ name: "qnn", library: assets.qnnPlugin, options }], ...more },
});

test("a plugin's library that is missing, cut short or of another kind is named", async () => {
  const open = (library) => Interpreter.open(negate(1), { onnx: { providers: [{ name: "acme", library }] } });
  const other = compileText("int other;");
  const folder = folderWith({ "cut.so": readFileSync(other).subarray(0, 4096) });
  await assert.rejects(open(join(folder, "missing.so")), invalid("missing.so", "no such file"));
  await assert.rejects(open(folder), invalid("not a file"));
  if (process.platform === "linux") await assert.rejects(open(join(folder, "cut.so")), invalid("truncated"));
  await assert.rejects(open(other), tenonError("UNSUPPORTED", other, "does not load as a provider's plugin"));
});

testPlugin("the plugin compiles once for a cacheFolder, in any process, and warns of nothing", async () => {
  const cacheFolder = folderWith();
  const outcomes = [];
  for (const implementation of ["local", "local", "isolated"]) {
    const records = await recorded("info", async () => {
      const { placement, device } = await assertRuns(row, undefined, { cacheFolder, implementation });
      outcomes.push([placement.cache, placement.accelerator, device.name]);
    });
    assert.deepEqual(
      records.filter(({ level }) => level !== "info"),
      [],
    );
    // The plugin says this of a graph that it has just compiled.
    if (implementation === "local")
      outcomes.at(-1).push(records.some(({ message }) => /Model compatibility info/.test(message)));
  }
  assert.deepEqual(outcomes, [
    ["miss", "npu", "qnn", true],
    ["hit", "npu", "qnn", false],
    ["hit", "npu", "qnn"],
  ]);
});

testPlugin("a cached model has the weights of its external data, and follows a change in them", async () => {
  const config = { ...plugin(), cacheFolder: folderWith() };
  for (const [start, cache] of [
    [0, "miss"],
    [0, "hit"],
    [7, "miss"],
  ]) {
    const weights = ramp(300, start);
    const folder = folderWith({ "m.onnx": addWeights(weights, "w.bin"), "w.bin": new Uint8Array(weights.buffer) });
    await using model = await Interpreter.open(
      [join(folder, "m.onnx"), join(folder, "w.bin")].map((file) => readFileSync(file)),
      config,
    );
    assert.equal(model.placement.cache, cache);
    assertNear(model.runSync([new Float32Array(300)]).y.data, weights, 0);
  }
});

testPlugin("the plugin refuses open shapes with the cure, and takes them once they are fixed", async () => {
  await assert.rejects(
    Interpreter.open(forkFile("model.onnx"), plugin()),
    tenonError("UNSUPPORTED", "onnx.dimensions"),
  );
  const dimensions = { n: 1, c: 1, h: 2, w: 2 };
  await using model = await Interpreter.open(forkFile("model.onnx"), plugin({}, { dimensions }));
  const { twice } = await model.run([Tensor.from(Float32Array.of(1, -2, 3, 4), [1, 1, 2, 2])]);
  assert.deepEqual([...twice.data], [2, -4, 6, 8]);
});

testPlugin("a plugin that cannot start gives its own reason, and never leaves the model to the CPU", async () => {
  await assert.rejects(
    openBranches(row, undefined, plugin({ backend_path: "/nowhere/libQnnHtp.so" })),
    tenonError("UNSUPPORTED", "takes none", "/nowhere/libQnnHtp.so: cannot open"),
  );
  await assertRuns(row);
});

testWith(["qnnPlugin", "qnn"], "the qnn backend is refused beside the plugin's HTP, where it would abort", () =>
  runProgram("test/api/backends/onnx/plugin.program.ts"),
);

// It comes last, since it changes the emulator for the rest of the process.
testPlugin("an emulated chip computes in float16, and float32 is then refused in that process", async () => {
  await using model = await openBranches(row, undefined, { ...plugin({ soc_model: 57 }), precision: "float16" });
  const results = model.runSync(feedsFor(row));
  assertNear(results.features.data, floatsOf("branches/features.f32"), 0.01);
  assert.throws(() => assertAnswers(row, model, results));
  await assert.rejects(
    openBranches(row, undefined, { precision: "float32" }),
    tenonError("UNSUPPORTED", "only float16"),
  );
  await assertRuns(row, undefined, { precision: "float32", implementation: "isolated" });
});
