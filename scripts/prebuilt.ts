// Puts compiled files in a package's folder.
import { copyFileSync, mkdirSync, rmSync } from "node:fs";
import { availableParallelism } from "node:os";
import { dirname } from "node:path";
import { platformName } from "../src/base/places.ts";
import { runTask } from "../src/base/task.ts";
import { backendModules, type CrossTarget, compileOnce, LAUNCHER, languageOf } from "../src/ffi/compile.ts";
import { hasModule } from "../src/ffi/platforms.ts";
import { prebuiltPath } from "../src/ffi/prebuilt.ts";

/** No module means the shim, and no target this machine. */
export type Part = readonly [module: string | undefined, target?: CrossTarget];

export const CXX_MODULES: readonly string[] = backendModules().filter((name) => languageOf(name) === "C++");

/** Every package has those of these that its platform has: the shim, the launcher and the backends in C. */
export const ESSENTIALS: readonly (string | undefined)[] = [
  undefined,
  LAUNCHER,
  ...backendModules().filter((name) => languageOf(name) === "C"),
];

/** It passes over a module that the platform does not have. */
export async function addPrebuilt(folder: string, [module, target]: Part): Promise<void> {
  if (!hasModule(module, target?.platform)) return;
  const compiled = await runTask(compileOnce(module, target));
  const file = prebuiltPath(folder, module, target?.platform ?? platformName());
  mkdirSync(dirname(file), { recursive: true });
  rmSync(file, { force: true });
  copyFileSync(compiled, file);
}

/** It runs one compiler on each core. */
export async function addAllPrebuilt(folder: string, parts: readonly Part[]): Promise<void> {
  const left = parts.values();
  await Promise.all(
    Array.from({ length: availableParallelism() }, async () => {
      for (const part of left) await addPrebuilt(folder, part);
    }),
  );
}
