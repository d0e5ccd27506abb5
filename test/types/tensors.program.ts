// Only type-checked, by types.test.ts.
import { type Config, Interpreter, Tensor } from "tenon";

await using model = await Interpreter.open("model.onnx");
const { y } = await model.run({ x: 1, ids: 2n, flag: true, word: "a" });
if (y?.dtype === "float32") {
  y.data satisfies Float32Array;
  y.reshape([-1]).slice(1).data satisfies Float32Array;
  new Response(y.data);
  new Blob([y.data]);
}
if (y?.dtype === "string") y.data satisfies string[];
if (y && y.dtype !== "string") new Response(y.data);
// @ts-expect-error: it may hold strings
y?.data satisfies Float32Array | undefined;

export function firstOf(value: unknown): bigint | undefined {
  return value instanceof Tensor && value.dtype === "int64" ? value.data[0] : undefined;
}

function rowOf<D extends "float32" | "int64">(tensor: Tensor<D>): Tensor<D> {
  return tensor.slice(0, 1);
}
rowOf(Tensor.from([1n], [1])).data satisfies BigInt64Array;

model.getInput("image").data.set(new Float32Array(3));
model.getInput<Tensor<"int64">>("ids").data satisfies BigInt64Array;
model.runSync<{ probs: Tensor<"float32"> }>([]).probs.data satisfies Float32Array;
declare const config: Config;
Interpreter.openSync("model.onnx", config).runSync([1]);
// @ts-expect-error: not an option
Interpreter.openSync("model.onnx", { thread: 1 });
