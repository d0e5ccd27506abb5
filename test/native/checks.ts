// What scripts/sanitize.ts runs. A short run fails allocations on every backend, and the seed picks one for TSan.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { HOSTS } from "../../scripts/hosts.ts";
import { backendNamed } from "../../src/api/backends/registry.ts";
import { usualCandidates } from "../../src/api/backends/search.ts";
import { needsOf, ROWS } from "../conformance/rows.ts";
import { isPresent } from "../support/assets.ts";
import { SEED } from "../support/effort.ts";
import type { Bench, Sanitiser, Traits } from "./builds.ts";
import { GROUPS } from "./scenarios.ts";

export interface Check extends Traits {
  readonly name: string;
  readonly sanitiser: Sanitiser;
  readonly needs: readonly string[];
  /** A backend's module, which is built first. */
  readonly module?: string;
  /** `folder` is the check's own. */
  command(bench: Bench, folder: string): string[];
  env?(folder: string): Record<string, string>;
}

const [bun] = HOSTS[0].run;
const here = (file: string) => join(import.meta.dirname, file);
const TITLES = { address: "ASan", thread: "TSan" };
const MODULES = ["mnn", "paddle", "paddle-lite", "tnn"];

/** The suite's files that do most in the shim. */
const USUAL_TESTS = [
  ...["run", "invoke", "values", "double", "spikes"].map((name) => `api/interpreter/${name}`),
  ...["api/backends/onnx/growing-cache", "base/log", "shim/core/kept", "shim/kernels/image", "shim/kernels/tensor"],
];
/** ASan holds freed memory back, so the tests that measure memory cannot pass under it. */
const TESTS_THAT_CAN_RUN = "^(?!.*(memory.*flat|takes one buffer|takes two values|gives back|comes back|is emptied))";
const LONG_TESTS = [
  "api/image/aipp",
  "api/image/run",
  "api/interpreter/scheduling",
  "api/interpreter/lifecycle",
  "ffi/workers",
  "ffi/shim",
  "shim/remote/protocol",
  "conformance/remote",
  "shim/delegate/operators",
  "shim/delegate/delegate",
  "api/backends/onnx/node-cases",
  "api/backends/tflite/tflite",
  "api/backends/tflite/shapes",
  "api/backends/ncnn/ncnn",
  "api/backends/mnn/mnn",
  "api/backends/snpe/snpe",
  "api/backends/rknn/rknn",
  "api/backends/rknn/tensors",
  "api/backends/ascend/ascend",
  "api/backends/ascend/aipp",
  "api/backends/ascend/shapes",
  "api/backends/nnrt/nnrt",
];

function echoChecks(sanitiser: Sanitiser, isLong: boolean): Check[] {
  const check = (mode: string, seed: number, rounds: number): Check => ({
    name: `${TITLES[sanitiser]}, threads: ${mode}, seed ${seed}`,
    sanitiser,
    needs: [],
    findsLeaks: true,
    command: ({ threads, launcher, echo }) => [
      ...[threads, mode, String(seed), String(rounds), launcher],
      ...["init", "module", echo, "init", "library", echo],
      ...["bytes", "", here("echo.c"), "run", "", "0"],
    ],
  });
  const exits = Array.from({ length: isLong ? 40 : 4 }, (_, at) =>
    check(at % 2 ? "exit-unguarded" : "exit", SEED + 100 * at, 0),
  );
  return [check("workers", SEED, isLong ? 200 : 10), ...exits];
}

/** For the backends in C. The quantised ones do not take float32. */
function vendorChecks(isLong: boolean): Check[] {
  const rows = Object.entries(ROWS).filter(
    ([name, row]) => "fork" in row && !MODULES.includes(row.backend) && !name.includes("quantised"),
  );
  return (isLong ? rows : [rows[SEED % rows.length]]).map(([name, row]) => ({
    name: `TSan, threads: ${name}`,
    sanitiser: "thread",
    needs: needsOf(row),
    hasVendor: true,
    command: ({ threads, launcher }, folder) => [
      ...[threads, "workers", String(SEED), isLong ? "2" : "1", launcher],
      ...JSON.parse(execFileSync(bun, [here("recipe.ts"), name, folder], { encoding: "utf8" })),
    ],
  }));
}

/** ASan's dlopen loses its caller's RUNPATH, by which Paddle and Paddle Lite find MKL. */
function pathToMkl(backends: readonly string[]): Record<string, string> {
  const folders = backends
    .filter((name) => name.startsWith("paddle"))
    .flatMap((name) => [...usualCandidates(backendNamed(name))].filter(({ problem }) => !problem))
    .flatMap(({ path }) => [join(path, "../libs"), join(path, "../../libs")])
    .filter((folder) => isAbsolute(folder) && existsSync(join(folder, "libmklml_intel.so")));
  return folders.length > 0 ? { LD_LIBRARY_PATH: folders.join(":") } : {};
}

/** TNN has no package, so its absence is not worth a skip. */
function allocationChecks(isLong: boolean): Check[] {
  return Object.entries(GROUPS)
    .filter(([, { needs, isVariant }]) => (isLong || !isVariant) && (!needs.includes("tnn") || isPresent("tnn")))
    .map(([group, { needs }]) => ({
      name: `ASan, allocations: ${group}`,
      sanitiser: "address",
      needs,
      module: needs.find((name: string) => MODULES.includes(name)),
      findsLeaks: true,
      command: () => [bun, here("fail-allocations.ts"), group],
      env: (folder) => ({
        TENON_TEST_FAULTS: join(folder, "faults"),
        TENON_TEST_EFFORT: isLong ? "2" : "1",
        ...pathToMkl(needs),
      }),
    }));
}

function testChecks(isLong: boolean): Check[] {
  return [...USUAL_TESTS, ...(isLong ? LONG_TESTS : [])].map((file) => ({
    name: `ASan, tests: ${file}`,
    sanitiser: "address",
    needs: ["onnx"],
    command: () => [
      bun,
      "test",
      "--timeout=600000",
      "--only-failures",
      "-t",
      TESTS_THAT_CAN_RUN,
      `./test/${file}.test.ts`,
    ],
    env: () => ({ TENON_TEST_EFFORT: isLong ? "1" : "0.25", ...pathToMkl(MODULES) }),
  }));
}

export const checksFor = (isLong: boolean): Check[] => [
  ...allocationChecks(isLong),
  ...testChecks(isLong),
  ...echoChecks("address", isLong),
  ...echoChecks("thread", isLong),
  ...vendorChecks(isLong),
];
