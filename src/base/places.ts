// Where Tenon's own files are on this machine.
import { fs, os, path, url } from "./builtins.ts";
import { TenonError } from "./error.ts";

export function platformName(): string {
  return `${process.platform}-${process.arch}`;
}

/** A folder and each folder above it. */
export function ancestorsOf(folder: string): string[] {
  const parent = path().dirname(folder);
  return parent === folder ? [folder] : [folder, ...ancestorsOf(parent)];
}

let root: string | undefined;

/** The folder of the package or the checkout. This module is at a different depth once bundled. */
export function packageFolder(): string {
  const here = () => path().dirname(url().fileURLToPath(import.meta.url));
  root ??= ancestorsOf(here()).find((folder) => fs().existsSync(path().join(folder, "shim", "tenon.h")));
  if (root) return root;
  throw new TenonError(
    "SHIM_UNAVAILABLE",
    `Tenon's native files are not in or above ${here()}. If you bundle your program, mark "tenon" as external`,
  );
}

export function cacheFolder(): string {
  const { TENON_CACHE_DIR: chosen, XDG_CACHE_HOME: caches } = process.env;
  const { isAbsolute, join } = path();
  if (chosen && !isAbsolute(chosen)) {
    throw new TenonError("INVALID_ARGUMENT", `TENON_CACHE_DIR must be an absolute path, got "${chosen}"`);
  }
  if (chosen) return chosen;
  if (caches && isAbsolute(caches)) return join(caches, "tenon");
  return join(os().homedir(), process.platform === "darwin" ? "Library/Caches" : ".cache", "tenon");
}
