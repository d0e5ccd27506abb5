// Builds ncnn from its makers' source package, since their wheel does not export the C interface.
import { fs, os, path } from "../../../base/builtins.ts";
import { execute } from "../../../base/execute.ts";
import { platformName } from "../../../base/places.ts";
import type { Task } from "../../../base/task.ts";
import { shim } from "../../../ffi/shim.ts";
import { CMAKE, commandFor, compilerFor, MAKE, PIP, processorOf, requireTools } from "../../install/build-tools.ts";
import { downloadSource } from "../../install/pypi.ts";
import type { Job, Recipe, Target } from "../../install/recipe.ts";
import { cpuHas } from "../planning.ts";
import { NCNN_LEVELS } from "./descriptor.ts";

const DATE = "20261020";
const VERSION = `1.0.${DATE}`;
const SHA256 = "ad8cdd63e9755cfa8e23b9b6d9ce46156077d80298a89e7c3ba325ffccfca200";
/** What one compiler process can need. */
const BYTES_PER_JOB = 1.5e9;

const UNUSED = [
  "BUILD_TOOLS",
  "BUILD_EXAMPLES",
  "BUILD_BENCHMARK",
  "PIXEL",
  "PIXEL_ROTATE",
  "PIXEL_AFFINE",
  "PIXEL_DRAWING",
];
const EXTENSIONS = [
  "XOP",
  "FMA4",
  "AVXVNNI",
  "AVXVNNIINT8",
  "AVXVNNIINT16",
  "AVXNECONVERT",
  "AVX512BF16",
  "AVX512FP16",
];
const BEYOND: Readonly<Record<keyof typeof NCNN_LEVELS, readonly string[]>> = {
  avx512: [...EXTENSIONS, "AVX512VNNI"],
  avx2: [...EXTENSIONS, "AVX512"],
  sse2: [...EXTENSIONS, "AVX512", "AVX"],
};

/** Kernels for every x86 CPU take several times as long to build, so a build for this machine has only its own. */
function levelFor({ isForHere, platform }: Target): keyof typeof NCNN_LEVELS | undefined {
  const levels = Object.keys(NCNN_LEVELS) as (keyof typeof NCNN_LEVELS)[];
  return isForHere && platform === "linux-x64" ? levels.find((level) => cpuHas(...NCNN_LEVELS[level])) : undefined;
}

function* configuration(job: Job): Task<string[]> {
  const level = levelFor(job);
  const off = [...UNUSED, ...(level ? ["RUNTIME_CPU", ...BEYOND[level]] : [])];
  const isCross = job.platform !== platformName();
  return [
    ...["-G", (yield* commandFor(MAKE))[0] === "ninja" ? "Ninja" : "Unix Makefiles"],
    ...[
      "-DCMAKE_BUILD_TYPE=Release",
      `-DNCNN_VERSION=${DATE}`,
      "-DNCNN_SHARED_LIB=ON",
      `-DNCNN_VULKAN=${job.gpu ? "ON" : "OFF"}`,
    ],
    ...off.map((feature) => `-DNCNN_${feature}=OFF`),
    ...(isCross ? ["-DCMAKE_SYSTEM_NAME=Linux", `-DCMAKE_SYSTEM_PROCESSOR=${processorOf(job.platform)}`] : []),
  ];
}

/** Ninja says "[12/340]", and make "[  3%]". */
function progressOf(announce: Job["announce"]): (output: string) => void {
  let announced = 0;
  return (output) => {
    for (const [, done, total = "100"] of output.matchAll(/^\[ *(\d+)(?:\/(\d+)|%)]/gm)) {
      const tenths = Math.floor((10 * Number(done)) / Number(total));
      if (tenths > announced) announce(`Building ncnn: ${(announced = tenths) * 10}%`);
    }
  };
}

function* make(job: Job): Task<void> {
  const { scratch, folder, signal, announce } = job;
  const archive = yield* downloadSource("ncnn", VERSION, SHA256, job);
  const [cc, cxx] = [yield* commandFor(compilerFor("C", job)), yield* commandFor(compilerFor("C++", job))];
  const options = { cwd: scratch, signal, env: { CC: cc.join(" "), CXX: cxx.join(" "), TMPDIR: scratch } };
  // Node 20's own count ignores a container's quota.
  const jobs = Math.max(1, Math.min(shim().tenon_usable_cpus(), Math.floor(os().totalmem() / BYTES_PER_JOB)));
  announce(`Building ncnn on ${jobs} processor${jobs === 1 ? "" : "s"}, which takes some minutes`);
  yield* execute(["cmake", "-E", "tar", "xf", archive], options);
  yield* execute(["cmake", "-S", `ncnn-${VERSION}`, "-B", "build", ...(yield* configuration(job))], options);
  yield* execute(["cmake", "--build", "build", "--parallel", String(jobs)], {
    ...options,
    onOutput: progressOf(announce),
  });
  fs().copyFileSync(path().join(scratch, "build/src/libncnn.so.1"), path().join(folder, "libncnn.so.1"));
  fs().copyFileSync(path().join(scratch, `ncnn-${VERSION}`, "LICENSE.txt"), path().join(folder, "LICENSE.txt"));
}

export const recipes: readonly Recipe[] = [
  {
    name: "ncnn",
    version: VERSION,
    licence: "BSD-3-Clause",
    platforms: ["linux-x64", "linux-arm64"],
    canBuildGpu: true,
    variant: (target) => [levelFor(target), target.gpu && "vulkan"].map((word) => (word ? `+${word}` : "")).join(""),
    checkTools: (target) => requireTools(PIP, CMAKE, MAKE, compilerFor("C", target), compilerFor("C++", target)),
    make,
  },
];
