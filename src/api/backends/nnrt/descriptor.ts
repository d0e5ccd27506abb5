// The descriptor of OpenHarmony's Neural Network Runtime. shim/backends/nnrt/ reads the options that it sends.

import { between, checkFields, checkText, oneOf } from "../../../base/check.ts";
import { show } from "../../../base/error.ts";
import type { BackendDescriptor, DeviceInfo, LoadPlan, LoadSettings, Pairs } from "../descriptor.ts";
import {
  checkPrecision,
  checkSettings,
  deviceNamed,
  devicesFor,
  pairsOf,
  type Settings,
  unsupported,
} from "../planning.ts";
import { inspectNnrt } from "./board.ts";

const PERFORMANCE_MODES = { low: 1, medium: 2, high: 3, extreme: 4 };
const PRIORITIES = { low: 1, medium: 2, high: 3 };
/** NNRt allocates no larger tensor. */
const LARGEST_TENSOR = 2 ** 30;

/**
 * The options of OpenHarmony's NNRt, for an offline model. They go under `nnrt` in a config.
 *
 * Tenon also looks for `libneural_network_runtime.so` under `/system/lib64`. Huawei's `HIAI_F` device needs
 * `libhiai_foundation.so` in the same folder. NNRt's own messages go to `hilog`.
 *
 * - Only a device from its maker's own library takes offline models. One from an ordinary (HDI) driver, such as
 *   OpenHarmony's sample for the RK3568, refuses them all.
 * - If a device takes the model only without your settings, the error is `UNSUPPORTED`. If none takes it at all, the
 *   error is `INVALID_MODEL`, whether the file is damaged or is for another device.
 * - An input or output cannot be a scalar or empty. One with no name is called `input0`, `output1` and so on.
 * - NNRt reports no quantisation, so you feed and get integers as they are stored.
 * - A process makes one load or run at a time across all its NNRt models, and none can be interrupted.
 * - Tenon does not use Huawei's `HMS_HiAIOptions` calls, or AIPP on the device.
 */
export interface NnrtOptions {
  /** A name that `tenon backends nnrt` lists. By default each device is tried in turn, until one takes the model. */
  device?: string;
  /** How fast the device runs, at the cost of power. The default follows a manager's `frequency`. */
  performanceMode?: keyof typeof PERFORMANCE_MODES;
  /** The model's priority among those that this user's processes run on the device. */
  priority?: keyof typeof PRIORITIES;
  /** Settings that the device's maker defines, such as `BandMode`. NNRt does not report one that is ignored. */
  extensions?: Settings;
  /**
   * The most room that an output of dynamic shape is given: 64 MiB by default, and at most 1 GiB. NNRt does not say how
   * much is needed. So a run starts with the size of its largest input, and after a failure tries four times as much.
   */
  maxOutputBytes?: number;
}

function chooseDevices(settings: LoadSettings<NnrtOptions>): readonly DeviceInfo[] {
  const { devices, accelerator, options } = settings;
  if (devices.length === 0) throw unsupported(settings, "run a model here: it lists no device");
  if (options.device === undefined) return accelerator ? devicesFor(settings) : devices;
  const named = deviceNamed(settings, options.device);
  if (accelerator && named.accelerator !== accelerator)
    throw unsupported(settings, `use ${show(named.name)} as the ${accelerator}; it is the ${named.accelerator}`);
  return [named];
}

function plan(settings: LoadSettings<NnrtOptions>): LoadPlan {
  const { performanceMode, priority, extensions, maxOutputBytes = 2 ** 26 } = settings.options;
  if (settings.threads) throw unsupported(settings, "take a number of threads");
  checkPrecision(settings, ["float16"]);
  const devices = chooseDevices(settings);
  const common = [
    ...pairsOf({
      performance: performanceMode && PERFORMANCE_MODES[performanceMode],
      "performance-hint": !performanceMode && settings.frequency && PERFORMANCE_MODES[settings.frequency],
      priority: priority && PRIORITIES[priority],
      float16: settings.precision === "float16",
      "output-limit": maxOutputBytes,
    }),
    ...checkSettings(extensions, "extension:", "nnrt.extensions"),
  ];
  const tried: Pairs = devices.map(({ name }) => ["tried", name]);
  return {
    attempts: devices.map((device) => ({
      device,
      options: [["device", device.name], ...common, ...(device === devices.at(-1) ? tried : [])],
    })),
  };
}

export const descriptor: BackendDescriptor<NnrtOptions> = {
  title: "NNRt",
  libraryPattern: /^libneural_network_runtime(\.z)?\.so$/,
  libraries: ["libneural_network_runtime.so", "libneural_network_runtime.z.so"],
  sdkFolders: () => ["/system/lib64/ndk", "/system/lib64"],
  takesAnyMemory: true,
  isUnproven: true,
  inspectBoard: inspectNnrt,
  checkOptions: (value) =>
    checkFields<NnrtOptions>(value, "nnrt", {
      device: checkText,
      performanceMode: oneOf(PERFORMANCE_MODES),
      priority: oneOf(PRIORITIES),
      extensions: (given, what) => Object.fromEntries(checkSettings(given, "", what)),
      maxOutputBytes: between(1, LARGEST_TENSOR),
    }),
  plan,
};
