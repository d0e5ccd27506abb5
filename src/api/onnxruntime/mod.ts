// What onnxruntime-node exports. It is a module of its own so that it can be the default export too.
export { type Env, env } from "./env.ts";
export { listSupportedBackends } from "./providers.ts";
export { InferenceSession } from "./session.ts";
export { type OnnxValue, Tensor, type TypedTensor } from "./tensor.ts";
