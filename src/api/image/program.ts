// The numbers that tell the shim's kernels how to convert frames, in the order that shim/tenon.h gives.
import { simdFlag } from "../../ffi/kernels.ts";
import { DTYPES } from "../tensor/dtype.ts";
import { LAYOUTS } from "../tensor/layout.ts";
import { type Csc, cscOf, makesFrame } from "./colour.ts";
import type { Output } from "./conversion.ts";
import { FORMATS, type FrameLayout } from "./frame-format.ts";
import { isNormalised } from "./normalisation.ts";
import type { AippOptions, FrameFormat } from "./options.ts";
import { type Item, itemsOf, type Stages } from "./stages.ts";

/** A program has its number of items here. */
export const ITEM_COUNT_AT = 1;
/** An item has this many numbers, and starts with its frame's offset. */
export const ITEM_LENGTH = 26;
const FILTERS = ["bilinear", "antialias", "bicubic"];
/** The shim numbers this arrangement after the layouts. */
const SEMI_PLANAR = LAYOUTS.length;
const CHANNELS = [0, 1, 2];
const [ONE, ROUNDING] = [256, 128];

/** Gives each channel's row of the matrix and then its constant, which has the rounding and the one bias that applies. */
function colourRows({ matrix, inputBias, outputBias }: Csc, isYuv: boolean): number[][] {
  return CHANNELS.map((channel) => {
    const row = matrix.slice(3 * channel, 3 * channel + 3);
    const bias = isYuv ? -row.reduce((sum, entry, at) => sum + entry * inputBias[at], 0) : ONE * outputBias[channel];
    return [...row, ROUNDING + bias];
  });
}

/** Gives the component that a row only copies, or -1. */
function copiedBy(row: readonly number[]): number {
  return row[3] === ROUNDING
    ? CHANNELS.findIndex((one) => CHANNELS.every((at) => row[at] === (at === one ? ONE : 0)))
    : -1;
}

/** A matrix that only reorders the components is done by reading them in that order, which costs nothing. */
function addColours(numbers: number[], options: AippOptions, { components }: FrameLayout): void {
  const [csc, isYuv] = [cscOf(options), FORMATS[options.format as FrameFormat].space === "YUV"];
  const rows = csc && colourRows(csc, isYuv);
  const order = rows?.map(copiedBy) ?? CHANNELS;
  // The kernels expect a YUV frame's luma first.
  const reorders = CHANNELS.every((at) => order.includes(at)) && (!isYuv || order[0] === 0);
  for (const at of reorders ? order : CHANNELS) numbers.push(...components[at]);
  numbers.push(Number(!reorders));
  for (const channel of CHANNELS) numbers.push(...(rows?.[channel] ?? [0, 0, 0, 0]));
}

function addItem(numbers: number[], item: Item, normalises: boolean): void {
  const { x, y, angle, filter, padsWithLevels, mean, min, varReci, padding } = item;
  for (const { start, length, resized, before } of [x, y]) numbers.push(start, length, resized, before);
  numbers.push(Math.cos(angle), Math.sin(angle), FILTERS.indexOf(filter), Number(normalises), Number(padsWithLevels));
  for (const channel of CHANNELS) numbers.push(mean[channel], min[channel], varReci[channel], padding[channel]);
}

/** Either the items or the frames may be one that the whole batch shares. */
export function writeProgram(
  options: AippOptions,
  { frame, items, width, height }: Stages,
  { dtype, layout, quantization }: Output,
  { batch, channels, frameCount }: { batch: number; channels: number; frameCount: number },
): Float64Array {
  const numbers = [simdFlag(), batch, width, height, channels, DTYPES.indexOf(dtype)];
  numbers.push(makesFrame(options) ? SEMI_PLANAR : LAYOUTS.indexOf(layout));
  numbers.push(quantization?.scale ?? 0, quantization?.zeroPoint ?? 0, frame.width, frame.height);
  addColours(numbers, options, frame);
  const normalises = itemsOf(options).map((item) => isNormalised(item, options, quantization !== undefined));
  for (let at = 0; at < batch; at++) {
    numbers.push((at % frameCount) * frame.bytes);
    addItem(numbers, items[at % items.length], normalises[at % items.length]);
  }
  return new Float64Array(numbers);
}
