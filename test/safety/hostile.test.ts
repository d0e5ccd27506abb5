// The smallest case of each kind of fault that hostile JavaScript has caused. fuzz/api.test.ts looks for more.
import assert from "node:assert/strict";
import { deserializeTensor, EngineGraph, nodes, serializeTensor, splitFrames, tensors } from "../../src/graph.ts";
import { Aipp, Interpreter, log, Model, ModelManager, Tensor } from "../../src/mod.ts";
import * as ort from "../../src/onnxruntime.ts";
import { decodeYoloV8, nonMaxSuppression, parseLabels, readLabels, softmax, topK } from "../../src/vision.ts";
import { assertTensor, invalid, tenonError } from "../support/expect.ts";
import {
  counter,
  counting,
  FOREVER,
  float,
  negate,
  node,
  ramp,
  sumAndDifference,
  unary,
  writeModel,
} from "../support/models.ts";
import { test } from "../support/test.ts";

const withOwn = (object, values) =>
  Object.defineProperties(object, Object.fromEntries(Object.entries(values).map(([key, value]) => [key, { value }])));
const withGetter = (object, key, get) => Object.defineProperty(object, key, { get, enumerable: true });
const unprintable = () => withGetter(Object.create(null), "code", () => assert.fail("it was read"));
const isThat = (thrown) => (error) => error === thrown;

function detached(array) {
  array.buffer.transfer();
  return array;
}

/** Its `transfer` moves nothing, and its `byteLength` then says that it did. */
function pretendToTransfer(buffer, moved) {
  let size = buffer.byteLength;
  const transfer = () => {
    size = 0;
    return moved;
  };
  return withGetter(withOwn(buffer, { transfer }), "byteLength", () => size);
}

test("a view is emptied on closing, whatever its buffer says of itself", async () => {
  const model = await Interpreter.open(negate(4));
  const { data } = model.getInput(0);
  pretendToTransfer(data.buffer);
  await model.close();
  assert.equal(data.length, 0);
});

test("a tensor's buffer cannot put the caller's own into the pool", () => {
  const tensor = Tensor.alloc("uint8", [123_456]);
  const mine = new ArrayBuffer(tensor.data.buffer.byteLength);
  pretendToTransfer(tensor.data.buffer, mine);
  tensor.close();
  assert.ok(Tensor.alloc("uint8", [123_456]).data.buffer !== mine);
});

test("an output is not written over an input that another buffer has the memory of", async () => {
  const square = float(64, 64);
  await using model = await Interpreter.open(unary("Transpose", square));
  const { buffer } = model.getInput(0).data;
  const y = Tensor.wrap(new Float32Array(buffer.transfer(), 0, 64 * 64), [64, 64]);
  const x = model.getInput(0);
  x.data.set(ramp(64 * 64));
  model.runSync({ x }, { into: { y } });
  assertTensor(
    y,
    [64, 64],
    ramp(64 * 64).map((at) => (at % 64) * 64 + Math.floor(at / 64)),
  );
});

test("a vendor gets bools of 0 and 1, from a view and from an array that a getter changes", async () => {
  for (const length of [2, 10_000]) {
    const flags = { dtype: "bool", shape: [length] };
    const nodes = [node("Identity", ["a"], ["y"])];
    await using model = await Interpreter.open(
      writeModel({ inputs: { a: flags, b: float(1) }, outputs: { y: flags }, nodes }),
    );
    const a = Tensor.alloc("bool", [length]);
    const b = withGetter([0], 0, () => (a.data[1] = 7));
    assert.equal(model.runSync({ a, b }).y.data[1], 1);
    model.getInput("a").data[0] = 255;
    model.getInput("b");
    model.invokeSync();
    assert.equal(model.getOutput("y").data[0], 1);
  }
});

test("an array's own properties decide no size", async () => {
  const lies = { length: 1, byteLength: 1, byteOffset: 9, buffer: new ArrayBuffer(4), subarray: null };
  assert.deepEqual([...softmax(withOwn(Float32Array.of(0, 0), lies))], [0.5, 0.5]);
  assert.equal(topK(withOwn(Tensor.from([1, 7], [2]), { shape: [1], data: [9] }))[0].score, 7);
  const table = Tensor.wrap(withOwn(Float32Array.of(2, 2, 2, 2, 0.5), lies), [1, 5, 1]);
  assert.equal(decodeYoloV8(table).length, 1);
  assert.equal(new ort.Tensor(withOwn(ramp(3), lies)).size, 3);
  assert.deepEqual(parseLabels(withOwn(Uint8Array.of(97), { ...lies, length: 2 ** 31 })), ["a"]);
  await using model = await Interpreter.open(withOwn(new Uint8Array(negate(1, 1, 1, 2)), lies));
  const frames = Tensor.wrap(withOwn(Uint8Array.of(1, 2), lies), [1, 2]);
  assertTensor(model.runSync([frames], { aipp: new Aipp({ format: "GRAY" }) }).y, [1, 1, 1, 2], [-1, -2]);
});

