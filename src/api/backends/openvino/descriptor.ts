// The descriptor of OpenVINO. shim/backends/openvino/ reads the options that it sends.

import { checkBoolean, checkFields, checkPath, checkText, oneOf } from "../../../base/check.ts";
import { invalid, TenonError } from "../../../base/error.ts";
import { onDemand } from "../../../base/on-demand.ts";
import type { OnnxPort } from "../../model/onnx-file.ts";
import { cacheAs } from "../cache-option.ts";
import type { BackendDescriptor, DeviceInfo, LoadPlan, LoadSettings, Pairs } from "../descriptor.ts";
import { readPaddlePorts } from "../paddle/program.ts";
import {
  checkSettings,
  deviceNamed,
  devicesFor,
  pairsOf,
  type Settings,
  threadsOrLimit,
  unsupported,
  withinMachine,
} from "../planning.ts";
import { foldersIn } from "../search.ts";

/**
 * The options of OpenVINO. They go under `openvino` in a config.
 *
 * - An ONNX model with external data must be on disk. A TFLite model in memory needs a writable temporary folder, and
 *   an encrypted one needs Linux.
 * - `i4` is read as `int8`, `u2` and `u4` as `uint8`, and the 4-bit and 8-bit floats as `float32`. Inputs and outputs
 *   cannot be `u1`, `u3`, `u6` or `dynamic`, and an input of open rank cannot be a scalar.
 * - A model with `ReadValue` is `stateful`, and resizing a fixed dimension resets its state. TFLite's variables are
 *   refused.
 * - A model with open shapes is compiled again after a failed or stopped run. One with an open rank is compiled for
 *   each new shape.
 */
export interface OpenVinoOptions {
  /**
   * One of the interpreter's `devices`, such as "GPU.1". The default is the first device of the config's `accelerator`
   * that takes the model.
   */
  device?: string;
  /** What to compile the model for. The default is "latency". */
  performance?: "latency" | "throughput";
  /**
   * True compiles the model for the shapes of its first run, and again whenever they change. Runs are often faster for
   * it. A stateful model refuses it.
   */
  exactShapes?: boolean;
  /** This takes the place of the config's `cacheFolder`. */
  cacheFolder?: string;
  /** Any other properties of the compiled model, by OpenVINO's names. A model takes 63, of which Tenon sets up to 6. */
  properties?: Settings;
}

type Checked = Omit<OpenVinoOptions, "properties"> & { properties?: Pairs };

const PRECISIONS = { float32: "f32", float16: "f16", bfloat16: "bf16" };
/** By ONNX's numbers. OpenVINO refuses them without saying which type it means. */
const COMPLEX: Readonly<Record<number, string>> = { 14: "complex64", 15: "complex128" };

function chooseDevices(settings: LoadSettings<Checked>): DeviceInfo[] {
  const { accelerator, options } = settings;
  if (!options.device) return devicesFor(settings);
  const device = deviceNamed(settings, options.device);
  if (accelerator && device.accelerator !== accelerator)
    throw invalid(`accelerator is "${accelerator}", but openvino.device is ${device.name}`);
  return [device];
}

/** OpenVINO starts these beside those of a run. */
const OWN_THREADS = 3;

function cpuProperties(threads: number | undefined): Record<string, string | number | undefined> {
  return {
    INFERENCE_NUM_THREADS: threads,
    // It would pin the calling thread, which may be the host's.
    ENABLE_CPU_PINNING: "NO",
    // One stream of one thread hides failures, so the shim would compile the model again without it.
    NUM_STREAMS: threads === 1 ? "0" : undefined,
  };
}

function optionsFor(settings: LoadSettings<Checked>, { name, accelerator }: DeviceInfo): Pairs {
  const { threads, options } = settings;
  if (threads && accelerator !== "cpu") throw unsupported(settings, `take a number of threads on ${name}`);
  // Left alone it takes bfloat16 or float16 wherever it can. An NPU has no float32.
  const wanted = settings.precision ?? (accelerator === "npu" ? undefined : "float32");
  const properties = new Map([
    ...pairsOf({
      INFERENCE_PRECISION_HINT: wanted && PRECISIONS[wanted],
      PERFORMANCE_HINT: options.performance?.toUpperCase(),
      ...(accelerator === "cpu" && cpuProperties(threadsOrLimit(settings))),
    }),
    ...(options.properties ?? []),
  ]);
  return [
    ...pairsOf({ device: name, precision: settings.precision }),
    ...[...properties].map(([key, value]): Pairs[number] => [`property.${key}`, value]),
  ];
}

