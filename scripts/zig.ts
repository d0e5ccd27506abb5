// Zig compiles C for every platform of a release. It comes from PyPI, so this needs Python.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { cacheFolder } from "../src/base/places.ts";
import type { CrossTarget } from "../src/ffi/compile.ts";

const VERSION = "0.17.1";

/** Each platform has zig's name for it, and any further flags. */
const TARGETS = {
  "linux-x64": ["x86_64-linux-gnu.2.28"],
  "linux-arm64": ["aarch64-linux-gnu.2.28"],
  "linux-x64-musl": ["x86_64-linux-musl"],
  "linux-arm64-musl": ["aarch64-linux-musl"],
  // 32-bit OpenHarmony passes floats in integer registers.
  "linux-arm-musl": ["arm-linux-musleabi", "-mcpu=cortex_a7"],
  "darwin-arm64": ["aarch64-macos.12.0"],
  "darwin-x64": ["x86_64-macos.12.0"],
  "win32-x64": ["x86_64-windows-gnu"],
} as const;

export type ZigPlatform = keyof typeof TARGETS;

/** This gives the program's path. It also points zig at a cache that lasts, since a C runtime takes it minutes. */
export function installZig(): string {
  process.env.ZIG_GLOBAL_CACHE_DIR ??= join(cacheFolder(), "zig-cache");
  const folder = join(cacheFolder(), `ziglang-${VERSION}`);
  if (!existsSync(folder)) {
    mkdirSync(cacheFolder(), { recursive: true });
    const partial = mkdtempSync(`${folder}.partial-`);
    try {
      const install = ["-m", "pip", "install", "--quiet", "--target", partial, `ziglang==${VERSION}`];
      execFileSync("python3", install, { stdio: ["ignore", 2, 2] });
      if (!existsSync(folder)) renameSync(partial, folder);
    } finally {
      rmSync(partial, { recursive: true, force: true });
    }
  }
  return join(folder, "ziglang", "zig");
}

export function zigTarget(platform: ZigPlatform): CrossTarget & { compilers: { C: string[] } } {
  // For musl, zig would otherwise link the launcher statically, and that cannot open libraries.
  const flags = ["-dynamic", "-s", "-Wall", "-Wextra", "-Werror"];
  return { platform, compilers: { C: [installZig(), "cc", ...flags, "-target", ...TARGETS[platform]] } };
}
