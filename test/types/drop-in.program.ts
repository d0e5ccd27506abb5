// Only type-checked, by types.test.ts.
import type * as original from "onnxruntime-common";
import * as ort from "tenon/onnxruntime";

export const Session: typeof original.InferenceSession = ort.InferenceSession;
export const Tensor: typeof original.Tensor = ort.Tensor;
export const session: original.InferenceSession = await ort.InferenceSession.create("model.onnx");
export const tensor: original.Tensor = new ort.Tensor("int64", [1, 2]);
export const floats: original.TypedTensor<"float32"> = new ort.Tensor(new Float32Array(1));

declare const options: original.InferenceSession.SessionOptions;
declare const feeds: original.InferenceSession.FeedsType;
export const results: original.InferenceSession.ReturnType = await (
  await ort.InferenceSession.create("model.onnx", options)
).run(feeds);
// @ts-expect-error: the original's types were found, and so are not `any`
export const wrong: original.TypedTensor<"float32"> = new ort.Tensor("int64", [1]);
