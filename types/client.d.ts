// `npm run format` generates this file from src/.
export { ConnectOptions, Feed, Feeds, Interpreter, Results, RunOptions } from './shared/client.js';
export { Tensor, TensorKey, TensorOptions } from './shared/ports.js';
export { Placement } from './shared/runner2.js';
export { DType, ErrorCode, InvokeOptions, Layout, ModelMetadata, Quantization, TenonError, TensorData, TensorInfo, TypedArray } from './shared/config.js';
