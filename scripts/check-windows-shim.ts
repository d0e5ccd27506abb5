// usage: node scripts/check-windows-shim.ts [WORD…]
// Checks under Wine what is particular to the shim on Windows. A word picks the checks that have it in their names.
import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { dirname, join, win32 } from "node:path";
import type { HostName } from "../src/ffi/adapter.ts";
import { prebuiltPath } from "../src/ffi/prebuilt.ts";
import { root } from "./hosts.ts";
import { unpacked } from "./unpacked.ts";
import { copyForWindows, windowsHost, windowsOnnxRuntime } from "./windows-copy.ts";
import { runUnderWine, windowsPath } from "./wine-run.ts";
import { setUpWine, WINE_VARIABLES } from "./wine-setup.ts";
import { zigTarget } from "./zig.ts";

const TIMEOUT_MS = 600_000;
const HOST_NAMES: readonly HostName[] = ["bun", "deno", "node"];
const ENDINGS = ["open", "running", "loading", "first-load", "closing", "worker-running", "worker-blocking"];
/** Deno and Node take several times as long to start under Wine, so only Bun gets every check of Workers and exit. */
const MAIN_ENDINGS = ["running", "first-load", "worker-running"];

interface Check {
  readonly host?: HostName;
  /** This is a program and its arguments: one of test/ffi for a host, or else an .exe. */
  readonly words: readonly string[];
  readonly prints?: string;
  readonly env?: Readonly<Record<string, string>>;
  /** Without this, the pinned ONNX Runtime is found. */
  readonly lacksLibrary?: true;
}

const scratch = mkdtempSync(join(tmpdir(), "tenon-windows-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));
const copy = join(scratch, "Тенон 榫 copy");

/** Windows 11 has this version there. It stays, so that every run under Wine meets it. */
function putOldRuntimeInSystem32(): void {
  const file = join(WINE_VARIABLES.WINEPREFIX, "drive_c/windows/system32/onnxruntime.dll");
  if (existsSync(file)) return;
  copyFileSync(
    join(unpacked("onnxruntime-node", "1.17.0"), "bin/napi-v3/win32/x64/onnxruntime.dll"),
    `${file}.partial`,
  );
  renameSync(`${file}.partial`, file);
}

/** This gives the Windows path of `output`. Relative paths are in the scratch folder. */
function compile(output: string, ...words: string[]): string {
  const [zig, ...flags] = zigTarget("win32-x64").compilers.C;
  execFileSync(zig, [...flags, "-O2", ...words, "-o", output], { cwd: scratch });
  return windowsPath(join(scratch, output));
}

/** Each library imports the one before it. This gives their folder. */
function buildChain(names: readonly string[]): string {
  names.forEach((name, at) => {
    const before = names[at - 1];
    const body = before ? `int ${before}(void); return ${before}();` : "return 0;";
    writeFileSync(join(scratch, `${name}.c`), `__declspec(dllexport) int ${name}(void) { ${body} }\n`);
    compile(`${name}.dll`, "-shared", `${name}.c`, ...(before ? [`${before}.lib`] : []));
  });
  return windowsPath(scratch);
}

setUpWine();
putOldRuntimeInSystem32();
await copyForWindows(copy, ["shim", "test/ffi", "test/support", "test/windows.ts", "test/fixtures/branches"]);
const onnxRuntime = windowsOnnxRuntime();
const shimFile = windowsPath(prebuiltPath(copy, undefined, "win32-x64"));
const library = windowsPath(onnxRuntime);

/** Wine's own msvcp140 stands in for that of 2017, which came without vcruntime140_1 and does not need it. */
const without = (name: string): Check => ({
  host: "bun",
  words: ["windows", "no-runtime", name],
  env: { WINEDLLOVERRIDES: `${WINE_VARIABLES.WINEDLLOVERRIDES};msvcp140=b;${name}=d` },
});

const all: Check[] = [
  { host: "node", words: ["windows", "dependencies", buildChain(["leaf", "middle", "top"])] },
  { host: "bun", words: ["windows", "fragile", compile("double.dll", "-shared", join(root, "test/support/double.c"))] },
  { host: "node", words: ["windows", "no-compiler"] },
  {
    words: [compile("thread-ends.exe", "-municode", join(root, "test/ffi/thread-ends.c")), shimFile],
    prints: "0 sessions are left",
  },
  {
    words: [compile("pipe-access.exe", "-municode", join(root, "test/ffi/pipe-access.c")), shimFile],
    prints: "private",
  },
  { host: "deno", words: ["windows", "few-permissions"] },
  { host: "deno", words: ["windows", "system32", library], lacksLibrary: true },
  without("msvcp140"),
  without("vcruntime140_1"),
  { host: "bun", words: ["workers", "barrier"], prints: "16" },
  ...HOST_NAMES.flatMap((host): Check[] => [
    { host, words: ["windows", "basics", library] },
    { host, words: ["workers", "terminate"], prints: "clean" },
    { host, words: ["exit", "unawaited", "0"], prints: "ready\n100000" },
    ...(host === "bun" ? ENDINGS : MAIN_ENDINGS).map((ending, round) => ({
      host,
      words: ["exit", ending, `${3 * round}`],
      prints: "ready",
    })),
  ]),
];

const nameOf = ({ host, words }: Check) =>
  host ? [host, ...words.filter((word) => !word.includes("\\"))].join(" ") : win32.basename(words[0], ".exe");

async function perform(check: Check): Promise<void> {
  const { host, words, prints = "passed", env } = check;
  const program = windowsPath(join(copy, "test/ffi", `${words[0]}.program.ts`));
  const command = host ? [...windowsHost(host), program, ...words.slice(1)] : words;
  const start = performance.now();
  const { status, stdout, stderr } = await runUnderWine(command, {
    cwd: mkdtempSync(join(scratch, "check-")),
    timeout: TIMEOUT_MS,
    env: {
      TENON_OFFLINE: "1",
      NODE_COMPILE_CACHE: windowsPath(join(scratch, "compile-cache")),
      TENON_CACHE_DIR: windowsPath(join(scratch, "cache")),
      ...(!check.lacksLibrary && { TENON_BACKEND_LIBRARY_DIR: windowsPath(dirname(onnxRuntime)) }),
      ...env,
    },
  });
  const summary = `${nameOf(check)} (${((performance.now() - start) / 1000).toFixed(1)} s)`;
  if (status === 0 && stdout.trim() === prints && stderr === "") return console.log(`ok  ${summary}`);
  console.log(`FAILED  ${summary} ended with ${status}\n${stdout}${stderr}`);
  process.exitCode = 1;
}

const words = process.argv.slice(2);
const chosen = all.filter((check) => words.length === 0 || words.some((word) => nameOf(check).includes(word)));
if (chosen.length === 0) throw new Error(`No check matches ${words.join(" or ")}`);
const left = chosen.values();
await Promise.all(
  Array.from({ length: availableParallelism() }, async () => {
    for (const check of left) await perform(check);
  }),
);
