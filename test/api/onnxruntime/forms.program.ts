// Uses each form of onnxruntime-node's interface, on one side, and writes each one's outcome to a file.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  addWeights,
  chain,
  float,
  identity,
  negate,
  node,
  ramp,
  sumAndDifference,
  unary,
  writeModel,
} from "../../support/models.ts";
import { allSeen, outcomeOf, requirePeer, runtimeFor, seen, withBits } from "../../support/onnx-peers.ts";
import { folderWith } from "../../support/process.ts";

const [side, report] = process.argv.slice(2);
const { InferenceSession, Tensor, env, listSupportedBackends } = await runtimeFor(side);
env.logLevel = "fatal";

const model = new Uint8Array(sumAndDifference(2));
const padded = new Uint8Array([9, 9, 9, ...model, 9, 9]);
const shared = new Uint8Array(new SharedArrayBuffer(model.length));
shared.set(model);
const folder = folderWith({
  "模型 😀.onnx": model,
  "apart/model.onnx": addWeights(ramp(2), "w.bin"),
  "apart/w.bin": ramp(2, 7),
});
const floats = (...values) => new Tensor(Float32Array.from(values));
const feeds = { a: floats(1, 2), b: floats(3, 5) };
const session = await InferenceSession.create(model);

async function runOnce(given, inputs = feeds) {
  const opened = await InferenceSession.create(...given);
  const results = allSeen(await opened.run(inputs));
  await opened.release();
  return [opened.inputNames, opened.outputNames, opened.inputMetadata, opened.outputMetadata, results];
}

const each = (prefix, cases, use) =>
  Object.fromEntries(Object.entries(cases).map(([name, given]) => [`${prefix} ${name}`, () => use(given)]));
const byJson = (...values) => Object.fromEntries(values.map((value) => [JSON.stringify(value), value]));

const CREATIONS = {
  path: [join(folder, "模型 😀.onnx")],
  Uint8Array: [padded.subarray(3, -2), {}],
  Buffer: [Buffer.from(model)],
  ArrayBuffer: [model.buffer, { intraOpNumThreads: 1 }],
  offset: [padded.buffer.slice(0, -2), 3],
  "offset and length": [padded.buffer, 3, model.length],
  "offset, length and options": [padded.buffer, 3, model.length, { graphOptimizationLevel: "basic" }],
  "bad: missing file": [join(folder, "none.onnx")],
  "bad: bytes": [padded],
  "bad: number": [7],
  "bad: Float32Array": [ramp(4)],
  "bad: options": [model, "fast"],
  "bad: null options": [model, null],
  "bad: negative offset": [model.buffer, -1],
  "bad: fractional offset": [model.buffer, 0.5],
  "bad: offset past the end": [model.buffer, model.length],
  "bad: length": [model.buffer, 1, model.length],
  "bad: empty length": [model.buffer, 0, 0],
  "bad: length's type": [model.buffer, 0, "all"],
};

const OPTIONS = byJson(
  ...["disabled", "basic", "extended", "layout", "all"].map((graphOptimizationLevel) => ({ graphOptimizationLevel })),
  { executionMode: "parallel", interOpNumThreads: 2, intraOpNumThreads: 0 },
  { enableCpuMemArena: false, enableMemPattern: false, executionMode: "sequential" },
  { executionProviders: [] },
  { executionProviders: [{ name: "cpu", useArena: false }] },
  { executionProviders: ["wasm", "dml", "cpu"] },
  { logId: "mine", logSeverityLevel: 3, logVerbosityLevel: 1, unheardOf: true },
  { preferredOutputLocation: "cpu", enableGraphCapture: false, enableProfiling: false },
  { extra: { session: { intra_op: { allow_spinning: "0" } } } },
);

const BAD_OPTIONS = byJson(
  ...[["wasm"], ["dml"], ["cuda"], "cpu"].map((executionProviders) => ({ executionProviders })),
  ...[-1, 1.5, "2"].flatMap((count) => [{ intraOpNumThreads: count }, { interOpNumThreads: count }]),
  ...[
    "graphOptimizationLevel",
    "executionMode",
    "enableMemPattern",
    "enableCpuMemArena",
    "enableProfiling",
    "extra",
    "externalData",
    "logSeverityLevel",
  ].map((name) => ({ [name]: "wrong" })),
  { logSeverityLevel: 5 },
  { logId: 1 },
  { optimizedModelFilePath: 1 },
  { extra: { session: { load_model_format: "ORT" } } },
);

