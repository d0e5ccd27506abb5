// A segmenting YOLO gives a few small maps, its prototypes, and for each box the weights that sum them to its mask.
import { TenonError } from "../../../base/error.ts";
import type { Tensor } from "../../tensor/tensor.ts";
import type { Detection, Mask, Size } from "../detection.ts";
import { type Floats, floatsOf, itemOf } from "../numbers.ts";
import type { Reading } from "./reading.ts";

const USUAL_CHANNELS = 32;
/** A cell of a prototype is this many of the input's pixels wide. */
const STRIDE = 4;
/** One call's masks have at most this many pixels in all. */
const MOST_MASK_PIXELS = 2 ** 30;

/** A position in the picture is at `scale` × that + `offset` in the model's input. */
export interface AxisMap {
  readonly scale: number;
  readonly offset: number;
  /** The picture is this many pixels long. */
  readonly length: number;
}

/** Where a picture lies in the model's input. */
export type Placing = Readonly<Record<"x" | "y", AxisMap>>;

export interface Prototypes extends Size {
  readonly values: Floats;
  readonly channels: number;
  readonly channelStep: number;
  readonly cellStep: number;
}

export function readPrototypes(tensor: Tensor, { what, item }: Reading): Prototypes {
  const { shape, layout } = tensor;
  const [first, middle, last] = shape.slice(-3);
  const isChannelLast =
    first === last ? layout === "NHWC" : last === USUAL_CHANNELS || (first !== USUAL_CHANNELS && last < first);
  const values = itemOf(floatsOf(tensor, `${what}'s prototypes`), shape.at(-4) ?? 1, item, what);
  return isChannelLast
    ? { values, height: first, width: middle, channels: last, channelStep: 1, cellStep: last }
    : { values, height: middle, width: last, channels: first, channelStep: middle * last, cellStep: 1 };
}

export function inputSizeOf({ width, height }: Prototypes): Size {
  return { width: width * STRIDE, height: height * STRIDE };
}

/** The pixels of a mask along one axis. Each lies `shares[i]` of the way from the cell `cells[i]` to the next. */
interface Span {
  readonly start: number;
  readonly cells: Int32Array;
  readonly shares: Float32Array;
}

/** The span has the pixels whose centres are in the box and in the picture. */
function spanOf(
  from: number,
  size: number,
  { scale, offset, length }: AxisMap,
  cellsToPixel: number,
  cellCount: number,
): Span {
  const [start, end] = [from, from + size].map((edge) => Math.min(Math.max(Math.round(edge), 0), Math.round(length)));
  const cellAt = (position: number) => (position * scale + offset) * cellsToPixel;
  // The cells on a letterbox's bars would wear away a mask that touches the picture's edge.
  const [first, last] = [Math.max(cellAt(0), 0), Math.max(Math.min(cellAt(length), cellCount) - 1, 0)];
  const positions = Float32Array.from({ length: Math.max(end - start, 0) }, (_, pixel) => {
    return Math.min(Math.max(cellAt(start + pixel + 0.5) - 0.5, first), last);
  });
  return { start, cells: Int32Array.from(positions), shares: positions.map((position) => position % 1) };
}

/** Gives the weighted sum along one row of cells, at each pixel of a span. */
function logitsAlong(prototypes: Prototypes, weights: number[], row: number, { cells, shares }: Span): Float32Array {
  const { values, width, height, channelStep, cellStep } = prototypes;
  const sums = new Float32Array(cells[cells.length - 1] - cells[0] + 2);
  const rowStart = Math.min(row, height - 1) * width;
  for (let index = 0; index < sums.length; index++) {
    let sum = 0;
    let at = (rowStart + Math.min(cells[0] + index, width - 1)) * cellStep;
    for (let channel = 0; channel < weights.length; channel++, at += channelStep) sum += weights[channel] * values[at];
    sums[index] = sum;
  }
  const logits = new Float32Array(cells.length);
  for (let pixel = 0; pixel < logits.length; pixel++) {
    const cell = cells[pixel] - cells[0];
    logits[pixel] = sums[cell] + shares[pixel] * (sums[cell + 1] - sums[cell]);
  }
  return logits;
}

function maskOf(prototypes: Prototypes, weights: number[], across: Span, down: Span): Mask {
  const [width, height] = [across.cells.length, down.cells.length];
  const data = new Uint8Array(width * height);
  const rows: Float32Array[] = [];
  const rowAt = (row: number) => (rows[row] ??= logitsAlong(prototypes, weights, row, across));
  for (let y = 0; y < height && width > 0; y++) {
    const [above, below, share] = [rowAt(down.cells[y]), rowAt(down.cells[y] + 1), down.shares[y]];
    for (let x = 0, at = y * width; x < width; x++, at++)
      data[at] = above[x] + share * (below[x] - above[x]) > 0 ? 1 : 0;
  }
  return { x: across.start, y: down.start, width, height, data };
}

/**
 * Gives a function that makes the mask of a box in the picture. The logits are enlarged straight to the picture's
 * pixels, so edges are smooth at any size. Without a `placing`, the picture is the input itself.
 */
export function maskMaker(
  prototypes: Prototypes,
  input: Size,
  placing?: Placing,
): (box: Detection, weights: number[]) => Mask {
  const { x, y } = placing ?? {
    x: { scale: 1, offset: 0, length: input.width },
    y: { scale: 1, offset: 0, length: input.height },
  };
  let pixels = 0;
  function count(more: number): void {
    pixels += more;
    if (pixels > MOST_MASK_PIXELS)
      throw new TenonError(
        "LIMIT_EXCEEDED",
        `The masks have over ${MOST_MASK_PIXELS} pixels in all; lower maxDetections`,
      );
  }
  return (box, weights) => {
    count(Math.max(Math.min(box.width, x.length), 1) * Math.max(Math.min(box.height, y.length), 1));
    const across = spanOf(box.x, box.width, x, prototypes.width / input.width, prototypes.width);
    return maskOf(
      prototypes,
      weights,
      across,
      spanOf(box.y, box.height, y, prototypes.height / input.height, prototypes.height),
    );
  };
}
