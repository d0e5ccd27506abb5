// The descriptor of MindSpore Lite. shim/backends/mindspore.c reads the options that it sends.
import { checkFields, oneOf } from "../../../base/check.ts";
import type { BackendDescriptor, LoadPlan, LoadSettings } from "../descriptor.ts";
import { attemptsOn, checkFloat16, pairsOf, threadPairs } from "../planning.ts";

const AFFINITIES = { none: 0, big: 1, little: 2 };
const BY_FREQUENCY = { low: "little", medium: "none", high: "big" } as const;

/** MindSpore Lite's own options. */
export interface MindSporeOptions {
  /** Which cores to bind threads to; "none" by default. */
  affinity?: keyof typeof AFFINITIES;
}

function plan(settings: LoadSettings<MindSporeOptions>): LoadPlan {
  const { affinity = process.arch === "arm64" ? BY_FREQUENCY[settings.frequency ?? "medium"] : "none" } =
    settings.options;
  checkFloat16(settings);
  const common = { affinity: AFFINITIES[affinity], float16: settings.precision === "float16" };
  return {
    attempts: attemptsOn(settings, ({ type }) => [...threadPairs(settings), ...pairsOf({ ...common, device: type })]),
    // Layouts and quantisation are read from a .ms file. A MindIR file may have weights beside it.
    inMemory: [settings.format === "ms"],
  };
}

export const mindspore: BackendDescriptor<MindSporeOptions> = {
  name: "mindspore",
  title: "MindSpore Lite",
  libraryPattern: /^libmindspore(-lite|_lite_ndk(\.z)?)\.so(\.\d+)*$/,
  systemNames: ["libmindspore-lite.so", "libmindspore_lite_ndk.so"],
  isInstallable: true,
  takesAnyMemory: true,
  checkOptions: (value) => checkFields<MindSporeOptions>(value, "mindspore", { affinity: oneOf(AFFINITIES) }),
  plan,
};
