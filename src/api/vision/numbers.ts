// A model's output as plain floats, whatever its dtype and layout.
import { checkInteger } from "../../base/check.ts";
import { invalid, show } from "../../base/error.ts";
import { reinterpret } from "../tensor/arrays.ts";
import { ARRAY_TYPES, type NumericDType, type TypedArray } from "../tensor/dtype.ts";
import { bitsToHalf, type HalfDType } from "../tensor/half.ts";
import { contentsOf, type Tensor, tensorOf } from "../tensor/tensor.ts";

export type Floats = Float32Array | Float64Array;

const halfTables: Partial<Record<HalfDType, Float32Array>> = {};

function widenHalves(data: TypedArray, dtype: HalfDType): Float32Array {
  const table = (halfTables[dtype] ??= new Float32Array(2 ** 16).map((_, bits) => bitsToHalf(dtype, bits)));
  const halves = reinterpret(data, Uint16Array) as Uint16Array;
  const floats = new Float32Array(halves.length);
  for (let at = 0; at < halves.length; at++) floats[at] = table[halves[at]];
  return floats;
}

/** The same memory where it already holds such floats, so the result is only to be read. */
export function toFloats(array: TypedArray, dtype: NumericDType): Floats {
  const data = reinterpret(array, ARRAY_TYPES[dtype]);
  if (dtype === "float32" || dtype === "float64") return data as Floats;
  if (dtype === "float16" || dtype === "bfloat16") return widenHalves(data, dtype);
  if (dtype === "int64" || dtype === "uint64") return Float64Array.from(data as BigInt64Array, Number);
  return new Float64Array(data as Int32Array);
}

/** A Tensor over the same contents, which lacks any properties that the caller has put on its own. */
export function asTensor(value: unknown): Tensor | undefined {
  const contents = contentsOf(value);
  return contents && tensorOf(contents);
}

/** The elements in the row-major order of the tensor's shape. */
export function floatsOf(tensor: Tensor, what: string): Floats {
  const { dtype } = tensor;
  if (dtype === "string" || dtype === "bool") throw invalid(`${what} must hold numbers, got a ${dtype} Tensor`);
  return toFloats((tensor.layout === "NC4HW4" ? tensor.toLayout("NCHW") : tensor).data as TypedArray, dtype);
}

/** One item of a batch. It must be named if there are several, so that the others are not dropped unnoticed. */
export function itemOf(values: Floats, count: number, item: number | undefined, what: string): Floats {
  if (count === 0) throw invalid(`${what} got an empty batch`);
  if (item === undefined && count > 1) throw invalid(`${what} got a batch of ${count}; choose one with { item }`);
  const length = values.length / count;
  const start = checkInteger(item ?? 0, 0, count - 1, `${what}'s item`) * length;
  return values.subarray(start, start + length);
}

export function checkFraction(value: unknown, what: string): number {
  if (typeof value === "number" && value >= 0 && value <= 1) return value;
  throw invalid(`${what} must be a number from 0 to 1, got ${show(value)}`);
}
