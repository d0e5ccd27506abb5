// Checks each of an Aipp's options alone, and copies them.
import {
  between,
  type Check,
  checkBoolean,
  checkFields,
  checkRecord,
  checkText,
  lengthOfList,
  listOf,
  oneOf,
} from "../../base/check.ts";
import { invalid, show } from "../../base/error.ts";
import { STANDARDS } from "./colour.ts";
import { FORMATS } from "./frame-format.ts";
import type { AippItem, AippOptions, Crop, CscMatrix, CscPreset, PerChannel } from "./options.ts";

export const MAX_SIDE = 16384;
export const MAX_BATCH = 4096;
const MAX_FLOAT32 = 3.4028234663852886e38;

const side = between(1, MAX_SIDE);
const distance = between(0, MAX_SIDE);
const level = between(0, 255);

function real(value: unknown, what: string): number {
  if (typeof value === "number" && Math.abs(value) <= MAX_FLOAT32) return value;
  throw invalid(`${what} must be a finite number, got ${show(value)}`);
}

function listBetween<T>(least: number, most: number, check: Check<T>): Check<T[]> {
  return (value, what) => {
    const length = Array.isArray(value) ? lengthOfList(value, what) : undefined;
    if (length !== undefined && length >= least && length <= most)
      return Array.from({ length }, (_, at) => check((value as unknown[])[at], `${what}[${at}]`));
    const got = length ?? show(value);
    throw invalid(`${what} must be an array of ${least === most ? least : `${least} to ${most}`} entries, got ${got}`);
  };
}

function perChannel(check: Check<number>): Check<PerChannel> {
  return (value, what) => (Array.isArray(value) ? listBetween(1, 4, check)(value, what) : check(value, what));
}

function realBetween(least: number, most: number): Check<number> {
  return (value, what) => {
    if (typeof value === "number" && value >= least && value <= most) return value;
    throw invalid(`${what} must be a number from ${least} to ${most}, got ${show(value)}`);
  };
}

export function checkAngle(value: unknown, what: string): number {
  // A model's own 2π is a float32, which is a little larger.
  if (typeof value === "number" && Math.abs(value) <= Math.fround(2 * Math.PI)) return value;
  throw invalid(`${what} is in radians, from -2π to 2π, got ${show(value)}. For degrees, multiply by Math.PI / 180`);
}

const [position, extent] = [realBetween(-2 * MAX_SIDE, 2 * MAX_SIDE), realBetween(0, 2 * MAX_SIDE)];
const CROP_CHECKS = { x: position, y: position, width: extent, height: extent, angle: checkAngle };
const OF_DETECTIONS = ["score", "classIndex", "label", "keypoints", "mask"];

/** A detection may carry anything else, such as a tracker's id. In any other crop an unknown name is a mistake. */
function checkCrop(value: unknown, what: string): Crop {
  const given = checkRecord(value, what);
  const isDetection = OF_DETECTIONS.some((key) => key in given);
  const own = isDetection ? Object.fromEntries(Object.keys(CROP_CHECKS).map((key) => [key, given[key]])) : given;
  const crop = checkFields<Crop>(own, what, CROP_CHECKS);
  if (isDetection && [crop.x, crop.y, crop.width, crop.height].includes(undefined))
    throw invalid(`${what} is a detection, so it needs an x, a y, a width and a height`);
  return crop;
}

function checkResize(value: unknown, what: string): AippItem["resize"] {
  const resize = checkFields<NonNullable<AippItem["resize"]>>(value, what, {
    width: side,
    height: side,
    fit: oneOf(["stretch", "crop", "letterbox"]),
    fraction: real,
    filter: oneOf(["bilinear", "antialias", "bicubic"]),
  });
  const { fraction, fit } = resize;
  if (fraction !== undefined && !(fit === "crop" && fraction > 0 && fraction <= 1))
    throw invalid(`${what}.fraction needs the fit "crop", and must be above 0 and at most 1; got ${fraction}`);
  return resize;
}

function checkPadding(value: unknown, what: string): AippItem["padding"] {
  const sides = { top: distance, bottom: distance, left: distance, right: distance };
  const padding = checkFields<NonNullable<AippItem["padding"]>>(value, what, {
    ...sides,
    value: real,
    color: perChannel(level),
  });
  if (padding.value !== undefined && padding.color !== undefined)
    throw invalid(`${what} takes a value or a color, not both`);
  return padding;
}

function checkCsc(value: unknown, what: string): CscPreset | CscMatrix {
  const bias = listBetween(3, 3, level);
  const csc =
    "matrix" in checkRecord(value, what)
      ? checkFields<CscMatrix>(value, what, {
          matrix: listBetween(9, 9, between(-32768, 32767)),
          inputBias: bias,
          outputBias: bias,
        })
      : checkFields<CscPreset>(value, what, {
          to: oneOf(["RGB", "BGR", "GRAY", "YUV", "YVU", "NV12", "NV21"]),
          standard: oneOf(STANDARDS),
        });
  if ("to" in csc || "matrix" in csc) return csc;
  throw invalid(`${what} needs "to", or a matrix`);
}

const ITEM_CHECKS = {
  crop: checkCrop,
  resize: checkResize,
  mean: perChannel(real),
  min: perChannel(real),
  varReci: perChannel(real),
  padding: checkPadding,
};

const WHEN_DYNAMIC = ["dynamic", "input", "inputEdges", "maxFrameBytes", "strict", "ascendRules"];

const index = between(0, 2 ** 32 - 1);
const AIPP_CHECKS = {
  format: oneOf(FORMATS),
  width: side,
  height: side,
  stride: between(1, 16 * MAX_SIDE),
  chromaStride: between(1, 16 * MAX_SIDE),
  heightStride: between(1, 2 * MAX_SIDE),
  swapRbUv: checkBoolean,
  swapAx: checkBoolean,
  csc: checkCsc,
  ...ITEM_CHECKS,
  items: listBetween(0, MAX_BATCH, (item: unknown, what: string) => checkFields<AippItem>(item, what, ITEM_CHECKS)),
  strict: checkBoolean,
  ascendRules: checkBoolean,
  input: (key: unknown, what: string) => (typeof key === "string" ? checkText(key, what) : index(key, what)),
  inputEdges: listOf(index),
  dynamic: checkBoolean,
  maxFrameBytes: between(1, Number.MAX_SAFE_INTEGER),
};

export function checkAippOptions(value: unknown): AippOptions {
  const options = checkFields<AippOptions>(value, "Aipp", AIPP_CHECKS);
  const stray = options.dynamic && Object.keys(options).find((key) => !WHEN_DYNAMIC.includes(key));
  if (stray) throw invalid(`A dynamic Aipp has no parameters of its own, but this one has ${stray}`);
  if (!options.dynamic && !options.format)
    throw invalid(`An Aipp needs a format: one of ${Object.keys(FORMATS).join(", ")}`);
  return options;
}
