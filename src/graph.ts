/**
 * Joins models and functions into a graph that streams data.
 *
 * @module
 */
import "./api/tensor/with-shim.ts";

export type { NodeConfig } from "./api/descriptions/items.ts";
export type {
  AlgorithmDescription,
  NodeDescription,
  OperationDescription,
  TensorContract,
} from "./api/descriptions/operation.ts";
export type { EngineNode, NodeCall, NodeFunction, NodeSetup } from "./api/factory/node.ts";
export { type Algorithm, algorithms, listOperations, type NodeCreator, nodes } from "./api/factory/operations.ts";
export type { Registry } from "./api/factory/registry.ts";
export { deserializeTensor, serializeTensor } from "./api/factory/serial.ts";
export type {
  AippParameterTensor,
  ImageTensor,
  NeuralNetworkTensor,
  SimpleTensor,
  TensorMemory,
} from "./api/factory/tensor-types.ts";
export { type BufferOptions, type DescribedTensor, type TensorCreator, tensors } from "./api/factory/tensors.ts";
export type {
  Connection,
  EngineDescription,
  EngineKey,
  EngineOperation,
  GraphDescription,
} from "./api/graph/description.ts";
export { splitFrames } from "./api/graph/frames.ts";
export { EngineGraph, type GraphOptions, type GraphSource, type StreamOptions } from "./api/graph/graph.ts";
export type { ItemResult } from "./api/graph/item.ts";