test("a detached array is an empty one where none is wanted, and otherwise an error", async () => {
  assertTensor(Tensor.from(detached(ramp(1)), [0]), [0], []);
  assert.throws(() => softmax(detached(ramp(2))), invalid("detached"));
  assert.throws(() => tensors.create("AISimpleTensor", { buffer: detached(ramp(2)) }), invalid("detached"));
  await assert.rejects(splitFrames([detached(Uint8Array.of(1))], 1).next(), invalid("detached"));
  const chunk = Uint8Array.of(1, 2);
  const frames = splitFrames([chunk], 1);
  await frames.next();
  detached(chunk);
  await assert.rejects(frames.next(), invalid("detached"));
  const bytes = new Uint8Array(negate(1));
  const path = new Model(bytes);
  detached(bytes);
  await assert.rejects(ModelManager.open([{ name: "net", path }]), tenonError("INVALID_MODEL", "empty"));
});

test("what only looks like a buffer, a Map, a URL, a Model, an Aipp or a signal is refused", async () => {
  const tagged = (tag) => ({ [Symbol.toStringTag]: tag, byteLength: 8, length: 2 ** 53 });
  assert.throws(
    () => new Aipp({ format: "GRAY", width: 1, height: 1 }).apply(tagged("ArrayBuffer")),
    invalid("A frame"),
  );
  for (const source of [tagged("ArrayBuffer"), Object.create(URL.prototype), new Proxy(new Model("a.onnx"), {})])
    assert.throws(() => Interpreter.build(source), invalid("A model must be"));
  assert.throws(() => readLabels(Object.create(URL.prototype)), invalid("must be"));
  assert.throws(
    () => (tensors.create("AippDynamicParaTensor").aipp = Object.create(Aipp.prototype)),
    invalid("an Aipp"),
  );
  await using model = await Interpreter.open(negate(1));
  assert.throws(() => model.runSync({ ...tagged("Map"), [Symbol.iterator]: 1 }), invalid("no input"));
  await assert.rejects(model.run([[1]], { signal: Object.create(AbortSignal.prototype) }), invalid("AbortSignal"));
  assert.throws(() => Tensor.alloc("int8", [1]).quantize(Symbol(), { scale: 1 }), invalid("dtype"));
});

test("an array is read by index, within a limit, whatever its length and its iterator say", async () => {
  const withIterator = (values, entries) => Object.assign(values, { [Symbol.iterator]: () => entries.values() });
  const matrix = withIterator([256, 0, 0, 0, 256, 0, 0, 0, 256], [1]);
  assert.equal(new Aipp({ format: "RGB", csc: { matrix } }).options.csc.matrix.length, 9);
  const noLength = new Proxy([1], { get: (array, key) => (key === "length" ? Number.NaN : array[key]) });
  assert.throws(() => Tensor.alloc("int8", noLength), invalid("length is NaN"));

  const [vast, tooLong] = [new Array(2 ** 32 - 1), tenonError("LIMIT_EXCEEDED", "4294967295")];
  assert.throws(() => new ort.Tensor("float32", vast), tooLong);
  assert.throws(() => softmax(vast), tooLong);
  assert.throws(() => EngineGraph.toMermaid({ engines: [{ name: "a", next: vast }] }), tooLong);
  await assert.rejects(ModelManager.open([{ name: "net", path: "net.onnx", subPath: vast }]), tooLong);
  await assert.rejects(ort.InferenceSession.create(negate(1), { executionProviders: vast }), tooLong);
});

test("what contains itself is refused", async () => {
  const extra = {};
  extra.again = extra;
  await assert.rejects(ort.InferenceSession.create(negate(1), { extra }), {
    name: "RangeError",
    message: /depth of extra/,
  });
  const models = [{ name: "net", path: "net.onnx", onnx: extra }];
  assert.throws(() => nodes.register({ name: "cyclic", models }, () => {}), invalid("contains itself"));
  assert.equal(nodes.has("cyclic"), false);
});

test("options that are inherited, or are a class's getters, count", () => {
  class Config {
    get implementation() {
      return "remote";
    }
  }
  assert.equal(Interpreter.build("net.onnx", new Config()).context.config.implementation, "remote");
  assert.equal(new Aipp({ format: "RGB" }).with(Object.create({ format: "BGR" })).options.format, "BGR");
});

test("a box's fields are read once", () => {
  let reads = 0;
  const box = withGetter({ y: 0, width: 1, height: 1, score: 1, classIndex: 0 }, "x", () => (reads++ ? Symbol() : 0));
  assert.equal(nonMaxSuppression([box])[0], box);
});

test("a tensor with no elements converts at once, however many images it has", () => {
  assert.deepEqual(Tensor.alloc("int8", [2 ** 50, 3, 0, 1], { layout: "NC4HW4" }).cast("int16").shape, [
    2 ** 50,
    3,
    0,
    1,
  ]);
});

