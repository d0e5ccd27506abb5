// What tensors take from native code. `tenon/client` has none, so nothing else in this folder imports the shim.
import type { HostAdapter } from "../../ffi/adapter.ts";
import type { Shim } from "../../ffi/symbols.ts";

export interface NativeCode {
  host(): HostAdapter;
  shim(): Shim;
  shimIfOpen(): Shim | undefined;
  collectGarbage(): void;
  simdFlag(): number;
  checkStatus(status: number): void;
}

let provided: NativeCode | undefined;

/** Importing with-shim.ts provides it. Without it tensors are unaligned, have no address and are converted in JavaScript. */
export function nativeCode(): NativeCode | undefined {
  return provided;
}

export function useNative(code: NativeCode): void {
  provided = code;
}
