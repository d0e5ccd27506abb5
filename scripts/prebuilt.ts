// Puts compiled files in a package's folder.
import { copyFileSync, mkdirSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { allBackends } from "../src/api/backends/registry.ts";
import { platformName } from "../src/base/places.ts";
import { runTask } from "../src/base/task.ts";
import { type CrossTarget, compileOnce } from "../src/ffi/compile.ts";
import { prebuiltPath } from "../src/ffi/prebuilt.ts";

export const CXX_MODULES: readonly string[] = allBackends().flatMap(({ name, module }) =>
  module === true ? [name] : [],
);

/** The shim, or a module. */
export async function addPrebuilt(folder: string, module: string | undefined, target?: CrossTarget): Promise<void> {
  const compiled = await runTask(compileOnce(module, target));
  const file = prebuiltPath(folder, module, target?.platform ?? platformName());
  mkdirSync(dirname(file), { recursive: true });
  rmSync(file, { force: true });
  copyFileSync(compiled, file);
}
