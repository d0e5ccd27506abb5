// Sends every float16 bit pattern through a model, as each kind of array. Prints the kind that came back.
import assert from "node:assert/strict";

const bits = Uint16Array.from({ length: 65_536 }, (_, index) => index);
const floats = new Float16Array(bits.buffer);
if (process.argv[2] === "without") delete globalThis.Float16Array;
const { Interpreter, Tensor } = await import("../../../src/mod.ts");
const { identity } = await import("../../support/models.ts");

await using model = await Interpreter.open(identity({ dtype: "float16", shape: [65_536] }));
const tensors = [bits, floats].flatMap((array) =>
  [Tensor.from, Tensor.wrap].map((make) => make(array, [65_536], { dtype: "float16" })),
);
for (const x of [bits, floats, ...tensors]) {
  model.setInput(0, x);
  model.invokeSync();
  for (const { data } of [model.getOutput(0), model.runSync([x]).y, (await model.run([x])).y]) {
    assert.deepEqual(new Uint16Array(data.buffer, data.byteOffset, data.length), bits);
  }
}
console.log(model.runSync([bits]).y.data.constructor.name);
