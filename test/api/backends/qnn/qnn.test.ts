import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Interpreter, Tensor } from "../../../../src/mod.ts";
import { ROWS } from "../../../conformance/rows.ts";
import { assets } from "../../../support/assets.ts";
import { assertAnswer, assertRuns, feedsFor, openBranches } from "../../../support/branches.ts";
import { compileLibrary } from "../../../support/compiler.ts";
import { assertTensor, invalid, tenonError } from "../../../support/expect.ts";
import { fixture, ramp } from "../../../support/models.ts";
import { folderWith } from "../../../support/process.ts";
import { testWith } from "../../../support/test.ts";
import { inOwnProcess } from "./process.ts";

const [HTP, DLC] = ["QNN's HTP emulator", "QNN's HTP emulator, DLC"];
const row = ROWS[HTP];
const unsupported = (...parts) => tenonError("UNSUPPORTED", ...parts);
const here = (name) => join(import.meta.dirname, name);

testWith(
  ["qnn"],
  "QNN reports its devices and quantisation, and a context binary goes only where it was compiled for",
  async () => {
    await using model = await openBranches(row, undefined, { accelerator: "dsp" });
    assert.deepEqual(
      [model.device, model.placement.accelerator],
      [{ name: "htp", accelerator: "npu", id: 0, type: 0, cores: [0] }, "dsp"],
    );
    assert.deepEqual(model.outputs[0].quantization, { scale: Math.fround(0.0313798115), zeroPoint: 134 });
    // The GPU's library loads here, but finds no GPU.
    assert.deepEqual(model.devices, [model.device]);
    await assert.rejects(
      openBranches(row, undefined, { accelerator: "gpu" }),
      unsupported('no gpu here; it has "htp"'),
    );
    await assert.rejects(openBranches(row, fixture("branches/model.qnn-cpu.bin")), unsupported("compiled for the CPU"));
  },
);

testWith(["qnn"], "a QNN context binary can have several graphs", async () => {
  const results = [];
  for (const graph of [0, 1]) {
    await using model = await Interpreter.open(fixture("fork/two-graphs.qnn.bin"), { graph });
    assert.deepEqual(
      model.graphs.map(({ inputs }) => inputs[0].name),
      ["x", "shrunk"],
    );
    results.push([...Object.values(model.runSync([[-1, 2, -3, 4]]))[0].data]);
  }
  assert.deepEqual(results, [
    [0, 2, 0, 4],
    [1, -2, 3, -4],
  ]);
});

testWith(
  ["qnn"],
  "with a test double of a model .so: it runs on the real emulator, but only if native code is allowed",
  async () => {
    const library = compileLibrary(here("model.c"));
    const qnn = { allowNativeCode: true };
    await assert.rejects(Interpreter.open(library), invalid("native code", "allowNativeCode"));
    assert.doesNotMatch(readFileSync("/proc/self/maps", "utf8"), new RegExp(dirname(library)));
    for (const [graph, name, values] of [
      ["rectify", "y", [0, 2, 0, 4]],
      ["negate", "b", [1, -2, 3, -4]],
    ]) {
      await using model = await Interpreter.open(library, { graph, qnn });
      assertTensor((await model.run([[-1, 2, -3, 4]]))[name], [1, 4], values);
    }
    await assert.rejects(Interpreter.open(readFileSync(library), { qnn }), unsupported("from memory"));
    const cut = join(folderWith({ "cut.so": readFileSync(library).subarray(0, 5000) }), "cut.so");
    await assert.rejects(Interpreter.open(cut, { qnn }), tenonError("INVALID_MODEL", "truncated"));
    await assert.rejects(
      Interpreter.open(compileLibrary(here("../../../support/probe.c")), { qnn }),
      tenonError("INVALID_MODEL", "QnnModel_composeGraphs"),
    );
  },
);

