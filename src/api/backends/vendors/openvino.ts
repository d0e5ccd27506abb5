// The descriptor of OpenVINO. shim/backends/openvino/ reads the options that it sends.
import { checkFields, checkPath, checkText, oneOf } from "../../../base/check.ts";
import { invalid } from "../../../base/error.ts";
import type { BackendDescriptor, DeviceInfo, LoadPlan, LoadSettings, Pairs } from "../descriptor.ts";
import { checkSettings, deviceNamed, devicesFor, pairsOf, type Settings, unsupported } from "../planning.ts";
import { foldersIn } from "../search.ts";
import { findExternalData } from "./onnx-external.ts";
import { readPaddlePorts } from "./paddle-program.ts";

/** OpenVINO's own options. */
export interface OpenVinoOptions {
  /** One of `devices`, such as "GPU.1". By default the accelerator's first that takes the model. */
  device?: string;
  /** What to compile for; "latency" by default. */
  performance?: "latency" | "throughput";
  /** Where compiled models are kept, which speeds up later loads. */
  cacheFolder?: string;
  /** Any other properties of the compiled model, by OpenVINO's names. */
  properties?: Settings;
}

type Checked = Omit<OpenVinoOptions, "properties"> & { properties?: Pairs };

const PRECISIONS = { float32: "f32", float16: "f16", bfloat16: "bf16" };

function chooseDevices(settings: LoadSettings<Checked>): DeviceInfo[] {
  const { accelerator, options } = settings;
  if (!options.device) return devicesFor(settings);
  const device = deviceNamed(settings, options.device);
  if (accelerator && device.accelerator !== accelerator)
    throw invalid(`accelerator is "${accelerator}", but openvino.device is ${device.name}`);
  return [device];
}

function optionsFor(settings: LoadSettings<Checked>, { name, accelerator }: DeviceInfo): Pairs {
  const { threads, threadLimit, options } = settings;
  if (threads && accelerator !== "cpu") throw unsupported(settings, `take a number of threads on ${name}`);
  // Left alone it takes bfloat16 or float16 wherever it can. An NPU has no float32.
  const wanted = settings.precision ?? (accelerator === "npu" ? undefined : "float32");
  const properties = new Map([
    ...pairsOf({
      INFERENCE_PRECISION_HINT: wanted && PRECISIONS[wanted],
      PERFORMANCE_HINT: options.performance?.toUpperCase(),
      CACHE_DIR: options.cacheFolder,
      // It would pin the calling thread, which may be the host's.
      ...(accelerator === "cpu" && { INFERENCE_NUM_THREADS: threads ?? threadLimit, ENABLE_CPU_PINNING: "NO" }),
    }),
    ...(options.properties ?? []),
  ]);
  const precision = settings.precision && properties.get("INFERENCE_PRECISION_HINT");
  return [
    ...pairsOf({ device: name, precision }),
    ...[...properties].map(([key, value]): Pairs[number] => [`property.${key}`, value]),
  ];
}

function inspectPaddle(program: Uint8Array): { options: Pairs } {
  const { inputs, outputs } = readPaddlePorts(program);
  return {
    options: [...inputs.flatMap((input) => pairsOf({ input })), ...outputs.flatMap((output) => pairsOf({ output }))],
  };
}

function plan(settings: LoadSettings<Checked>): LoadPlan {
  const { format, paths } = settings;
  const inMemory = paths.includes(undefined);
  if (format === "onnx" && paths.length > 1)
    throw unsupported(settings, "take an ONNX model's weights as a second file; it finds them beside the model");
  if (inMemory && format !== "ir" && format !== "onnx")
    throw unsupported(settings, "read this format from memory; give it a path");
  return {
    attempts: chooseDevices(settings).map((device) => ({ device, options: optionsFor(settings, device) })),
    inMemory: [inMemory, inMemory],
    // It would read them from the working directory.
    finder: format === "onnx" && inMemory ? findExternalData() : undefined,
    inspect: format === "paddle" ? inspectPaddle : undefined,
  };
}

export const openvino: BackendDescriptor<Checked> = {
  name: "openvino",
  title: "OpenVINO",
  libraryPattern: /^libopenvino_c(\.so(\.\d+)*|(\.\d+)*\.dylib)$/,
  systemNames: ["libopenvino_c.so"],
  sdkFolders: () =>
    foldersIn("/opt/intel", /^openvino/, `runtime/lib/${process.arch === "arm64" ? "aarch64" : "intel64"}`),
  isInstallable: true,
  checkOptions: (value) =>
    checkFields<Checked>(value, "openvino", {
      device: checkText,
      performance: oneOf(["latency", "throughput"]),
      cacheFolder: checkPath,
      properties: (given, what) => checkSettings(given, "", what),
    }),
  plan,
};
