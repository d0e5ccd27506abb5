// `npm run release [-- FOLDER]`: packs Tenon with its shim for every platform, and prints the tarball's path.
// It runs on Linux, with Python and g++ for both x86-64 and arm64.
import { execFileSync, type StdioOptions } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { cacheFolder, type PLATFORMS } from "../src/base/places.ts";
import { NNRT_DELEGATE } from "../src/ffi/compile.ts";
import { root } from "./hosts.ts";
import { addAllPrebuilt, CXX_MODULES, ESSENTIALS, type Part } from "./prebuilt.ts";

const ZIG_VERSION = "0.17.1";

/** Zig's C++ library is not the vendors', so the C++ modules need g++, and exist only where there is libstdc++. */
const TARGETS: Record<(typeof PLATFORMS)[number], { zig: string; gxx?: string }> = {
  "linux-x64": { zig: "x86_64-linux-gnu.2.28", gxx: "x86_64-linux-gnu-g++" },
  "linux-arm64": { zig: "aarch64-linux-gnu.2.28", gxx: "aarch64-linux-gnu-g++" },
  "linux-x64-musl": { zig: "x86_64-linux-musl" },
  "linux-arm64-musl": { zig: "aarch64-linux-musl" },
  "darwin-arm64": { zig: "aarch64-macos.12.0" },
};

const quietly = { cwd: root, stdio: ["ignore", 2, 2] satisfies StdioOptions };

function installZig(): string {
  const folder = join(cacheFolder(), `ziglang-${ZIG_VERSION}`);
  const zig = join(folder, "ziglang", "zig");
  if (!existsSync(zig))
    execFileSync(
      "python3",
      ["-m", "pip", "install", "--quiet", "--target", folder, `ziglang==${ZIG_VERSION}`],
      quietly,
    );
  return zig;
}

function partsFor(zig: string): Part[] {
  // For musl, zig would otherwise link the launcher statically, and that cannot open libraries.
  const cc = (target: string) => [zig, "cc", "-target", target, "-dynamic", "-s", "-Wall", "-Wextra", "-Werror"];
  const whole = Object.entries(TARGETS).flatMap(([platform, { zig: target, gxx }]) =>
    [...ESSENTIALS, NNRT_DELEGATE, ...(gxx ? CXX_MODULES : [])].map(
      (module): Part => [
        module,
        { platform, compilers: { C: cc(target), "C++": [gxx ?? "", "-s", "-Wall", "-Wextra", "-Werror"] } },
      ],
    ),
  );
  // 32-bit OpenHarmony passes floats in integer registers.
  const armv7 = { platform: "linux-arm-musl", compilers: { C: [...cc("arm-linux-musleabi"), "-mcpu=cortex_a7"] } };
  return [...whole, [NNRT_DELEGATE, armv7]];
}

/** Bun gets the source only because it builds no git dependency. A release has the build, which loads faster. */
function withoutBun(paths: object): object {
  return JSON.parse(JSON.stringify(paths, (condition, target) => (condition === "bun" ? undefined : target)));
}

/** Its scripts are a checkout's, and would build over what is packed here. */
function stageSources(folder: string): void {
  const {
    scripts: _,
    devDependencies: __,
    allowScripts: ___,
    ...manifest
  } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  for (const map of ["exports", "imports"]) manifest[map] = withoutBun(manifest[map]);
  writeFileSync(join(folder, "package.json"), `${JSON.stringify(manifest, null, 2)}\n`);
  for (const part of ["README.md", "LICENSE", ...manifest.files])
    if (part !== "prebuilt") cpSync(join(root, part), join(folder, part), { recursive: true });
}

const stage = mkdtempSync(join(tmpdir(), "tenon-release-"));
process.on("exit", () => rmSync(stage, { recursive: true, force: true }));
execFileSync(process.execPath, ["scripts/build.ts"], quietly);
stageSources(stage);

await addAllPrebuilt(stage, partsFor(installZig()));

const destination = resolve(process.env.INIT_CWD ?? "", process.argv[2] ?? "");
const name = execFileSync("npm", ["pack", "--silent", "--pack-destination", destination], {
  cwd: stage,
  encoding: "utf8",
});
console.log(join(destination, name.trim()));
