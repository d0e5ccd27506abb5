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

/** ONNX Runtime's own options. */
export interface OnnxOptions {
  /** How much the graph is rewritten as it loads; "all" by default. */
  optimization?: "none" | "basic" | "extended" | "layout" | "all";
  /**
   * Execution providers, the most wanted first, such as "cuda". The CPU takes the nodes that they leave.
   * One with a `library` is a plugin, which runs as part of the process.
   */
  providers?: readonly (string | { name: string; library?: string; options?: Settings })[];
  /** Fixed sizes for dynamic dimensions, by name. */
  dimensions?: Readonly<Record<string, number>>;
  /** Libraries of custom operators, such as that of onnxruntime-extensions. They run as part of the process. */
  customOps?: readonly string[];
  /** Reads external data from its files as it is needed, which loads faster. The files must then never change. */
  mapWeights?: boolean;
  /** False gives memory back after each run, at some cost in speed. */
  arena?: boolean;
  memoryPattern?: boolean;
  /** Session configuration entries, such as "session.intra_op.allow_spinning". */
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
