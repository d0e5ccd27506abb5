// ONNX Runtime's own options, and their checks.
import {
  checkBoolean,
  checkChoice,
  checkInteger,
  checkOptions,
  checkPath,
  checkRecord,
  checkText,
  ifGiven,
  mapList,
} from "../../../base/check.ts";
import { invalid, show } from "../../../base/error.ts";
import type { Pairs } from "../descriptor.ts";
import { checkSettings, type Settings } from "../planning.ts";
import { checkProviders, type Provider } from "./providers/list.ts";

/**
 * The options of ONNX Runtime. They go under `onnx` in a config.
 *
 * - Complex, 8-bit float, 4-bit and sparse values work inside a model, but not as its inputs or outputs. String outputs
 *   must be UTF-8.
 * - Before 1.24, a scalar is reported with no shape, so feed it a `Tensor`. Before 1.22, a load cannot be interrupted.
 *   A `Model`'s `externalData` needs 1.18.
 * - If `onnxruntime-node` starts the library first, ONNX Runtime's messages bypass Tenon's log.
 * - From 1.24 (1.31 for WebGPU), a load fails if its provider takes no node.
 * - To keep float32 on TensorRT, and on CUDA with 1.17, Tenon sets `NVIDIA_TF32_OVERRIDE=0` unless you have set it.
 * - Tenon cannot tell a software Vulkan driver from a GPU. WebGPU's warnings go straight to stderr.
 * - A plugin runs on the config's `accelerator`, or else on the first that it has of an NPU, a GPU and the CPU. If
 *   Tenon does not know the plugin, its own `options` decide its precision.
 */
export interface OnnxOptions {
  /** How much ONNX Runtime rewrites the graph as it loads. The default is "all". */
  optimization?: "none" | "basic" | "extended" | "layout" | "all";
  /**
   * The execution providers, with the most wanted first, such as `["cuda"]`. All of them must start, and the CPU takes
   * the nodes that they leave. An entry's `options` are the provider's own, and win over `precision`. An entry with a
   * `library` is a plugin, which needs ONNX Runtime 1.22 and runs as part of the process. A process has one plugin for
   * each name.
   */
  providers?: readonly (string | { name: string; library?: string; options?: Settings })[];
  /** Fixed sizes for dynamic dimensions, by name, such as `{ batch: 1 }`. A name that no input has is an error. */
  dimensions?: Readonly<Record<string, number>>;
  /**
   * The paths of libraries of custom operators, which run as part of the process. The library of PyPI's
   * onnxruntime-extensions works as it is, but its first use needs `cc` and `readelf`. In Python,
   * `onnxruntime_extensions.get_library_path()` gives its path.
   */
  customOps?: readonly string[];
  /**
   * True reads external data from its files as it is needed, which loads faster. The files must then not change while
   * the model is open. By default the weights are copied as the model loads.
   */
  mapWeights?: boolean;
  /** False gives memory back after each run, at some cost in speed. */
  arena?: boolean;
  /** False stops ONNX Runtime from planning a run's memory by the previous run of the same shapes. */
  memoryPattern?: boolean;
  /** ONNX Runtime's session configuration entries, such as `{ "session.intra_op.allow_spinning": 0 }`. */
  config?: Settings;
}

export interface CheckedOptions {
  providers: Provider[] | undefined;
  /** The names that the model must have among its inputs' dimensions. */
  dimensionNames: string[];
  mapsWeights: boolean;
  pairs: Pairs;
}

export function checkOnnxOptions(value: unknown): CheckedOptions {
  const given = checkOptions(
    value,
    ["optimization", "providers", "dimensions", "customOps", "mapWeights", "arena", "memoryPattern", "config"],
    "onnx",
  );
  const pairs = checkSettings(given.config, "config.", "onnx.config");
  pairs.push([
    "optimization",
    checkChoice(given.optimization ?? "all", ["none", "basic", "extended", "layout", "all"], "onnx.optimization"),
  ]);
  if (!checkBoolean(given.arena ?? true, "onnx.arena")) pairs.push(["no-arena", ""]);
  if (!checkBoolean(given.memoryPattern ?? true, "onnx.memoryPattern")) pairs.push(["no-memory-pattern", ""]);
  if (given.customOps !== undefined && !Array.isArray(given.customOps))
    throw invalid(`onnx.customOps must be an array of paths, got ${show(given.customOps)}`);
  for (const library of mapList(given.customOps ?? [], "onnx.customOps", (entry) =>
    checkPath(entry, "Each of onnx.customOps"),
  ))
    pairs.push(["custom-ops", library]);
  const dimensions = Object.entries(checkRecord(given.dimensions ?? {}, "onnx.dimensions"));
  for (const [name, size] of dimensions) {
    const checked = checkInteger(size, 0, Number.MAX_SAFE_INTEGER, `onnx.dimensions[${show(name)}]`);
    pairs.push([`dimension.${checkText(name, "A dimension's name")}`, String(checked)]);
  }
  return {
    providers: ifGiven(given.providers, checkProviders),
    dimensionNames: dimensions.map(([name]) => name),
    mapsWeights: checkBoolean(given.mapWeights ?? false, "onnx.mapWeights"),
    pairs,
  };
}
