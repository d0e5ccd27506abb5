import assert from "node:assert/strict";
import { Interpreter, log, Tensor } from "../../../src/mod.ts";
import { assertTensor, invalid, tenonError } from "../../support/expect.ts";
import {
  counter,
  counting,
  float,
  negate,
  node,
  ramp,
  sumAndDifference,
  unary,
  writeModel,
} from "../../support/models.ts";
import { test } from "../../support/test.ts";

test("inputs are set and outputs read by name or index, and an input stays set", async () => {
  await using model = await Interpreter.open(sumAndDifference(2));
  const a = Float32Array.of(10, 20);
  model.setInput("a", a);
  a.fill(0);
  for (const call of ["invokeSync", "invoke"]) {
    for (const b of [1, 2, 1]) {
      model.setInput(1, Tensor.from([b, b], [2]));
      await model.run([ramp(2, 100), ramp(2, 200)]);
      model.runSync([ramp(2, 100), ramp(2, 200)], { outputs: ["sum"] });
      await model[call]();
      assertTensor(model.getOutput("sum"), [2], [10 + b, 20 + b]);
      assertTensor(model.getOutput(1), [2], [10 - b, 20 - b]);
    }
  }
});

test("getInput and getOutput are aligned views, which need no further calls", async () => {
  await using model = await Interpreter.open(negate(3));
  const input = model.getInput("x");
  assertTensor(input, [3], [0, 0, 0]);
  model.invokeSync();
  const output = model.getOutput("y");
  for (const value of [1, 2, 3]) {
    input.data.fill(value);
    model.invokeSync();
    assertTensor(output, [3], [-value, -value, -value]);
  }
  assert.deepEqual([input.address % 512n, output.address % 512n], [0n, 0n]);
  output.close();
  model.setInput("x", model.getOutput("y"));
  model.invokeSync();
  assertTensor(model.getOutput("y"), [3], [3, 3, 3]);
});

test("using things out of order or wrongly names the cause", async () => {
  await using model = await Interpreter.open(sumAndDifference(2));
  assert.throws(() => model.getOutput(0), tenonError("INVALID_STATE", '"sum"', "invoke"));
  model.setInput("a", ramp(2));
  assert.throws(() => model.invokeSync(), tenonError("INVALID_STATE", '"b"', "not set"));
  await assert.rejects(model.invoke(), tenonError("INVALID_STATE", '"b"'));
  assert.throws(() => model.setInput("a", ramp(3)), invalid('"a"', "8 bytes", "12 bytes"));
  assert.throws(() => model.setInput("a", new Int32Array(2)), invalid("float32", "Int32Array"));
  for (const key of ["c", 2, -1, 0.5, undefined, "length"])
    assert.throws(() => model.getInput(key), invalid("no input", '"a", "b"'));
  assert.throws(() => model.resizeInput("a", [3]), invalid("[2]", "[3]"));
  model.setInput("b", ramp(2));
  model.invokeSync();
  assertTensor(model.getOutput(0), [2], [0, 2]);
});

test("a failed invoke leaves no stale output", async () => {
  await using model = await Interpreter.open(sumAndDifference("n"));
  for (const key of [0, 1]) model.setInput(key, Tensor.alloc("float32", [2]));
  model.invokeSync();
  model.setInput(0, Tensor.alloc("float32", [3]));
  assert.throws(() => model.invokeSync(), /The axis "n"/);
  assert.throws(() => model.getOutput(0), tenonError("INVALID_STATE"));
});

test("resizing gives a dynamic input its shape, and closes the views of the old one", async () => {
  await using model = await Interpreter.open(negate("n", 2));
  assert.throws(() => model.getInput(0), tenonError("INVALID_STATE", "[n, 2]", "resizeInput"));
  let previous = null;
  for (const rows of [1, 3, 50_000, 0, 2]) {
    model.resizeInput("x", [rows, 2]);
    assert.throws(() => model.invokeSync(), tenonError("INVALID_STATE", "not set"));
    assert.equal(previous?.closed ?? true, true);
    previous = model.getInput(0);
    assertTensor(previous, [rows, 2], new Float32Array(rows * 2));
    model.setInput(0, ramp(rows * 2, 1));
    const expected = ramp(rows * 2, 1).map((value) => -value);
    for (const call of ["invokeSync", "invoke", "invokeSync"]) {
      await model[call]();
      assertTensor(model.getOutput(0), [rows, 2], expected);
    }
    assertTensor(model.runSync([ramp(rows * 2, 1)]).y, [rows, 2], expected);
  }
  assert.throws(() => model.resizeInput(0, [2 ** 40, 2]), tenonError("LIMIT_EXCEEDED"));
  assert.throws(() => model.resizeInput(0, [-1, 2]), invalid("-1"));
  assert.deepEqual(model.inputs[0].shape, [-1, 2]);
});

