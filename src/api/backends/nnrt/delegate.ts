// The provider of our own delegate, for OpenHarmony's NNRt. shim/delegate/plugin.c reads the options that it sends.
import { between, checkBoolean, checkFields, checkPath, checkText, oneOf } from "../../../base/check.ts";
import { invalid, show, showAll, TenonError } from "../../../base/error.ts";
import type { Task } from "../../../base/task.ts";
import { compiledModule, NNRT_DELEGATE } from "../../../ffi/compile.ts";
import { findPrebuilt } from "../../../ffi/prebuilt.ts";
import type { Session } from "../../../ffi/session.ts";
import type { Accelerator, DelegateLocator } from "../descriptor.ts";
import { pairsOf } from "../planning.ts";
import { backendNamed } from "../registry.ts";
import { openRuntime, type Runtime } from "../runtime.ts";

/**
 * The options of the delegate "nnrt". The load fails if the device lacks the mode, the priority, float16 or the cache
 * that they ask for.
 *
 * The delegate takes these operators in float32, int8 and uint8:
 *
 * - `CONV_2D`, `DEPTHWISE_CONV_2D`, `FULLY_CONNECTED`, `AVERAGE_POOL_2D`, `MAX_POOL_2D` and `MEAN`.
 * - `LOGISTIC`, `HARD_SWISH`, `RELU`, `RELU6`, `SOFTMAX`, `QUANTIZE` and `DEQUANTIZE`.
 * - `ADD`, `SUB`, `MUL` and `PAD`, which also take int32 and int64.
 * - `CONCATENATION`, `PACK`, `STRIDED_SLICE`, `RESHAPE` and `SHAPE`, which also take int32, int64 and bool.
 *
 * A node stays on the CPU if the device refuses it, or if NNRt has no exact equal of it. For example, weights, axes and
 * paddings must be constants, and a fused activation must be ReLU or ReLU6. Nodes are chosen once, as the model loads,
 * so a run fails if the device refuses its new shape.
 */
export interface NnrtDelegateOptions {
  /**
   * A name that `tenon backends nnrt` lists, or "npu" (also "apu"), "gpu" or "cpu". The default is the config's
   * `accelerator`, or else the first of those kinds that is there. A Kirin's "HIAI_F" takes only offline models, so it
   * is never the default.
   */
  device?: string;
  /** How fast the device runs, at the cost of power. The default is the device's own. */
  performanceMode?: "low" | "medium" | "high" | "extreme";
  /** The model's priority on the device. The default is the device's own. */
  priority?: "low" | "medium" | "high";
  /** True lets the device compute float32 operators in float16. */
  float16?: boolean;
  /**
   * NNRt itself keeps compiled partitions here, in place of the config's `cacheFolder`. Tenon neither checks nor
   * removes them.
   */
  cacheFolder?: string;
  /** This starts the names of the model's entries in `cacheFolder`. A hash of each partition and its device follows. */
  cacheToken?: string;
  /** Only this many of each subgraph's largest partitions are delegated. By default all are. */
  maxPartitions?: number;
  /**
   * True compiles once for the dimensions that the file leaves open, within the device's range. By default each new
   * shape is compiled. Beside a delegate that needs fixed shapes, every resize compiles again anyway.
   */
  dynamicDimensions?: boolean;
  /** The path of NNRt's library, or of its folder. No other place is then searched. */
  libraryPath?: string;
}

function checkOptions(value: unknown): NnrtDelegateOptions {
  const options = checkFields<NnrtDelegateOptions>(value, "The nnrt delegate", {
    device: checkText,
    performanceMode: oneOf(["low", "medium", "high", "extreme"]),
    priority: oneOf(["low", "medium", "high"]),
    float16: checkBoolean,
    cacheFolder: checkPath,
    cacheToken: checkText,
    maxPartitions: between(1, 2 ** 31 - 1),
    dynamicDimensions: checkBoolean,
    libraryPath: checkPath,
  });
  const { cacheToken, cacheFolder } = options;
  if (cacheToken && (!cacheFolder || cacheToken.includes("/")))
    throw invalid(`cacheToken needs a cacheFolder, and cannot hold a "/"; got ${show(cacheToken)}`);
  return options;
}

/** It releases the session. */
function* findNnrt(
  session: Session,
  libraryPath: string | undefined,
  accelerator: Accelerator | undefined,
): Task<Runtime> {
  try {
    const runtime = yield* openRuntime(session, backendNamed("nnrt"), libraryPath);
    const { devices } = runtime;
    if (devices.some((device) => (accelerator ?? device.accelerator) === device.accelerator)) return runtime;
    const names = showAll(devices.map(({ name }) => name));
    throw new TenonError("BACKEND_NOT_FOUND", `NNRt has no ${accelerator ?? "device"} here; it has ${names}`);
  } finally {
    session.release();
  }
}

/** A package's is prebuilt, and a checkout compiles it. */
export function* nnrtDelegateLibrary(): Task<string> {
  return findPrebuilt(NNRT_DELEGATE) ?? (yield* compiledModule(NNRT_DELEGATE));
}

export function configure(value: unknown): DelegateLocator {
  const options = checkOptions(value);
  return function* (accelerator, openSession) {
    const { library } = yield* findNnrt(yield* openSession("nnrt"), options.libraryPath, accelerator);
    return {
      library: yield* nnrtDelegateLibrary(),
      options: pairsOf({
        library,
        device: options.device ?? accelerator,
        performance: options.performanceMode,
        priority: options.priority,
        enable_fp16: options.float16,
        cache_dir: options.cacheFolder,
        model_token: options.cacheToken,
        max_delegate_num: options.maxPartitions,
        allow_dynamic_dimensions: options.dynamicDimensions,
      }),
      cacheIn: options.cacheFolder ? undefined : (folder) => pairsOf({ cache_dir: folder, cache_optional: true }),
    };
  };
}
