// Apple's Core ML. A model in its default format, NeuralNetwork, is computed in float16, and one in its other format,
// MLProgram, keeps its types. The Neural Engine has only float16.
import { show } from "../../../../base/error.ts";
import type { Accelerator } from "../../descriptor.ts";
import { unsupported } from "../../planning.ts";
import type { SetUp, Wish } from "./setup.ts";

const UNITS = { cpu: "CPUOnly", gpu: "CPUAndGPU", npu: "CPUAndNeuralEngine", dsp: "CPUAndNeuralEngine" } as const;

/** Each flag of the older interface stands for an option's value, from a release on. */
export const COREML_FLAGS: readonly (readonly [flag: number, key: string, value: string, since: number])[] = [
  [0x01, "MLComputeUnits", UNITS.cpu, 17],
  [0x02, "EnableOnSubgraphs", "1", 17],
  [0x04, "MLComputeUnits", UNITS.npu, 17],
  [0x08, "RequireStaticInputShapes", "1", 17],
  [0x10, "ModelFormat", "MLProgram", 18],
  [0x20, "MLComputeUnits", UNITS.gpu, 20],
];

/** No flag is needed for these. */
export const COREML_WITHOUT_FLAGS: Readonly<Record<string, string>> = {
  MLComputeUnits: "ALL",
  ModelFormat: "NeuralNetwork",
  EnableOnSubgraphs: "0",
  RequireStaticInputShapes: "0",
};

function flagsFor(options: Record<string, string>, { release, settings }: Wish): number {
  return Object.entries(options).reduce((flags, [key, value]) => {
    if (COREML_WITHOUT_FLAGS[key] === value) return flags;
    const [flag = 0, , , since = 21] = COREML_FLAGS.find((known) => known[1] === key && known[2] === value) ?? [];
    if (release >= since) return flags | flag;
    const what = `set Core ML's ${key} to ${show(value)} before 1.${since}, and this is ${settings.version}`;
    const advice = key === "ModelFormat" ? '. Its other format is for precision: "float16"' : "";
    throw unsupported(settings, what + advice);
  }, 0);
}

function formatFor({ precision, options, settings }: Wish, accelerator: Accelerator): string {
  // NeuralNetwork takes no node that is already in float16.
  if (settings.outline?.hasFloat16) return "MLProgram";
  if (precision === "float16") return "NeuralNetwork";
  if (accelerator !== "npu") return "MLProgram";
  if (options.has("MLComputeUnits") && precision === undefined) return "NeuralNetwork";
  throw unsupported(
    settings,
    'compute in float32 on the Neural Engine, which has only float16. Pass precision: "float16", or use the gpu',
  );
}

export const coreml: SetUp = (wish) => {
  const { options, release } = wish;
  const units = options.get("MLComputeUnits") ?? UNITS[wish.accelerator];
  const accelerator = units === UNITS.cpu ? "cpu" : units === UNITS.npu ? "npu" : "gpu";
  const defaults = {
    // Before 1.20 the GPU cannot be asked for. Only the Neural Engine could take its place, and only in float16.
    MLComputeUnits: release < 20 && accelerator === "gpu" ? "ALL" : units,
    ModelFormat: options.get("ModelFormat") ?? formatFor(wish, accelerator),
  };
  // Core ML's CPU stays in float32.
  const lower = accelerator === "cpu" ? [] : (["float16"] as const);
  if (release < 21)
    return { accelerator, lower, argument: flagsFor({ ...defaults, ...Object.fromEntries(options) }, wish) };
  const cache = (folder: string) => ({ ModelCacheDirectory: folder });
  return { accelerator, lower, defaults, cache: options.has("ModelCacheDirectory") ? undefined : cache };
};