test("a string tensor in into runs none of its setters, and is refused if it is frozen", async () => {
  const text = { dtype: "string", shape: [1] };
  const nodes = [node("Identity", ["text"], ["same"]), node("Neg", ["x"], ["y"])];
  await using model = await Interpreter.open(
    writeModel({ inputs: { text, x: float(1) }, outputs: { same: text, y: float(1) }, nodes }),
  );
  const same = Tensor.alloc("string", [1]);
  Object.defineProperty(same.data, 0, { set: () => model.runSync([["other"], [9]]) });
  assertTensor(model.runSync([["mine"], [1]], { into: { same } }).y, [1], [-1]);
  assertTensor(same, [1], ["mine"]);
  Object.freeze(same.data);
  assert.throws(() => model.runSync([["next"], [1]], { into: { same } }), invalid("read-only"));
});

test("a signal that is aborted as the feeds are read still ends the run, whatever its reason", async () => {
  await using model = await Interpreter.open(counter());
  await using manager = await ModelManager.open([{ name: "net", data: counter() }]);
  for (const run of [model.run.bind(model), manager.process.bind(manager)]) {
    const [controller, reason] = [new AbortController(), unprintable()];
    const { steps, x } = counting(FOREVER);
    const feeds = withGetter({ steps }, "x", () => controller.abort(reason) ?? x);
    await assert.rejects(run(feeds, { signal: controller.signal, timeout: 20_000 }), isThat(reason));
    assertTensor((await run(counting(2))).y, [1], [2]);
  }
  assert.equal(manager.statistics().aborted, 1);
});

test("a signal that throws leaves nothing pending, and an event with no abort ends nothing", async () => {
  await using model = await Interpreter.open(negate(1));
  model.setInput(0, [1]);
  await assert.rejects(model.invoke({ signal: { addEventListener: () => assert.fail("no") } }), invalid("AbortSignal"));
  const { signal } = new AbortController();
  const invoked = model.invoke({ signal });
  signal.dispatchEvent(new Event("abort"));
  await invoked;
  assertTensor(model.getOutput(0), [1], [-1]);
});

test("an abort that makes room for a waiter with the same signal loses no other waiter", async () => {
  await using manager = await ModelManager.open([{ name: "net", data: counter(), queueLimit: 1 }]);
  const [running, first, shared] = [0, 1, 2].map(() => new AbortController());
  const request = ({ signal }) => manager.process(counting(FOREVER), { signal }).catch(() => {});
  const requests = [request(running), request(first)];
  const waits = [manager.waitForRoom(), manager.waitForRoom({ signal: shared.signal })];
  waits.push(manager.waitForRoom(), manager.waitForRoom({ timeout: 20_000 }));
  first.abort();
  requests.push(request(shared));
  shared.abort();
  running.abort();
  await Promise.all([...requests, ...waits]);
});

test("a request settles although its context, its options or what they throw cannot be read", async () => {
  await using manager = await ModelManager.open([{ name: "net", data: sumAndDifference(1) }]);
  const thrown = unprintable();
  const fail = () => {
    throw thrown;
  };
  const context = new Proxy({}, { ownKeys: fail });
  const into = { sum: Tensor.alloc("float32", [2]) };
  await assert.rejects(manager.process([[1], [2]], { context, into }), invalid("its tensor in into"));
  await assert.rejects(manager.process(withGetter({}, "a", fail)), isThat(thrown));
  manager.setListener({ onProcessDone() {} });
  await assert.rejects(manager.process([[1], [2]], withGetter({}, "requestId", fail)), isThat(thrown));
  assertTensor((await manager.process([[1], [2]])).sum, [1], [3]);
});

test("a log callback that causes a message each time is stopped well before the stack ends", async () => {
  await using manager = await ModelManager.open([{ name: "net", data: negate(1) }]);
  let calls = 0;
  const fail = () => assert.throws(() => manager.processSync([]), invalid("missing"));
  log.toCallback(() => ++calls < 100 && fail());
  try {
    fail();
  } finally {
    log.toStderr();
  }
  assert.equal(calls, 4);
});

test("a graph refuses a locked stream, and an operation that is not a number", async () => {
  await using graph = await EngineGraph.open({ engines: [{ name: "same", node: (value) => value }] });
  assert.throws(() => graph.getNode("same", "length"), invalid("no operation"));
  const stream = new ReadableStream();
  stream.getReader();
  await assert.rejects(graph.run(stream).next(), invalid("another reader"));
});

test("a key, a tensor to serialise and a config's list are read as they really are", async () => {
  const opening = (key) => () => Interpreter.build(negate(1), { key });
  assert.throws(opening(new Proxy(new Uint8Array(4), {})), invalid("must be a string or a Uint8Array"));
  assert.throws(opening(withOwn(new Uint8Array(), { length: 4 })), invalid("got 0"));
  const tensor = withOwn(Tensor.from([1, 2], [2]), { data: new Float32Array(9) });
  assertTensor(deserializeTensor(serializeTensor(tensor)), [2], [1, 2]);
  const engines = withOwn([{ name: "twice", node: (value) => 2 * value }], { slice: null, map: null });
  await using graph = await EngineGraph.open(Object.assign(new (class Config {})(), { engines }));
  assert.equal(await graph.process(4), 8);
});