const RUNS = {
  plain: [feeds],
  options: [feeds, { tag: "mine", logSeverityLevel: 3 }],
  "options that do nothing": [feeds, { terminate: true, extra: { a: "1" }, activeLoraAdapters: [] }],
  "one name": [feeds, ["difference"]],
  "names out of order": [feeds, ["difference", "sum", "sum"], {}],
  null: [feeds, { difference: null }, { tag: "" }],
  "nothing that is an output": [feeds, { product: null }],
  "more feeds than inputs": [{ ...feeds, c: 7 }],
  "inherited feeds": [Object.create(feeds)],
  "a part of an array": [{ ...feeds, a: new Tensor(ramp(9).subarray(5, 7)) }],
  "onnxruntime-common's tensors": [{ ...feeds, a: new (requirePeer("onnxruntime-common").Tensor)(ramp(2)) }],
  "a tensor's fields": [{ ...feeds, a: { type: "float32", data: ramp(2), dims: [2], location: "cpu" } }],
  "bad: no feeds": [],
  "bad: array of feeds": [Object.values(feeds)],
  "bad: one tensor": [feeds.a],
  "bad: missing input": [{ a: feeds.a }],
  "bad: null input": [{ ...feeds, b: null }],
  "bad: bare array": [{ ...feeds, b: ramp(2) }],
  "bad: type": [{ ...feeds, b: new Tensor(new Int32Array(2)) }],
  "bad: length": [{ ...feeds, b: floats(1, 2, 3) }],
  "bad: rank": [{ ...feeds, b: feeds.b.reshape([1, 2]) }],
  "bad: short data": [{ ...feeds, b: { type: "float32", data: ramp(1), dims: [2], location: "cpu" } }],
  "bad: data's type": [{ ...feeds, b: { type: "float32", data: new Int32Array(2), dims: [2], location: "cpu" } }],
  "bad: null fetches": [feeds, null],
  "bad: text fetches": [feeds, "sum"],
  "bad: tensor fetches": [feeds, feeds.a],
  "bad: no names": [feeds, []],
  "bad: index": [feeds, [0]],
  "bad: name": [feeds, ["product"]],
  "bad: options": [feeds, ["sum"], 7],
  "bad: tag": [feeds, { tag: 1 }],
  "bad: severity": [feeds, { logSeverityLevel: 9 }],
  "bad: preallocated length": [feeds, { sum: floats(0, 0, 0) }],
  "bad: preallocated rank": [feeds, { sum: floats(0, 0).reshape([2, 1]) }],
  "bad: preallocated type": [feeds, { sum: new Tensor(new Int32Array(2)) }],
};

const NUMERIC = "float32 float64 float16 int8 int16 int32 int64 uint8 uint16 uint32 uint64 bool".split(" ");
const VALUES = {
  ...Object.fromEntries(
    NUMERIC.flatMap((type) => [
      [type, [type, [1, 0, 1, 1, 0, 0], [2, 3]]],
      [`${type} scalar`, [type, [1], []]],
      [`${type} empty`, [type, [], [2, 0, 3]]],
    ]),
  ),
  int64s: ["int64", [2n ** 63n - 1n, -(2n ** 63n)]],
  strings: ["string", ["", "naïve 😀", "\ud800", "a b"], [2, 2]],
  "string scalar": ["string", ["one"], []],
  "string empty": ["string", [], [0]],
  large: ["float32", ramp(20_000), [100, 200]],
};

const TENSORS = {
  ...Object.fromEntries(NUMERIC.map((type) => [`of plain ${type}`, [type, [1, -2, 300, 70_000], [2, 2]]])),
  "of fractions": ["int32", [1.9, -1.9]],
  "of a typed array": [new BigUint64Array(2)],
  "of clamped bytes": [new Uint8ClampedArray(4), [2, 2]],
  "of booleans": [[true, false]],
  "of strings": [
    ["a", "b"],
    [1, 2],
  ],
  "of bits": ["float16", Uint16Array.of(0x3c00)],
  "of 4-bit values": ["int4", new Uint8Array(2), [3]],
  "bad: numbers with no type": [[1, 2]],
  "bad: nothing with no type": [[]],
  "bad: type": ["complex64", [1]],
  "bad: array's type": ["float32", new Float64Array(1)],
  "bad: clamped bools": ["bool", new Uint8ClampedArray(1)],
  "bad: plain 4-bit values": ["uint4", [1]],
  "bad: strings": ["string", "ab"],
  "bad: size": ["float32", [1, 2], [3]],
  "bad: negative dims": ["float32", [1], [-1, -1]],
  "bad: fractional dims": ["float32", [1], [0.5, 2]],
  "bad: dims": ["float32", [1], 1],
};

