// A graph reads ahead, so it copies an input's memory, which a source may fill again for its next item.

import { copyElements, dtypeOfKind, kindOf, lengthOf } from "../tensor/arrays.ts";
import { Contents } from "../tensor/contents.ts";
import { ARRAY_TYPES, type NumericDType, type TypedArray } from "../tensor/dtype.ts";
import { contentsOf, Tensor, tensorOf } from "../tensor/tensor.ts";

/** A longer array is data itself, and not a list of feeds. */
const MOST_FEEDS = 1024;
const THE_INPUT = "The input";

const neverReused = new WeakSet<object>();

/** Spares a frame the copy, because nothing writes to it again. */
export function markAsFresh<T extends object>(frame: T): T {
  neverReused.add(frame);
  return frame;
}

function copyArray(array: TypedArray, kind: string): TypedArray {
  const length = lengthOf(array);
  if (length === 0 || neverReused.delete(array)) return array;
  const type = kind === "Uint8ClampedArray" ? Uint8ClampedArray : ARRAY_TYPES[dtypeOfKind(kind)];
  const copy = Buffer.isBuffer(array) ? Buffer.alloc(length) : new type(length);
  copyElements(copy, array);
  return copy;
}

function copyTensor(contents: Contents): Tensor {
  const copy = Contents.allocate(contents.dtype as NumericDType, contents.dims, contents.layout, false);
  copyElements(copy.data(THE_INPUT) as TypedArray, contents.data(THE_INPUT) as TypedArray);
  return tensorOf(copy);
}

/** It gives any other value as it is, and so a tensor that its engine will refuse. */
function copyData(value: unknown): unknown {
  const kind = kindOf(value);
  if (kind) return copyArray(value as TypedArray, kind);
  const contents = contentsOf(value);
  const isPlain = contents?.intact && contents.dtype !== "string" && Object.getPrototypeOf(value) === Tensor.prototype;
  return isPlain ? copyTensor(contents) : value;
}

function mayHoldFeeds(value: unknown): value is Record<string, unknown> {
  if (Array.isArray(value)) return value.length <= MOST_FEEDS;
  return typeof value === "object" && value !== null && [Object.prototype, null].includes(Object.getPrototypeOf(value));
}

/** Copies a typed array or a tensor, or those directly in an array or a plain object. The rest stays the caller's. */
export function copyInput(input: unknown): unknown {
  if (!mayHoldFeeds(input)) return copyData(input);
  const fields = Object.getOwnPropertyDescriptors(input);
  let hasData = false;
  for (const field of Object.values(fields)) {
    const copy = copyData(field.value);
    if (Object.is(copy, field.value)) continue;
    field.value = copy;
    hasData = true;
  }
  if (!hasData) return input;
  return Object.defineProperties(Array.isArray(input) ? [] : Object.create(Object.getPrototypeOf(input)), fields);
}
