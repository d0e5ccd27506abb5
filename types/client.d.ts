// `npm run format` generates this file from src/.
/// <reference lib="esnext.disposable" />
export { ConnectOptions, Feed, Feeds, FeedsOf, Interpreter, Results, ResultsOf, RunOptions, TypedInterpreter } from './shared/client.js';
export { Tensor, TensorJson, TensorKey, TensorOf, TensorOptions } from './shared/tensor.js';
export { Placement } from './shared/runner2.js';
export { DType, ErrorCode, InvokeOptions, Layout, ModelMetadata, Quantization, Signature, TenonError, TensorData, TensorInfo, TensorSignature, TypedArray } from './shared/arrays.js';
