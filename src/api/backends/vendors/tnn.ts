// The descriptor of TNN. shim/modules/tnn.cc reads the options that it sends.
import { checkBoolean, checkFields, checkPath } from "../../../base/check.ts";
import { TenonError } from "../../../base/error.ts";
import { decodeText } from "../../../base/text.ts";
import type { BackendDescriptor, LoadPlan, LoadSettings } from "../descriptor.ts";
import { attemptsOn, checkFloat16, pairsOf } from "../planning.ts";

/** TNN's own options. */
export interface TnnOptions {
  /** Where a GPU's compiled kernels are kept. */
  cacheFolder?: string;
  /** Tries several kernels as the model loads, and keeps the fastest. */
  tuneKernels?: boolean;
}

const [PRECISION_NORMAL, PRECISION_HIGH] = [0, 1];
/** The version, inputs, blobs, outputs and number of layers. */
const HEADER_ENTRIES = 5;

/** Each entry ends with a comma. TNN drops only quotes and line feeds, and does not count the layers. */
function cleanProto(text: string): string {
  const entries = text.replace(/["\r\n]/g, "").split(",");
  const [stated, found] = [Number(entries[HEADER_ENTRIES - 1]), entries.length - 1 - HEADER_ENTRIES];
  if (entries.pop()?.trim() !== "" || !(found >= stated && found > 0))
    throw new TenonError("INVALID_MODEL", "the file is truncated, or is not a .tnnproto file");
  return entries.map((entry) => `"${entry.trim().replace(/\s+/g, " ")} ,"\n`).join("");
}

function plan(settings: LoadSettings<TnnOptions>): LoadPlan {
  const { threads, precision, options } = settings;
  checkFloat16(settings);
  const common = {
    threads,
    precision: precision === "float16" ? PRECISION_NORMAL : PRECISION_HIGH,
    cache: options.cacheFolder,
    tune: options.tuneKernels,
  };
  return {
    attempts: attemptsOn(settings, ({ type }) => pairsOf({ ...common, device: type })),
    inMemory: [true, true],
    inspect: (bytes) => ({ bytes: new TextEncoder().encode(cleanProto(decodeText(bytes))) }),
  };
}

export const tnn: BackendDescriptor<TnnOptions> = {
  name: "tnn",
  title: "TNN",
  module: true,
  libraryPattern: /^libTNN\.so(\.\d+)*$/,
  systemNames: ["libTNN.so.0", "libTNN.so"],
  checkOptions: (value) => checkFields<TnnOptions>(value, "tnn", { cacheFolder: checkPath, tuneKernels: checkBoolean }),
  plan,
};
