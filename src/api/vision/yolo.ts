// YOLO's outputs as boxes, in the pixels of the model's input.
import { between, checkBoolean, checkFields, isRecord, listOf } from "../../base/check.ts";
import { invalid, show } from "../../base/error.ts";
import type { Tensor } from "../tensor/tensor.ts";
import { asTensor, checkFraction } from "./numbers.ts";
import { type Detection, SUPPRESSION_CHECKS, type SuppressionOptions, suppress } from "./suppression.ts";
import { type Anchors, candidatesOfHeads } from "./yolo-heads.ts";
import { candidatesOfV5Table, candidatesOfV8Table, type Reading } from "./yolo-table.ts";

/** A model's output, or all of its outputs: in an array, or as `run` returns them. */
type Outputs = Tensor | readonly Tensor[] | Readonly<Record<string, Tensor>>;
type Size = { width: number; height: number };

/** Options of `decodeYoloV8`, and most of `decodeYoloV5`'s. */
export interface YoloOptions extends SuppressionOptions {
  /** The lowest score to keep; 0.25 by default. */
  minScore?: number;
  /** Checked against the shape. It is needed only where there are fewer boxes than values for each. */
  classCount?: number;
  /** The model has no sigmoid: its scores, and everything in a head, are logits. */
  logits?: boolean;
  /** The size of the model's input, where coordinates are fractions of it, as in exports for TensorFlow Lite. */
  normalizedTo?: Size;
  /** Which item of a batch. */
  item?: number;
}

/** Options of `decodeYoloV5`. These two are for heads, and start with the finest grid. */
export interface YoloV5Options extends YoloOptions {
  /** Each head has its anchors' widths and heights in turn, in pixels. The default is COCO's. */
  anchors?: Anchors;
  /** For each head, the pixels of input to a cell. By default the finest has 8. */
  strides?: readonly number[];
}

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

const CHECKS = {
  minScore: checkFraction,
  ...SUPPRESSION_CHECKS,
  classCount: between(1, 2 ** 32),
  logits: checkBoolean,
  normalizedTo: checkSize,
  item: between(0, 2 ** 32),
};
const V5_CHECKS = { ...CHECKS, anchors: checkAnchors, strides: listOf(checkPositive) };

function tensorsOf(outputs: unknown, what: string): Tensor[] {
  const only = asTensor(outputs);
  if (only) return [only];
  const list = Array.isArray(outputs) || isRecord(outputs) ? Object.values(outputs).map(asTensor) : [];
  if (list.length > 0 && list.every((tensor) => tensor !== undefined)) return list;
  throw invalid(`${what} takes a Tensor, an array of Tensors or the results of a run, got ${show(outputs)}`);
}

function readingOf({ minScore = 0.25, logits = false, classCount, item }: YoloOptions, what: string): Reading {
  return { what, minScore, logits, classCount, item };
}

/** Stretching the axes changes no intersection over union, so only the boxes that stay are scaled. */
function finish(candidates: Detection[], options: YoloOptions): Detection[] {
  const { width, height } = options.normalizedTo ?? { width: 1, height: 1 };
  return suppress(candidates, options).map((box) => ({
    ...box,
    x: box.x * width,
    y: box.y * height,
    width: box.width * width,
    height: box.height * height,
  }));
}

/** The objects in YOLOv5's single output, or in its heads in any order, best first. */
export function decodeYoloV5(outputs: Outputs, options?: YoloV5Options): Detection[] {
  const what = "decodeYoloV5";
  const checked = checkFields<YoloV5Options>(options, what, V5_CHECKS);
  const tensors = tensorsOf(outputs, what);
  const reading = readingOf(checked, what);
  // Older exports give the heads as well as the table that is made from them.
  const tables = tensors.filter(({ shape }) => shape.length < 4);
  if (tables.length === 1) {
    if (checked.anchors || checked.strides)
      throw invalid(`${what} takes anchors and strides only for heads; a single output has them applied already`);
    return finish(candidatesOfV5Table(tables[0], reading), checked);
  }
  if (checked.normalizedTo) throw invalid(`${what} takes normalizedTo only for a single output; heads give pixels`);
  return finish(candidatesOfHeads(tensors, checked, reading), checked);
}

/** The objects in YOLOv8's output, best first. */
export function decodeYoloV8(output: Outputs, options?: YoloOptions): Detection[] {
  const what = "decodeYoloV8";
  const checked = checkFields<YoloOptions>(options, what, CHECKS);
  const tensors = tensorsOf(output, what);
  if (tensors.length > 1) throw invalid(`${what} takes one output, got ${tensors.length}`);
  return finish(candidatesOfV8Table(tensors[0], readingOf(checked, what)), checked);
}
