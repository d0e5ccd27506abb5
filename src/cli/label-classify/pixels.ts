// An image as label_classify's model gets it. An Aipp samples at pixels' centres, and so gives other values.
import type { TensorInfo } from "../../api/model/info.ts";
import { countElements, type Dims, showShape } from "../../api/tensor/shape.ts";
import { Tensor } from "../../api/tensor/tensor.ts";
import type { DecodedImage } from "../../api/vision/image.ts";
import { show, TenonError } from "../../base/error.ts";
import type { Settings } from "./settings.ts";

const USUAL_LEVEL = 127.5;
const LUMA = [0.299, 0.587, 0.114];
const { fround } = Math;

/** 3, or 4 after `withAlpha`. */
export const depthOf = ({ data, width, height }: DecodedImage): number => data.length / (width * height);

/** The two pixels on either side of a place, and the second's share. TFLite works it out in float32. */
function tapsOf(from: number, to: number): [number, number, number][] {
  return Array.from({ length: to }, (_, index) => {
    const place = fround(index * fround(from / to));
    return [Math.floor(place), Math.min(Math.ceil(place), from - 1), place - Math.floor(place)];
  });
}

/** TFLite's RESIZE_BILINEAR, with neither aligned corners nor half-pixel centres. */
export function resize(image: DecodedImage, newWidth: number, newHeight: number): Float32Array {
  const [{ data, width, height }, depth] = [image, depthOf(image)];
  const pixels = new Float32Array(newWidth * newHeight * depth);
  const columns = tapsOf(width, newWidth);
  let at = 0;
  for (const [top, bottom, down] of tapsOf(height, newHeight)) {
    for (const [left, right, across] of columns) {
      for (let channel = 0; channel < depth; channel++) {
        const [upper, lower] = [top, bottom].map((row) => {
          const [first, second] = [left, right].map((column) => data[(row * width + column) * depth + channel]);
          return first + (second - first) * across;
        });
        pixels[at++] = upper + (lower - upper) * down;
      }
    }
  }
  return pixels;
}

function levelOf(pixels: Float32Array, depth: number, pixel: number, channel: number, channels: number): number {
  if (channels === 1) return LUMA.reduce((level, share, at) => level + share * pixels[depth * pixel + at], 0);
  return channel < depth ? pixels[depth * pixel + channel] : 255;
}

export function geometryOf(shape: Dims): { isPlanar: boolean; height: number; width: number; channels: number } {
  const isPlanar = shape.length === 4 && shape[3] > 4;
  const [height, width, channels = 1] = isPlanar ? [shape[2], shape[3], shape[1]] : shape.slice(1);
  return { isPlanar, height, width, channels };
}

/** An input with no room below zero was not made for the default mean, so it gets the pixels, as in the original. */
function takesPixels({ dtype, quantization }: TensorInfo, { mean, std }: Settings): boolean {
  if (dtype !== "uint8" && dtype !== "int8") return false;
  return (
    !quantization ||
    (mean === undefined && std === undefined && quantization.zeroPoint === (dtype === "int8" ? -128 : 0))
  );
}

/** It fills the first item of a batch. float32 is left for the interpreter to quantise. */
export function prepare(image: DecodedImage, input: TensorInfo, shape: Dims, settings: Settings): Tensor {
  const { isPlanar, height, width, channels } = geometryOf(shape);
  const isRaw = takesPixels(input, settings);
  if (
    !width ||
    shape.length > 4 ||
    ![1, 3, 4].includes(channels) ||
    !(isRaw || input.quantization || input.dtype === "float32")
  )
    throw new TenonError(
      "UNSUPPORTED",
      `The input ${show(input.name)} is ${input.dtype} ${showShape(shape)}, which is not an image of float32, int8 or uint8`,
    );
  const { mean = USUAL_LEVEL, std = USUAL_LEVEL } = settings;
  const pixels = resize(image, width, height);
  const tensor = Tensor.alloc(isRaw ? (input.dtype as "int8" | "uint8") : "float32", shape);
  const [area, { data }] = [width * height, tensor];
  for (let at = 0; at < Math.min(area * channels, countElements(shape)); at++) {
    const [pixel, channel] = isPlanar ? [at % area, Math.floor(at / area)] : [Math.floor(at / channels), at % channels];
    const level = fround(levelOf(pixels, depthOf(image), pixel, channel, channels));
    data[at] = isRaw ? level - (input.dtype === "int8" ? 128 : 0) : (level - mean) / std;
  }
  return tensor;
}