const FORMS = {
  ...each("create", CREATIONS, runOnce),
  ...each("create with", OPTIONS, (options) => runOnce([model, options])),
  ...each("create bad:", BAD_OPTIONS, (options) => runOnce([model, options])),
  ...each("run", RUNS, async (given) => allSeen(await session.run(...given))),
  ...each("value", VALUES, (given) => runOnce([identity({ dtype: given[0] })], { x: withBits(new Tensor(...given)) })),
  ...each("tensor", TENSORS, (given) => seen(new Tensor(...given))),
  ...each(
    "metadata",
    byJson(float("batch", 2, -1), float(), { dtype: "int8" }, { sequence: float(1) }, { optional: float(1) }),
    async (type) => (await InferenceSession.create(identity(type))).inputMetadata,
  ),
  "a list for a scalar": () => runOnce([negate()], { x: floats(1, 2) }),
  "an output that the file misstates": () => runOnce([unary("Neg", float("n"), float(1))], { x: floats(1, 2) }),
  "ports named as a tensor's fields": () =>
    runOnce(
      [
        writeModel({
          inputs: { type: float(2), dims: float(2) },
          outputs: { data: float(2) },
          nodes: [node("Add", ["type", "dims"], ["data"])],
        }),
      ],
      { type: feeds.a, dims: feeds.b },
    ),
  "external data beside the model": () => runOnce([join(folder, "apart/model.onnx")], { x: feeds.a }),
  "external data in memory": () =>
    runOnce(
      [addWeights(ramp(2), "w.bin"), { externalData: [{ path: "w.bin", data: new Uint8Array(ramp(2, 4).buffer) }] }],
      { x: feeds.a },
    ),
  async preallocated() {
    const whole = ramp(6);
    const sum = new Tensor(whole.subarray(2, 4));
    const results = await session.run(feeds, { sum, difference: null });
    return [[...whole], allSeen(results), results.sum === sum];
  },
  async overlapping() {
    const order = [];
    const runs = Array.from({ length: 40 }, (_, at) =>
      session.run({ ...feeds, a: floats(at, -at) }, at % 3 ? ["sum"] : {}).finally(() => order.push(at)),
    );
    return [(await Promise.all(runs)).map(allSeen), order];
  },
  async "what a result is"() {
    const results = await session.run(feeds);
    const { sum } = results;
    const facts = [Object.getPrototypeOf(results) === Object.prototype, sum instanceof Tensor, sum.constructor.name];
    const before = [JSON.stringify(sum), (await sum.getData()) === sum.data, seen(sum.reshape([2, 1]))];
    sum.dispose();
    return [facts, before, sum.location, await outcomeOf(() => sum.data)];
  },
  async profile() {
    const place = folderWith();
    const profiled = await InferenceSession.create(model, {
      enableProfiling: true,
      profileFilePrefix: join(place, "trace"),
    });
    profiled.startProfiling();
    for (let run = 0; run < 3; run++) await profiled.run(feeds);
    const returned = profiled.endProfiling();
    const [file] = readdirSync(place);
    const events = JSON.parse(readFileSync(join(place, file), "utf8")).map(({ name }) => name);
    await profiled.run(feeds);
    await profiled.release();
    return [returned, file.replace(/\d/g, "0"), events, readdirSync(place).length];
  },
  async "optimised model"() {
    const optimizedModelFilePath = join(folderWith(), "saved.ort");
    await runOnce([chain(3), { optimizedModelFilePath, graphOptimizationLevel: "basic" }], { x: floats(1) });
    return runOnce([optimizedModelFilePath], { x: floats(1) });
  },
  async released() {
    const released = await InferenceSession.create(model);
    released.config = "a library's own";
    const results = await released.run(feeds);
    const returned = await released.release();
    const after = [() => released.run(feeds), () => released.endProfiling()];
    return [returned, allSeen(results), released.inputNames, released.config, await Promise.all(after.map(outcomeOf))];
  },
  env: () => [env.logLevel, env.versions.common, env.versions.node, env.wasm, env.webgpu, { ...env }.logLevel],
  "env bad: level": () => Object.assign(env, { logLevel: "loud" }),
  listSupportedBackends,
};

const outcomes = {};
for (const [name, form] of Object.entries(FORMS)) outcomes[name] = await outcomeOf(form);
writeFileSync(report, JSON.stringify(outcomes));
