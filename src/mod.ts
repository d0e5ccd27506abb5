export type { Accelerator, BackendName, DeviceInfo } from "./api/backends/descriptor.ts";
export type { OnnxOptions } from "./api/backends/onnx.ts";
export type { Config, Context } from "./api/interpreter/config.ts";
export type { Feed } from "./api/interpreter/feed.ts";
export type { GraphInfo, ModelMetadata, TensorInfo } from "./api/interpreter/info.ts";
export { Interpreter, type Results } from "./api/interpreter/interpreter.ts";
export type { Placement } from "./api/interpreter/lifecycle.ts";
export type { InvokeOptions } from "./api/interpreter/limits.ts";
export {
  Model,
  type ModelFile,
  type ModelOptions,
  type ModelSource,
  type TensorDeclaration,
} from "./api/interpreter/model.ts";
export type { TensorKey } from "./api/interpreter/ports.ts";
export type { Feeds, RunOptions } from "./api/interpreter/request.ts";
export type { DType, TensorData, TypedArray } from "./api/tensor/dtype.ts";
export type { Layout } from "./api/tensor/layout.ts";
export type { Value } from "./api/tensor/packed.ts";
export type { Quantization } from "./api/tensor/quantize.ts";
export { Tensor, type TensorOptions } from "./api/tensor/tensor.ts";
export { type ErrorCode, TenonError } from "./base/error.ts";
export { type Log, type LogLevel, type LogRecord, log } from "./base/log.ts";
export { version } from "./base/version.ts";
