// What other runtimes need of the interpreter and ONNX Runtime cannot show, tried on a TEST DOUBLE.
import assert from "node:assert/strict";
import { Interpreter, log, Model, Tensor } from "../../../src/mod.ts";
import { double } from "../../support/double.ts";
import { assertTensor, invalid } from "../../support/expect.ts";
import { ramp } from "../../support/models.ts";
import { test } from "../../support/test.ts";

async function open(graph, declarations, accelerator) {
  const [bytes, config] = double({ graph });
  log.level = "error";
  return Interpreter.open(new Model(bytes, declarations), { ...config, accelerator }).finally(
    () => (log.level = "warning"),
  );
}

test("with the test double: each graph and device is described, and the config chooses a graph", async () => {
  await using model = await open("quantised");
  assert.deepEqual(
    model.graphs.map(({ name }) => name),
    ["shapeless", "quantised", "image"],
  );
  assert.deepEqual(model.inputs, [
    { index: 0, name: "x", dtype: "int8", shape: [6], quantization: { scale: 0.5, zeroPoint: -3 } },
  ]);
  assert.equal(model.graphs[2].outputs[0].layout, "NHWC");
  assert.deepEqual(model.devices, [{ name: "unit", accelerator: "npu", id: 7, type: 3, cores: [4, 5] }]);
  assert.equal(model.placement.accelerator, "npu");
  for (const graph of ["other", 3])
    await assert.rejects(open(graph), invalid("no graph", '"shapeless", "quantised", "image"'));
});

test("with the test double: float32 is quantised with ties to even and saturation, unless native", async () => {
  await using model = await open(1);
  const real = Float32Array.of(0.25, 0.75, -1.25, 1000, -1000, Number.NaN);
  const stored = Int8Array.of(-3, -1, -5, 127, -128, -3);
  const restored = [0, 1, -1, 65, -62.5, 0];
  assertTensor((await model.run([real])).y, [6], restored);
  assertTensor(model.runSync([stored]).y, [6], restored);
  assertTensor(model.runSync([real], { native: ["y"] }).y, [6], stored);
  assertTensor(model.runSync([stored], { native: true }).y, [6], stored);
  assertTensor(model.runSync([stored], { into: { y: Tensor.alloc("float32", [6]) } }).y, [6], restored);
  assert.throws(() => model.runSync([real], { native: true }), invalid("int8", "Float32Array"));

  model.setInput(0, Tensor.from(real, [6]));
  model.invokeSync();
  assertTensor(model.getInput(0), [6], stored);
  assertTensor(model.getOutput(0), [6], restored);
  assertTensor(model.getOutput(0, { native: true }), [6], stored);
  assert.throws(() => model.setInput(0, real, { native: true }), invalid("int8"));
});

test("with the test double: a format with no shapes takes the tensor's, or those declared", async () => {
  await using free = await open();
  assert.equal(free.inputs[0].shape, undefined);
  assertTensor(free.runSync([Tensor.from(ramp(6), [2, 3])]).y, [2, 3], ramp(6));
  assert.throws(() => free.runSync([ramp(6)]), invalid("unknown", "Tensor"));

  await using declared = await open(0, { inputs: [{ shape: [3, 2] }] });
  assertTensor(declared.runSync([ramp(6)]).y, [3, 2], ramp(6));
  assert.throws(() => declared.runSync([Tensor.from(ramp(6), [2, 3])]), invalid("[3, 2]", "[2, 3]"));
});

test("with the test double: a tensor marked with another layout is converted", async () => {
  await using model = await open("image");
  const { y } = model.runSync([Tensor.from(ramp(6), [1, 3, 1, 2], { layout: "NCHW" })]);
  assertTensor(y, [1, 1, 2, 3], [0, 2, 4, 1, 3, 5]);
  assert.equal(y.layout, "NHWC");
});

test("with the test double: a backend that needs our alignment gets a copy of a misaligned view", async () => {
  await using model = await open();
  const x = Tensor.wrap(ramp(30_001).subarray(1), [30_000]);
  assertTensor(model.runSync([x]).y, [30_000], ramp(30_000, 1));
});

test("with the test double: a device that cannot start is passed over, and the log says why", async () => {
  await using model = await open(0, {}, "npu");
  assert.equal(model.device.name, "unit");
  assert.match(log.last("info"), /on unit\nbroken: no driver/);
});

test("with the test double: loads take turns where the backend asks for that", async () => {
  const models = await Promise.all(Array.from({ length: 8 }, () => open("image")));
  for (const model of models) {
    assertTensor(model.runSync([ramp(6)]).y, [1, 1, 2, 3], ramp(6));
    await model.close();
  }
});
