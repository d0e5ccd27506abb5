import { checkInteger, checkOptions } from "../../base/check.ts";
import { invalid, show } from "../../base/error.ts";
import { lengthOf } from "./arrays.ts";
import { cast, FEWEST_FOR_SHIM } from "./cast.ts";
import type { DType, TypedArray } from "./dtype.ts";
import { nativeCode } from "./native.ts";
import { roundTiesToEven } from "./rounding.ts";
import { countElements, type Dims } from "./shape.ts";

/** How integers stand for real values: real = (stored − zeroPoint) × scale. */
export interface Quantization {
  readonly scale: number;
  readonly zeroPoint: number;
}

/** A quantization for each index along one axis. */
export interface ChannelQuantization {
  readonly axis: number;
  readonly channels: readonly Quantization[];
}

const RANGES: Partial<Record<DType, readonly [number, number]>> = {
  int8: [-128, 127],
  uint8: [0, 255],
  int16: [-32768, 32767],
  uint16: [0, 65535],
  int32: [-(2 ** 31), 2 ** 31 - 1],
  uint32: [0, 2 ** 32 - 1],
};

export function isQuantizable(dtype: DType): boolean {
  return dtype in RANGES;
}

export function checkQuantization(value: unknown): Quantization {
  const { scale, zeroPoint = 0 } = checkOptions(value, ["scale", "zeroPoint"], "A quantization");
  if (typeof scale !== "number" || !(Math.fround(scale) > 0 && Number.isFinite(Math.fround(scale))))
    throw invalid(`A quantization's scale must be a float32 above 0, got ${show(scale)}`);
  return { scale, zeroPoint: checkInteger(zeroPoint, -(2 ** 32), 2 ** 32, "A quantization's zeroPoint") };
}

/** Divides in float32, rounds ties to even and saturates, as ONNX's QuantizeLinear does. NaN becomes zero. */
function quantizeOne(real: number, scale: number, zeroPoint: number, range: readonly [number, number]): number {
  return Math.min(Math.max(roundTiesToEven(Math.fround(real / scale) || 0) + zeroPoint, range[0]), range[1]);
}

export function quantize(real: Float32Array, stored: TypedArray, dtype: DType, quantization: Quantization): void {
  const [scale, zeroPoint, length] = [Math.fround(quantization.scale), quantization.zeroPoint, lengthOf(real)];
  const range = RANGES[dtype] as readonly [number, number];
  if (nativeCode() && length >= FEWEST_FOR_SHIM) cast(real, "float32", stored, dtype, scale, zeroPoint);
  else for (let index = 0; index < length; index++) stored[index] = quantizeOne(real[index], scale, zeroPoint, range);
}

export function dequantize(stored: TypedArray, real: Float32Array, dtype: DType, quantization: Quantization): void {
  const [scale, zeroPoint, length] = [Math.fround(quantization.scale), quantization.zeroPoint, lengthOf(stored)];
  if (nativeCode() && length >= FEWEST_FOR_SHIM) cast(stored, dtype, real, "float32", scale, zeroPoint);
  else for (let index = 0; index < length; index++) real[index] = ((stored[index] as number) - zeroPoint) * scale;
}

/** Returns the quantization of each element of a tensor of this shape, by the element's index. */
function byElement({ axis, channels }: ChannelQuantization, dims: Dims): (index: number) => Quantization {
  const stride = countElements(dims.slice(axis + 1));
  return (index) => channels[Math.floor(index / stride) % channels.length];
}

export function quantizeChannels(
  real: Float32Array,
  stored: TypedArray,
  dtype: DType,
  quantization: ChannelQuantization,
  dims: Dims,
): void {
  const [channelAt, range] = [byElement(quantization, dims), RANGES[dtype] as readonly [number, number]];
  for (let index = 0, length = lengthOf(real); index < length; index++) {
    const { scale, zeroPoint } = channelAt(index);
    stored[index] = quantizeOne(real[index], scale, zeroPoint, range);
  }
}

export function dequantizeChannels(
  stored: TypedArray,
  real: Float32Array,
  quantization: ChannelQuantization,
  dims: Dims,
): void {
  const channelAt = byElement(quantization, dims);
  for (let index = 0, length = lengthOf(stored); index < length; index++) {
    const { scale, zeroPoint } = channelAt(index);
    real[index] = ((stored[index] as number) - zeroPoint) * scale;
  }
}
