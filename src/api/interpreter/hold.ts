// Keeps a request's tensors for it until it settles.
import { copyElements } from "../tensor/arrays.ts";
import { Contents } from "../tensor/contents.ts";
import { ARRAY_TYPES, type NumericDType, type TensorData, type TypedArray } from "../tensor/dtype.ts";
import { SMALLEST_POOLED } from "../tensor/memory.ts";
import { contentsOf } from "../tensor/tensor.ts";
import type { Request } from "./runner.ts";

const MOST_SPARE_BYTES = 4 * 1024 * 1024;
/** This is about what a host spends on an array and its buffer, apart from the data. */
const OVERHEAD_BYTES = 256;

/** These are small arrays that were given back, by the bits of their size. No caller has ever seen one. */
const spares: TypedArray[][] = [];
let spareBytes = 0;

const bitsFor = (bytes: number): number => 32 - Math.clz32(Math.max(bytes, 8) - 1);

function takeSpare(dtype: NumericDType, length: number, bits: number): TypedArray {
  const type = ARRAY_TYPES[dtype];
  const spare = spares[bits]?.pop();
  if (!spare) return new type(new ArrayBuffer(1 << bits), 0, length);
  spareBytes -= (1 << bits) + OVERHEAD_BYTES;
  return spare instanceof type && spare.length === length ? spare : new type(spare.buffer as ArrayBuffer, 0, length);
}

/** A small copy of a feed. It needs no alignment, since a run copies it again. */
class SmallCopy extends Contents {
  readonly #bits: number;

  constructor({ dtype, dims, length }: Contents, bits: number) {
    super(dtype, dims, undefined, takeSpare(dtype as NumericDType, length, bits) as TensorData);
    this.#bits = bits;
  }

  override close(): void {
    if (!this.closed && spareBytes < MOST_SPARE_BYTES) {
      (spares[this.#bits] ??= []).push(this.data("A copy") as TypedArray);
      spareBytes += (1 << this.#bits) + OVERHEAD_BYTES;
    }
    super.close();
  }
}

function copyOf(feed: Contents, label: string): Contents {
  const data = feed.data(label) as TypedArray;
  const bytes = feed.length * ARRAY_TYPES[feed.dtype as NumericDType].BYTES_PER_ELEMENT;
  const copy =
    bytes < SMALLEST_POOLED
      ? new SmallCopy(feed, bitsFor(bytes))
      : Contents.allocate(feed.dtype, feed.dims, undefined, false);
  copyElements(copy.data(label) as TypedArray, data);
  return copy.markPrivate();
}

/**
 * Borrows the tensors of `into`. If the request must wait, this also copies each feed that the caller could change.
 * It returns the function that gives all of that back, after which the feeds cannot be read.
 */
export function holdRequest({ inputs, feeds, wanted }: Request, mustWait: boolean): (() => void) | undefined {
  for (let index = 0; mustWait && index < feeds.length; index++) {
    const feed = feeds[index];
    if (!(feed instanceof Contents)) feed?.detach?.();
    else if (!feed.isPrivate) feeds[index] = copyOf(feed, inputs.list[index].label);
  }
  let hasTargets = false;
  for (let index = 0; index < wanted.length; index++) {
    const { into } = wanted[index];
    if (!into) continue;
    contentsOf(into)?.borrow();
    hasTargets = true;
  }
  if (!mustWait && !hasTargets) return undefined;
  return () => {
    if (mustWait) for (const feed of feeds) if (feed instanceof Contents) feed.close();
    if (hasTargets) for (const { into } of wanted) contentsOf(into)?.giveBack();
  };
}
