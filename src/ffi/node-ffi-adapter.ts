// This adapter calls through node:ffi.
import { isWindows } from "../base/system.ts";
import { type HostAdapter, mapTable } from "./adapter.ts";

type Definitions = Record<string, { readonly arguments: readonly string[]; readonly return: string }>;

/** This is the part of node:ffi that we use. */
interface NodeFfi {
  /** The path null means what the process has already loaded. */
  dlopen(path: string | null, definitions: Definitions): { functions: Record<string, (...args: unknown[]) => unknown> };
  getRawPointer(buffer: ArrayBufferLike): bigint;
  toArrayBuffer(address: bigint, byteLength: number, copies: boolean): ArrayBuffer;
}

const TYPES = { i32: "int32", f64: "float64", buffer: "buffer" } as const;
const RTLD_LAZY = 1;
const RTLD_LOCAL = process.platform === "darwin" ? 4 : 0;

/** Node warns as the module loads, which it does without yielding. So no warning of the program's passes this filter. */
function loadQuietly(): NodeFfi | undefined {
  const { emitWarning } = process;
  process.emitWarning = (...args: unknown[]) => {
    if (args[1] !== "ExperimentalWarning" || !/\bFFI\b/.test(String(args[0])))
      Reflect.apply(emitWarning, process, args);
  };
  try {
    return process.getBuiltinModule("node:ffi") as NodeFfi | undefined;
  } finally {
    process.emitWarning = emitWarning;
  }
}

/** This throws if Node lacks the module, the permission or the executable memory that a call needs. */
export function nodeFfiAdapter(): HostAdapter {
  const ffi = loadQuietly();
  if (!ffi) throw new Error("This Node was built without it, or started with --no-experimental-ffi");
  const { dlopen, getRawPointer, toArrayBuffer } = ffi;
  // On Windows the shim pins itself.
  const system = isWindows
    ? undefined
    : dlopen(null, { dlopen: { arguments: ["string", "int32"], return: "pointer" } }).functions;
  return {
    open(path, table) {
      const { functions } = dlopen(
        path,
        mapTable(table, ({ parameters, result }) => ({
          arguments: parameters.map((type) => TYPES[type]),
          return: TYPES[result],
        })),
      );
      // Node closes a library as its Worker ends, before the shim's thread destructor runs. This reference stays.
      system?.dlopen(path, RTLD_LAZY | RTLD_LOCAL);
      return functions as never;
    },
    addressOf: (buffer) => Number(getRawPointer(buffer)),
    wrap: (address, byteLength) => toArrayBuffer(BigInt(address), byteLength, false),
  };
}
