// Keeps a request's tensors for it until it settles.

import { copyElements } from "../tensor/arrays.ts";
import { Contents } from "../tensor/contents.ts";
import { ARRAY_TYPES, type NumericDType, type TensorData, type TypedArray } from "../tensor/dtype.ts";
import { SMALLEST_POOLED } from "../tensor/memory.ts";
import { sameDims } from "../tensor/shape.ts";
import { contentsOf } from "../tensor/tensor.ts";
import type { Request } from "./runner.ts";

const MOST_SPARE_BYTES = 4 * 1024 * 1024;
/** This is about what a host spends on an array and its buffer, apart from the data. */
const OVERHEAD_BYTES = 256;

/** These are small copies that were given back, by the bits of their buffers' size. No caller has ever seen one. */
const spares: Contents[][] = [];
let spareBytes = 0;

const bytesIn = ({ dtype, length }: Contents): number => length * ARRAY_TYPES[dtype as NumericDType].BYTES_PER_ELEMENT;
const bitsFor = (bytes: number): number => 32 - Math.clz32(Math.max(bytes, 8) - 1);

/** A small copy needs no alignment, since a run copies it again. */
function allocateLike(feed: Contents): Contents {
  const { dtype, dims, length } = feed;
  const bytes = bytesIn(feed);
  if (bytes >= SMALLEST_POOLED) return Contents.allocate(dtype, dims, undefined, false).markPrivate();
  const bits = bitsFor(bytes);
  const spare = spares[bits]?.pop();
  if (spare) spareBytes -= (1 << bits) + OVERHEAD_BYTES;
  if (spare?.dtype === dtype && sameDims(spare.dims, dims)) return spare;
  const buffer = spare ? ((spare.data("A copy") as TypedArray).buffer as ArrayBuffer) : new ArrayBuffer(1 << bits);
  const data = new ARRAY_TYPES[dtype as NumericDType](buffer, 0, length);
  return new Contents(dtype, dims, undefined, data as TensorData).markPrivate();
}

function giveBack(copy: Contents): void {
  const bytes = bytesIn(copy);
  if (bytes >= SMALLEST_POOLED || spareBytes >= MOST_SPARE_BYTES) {
    copy.close();
    return;
  }
  const bits = bitsFor(bytes);
  (spares[bits] ??= []).push(copy);
  spareBytes += (1 << bits) + OVERHEAD_BYTES;
}

/**
 * Borrows the tensors of `into`. If the request must wait, this also copies each feed that the caller could change.
 * It returns the function that gives all of that back, after which the feeds' data must not be read.
 */
export function holdRequest({ inputs, feeds, wanted }: Request, mustWait: boolean): (() => void) | undefined {
  let copies: Contents[] | undefined;
  for (let index = 0; mustWait && index < feeds.length; index++) {
    const feed = feeds[index];
    if (!(feed instanceof Contents)) feed?.detach?.();
    else if (!feed.isPrivate) {
      const { label } = inputs.list[index];
      const data = feed.data(label);
      const copy = allocateLike(feed);
      copyElements(copy.data(label) as TypedArray, data as TypedArray);
      feeds[index] = copy;
      if (copies) copies.push(copy);
      else copies = [copy];
    }
  }
  let hasTargets = false;
  for (let index = 0; index < wanted.length; index++) {
    const { into } = wanted[index];
    if (!into) continue;
    contentsOf(into)?.borrow();
    hasTargets = true;
  }
  if (!copies && !hasTargets) return undefined;
  return () => {
    copies?.forEach(giveBack);
    if (hasTargets) for (const { into } of wanted) contentsOf(into)?.giveBack();
  };
}
