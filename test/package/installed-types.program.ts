// Only type-checked, against the installed package, by scripts/check-install.ts.
import { Aipp, Interpreter, ModelManager, TenonError, Tensor } from "tenon";
import { Interpreter as Client } from "tenon/client";
import { EngineGraph, tensors } from "tenon/graph";
import ort, { InferenceSession, type TypedTensor } from "tenon/onnxruntime";
import { createHandler } from "tenon/server";
import { assertAgree, assertClose } from "tenon/testing";
import { generate } from "tenon/text";
import { decodeYoloV8, readImage, softmax } from "tenon/vision";

await using model = await Interpreter.open("model.onnx", { threads: 1, onnx: { providers: ["cpu"] } });
const ids: Tensor<"int64"> = Tensor.from([1, 2], [1, 2], { dtype: "int64" });
const pixels: Float32Array = Tensor.from(new Float32Array(3), [3]).data;
const words: string[] = Tensor.from(["a"], [1]).data;
const { probs } = await model.run({ ids, pixels, words });
const typed = model.runSync<{ probs: Tensor<"float32">; rows: Map<string, number>[] }>([ids]);
model.getInput<Tensor<"float32">>(0).data.set(typed.probs.data);
console.log(probs.shape, typed.rows[0].get("cat"), new TenonError("BUSY", "").code);

for await (const id of generate(model, [1, 2], { stop: [2], topP: 0.9 })) console.log(id + 1);

const { data, ...frame } = await readImage("photo.jpg");
const aipp = new Aipp(frame);
console.log(decodeYoloV8(await model.run([data], { aipp })).map((box) => aipp.toSource(box)));
export const probabilities: Float32Array = softmax(probs).data;

await using manager = await ModelManager.open([{ name: "net", path: "model.onnx", batching: { maxBatch: 4 } }]);
await using graph = await EngineGraph.open({ engines: [{ name: "net", node: manager }] });
for await (const result of graph.run<{ probs: Tensor }>([[ids]])) if (result.ok) console.log(result.value.probs.shape);
export const width: number = tensors.create("AIImageBuffer").width;

const options: ort.InferenceSession.SessionOptions = {
  executionProviders: [{ name: "cuda", deviceId: 0 }],
  tenon: { threads: 1 },
};
await using session: ort.InferenceSession = await InferenceSession.create(new ArrayBuffer(9), 1, 8, options);
const x: TypedTensor<"float32"> = new ort.Tensor(new Float32Array(2), [1, 2]);
const fed: Record<string, ort.Tensor> = { x, ids: new ort.Tensor("int64", [1, 2]), words: new ort.Tensor(["a"]) };
export const y = (await session.run(fed, { y: x }, { signal: AbortSignal.timeout(9) })).y.data as Float32Array;
export const answer: Response = await createHandler(manager, { token: "t" }).fetch(new Request("http://localhost/v2"));
export const either: Interpreter[] = [model, await Interpreter.connect("http://host/v2/models/net")];
await using edge = await Client.connect("http://host/v2/models/net", { headers: new Headers({ authorization: "t" }) });
console.log((await edge.run([ids])).probs.shape, edge.placement.url);
await assertAgree(edge, model, { absolute: 0.1, inputs: { ids: { max: 9 } } });
assertClose(await model.run([ids]), { probs: [0.5, 0.5] });

// @ts-expect-error: not an accelerator
Interpreter.openSync("model.onnx", { accelerator: "tpu" });
// @ts-expect-error: the data of an int64 tensor is not floats
export const wrong: Float32Array = ids.data;
