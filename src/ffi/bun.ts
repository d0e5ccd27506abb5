import type * as BunFfi from "bun:ffi";
import type * as BunJsc from "bun:jsc";
import { type HostAdapter, mapTable } from "./adapter.ts";

/** A collection stops the program for a time that grows with its objects, so more of them are left to the host. */
const LARGEST_COLLECTED_HEAP = 16 * 1024 * 1024;
/** The program gets this many times a collection's length before the next. */
const REST = 10;
let nextCollection = 0;

function collectAll(): void {
  (process.getBuiltinModule("bun:jsc") as typeof BunJsc).gcAndSweep();
}

function collectBuffers(): void {
  const start = performance.now();
  if (start < nextCollection) return;
  // Unlike `heapUsed`, this leaves out the buffers' data.
  if (process.memoryUsage().heapTotal <= LARGEST_COLLECTED_HEAP) collectAll();
  nextCollection = start + (1 + REST) * (performance.now() - start);
}

export function bunAdapter(): HostAdapter {
  const { dlopen, ptr, toArrayBuffer } = process.getBuiltinModule("bun:ffi") as typeof BunFfi;
  const libraries: unknown[] = [];
  return {
    open(path, table) {
      const library = dlopen(
        path,
        mapTable(table, ({ parameters, result }) => ({
          args: parameters.map((type) => (type === "buffer" ? "ptr" : type)),
          returns: result,
        })),
      );
      libraries.push(library);
      return library.symbols as never;
    },
    collectBuffers,
    collectAll,
    addressOf: (buffer) => ptr(buffer),
    wrap: (address, byteLength) => toArrayBuffer(address as BunFfi.Pointer, 0, byteLength),
  };
}
