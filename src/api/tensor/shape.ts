import { lengthOfList } from "../../base/check.ts";
import { invalid, show, TenonError } from "../../base/error.ts";
import { MAX_RANK } from "../../ffi/abi.ts";
import { ARRAY_TYPES, type DType } from "./dtype.ts";

/** With its padding, still below the 4 GiB at which hosts' buffers end. */
export const MAX_TENSOR_BYTES = 4_000_000_000;
const MAX_STRINGS: number = 2 ** 24;

export type Dims = readonly number[];

export function showShape(dims: Dims): string {
  return `[${dims.join(", ")}]`;
}

/** A checked copy of a caller's shape. `least` is -1 where dimensions may be dynamic. */
export function checkShape(shape: unknown, what = "A shape", least = 0): Dims {
  if (!Array.isArray(shape)) throw invalid(`${what} must be an array of whole numbers, got ${show(shape)}`);
  const rank = lengthOfList(shape, what);
  if (rank > MAX_RANK)
    throw new TenonError("LIMIT_EXCEEDED", `${what} has at most ${MAX_RANK} dimensions, got ${rank}`);
  const dims: number[] = [];
  for (let axis = 0; axis < rank; axis++) {
    const dim = shape[axis];
    if (!Number.isInteger(dim) || dim < least) {
      throw invalid(`${what} must hold whole numbers from ${least} up, got ${show(dim)} at index ${axis}`);
    }
    if (!Number.isSafeInteger(dim)) throw new TenonError("LIMIT_EXCEEDED", `${what} cannot have a dimension of ${dim}`);
    dims.push(dim + 0); // -0 becomes 0
  }
  return dims;
}

export function countElements(dims: Dims): number {
  let count = 1;
  for (let axis = 0; axis < dims.length; axis++) count *= dims[axis];
  return count;
}

/** Gives `wanted` with its -1 worked out, if it holds as many elements as `dims`. */
export function reshaped(dims: Dims, wanted: Dims): Dims {
  const [count, open] = [countElements(dims), wanted.indexOf(-1)];
  if (open !== wanted.lastIndexOf(-1)) throw invalid(`Only one dimension of ${showShape(wanted)} can be -1`);
  const result = open < 0 ? wanted : wanted.with(open, Math.floor(count / countElements(wanted.with(open, 1))));
  if (countElements(result) === count) return result;
  throw invalid(`The ${count} values of ${showShape(dims)} cannot take the shape ${showShape(wanted)}`);
}

/** As in an array's `slice`, a negative index counts from the end, and one beyond an end stops there. */
export function placeOnAxis(index: unknown, size: number, what: string): number {
  if (typeof index !== "number" || Math.trunc(index) !== index)
    throw invalid(`A slice's ${what} must be a whole number, got ${show(index)}`);
  return index < 0 ? Math.max(size + index, 0) : Math.min(index + 0, size);
}

export function checkSize(dtype: DType, length: number, dims: Dims): void {
  const [size, limit, unit] =
    dtype === "string"
      ? [length, MAX_STRINGS, "strings"]
      : [length * ARRAY_TYPES[dtype].BYTES_PER_ELEMENT, MAX_TENSOR_BYTES, "bytes"];
  if (size <= limit) return;
  throw new TenonError(
    "LIMIT_EXCEEDED",
    `A ${dtype} tensor of shape ${showShape(dims)} takes ${size} ${unit}, and the limit is ${limit}`,
  );
}

export function sameDims(a: Dims, b: Dims): boolean {
  if (a === b) return true;
  if (a.length !== b.length) return false;
  for (let axis = 0; axis < a.length; axis++) if (a[axis] !== b[axis]) return false;
  return true;
}

/** Whether `dims` fits a shape in which -1 is any size. */
export function fitsPattern(dims: Dims, pattern: Dims): boolean {
  if (dims.length !== pattern.length) return false;
  for (let axis = 0; axis < dims.length; axis++) if (pattern[axis] !== -1 && pattern[axis] !== dims[axis]) return false;
  return true;
}
