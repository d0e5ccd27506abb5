// `node scripts/check-compilers.ts`: compiles what no other check does, and runs none of it.
//   macOS  The C of the tests, the examples and the benchmarks. The release builds the shim and its modules.
//   GCC 9  The shim and its modules, as Ubuntu 20.04 and JetPack 5 compile them. It needs micromamba.
import { execFile, execFileSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { cacheFolder } from "../src/base/places.ts";
import { COMPILERS } from "../src/ffi/compile.ts";
import { root } from "./hosts.ts";
import { installZig } from "./zig.ts";

const GCC = "9.5.0";
/** The release is built for the same. */
const GLIBC = "2.28";
const STRICT = ["-Wall", "-Wextra", "-Werror", "-Ishim"];
/** These are the sanitisers' programs, a double that is preloaded into glibc, and peers that seal shared memory. */
const ONLY_FOR_LINUX = [
  ":!test/native",
  ":!test/shim/remote/xnu.c",
  ":!test/support/raw-client.c",
  ":!test/fuzz/parsers/replay.c",
];
/** The bridge needs its vendor's headers. */
const NOT_FOR_GCC = [":!shim/core/windows", ":!shim/backends/mindspore/bridge"];

function tracked(...patterns: string[]): string[] {
  const files = execFileSync("git", ["ls-files", "-z", ...patterns], { cwd: root, encoding: "utf8" });
  if (!files) throw new Error(`No file matches ${patterns.join(" ")}`);
  return files.split("\0").slice(0, -1);
}

/** This gives what each of its programs' paths starts with. */
function installGcc(): string {
  const folder = join(cacheFolder(), `gcc-${GCC}-glibc-${GLIBC}`);
  const mark = join(folder, "installed");
  if (!existsSync(mark)) {
    const packages = [`gxx_impl_linux-64=${GCC}`, `sysroot_linux-64=${GLIBC}`];
    const flags = ["--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix", folder];
    execFileSync("micromamba", ["create", ...flags, ...packages], { stdio: ["ignore", 2, 2] });
    writeFileSync(mark, "");
  }
  return join(folder, "bin", "x86_64-conda-linux-gnu-");
}

/** `zig cc` cannot stop at the syntax, and so its clang is called with its headers. */
function forMacOs(): string[][] {
  const zig = installZig();
  const headers = ["include", "libc/include/any-darwin-any"].map(
    (folder) => `-isystem${join(dirname(zig), "lib", folder)}`,
  );
  const files = tracked("*.c", ":!shim", ...ONLY_FOR_LINUX);
  return ["arm64", "x86_64"].map((processor) => [
    ...[zig, "clang", `--target=${processor}-apple-macos12`, "-nostdinc", ...headers],
    ...[COMPILERS.C.standard, ...STRICT, "-fsyntax-only", ...files],
  ]);
}

/** Only generating code shows whether an intrinsic can be used. */
function forOldGcc(): string[][] {
  const gcc = installGcc();
  const inC = [`${gcc}gcc`, COMPILERS.C.standard, ...STRICT];
  return [
    [`${gcc}g++`, COMPILERS["C++"].standard, ...STRICT, "-fsyntax-only", ...tracked("shim/*.cc", ...NOT_FOR_GCC)],
    [...inC, "-fsyntax-only", ...tracked("shim/*.c", ...NOT_FOR_GCC)],
    [...inC, "-O2", "-S", "-o", "/dev/null", "shim/kernels/avx2.c"],
  ];
}

const left = [...forOldGcc(), ...forMacOs()].values();
await Promise.all(
  Array.from({ length: availableParallelism() }, async () => {
    for (const [compiler, ...args] of left)
      await promisify(execFile)(compiler, args, { cwd: root }).catch(({ stderr, message }) => {
        console.error(`${compiler} ${args.slice(0, 2).join(" ")} failed:\n${stderr || message}`);
        process.exitCode = 1;
      });
  }),
);
