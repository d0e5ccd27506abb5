import { lengthOf } from "./arrays.ts";
import type { DType, TypedArray } from "./dtype.ts";
import { roundTiesToEven } from "./rounding.ts";

/** Real value = (stored − zeroPoint) × scale. */
export interface Quantization {
  readonly scale: number;
  readonly zeroPoint: number;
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

/** Divides in float32, rounds ties to even and saturates, as ONNX's QuantizeLinear does. NaN becomes zero. */
export function quantize(
  real: Float32Array,
  stored: TypedArray,
  dtype: DType,
  { scale, zeroPoint }: Quantization,
): void {
  const [least, most] = RANGES[dtype] as readonly [number, number];
  for (let index = 0, length = lengthOf(real); index < length; index++) {
    const rounded = roundTiesToEven(Math.fround(real[index] / scale) || 0);
    stored[index] = Math.min(Math.max(rounded + zeroPoint, least), most);
  }
}

export function dequantize(stored: TypedArray, real: Float32Array, { scale, zeroPoint }: Quantization): void {
  for (let index = 0, length = lengthOf(stored); index < length; index++)
    real[index] = ((stored[index] as number) - zeroPoint) * scale;
}
