// The tensor factory.

import { checkBoolean, checkOptions } from "../../base/check.ts";
import { invalid, show } from "../../base/error.ts";
import { checkSpelling } from "../descriptions/items.ts";
import { checkTensorDescription, type TensorDescription } from "../descriptions/tensor.ts";
import { asBytes, bytesOf, checkAttached, kindOf } from "../tensor/arrays.ts";
import type { TensorData, TypedArray } from "../tensor/dtype.ts";
import { Registry } from "./registry.ts";
import {
  type AippParameterTensor,
  createAippParameters,
  createImage,
  createNeuralNetwork,
  createSimple,
  type ImageTensor,
  type NeuralNetworkTensor,
  type SimpleTensor,
  type TensorMemory,
} from "./tensor-types.ts";

const SIMPLE = "AISimpleTensor";
export const NEURAL_NETWORK = "AINeuralNetworkBuffer";

/** What every type in the factory makes. Its description and its data must be enough to make it again. */
export interface DescribedTensor {
  readonly description: TensorDescription;
  readonly data: TensorData;
}

/** Makes a tensor of one type. */
export type TensorCreator = (description: TensorDescription, memory: TensorMemory) => DescribedTensor;

/** Options of `tensors.create`. */
export interface BufferOptions {
  /** The tensor's data, which stays the caller's. Without it, the tensor has zeroed, aligned memory. */
  buffer?: TypedArray | ArrayBuffer;
  /** Gives the tensor an aligned copy of `buffer` instead. */
  own?: boolean;
}

interface BuiltInTypes {
  AISimpleTensor: SimpleTensor;
  AINeuralNetworkBuffer: NeuralNetworkTensor;
  AIImageBuffer: ImageTensor;
  AippDynamicParaTensor: AippParameterTensor;
}

/** A registry whose `create` knows the built-in types. */
export type TensorFactory = {
  create<Type extends keyof BuiltInTypes>(
    description: Type | (TensorDescription & { readonly type: Type }),
    options?: BufferOptions,
  ): BuiltInTypes[Type];
} & Registry<TensorDescription, TensorCreator, BufferOptions, DescribedTensor>;

function readMemory(options: unknown): TensorMemory {
  const { buffer, own = false } = checkOptions(options, ["buffer", "own"], "tensors.create");
  if (kindOf(buffer)) checkAttached(buffer as TypedArray, "The array in buffer");
  const bytes = kindOf(buffer) ? bytesOf(buffer as TypedArray) : asBytes(buffer);
  if (buffer !== undefined && !bytes)
    throw invalid(`buffer must be a typed array or an ArrayBuffer, got ${show(buffer)}`);
  return { bytes, own: checkBoolean(own, "own") };
}

/** These are the parameters that each built-in type reads. */
const BUILT_IN_PARAMETERS = new Map<TensorCreator, readonly string[]>([
  [createSimple, ["size"]],
  [createNeuralNetwork, ["size", "data_type", "number", "channel", "height", "width"]],
  [createImage, ["size", "format", "height", "width"]],
  [createAippParameters, ["size", "batch_count"]],
]);

/**
 * The registry of tensor types, by their descriptions' `type`. Each built-in type is a Tensor with a `description`, and
 * can stand for an "AISimpleTensor".
 *
 * | Type | Parameters |
 * | --- | --- |
 * | `AISimpleTensor` | `size` |
 * | `AINeuralNetworkBuffer` | `size`, `data_type`, `number`, `channel`, `height`, `width` |
 * | `AIImageBuffer` | `size`, `format`, `width`, `height` |
 * | `AippDynamicParaTensor` | `size`, `batch_count` |
 *
 * `data_type` has the codes of `TensorDimension`, and a description's own `dtype` and `shape` can replace those
 * parameters. `format` is a `FrameFormat`, "JPEG" or "PNG".
 *
 * @example
 * ```ts
 * import { tensors } from "tenon/graph";
 *
 * const logits = tensors.create({ type: "AINeuralNetworkBuffer", dtype: "float32", shape: [1, 1000] });
 * ```
 */
export const tensors = new Registry<TensorDescription, TensorCreator, BufferOptions, DescribedTensor>({
  noun: "tensor type",
  key: "type",
  check: checkTensorDescription,
  make(create, registered, asked, options) {
    const given = typeof asked === "string" ? {} : checkTensorDescription(asked, "The description");
    const own = given.parameters ?? [];
    const known = [
      ...(BUILT_IN_PARAMETERS.get(create) ?? []),
      ...(registered.parameters ?? []).map(({ name }) => name),
    ];
    checkSpelling(own, known, "parameter");
    const defaults = (registered.parameters ?? []).filter(({ name }) => !own.some((other) => other.name === name));
    const parameters = [...defaults, ...own];
    return create({ ...registered, ...given, ...(parameters.length > 0 && { parameters }) }, readMemory(options));
  },
}) as TensorFactory;

tensors.register(SIMPLE, createSimple);
tensors.register({ type: NEURAL_NETWORK, compatibleTypes: [SIMPLE] }, createNeuralNetwork);
tensors.register({ type: "AIImageBuffer", compatibleTypes: [SIMPLE] }, createImage);
tensors.register({ type: "AippDynamicParaTensor", compatibleTypes: [SIMPLE] }, createAippParameters);
