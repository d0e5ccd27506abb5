// The descriptor of Paddle Lite. shim/backends/paddle-lite/ reads the options that it sends.

import { checkFields, oneOf } from "../../../base/check.ts";
import { onDemand } from "../../../base/on-demand.ts";
import { cacheAs } from "../cache-option.ts";
import type { BackendDescriptor, LoadPlan, LoadSettings } from "../descriptor.ts";
import { briefSpinEnvironment, checkPrecision, devicesFor, pairsOf, threadsBySize, unsupported } from "../planning.ts";

const POWER_MODES = { high: 0, low: 1, full: 2, unbound: 3 };
const OPENCL_PRECISIONS = { float32: 1, float16: 2 };

/**
 * The options of Paddle Lite. They go under `"paddle-lite"` in a config.
 *
 * - On x86, each of the last four sizes of input has its own copy of the weights. If a size depends on an input's
 *   values, every run costs a load.
 * - Version 2.12 has no scalars, so a full reduction gives the shape `[1]`. Tenon refuses the operators that it cannot
 *   run, such as NHWC convolutions and those that need sequence lengths.
 * - With `implementation: "local"`, OpenCL is refused, and all models do their matrix products with the `threads` of
 *   the last one to load.
 */
export interface PaddleLiteOptions {
  /**
   * Binds threads to an Arm CPU's big cores ("high"), its little ones ("low") or all ("full"). The default follows a
   * manager's `frequency`, and is otherwise "unbound".
   */
  powerMode?: keyof typeof POWER_MODES;
}

function plan(settings: LoadSettings<PaddleLiteOptions>): LoadPlan {
  const { threads, accelerator, precision, options, frequency = "medium" } = settings;
  checkPrecision(settings, accelerator === "gpu" ? ["float16"] : [], ", which is chosen when a model is converted");
  if (options.powerMode && options.powerMode !== "unbound" && process.arch !== "arm64")
    throw unsupported(settings, "bind threads by powerMode off an Arm CPU");
  const opencl = OPENCL_PRECISIONS[precision === "float16" ? precision : "float32"];
  const hinted = process.arch === "arm64" && frequency !== "medium" ? frequency : "unbound";
  // A file is converted for one device.
  const attempts = (accelerator ? devicesFor(settings) : settings.devices).map((device) => {
    const pairs = pairsOf({
      // Arm keeps the vendor's one thread, because it has no package with which the tests could check more.
      threads: process.arch === "x64" && device.accelerator === "cpu" ? threadsBySize(settings) : threads,
      power: POWER_MODES[options.powerMode ?? hinted],
      opencl: device.accelerator === "gpu" && opencl,
    });
    if (device.accelerator === "cpu") return { device, options: pairs };
    // Each thread has an OpenCL context of its own, which ends with it.
    return { device, options: pairs, isBoundToThread: true, cache: cacheAs("cache", pairs) };
  });
  return { attempts, threads: { count: threadsBySize(settings), isPerCaller: true }, inMemory: [true] };
}

export const descriptor: BackendDescriptor<PaddleLiteOptions> = {
  title: "Paddle Lite",
  libraryPattern: /^libpaddle_(light|full)_api_shared\.so$/,
  libraries: ["libpaddle_light_api_shared.so", "libpaddle_full_api_shared.so"],
  recipes: onDemand(import.meta.url, () => require("./recipes.ts").recipes),
  environment: briefSpinEnvironment,
  isFragile: true,
  takesAnyMemory: true,
  checkOptions: (value) => checkFields<PaddleLiteOptions>(value, "paddle-lite", { powerMode: oneOf(POWER_MODES) }),
  plan,
};
