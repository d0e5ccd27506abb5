import { checkChoice } from "../../base/check.ts";

/** The order is that of the shim's tenon_dtype. */
export const DTYPES = [
  "float32",
  "float64",
  "float16",
  "bfloat16",
  "int8",
  "int16",
  "int32",
  "int64",
  "uint8",
  "uint16",
  "uint32",
  "uint64",
  "bool",
  "string",
] as const;

/** The type of a tensor's elements. A model gets strings as UTF-8, NULs included, and any `bool` byte but 0 as true. */
export type DType = (typeof DTYPES)[number];
export type NumericDType = Exclude<DType, "string">;

/** It is `never` where the program's `lib` has no Float16Array. */
type HostFloat16Array<Memory> = typeof globalThis extends { Float16Array: { prototype: infer T } }
  ? T & { readonly buffer: Memory }
  : never;

interface DataByDType<Memory extends ArrayBufferLike> {
  float32: Float32Array<Memory>;
  float64: Float64Array<Memory>;
  float16: HostFloat16Array<Memory> | Uint16Array<Memory>;
  bfloat16: Uint16Array<Memory>;
  int8: Int8Array<Memory>;
  int16: Int16Array<Memory>;
  int32: Int32Array<Memory>;
  int64: BigInt64Array<Memory>;
  uint8: Uint8Array<Memory>;
  uint16: Uint16Array<Memory>;
  uint32: Uint32Array<Memory>;
  uint64: BigUint64Array<Memory>;
  bool: Uint8Array<Memory>;
  string: string[];
}

/** The kind of array that holds a dtype's elements, over this kind of memory. */
export type TensorData<
  D extends DType = DType,
  Memory extends ArrayBufferLike = ArrayBufferLike,
> = DataByDType<Memory>[D];

/** Any typed array that can hold a tensor's elements. */
export type TypedArray = TensorData<NumericDType> | Uint8ClampedArray;

export interface ArrayType {
  new (length: number): TypedArray;
  new (buffer: ArrayBufferLike, byteOffset: number, length: number): TypedArray;
  readonly BYTES_PER_ELEMENT: number;
  readonly name: string;
}

/** A polyfill is no use: it has no memory that native code can read. */
function nativeFloat16Array(): ArrayType | undefined {
  const type = (globalThis as { Float16Array?: ArrayType }).Float16Array;
  return type && ArrayBuffer.isView(new type(0)) ? type : undefined;
}

export const ARRAY_TYPES: Readonly<Record<NumericDType, ArrayType>> = {
  float32: Float32Array,
  float64: Float64Array,
  float16: nativeFloat16Array() ?? Uint16Array,
  bfloat16: Uint16Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  bool: Uint8Array,
};

export function checkDType(value: unknown): DType {
  return checkChoice(value, DTYPES, "dtype");
}
