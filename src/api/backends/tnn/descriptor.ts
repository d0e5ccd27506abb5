// The descriptor of TNN. shim/backends/tnn/ reads the options that it sends.
import { checkBoolean, checkFields, checkPath } from "../../../base/check.ts";
import { show, TenonError } from "../../../base/error.ts";
import { writeLog } from "../../../base/log.ts";
import { decodeText } from "../../../base/text.ts";
import { cacheAs } from "../cache-option.ts";
import type { BackendDescriptor, LoadPlan, LoadSettings } from "../descriptor.ts";
import { attemptsOn, checkFloat16, pairsOf, unsupported } from "../planning.ts";
import { splitStructure } from "../structure-text.ts";

/**
 * The options of TNN. They go under `tnn` in a config. Both need `accelerator: "gpu"`.
 *
 * On CUDA, TNN always writes its engine to a file, so Tenon refuses an encrypted model there. Tenon cannot notice a
 * `.tnnmodel` that was cut exactly between two arrays.
 */
export interface TnnOptions {
  /** This takes the place of the config's `cacheFolder`. A model with `implementation: "local"` keeps no cache, and logs a warning. */
  cacheFolder?: string;
  /** True tries several kernels as the model loads, and keeps the fastest. */
  tuneKernels?: boolean;
}

const [PRECISION_NORMAL, PRECISION_HIGH] = [0, 1];

/** Layers that read outside their weights when given other channels. */
const HAS_WEIGHTS = /^"\w*(onvolution|InnerProduct|Norm|Scale|PReLU)/m;

function damaged(reason: string): TenonError {
  return new TenonError("INVALID_MODEL", reason);
}

/** A type, a name, two counts and that many blobs. TNN reads on past the end of anything less. */
function isWholeLayer([, , inputCount, outputCount, ...rest]: readonly string[]): boolean {
  return /^\d+ \d+$/.test(`${inputCount} ${outputCount}`) && rest.length >= Number(inputCount) + Number(outputCount);
}

function outputsOf([, , inputCount, outputCount, ...rest]: readonly string[]): string[] {
  return rest.slice(Number(inputCount)).slice(0, Number(outputCount));
}

/** A name, and then its shape and type as numbers. */
function isWholeInput(text: string): boolean {
  const [, ...numbers] = text.trim().split(" ");
  return numbers.length > 0 && numbers.every((word) => /^-?\d+$/.test(word));
}

/** Each entry ends with a comma. TNN drops only quotes and line feeds, and checks neither the layers' count nor the outputs. */
export function cleanProto(text: string): string {
  const entries = splitStructure(text, ",", "entries").map((entry) =>
    entry
      .replace(/["\r\n]/g, "")
      .trim()
      .split(/\s+/),
  );
  const isWhole = entries.pop()?.join("") === "";
  const [, inputs = [], , outputs = [], [stated] = [], ...layers] = entries;
  if (
    !isWhole ||
    text.includes("\0") ||
    !(layers.length >= Number(stated)) ||
    !inputs.join(" ").split(":").every(isWholeInput)
  )
    throw damaged("the file is truncated, damaged or not a .tnnproto file");
  const broken = layers.find((layer) => !isWholeLayer(layer));
  if (broken) throw damaged(`its layer ${show(broken.join(" "))} is not whole`);
  const made = new Set([...inputs, ...layers.flatMap(outputsOf)]);
  const unmade = outputs.find((name) => !made.has(name));
  if (unmade !== undefined) throw damaged(`no layer makes its output ${show(unmade)}`);
  return entries.map((words) => `"${words.join(" ")} ,"\n`).join("");
}

function plan(settings: LoadSettings<TnnOptions>): LoadPlan {
  const { threads, precision, options } = settings;
  checkFloat16(settings);
  if ((options.cacheFolder || options.tuneKernels) && settings.accelerator !== "gpu")
    throw unsupported(settings, "cache or tune kernels off a GPU");
  const common = {
    threads,
    precision: precision === "float16" ? PRECISION_NORMAL : PRECISION_HIGH,
    tune: options.tuneKernels,
  };
  const attempts = attemptsOn(settings, ({ type }) => pairsOf({ ...common, device: type }))
    // On CUDA, TNN always writes its TensorRT engine to a file.
    .filter(({ device }) => device.name !== "cuda" || !settings.isDecrypted);
  if (attempts.length === 0)
    throw unsupported(settings, "run an encrypted model on CUDA, where it writes the plain weights to a file");
  // TNN keeps what it compiles in the working folder, which only a process of its own may change.
  const isCached = settings.isApart && settings.accelerator === "gpu";
  if (options.cacheFolder && !isCached)
    writeLog(
      "warning",
      'tnn.cacheFolder is not used, since TNN can keep a cache only in a process of its own. Leave out implementation: "local"',
    );
  return {
    attempts: attempts.map((attempt) => ({
      ...attempt,
      cache: isCached ? { ...cacheAs("cache", attempt.options), folder: options.cacheFolder } : undefined,
    })),
    // The default stays 1, because TNN has no package with which the tests could check more.
    threads: { count: threads ?? 1, isPerCaller: true },
    inMemory: [true, true],
    inspect(bytes) {
      const text = cleanProto(decodeText(bytes));
      return { bytes: new TextEncoder().encode(text), options: pairsOf({ "fixed-channels": HAS_WEIGHTS.test(text) }) };
    },
  };
}

export const descriptor: BackendDescriptor<TnnOptions> = {
  title: "TNN",
  isFragile: true,
  libraryPattern: /^libTNN\.so(\.\d+)*$/,
  libraries: ["libTNN.so.0", "libTNN.so"],
  checkOptions: (value) => checkFields<TnnOptions>(value, "tnn", { cacheFolder: checkPath, tuneKernels: checkBoolean }),
  plan,
};
