import type { HostAdapter } from "./adapter.ts";
import type { SymbolTable } from "./symbols.ts";

/** This is the part of the `Deno` global that we use, so that the source needs only one host's types. */
interface DenoFfi {
  dlopen(path: string, symbols: SymbolTable): { symbols: unknown };
  UnsafePointer: {
    of(view: Uint8Array): object | null;
    value(pointer: object | null): bigint;
    create(address: bigint): object;
  };
  UnsafePointerView: { getArrayBuffer(pointer: object, byteLength: number): ArrayBuffer };
}

export function denoAdapter(): HostAdapter {
  const { dlopen, UnsafePointer, UnsafePointerView } = (globalThis as unknown as { Deno: DenoFfi }).Deno;
  // Without --allow-ffi this throws now, where the error is explained, and not in the middle of a call.
  UnsafePointer.of(new Uint8Array(1));
  return {
    open: (path, table) => dlopen(path, table).symbols as never,
    addressOf: (buffer) => Number(UnsafePointer.value(UnsafePointer.of(new Uint8Array(buffer)))),
    wrap: (address, byteLength) => UnsafePointerView.getArrayBuffer(UnsafePointer.create(BigInt(address)), byteLength),
  };
}
