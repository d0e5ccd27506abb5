/**
 * Runs a model that is on a server. It loads no native code, so it works in browsers and on edge hosts.
 *
 * @module
 */
import { HttpRunner } from "./api/interpreter/http/runner.ts";
import { provideRunners } from "./api/interpreter/interpreter.ts";

export type { ConnectOptions } from "./api/interpreter/http/runner.ts";
export type { Results } from "./api/interpreter/interpreter.ts";
export { Interpreter } from "./api/interpreter/interpreter.ts";
export type { TensorKey } from "./api/interpreter/ports.ts";
export type { Feed, Feeds, RunOptions } from "./api/interpreter/reader.ts";
export type { Placement } from "./api/interpreter/runner.ts";
export type { Signature, TensorSignature } from "./api/interpreter/signature.ts";
export type { FeedsOf, ResultsOf, TypedInterpreter } from "./api/interpreter/typed.ts";
export type { ModelMetadata, TensorInfo } from "./api/model/info.ts";
export type { DType, TensorData, TypedArray } from "./api/tensor/dtype.ts";
export type { Layout } from "./api/tensor/layout.ts";
export type { Quantization } from "./api/tensor/quantize.ts";
export { Tensor, type TensorJson, type TensorOf, type TensorOptions } from "./api/tensor/tensor.ts";
export type { InvokeOptions } from "./base/cancellation.ts";
export { type ErrorCode, TenonError } from "./base/error.ts";

provideRunners({ connect: HttpRunner.connect });
