// Works an Aipp's options out into numbers for each item, and refuses those that contradict each other.
import { invalid, TenonError } from "../../base/error.ts";
import { MAX_SIDE } from "./check.ts";
import { channelCounts, makesFrame } from "./colour.ts";
import { type FrameLayout, layOutFrame } from "./frame-format.ts";
import type { AippItem, AippOptions, PerChannel } from "./options.ts";

const LETTERBOX_GREY = 114;
const NO_CHROMA = 128;

export interface Size {
  readonly width?: number | undefined;
  readonly height?: number | undefined;
}

/** `length` pixels from `start` become `resized`, with padding before and after. The first two may have fractions. */
export interface Axis {
  readonly start: number;
  readonly length: number;
  readonly resized: number;
  readonly before: number;
  readonly after: number;
}

export interface Item {
  readonly x: Axis;
  readonly y: Axis;
  /** The crop is turned clockwise about its centre by this many radians. */
  readonly angle: number;
  /** Whether the crop is whole pixels inside the frame, and is not turned. */
  readonly isWhole: boolean;
  readonly filter: "bilinear" | "antialias" | "bicubic";
  /** Each has four entries. */
  readonly mean: readonly number[];
  readonly min: readonly number[];
  readonly varReci: readonly number[];
  readonly padding: readonly number[];
  readonly padsWithLevels: boolean;
}

export interface Stages {
  readonly frame: FrameLayout;
  readonly items: readonly Item[];
  /** The output is this many pixels wide. */
  readonly width: number;
  readonly height: number;
}

const isOpen = (size: Size | undefined) => size && (size.width === undefined || size.height === undefined);
const sideOf = ({ before, resized, after }: Axis): number => before + resized + after;

/** An empty batch has its size and its type all the same, so it is worked out as one item. */
export function itemsOf(options: AippOptions): AippOptions[] {
  return (options.items?.length ? options.items : [{}]).map((item) => ({ ...options, ...item }));
}

/** The first size that is left out, if there is one. */
export function findOpenSize(options: AippOptions): string | undefined {
  if (isOpen(options)) return "the frame's";
  return itemsOf(options).flatMap(({ crop, resize }) =>
    isOpen(resize) ? "resize's" : isOpen(crop) && !resize ? "crop's" : [],
  )[0];
}

function sizeWithinPadding({ width, height }: Size, { padding = {} }: AippItem): Size {
  const { top = 0, bottom = 0, left = 0, right = 0 } = padding;
  return { width: width && Math.max(width - left - right, 1), height: height && Math.max(height - top - bottom, 1) };
}

function filledItem(item: AippItem, model: Size): AippItem {
  const [{ crop, resize }, inner] = [item, sizeWithinPadding(model, item)];
  return resize ? { resize: { ...inner, ...resize } } : crop ? { crop: { ...inner, ...crop } } : {};
}

/** The last stage that has a size gets the model's, less the padding. */
export function fillSizes(options: AippOptions, model: Size): AippOptions {
  const [first] = itemsOf(options);
  const frame = first.crop || first.resize ? model : sizeWithinPadding(model, first);
  const { items, width = frame.width, height = frame.height } = options;
  const filled = items?.length
    ? { items: items.map((item) => ({ ...item, ...filledItem({ ...options, ...item }, model) })) }
    : filledItem(options, model);
  return { ...options, width, height, ...filled };
}

/** Makes one axis fit `size`, given how much both are scaled by. A crop of whole pixels stays one. */
function fitted(
  axis: Axis,
  size: number,
  scale: number,
  resize: NonNullable<AippItem["resize"]>,
  isWhole: boolean,
): Axis {
  const { fit, fraction = 1 } = resize;
  const within = (value: number, most: number) => Math.min(Math.max(value, 1), most);
  if (fit === "crop") {
    const exact = within((size / scale) * fraction, axis.length);
    const length = isWhole ? Math.round(exact) : exact;
    const cut = (axis.length - length) / 2;
    return { ...axis, start: axis.start + (isWhole ? Math.floor(cut) : cut), length, resized: size };
  }
  const resized = fit === "letterbox" ? within(Math.round(axis.length * scale), size) : size;
  const spare = size - resized;
  return { ...axis, resized, before: axis.before + (spare >> 1), after: axis.after + spare - (spare >> 1) };
}

/** A side of less than a pixel, as a detector can give, grows to one about its middle. */
function axisOf(start: number, given: number, before = 0, after = 0): Axis {
  const length = Math.max(given, 1);
  return { start: start - (length - given) / 2, length, resized: Math.round(length), before, after };
}

function isWholeIn(side: number, { start, length }: Axis): boolean {
  return Number.isInteger(start) && Number.isInteger(length) && start >= 0 && start + length <= side;
}

