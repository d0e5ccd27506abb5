// The descriptor of Paddle Inference. shim/modules/paddle.cc reads the options that it sends.
import { between, checkBoolean, checkFields } from "../../../base/check.ts";
import type { BackendDescriptor, LoadPlan, LoadSettings } from "../descriptor.ts";
import { attemptsOn, checkPrecision, pairsOf, unsupported } from "../planning.ts";
import { readPaddlePorts } from "./paddle-program.ts";

/** Paddle Inference's own options. */
export interface PaddleOptions {
  /** False runs the graph as it was saved, with no fusing. */
  optimize?: boolean;
  /** False keeps oneDNN's kernels, which are several times faster, off an x86 CPU. */
  oneDnn?: boolean;
  /** Which CUDA device is the GPU; 0 by default. */
  gpuIndex?: number;
}

const GPU_PRECISIONS = { float32: 0, float16: 2, bfloat16: 3 };

function plan(settings: LoadSettings<PaddleOptions>): LoadPlan {
  const { threads, precision = "float32", accelerator, paths, format } = settings;
  const { optimize = true, oneDnn = process.arch === "x64", gpuIndex = 0 } = settings.options;
  if (accelerator !== "gpu") checkPrecision(settings, [], " on the CPU");
  if (settings.options.gpuIndex !== undefined && accelerator !== "gpu")
    throw unsupported(settings, "take paddle.gpuIndex off a GPU");
  const inMemory = paths.includes(undefined);
  if (inMemory && format === "paddle-json")
    throw unsupported(settings, "read a Paddle 3 model from memory; give it the files' paths");
  const common = { threads, optimize: Number(optimize), onednn: Number(oneDnn) };
  return {
    attempts: attemptsOn(settings, () =>
      pairsOf({ ...common, ...(accelerator === "gpu" && { gpu: gpuIndex, precision: GPU_PRECISIONS[precision] }) }),
    ),
    inMemory: [inMemory, inMemory],
    inspect(bytes) {
      if (format === "paddle") readPaddlePorts(bytes);
      return {};
    },
  };
}

export const paddle: BackendDescriptor<PaddleOptions> = {
  name: "paddle",
  title: "Paddle Inference",
  module: true,
  libraryPattern: /^libpaddle_inference\.so$/,
  systemNames: ["libpaddle_inference.so"],
  isInstallable: true,
  takesAnyMemory: true,
  checkOptions: (value) =>
    checkFields<PaddleOptions>(value, "paddle", {
      optimize: checkBoolean,
      oneDnn: checkBoolean,
      gpuIndex: between(0, 63),
    }),
  plan,
};
