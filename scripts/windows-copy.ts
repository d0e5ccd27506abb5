// A checkout cannot compile under Wine, so this makes a copy that has its DLLs already, as a release has.
import { copyFileSync, cpSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { backendNamed } from "../src/api/backends/registry.ts";
import { defaultRecipe, install } from "../src/api/install/install.ts";
import { cacheFolder } from "../src/base/places.ts";
import { runTaskSync } from "../src/base/task.ts";
import type { HostName } from "../src/ffi/adapter.ts";
import { ADDON_FILE } from "../src/ffi/ffi-rs.ts";
import { HOSTS, root } from "./hosts.ts";
import { addAllPrebuilt } from "./prebuilt.ts";
import { unpacked } from "./unpacked.ts";
import { windowsHostFile } from "./wine-setup.ts";
import { zigTarget } from "./zig.ts";

const PLATFORM = "win32-x64";

/** The copy has the sources, these further folders, the shim and ONNX Runtime's module. */
export async function copyForWindows(to: string, folders: readonly string[]): Promise<void> {
  for (const part of ["package.json", "src", "shim/tenon.h", ...folders])
    cpSync(join(root, part), join(to, part), { recursive: true, filter: (path) => basename(path) !== "node_modules" });
  await addAllPrebuilt(
    to,
    [undefined, "onnx"].map((module) => [module, zigTarget(PLATFORM)]),
  );
  const { dependencies } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  const addon = unpacked(`@yuuang/ffi-rs-${PLATFORM}-msvc`, dependencies["ffi-rs"]);
  copyFileSync(join(addon, `ffi-rs.${PLATFORM}-msvc.node`), join(to, "prebuilt", PLATFORM, ADDON_FILE));
}

/** This is the command that runs a script of the copy. */
export function windowsHost(name: HostName): string[] {
  const words = HOSTS.find((host) => host.name === name)?.run.slice(1) ?? [];
  return [windowsHostFile(name), ...words];
}

/** This gives the path of the pinned onnxruntime.dll. */
export function windowsOnnxRuntime(): string {
  const backend = backendNamed("onnx");
  const recipe = defaultRecipe(backend.recipes?.() ?? [], PLATFORM);
  const to = join(cacheFolder(), "test-assets", PLATFORM);
  return runTaskSync(install(backend, recipe, { platform: PLATFORM, to, announce: console.error })).library;
}
