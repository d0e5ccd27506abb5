// What Huawei's chips can do: the features that their parameters can express, and the ranges of strict mode.
import { invalid, TenonError } from "../../base/error.ts";
import { cscOf, makesFrame } from "./colour.ts";
import { FORMATS } from "./frame-format.ts";
import type { AippOptions, FrameFormat } from "./options.ts";
import type { Axis, Item, Stages } from "./stages.ts";

/** Where the chips differ, these are the most that any allows. */
export const CHIP_RANGES = {
  side: [0, 4096],
  padding: [0, 32],
  level: [0, 255],
  matrix: [-32677, 32676],
  float: [-65504, 65504],
} as const;

export const isResized = ({ x, y }: Item): boolean => x.resized !== x.length || y.resized !== y.length;
export const isPadded = ({ x, y }: Item): boolean => x.before + x.after + y.before + y.after > 0;

export function checkChipFeatures(options: AippOptions, { frame, items }: Stages): void {
  const { chip, space, pixelBytes } = FORMATS[options.format as FrameFormat];
  const { stride = frame.width * pixelBytes, chromaStride = stride, heightStride = frame.height } = options;
  const lacks = {
    [`the format ${options.format}`]: !chip,
    "strides; give the padded size as the frame's, and crop it":
      stride !== frame.width * pixelBytes || chromaStride !== stride || heightStride !== frame.height,
    "NV12 or NV21 as its output": makesFrame(options),
    "csc for a grey frame": space === "GRAY" && options.csc,
    "a crop that is turned, has fractions or leaves the frame": items.some(({ isWhole }) => !isWhole),
    "an empty list of items": options.items?.length === 0,
    "any filter but bilinear": items.some((item) => isResized(item) && item.filter !== "bilinear"),
    "a fraction in mean; put it in min": items.some(({ mean }) => !mean.every(Number.isInteger)),
    "a padding color, which a letterbox has by default; give padding.value": items.some(
      (item) => isPadded(item) && item.padsWithLevels,
    ),
    "more than 127 items": items.length > 127,
  };
  const lack = Object.keys(lacks).find((key) => lacks[key]);
  if (lack) throw new TenonError("UNSUPPORTED", `Huawei's AIPP does not take ${lack}`);
}

function within(what: string, values: readonly number[], least: number, most: number): void {
  const outside = values.find((value) => value < least || value > most);
  if (outside !== undefined) throw invalid(`In strict mode ${what} must be from ${least} to ${most}, got ${outside}`);
}

function checkResize({ length, resized }: Axis, side: string, most: number): void {
  within(`the ${side} before a resize`, [length], 16, 4096);
  within(`the ${side} after a resize`, [resized], 16, most);
  within("the ratio of a resize", [resized / length], 1 / 16, 16);
}

export function checkChipRanges(options: AippOptions, stages: Stages): void {
  checkChipFeatures(options, stages);
  const { frame, items, width } = stages;
  within("the frame's width", [frame.width], 2, 4096);
  within("the frame's height", [frame.height], 1, 4096);
  within("the output's width", [width], 1, 4096);
  within("the matrix", cscOf(options)?.matrix ?? [], ...CHIP_RANGES.matrix);
  const evens = [frame.width, frame.height, ...items.flatMap(({ x, y }) => [x.start, y.start])];
  const odd = FORMATS[options.format as FrameFormat].space === "YUV" && evens.find((value) => value % 2);
  if (odd) throw invalid(`In strict mode a YUV frame's size and a crop's origin must be even, got ${odd}`);
  for (const item of items) {
    const { x, y, mean, min, varReci, padding } = item;
    if (isResized(item)) {
      checkResize(x, "width", 1920);
      checkResize(y, "height", 4096);
    }
    within("the padding of a side", [x.before, x.after, y.before, y.after], ...CHIP_RANGES.padding);
    within("mean", mean, ...CHIP_RANGES.level);
    within("min", min, ...CHIP_RANGES.level);
    within("varReci", varReci, ...CHIP_RANGES.float);
    within("padding.value", padding, ...CHIP_RANGES.float);
  }
}
