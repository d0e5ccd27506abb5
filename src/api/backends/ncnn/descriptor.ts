// The descriptor of ncnn. shim/backends/ncnn/ reads the options that it sends.

import { between, checkBoolean, checkFields, checkText, listOf } from "../../../base/check.ts";
import { onDemand } from "../../../base/on-demand.ts";
import { decodeText } from "../../../base/text.ts";
import { cacheAs } from "../cache-option.ts";
import type { BackendDescriptor, LoadPlan, LoadSettings, Pairs } from "../descriptor.ts";
import {
  attemptsOn,
  checkFloat16,
  cpuHas,
  isTiny,
  pairsOf,
  sharingPairs,
  threadsOrLimit,
  unsupported,
} from "../planning.ts";
import type { Candidate } from "../search.ts";
import { isBinaryParam, textOfBinaryParam } from "./binary.ts";
import { type ParamPort, readParam } from "./param.ts";

/**
 * The options of ncnn. They go under `ncnn` in a config.
 *
 * - Tensors are float32, or int32 where a layer such as `Embed` reads integers. A `.param.bin` file has no names, so
 *   its tensors are called `"0"`, `"1"` and so on.
 * - A detector's layer takes only a batch of 1. If it finds nothing, its output has the shape `[1, 0]`.
 * - An attention layer's cache is two inputs and two outputs of `[1, heads, length, width]`. Start with a length of 0,
 *   and feed the outputs back.
 * - A model is isolated by default if it has `ROIAlign`, or a type of layer that only your build of ncnn has.
 * - With `precision: "bfloat16"`, an int8 blob cannot be an output, and a few layers stay in float32.
 * - Tenon cannot notice a `.param` that was cut inside the settings of its last line.
 */
export interface NcnnOptions {
  /** The blobs to give as outputs, which may be inner ones. The default is every blob that no layer reads. */
  outputs?: readonly string[];
  /** True accepts a .bin file that is longer than the layers need, as it is after layers were cut from the .param. */
  allowUnusedWeights?: boolean;
  /** False turns off Winograd convolution. */
  winograd?: boolean;
  /** False turns off convolution by matrix product. */
  sgemm?: boolean;
  /** False turns off the layout that interleaves channels for SIMD. */
  packing?: boolean;
  /** The Vulkan device to use with `accelerator: "gpu"`. By default ncnn chooses. */
  gpuIndex?: number;
}

/** What a build for one x86 machine needs of its CPU, by the word in its folder's name. The best is first. */
export const NCNN_LEVELS = {
  avx512: ["avx512f", "avx512cd", "avx512bw", "avx512dq", "avx512vl"],
  avx2: ["avx2", "fma", "f16c"],
  sse2: ["sse2"],
} as const;

/** A cache can outlive its machine, and a build for a better CPU would crash this one. */
function* arrange(candidates: Iterable<Candidate>): Generator<Candidate> {
  for (const candidate of candidates) {
    const level = /\/ncnn-[\d.]+\+(avx512|avx2)\b[^/]*\/[^/]+$/.exec(candidate.path)?.[1] as
      | "avx512"
      | "avx2"
      | undefined;
    yield level && !cpuHas(...NCNN_LEVELS[level])
      ? { ...candidate, problem: `it needs a CPU with ${level}` }
      : candidate;
  }
}

function switches({ precision = "float32", options }: LoadSettings<NcnnOptions>): Pairs {
  const flag = (value: boolean | undefined) => (value === undefined ? undefined : Number(value));
  // ncnn's own default is float16 wherever it can.
  const halves = ["storage", "packed", "arithmetic"].map((use): Pairs[number] =>
    precision === "float16" ? [`set.fp16_${use}`, "1"] : [`prefer.fp16_${use}`, "0"],
  );
  return halves.concat(
    pairsOf({
      "set.bf16_storage": precision === "bfloat16",
      "set.winograd_convolution": flag(options.winograd),
      "set.sgemm_convolution": flag(options.sgemm),
      "set.packing_layout": flag(options.packing),
      "allow-unused-weights": options.allowUnusedWeights,
    }),
  );
}

function portPairs(role: string, ports: readonly ParamPort[]): Pairs {
  return ports.flatMap(({ name, blob, dtype }) => pairsOf({ [role]: name, blob, dtype }));
}

function plan(settings: LoadSettings<NcnnOptions>): LoadPlan {
  const { outputs, gpuIndex } = settings.options;
  if (settings.precision !== "bfloat16") checkFloat16(settings);
  if (gpuIndex !== undefined && settings.accelerator !== "gpu")
    throw unsupported(settings, "take ncnn.gpuIndex off a GPU");
  const threads = isTiny(settings) ? (settings.threads ?? 1) : threadsOrLimit(settings);
  return {
    attempts: attemptsOn(settings, (device) => [
      ...pairsOf({ threads }),
      ...sharingPairs(settings, device),
      ...switches(settings),
      ...pairsOf(device.accelerator === "gpu" ? { "set.vulkan_compute": 1, gpu: gpuIndex } : {}),
    ]).map((each) => ({
      ...each,
      cache: each.device.accelerator === "gpu" ? cacheAs("cache", each.options) : undefined,
    })),
    threads: { count: threads ?? settings.processors, isPerCaller: true },
    inMemory: [true, true],
    inspect(bytes) {
      const param = readParam(isBinaryParam(bytes) ? textOfBinaryParam(bytes) : decodeText(bytes), outputs);
      return {
        bytes: new TextEncoder().encode(param.text),
        options: [...portPairs("input", param.inputs), ...portPairs("output", param.outputs)],
      };
    },
  };
}

export const descriptor: BackendDescriptor<NcnnOptions> = {
  title: "ncnn",
  libraryPattern: /^libncnn(\.so(\.\d+)*|(\.\d+)*\.dylib)$/,
  libraries: ["libncnn.so.1", "libncnn.so"],
  arrange,
  recipes: onDemand(import.meta.url, () => require("./recipes.ts").recipes),
  // It copies every tensor.
  takesAnyMemory: true,
  checkOptions: (value) =>
    checkFields<NcnnOptions>(value, "ncnn", {
      outputs: listOf(checkText),
      allowUnusedWeights: checkBoolean,
      winograd: checkBoolean,
      sgemm: checkBoolean,
      packing: checkBoolean,
      gpuIndex: between(0, 63),
    }),
  plan,
};
