// The descriptor of Qualcomm's SNPE 2. shim/backends/snpe/ reads the options that it sends.

import { type Check, checkFields, checkText, listOf, oneOf } from "../../../base/check.ts";
import { invalid, show, showAll, TenonError } from "../../../base/error.ts";
import type {
  Accelerator,
  BackendDescriptor,
  DeviceInfo,
  LoadAttempt,
  LoadPlan,
  LoadSettings,
  Pairs,
} from "../descriptor.ts";
import { checkPrecision, pairsOf, repeated, unsupported } from "../planning.ts";
import { cacheOf } from "../qualcomm-cache.ts";
import { arrangeSdks, sdkFolders, skelEnvironment } from "../qualcomm-sdk.ts";
import { inspectSnpe } from "./board.ts";
import { SNPE_SDK } from "./sdk.ts";

const PROFILES = {
  burst: 5,
  "sustained-high-performance": 4,
  "high-performance": 1,
  balanced: 0,
  "low-balanced": 8,
  "high-power-saver": 7,
  "power-saver": 2,
  "low-power-saver": 6,
  "extreme-power-saver": 9,
  "system-settings": 3,
};
const BY_FREQUENCY = { low: "power-saver", medium: "balanced", high: "high-performance" } as const;

const RUNTIMES = ["cpu", "gpu", "gpu-float16", "dsp", "aip"] as const;
type SnpeRuntime = (typeof RUNTIMES)[number];

/** The most wanted first. A chip has an AIP or an HTP, and SNPE's name for the HTP is "dsp". */
const RUNTIMES_OF: Record<Accelerator, readonly SnpeRuntime[]> = {
  cpu: ["cpu"],
  gpu: ["gpu", "gpu-float16"],
  dsp: ["dsp"],
  npu: ["aip", "dsp"],
};

/**
 * The options of Qualcomm's SNPE. They go under `snpe` in a config.
 *
 * Tenon also looks for an SDK in `QAIRT_SDK_ROOT`, `SNPE_ROOT`, `/opt/qcom/aistack` and `/opt/qairt`. It gives a `.dlc`
 * to SNPE unasked if QNN is absent, is older than 2.40 or lacks the device.
 *
 * SNPE calls each of its processors a runtime. The config decides which one has the whole model:
 *
 * | Config | Runtime |
 * | --- | --- |
 * | Nothing | `cpu`. If that refuses a quantised model: `dsp`, `aip` or `gpu`, in that order |
 * | `accelerator: "gpu"` | `gpu`, which stores float16 between layers |
 * | The same, with `precision: "float16"` | `gpu-float16` |
 * | `accelerator: "dsp"` | `dsp`, which is also SNPE's name for the HTP |
 * | `accelerator: "npu"` | `aip` if the chip has one that takes the model, and otherwise `dsp` |
 *
 * - Only `cpu` keeps float32 throughout, so `precision: "float32"` refuses a float32 model on any other runtime.
 * - A quantised tensor is `uint8` or `uint16` on `dsp` and `aip`, and float32 if the CPU or the GPU takes part.
 * - SNPE reports no layouts. Its converters usually make images NHWC, which a `Model` can declare.
 * - A new batch size or picture size costs a load. A tensor whose size depends on the data is refused.
 * - A process can use only one SNPE, and builds one network at a time. SNPE 1.x has no C API, and is not supported.
 * - A graph from `snpe-dlc-graph-prepare` saves time only with the outputs and shapes that it was prepared for.
 * - Tenon has no option for a file's further networks, user-defined operators, signed process domains, the CPU's
 *   fixed-point mode or memory that the DSP maps.
 */
export interface SnpeOptions {
  /** The SDK to use, such as "2.29". The default is the highest that is found. */
  version?: string;
  /**
   * The tensors to give, in order, which may be inner ones. The default, "unconsumed", gives every tensor that no layer
   * reads.
   */
  outputs?: readonly string[] | "unconsumed";
  /** The layers whose tensors to give, in place of `outputs`. */
  outputLayers?: readonly string[];
  /**
   * Lets SNPE split the model among these runtimes. Each takes the layers that those before it cannot, and the
   * interpreter's `device` says which were needed. A runtime that contradicts `accelerator` or `precision` is refused.
   *
   * With `["dsp", "cpu"]`, the device's name is `dsp` if the DSP has every layer, `dsp+cpu` if the CPU has any, and
   * `cpu` if no DSP starts. `placement.accelerator` is `cpu` in the last two cases.
   */
  runtimes?: readonly SnpeRuntime[];
  /**
   * Sets the device's clocks. The default is "balanced". A manager's `frequency` of "low" makes it "power-saver", and
   * one of "high" makes it "high-performance".
   */
  performanceProfile?: keyof typeof PROFILES;
}

type Settings = LoadSettings<SnpeOptions>;

function distinct<T>(check: Check<T>): Check<T[]> {
  return (value, what) => {
    const list = listOf(check)(value, what);
    const again = list.find((entry, index) => list.indexOf(entry) < index);
    if (again) throw invalid(`${what} has ${show(again)} twice`);
    return list;
  };
}

