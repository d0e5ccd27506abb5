// The 16-bit floats, as bits.
import { roundTiesToEven } from "./rounding.ts";

/** Rounds to the nearest, ties to even, straight from the double: going through float32 would round twice. */
function encode(value: number, fractionBits: number): number {
  const infinity = 0x7fff & -(1 << fractionBits);
  if (Number.isNaN(value)) return infinity | (1 << (fractionBits - 1));
  const sign = value < 0 || Object.is(value, -0) ? 0x8000 : 0;
  const size = Math.abs(value);
  const bias = 2 ** (14 - fractionBits) - 1;
  if (size >= 2 ** (bias + 1)) return sign | infinity;

  let exponent = Math.max(Math.floor(Math.log2(size)), 1 - bias);
  if (exponent > 1 - bias && 2 ** exponent > size) exponent--; // log2 rounded up
  const rounded = roundTiesToEven(size / 2 ** (exponent - fractionBits));
  // The implicit bit, and any carry out of the fraction, add into the exponent.
  return sign | (((exponent + bias - 1) << fractionBits) + rounded);
}

function decode(bits: number, fractionBits: number): number {
  const bias = 2 ** (14 - fractionBits) - 1;
  const exponent = (bits & 0x7fff) >> fractionBits;
  const fraction = (bits & ((1 << fractionBits) - 1)) / 2 ** fractionBits;
  const sign = bits & 0x8000 ? -1 : 1;
  if (exponent === 2 * bias + 1) return fraction ? Number.NaN : sign * Number.POSITIVE_INFINITY;
  return sign * (exponent ? (1 + fraction) * 2 ** (exponent - bias) : fraction * 2 ** (1 - bias));
}

export type HalfDType = "float16" | "bfloat16";

export const halfToBits = (dtype: HalfDType, value: number): number => encode(value, dtype === "float16" ? 10 : 7);
export const bitsToHalf = (dtype: HalfDType, bits: number): number => decode(bits, dtype === "float16" ? 10 : 7);
