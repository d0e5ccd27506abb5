// What every layout's reader takes and gives.
import { invalid } from "../../../base/error.ts";
import type { BoxMetadata, ScoreCalibration } from "../../model/info.ts";
import type { Detection, Keypoint, Size } from "../detection.ts";
import type { Floats } from "../numbers.ts";
import { sigmoid } from "../scores.ts";
import type { BoxLayout, DecodeOptions } from "./options.ts";

/** How to read outputs. The options are the caller's word, and `metadata` is the model's. */
export interface Reading extends Omit<DecodeOptions, "model"> {
  /** Names the caller in messages. */
  readonly what: string;
  readonly minScore: number;
  readonly labels?: readonly string[];
  /** These are the model's own, whatever `labels` are used. */
  readonly modelLabels?: readonly string[];
  readonly task?: string;
  readonly metadata?: BoxMetadata;
  readonly calibration?: ScoreCalibration;
  /** Is given the options that would skip the recognising, when a table leaves no doubt of its layout. */
  readonly onRecognised?: (options: Pick<DecodeOptions, "layout" | "classCount">) => void;
}

/** A box in the input's pixels. `row` is its place in a table, where its keypoints and its mask's weights are. */
export type Candidate = Detection & { row?: number };

/** The boxes that reach the lowest score, before any is suppressed. */
export interface Found {
  readonly layout: BoxLayout;
  readonly candidates: Candidate[];
  /** Only a table with a score for each class has this. */
  readonly classCount?: number;
  readonly keypointsOf?: (row: number) => Keypoint[];
  readonly maskWeightsOf?: (row: number) => number[];
}

/** A quantised probability can be a little over 1. */
export const HIGHEST_PROBABILITY = 1.1;
/** A box that is over the input's edge has fractions above 1, but most are below the first and all below the second. */
const [USUAL_FRACTION, HIGHEST_FRACTION] = [1.5, 4];
const PIXELS: Size = { width: 1, height: 1 };

/** The stored value below which a score cannot reach `minScore`. The margin is for the logarithm's rounding. */
export function barOf({ minScore, logits }: Reading): number {
  return logits ? Math.min(Math.log(minScore / (1 - minScore)), 20) - 1e-3 : minScore;
}

/** A score that is no probability means that the output is being misread. */
export function probabilityOf(value: number, { what, logits }: Reading): number {
  if (logits) return sigmoid(value);
  if (!(value > HIGHEST_PROBABILITY || value < 1 - HIGHEST_PROBABILITY)) return value;
  throw invalid(
    `${what} found a score of ${Number(value.toPrecision(5))}, which is no probability, so the output is not laid out ` +
      "as it seems. Only if you know that the model has no sigmoid, pass { logits: true }",
  );
}

/** The index of the highest of `count` values that are `step` apart: the first of equals, and a NaN only if all are. */
export function bestClass(values: Floats, start: number, step: number, count: number): number {
  let best = 0;
  let highest = Number.NEGATIVE_INFINITY;
  for (let index = 0, at = start; index < count; index++, at += step) {
    if (!(values[at] > highest)) continue;
    highest = values[at];
    best = index;
  }
  return best;
}

export function areFractions(coordinates: readonly number[]): boolean {
  const countOver = (limit: number) => coordinates.filter((value) => Math.abs(value) > limit).length;
  return countOver(0) > 0 && countOver(HIGHEST_FRACTION) === 0 && countOver(USUAL_FRACTION) < coordinates.length / 2;
}

/** The model's word counts, unless a later step has plainly scaled its fractions to pixels. */
function areNormalized(coordinates: readonly number[], stated: boolean | undefined): boolean {
  if (stated === undefined) return areFractions(coordinates);
  const large = coordinates.filter((value) => Math.abs(value) > HIGHEST_FRACTION);
  return stated && coordinates.some(Boolean) && large.length < coordinates.length / 2;
}

/** Gives what turns coordinates such as these into pixels. */
export function scaleFor(coordinates: readonly number[], { what, normalizedTo, inputSize, metadata }: Reading): Size {
  if (normalizedTo) return normalizedTo;
  if (!areNormalized(coordinates, metadata?.normalized)) return PIXELS;
  if (inputSize) return inputSize;
  throw invalid(
    `${what} got coordinates that are fractions of the model's input, whose size it lacks. ` +
      "Give { model }, or the size as { normalizedTo: { width, height } }",
  );
}

export function fromCentre(x: number, y: number, width: number, height: number, score: number, classIndex: number) {
  return { x: x - width / 2, y: y - height / 2, width, height, score, classIndex } satisfies Detection;
}

/** `edges` are the left, top, right and bottom. A quantised class number is a little off a whole one. */
export function fromEdges(edges: readonly number[], scale: Size, score: number, classIndex: number): Detection {
  const [x, y] = [edges[0] * scale.width, edges[1] * scale.height];
  const [width, height] = [edges[2] * scale.width - x, edges[3] * scale.height - y];
  return { x, y, width, height, score, classIndex: Math.round(classIndex) + 0 };
}
