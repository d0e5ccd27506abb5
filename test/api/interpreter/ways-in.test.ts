// One table of feeds and options, run through every way into a model.
import assert from "node:assert/strict";
import { Interpreter as Client } from "../../../src/client.ts";
import { Aipp, Interpreter, ModelManager, Tensor } from "../../../src/mod.ts";
import * as ort from "../../../src/onnxruntime.ts";
import { cpuTimeOf } from "../../support/cpu-time.ts";
import { assertTensor, invalid, tenonError } from "../../support/expect.ts";
import { float, negate, node, ramp, sumAndDifference, writeModel } from "../../support/models.ts";
import { listenWith, openHandler } from "../../support/servers.ts";
import { test } from "../../support/test.ts";

const opened = (call, config) => async (data) => {
  const model = await Interpreter.open(data, config);
  return { run: (feeds, options) => call(model, feeds, options), close: () => model.close() };
};

const managed = (call, serving) => async (data) => {
  const manager = await ModelManager.open([{ name: "m", data, ...serving }]);
  return { run: (feeds, options) => manager[call]("m", feeds, options), close: () => manager.close() };
};

const served = (call) => async (data) => {
  const { manager, handler } = await openHandler({ m: data });
  const server = await listenWith(handler.fetch);
  const model = await Interpreter.connect(`${server.url}/v2/models/m`);
  return {
    run: (feeds, options) => call(model, feeds, options),
    close: () => Promise.all([model.close(), server[Symbol.dispose](), manager.close()]),
  };
};

async function dropIn(data) {
  const session = await ort.InferenceSession.create(data);
  async function run(feeds, { outputs = session.outputNames, ...options } = {}) {
    const tensors = Object.entries(feeds).map(([name, feed]) => [
      name,
      new ort.Tensor(feed.dtype, feed.data, feed.shape),
    ]);
    const results = Object.entries(await session.run(Object.fromEntries(tensors), outputs, options));
    return Object.fromEntries(results.map(([name, { data, dims }]) => [name, Tensor.from(data, dims)]));
  }
  return { run, close: () => session.release() };
}

const run = (model, feeds, options) => model.run(feeds, options);

const invoking =
  (call) =>
  async (model, feeds, { aipp, outputs = model.outputs.map(({ name }) => name), ...options } = {}) => {
    const entries = Symbol.iterator in feeds ? feeds.entries() : Object.entries(feeds);
    for (const [key, feed] of entries) model.setInput(key, feed, { aipp });
    await model[call](options);
    const nameOf = (key) => model.outputs[key]?.name ?? key;
    return Object.fromEntries(outputs.map((key) => [nameOf(key), model.getOutput(key)]));
  };

/** A bound way keeps its inputs and has no `into`. The drop-in takes only tensors by name, and has its own options. */
const WAYS = {
  run: { open: opened(run), overlaps: true },
  runSync: { open: opened((model, feeds, options) => model.runSync(feeds, options)) },
  invoke: { open: opened(invoking("invoke")), kind: "bound" },
  invokeSync: { open: opened(invoking("invokeSync")), kind: "bound" },
  "a remote run": { open: opened(run, { implementation: "remote" }), overlaps: true },
  process: { open: managed("process"), overlaps: true },
  processSync: { open: managed("processSync") },
  "a batched process": { open: managed("process", { batching: { maxBatch: 4 } }), overlaps: true },
  "a run on a server": { open: served(run), overlaps: true },
  "an invoke on a server": { open: served(invoking("invoke")), kind: "bound" },
  "the drop-in": { open: dropIn, kind: "dropIn", overlaps: true },
};

const rows = (...values) => Tensor.from(values, [values.length / 2, 2]);
const [A, B] = [
  [5, 7, 9, 11],
  [1, 2, 3, 4],
];
const BOTH = { sum: [6, 9, 12, 15], difference: [4, 5, 6, 7] };
const tensors = () => ({ a: rows(...A), b: rows(...B) });
const reason = new Error("enough");

function closed(tensor) {
  tensor.close();
  return tensor;
}

