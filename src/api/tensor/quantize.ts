import { checkInteger, checkOptions } from "../../base/check.ts";
import { invalid, show } from "../../base/error.ts";
import { lengthOf } from "./arrays.ts";
import { cast, FEWEST_FOR_SHIM } from "./cast.ts";
import type { DType, TypedArray } from "./dtype.ts";
import { native } from "./native.ts";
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

export function checkQuantization(value: unknown): Quantization {
  const { scale, zeroPoint = 0 } = checkOptions(value, ["scale", "zeroPoint"], "A quantization");
  if (typeof scale !== "number" || !(Math.fround(scale) > 0 && Number.isFinite(Math.fround(scale))))
    throw invalid(`A quantization's scale must be a float32 above 0, got ${show(scale)}`);
  return { scale, zeroPoint: checkInteger(zeroPoint, -(2 ** 32), 2 ** 32, "A quantization's zeroPoint") };
}

/** Divides in float32, rounds ties to even and saturates, as ONNX's QuantizeLinear does. NaN becomes zero. */
export function quantize(real: Float32Array, stored: TypedArray, dtype: DType, quantization: Quantization): void {
  const [scale, zeroPoint, length] = [Math.fround(quantization.scale), quantization.zeroPoint, lengthOf(real)];
  if (native && length >= FEWEST_FOR_SHIM) cast(real, "float32", stored, dtype, scale, zeroPoint);
  else {
    const [least, most] = RANGES[dtype] as readonly [number, number];
    for (let index = 0; index < length; index++) {
      const rounded = roundTiesToEven(Math.fround(real[index] / scale) || 0);
      stored[index] = Math.min(Math.max(rounded + zeroPoint, least), most);
    }
  }
}

export function dequantize(stored: TypedArray, real: Float32Array, dtype: DType, quantization: Quantization): void {
  const [scale, zeroPoint, length] = [Math.fround(quantization.scale), quantization.zeroPoint, lengthOf(stored)];
  if (native && length >= FEWEST_FOR_SHIM) cast(stored, dtype, real, "float32", scale, zeroPoint);
  else for (let index = 0; index < length; index++) real[index] = ((stored[index] as number) - zeroPoint) * scale;
}
