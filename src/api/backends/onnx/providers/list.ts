// What is known of ONNX Runtime's execution providers by name. A build or a plugin may have others.
import { checkOptions, checkPath, checkText, ifGiven, mapList } from "../../../../base/check.ts";
import { invalid, show } from "../../../../base/error.ts";
import type { Accelerator } from "../../descriptor.ts";
import { checkSettings } from "../../planning.ts";

/** A provider that a config names. */
export interface Provider {
  /** It is in lower case, with no "ExecutionProvider". */
  readonly name: string;
  /** A plugin has its library, and its name as the config spelt it. */
  readonly plugin?: { readonly library: string; readonly name: string } | undefined;
  readonly options: ReadonlyMap<string, string>;
}

/**
 * Each has the name that the C interface takes, and what it can drive, the usual kind first. An `accelerator` tries
 * them in this order.
 */
export const KNOWN: ReadonlyMap<string, readonly [name: string, ...drives: Accelerator[]]> = new Map(
  (
    [
      ["CPU", "cpu"],
      ["XNNPACK", "cpu"],
      ["Dnnl", "cpu"],
      ["ACL", "cpu"],
      ["ArmNN", "cpu"],
      ["CUDA", "gpu"],
      ["MIGraphX", "gpu"],
      ["ROCM", "gpu"],
      ["DML", "gpu"],
      ["CoreML", "gpu", "npu", "cpu"],
      ["WebGPU", "gpu"],
      ["TensorRT", "gpu"],
      ["NvTensorRtRtx", "gpu"],
      ["QNN", "npu", "gpu", "cpu"],
      ["OpenVINO", "cpu", "gpu", "npu"],
      ["VitisAI", "npu"],
      ["CANN", "npu"],
      ["VSINPU", "npu"],
      ["Rknpu", "npu"],
      ["Nnapi", "npu"],
    ] satisfies [string, ...Accelerator[]][]
  ).map((entry) => [entry[0].toLowerCase(), entry]),
);

export const shortName = (name: string): string => name.replace(/ExecutionProvider$/i, "").toLowerCase();

function checkProvider(entry: unknown): Provider {
  const given = checkOptions(
    typeof entry === "string" ? { name: entry } : entry,
    ["name", "library", "options"],
    "A provider",
  );
  const name = checkText(given.name, "A provider's name");
  if (!shortName(name)) throw invalid(`A provider's name must be one such as "cuda", got ${show(name)}`);
  return {
    name: shortName(name),
    plugin: ifGiven(given.library, (library) => ({ library: checkPath(library, "A provider's library"), name })),
    options: new Map(checkSettings(given.options, "", "A provider's options")),
  };
}

export function checkProviders(value: unknown): Provider[] {
  if (!Array.isArray(value) || value.length === 0)
    throw invalid(`onnx.providers must be a non-empty array, got ${show(value)}`);
  const providers = mapList(value, "onnx.providers", checkProvider);
  const cpu = providers.find(({ name }) => name === "cpu");
  if (cpu && (cpu !== providers.at(-1) || cpu.options.size > 0 || cpu.plugin))
    throw invalid('The "cpu" provider takes every node, so it can only come last, and it has no options or library');
  return providers;
}