test("the bound tensors are BUSY during an invoke, but free during a run", async () => {
  await using model = await Interpreter.open(counter());
  for (const [name, feed] of Object.entries(counting(1000))) model.setInput(name, feed);
  const invoking = model.invoke();
  const calls = [
    () => model.setInput("x", ramp(1)),
    () => model.getInput(0),
    () => model.getOutput(0),
    () => model.resizeInput("x", [1]),
  ];
  for (const call of calls) assert.throws(call, tenonError("BUSY", "await"));
  await invoking;
  const running = model.run(counting(500));
  model.setInput("x", ramp(1, 7));
  assert.deepEqual(
    [(await running).y.data[0], await model.invoke(), model.getOutput(0).data[0]],
    [500, undefined, 1007],
  );
});

test("closing empties the views at once", async () => {
  const model = await Interpreter.open(negate(3));
  const input = model.getInput(0);
  model.invokeSync();
  const arrays = [input.data, model.getOutput(0).data];
  const closing = model.close();
  assert.deepEqual(
    arrays.map(({ length }) => length),
    [0, 0],
  );
  assert.throws(() => input.data, tenonError("CLOSED"));
  await closing;
});

test("a view's buffer that was moved away stays safe, and never shows another model's data", async () => {
  const stolen = [];
  for (let round = 0; round < 5; round++) {
    await using model = await Interpreter.open(negate(3));
    model.setInput(0, ramp(3, 1));
    model.invokeSync();
    assert.ok(stolen.every((array) => array.every((value) => value === 0 || value === 99)));
    for (const view of [model.getInput(0), model.getOutput(0)])
      stolen.push(new Float32Array(view.data.buffer.transfer()));
    model.setInput(0, ramp(3, 4));
    await model.invoke();
    assertTensor(model.getOutput(0), [3], [-4, -5, -6]);
    await model.close();
    for (const array of stolen) array.fill(99);
  }
});

test("setInput keeps the shape of its last data, and does not change how a run reads bare arrays", async () => {
  await using model = await Interpreter.open(negate("a", "b"));
  model.setInput(0, Tensor.alloc("float32", [2, 3]));
  model.setInput(0, ramp(6));
  assert.deepEqual(model.getInput(0).shape, [2, 3]);
  assert.throws(() => model.runSync([ramp(6)]), invalid("resizeInput"));
});

test("an invoke that times out keeps the bound inputs until the backend has let go of them", async () => {
  const length = 4_000_000;
  const inputs = { table: float(2), at: { dtype: "int64", shape: [length] } };
  const gather = writeModel({ inputs, outputs: { y: float(length) }, nodes: [node("Gather", ["table", "at"], ["y"])] });
  await using model = await Interpreter.open(gather, { threads: 1 });
  model.setInput("table", ramp(2));
  // Gather checks every index, and then trusts them.
  const indices = model.getInput("at").data;
  for (const timeout of [1, 3, 5, 8, 12]) {
    indices.fill(0n);
    await model.invoke({ timeout }).catch(tenonError("TIMEOUT"));
    indices.fill(2n ** 40n, length / 2);
    assert.throws(() => model.invokeSync(), invalid("out of data bounds"));
  }
});

test("an invoke that was given up, though it finished, does not spoil the next", async () => {
  log.level = "error";
  await using model = await Interpreter.open(unary("Neg", float("n"), float(2)));
  model.setInput(0, Tensor.from([1], [1]));
  const controller = new AbortController();
  const invoking = assert.rejects(model.invoke({ signal: controller.signal }), { name: "AbortError" });
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);
  controller.abort();
  await invoking;
  model.invokeSync();
  assertTensor(model.getOutput(0), [1], [-1]);
  log.level = "warning";
});

test("closing straight after a short invoke leaves other interpreters' tensors alone", async () => {
  for (let round = 0; round < 5; round++) {
    const closing = await Interpreter.open(negate(2));
    await using other = await Interpreter.open(sumAndDifference(2));
    closing.setInput(0, ramp(2));
    for (let call = 0; call < 2000; call++) await closing.invoke();
    const calls = [closing.invoke(), closing.close()];
    other.setInput("a", ramp(2, 10));
    other.setInput("b", ramp(2, 1));
    await Promise.all(calls);
    other.invokeSync();
    assertTensor(other.getOutput("sum"), [2], [11, 13]);
  }
});