function checkOptions(value: unknown): SnpeOptions {
  const options = checkFields<SnpeOptions>(value, "snpe", {
    version: checkText,
    outputs: (names, what) => (names === "unconsumed" ? names : distinct(checkText)(names, what)),
    outputLayers: distinct(checkText),
    runtimes: distinct(oneOf(RUNTIMES)),
    performanceProfile: oneOf(PROFILES),
  });
  if (options.outputs && options.outputLayers) throw invalid("Give snpe.outputs or snpe.outputLayers, not both");
  return options;
}

/** The runtimes that `accelerator` and `precision` leave. */
function allowedBy(settings: Settings): readonly SnpeRuntime[] {
  const { accelerator, precision, options } = settings;
  const isOnGpu = accelerator ? accelerator === "gpu" : options.runtimes?.includes("gpu-float16");
  checkPrecision(settings, isOnGpu ? ["float16"] : [], precision === "float16" ? ", except on the GPU" : "");
  if (precision === "float16") return ["gpu-float16"];
  const all = accelerator ? RUNTIMES_OF[accelerator] : (["cpu", "dsp", "aip", "gpu", "gpu-float16"] as const);
  return all.filter((name) => name !== "gpu-float16" || (options.runtimes && !precision));
}

/**
 * The runtime orders to try in turn. SNPE spreads layers over an order, and does not say where they went. So an
 * order grows by one runtime at a time, and the last runtime of the first that works is known to be needed.
 */
function ordersToTry(settings: Settings): DeviceInfo[][] {
  const { accelerator, precision, devices, options } = settings;
  const allowed = allowedBy(settings);
  const other = options.runtimes?.find((name) => !allowed.includes(name));
  if (other) {
    const given = Object.entries({ accelerator, precision }).flatMap(([key, value]) =>
      value ? `${key} "${value}"` : [],
    );
    throw unsupported(settings, `use the runtime "${other}" with ${given.join(" and ")}; leave one of them out`);
  }
  const wanted = options.runtimes ?? allowed;
  const present = wanted.flatMap((name) => devices.filter((device) => device.name === name));
  if (present.length === 0) {
    const names = showAll(devices.map(({ name }) => name));
    throw unsupported(
      settings,
      `start ${wanted.join(" or ")} here; it has ${names}. \`tenon backends snpe\` may say why`,
    );
  }
  return present.map((device, index) => (options.runtimes ? present.slice(0, index + 1) : [device]));
}

/** With none, the C half asks for every tensor that no layer reads. */
function outputPairs({ outputs = "unconsumed", outputLayers = [] }: SnpeOptions): Pairs {
  return outputs === "unconsumed" ? repeated("layer", outputLayers) : repeated("tensor", outputs);
}

/** Only the CPU keeps float32. So to name another device is to ask for less, unless `precision` says otherwise. */
function keepsFloat32({ accelerator, precision, options }: Settings): boolean {
  return precision ? precision === "float32" : !accelerator && !options.runtimes;
}

function attemptOn(order: readonly DeviceInfo[], settings: Settings): LoadAttempt {
  const { options, frequency } = settings;
  const profile = options.performanceProfile ?? (frequency && BY_FREQUENCY[frequency]);
  const has = (...names: string[]) => order.some(({ name }) => names.includes(name));
  const pairs = [
    ...order.flatMap(({ type }) => pairsOf({ runtime: type })),
    ...outputPairs(options),
    ...pairsOf({
      profile: profile && PROFILES[profile],
      "profile-is-hint": !options.performanceProfile,
      "keep-float32": keepsFloat32(settings) && order.some(({ name }) => name !== "cpu"),
      // The CPU and the GPU compute a quantised model in floats, and do not keep to its scales.
      dequantize: has("cpu", "gpu", "gpu-float16"),
    }),
  ];
  return {
    device: { ...order[order.length - 1], name: order.map(({ name }) => name).join("+") },
    options: pairs,
    // The other runtimes have no init cache.
    cache: has("dsp", "aip") ? cacheOf(pairs, "model.dlc") : undefined,
  };
}

/** The search may have had only a folder's name to go by. */
function checkVersion({ options: { version: wanted }, version, library }: Settings): void {
  if (wanted && !`${version}.`.startsWith(`${wanted.split(".", 3).join(".")}.`))
    throw new TenonError("BACKEND_NOT_FOUND", `${library} is SNPE ${version}, not ${wanted}`);
}

function plan(settings: Settings): LoadPlan {
  checkVersion(settings);
  if (settings.threads) throw unsupported(settings, "take a number of threads");
  // A resize reads the file again, by when the one on disk may have changed.
  return { attempts: ordersToTry(settings).map((order) => attemptOn(order, settings)), inMemory: [true] };
}

export const descriptor: BackendDescriptor<SnpeOptions> = {
  title: "SNPE",
  libraryPattern: /^libSNPE\.so(\.\d+)*$/,
  libraries: ["libSNPE.so"],
  sdkFolders: () => sdkFolders(SNPE_SDK),
  arrange: (candidates, { version }) => arrangeSdks(SNPE_SDK, candidates, version),
  environment: (library) => skelEnvironment(SNPE_SDK, library),
  isUnproven: true,
  inspectBoard: inspectSnpe,
  checkOptions,
  plan,
};
