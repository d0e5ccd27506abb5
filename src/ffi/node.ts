// Node calls native code through its own node:ffi where it can, and otherwise through ffi-rs, which is far slower.
import { messageOf } from "../base/error.ts";
import { onDemand } from "../base/on-demand.ts";
import type { HostAdapter } from "./adapter.ts";
import type { Shim } from "./symbols.ts";

const nodeFfi: () => typeof import("./node-ffi-adapter.ts") = onDemand(import.meta.url, () =>
  require("./node-ffi-adapter.ts"),
);
const ffiRs: () => typeof import("./ffi-rs-adapter.ts") = onDemand(import.meta.url, () =>
  require("./ffi-rs-adapter.ts"),
);
const electron: () => typeof import("./node-electron.ts") = onDemand(import.meta.url, () =>
  require("./node-electron.ts"),
);

/** The module is older than 26.15, but its interface was still changing, and no earlier one is tested. */
export function hasUsableFfi(version: string): boolean {
  const [major, minor] = version.split(".").map(Number);
  return major > 26 || (major === 26 && minor >= 15);
}

function adapterForFfi(needShim: () => void): HostAdapter {
  if (!hasUsableFfi(process.versions.node)) return ffiRs().ffiRsAdapter(needShim);
  try {
    return nodeFfi().nodeFfiAdapter();
  } catch (first) {
    try {
      return ffiRs().ffiRsAdapter(needShim);
    } catch (second) {
      throw new Error(`neither way works.\n  node:ffi: ${messageOf(first)}\n  ffi-rs: ${messageOf(second)}`);
    }
  }
}

/** `needShim` opens the shim through the adapter that this returns. */
export function nodeAdapter(needShim: () => Shim): HostAdapter {
  const adapter = adapterForFfi(needShim);
  return process.versions.electron ? electron().adaptToElectron(adapter, needShim) : adapter;
}
