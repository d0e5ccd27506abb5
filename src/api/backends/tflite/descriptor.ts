// The descriptor of LiteRT and of classic TensorFlow Lite. shim/backends/tflite/ reads the options that it sends.

import { fs, path } from "../../../base/builtins.ts";
import { checkBoolean, checkFields, checkPath, oneOf } from "../../../base/check.ts";
import { onDemand } from "../../../base/on-demand.ts";
import { isWindows } from "../../../base/system.ts";
import type { BackendDescriptor, CacheUse, LoadAttempt, LoadPlan, LoadSettings, Pairs } from "../descriptor.ts";
import { checkPrecision, devicesFor, pairsOf, repeated, threadsBySize, unsupported } from "../planning.ts";
import { edgeTpuLibraries } from "./edge-tpu.ts";

const board = onDemand<typeof import("./board.ts")>(import.meta.url, () => require("./board.ts"));

/**
 * The options of LiteRT. They go under `tflite` in a config. The classic TensorFlow Lite library refuses them.
 *
 * - A file with open shapes or several graphs is prepared at its first run, which therefore takes longer.
 * - A model with variables is `stateful`. When an input's shape changes, TFLite zeroes variable tensors but keeps
 *   resource variables.
 * - A custom or Flex operator is `UNSUPPORTED`, though the file's other signatures still run.
 * - GPUs and NPUs take no strings, empty inputs or shapes that depend on the data, and at most 8 dimensions. An NPU
 *   takes no variable tensors.
 * - Before 2.19 the classic library gives zeros for some per-channel weights, so Tenon refuses those models.
 * - The classic library 2.9 runs only a file's main graph, without XNNPACK. No later one has been tested.
 */
export interface TfliteOptions {
  /**
   * The kernels that run on the CPU. The default is "xnnpack". A model on the GPU needs `allowPartial` to take this.
   */
  kernels?: "xnnpack" | "builtin" | "reference";
  /** True lets the CPU take the operators that the GPU lacks. By default such a model is refused. */
  allowPartial?: boolean;
  /**
   * The folder with an NPU vendor's dispatch library and compiler plugin. `accelerator: "npu"` needs it, except on a
   * Coral or with a delegate. On Windows its path must be ASCII.
   */
  npuFolder?: string;
}

type Settings = LoadSettings<TfliteOptions>;

const [CPU, GPU] = [1, 2];
/** XNNPACK's flags for both kinds of 8-bit operator, which setting any other would turn off, and for float16. */
const XNNPACK_FLOAT16 = 1 | 2 | 4;
const GPU_PRECISIONS = { float16: 1, float32: 2 };

/** LiteRT takes whatever is between the quotes as it is, with no escapes. */
function toml(entries: Readonly<Record<string, string | number | undefined>>): string {
  const given = Object.entries(entries).filter(([, value]) => value !== undefined);
  return given.map(([key, value]) => `${key} = ${typeof value === "string" ? `"${value}"` : value}\n`).join("");
}

function liteRtOptions(settings: Settings, hardware: number, cacheFolder?: string): Pairs {
  const { precision, library, options } = settings;
  const { kernels = "xnnpack", allowPartial, npuFolder } = options;
  const asked = settings.delegates.length > 0 ? "cpu" : settings.accelerator;
  if (allowPartial && asked !== "gpu")
    throw unsupported(settings, "take tflite.allowPartial off its own GPU accelerator");
  if (npuFolder && asked !== "npu") throw unsupported(settings, "take tflite.npuFolder off its own NPU accelerator");
  if (options.kernels && asked === "gpu" && !allowPartial)
    throw unsupported(
      settings,
      "take tflite.kernels on the GPU, where only tflite.allowPartial leaves the CPU any work",
    );
  const isFloat16 = precision === "float16";
  checkPrecision(settings, hardware === CPU && kernels !== "xnnpack" ? [] : ["float16"]);
  const threads = hardware === CPU || allowPartial ? threadsBySize(settings) : (settings.threads ?? 1);
  const flags = isFloat16 && hardware === CPU ? XNNPACK_FLOAT16 : undefined;
  const cpu = toml({ num_threads: threads, kernel_mode: kernels === "xnnpack" ? undefined : kernels, flags });
  // The CPU's settings have another id from 2.4 on, and each release ignores the other.
  const common = { "settings.cpu_options": cpu, "settings.xnnpack": cpu };
  // Behind delegates, the C half may have to make XNNPACK itself.
  if (hardware === CPU) return pairsOf({ ...common, threads, xnnpack: kernels === "xnnpack", "xnnpack-flags": flags });
  if (isWindows && /\P{ASCII}/u.test(npuFolder ?? ""))
    throw unsupported(settings, "read a tflite.npuFolder on Windows unless its path is ASCII; move the folder");
  const folder = path().dirname(library);
  const gpuCache = cacheFolder && { serialization_dir: cacheFolder, model_cache_key: "model" };
  return pairsOf({
    ...common,
    hardware: allowPartial ? hardware | CPU : hardware,
    "settings.gpu_options": toml({
      precision: GPU_PRECISIONS[isFloat16 ? "float16" : "float32"],
      ...(hardware === GPU && gpuCache),
    }),
    "runtime-folder": folder,
    "gpu-library": isWindows && hardware === GPU && path().join(folder, "libLiteRtWebGpuAccelerator.dll"),
    "npu-folder": npuFolder,
    "npu-cache": hardware !== GPU && cacheFolder,
  });
}

