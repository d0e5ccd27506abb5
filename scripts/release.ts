// `npm run release [-- FOLDER]`: packs Tenon with its shim for every platform, and prints the tarball's path.
// It runs on Linux, with Python and g++ for both x86-64 and arm64.
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { PLATFORMS } from "../src/base/places.ts";
import { NNRT_DELEGATE } from "../src/ffi/compile.ts";
import { root } from "./hosts.ts";
import { addAllPrebuilt, CXX_MODULES, ESSENTIALS, type Part } from "./prebuilt.ts";
import { zigTarget } from "./zig.ts";

/** Zig's C++ library is not the vendors', so the C++ modules need g++, and exist only where there is libstdc++. */
const GXX = { "linux-x64": "x86_64-linux-gnu-g++", "linux-arm64": "aarch64-linux-gnu-g++" };

function allParts(): Part[] {
  const inC = PLATFORMS.flatMap((platform) =>
    [...ESSENTIALS, NNRT_DELEGATE].map((module): Part => [module, zigTarget(platform)]),
  );
  const inCxx = Object.entries(GXX).flatMap(([platform, gxx]) =>
    CXX_MODULES.map(
      (module): Part => [module, { platform, compilers: { "C++": [gxx, "-s", "-Wall", "-Wextra", "-Werror"] } }],
    ),
  );
  return [...inC, ...inCxx, [NNRT_DELEGATE, zigTarget("linux-arm-musl")]];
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
    checkoutDependencies: ___,
    allowScripts: ____,
    ...manifest
  } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  for (const map of ["exports", "imports"]) manifest[map] = withoutBun(manifest[map]);
  writeFileSync(join(folder, "package.json"), `${JSON.stringify(manifest, null, 2)}\n`);
  for (const part of ["README.md", "LICENSE", ...manifest.files])
    if (part !== "prebuilt") cpSync(join(root, part), join(folder, part), { recursive: true });
}

const stage = mkdtempSync(join(tmpdir(), "tenon-release-"));
process.on("exit", () => rmSync(stage, { recursive: true, force: true }));
execFileSync(process.execPath, ["scripts/build.ts"], { cwd: root, stdio: ["ignore", 2, 2] });
stageSources(stage);

await addAllPrebuilt(stage, allParts());

const destination = resolve(process.env.INIT_CWD ?? "", process.argv[2] ?? "");
const name = execFileSync("npm", ["pack", "--silent", "--pack-destination", destination], {
  cwd: stage,
  encoding: "utf8",
});
console.log(join(destination, name.trim()));
