// The descriptor of Paddle Inference. shim/backends/paddle/ reads the options that it sends.

import { fs, path } from "../../../base/builtins.ts";
import { between, checkBoolean, checkFields } from "../../../base/check.ts";
import { TenonError } from "../../../base/error.ts";
import { onDemand } from "../../../base/on-demand.ts";
import type { BackendDescriptor, LoadPlan, LoadSettings, Pairs } from "../descriptor.ts";
import {
  attemptsOn,
  briefSpinEnvironment,
  checkPrecision,
  pairsOf,
  repeated,
  threadsBySize,
  unsupported,
} from "../planning.ts";
import { inputsThatMayBeEmpty, isRightOnOneDnn, oneDnnGuards } from "./guards.ts";
import { readPaddleJson } from "./json.ts";
import { type PaddleProgram, type PaddleVariable, readPaddleProgram } from "./program.ts";
import { repairPaddleJson } from "./repairs.ts";

/**
 * The options of Paddle Inference. They go under `paddle` in a config.
 *
 * - Besides a `.pdiparams`, Tenon finds weights that have a file each, and the older pairs `__model__` with
 *   `__params__` and `model` with `params`.
 * - Inputs and outputs cannot be `int16`, complex or strings, and an input cannot carry sequence lengths (LoD).
 * - A model that writes to one of its weights is `stateful`.
 * - For Paddle and Paddle Lite, Tenon sets `KMP_BLOCKTIME=1` unless you have set it. Their threads would otherwise spin
 *   for 200 ms after each run.
 */
export interface PaddleOptions {
  /** False runs the graph as it was saved, with no fusing. */
  optimize?: boolean;
  /** Whether to use oneDNN's faster kernels. By default an x86 CPU does, unless they would get the model wrong. */
  oneDnn?: boolean;
  /** The CUDA device to use with `accelerator: "gpu"`. The default is 0. */
  gpuIndex?: number;
}

const GPU_PRECISIONS = { float32: 0, float16: 2, bfloat16: 3 };
/** The operators that need their inputs' sequence lengths. A model with none of them runs without. */
const READS_LOD = /seq|lod|lstm|gru|crf|ctc|roi|beam_search|row_conv|edit_distance|match_matrix|var_conv|pyramid_hash/;

const namesOf = (variables: readonly PaddleVariable[]) => variables.map(({ name }) => name);

function portsOf({ inputs, outputs, state, operators }: PaddleProgram): Pairs {
  const textOf = ({ type, dims, name }: PaddleVariable) => `${type}\n${dims.join(" ")}\n${name}`;
  const needingLod = [...operators].some((name) => READS_LOD.test(name)) ? inputs.filter(({ hasLod }) => hasLod) : [];
  return [
    ...repeated("input", inputs.map(textOf)),
    ...repeated("output", outputs.map(textOf)),
    ...repeated("state", state.map(textOf)),
    ...repeated("lod", namesOf(needingLod)),
  ];
}

/** Paddle's first format has a file for each weight, beside the program and under the weight's name. */
function fileNamesOf({ weights }: PaddleProgram): string[] {
  const names = namesOf(weights).sort();
  return names.map((name) => path().basename(name));
}

function findLooseWeights(contents: PaddleProgram, program: string | undefined): string[] {
  const { dirname, extname, join } = path();
  const names = fileNamesOf(contents);
  const files = program === undefined ? [] : names.map((name) => join(dirname(program), name));
  const missing = files.filter((file) => !fs().existsSync(file));
  if (missing.length < names.length && files.length > 0) {
    if (missing.length === 0) return files;
    throw new TenonError("INVALID_MODEL", `it has a file for each weight, and there is no ${missing[0]}`);
  }
  const where = program
    ? `there is no ${program.slice(0, program.length - extname(program).length)}.pdiparams`
    : "none was given";
  throw new TenonError(
    "INVALID_MODEL",
    `its weights are in a .pdiparams file, and ${where}. Give both files as a pair`,
  );
}

const programIn = (file: string, isJson: boolean) =>
  (isJson ? readPaddleJson : readPaddleProgram)(fs().readFileSync(file));

export function looseWeightsBeside(file: string, isJson: boolean): string[] {
  return findLooseWeights(programIn(file, isJson), file);
}

export function nameLooseWeights(file: string, isJson: boolean): string[] {
  return fileNamesOf(programIn(file, isJson));
}

function inspect(bytes: Uint8Array, { format, paths, options, accelerator }: LoadSettings<PaddleOptions>) {
  const isJson = format === "paddle-json";
  const program = isJson ? readPaddleJson(bytes) : readPaddleProgram(bytes);
  const weights = program.weights.length;
  const loose = weights > 0 && paths.length === 1 ? findLooseWeights(program, paths[0]) : [];
  const { oneDnn = process.arch === "x64" && accelerator !== "gpu" && isRightOnOneDnn(program, isJson) } = options;
  const repaired = isJson ? repairPaddleJson(bytes, program, oneDnn) : undefined;
  const { outputs } = repaired ? readPaddleJson(repaired) : program;
  return {
    bytes: repaired,
    options: [
      ...pairsOf({ json: Number(isJson), onednn: Number(oneDnn), weights }),
      ...portsOf(program),
      ...repeated("may-be-empty", inputsThatMayBeEmpty(program)),
      ...repeated("fetch", namesOf(outputs)),
      ...repeated("operator", isJson ? [...program.operators] : []),
      ...repeated("weight-file", loose),
      ...(oneDnn ? oneDnnGuards(program, isJson) : []),
    ],
  };
}

function plan(settings: LoadSettings<PaddleOptions>): LoadPlan {
  const { precision = "float32", accelerator, paths, format } = settings;
  const { optimize = true, gpuIndex = 0 } = settings.options;
  if (accelerator !== "gpu") checkPrecision(settings, [], " on the CPU");
  if (settings.options.gpuIndex !== undefined && accelerator !== "gpu")
    throw unsupported(settings, "take paddle.gpuIndex off a GPU");
  if (settings.options.oneDnn && accelerator === "gpu") throw unsupported(settings, "take paddle.oneDnn on a GPU");
  const inMemory = format === "paddle" && paths.includes(undefined);
  const threads = accelerator === "gpu" ? settings.threads : threadsBySize(settings);
  const common = { threads, optimize: Number(optimize) };
  return {
    attempts: attemptsOn(settings, () =>
      pairsOf({ ...common, ...(accelerator === "gpu" && { gpu: gpuIndex, precision: GPU_PRECISIONS[precision] }) }),
    ),
    threads: { count: threads ?? 1, isPerCaller: true },
    inMemory: [inMemory, inMemory],
    inspect: (bytes) => inspect(bytes, settings),
  };
}

export const descriptor: BackendDescriptor<PaddleOptions> = {
  title: "Paddle Inference",
  libraryPattern: /^libpaddle_inference\.so$/,
  libraries: ["libpaddle_inference.so"],
  recipes: onDemand(import.meta.url, () => require("./recipes.ts").recipes),
  environment: briefSpinEnvironment,
  // Paddle can crash on an input so small that a tensor inside is empty, and `resizeInput` allows that of any model.
  isFragile: true,
  takesAnyMemory: true,
  checkOptions: (value) =>
    checkFields<PaddleOptions>(value, "paddle", {
      optimize: checkBoolean,
      oneDnn: checkBoolean,
      gpuIndex: between(0, 63),
    }),
  plan,
};
