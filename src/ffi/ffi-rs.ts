// This loads ffi-rs so that Workers can use it.
import { fs, modules, os, path } from "../base/builtins.ts";
import { codeOf } from "../base/error.ts";
import { nativeFolder } from "../base/native-folder.ts";
import { packageFolder, platformName } from "../base/places.ts";

export interface Call {
  library: string;
  funcName: string;
  retType: number;
  paramsType: number[];
  paramsValue: number[];
  freeResultMemory: false;
  /** ffi-rs ignores this. It stops a collection from freeing the buffers whose addresses the call has. */
  keptAlive: unknown;
}

export interface FfiRs {
  DataType: Record<"I32" | "Double" | "I64" | "U32", number>;
  open(library: { library: string; path: string }): void;
  load(call: Call): unknown;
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

/** This pins the addon in memory. Node would unload it as its last Worker ends, before that thread's destructors run. */
export function loadAddon<Exports>(file: string): Exports {
  const noDelete = process.platform === "darwin" ? 0x80 : 0x1000;
  const addon = { exports: {} };
  process.dlopen(addon, file, RTLD_LAZY | noDelete);
  return addon.exports as Exports;
}

/** This opens the addon itself, since the package's entry point does not pin it. */
export function loadFfiRs(): FfiRs {
  const bundled = path().join(nativeFolder(), "prebuilt", platformName(), ADDON_FILE);
  const file = fs().existsSync(bundled) ? bundled : findAddon(platformName());
  if (!file) throw new Error(`ffi-rs has no addon for ${platformName()}; were optional dependencies left out?`);
  return loadAddon<FfiRs>(file);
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
