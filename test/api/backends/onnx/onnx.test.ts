// What is ONNX Runtime's own: inputs with default values, custom operators and named dimensions.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Interpreter, ModelManager, Tensor } from "../../../../src/mod.ts";
import * as ort from "../../../../src/onnxruntime.ts";
import { assets } from "../../../support/assets.ts";
import { assertTensor, invalid, tenonError } from "../../../support/expect.ts";
import { recorded } from "../../../support/log.ts";
import { fixture, float, negate, node, writeModel } from "../../../support/models.ts";
import { listenWith, openHandler } from "../../../support/servers.ts";
import { test, testWith } from "../../../support/test.ts";

const one = (value) => ({ dtype: "float32", shape: [1], data: Float32Array.of(value) });
const quietly = (name, body) => test(name, () => recorded("error", body));

/** y = x × gain, where gain is 2 unless it is fed. */
const GAINED = writeModel({
  inputs: { gain: float(1), x: float("n", 2) },
  outputs: { y: float("n", 2) },
  nodes: [node("Mul", ["x", "gain"], ["y"])],
  weights: { gain: one(2) },
});
const x = () => Tensor.from([1, 2], [1, 2]);

quietly("an input with a default value is listed apart, and is fed only by name", async () => {
  await using model = await Interpreter.open(GAINED);
  assert.deepEqual(
    [model.inputs, model.defaultInputs].map((list) => list.map(({ name }) => name)),
    [["x"], ["gain"]],
  );
  assertTensor(model.runSync([x()]).y, [1, 2], [2, 4]);
  assertTensor(model.runSync({ x: x(), gain: [3] }).y, [1, 2], [3, 6]);
  assert.throws(() => model.runSync([x(), [3]]), invalid("one entry for each input"));
  assert.throws(() => model.runSync({ x: x(), gain: [3, 3] }), invalid('"gain"', "takes 1 values"));
});

quietly("a request that feeds a default input keeps its value to itself in a batch", async () => {
  for (const batching of [{ maxBatch: 4 }, { maxBatch: 4, steps: [4] }]) {
    await using manager = await ModelManager.open([{ name: "m", data: GAINED, batching }]);
    assert.deepEqual(Object.keys(manager.createInputs("m")), ["x"]);
    const results = await Promise.all(
      [undefined, [3], undefined, [5]].map((gain) => manager.process({ x: x(), gain })),
    );
    assert.deepEqual(
      results.map(({ y }) => y.data[0]),
      [2, 3, 2, 5],
    );
  }
});

quietly("a server and the drop-in take a default input", async () => {
  await using served = await openHandler({ m: GAINED });
  using server = await listenWith(served.handler.fetch);
  await using model = await Interpreter.connect(`${server.url}/v2/models/m`);
  assertTensor((await model.run([x()])).y, [1, 2], [2, 4]);
  assertTensor((await model.run({ x: x(), gain: [3] })).y, [1, 2], [3, 6]);

  const session = await ort.InferenceSession.create(GAINED);
  const feeds = { x: new ort.Tensor("float32", [1, 2], [1, 2]) };
  assert.deepEqual([session.inputNames, [...(await session.run(feeds)).y.data]], [["x"], [2, 4]]);
  assert.deepEqual([...(await session.run({ ...feeds, gain: new ort.Tensor("float32", [3], [1]) })).y.data], [3, 6]);
  await session.release();
});

test("a warning for each of a model's weights is cut to a few, unless the log takes everything", async () => {
  const names = Array.from({ length: 50 }, (_, at) => `w${at}`);
  const bytes = writeModel({
    inputs: Object.fromEntries(names.map((name) => [name, float(1)])),
    outputs: { y: float(1) },
    nodes: [node("Sum", names, ["y"])],
    weights: Object.fromEntries(names.map((name) => [name, one(1)])),
  });
  const loggedAt = async (level) =>
    (await recorded(level, async () => (await Interpreter.open(bytes)).close())).map(({ message }) => message);
  const few = await loggedAt("warning");
  assert.deepEqual([few.length, few[3]], [4, 'There are 47 more warnings, which the log level "info" shows']);
  assert.equal((await loggedAt("info")).filter((message) => message.includes("appears in graph inputs")).length, 50);
});

test("onnx.dimensions fixes a named dimension at any optimisation, and refuses what would have no effect", async () => {
  for (const optimization of ["none", "all"]) {
    await using model = await Interpreter.open(negate("batch", 2), {
      onnx: { optimization, dimensions: { batch: 3 } },
    });
    assert.deepEqual(model.inputs[0].shape, [3, 2]);
  }
  const onnx = { dimensions: { bacth: 3 } };
  await assert.rejects(Interpreter.open(negate("batch", 2), { onnx }), invalid('"bacth"', 'are "batch"'));
  await assert.rejects(
    Interpreter.open(readFileSync(fixture("branches/model.ort")), { onnx }),
    tenonError("UNSUPPORTED", ".ort"),
  );
  await (await ort.InferenceSession.create(negate("batch", 2), { freeDimensionOverrides: { other: 3 } })).release();
});

const text = { dtype: "string", shape: ["n"] };
const UPPER = writeModel({
  inputs: { x: text },
  outputs: { y: text },
  nodes: [node("StringUpper", ["x"], ["y"], {}, "ai.onnx.contrib")],
});

test("a custom operator that has no library is named, and so is a library that is not one", async () => {
  await recorded("fatal", async () => {
    await assert.rejects(Interpreter.open(UPPER), tenonError("UNSUPPORTED", "StringUpper", "onnx.customOps"));
    const open = (customOps) => Interpreter.open(UPPER, { onnx: { customOps } });
    await assert.rejects(open(["absent.so"]), invalid("absent.so", "does not load"));
    await assert.rejects(open("one.so"), invalid("array of paths"));
    await using model = await Interpreter.open(negate(1));
    await assert.rejects(open([model.placement.library]), invalid("no RegisterCustomOps"));
  });
});

testWith(["onnxExtensions"], "the operators of PyPI's onnxruntime-extensions run, here and in a service", async () => {
  for (const implementation of ["local", "remote", "local"]) {
    await using model = await Interpreter.open(UPPER, {
      implementation,
      onnx: { customOps: [assets.onnxExtensions] },
    });
    assertTensor((await model.run([Tensor.from(["abc", "Tenon"], [2])])).y, [2], ["ABC", "TENON"]);
  }
});
