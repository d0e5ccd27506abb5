import type * as BunFfi from "bun:ffi";
import { type HostAdapter, mapTable } from "./adapter.ts";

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
    addressOf: (buffer) => ptr(buffer),
    wrap: (address, byteLength) => toArrayBuffer(address as BunFfi.Pointer, 0, byteLength),
  };
}
