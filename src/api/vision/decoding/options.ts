// The decoders' options, and their checks.
import { between, checkBoolean, checkFields, listOf, oneOf, required } from "../../../base/check.ts";
import { invalid, show } from "../../../base/error.ts";
import type { BoxMetadata, ModelMetadata, TensorInfo } from "../../model/info.ts";
import type { Size } from "../detection.ts";
import { checkFraction } from "../numbers.ts";
import { SUPPRESSION_CHECKS, type SuppressionOptions } from "../suppression.ts";

export type Anchors = readonly (readonly number[])[];
export type BoxLayout = NonNullable<BoxMetadata["layout"]>;
export type KeypointShape = NonNullable<BoxMetadata["keypoints"]>;

export const BOX_LAYOUTS: readonly BoxLayout[] = [
  "yolov5",
  "yolov8",
  "end-to-end",
  "rt-detr",
  "ssd",
  "detection-output",
];

/** An Interpreter is one, and so is what `getModelInfo` or a manager's `describe` gives. */
export interface DescribedModel {
  readonly inputs: readonly TensorInfo[];
  readonly metadata: ModelMetadata;
}

/** Which boxes to keep. */
export interface SelectionOptions extends SuppressionOptions {
  /** The lowest score to keep; 0.25 by default. */
  minScore?: number;
}

/** What the outputs hold, for a model that does not say and whose values do not show it. */
export interface LayoutOptions {
  layout?: BoxLayout;
  /** It is checked against the shape. */
  classCount?: number;
  /** The model has no sigmoid, so its scores are logits. */
  logits?: boolean;
  /** Each box has `count` points, and each point 2 `values`, or 3 with a score. */
  keypoints?: KeypointShape;
  /** Each box ends with its angle. */
  oriented?: boolean;
  /** For YOLOv5's heads, finest first. Each has its anchors' widths and heights in turn, in pixels; COCO's by default. */
  anchors?: Anchors;
  /** For YOLOv5's heads, finest first: the pixels of input to a cell. */
  strides?: readonly number[];
}

/** Options of `decodeDetections`. */
export interface DecodeOptions extends SelectionOptions, LayoutOptions {
  /** The model that gave the outputs. Its input's size, its labels and its metadata are then used. */
  model?: DescribedModel;
  /** The size of the model's input, which is needed if coordinates turn out to be fractions of it. */
  inputSize?: Size;
  /** Says that coordinates are fractions, and of what size. */
  normalizedTo?: Size;
  /** Which item of a batch. */
  item?: number;
}

/** Options of `decodeYoloV5`. */
export type YoloV5Options = Omit<DecodeOptions, "layout" | "keypoints" | "oriented">;
/** Options of `decodeYoloV8`. */
export type YoloOptions = Omit<DecodeOptions, "layout" | "anchors" | "strides">;

function checkPositive(value: unknown, what: string): number {
  if (typeof value === "number" && value > 0 && Number.isFinite(value)) return value;
  throw invalid(`${what} must be a number above 0, got ${show(value)}`);
}

function checkSize(value: unknown, what: string): Size {
  const { width, height } = checkFields<Size>(value, what, { width: checkPositive, height: checkPositive });
  return { width: checkPositive(width, `${what}.width`), height: checkPositive(height, `${what}.height`) };
}

function checkAnchors(value: unknown, what: string): Anchors {
  const anchors = listOf(listOf(checkPositive))(value, what);
  if (anchors.every(({ length }) => length % 2 === 0 && length === anchors[0].length)) return anchors;
  throw invalid(`${what} must have as many widths as heights, and as many for each head`);
}

function checkKeypoints(value: unknown, what: string): KeypointShape {
  const { count, values } = checkFields<KeypointShape>(value, what, {
    count: between(1, 2 ** 16),
    values: between(2, 3),
  });
  return { count: required(count, `${what}.count`), values: required(values, `${what}.values`) };
}

function checkModel(value: unknown, what: string): DescribedModel {
  const { inputs, metadata } = Object(value) as Partial<DescribedModel>;
  if (Array.isArray(inputs) && metadata) return { inputs, metadata };
  throw invalid(`${what} must be an Interpreter, or have its inputs and metadata; got ${show(value)}`);
}

export const SELECTION_CHECKS = { minScore: checkFraction, ...SUPPRESSION_CHECKS };
const SCORE_CHECKS = { classCount: between(1, 2 ** 32), logits: checkBoolean };
const HEAD_CHECKS = { anchors: checkAnchors, strides: listOf(checkPositive) };
const EXTRA_CHECKS = { keypoints: checkKeypoints, oriented: checkBoolean };
const SOURCE_CHECKS = { model: checkModel, inputSize: checkSize, normalizedTo: checkSize, item: between(0, 2 ** 32) };

export const LAYOUT_CHECKS = { layout: oneOf(BOX_LAYOUTS), ...SCORE_CHECKS, ...EXTRA_CHECKS, ...HEAD_CHECKS };
export const DECODE_CHECKS = { ...SELECTION_CHECKS, ...SOURCE_CHECKS, ...LAYOUT_CHECKS };
export const YOLO_V5_CHECKS = { ...SELECTION_CHECKS, ...SOURCE_CHECKS, ...SCORE_CHECKS, ...HEAD_CHECKS };
export const YOLO_V8_CHECKS = { ...SELECTION_CHECKS, ...SOURCE_CHECKS, ...SCORE_CHECKS, ...EXTRA_CHECKS };