/** Each row has its name, its feeds and options, its outputs or its error, and the kinds of way that it is not for. */
const table = () => [
  ["Tensors", tensors(), undefined, BOTH],
  ["typed arrays", { a: Float32Array.from(A), b: Float32Array.from(B) }, undefined, BOTH, "dropIn"],
  ["typed arrays of one row", [ramp(2, 3), ramp(2)], undefined, { sum: [3, 5], difference: [3, 3] }, "dropIn"],
  ["plain values in order", [A, B], undefined, BOTH, "dropIn"],
  ["a Map by name and index", new Map().set("a", rows(...A)).set(1, B), undefined, BOTH, "dropIn"],
  ["one output by name", tensors(), { outputs: ["difference"] }, { difference: BOTH.difference }],
  ["one output by index", tensors(), { outputs: [0] }, { sum: BOTH.sum }, "dropIn"],
  ["into", tensors(), { into: { sum: rows(0, 0, 0, 0) } }, BOTH, "bound dropIn"],
  ["a timeout and a signal", tensors(), { timeout: 60_000, signal: new AbortController().signal }, BOTH],
  ["an aborted signal", tensors(), { signal: AbortSignal.abort(reason) }, (error) => error === reason],
  ["no time", tensors(), { timeout: 0 }, tenonError("TIMEOUT")],
  ["half a row", { a: ramp(3), b: B }, undefined, invalid('"a"', "[1, 2]", "got 3"), "dropIn"],
  ["a wrong shape", { ...tensors(), b: Tensor.from(B, [4]) }, undefined, invalid('"b"', "must have the shape")],
  ["a wrong type", { ...tensors(), a: Tensor.alloc("int32", [2, 2]) }, undefined, invalid('"a" takes float32')],
  ["nested values", { a: [A], b: B }, undefined, invalid("flat"), "dropIn"],
  ["one number for rows", { a: 1, b: B }, undefined, invalid('"a" takes a Tensor or a typed array'), "dropIn"],
  ["a closed Tensor", { a: closed(rows(...A)), b: B }, undefined, tenonError("CLOSED", '"a"'), "dropIn"],
  ["a missing input", { a: rows(...A) }, undefined, invalid('"b" is missing'), "bound"],
  ["an unknown input", { ...tensors(), c: B }, undefined, invalid('no input "c"'), "dropIn"],
  ["an unknown output", tensors(), { outputs: ["product"] }, invalid('no output "product"'), "dropIn"],
  ["an output twice", tensors(), { outputs: ["sum", 0] }, invalid("twice"), "bound dropIn"],
  ["a wrong into", tensors(), { into: { sum: rows(0, 0) } }, invalid("in into has [1, 2]"), "bound dropIn"],
  ["an unknown option", tensors(), { timeOut: 1 }, invalid('no option "timeOut"'), "dropIn"],
  ["what is no Aipp", tensors(), { aipp: {} }, invalid("must be an Aipp"), "dropIn"],
  ["Tensors, after all those errors", tensors(), undefined, BOTH],
];

async function openWay({ open }, data) {
  const way = await open(data);
  return { run: async (feeds, options) => way.run(feeds, options), [Symbol.asyncDispose]: way.close };
}

for (const [name, way] of Object.entries(WAYS)) {
  test(`${name} reads the table of feeds and options as every other way does`, async () => {
    await using model = await openWay(way, sumAndDifference("n", 2));
    for (const [row, feeds, options, wanted, notFor = ""] of table()) {
      if (notFor.split(" ").includes(way.kind)) continue;
      if (typeof wanted === "function") {
        await assert.rejects(model.run(feeds, options), wanted, row);
        continue;
      }
      const results = await model.run(feeds, options);
      assert.deepEqual(Object.keys(results), Object.keys(wanted), row);
      for (const [key, values] of Object.entries(wanted)) assertTensor(results[key], [values.length / 2, 2], values);
      if (options?.into) assert.equal(results.sum, options.into.sum);
    }
  });

  if (way.kind !== "dropIn") {
    test(`${name} takes a plain number for a scalar, or for a list of one`, async () => {
      // A batch needs a first axis.
      for (const shape of name.includes("batched") ? [["n"]] : [[], [1], ["n"]]) {
        await using model = await openWay(way, negate(...shape));
        assertTensor(
          (await model.run({ x: 3 })).y,
          shape.map(() => 1),
          [-3],
        );
      }
    });

    test(`${name} converts frames`, async () => {
      await using model = await openWay(way, negate("n", 1, 1, 2));
      const { y } = await model.run([Uint8Array.of(1, 2)], { aipp: new Aipp({ format: "GRAY", mean: 4 }) });
      assertTensor(y, [1, 1, 1, 2], [3, 2]);
    });
  }

  if (way.overlaps) {
    test(`${name} has read a reused Tensor by the time it returns, whatever its size`, async () => {
      await using model = await openWay(way, negate("n", 2));
      // Small copies are reused for other shapes, and large ones come from the tensors' pool.
      for (const count of [1, 3, 4, 1, 20_000]) {
        const x = Tensor.alloc("float32", [count, 2]);
        const runs = [1, 2, 3].map((value) => x.data.fill(value) && model.run({ x }));
        x.data.fill(9);
        x.close();
        for (const [at, { y }] of (await Promise.all(runs)).entries())
          assertTensor(y, [count, 2], new Float32Array(2 * count).fill(-1 - at));
      }
    });
  }
}

test("tenon and tenon/client have one Interpreter", () => {
  assert.equal(Client, Interpreter);
  assert.throws(() => new Interpreter(), invalid("Interpreter.open"));
});

test("a run with outputs and into costs about what one without them does, however many outputs there are", async () => {
  // Tensors of this size are written in place, and so are checked for overlaps.
  const type = float(2048);
  const names = Array.from({ length: 1500 }, (_, at) => `y${at}`);
  const outputs = Object.fromEntries(names.map((name) => [name, type]));
  const nodes = names.map((name) => node("Neg", ["x"], [name]));
  const config = { threads: 1, onnx: { optimization: "none" } };
  await using model = await Interpreter.open(writeModel({ inputs: { x: type }, outputs, nodes }), config);
  const feeds = [ramp(2048, 1)];
  const into = Object.fromEntries(names.slice(1).map((name) => [name, Tensor.alloc("float32", [2048])]));
  const plain = cpuTimeOf(() => model.runSync(feeds));
  const chosen = cpuTimeOf(() => model.runSync(feeds, { outputs: names.slice(1), into }));
  assert.ok(chosen < 4 * plain + 30, `${chosen} ms with them, and ${plain} ms without`);
  assert.ok(Object.values(into).every(({ data }) => data[2047] === -2048));
});
