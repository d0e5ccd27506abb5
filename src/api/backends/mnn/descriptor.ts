// The descriptor of MNN. shim/backends/mnn/ reads the options that it sends.

import { between, checkFields, oneOf } from "../../../base/check.ts";
import { invalid } from "../../../base/error.ts";
import { onDemand } from "../../../base/on-demand.ts";
import { cacheAs } from "../cache-option.ts";
import type { BackendDescriptor, LoadPlan, LoadSettings } from "../descriptor.ts";
import { checkFloat16, deviceNamed, devicesFor, pairsOf, threadsBySize, unsupported } from "../planning.ts";

const FORWARDS = ["cpu", "cuda", "metal", "opencl", "vulkan", "opengl", "nn"] as const;
const LEVELS = { normal: 0, high: 1, low: 2 };
const PRECISIONS = { ...LEVELS, "low-bf16": 3 };
const WIDE_TUNING = 4;

/**
 * The options of MNN's ScheduleConfig and BackendConfig. They go under `mnn` in a config.
 *
 * - MNN's converter writes an open batch as 1, so an input whose first axis is 1 takes any size there.
 * - A run may leave out an input that nothing reads.
 * - Tenon checks shapes and indices, except for indices inside a branch or a loop. It refuses two things that MNN gets
 *   wrong: a negative index in `GatherND`, `GatherElements` or `ScatterElements`, and a `Where` that broadcasts its
 *   last input but not its second.
 * - Separate weights (`model.mnn.weight`) need `/proc`. Tenon cannot notice another model's weights of the same length.
 * - A model that writes to its own parameters, or has linear attention, is `stateful`.
 * - A model is isolated by default if it has control flow, divides integers by its inputs, has indices that cannot be
 *   checked before the run, or uses OpenGL.
 */
export interface MnnOptions {
  /** MNN's forward type, which is the device. The default is the first of the config's `accelerator` that starts. */
  forward?: (typeof FORWARDS)[number];
  /** The forward type for the operators that the device lacks. MNN takes only "cpu". */
  backup?: (typeof FORWARDS)[number];
  /** MNN's own hint, which a device may ignore. The default is "high". Give this or the config's `precision`. */
  precision?: keyof typeof PRECISIONS;
  /** MNN's power mode. The default follows a manager's `frequency`, and is otherwise "normal". */
  power?: keyof typeof LEVELS;
  /** MNN's memory mode. The default is "normal". */
  memory?: keyof typeof LEVELS;
  /** The MNNGpuMode bits of a GPU, which choose its tuning and its kind of memory. The default is wide tuning. */
  gpuMode?: number;
}

type Settings = LoadSettings<MnnOptions>;

function plan(settings: Settings): LoadPlan {
  const { accelerator, threads, precision, frequency = "medium" } = settings;
  const { forward, backup = "cpu", power, memory = "normal", gpuMode, precision: hint } = settings.options;
  const devices = forward ? [deviceNamed(settings, forward)] : devicesFor(settings);
  if (accelerator && devices[0].accelerator !== accelerator)
    throw invalid(`accelerator is "${accelerator}", but mnn.forward, "${forward}", does not drive one`);
  if (precision && hint) throw invalid("Give precision or mnn.precision, not both");
  checkFloat16({ ...settings, accelerator: devices[0].accelerator });
  if (backup !== "cpu")
    throw unsupported(settings, `use "${backup}" as mnn.backup: it gives the CPU whatever a device lacks`);
  // One field holds both.
  const isOnGpu = devices[0].accelerator === "gpu";
  if (isOnGpu ? threads : gpuMode !== undefined)
    throw unsupported(settings, isOnGpu ? "take a number of threads on a GPU" : "take mnn.gpuMode off a GPU");
  const common = {
    threads: isOnGpu ? (gpuMode ?? WIDE_TUNING) : threadsBySize(settings),
    precision: PRECISIONS[hint ?? (precision === "float16" ? "low" : "high")],
    power: LEVELS[power ?? (frequency === "medium" ? "normal" : frequency)],
    memory: LEVELS[memory],
  };
  return {
    attempts: devices.map((device) => {
      const options = pairsOf({ ...common, forward: device.type });
      // A process has one OpenGL context, which is current on one thread and ends with any model.
      if (device.name === "opengl") return { device, options, isBoundToThread: true };
      return { device, options, cache: device.name === "cpu" ? undefined : cacheAs("cache", options) };
    }),
    threads: { count: isOnGpu ? 1 : threadsBySize(settings) },
    inMemory: [true, false],
  };
}

export const descriptor: BackendDescriptor<MnnOptions> = {
  title: "MNN",
  libraryPattern: /^libMNN\.so(\.\d+)*$/,
  libraries: ["libMNN.so"],
  recipes: onDemand(import.meta.url, () => require("./recipes.ts").recipes),
  checkOptions: (value) =>
    checkFields<MnnOptions>(value, "mnn", {
      forward: oneOf(FORWARDS),
      backup: oneOf(FORWARDS),
      precision: oneOf(PRECISIONS),
      power: oneOf(LEVELS),
      memory: oneOf(LEVELS),
      gpuMode: between(0, 2 ** 31 - 1),
    }),
  plan,
  explain(message) {
    const missing = /Don't support type \[(\w+)\]/.exec(message)?.[1];
    return missing && `This build of MNN cannot run its operator ${missing}`;
  },
};
