import { checkChoice } from "../../base/check.ts";
import { invalid } from "../../base/error.ts";
import { addressOf, bytesOf, reinterpret } from "./arrays.ts";
import { FEWEST_FOR_SHIM } from "./cast.ts";
import { ARRAY_TYPES, type DType, type TensorData, type TypedArray } from "./dtype.ts";
import { nativeCode } from "./native.ts";
import { countElements, type Dims, showShape } from "./shape.ts";

/** The order is that of the shim's tenon_layout. */
export const LAYOUTS = ["NCHW", "NHWC", "NC4HW4"] as const;

/**
 * The order of the data in a tensor of pictures: batch (N), channels (C), height (H) and width (W).
 *
 * NC4HW4 has the shape of NCHW. Its data is ordered `[n][⌈c/4⌉][h][w][4]`, and spare channels are zeros.
 */
export type Layout = (typeof LAYOUTS)[number];

export function checkLayoutName(layout: unknown): Layout {
  return checkChoice(layout, LAYOUTS, "layout");
}

export function checkLayout(layout: unknown, dims: Dims): Layout {
  const checked = checkLayoutName(layout);
  if (dims.length !== 4) throw invalid(`The layout ${checked} needs 4 dimensions, got the shape ${showShape(dims)}`);
  return checked;
}

/** A tensor with no layout is read as NCHW. */
export function toNchw(dims: Dims, layout: Layout | undefined): Dims {
  return layout === "NHWC" ? [dims[0], dims[3], dims[1], dims[2]] : dims;
}

export function fromNchw([n, c, h, w]: Dims, layout: Layout): Dims {
  return layout === "NHWC" ? [n, h, w, c] : [n, c, h, w];
}

/** The length of the data, padding included. */
export function storedLength(dims: Dims, layout: Layout | undefined): number {
  return layout === "NC4HW4" ? dims[0] * Math.ceil(dims[1] / 4) * 4 * dims[2] * dims[3] : countElements(dims);
}

/** Zeroes the spare channels of NC4HW4 data, which a zero point has changed. */
export function clearPadding(data: TypedArray, [images, channels, height, width]: Dims): void {
  const [bytes, size, pixels] = [bytesOf(data), data.BYTES_PER_ELEMENT, height * width];
  for (let image = 0; image < images && pixels > 0 && channels % 4; image++) {
    const [first] = locate("NC4HW4", image, channels, channels, pixels);
    for (let at = first; at < first + 4 * pixels; at += 4) bytes.fill(0, at * size, (at + 4 - (channels % 4)) * size);
  }
}

/** Where a channel of an image starts, and the distance between its pixels. */
function locate(layout: Layout, image: number, channel: number, channels: number, pixels: number): [number, number] {
  if (layout === "NCHW") return [(image * channels + channel) * pixels, 1];
  if (layout === "NHWC") return [image * channels * pixels + channel, channels];
  return [(image * Math.ceil(channels / 4) + Math.floor(channel / 4)) * pixels * 4 + (channel % 4), 4];
}

/** Floats are moved as integers, which keeps the bits of a NaN. */
function movable(data: TensorData, dtype: DType): unknown[] {
  if (dtype !== "float16" && dtype !== "float32" && dtype !== "float64") return data as unknown[];

  const type = ARRAY_TYPES[dtype === "float16" ? "uint16" : dtype === "float32" ? "int32" : "int64"];
  return reinterpret(data as TypedArray, type) as never;
}

/** Writes every element of `source` to its place in `target`, which does not overlap it, and clears the padding. */
export function reorder(
  dtype: DType,
  nchw: Dims,
  source: TensorData,
  from: Layout,
  target: TensorData,
  to: Layout,
): void {
  if (countElements(nchw) === 0) return;
  const [images, channels, height, width] = nchw;
  const pixels = height * width;
  const native = nativeCode();
  if (native && dtype !== "string" && countElements(nchw) >= FEWEST_FOR_SHIM) {
    const { checkStatus, shim, simdFlag } = native;
    const [output, input] = [addressOf(target as TypedArray), addressOf(source as TypedArray)];
    const size = ARRAY_TYPES[dtype].BYTES_PER_ELEMENT;
    checkStatus(
      shim().tenon_reorder(
        simdFlag(),
        output,
        LAYOUTS.indexOf(to),
        input,
        LAYOUTS.indexOf(from),
        images,
        channels,
        pixels,
        size,
      ),
    );
    return;
  }
  if (to === "NC4HW4" && dtype !== "string") bytesOf(target as TypedArray).fill(0);
  const input = movable(source, dtype);
  const output = movable(target, dtype);
  for (let image = 0; image < images; image++) {
    for (let channel = 0; channel < channels; channel++) {
      const [read, readStep] = locate(from, image, channel, channels, pixels);
      const [write, writeStep] = locate(to, image, channel, channels, pixels);
      for (let pixel = 0; pixel < pixels; pixel++) output[write + pixel * writeStep] = input[read + pixel * readStep];
    }
  }
}
