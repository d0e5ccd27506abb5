// Callers' typed arrays may come from another realm, or shadow `length` and `buffer` with anything. Whatever
// decides a size or an address is therefore read through the language's own getters.
import { sizeOfBuffer } from "../../base/detach.ts";
import { invalid, TenonError } from "../../base/error.ts";
import { ARRAY_TYPES, type ArrayType, type DType, type NumericDType, type TypedArray } from "./dtype.ts";
import { nativeCode } from "./native.ts";

const prototype: object = Object.getPrototypeOf(Uint8Array.prototype);

function getter<T>(key: PropertyKey): (this: unknown) => T {
  return Object.getOwnPropertyDescriptor(prototype, key)?.get as () => T;
}

const getKind = getter<string | undefined>(Symbol.toStringTag);
const getLength = getter<number>("length");
const getByteLength = getter<number>("byteLength");
const getByteOffset = getter<number>("byteOffset");
const getBuffer = getter<ArrayBufferLike>("buffer");
const setElements = Uint8Array.prototype.set as (this: TypedArray, source: TypedArray, offset: number) => void;

/** "Float32Array" and so on, or undefined for anything that is not a typed array. */
export const kindOf = (value: unknown): string | undefined => getKind.call(value);
/** 0 once the buffer is detached, or shrunk past the array. */
export const lengthOf = (array: TypedArray): number => getLength.call(array);
export const byteOffsetOf = (array: TypedArray): number => getByteOffset.call(array);
const bufferOf = (array: TypedArray): ArrayBufferLike => getBuffer.call(array);

/** Between arrays of one kind, this copies the bits. An empty one may be detached, which `set` would refuse. */
export function copyElements(to: TypedArray, from: TypedArray, offset = 0): void {
  if (lengthOf(from) > 0) setElements.call(to, from, offset);
}

/** For where any length is right, so that an array that has lost its memory would pass for an empty one. */
export function checkAttached(array: TypedArray, what: string): void {
  try {
    Uint8Array.prototype.at.call(array, 0);
  } catch {
    throw invalid(`${what} is in a buffer that was detached or resized`);
  }
}

/** Valid until a caller's code next runs. The array must not be empty. */
export function addressOf(array: TypedArray): number {
  const native = nativeCode();
  if (!native) throw new TenonError("UNSUPPORTED", 'A tensor of "tenon/client" has no address; import "tenon" for one');
  return native.host().addressOf(bufferOf(array)) + byteOffsetOf(array);
}

/** The same memory, as `length` elements of `type`, after the first `skipped` bytes. */
export function reinterpret(
  array: TypedArray,
  type: ArrayType,
  length: number = lengthOf(array),
  skipped = 0,
): TypedArray {
  return length ? new type(bufferOf(array), byteOffsetOf(array) + skipped, length) : new type(0);
}

export function bytesOf(array: TypedArray): Uint8Array {
  return reinterpret(array, Uint8Array, getByteLength.call(array)) as Uint8Array;
}

/** The size of a real ArrayBuffer or SharedArrayBuffer, and otherwise undefined. */
export function sizeIfBuffer(value: unknown): number | undefined {
  const [, kind] = /^\[object (SharedArrayBuffer|ArrayBuffer)]$/.exec(Object.prototype.toString.call(value)) ?? [];
  try {
    if (kind === "ArrayBuffer") return sizeOfBuffer(value);
    return kind ? Reflect.get(SharedArrayBuffer.prototype, "byteLength", value) : undefined;
  } catch {
    return undefined;
  }
}

export function isSharedMemory(array: TypedArray): boolean {
  try {
    sizeOfBuffer(bufferOf(array));
    return false;
  } catch {
    return true;
  }
}

/** Whether each byte is 0 or 1, as vendors assume of a bool. */
export function hasCleanBools(bytes: TypedArray): boolean {
  for (let at = lengthOf(bytes) - 1; at >= 0; at--) if (bytes[at] > 1) return false;
  return true;
}

export function cleanBools(bytes: TypedArray): void {
  for (let at = lengthOf(bytes) - 1; at >= 0; at--) if (bytes[at] > 1) bytes[at] = 1;
}

export const DTYPE_OF_KIND = {
  Float32Array: "float32",
  Float64Array: "float64",
  Float16Array: "float16",
  Int8Array: "int8",
  Int16Array: "int16",
  Int32Array: "int32",
  BigInt64Array: "int64",
  Uint8Array: "uint8",
  Uint8ClampedArray: "uint8",
  Uint16Array: "uint16",
  Uint32Array: "uint32",
  BigUint64Array: "uint64",
} as const;

export function dtypeOfKind(kind: string): NumericDType {
  return DTYPE_OF_KIND[kind as keyof typeof DTYPE_OF_KIND];
}

/** The same memory as `dtype`'s own kind of array, or undefined if this kind does not hold that dtype. */
export function viewAs(dtype: DType, array: TypedArray): TypedArray | undefined {
  if (dtype === "string") return undefined;
  const kind = kindOf(array) as string;
  const type = ARRAY_TYPES[dtype];
  if (kind === type.name) return array;
  const natural = dtypeOfKind(kind);
  if (natural !== dtype && !(natural === "uint16" && dtype === "float16") && !(natural === "uint8" && dtype === "bool"))
    return undefined;
  return reinterpret(array, type);
}

export function asBytes(value: unknown): Uint8Array | undefined {
  const kind = kindOf(value);
  if (kind) return kind === "Uint8Array" || kind === "Uint8ClampedArray" ? bytesOf(value as TypedArray) : undefined;
  if (Object.prototype.toString.call(value) !== "[object ArrayBuffer]") return undefined;
  try {
    return sizeOfBuffer(value) ? new Uint8Array(value as ArrayBuffer) : new Uint8Array();
  } catch {
    return undefined;
  }
}

export const isBytes = (value: unknown): value is Uint8Array => kindOf(value) === "Uint8Array";
