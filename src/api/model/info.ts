import type { DType } from "../tensor/dtype.ts";
import type { Layout } from "../tensor/layout.ts";
import { type ChannelQuantization, isQuantizable, type Quantization } from "../tensor/quantize.ts";

/** An AIPP that was compiled into a model, and that the device performs. */
export type DeviceAipp =
  /** The input is the bytes of frames in this format, by Ascend's name, and its shape is theirs. */
  | { readonly mode: "static"; readonly format: string }
  /** The input takes frames of at most this many bytes each, with an Aipp. Its shape is what they must become. */
  | { readonly mode: "dynamic"; readonly largestFrame: number };

/** One input or output of a model. */
export interface TensorInfo {
  readonly index: number;
  readonly name: string;
  /** Its other names, which every call takes too. */
  readonly aliases?: readonly string[];
  /** The stored type; for a sequence or a map, that of its innermost values. */
  readonly dtype: DType;
  /** -1 is dynamic. Undefined where the file stores no shape. */
  readonly shape?: readonly number[];
  /** Present if any dimension has a name; the others have "". */
  readonly dimNames?: readonly string[];
  readonly layout?: Layout;
  readonly quantization?: Quantization;
  /** Present, in place of `quantization`, if each channel has its own. */
  readonly channelQuantization?: ChannelQuantization;
  /** Present if this is not a tensor. */
  readonly kind?: "sequence" | "map";
  /** Present if this is or holds maps. */
  readonly keyDtype?: DType;
  /** Present if an input may be left out, or an output may be null. */
  readonly optional?: true;
  /** The sizes that an input's first axis was compiled for, in rising order. */
  readonly batchSteps?: readonly number[];
  readonly aipp?: DeviceAipp;
}

/** Whether its stored integers stand for real values, which a run takes and gives as float32. */
export function isQuantized({ dtype, quantization, channelQuantization }: TensorInfo): boolean {
  return (quantization ?? channelQuantization) !== undefined && isQuantizable(dtype);
}

/** One graph of a model file. */
export interface GraphInfo {
  readonly name: string;
  readonly inputs: readonly TensorInfo[];
  readonly outputs: readonly TensorInfo[];
  /** Further inputs, which have values in the file. A run may feed them by name. */
  readonly defaultInputs?: readonly TensorInfo[];
  /** Present if the vendor keeps values from one run to the next. */
  readonly stateful?: true;
}

/** What a file says about its origin. A field that it leaves empty is absent. */
export interface ModelMetadata {
  readonly producer?: string;
  readonly domain?: string;
  readonly description?: string;
  readonly version?: string;
  /** The author's own entries. */
  readonly custom: Readonly<Record<string, string>>;
}
