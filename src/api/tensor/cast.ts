// Conversion among the element types: by the shim, or where there is none by JavaScript, to the same values.
import { addressOf, lengthOf } from "./arrays.ts";
import { DTYPES, type DType, type TensorData, type TypedArray } from "./dtype.ts";
import { nativeCode } from "./native.ts";
import { fillFromPlain, integerRange, type Scalar, toPlain } from "./plain.ts";

/** Fewer elements than this are done sooner in JavaScript than the shim can be called on Node. */
export const FEWEST_FOR_SHIM = 2048;

/** The arrays have one length and do not overlap. A scale, which needs the shim, quantises float32 or dequantises to it. */
export function cast(source: TypedArray, from: DType, target: TypedArray, to: DType, scale = 0, zeroPoint = 0): void {
  const length = lengthOf(source);
  if (length === 0) return;
  const native = nativeCode();
  if (!native) {
    castInJavaScript(source, from, target, to);
    return;
  }
  const { checkStatus, shim, simdFlag } = native;
  const [output, input] = [addressOf(target), addressOf(source)];
  checkStatus(
    shim().tenon_cast(simdFlag(), output, DTYPES.indexOf(to), input, DTYPES.indexOf(from), length, scale, zeroPoint),
  );
}

export function castInJavaScript(source: TypedArray, from: DType, target: TypedArray, to: DType): void {
  const convert = converterTo(to);
  const values = toPlain(source as TensorData, from).map((value) =>
    convert(typeof value === "bigint" ? value : Number(value)),
  );
  fillFromPlain(target as TensorData, to, values, "The tensor");
}

function converterTo(dtype: DType): (value: number | bigint) => Scalar {
  if (dtype === "bool") return (value) => Number(value) !== 0;
  if (dtype === "float64") return Number;
  if (dtype.includes("float")) return (value) => (typeof value === "bigint" ? roundToOdd(value) : value);
  const [least, most] = integerRange(dtype);
  return (value) => {
    if (value <= least || value >= most) return value <= least ? least : most;
    return typeof value === "bigint" ? value : BigInt(Math.trunc(value) || 0);
  };
}

/** A double that rounds to a narrower float as the integer itself would: the bits that it drops leave a trace. */
function roundToOdd(value: bigint): number {
  if (value < 0n) return -roundToOdd(-value);
  return Number(value < 2n ** 53n || (value & 2047n) === 0n ? value : (value & ~2047n) | 2048n);
}
