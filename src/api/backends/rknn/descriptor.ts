// The descriptor of Rockchip's RKNN. shim/backends/rknn/ reads the options that it sends.

import { between, checkBoolean, checkFields, checkText, isRecord, listOf, oneOf } from "../../../base/check.ts";
import { show } from "../../../base/error.ts";
import type { BackendDescriptor, LoadPlan, LoadSettings, Pairs } from "../descriptor.ts";
import { checkPrecision, devicesFor, pairsOf, unsupported } from "../planning.ts";
import { inspectRknn } from "./board.ts";

const INPUT_TYPES = ["uint8", "float32", "stored"] as const;
const ALL_CORES = 0xffff;
const CORE_MASKS = [0b001, 0b010, 0b100, 0b011, 0b111];

type InputType = (typeof INPUT_TYPES)[number];
type Settings = LoadSettings<RknnOptions>;

/**
 * The options of Rockchip's RKNN. They go under `rknn` in a config.
 *
 * - A 4-D input is NHWC, whatever the original model had. Float16 and quantised outputs arrive as float32, and the NPU
 *   itself computes in float16 at best. `metadata.description` is the toolkit's `custom_string`.
 * - A model that was converted with `dynamic_input` takes the shapes in that list, and needs library 1.5.2. To batch it
 *   in a manager, give its batch sizes as `steps`.
 * - A manager's instances take the NPU's cores in turn, unless you set `cores`. Those of a dynamic model each have
 *   their own weights.
 * - Custom operators cannot be registered, and int4 inputs and outputs are refused.
 * - Tenon cannot notice a truncated file if the toolkit encrypted it, or if its format is newer than version 6.
 * - The 32-bit `librknnmrt.so`, the first generation's `librknn_api.so` and the mainline kernel's `rocket` driver are
 *   not supported.
 */
export interface RknnOptions {
  /**
   * The NPU's cores to run on: `[0]`, `[1]`, `[2]`, `[0, 1]`, `[0, 1, 2]` or "all". By default a run takes any that is
   * idle. A core that the chip lacks is refused.
   */
  cores?: readonly number[] | "all";
  /**
   * The type that every input takes, or that of each by name. RKNN applies the model's mean and std to "uint8" and
   * "float32", and nothing to "stored". Indices and bools keep their own type.
   *
   * The default is "uint8" for an input of 1, 3 or 4 channels whose largest mean or std is from 32 to 256. It is also
   * "uint8" for a quantised one with a mean of 0 and a std of 1 that was calibrated on pixels. Any other is "float32".
   *
   * In Rockchip's API, the three are `RKNN_TENSOR_UINT8`, `RKNN_TENSOR_FLOAT32` and `pass_through`.
   */
  inputType?: InputType | Readonly<Record<string, InputType>>;
  /**
   * True uses Rockchip's zero-copy interface or throws, and false never uses it. By default it is used when the NPU can
   * read every input as it comes: pixels for an int8 model, "stored" inputs, and integers. The log says which way was
   * taken, at "info". Either way Tenon copies each tensor, because the NPU's memory is padded.
   */
  zeroCopy?: boolean;
}

function checkInputType(value: unknown, what: string): RknnOptions["inputType"] {
  const check = oneOf(INPUT_TYPES);
  if (!isRecord(value)) return check(value, what);
  return Object.fromEntries(
    Object.entries(value).map(([name, type]) => [
      checkText(name, `A key of ${what}`),
      check(type, `${what}[${show(name)}]`),
    ]),
  );
}

/** A manager's only instance is left to take any core. */
function corePairs(settings: Settings): Pairs {
  const {
    options: { cores },
    instance,
    instances = 1,
  } = settings;
  if (!cores) return pairsOf({ instance: instances > 1 && instance });
  const mask = cores === "all" ? ALL_CORES : cores.reduce((bits, core) => bits | (1 << core), 0);
  if (cores !== "all" && !CORE_MASKS.includes(mask))
    throw unsupported(
      settings,
      `run on the cores [${cores.join(", ")}]; it takes one of 0, 1 and 2, or [0, 1], or [0, 1, 2]`,
    );
  return pairsOf({ cores: mask });
}

function plan(settings: Settings): LoadPlan {
  const {
    accelerator = "npu",
    shareKey,
    options: { inputType = {}, zeroCopy },
  } = settings;
  if (settings.threads) throw unsupported(settings, "take a number of threads; rknn.cores chooses the NPU's cores");
  checkPrecision(settings, [], ", which is chosen when a model is converted");
  const [device] = devicesFor({ ...settings, accelerator });
  const types: Pairs =
    typeof inputType === "string"
      ? [["type", inputType]]
      : Object.entries(inputType).map(([name, type]) => [`type:${name}`, type]);
  const options = [...corePairs(settings), ...types, ...pairsOf({ "zero-copy": zeroCopy === false ? 0 : zeroCopy })];
  // Only a load shows whether a model can share its weights.
  const ways: Pairs[] = shareKey ? [[...options, ["share", shareKey]], options] : [options];
  return { attempts: ways.map((options) => ({ device, options })), inMemory: [true] };
}

const OTHER_CHIP = /This rknn model is for (\S+), but current platform is (\w+)/;

/** The library gives only -1 or -6 for these, and prints the cause. */
function explain(message: string): string | undefined {
  const [, target, chip] = OTHER_CHIP.exec(message) ?? [];
  if (chip)
    return `It was converted for the ${target}, and this chip is the ${chip}; convert it again with target_platform="${chip.toLowerCase()}"`;
  if (message.includes("failed to open rknpu module"))
    return "The NPU's driver is absent, or this user may not open it; `tenon backends` says which";
  if (message.includes("Invalid RKNN model version")) return "The model is newer than librknnrt.so; update the library";
  return undefined;
}

export const descriptor: BackendDescriptor<RknnOptions> = {
  title: "RKNN",
  libraryPattern: /^librknnrt\.so(\.\d+)*$/,
  libraries: ["librknnrt.so"],
  isUnproven: true,
  inspectBoard: inspectRknn,
  checkOptions: (value) =>
    checkFields<RknnOptions>(value, "rknn", {
      cores: (cores, what) =>
        typeof cores === "string" ? oneOf(["all"])(cores, what) : listOf(between(0, 15))(cores, what),
      inputType: checkInputType,
      zeroCopy: checkBoolean,
    }),
  // RKNN would otherwise apply the model's mean and deviation to values that have had them.
  withoutPreprocessing: { inputType: "stored" },
  plan,
  explain,
  meansUnsupported: (message) => OTHER_CHIP.test(message),
};