testWith(
  ["qnn"],
  "with a test double of a model .so: an output that has a scale for each channel is real values",
  async () => {
    const library = compileLibrary(here("model.c"), "-DPER_AXIS");
    await using model = await Interpreter.open(library, { qnn: { allowNativeCode: true } });
    assertTensor((await model.run([[-1, 2, 6, 4]])).y, [1, 4], [0, 4, 2, 16]);
  },
);

testWith(["qnn"], "QNN takes custom devices, performance modes and a batch size", async () => {
  const { devices } = await assertRuns(row, undefined, {
    qnn: { performanceMode: "burst", devices: [{ id: 0, cores: [0] }] },
  });
  await assertRuns(row, undefined, {
    qnn: { performanceMode: "power-saver", devices: devices.filter(({ name }) => name === "htp") },
  });
  for (const device of [{ id: 5 }, { id: 0, cores: [3] }])
    await assert.rejects(
      openBranches(row, undefined, { qnn: { devices: [device] } }),
      unsupported("device 0 with cores [0]"),
    );
  await assert.rejects(
    openBranches(row, undefined, { accelerator: "gpu", qnn: { performanceMode: "burst" } }),
    unsupported("for the HTP"),
  );
  await assert.rejects(openBranches(row, undefined, { qnn: { sharedBuffer: true } }), unsupported("libcdsprpc.so"));

  await using model = await openBranches(row, undefined, { qnn: { batchSize: 2 } });
  const batched = Object.entries(feedsFor(row)).map(([name, { data, shape }]) => [
    name,
    Tensor.from([...data.map(() => 0), ...data], [2, ...shape.slice(1)]),
  ]);
  const { probs } = model.runSync(Object.fromEntries(batched));
  assertAnswer(row, model, "probs", Tensor.from(probs.data.subarray(10), [1, 10]));
  assert.notDeepEqual(probs.data.subarray(0, 10), probs.data.subarray(10));
});

testWith(["qnn", "qnnCpu"], "the highest QNN wins, a version can be named, and a process gets only one", async () => {
  const named = (version) => ({ qnn: { version } });
  const refusal = (version) => new RegExp(`^BACKEND_NOT_FOUND.*only one QNN, and this one has ${version}`);
  const newest = await inOwnProcess(DLC, [{}, named("2.51"), named("2.47"), named("2.5"), {}]);
  assert.deepEqual([newest[0], newest[1], newest[4]], Array(3).fill("2.51 htp"));
  assert.match(newest[2], refusal("2.51"));
  assert.match(newest[3], /version 2\.51\.0\.\d+, not 2\.5 /);
  const older = await inOwnProcess(DLC, [named("2.47"), {}, named("2.3.0"), named("2.51")]);
  assert.deepEqual(older.slice(0, 3), Array(3).fill("2.47 cpu"));
  assert.match(older[3], refusal("2.47"));
  assert.match((await inOwnProcess(HTP, [{ libraryPath: assets.qnnCpu }]))[0], /^INVALID_MODEL.*newer QNN/);
});

for (const [kind, source, config] of [
  ["DLC", () => ROWS[DLC].files[0], {}],
  ["model .so", () => compileLibrary(here("model.c")), { graph: 1, qnn: { allowNativeCode: true } }],
]) {
  testWith(["qnn"], `a ${kind} that QNN loads from a cacheFolder has the same graphs, order and values`, async () => {
    const [file, cacheFolder] = [source(), folderWith()];
    async function load(cache, more) {
      await using model = await Interpreter.open(file, { accelerator: "npu", ...config, ...more });
      assert.equal(model.placement.cache, cache);
      const results = await model.run(model.inputs.map(({ shape }) => ramp(shape.reduce((a, b) => a * b))));
      return [model.graphs, model.metadata, Object.values(results).map(({ data }) => [...data])];
    }
    const plain = await load(undefined);
    assert.deepEqual(await load("miss", { cacheFolder }), plain);
    assert.deepEqual(await load("hit", { cacheFolder }), plain);
  });
}
