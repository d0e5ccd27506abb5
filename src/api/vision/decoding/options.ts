// The decoders' options, and their checks.
import { between, checkBoolean, checkFields, listOf, oneOf, required } from "../../../base/check.ts";
import { invalid, show } from "../../../base/error.ts";
import type { BoxMetadata, ModelMetadata, TensorInfo } from "../../model/info.ts";
import type { Size } from "../detection.ts";
import { checkFraction } from "../numbers.ts";
import { SUPPRESSION_CHECKS, type SuppressionOptions } from "../suppression.ts";

/** For each of YOLOv5's heads, the width and the height of each of its anchors in turn. */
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
  /**
   * The lowest score to keep. The default is the model's own, or 0.25. YOLOv5's score is objectness × the class's
   * score.
   */
  minScore?: number;
}

/** What the outputs hold, for a model that does not say and whose values do not show it. */
export interface LayoutOptions {
  /**
   * How the outputs are arranged. Outputs that plainly have another layout are refused, unless `classCount` fits too.
   *
   * | Layout | Outputs |
   * | --- | --- |
   * | `yolov8` | `[n, 4 + classes, boxes]`, or transposed |
   * | `yolov5` | `[n, boxes, 5 + classes]`, or transposed; or its heads |
   * | `end-to-end` | `[n, boxes, 6]`: left, top, right, bottom, score and class |
   * | `rt-detr` | `[n, boxes, 6]` or `[n, boxes, 4 + classes]`, with centres and sizes |
   * | `ssd` | Boxes, classes, scores and a count, in any order |
   * | `detection-output` | `[1, 1, boxes, 7]`: item, class, score and the edges |
   *
   * A YOLO's rows may end with keypoints, an angle, or the weights of a mask whose prototypes are a second output.
   *
   * YOLOv5's heads come in any order, with or without their sigmoid. With A anchors and F = 5 + classes, each is `[n,
   * h, w, A × F]`, `[n, A × F, h, w]`, `[n, A, h, w, F]`, `[n, A, F, h, w]` or `[n, h, w, A, F]`.
   */
  layout?: BoxLayout;
  /** The number of classes, which is checked against the shape. */
  classCount?: number;
  /** The table's scores have had no sigmoid. Without this, a score outside 0 to 1 is an error. */
  logits?: boolean;
  /** Each box has `count` points, and each point 2 `values`, or 3 with a score. */
  keypoints?: KeypointShape;
  /** Each box ends with its angle. */
  oriented?: boolean;
  /**
   * The anchors of YOLOv5's heads, finest first, as widths and heights in pixels: `[[10, 13, 16, 30, 33, 23], …]`. The
   * default is YOLOv5's for COCO. YOLOv7 and some retrained models have others.
   */
  anchors?: Anchors;
  /**
   * For each of YOLOv5's heads, finest first, a cell covers this many pixels of the input. By default the strides
   * follow from the input's size, or else the finest is 8.
   */
  strides?: readonly number[];
}

/** Options of `decodeDetections`. */
export interface DecodeOptions extends SelectionOptions, LayoutOptions {
  /**
   * The Interpreter that gave the outputs, or a manager's `describe`. It supplies the input's size, the labels and the
   * metadata.
   */
  model?: DescribedModel;
  /** The size of the model's input, which is needed if coordinates turn out to be fractions of it. */
  inputSize?: Size;
  /** States that the coordinates are fractions of this size. */
  normalizedTo?: Size;
  /** Which item of a batch to decode. A batch needs it. */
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
