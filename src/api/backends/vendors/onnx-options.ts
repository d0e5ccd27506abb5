// ONNX Runtime's own options, and the pairs that shim/backends/onnx/options.c reads.
import {
  between,
  type Check,
  checkBoolean,
  checkChoice,
  checkInteger,
  checkOptions,
  checkPath,
  checkRecord,
  checkText,
  ifGiven,
} from "../../../base/check.ts";
import { invalid, show } from "../../../base/error.ts";
import type { Accelerator, Pairs } from "../descriptor.ts";
import { checkSettings, pairsOf, type Settings } from "../planning.ts";

/** ONNX Runtime's own options. */
export interface OnnxOptions {
  /** How much the graph is rewritten as it loads; "all" by default. */
  optimization?: "none" | "basic" | "extended" | "layout" | "all";
  /** Execution providers, the most wanted first, such as "cuda". The CPU takes the nodes that they leave. */
  providers?: readonly (string | { name: string; options?: Settings })[];
  /** Fixed sizes for dynamic dimensions, by name. */
  dimensions?: Readonly<Record<string, number>>;
  /** False gives memory back after each run, at some cost in speed. */
  arena?: boolean;
  memoryPattern?: boolean;
  /** Session configuration entries, such as "session.intra_op.allow_spinning". */
  config?: Settings;
  /** Runs a graph's independent branches at the same time, on `interOpThreads` threads. */
  parallel?: boolean;
  interOpThreads?: number;
  /** A file to save the model to, as it is after optimisation. */
  saveOptimized?: string;
  /** The start of the path of a trace of every run, which is written as the model closes. */
  profile?: string;
  /** Goes before this model's messages in the log. */
  logId?: string;
  /** The least severe message that this model gives the log, from 0 (verbose) to 4 (fatal). */
  logSeverity?: 0 | 1 | 2 | 3 | 4;
  /** Lets what the file declares as a scalar have any shape, as ONNX Runtime itself does. */
  looseScalars?: boolean;
}

export interface Provider {
  name: string;
  options: Pairs;
}

export interface CheckedOptions {
  providers: Provider[] | undefined;
  pairs: Pairs;
}

/** By our name for it: the name that the C interface takes, and what it drives. GPUs are in order of preference. */
export const PROVIDERS: Readonly<Record<string, readonly [string, Accelerator]>> = {
  cpu: ["CPU", "cpu"],
  xnnpack: ["XNNPACK", "cpu"],
  cuda: ["CUDA", "gpu"],
  migraphx: ["MIGraphX", "gpu"],
  dml: ["DML", "gpu"],
  coreml: ["CoreML", "gpu"],
  webgpu: ["WebGPU", "gpu"],
  tensorrt: ["TensorRT", "gpu"],
  qnn: ["QNN", "npu"],
};
export const PROVIDER_NAMES: readonly string[] = Object.keys(PROVIDERS);

function checkProviders(value: unknown): Provider[] {
  if (!Array.isArray(value) || value.length === 0)
    throw invalid(`onnx.providers must be a non-empty array, got ${show(value)}`);
  const providers = Array.from(value, (entry) => {
    const { name, options } = checkOptions(
      typeof entry === "string" ? { name: entry } : entry,
      ["name", "options"],
      "A provider",
    );
    return {
      name: checkChoice(name, PROVIDER_NAMES, "A provider"),
      options: checkSettings(options, "provider.", "A provider's options"),
    };
  });
  const cpu = providers.findIndex(({ name }) => name === "cpu");
  if (cpu >= 0 && (cpu < providers.length - 1 || providers[cpu].options.length > 0)) {
    throw invalid('The "cpu" provider takes every node, so it can only come last, and it has no options');
  }
  return providers;
}

/** Absolute, since a service has another working directory. It may end in a slash. */
function checkPrefix(value: unknown, what: string): string {
  return checkPath(`${checkText(value, what)}_`, what).slice(0, -1);
}

/** Options that are one pair each: its key, and the check of its value. */
const SIMPLE: Readonly<Record<string, readonly [key: string, check: Check<string | number | boolean>]>> = {
  parallel: ["parallel", checkBoolean],
  interOpThreads: ["inter-op-threads", between(1, 1024)],
  // By this name, an encrypted model refuses it.
  saveOptimized: ["optimized_model", checkPath],
  profile: ["profile", checkPrefix],
  logId: ["log-id", checkText],
  logSeverity: ["log-severity", between(0, 4)],
  looseScalars: ["loose-scalars", checkBoolean],
};

export function checkOnnxOptions(value: unknown): CheckedOptions {
  const given = checkOptions(
    value,
    ["optimization", "providers", "dimensions", "arena", "memoryPattern", "config", ...Object.keys(SIMPLE)],
    "onnx",
  );
  const pairs = checkSettings(given.config, "config.", "onnx.config");
  pairs.push([
    "optimization",
    checkChoice(given.optimization ?? "all", ["none", "basic", "extended", "layout", "all"], "onnx.optimization"),
  ]);
  if (!checkBoolean(given.arena ?? true, "onnx.arena")) pairs.push(["no-arena", ""]);
  if (!checkBoolean(given.memoryPattern ?? true, "onnx.memoryPattern")) pairs.push(["no-memory-pattern", ""]);
  for (const [name, size] of Object.entries(checkRecord(given.dimensions ?? {}, "onnx.dimensions"))) {
    const checked = checkInteger(size, 0, Number.MAX_SAFE_INTEGER, `onnx.dimensions[${show(name)}]`);
    pairs.push([`dimension.${checkText(name, "A dimension's name")}`, String(checked)]);
  }
  for (const [name, [key, check]] of Object.entries(SIMPLE))
    pairs.push(...pairsOf({ [key]: ifGiven(given[name], (option) => check(option, `onnx.${name}`)) }));
  return { providers: ifGiven(given.providers, checkProviders), pairs };
}