function cacheUse(settings: Settings, hardware: number): CacheUse {
  const libraries = settings.options.npuFolder ?? path().dirname(settings.library);
  return {
    use: (folder) => ({ options: liteRtOptions(settings, hardware, folder) }),
    get dependsOn() {
      const names = fs().existsSync(libraries) ? fs().readdirSync(libraries).sort() : [];
      // An NPU vendor's compiler has libraries of its own beside its plugin.
      return names
        .filter((name) => hardware !== GPU || name.startsWith("libLiteRt"))
        .map((name) => path().join(libraries, name));
    },
  };
}

function classicOptions(settings: Settings): Pairs {
  const [named] = Object.entries(settings.options).filter(([, value]) => value !== undefined);
  if (named) throw unsupported(settings, `take tflite.${named[0]} through the classic library, ${settings.version}`);
  checkPrecision(settings, [], " through the classic library");
  return pairsOf({ threads: threadsBySize(settings) });
}

const isLiteRt = ({ devices }: Settings): boolean => devices.length > 1;

/** Delegates go in front of the CPU, and so does an Edge TPU, which the C half starts if the file is for one. */
function attemptOnCpu(settings: Settings, refusal?: string): LoadAttempt {
  const { accelerator = "npu", delegates, devices, library } = settings;
  const optionsFor = (folder?: string): Pairs => [
    ...(isLiteRt(settings) ? liteRtOptions(settings, CPU) : classicOptions(settings)),
    ...repeated("edge-tpu", accelerator === "npu" ? edgeTpuLibraries(library) : []),
    ...pairsOf({ "unless-for-edge-tpu": refusal }),
    ...delegates.flatMap(
      (delegate): Pairs => [
        [delegate.fallback ? "optional-delegate" : "delegate", delegate.library],
        ...[...delegate.options, ...((folder && delegate.cacheIn?.(folder)) || [])].map(
          ([key, value]): Pairs[number] => [`delegate.${key}`, value],
        ),
      ],
    ),
  ];
  const cache = { use: (folder: string) => ({ options: optionsFor(folder) }) };
  return {
    device: devices[0],
    options: optionsFor(),
    cache: delegates.some(({ cacheIn }) => cacheIn) ? cache : undefined,
  };
}

function attemptsFor(settings: Settings): LoadAttempt[] {
  const { accelerator = "cpu", delegates, options } = settings;
  if (accelerator === "cpu" || delegates.length > 0) return [attemptOnCpu(settings)];
  if (accelerator === "npu" && !options.npuFolder) {
    const other = isLiteRt(settings) ? "tflite.npuFolder, for its libraries" : "a delegate";
    return [attemptOnCpu(settings, `it was not compiled for an Edge TPU, and any other NPU needs ${other}`)];
  }
  return devicesFor(settings).map((device) => ({
    device,
    options: liteRtOptions(settings, device.type),
    cache: cacheUse(settings, device.type),
  }));
}

function plan(settings: Settings): LoadPlan {
  return { attempts: attemptsFor(settings), threads: { count: threadsBySize(settings) }, inMemory: [true] };
}

export const descriptor: BackendDescriptor<TfliteOptions> = {
  title: "LiteRT",
  libraryPattern: /^(lib(LiteRt|tensorflowlite_c)(\.so(\.\d+)*|(\.\d+)*\.dylib)|(libLiteRt|tensorflowlite_c)\.dll)$/,
  libraries: ["libLiteRt.so", "libtensorflowlite_c.so", "libLiteRt.dll", "tensorflowlite_c.dll"],
  recipes: onDemand(import.meta.url, () => require("./recipes.ts").recipes),
  takesDelegates: true,
  checkOptions: (value) =>
    checkFields<TfliteOptions>(value, "tflite", {
      kernels: oneOf(["xnnpack", "builtin", "reference"]),
      allowPartial: checkBoolean,
      npuFolder: checkPath,
    }),
  plan,
  inspectBoard: (...given) => board().inspectCoral(...given),
};
