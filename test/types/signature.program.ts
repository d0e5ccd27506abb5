// Only type-checked, by types.test.ts, which has `tenon types` write mixed.ts.
import { Aipp, Interpreter, Tensor } from "tenon";
import { generate } from "tenon/text";
import { type Inputs, type Outputs, signature } from "./mixed.ts";

await using model = await Interpreter.open("mixed.onnx", { signature, threads: 1 });
const feeds: Inputs = { x: new Float32Array(2), "ids:0": [1, 2n], word: "a" };
const outputs: Outputs = await model.run(feeds);
outputs.y.data satisfies Float32Array;
outputs.same.data satisfies BigInt64Array;
outputs.echo.data satisfies string[];
outputs.scores satisfies Map<bigint, number>[];
new Response(model.runSync({ ...feeds, gain: 2, x: outputs.y }, { outputs: ["y"], into: { y: outputs.y } }).y.data);

model.getInput("x").data satisfies Float32Array;
model.setInput("ids:0", Tensor.alloc("int64", [2]));
model.getOutput("same").data satisfies BigInt64Array;
generate(model, [1]);
export const plain: Interpreter[] = [model, Interpreter.build("mixed.onnx", { signature })];
(await (await Interpreter.connect("http://host/v2/models/m", { signature })).run(feeds)).y.data satisfies Float32Array;

const aipp = new Aipp({ format: "RGB", width: 1, height: 1 });
const frame = new Uint8Array(3);
await model.run({ ...feeds, x: frame }, { aipp });
Interpreter.openSync("mixed.onnx", { signature, aipp }).runSync({ ...feeds, x: frame });

const stored = { dtype: "uint8", quantized: true } as const;
const quantised = Interpreter.openSync("q.tflite", { signature: { inputs: { x: stored }, outputs: { y: stored } } });
quantised.runSync({ x: new Float32Array(1) }).y.data satisfies Float32Array;
quantised.runSync({ x: frame }, { native: true }).y.data satisfies Uint8Array;
quantised.getOutput("y", { native: true }).data satisfies Uint8Array;
// @ts-expect-error: a list of natives can make it either
quantised.runSync({ x: frame }, { native: ["y"] }).y.data satisfies Float32Array;

// @ts-expect-error: a misspelt input
model.run({ ...feeds, gian: 2 });
// @ts-expect-error: a missing input
model.run({ x: [1, 2], word: "a" });
// @ts-expect-error: a tensor of another dtype
model.run({ ...feeds, x: Tensor.alloc("int32", [1, 2]) });
// @ts-expect-error: bytes, with no Aipp
model.runSync({ ...feeds, x: frame });
// @ts-expect-error: a misspelt output
outputs.why;
// @ts-expect-error: a misspelt output
model.run(feeds, { outputs: ["why"] });
// @ts-expect-error: an output that was not asked for
model.runSync(feeds, { outputs: ["y"] }).same;
// @ts-expect-error: a misspelt input
model.getInput("z");
// @ts-expect-error: an array of another dtype
model.setInput("ids:0", new Int32Array(2));
