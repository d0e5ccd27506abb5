// Plain JavaScript values into a tensor's data. Floats round; anything else that would change is refused.
import { invalid, show } from "../../base/error.ts";
import { lengthOf, reinterpret } from "./arrays.ts";
import type { DType, TensorData, TypedArray } from "./dtype.ts";
import { bitsToHalf, halfToBits } from "./half.ts";

/** An element as a plain value. */
export type Scalar = number | bigint | boolean | string;

export function isScalar(value: unknown): value is Scalar {
  return ["number", "bigint", "boolean", "string"].includes(typeof value);
}

/** JSON would turn NaN and the infinities into null, and its readers round integers beyond 2^53. */
export function toJsonValue(value: Scalar): number | boolean | string {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  return typeof value === "number" && !Number.isFinite(value) ? String(value) : value;
}

const TEXT_OF_FLOAT = /^(NaN|-?Infinity)$/;
const TEXT_OF_WIDE_INTEGER = /^-?[1-9]\d{15,19}$/;

/** Gives undefined unless the value is a number, or the text that `toJsonValue` makes of one. */
function floatOf(value: unknown): number | undefined {
  if (typeof value === "number") return value;
  return typeof value === "string" && TEXT_OF_FLOAT.test(value) ? Number(value) : undefined;
}

export function dtypeOfScalar(value: unknown): DType {
  if (typeof value === "string") return "string";
  return typeof value === "bigint" ? "int64" : typeof value === "boolean" ? "bool" : "float32";
}

interface Converter {
  readonly wanted: string;
  /** Undefined for a value that does not fit. */
  convert(value: unknown): Scalar | undefined;
}

export function integerRange(dtype: DType): [least: bigint, most: bigint] {
  const bits = BigInt(dtype.replace(/\D+/, ""));
  const least = dtype.startsWith("u") ? 0n : -(1n << (bits - 1n));
  return [least, least + (1n << bits) - 1n];
}

function integerConverter(dtype: DType): Converter {
  const [least, most] = integerRange(dtype);
  const wide = dtype.endsWith("64");
  return {
    wanted: `whole numbers from ${least} to ${most}${wide ? ", as bigints beyond 2^53" : ""}`,
    convert(given) {
      const value = typeof given === "string" && TEXT_OF_WIDE_INTEGER.test(given) ? BigInt(given) : given;
      if (typeof value !== "bigint" && !Number.isSafeInteger(value)) return undefined;
      const whole = value as number | bigint;
      return whole < least || whole > most ? undefined : wide ? BigInt(whole) : Number(whole);
    },
  };
}

function converterFor(dtype: DType): Converter {
  switch (dtype) {
    case "string":
      return { wanted: "strings", convert: (value) => (typeof value === "string" ? value : undefined) };
    case "bool":
      return {
        wanted: "true, false, 1 or 0",
        convert: (value) => (typeof value === "boolean" || value === 0 || value === 1 ? Number(value) : undefined),
      };
    case "float32":
    case "float64":
      return { wanted: "numbers", convert: floatOf };
    case "float16":
    case "bfloat16":
      return {
        wanted: "numbers",
        convert(value) {
          const float = floatOf(value);
          return float === undefined ? undefined : halfToBits(dtype, float);
        },
      };
    default:
      return integerConverter(dtype);
  }
}

/** float16 is read and written as bits, whichever array the host keeps it in. */
function elementsOf(data: TensorData, dtype: DType): Scalar[] {
  return (dtype === "float16" ? reinterpret(data as TypedArray, Uint16Array) : data) as Scalar[];
}

export function checkFlat(values: readonly unknown[], what: string): void {
  if (Array.isArray(values[0])) throw invalid(`${what} takes a flat array, got nested ones; use values.flat(Infinity)`);
}

/** Fills all of `data` from `values`. */
export function fillFromPlain(data: TensorData, dtype: DType, values: readonly unknown[], what: string): void {
  const { wanted, convert } = converterFor(dtype);
  const target = elementsOf(data, dtype);
  for (let index = 0; index < target.length; index++) {
    const value = values[index];
    const converted = convert(value);
    if (converted === undefined) {
      throw invalid(`${what} is ${dtype} and takes ${wanted}, got ${show(value)} at index ${index}`);
    }
    target[index] = converted;
  }
}

/** The caller may have frozen `target`, or given it setters, which are replaced and so never run. */
export function copyStrings(target: string[], source: readonly string[], what: string): void {
  for (let index = 0; index < source.length; index++) {
    if (!Reflect.defineProperty(target, index, { value: source[index], writable: true }))
      throw invalid(`${what} cannot be written to its tensor, whose array is read-only at index ${index}`);
  }
}

/** The first `count` elements as plain values. */
export function toPlain(data: TensorData, dtype: DType, count: number = Number.POSITIVE_INFINITY): Scalar[] {
  const length = dtype === "string" ? data.length : lengthOf(data as TypedArray);
  const source = elementsOf(data, dtype);
  return Array.from({ length: Math.min(count, length) }, (_, index) => {
    const value = source[index];
    if (dtype === "float16" || dtype === "bfloat16") return bitsToHalf(dtype, value as number);
    return dtype === "bool" ? value !== 0 : value;
  });
}
