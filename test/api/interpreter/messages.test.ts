// What the errors of a run say of names and axes.
import assert from "node:assert/strict";
import { Interpreter, Tensor } from "../../../src/mod.ts";
import { invalid } from "../../support/expect.ts";
import { float, node, pickRow, writeModel } from "../../support/models.ts";
import { test } from "../../support/test.ts";

test("a message about one of many inputs names a few, and the likeliest first", async () => {
  const names = Array.from({ length: 60 }, (_, at) => `past_key_values.${at >> 1}.${at % 2 ? "value" : "key"}`);
  const inputs = Object.fromEntries(names.map((name) => [name, float(1)]));
  await using model = await Interpreter.open(
    writeModel({ inputs, outputs: { y: float(1) }, nodes: [node("Sum", names, ["y"])] }),
  );
  const allBut = (...left) => Object.fromEntries(names.flatMap((name) => (left.includes(name) ? [] : [[name, 1]])));
  const [a, b] = names.slice(40);
  assert.throws(() => model.runSync(allBut(a)), { message: `Input "${a}" is missing` });
  assert.throws(() => model.runSync(allBut(a, b)), { message: `Input "${a}" is missing, and so is "${b}"` });
  assert.throws(() => model.runSync({}), invalid("and 54 more"));
  assert.throws(() => model.runSync({ "past_keys_values.20.key": 1 }), invalid(`inputs are "${a}", `, "and 55 more"));
});

test("a run that fails names two axes that have one name and different sizes", async () => {
  const inputs = { a: float(1, "length"), b: float(1, "length") };
  const sum = writeModel({ inputs, outputs: { y: float(1, "length") }, nodes: [node("Add", ["a", "b"], ["y"])] });
  const feeds = (a, b) => ({ a: Tensor.alloc("float32", [1, a]), b: Tensor.alloc("float32", [1, b]) });
  function isExplained({ code, message, cause }) {
    assert.equal(code, "INVALID_ARGUMENT");
    assert.equal(
      message,
      'The axis "length" has the size 3 in input "a" (axis 1), but 4 in input "b" (axis 1), so the run failed',
    );
    assert.match(cause.message, /broadcast/i);
    return true;
  }
  await using model = await Interpreter.open(sum);
  await assert.rejects(model.run(feeds(3, 4)), isExplained);
  assert.throws(() => model.runSync(feeds(3, 4)), isExplained);
  for (const [name, tensor] of Object.entries(feeds(3, 4))) model.setInput(name, tensor);
  await assert.rejects(model.invoke(), isExplained);
  assert.throws(() => model.invokeSync(), isExplained);
  assert.deepEqual(model.runSync(feeds(3, 1)).y.shape, [1, 3]);
});

test("a failure of another kind keeps the vendor's words", async () => {
  const inputs = { x: float("n"), at: { dtype: "int64", shape: ["n"] } };
  await using model = await Interpreter.open(
    writeModel({ inputs, outputs: { y: float("m") }, nodes: [pickRow("x", 0)] }),
  );
  await assert.rejects(model.run({ x: [1, 2], at: [9] }), { message: /out of data bounds.*The axis "n"/s });
});

test("a run that fails over sizes that do not clash by name lists those of the open axes", async () => {
  const inputs = { text: float("batch", "length"), positions: float(1, 4) };
  await using model = await Interpreter.open(
    writeModel({ inputs, outputs: { y: float("batch", 4) }, nodes: [node("Add", ["text", "positions"], ["y"])] }),
  );
  await assert.rejects(model.run({ text: Tensor.alloc("float32", [1, 6]), positions: [0, 1, 2, 3] }), {
    code: "INVALID_ARGUMENT",
    message: /^The model may not take the sizes that it was fed: 1 for "batch", 6 for "length"\. .*broadcast/s,
  });
});
