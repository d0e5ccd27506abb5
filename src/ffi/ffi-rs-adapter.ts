// This adapter serves a Node that cannot use node:ffi.
import { ADDRESS_BATCH, type HostAdapter, mapTable } from "./adapter.ts";
import { type Call, loadFfiRs, oneThreadAtATime } from "./ffi-rs.ts";

/** ffi-rs has no pointer functions of its own, so `needShim` must open the shim through this adapter. */
export function ffiRsAdapter(needShim: () => void): HostAdapter {
  const ffi = loadFfiRs();
  const { DataType, load } = ffi;
  const types = {
    i32: DataType.I32,
    f64: DataType.Double,
    pointer: DataType.External,
    buffer: { ffiTypeTag: ffi.FFITypeTag.Array, type: DataType.U8Array, length: 0 },
  };
  type Type = keyof typeof types;

  function bind(library: string, funcName: string, parameters: readonly Type[], result: Type) {
    const paramsType = parameters.map((type) => types[type]);
    const retType = types[result] as number;
    const callWith = (paramsValue: unknown[]): Call => ({
      library,
      funcName,
      retType,
      paramsType,
      paramsValue,
      freeResultMemory: false,
    });
    try {
      // One argument too many makes ffi-rs enter the symbol in its table, now, and call nothing.
      load(callWith([...paramsType, 0]));
    } catch {
      // A missing symbol is reported by the first real call.
    }
    return (...args: unknown[]) => load(callWith(args));
  }

  let helpers: Record<"addressOf" | "addressesOf" | "pointerTo", (...args: unknown[]) => unknown> | undefined;
  const addresses = new Float64Array(new ArrayBuffer(8 * ADDRESS_BATCH));
  function shimHelpers() {
    if (!helpers) needShim();
    return helpers as NonNullable<typeof helpers>;
  }

  return {
    open(library, table) {
      let symbols = {};
      oneThreadAtATime(() => {
        ffi.open({ library, path: library });
        symbols = mapTable(table, ({ parameters, result }, name) => bind(library, name, parameters, result));
        if (!("tenon_run" in table)) return;
        helpers = {
          addressOf: bind(library, "tenon_address_of", ["buffer"], "f64"),
          addressesOf: bind(library, "tenon_addresses_of", Array(1 + ADDRESS_BATCH).fill("buffer"), "i32"),
          pointerTo: bind(library, "tenon_pointer_to", ["f64"], "pointer"),
        };
      });
      return symbols as never;
    },
    addressOf: (buffer) => shimHelpers().addressOf(new Uint8Array(buffer)) as number,
    addressesOf(buffers) {
      shimHelpers().addressesOf(...[addresses.buffer, ...buffers].map((buffer) => new Uint8Array(buffer)));
      return addresses;
    },
    wrap: (address, byteLength) => ffi.createExternalBuffer(shimHelpers().pointerTo(address), byteLength).buffer,
  };
}
