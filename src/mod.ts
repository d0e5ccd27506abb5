/**
 * Opens and runs models: the interpreter, tensors, the model manager and camera frames.
 *
 * @module
 */
export type { BackendDefinition } from "./api/backends/definition.ts";
export type {
  Accelerator,
  BackendDescriptor,
  DeviceInfo,
  Frequency,
  LoadPlan,
  LoadSettings,
  Precision,
} from "./api/backends/descriptor.ts";
export type * from "./api/backends/list.ts";
export type { Delegate, Delegation, NamedDelegate } from "./api/delegates/delegation.ts";
export { type DelegateProvider, registerDelegate } from "./api/delegates/providers.ts";
export type { ConfigItem, TensorParameter } from "./api/descriptions/items.ts";
export type {
  Batching,
  ManagerConfig,
  ManagerOpenOptions,
  ModelDescription,
  ServingOptions,
} from "./api/descriptions/model.ts";
export type { TensorDescription } from "./api/descriptions/tensor.ts";
export { Aipp, type ApplyOptions, type Box, type Point } from "./api/image/aipp.ts";
export type { AippItem, AippOptions, Crop, CscMatrix, CscPreset, FrameFormat } from "./api/image/options.ts";
export type { Config, Context } from "./api/interpreter/config.ts";
export type { ConnectOptions } from "./api/interpreter/http/runner.ts";
export type { Binding, Results } from "./api/interpreter/interpreter.ts";
export type { ModelInfo } from "./api/interpreter/model-info.ts";
export type { RemoteOptions } from "./api/interpreter/native/sessions.ts";
export type { OpenOptions } from "./api/interpreter/opening.ts";
export type { TensorKey } from "./api/interpreter/ports.ts";
export type { Frames, Preprocessor } from "./api/interpreter/prepared.ts";
export type { Feed, Feeds, RunOptions } from "./api/interpreter/reader.ts";
export type { Placement } from "./api/interpreter/runner.ts";
export type { Signature, TensorSignature } from "./api/interpreter/signature.ts";
export type { Trial, TuneOptions, Tuning } from "./api/interpreter/tuning/tune.ts";
export type { FeedsOf, ResultsOf, TypedInterpreter } from "./api/interpreter/typed.ts";
export { getModelInfo, Interpreter, registerBackend } from "./api/interpreter/with-native.ts";
export type { TensorDimension } from "./api/manager/dimensions.ts";
export {
  type InputOptions,
  type Listener,
  type ManagedModel,
  ModelManager,
  type ProcessDone,
  type ProcessOptions,
} from "./api/manager/manager.ts";
export type { Latency, ModelStatistics } from "./api/manager/statistics.ts";
export { encryptModel, type ModelKey } from "./api/model/encryption.ts";
export type { FormatDefinition } from "./api/model/format.ts";
export type {
  BoxMetadata,
  DeviceAipp,
  GraphInfo,
  ImageMetadata,
  ModelMetadata,
  ScoreCalibration,
  ScoreMetadata,
  TensorInfo,
} from "./api/model/info.ts";
export {
  Model,
  type ModelFile,
  type ModelOptions,
  type ModelSource,
  type TensorDeclaration,
} from "./api/model/model.ts";
export type { DownloadOptions, Progress } from "./api/model/progress.ts";
export { downloadFile } from "./api/model/resolve.ts";
export type { DType, TensorData, TypedArray } from "./api/tensor/dtype.ts";
export type { Layout } from "./api/tensor/layout.ts";
export type { Value } from "./api/tensor/packed.ts";
export type { ChannelQuantization, Quantization } from "./api/tensor/quantize.ts";
export { Tensor, type TensorJson, type TensorOf, type TensorOptions } from "./api/tensor/tensor.ts";
export type { InvokeOptions } from "./base/cancellation.ts";
export { type ErrorCode, TenonError } from "./base/error.ts";
export { type Log, type LogLevel, type LogRecord, log, type RequestInfo } from "./base/log.ts";
export { version } from "./base/version.ts";
