import type { DType } from "../tensor/dtype.ts";
import type { Layout } from "../tensor/layout.ts";
import { type ChannelQuantization, isQuantizable, type Quantization } from "../tensor/quantize.ts";

/**
 * An AIPP that was compiled into a model, and that the device performs.
 *
 * A dynamic one takes an Aipp that does not resize, pads only with 0, and keeps to the limits of `strict`. Some chips
 * pad only up to a width of 1,080. Only the batch of a model with an AIPP can be dynamic.
 *
 * For a static one, an Aipp can first resize the frames on the CPU. If the model takes NV12, give that Aipp
 * `csc: { to: "NV12" }`, with the model's `standard` if the frames are RGB.
 */
export type DeviceAipp =
  /** The input is the bytes of frames in this format, by Ascend's name, and its shape is theirs. */
  | { readonly mode: "static"; readonly format: string }
  /** The input takes frames of at most this many bytes each, with an Aipp. Its shape is what they must become. */
  | { readonly mode: "dynamic"; readonly largestFrame: number };

/** One input or output of a model. */
export interface TensorInfo {
  /** Its place among the inputs or the outputs. */
  readonly index: number;
  readonly name: string;
  /** Its other names, which feeds and results take too. */
  readonly aliases?: readonly string[];
  /** The stored type. For a sequence or a map, this is the type of its innermost values. */
  readonly dtype: DType;
  /** An open axis, which takes any size, is -1. This is undefined if the file stores no shape. */
  readonly shape?: readonly number[];
  /** The name of each axis, if any has one. An axis with no name has "". */
  readonly dimNames?: readonly string[];
  /** The layout, if the file states one or a Model declares one. */
  readonly layout?: Layout;
  /** This is present if the stored integers stand for real values. */
  readonly quantization?: Quantization;
  /** This is present, in place of `quantization`, if each channel has its own. */
  readonly channelQuantization?: ChannelQuantization;
  /** This is present for a value that is not a tensor. */
  readonly kind?: "sequence" | "map";
  /** The type of the keys, for a map or a sequence of maps. */
  readonly keyDtype?: DType;
  /** If so, an input may be left out, or an output may be null. */
  readonly optional?: true;
  /** The sizes that an input's first axis was compiled for, in rising order. */
  readonly batchSteps?: readonly number[];
  /** The conversion of frames that was compiled into the model for this input. */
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

/** How a model wants its picture. */
export interface ImageMetadata {
  /** Names what said how to normalise, such as "the file's TFLite metadata". It is absent if nothing did. */
  readonly source?: string;
  /** The input takes levels from 0 to 255 as its stored values, whatever its quantisation. */
  readonly takesPixels?: true;
  /** A real value is (level − mean) / std. Each has one entry, or one for each channel in the model's order. */
  readonly mean?: readonly number[];
  readonly std?: readonly number[];
  readonly channelOrder?: "RGB" | "BGR";
  readonly width?: number;
  readonly height?: number;
  /** These three are as in an Aipp's `resize`. */
  readonly fit?: "stretch" | "crop" | "letterbox";
  readonly fraction?: number;
  readonly filter?: "bilinear" | "antialias" | "bicubic";
  /** With "stretch", only this fraction of the picture's width and height, about its centre, is stretched. */
  readonly window?: number;
  /** The level of a letterbox's bars. */
  readonly paddingLevel?: number;
}

/** How a detector's outputs are to be read. */
export interface BoxMetadata {
  /**
   * "yolov8" is also the table of every later YOLO that leaves suppression to its caller. A row of "rt-detr" has a
   * box's centre and size, and then either a score for each class, or one score and its class.
   */
  readonly layout?: "yolov5" | "yolov8" | "end-to-end" | "rt-detr" | "ssd" | "detection-output";
  /** Whether coordinates are fractions of the input's size. It is absent for YOLO's exports, which do not say. */
  readonly normalized?: boolean;
  /** A pose model gives `count` points for each box. Each has 2 `values`, or 3 with a score. */
  readonly keypoints?: { readonly count: number; readonly values: number };
  /** The name of each of an SSD's outputs. */
  readonly outputs?: Readonly<Record<"boxes" | "classes" | "scores" | "count", string>>;
  /** Where left, top, right and bottom are among the four numbers of an SSD's box. */
  readonly edgeOrder?: readonly number[];
  readonly minScore?: number;
  readonly iouThreshold?: number;
}

/** A class's true score is scale / (1 + exp(−(slope × transform(score) + offset))). */
export interface ScoreCalibration {
  readonly transform: "identity" | "log" | "logit";
  /** A class gets this if it has no curve, or if the model's score is under the curve's `minScore`. */
  readonly defaultScore: number;
  readonly classes: readonly (Readonly<{ scale: number; slope: number; offset: number; minScore?: number }> | null)[];
}

/** How a model's scores are to be read. */
export interface ScoreMetadata {
  /** Several classes can be true at once, so logits take a sigmoid and not a softmax. */
  readonly multiLabel?: true;
  /** A classifier's answers have at least this score. A detector has its own in `boxes`. */
  readonly minScore?: number;
  readonly calibration?: ScoreCalibration;
  /** This one of the model's `problems` means that its scores cannot be taken as they come. */
  readonly problem?: string;
}

/**
 * What a file, or a config beside it, says of the model. A field that nothing gives is absent.
 *
 * The file wins over a config. In a folder of several models, a config counts only for one that is named `model…` or
 * `openvino_model…`, and a variant such as `cats_int8.onnx` is not another model. Under Deno's or Node's permissions,
 * Tenon reads only the configs that it is already allowed to. A part can have 8,000,000 bytes and 1,000,000 labels.
 */
export interface ModelMetadata {
  readonly name?: string;
  readonly author?: string;
  readonly license?: string;
  readonly producer?: string;
  readonly domain?: string;
  readonly description?: string;
  readonly version?: string;
  /** "classify", "detect", "segment" (a mask for each box), "semantic", "pose", "obb", or the file's own word. */
  readonly task?: string;
  /** The classes' names, by number. */
  readonly labels?: readonly string[];
  readonly image?: ImageMetadata;
  readonly boxes?: BoxMetadata;
  readonly scores?: ScoreMetadata;
  /** Says why each damaged or oversized part could not be read. The model itself still runs. */
  readonly problems?: readonly string[];
  /** The author's own entries. Ultralytics' keys are here in every format, as Python writes their values. */
  readonly custom: Readonly<Record<string, string>>;
}
