// Conversion among the element types, by the shim.
import { simdFlag } from "../../ffi/kernels.ts";
import { checkStatus, shim } from "../../ffi/shim.ts";
import { addressOf, lengthOf } from "./arrays.ts";
import { DTYPES, type DType, type TypedArray } from "./dtype.ts";

/** Fewer elements than this are done sooner in JavaScript than the shim can be called on Node. */
export const FEWEST_FOR_SHIM = 2048;

/** The arrays have one length and do not overlap. A scale quantises float32, or dequantises to it. */
export function cast(source: TypedArray, from: DType, target: TypedArray, to: DType, scale = 0, zeroPoint = 0): void {
  const length = lengthOf(source);
  if (length === 0) return;
  const [output, input] = [addressOf(target), addressOf(source)];
  checkStatus(
    shim().tenon_cast(simdFlag(), output, DTYPES.indexOf(to), input, DTYPES.indexOf(from), length, scale, zeroPoint),
  );
}
