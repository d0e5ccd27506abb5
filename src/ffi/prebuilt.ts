// This finds the shim and its modules as a package carries them.

import { crypto, fs, path } from "../base/builtins.ts";
import { nativeFolder } from "../base/native-folder.ts";
import { cacheFolder, platformName } from "../base/places.ts";
import { writeExecutable } from "../base/scratch.ts";
import type { Task } from "../base/task.ts";
import { compiledModule, fileOf, LAUNCHER } from "./compile.ts";

/** This gives the path of the shim, or of a module, in a package's folder. */
export function prebuiltPath(folder: string, module: string | undefined, platform: string): string {
  return path().join(folder, "prebuilt", platform, fileOf(module, platform));
}

/** A checkout's sources may be newer than what was last packed from it. */
export function findPrebuilt(module?: string, platform: string = platformName()): string | undefined {
  const isCheckout = fs().existsSync(path().join(nativeFolder(), "tsup.config.ts"));
  const file = prebuiltPath(nativeFolder(), module, platform);
  return !isCheckout && fs().existsSync(file) ? file : undefined;
}

/** This goes by the file's mode, since Deno needs another permission to ask the system. */
function canRun(file: string): boolean {
  return ((fs().statSync(file, { throwIfNoEntry: false })?.mode ?? 0) & 0o111) !== 0;
}

/** Not every way of installing a package keeps its files' modes. */
function runnableCopyOf(file: string): string {
  const bytes = fs().readFileSync(file);
  const hash = crypto().createHash("sha256").update(bytes).digest("hex").slice(0, 16);
  const copy = path().join(cacheFolder(), "shim", `${platformName()}-${hash}`, path().basename(file));
  if (!canRun(copy)) writeExecutable(copy, bytes);
  return copy;
}

/** It goes with the shim that is in use: a prebuilt one may have been for another C library. */
export function* serviceLauncher(isShimPrebuilt: boolean): Task<string> {
  const prebuilt = isShimPrebuilt && findPrebuilt(LAUNCHER);
  if (!prebuilt) return yield* compiledModule(LAUNCHER);
  return canRun(prebuilt) ? prebuilt : runnableCopyOf(prebuilt);
}
