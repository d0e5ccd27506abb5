import type { HostAdapter } from "./adapter.ts";
import type { Signature, SymbolTable } from "./symbols.ts";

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

const ADDRESS_OF: Signature = { parameters: ["buffer"], result: "f64" };

export function denoAdapter(): HostAdapter {
  const { dlopen, UnsafePointer, UnsafePointerView } = (globalThis as unknown as { Deno: DenoFfi }).Deno;
  // Without --allow-ffi this throws now, where the error is explained, and not in the middle of a call.
  UnsafePointer.of(new Uint8Array(1));
  // Deno's own way leaves the buffer in a WeakMap, where it outlasts every minor collection. So the shim's replaces it.
  let addressOf = (view: Uint8Array): number => Number(UnsafePointer.value(UnsafePointer.of(view)));
  return {
    open(path, table) {
      const more: SymbolTable = "tenon_run" in table ? { tenon_address_of: ADDRESS_OF } : {};
      const symbols = dlopen(path, { ...table, ...more }).symbols as { tenon_address_of?: typeof addressOf };
      addressOf = symbols.tenon_address_of ?? addressOf;
      return symbols as never;
    },
    addressOf: (buffer) => addressOf(new Uint8Array(buffer)),
    wrap: (address, byteLength) => UnsafePointerView.getArrayBuffer(UnsafePointer.create(BigInt(address)), byteLength),
  };
}
