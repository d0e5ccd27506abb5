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

/** The options of the delegate "nnrt". One that the device lacks fails the load. */
export interface NnrtDelegateOptions {
  /** A device's name, or "npu", "gpu" or "cpu". By default the config's accelerator, or else the first of those. */
  device?: string;
  performanceMode?: "low" | "medium" | "high" | "extreme";
  priority?: "low" | "medium" | "high";
  /** Lets the device compute float32 operators in float16. */
  float16?: boolean;
  /** NNRt itself keeps compiled partitions here, in place of the config's `cacheFolder`. */
  cacheFolder?: string;
  /** Starts the names of this model's folders in it. */
  cacheToken?: string;
  /** Only that many of the largest are delegated. */
  maxPartitions?: number;
  /** Compiles once for the dimensions that the file leaves open, instead of again after each resize. */
  dynamicDimensions?: boolean;
  /** NNRt's library, or its folder. Nowhere else is searched. */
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