function placeItem(
  { crop = {}, resize, padding = {} }: AippItem,
  frame: FrameLayout,
  what: string,
): Pick<Item, "x" | "y" | "angle" | "isWhole"> {
  const { x: left = 0, y: top = 0, width = frame.width - left, height = frame.height - top, angle = 0 } = crop;
  if ((crop.width === undefined && width <= 0) || (crop.height === undefined && height <= 0))
    throw invalid(
      `${what}crop has no size, and starts at ${left}, ${top}, past a frame of ${frame.width}×${frame.height}`,
    );
  const [x, y] = [axisOf(left, width, padding.left, padding.right), axisOf(top, height, padding.top, padding.bottom)];
  const isWhole = angle === 0 && isWholeIn(frame.width, x) && isWholeIn(frame.height, y);
  if (!resize) return { x, y, angle, isWhole };
  const [across, down] = [resize.width as number, resize.height as number];
  const scale = (resize.fit === "crop" ? Math.max : Math.min)(across / x.length, down / y.length);
  return { x: fitted(x, across, scale, resize, isWhole), y: fitted(y, down, scale, resize, isWhole), angle, isWhole };
}

function resolveItem(item: AippOptions, frame: FrameLayout, channels: number, what: string): Item {
  function spread(given: PerChannel | undefined, usual: number, name: string): number[] {
    if (typeof given === "object" && given.length < channels)
      throw invalid(`${what}${name} has ${given.length} of the ${channels} channels' values`);
    return [0, 1, 2, 3].map(
      (channel) => (typeof given === "object" ? given[channel] : channel < 3 ? given : undefined) ?? usual,
    );
  }
  const { value, color = value === undefined && item.resize?.fit === "letterbox" ? LETTERBOX_GREY : undefined } =
    item.padding ?? {};
  const fill = color ?? value ?? 0;
  return {
    ...placeItem(item, frame, what),
    filter: item.resize?.filter ?? "bilinear",
    mean: spread(item.mean, 0, "mean"),
    min: spread(item.min, 0, "min"),
    varReci: spread(item.varReci, 1, "varReci"),
    padding: spread(
      makesFrame(item) && typeof fill === "number" ? [fill, NO_CHROMA, NO_CHROMA] : fill,
      0,
      "padding.color",
    ),
    padsWithLevels: color !== undefined,
  };
}

function resolveItems(options: AippOptions, frame: FrameLayout): Item[] {
  const channels = Math.min(...channelCounts(options));
  return itemsOf(options).map((item, index) =>
    resolveItem(item, frame, channels, options.items?.length ? `Item ${index}'s ` : "The "),
  );
}

/** A crop may leave the frame by its own sizes. If a model's sizes take it there, it was meant for another frame or model. */
export function checkFilledCrops(given: AippOptions, { frame, items }: Stages): void {
  for (const [index, { crop, resize }] of itemsOf(given).entries()) {
    const { x, y } = items[index];
    const isOutside = x.start + x.length > frame.width || y.start + y.length > frame.height;
    if (crop && isOutside && (isOpen(given) || (!resize && isOpen(crop))))
      throw invalid(
        `With the model's sizes the crop is ${x.length}×${y.length} at ${x.start}, ${y.start}, which is not inside a frame of ${frame.width}×${frame.height}`,
      );
  }
}

/** For an Aipp with sizes left out: refuses what no model's size would mend, by trying the kindest. */
export function checkWithOpenSizes(options: AippOptions): void {
  const { width, height, stride, chromaStride, heightStride } = options;
  const frame = layOutFrame(
    { ...options, stride: width && stride, chromaStride: width && chromaStride, heightStride: height && heightStride },
    width ?? MAX_SIDE,
    height ?? MAX_SIDE,
  );
  resolveItems(fillSizes(options, { width: 1, height: 1 }), frame);
}

export function resolveStages(options: AippOptions): Stages {
  if (options.dynamic) throw invalid("This Aipp is dynamic, and has no parameters; give the run an Aipp that has");
  const open = findOpenSize(options);
  if (open)
    throw invalid(
      `The Aipp leaves out ${open} width or height, and has no input of a fixed size to take it from. Give it, or use fittedTo`,
    );
  const frame = layOutFrame(options, options.width as number, options.height as number);
  const items = resolveItems(options, frame);
  const [width, height] = [sideOf(items[0].x), sideOf(items[0].y)];
  const odd = items.findIndex(({ x, y }) => sideOf(x) !== width || sideOf(y) !== height);
  if (odd >= 0)
    throw invalid(
      `A batch has one size, but item 0 gives ${width}×${height} and item ${odd} gives ${sideOf(items[odd].x)}×${sideOf(items[odd].y)}`,
    );
  if (width > MAX_SIDE || height > MAX_SIDE)
    throw new TenonError(
      "LIMIT_EXCEEDED",
      `With its padding the output is ${width}×${height}, and a side has at most ${MAX_SIDE} pixels`,
    );
  if (makesFrame(options) && (width % 2 || height % 2))
    throw invalid(`NV12 or NV21 as an output needs even sides, and the Aipp gives ${width}×${height}`);
  return { frame, items, width, height };
}
