// This adapter serves a Node that cannot use node:ffi.
import { type HostAdapter, mapTable } from "./adapter.ts";
import { type Call, loadAddon, loadFfiRs, oneThreadAtATime } from "./ffi-rs.ts";
import type { Signature } from "./symbols.ts";

/** These are the functions of shim/core/node.c, which says why ffi-rs is given nothing but numbers. */
interface Conversions {
  addressOf(bytes: Uint8Array): number;
  wrap(address: number, byteLength: number): ArrayBuffer;
}

/** Buffers need the shim's conversions, so `needShim` must open the shim through this adapter. */
export function ffiRsAdapter(needShim: () => void): HostAdapter {
  const ffi = loadFfiRs();
  const { DataType, load } = ffi;
  const types = {
    i32: DataType.I32,
    f64: DataType.Double,
    buffer: process.arch === "arm" ? DataType.U32 : DataType.I64,
  };

  let loaded: Conversions | undefined;
  function conversions(): Conversions {
    if (!loaded) needShim();
    return loaded as Conversions;
  }
  const asNumber = (arg: number | Uint8Array): number => (typeof arg === "object" ? conversions().addressOf(arg) : arg);

  function bind(library: string, funcName: string, { parameters, result }: Signature) {
    const paramsType = parameters.map((type) => types[type]);
    const retType = types[result];
    const callWith = (args: (number | Uint8Array)[]): Call => ({
      library,
      funcName,
      retType,
      paramsType,
      paramsValue: args.map(asNumber),
      freeResultMemory: false,
      keptAlive: args,
    });
    try {
      // One argument too many makes ffi-rs enter the symbol in its table, now, and call nothing.
      load(callWith([...paramsType, 0]));
    } catch {
      // A missing symbol is reported by the first real call.
    }
    return (...args: (number | Uint8Array)[]) => load(callWith(args));
  }

  return {
    open(library, table) {
      let symbols = {};
      oneThreadAtATime(() => {
        ffi.open({ library, path: library });
        symbols = mapTable(table, (signature, name) => bind(library, name, signature));
      });
      if ("tenon_run" in table) loaded = loadAddon<Conversions>(library);
      return symbols as never;
    },
    addressOf: (buffer) => conversions().addressOf(new Uint8Array(buffer)),
    wrap: (address, byteLength) => conversions().wrap(address, byteLength),
  };
}
