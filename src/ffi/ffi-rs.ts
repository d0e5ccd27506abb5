// This loads ffi-rs so that Workers can use it.
import { fs, modules, os, path } from "../base/builtins.ts";
import { codeOf } from "../base/error.ts";
import { nativeFolder } from "../base/native-folder.ts";
import { packageFolder, platformName } from "../base/places.ts";

export interface Call {
  library: string;
  funcName: string;
  retType: number;
  paramsType: unknown[];
  paramsValue: unknown[];
  freeResultMemory: false;
}

export interface FfiRs {
  DataType: Record<"I32" | "Double" | "U8Array" | "External", number>;
  FFITypeTag: { Array: number };
  open(library: { library: string; path: string }): void;
  load(call: Call): unknown;
  createExternalBuffer(pointer: unknown, byteLength: number): Uint8Array<ArrayBuffer>;
}

const RTLD_LAZY = 1;
const STALE_LOCK_MS = 2000;

/** `tenon bundle` gives its copy this name. */
export const ADDON_FILE = "ffi-rs.node";

/** ffi-rs's packages name the C library after the platform, except on macOS. */
function suffixFor(platform: string): string {
  if (platform.startsWith("win32")) return "-msvc";
  if (!platform.startsWith("linux") || platform.endsWith("musl")) return "";
  return platform.endsWith("arm") ? "-gnueabihf" : "-gnu";
}

/** This looks in ffi-rs's package for that platform, if it is installed. */
export function findAddon(platform: string): string | undefined {
  const { createRequire } = modules();
  try {
    const ffiRs = createRequire(path().join(packageFolder(), "package.json")).resolve("ffi-rs");
    return createRequire(ffiRs).resolve(`@yuuang/ffi-rs-${platform}${suffixFor(platform)}`);
  } catch {
    return undefined;
  }
}

/**
 * This opens the addon itself rather than the package's entry point, to pin it in memory: Node otherwise unloads it as
 * the last Worker that uses it ends, and that thread then crashes in the addon's destructor.
 */
export function loadFfiRs(): FfiRs {
  const bundled = path().join(nativeFolder(), "prebuilt", platformName(), ADDON_FILE);
  const file = fs().existsSync(bundled) ? bundled : findAddon(platformName());
  if (!file) throw new Error(`ffi-rs has no addon for ${platformName()}; were optional dependencies left out?`);
  const noDelete = process.platform === "darwin" ? 0x80 : 0x1000;
  const addon = { exports: {} };
  process.dlopen(addon, file, RTLD_LAZY | noDelete);
  return addon.exports as FfiRs;
}

/**
 * ffi-rs keeps libraries and symbols in an unlocked table that all threads share. Entries are therefore added
 * one thread at a time, under the only lock that unrelated Workers have in common: a folder.
 */
export function oneThreadAtATime(action: () => void): void {
  const lock = path().join(os().tmpdir(), `tenon-ffi-${process.pid}.lock`);
  const deadline = performance.now() + STALE_LOCK_MS;
  const sleeper = new Int32Array(new SharedArrayBuffer(4));
  while (performance.now() < deadline) {
    try {
      fs().mkdirSync(lock);
      break;
    } catch (error) {
      if (codeOf(error) !== "EEXIST") break;
      Atomics.wait(sleeper, 0, 0, 1);
    }
  }
  try {
    action();
  } finally {
    try {
      fs().rmdirSync(lock);
    } catch {
      // The folder could not be made, or another thread took it for stale.
    }
  }
}
