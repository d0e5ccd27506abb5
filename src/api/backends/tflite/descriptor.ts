// The descriptor of LiteRT and of classic TensorFlow Lite. shim/backends/tflite/ reads the options that it sends.

import { path } from "../../../base/builtins.ts";
import { checkBoolean, checkFields, checkPath, oneOf } from "../../../base/check.ts";
import { onDemand } from "../../../base/on-demand.ts";
import type { BackendDescriptor, LoadPlan, LoadSettings, Pairs } from "../descriptor.ts";
import { attemptsOn, checkPrecision, pairsOf, threadsBySize, unsupported } from "../planning.ts";

/** LiteRT's own options. The classic library takes none of them. */
export interface TfliteOptions {
  /** What runs on the CPU; "xnnpack" by default. */
  kernels?: "xnnpack" | "builtin" | "reference";
  /** Lets the CPU take the operators that the GPU lacks. */
  allowPartial?: boolean;
  /** The folder with an NPU vendor's dispatch library and compiler plugin. */
  npuFolder?: string;
}

type Settings = LoadSettings<TfliteOptions>;

const CPU = 1;
/** XNNPACK's flags for both kinds of 8-bit operator, which setting any other would turn off, and for float16. */
const XNNPACK_FLOAT16 = 1 | 2 | 4;
const GPU_PRECISIONS = { float16: 1, float32: 2 };

function toml(entries: Readonly<Record<string, string | number | undefined>>): string {
  const given = Object.entries(entries).filter(([, value]) => value !== undefined);
  return given.map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`).join("");
}

function liteRtOptions(settings: Settings, hardware: number): Pairs {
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
  if (settings.accelerator === "npu" && !npuFolder)
    throw unsupported(settings, "find an NPU's libraries without tflite.npuFolder");
  return pairsOf({
    ...common,
    hardware: allowPartial ? hardware | CPU : hardware,
    "settings.gpu_options": toml({ precision: GPU_PRECISIONS[isFloat16 ? "float16" : "float32"] }),
    "runtime-folder": path().dirname(library),
    "npu-folder": npuFolder,
  });
}

function classicOptions(settings: Settings): Pairs {
  const [named] = Object.entries(settings.options).filter(([, value]) => value !== undefined);
  if (named) throw unsupported(settings, `take tflite.${named[0]} through the classic library, ${settings.version}`);
  checkPrecision(settings, [], " through the classic library");
  return pairsOf({ threads: threadsBySize(settings) });
}

function plan(settings: Settings): LoadPlan {
  const threads = { count: threadsBySize(settings) };
  const { devices, delegates } = settings;
  const isLiteRt = devices.length > 1;
  const optionsFor = (hardware: number) => (isLiteRt ? liteRtOptions(settings, hardware) : classicOptions(settings));
  if (delegates.length === 0)
    return { attempts: attemptsOn(settings, ({ type }) => optionsFor(type)), threads, inMemory: [true] };
  const pairs = delegates.flatMap(
    ({ library, options, fallback }): Pairs => [
      [fallback ? "optional-delegate" : "delegate", library],
      ...options.map(([key, value]): Pairs[number] => [`delegate.${key}`, value]),
    ],
  );
  return { attempts: [{ device: devices[0], options: [...optionsFor(CPU), ...pairs] }], threads, inMemory: [true] };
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
};
