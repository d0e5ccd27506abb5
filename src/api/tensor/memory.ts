// Tensors' memory: ordinary ArrayBuffers, so that one that is dropped is collected like any array.
import { moveBuffer, sizeOfBuffer } from "../../base/detach.ts";
import { TenonError } from "../../base/error.ts";
import { type NativeCode, nativeCode } from "./native.ts";
import { Upkeep } from "./upkeep.ts";

export const ALIGNMENT = 512;
/** SIMD kernels read past the end of their input. */
export const SPARE_BYTES = 64;

/** Below this, a new buffer is cheaper than detaching an old one. */
export const SMALLEST_POOLED: number = 64 * 1024;
const POOL_BYTES = 128 * 1024 * 1024;

/** A buffer of this size covers at least one whole huge page. */
const SMALLEST_HUGE = 4 * 1024 * 1024;
/** The host is asked to free dropped buffers each time that so many bytes of such large ones have been made. */
const BYTES_PER_COLLECTION = 96 * 1024 * 1024;
let bytesSinceCollection = 0;

export interface Allocation {
  readonly buffer: ArrayBuffer;
  readonly byteOffset: number;
  readonly address: number;
}

/** Oldest first. */
const pool: ArrayBuffer[] = [];
let pooledBytes = 0;
/** So many of the oldest were in the pool at the last review too. */
let staleCount = 0;

function dropOldest(): void {
  pooledBytes -= (pool.shift() as ArrayBuffer).byteLength;
  if (staleCount > 0) staleCount--;
}

const upkeep = new Upkeep(() => {
  const before = pooledBytes;
  while (staleCount > 0) dropOldest();
  staleCount = pool.length;
  return { dropped: before - pooledBytes, left: pooledBytes };
});

/** Eight sizes to each doubling, so that tensors of nearly one size share buffers. */
function roundForPool(size: number): number {
  const step = 2 ** (28 - Math.clz32(size));
  return Math.ceil(size / step) * step;
}

function isPoolable(size: number): boolean {
  return size >= SMALLEST_POOLED && size <= POOL_BYTES / 2;
}

function takeFromPool(size: number): ArrayBuffer | undefined {
  const index = pool.findLastIndex((buffer) => buffer.byteLength === size);
  if (index < 0) return undefined;
  pooledBytes -= size;
  if (index < staleCount) staleCount--;
  upkeep.noteReused(pool[index], size);
  return pool.splice(index, 1)[0];
}

function createBuffer(size: number): ArrayBuffer {
  if (size >= SMALLEST_POOLED) upkeep.note(size);
  try {
    return new ArrayBuffer(size);
  } catch (cause) {
    throw new TenonError("OUT_OF_MEMORY", `Cannot allocate ${size} bytes for a tensor`, { cause });
  }
}

function align(buffer: ArrayBuffer): Allocation {
  const start = (nativeCode() as NativeCode).host().addressOf(buffer);
  const byteOffset = -start & (ALIGNMENT - 1);
  return { buffer, byteOffset, address: start + byteOffset };
}

/** Makes a buffer that the caller is about to fill. A fault for each 4 KiB of a large one would cost more than that. */
export function createToFill(size: number): ArrayBuffer {
  const native = nativeCode();
  if (size < SMALLEST_HUGE || !native) return createBuffer(size);
  if (bytesSinceCollection >= BYTES_PER_COLLECTION) {
    bytesSinceCollection = 0;
    native.host().collectBuffers?.();
  }
  bytesSinceCollection += size;
  const buffer = createBuffer(size);
  native.shimIfOpen()?.tenon_prefer_huge_pages(native.host().addressOf(buffer), size);
  return buffer;
}

/** Unless `zeroed`, the caller must overwrite all `byteLength` bytes before anyone sees them. */
export function allocate(byteLength: number, zeroed: boolean): Allocation {
  if (!nativeCode()) return { buffer: createBuffer(byteLength), byteOffset: 0, address: 0 };
  const needed = byteLength + ALIGNMENT + SPARE_BYTES;
  const create = zeroed ? createBuffer : createToFill;
  if (!isPoolable(needed)) return align(create(needed));
  const size = roundForPool(needed);
  const reused = takeFromPool(size);
  if (!reused) return align(create(size));
  const allocation = align(reused);
  // The margins too, since `data.buffer` shows them.
  new Uint8Array(reused).fill(0, 0, allocation.byteOffset).fill(0, allocation.byteOffset + (zeroed ? 0 : byteLength));
  return allocation;
}

/** Takes back a buffer from `allocate`. It is reused only after its old views have been emptied. */
export function recycle(buffer: ArrayBuffer): void {
  const size = sizeOfBuffer(buffer);
  // It may have been in use when the host last collected.
  if (size > POOL_BYTES / 2) upkeep.note(size);
  const moved = isPoolable(size) ? moveBuffer(buffer) : undefined;
  if (!moved) return;
  pool.push(moved);
  pooledBytes += moved.byteLength;
  while (pooledBytes > POOL_BYTES) dropOldest();
  upkeep.notePooled(buffer, size);
}