const namePairs = (inputs: readonly string[], outputs: readonly string[]): Pairs => [
  ...inputs.flatMap((input) => pairsOf({ input })),
  ...outputs.flatMap((output) => pairsOf({ output })),
];

function inspectPaddle(program: Uint8Array): { options: Pairs } {
  const { inputs, outputs } = readPaddlePorts(program);
  return { options: namePairs(inputs, outputs) };
}

function inspectOnnx(settings: LoadSettings<Checked>): Pairs {
  const { inputs = [], outputs = [] } = settings.outline ?? {};
  for (const { name, elementType } of [...inputs, ...outputs])
    if (elementType in COMPLEX) throw unsupported(settings, `take "${name}", whose type is ${COMPLEX[elementType]}`);
  const namesOf = (ports: readonly OnnxPort[]) => ports.map(({ name }) => name).filter((name) => !name.includes("\0"));
  return namePairs(namesOf(inputs), namesOf(outputs));
}

/** TFLite's and Paddle's readers know their files only by the usual names. */
function takesPaths({ format, paths: [first, second], paths }: LoadSettings<Checked>): boolean {
  if (first === undefined || paths.includes(undefined)) return false;
  if (format === "tflite") return first.endsWith(".tflite");
  if (format !== "paddle") return true;
  return first.endsWith(".pdmodel") && (second === undefined || second === first.replace(/model$/, "iparams"));
}

function plan(settings: LoadSettings<Checked>): LoadPlan {
  const { format, paths } = settings;
  const inMemory = !takesPaths(settings);
  if (format === "onnx" && paths.length > 1)
    throw unsupported(settings, "take an ONNX model's weights as a second file; it finds them beside the model");
  const common = [
    ...pairsOf({ format, "exact-shapes": settings.options.exactShapes ? "" : undefined }),
    ...inspectOnnx(settings),
  ];
  return {
    attempts: chooseDevices(settings).map((device) => {
      const options = [...optionsFor(settings, device), ...common];
      // A cache of OpenVINO's own that the caller has asked for stays theirs.
      const hasOwn = options.some(([key]) => key === "property.CACHE_DIR");
      return {
        device,
        options,
        cache: hasOwn ? undefined : { ...cacheAs("property.CACHE_DIR", options), folder: settings.options.cacheFolder },
      };
    }),
    threads: { count: withinMachine(settings.threads ?? settings.processors) + OWN_THREADS },
    inMemory: [inMemory, inMemory],
    refusesLinks: true,
    // Only Linux can give a file in memory the name that the reader wants.
    copyName:
      format === "tflite" && inMemory && process.platform !== "linux" && !settings.isDecrypted
        ? "model.tflite"
        : undefined,
    inspect: format === "paddle" ? inspectPaddle : undefined,
  };
}

/** OpenVINO would say only that it cannot read the file. */
function checkFile({ head, label }: { head: Uint8Array; label: string }): void {
  const version = /^[^<]{0,16}(?:<\?xml[^>]*>\s*)?<net\s[^>]*\bversion="(\d)"/.exec(String.fromCharCode(...head))?.[1];
  if (version)
    throw new TenonError(
      "UNSUPPORTED",
      `Cannot load ${label}: it is in version ${version} of the IR, and OpenVINO reads 10 and later. Convert the model again`,
    );
}

export const descriptor: BackendDescriptor<Checked> = {
  title: "OpenVINO",
  libraryPattern: /^(libopenvino_c(\.so(\.\d+)*|(\.\d+)*\.dylib)|openvino_c\.dll)$/,
  libraries: ["libopenvino_c.so", "openvino_c.dll"],
  sdkFolders: () =>
    foldersIn("/opt/intel", /^openvino/, `runtime/lib/${process.arch === "arm64" ? "aarch64" : "intel64"}`),
  recipes: onDemand(import.meta.url, () => require("./recipes.ts").recipes),
  checkOptions: (value) =>
    checkFields<Checked>(value, "openvino", {
      device: checkText,
      performance: oneOf(["latency", "throughput"]),
      exactShapes: checkBoolean,
      cacheFolder: checkPath,
      properties: (given, what) => checkSettings(given, "", what),
    }),
  checkFile,
  plan,
  optionsForShapes: (): OpenVinoOptions => ({ exactShapes: true }),
};
