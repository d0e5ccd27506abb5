// The descriptor of ONNX Runtime. shim/backends/onnx/ reads the options that it sends.

import { fs, path } from "../../../base/builtins.ts";
import { invalid, show, showAll } from "../../../base/error.ts";
import { onDemand } from "../../../base/on-demand.ts";
import { isWindows } from "../../../base/system.ts";
import type { BackendDescriptor, FedInput, Hints, LoadAttempt, LoadPlan, LoadSettings, Pairs } from "../descriptor.ts";
import { pairsOf, sharingPairs, threadsOrLimit, unsupported } from "../planning.ts";
import { type Candidate, isGpuInstall } from "../search.ts";
import { planCache, WEIGHTS_FOLDER } from "./caching.ts";
import { findGrowingCaches } from "./growing-cache.ts";
import { planKeeping } from "./keeping.ts";
import { type CheckedOptions, checkOnnxOptions, type OnnxOptions } from "./options.ts";
import { chooseProviders } from "./providers/choice.ts";
import { KNOWN, shortName } from "./providers/list.ts";

const wrappers = onDemand<typeof import("../../install/wrappers.ts")>(import.meta.url, () =>
  require("../../install/wrappers.ts"),
);
const meanings = onDemand<typeof import("./meanings.ts")>(import.meta.url, () => require("./meanings.ts"));

function checkDimensionNames(settings: LoadSettings<CheckedOptions>): void {
  const { options, outline, format } = settings;
  if (!options.dimensionNames?.length) return;
  if (format === "ort")
    throw unsupported(settings, "apply onnx.dimensions to an .ort file; declare the shapes on a Model");
  const names = new Set(
    outline?.inputs.flatMap(({ shape = [] }) => shape.filter((dim) => dim && typeof dim === "string")),
  );
  const unknown = outline && options.dimensionNames.find((name) => !names.has(name));
  if (unknown !== undefined)
    throw invalid(`onnx.dimensions has ${show(unknown)}, but the inputs' named dimensions are ${showAll([...names])}`);
}

/** Left alone, a session's threads spin after each run, which can halve the speed of a manager's other models. */
function spinningPairs({ instances, frequency }: Hints): Pairs {
  if (!instances || frequency === "high") return [];
  return [
    frequency === "low" ? ["config.session.intra_op.allow_spinning", "0"] : ["config.session.force_spinning_stop", "1"],
  ];
}

/** A session that runs its nodes in parallel has a second pool for that. */
function countThreads({ threads, processors, options }: LoadSettings<CheckedOptions>): number {
  const own = new Map(options.pairs);
  const between = own.has("parallel") ? Number(own.get("inter-op-threads") ?? 0) || processors : 1;
  return (threads ?? processors) + between - 1;
}

function planAttempts(settings: LoadSettings<CheckedOptions>, common: Pairs): LoadAttempt[] {
  const { devices, keepsValues, outline } = settings;
  const caches = keepsValues && outline?.nodes ? findGrowingCaches(outline) : undefined;
  return chooseProviders(settings).map((providers) => {
    const [{ name, accelerator }] = providers;
    const { pairs, growingCaches } = planKeeping(settings, providers, caches);
    const listed = devices.find((device) => device.name === name) ?? { name, id: 0, type: 0, cores: [] };
    return {
      device: { ...listed, accelerator },
      options: common.concat(
        pairs,
        providers.flatMap((provider) => provider.pairs()),
      ),
      growingCaches,
      environment: Object.assign({}, ...providers.map(({ environment }) => environment)),
      cache: planCache(settings, providers, common.concat(pairs)),
    };
  });
}

function plan(settings: LoadSettings<CheckedOptions>): LoadPlan {
  checkDimensionNames(settings);
  // Left to itself, ONNX Runtime goes by the file's extension.
  const common: Pairs = [["config.session.load_model_format", settings.format === "ort" ? "ORT" : "ONNX"]];
  // A model in memory would otherwise read its external data from the working directory.
  if (!settings.paths[0]) common.push([WEIGHTS_FOLDER, "/nonexistent"]);
  common.push(...pairsOf({ threads: threadsOrLimit(settings) }));
  if (settings.verbose) common.push(["verbose", ""]);
  common.push(...spinningPairs(settings), ...(settings.options.pairs ?? []));
  const attempts = planAttempts(settings, common);
  const [{ device, options }] = attempts;
  if (device.name === "cpu") options.push(...sharingPairs(settings, device));
  const isSet = (wanted: string) => settings.options.pairs?.some(([key]) => key === wanted) ?? false;
  const findsFilesElsewhere = settings.paths[0] !== undefined && isSet(WEIGHTS_FOLDER);
  // Weights that were given in memory would be written into the optimised model, which holds at most 2 GiB.
  const mapsWeights = settings.options.mapsWeights || findsFilesElsewhere || isSet("optimized_model");
  // From memory it takes only the main graph's weights, of under 2 GiB each, and none before 1.18.
  const { hasInnerExternalData, largestExternalTensor = 0 } = settings.outline ?? {};
  const mapsAnyway = hasInnerExternalData || largestExternalTensor >= 2 ** 31 || /^1\.17\./.test(settings.version);
  return {
    attempts,
    threads: { count: countThreads(settings) },
    takesFilesBeside: !mapsWeights,
    needsPrivateCopy: !mapsWeights && mapsAnyway,
    findsFilesElsewhere,
  };
}

/** A build that cannot have the provider which a config names goes after the others. */
function* arrange(candidates: Iterable<Candidate>, { providers }: Partial<CheckedOptions>): Generator<Candidate> {
  const [{ name = "", plugin = undefined } = {}] = providers ?? [];
  const suits = ({ path: library }: Candidate) => {
    if (name === "webgpu") return !isGpuInstall(library);
    if (name !== "cuda" && name !== "tensorrt") return true;
    const beside = isWindows ? `onnxruntime_providers_${name}.dll` : `libonnxruntime_providers_${name}.so`;
    return path().isAbsolute(library) && fs().existsSync(path().join(library, "..", beside));
  };
  const later: Candidate[] = [];
  for (const candidate of candidates)
    if (plugin || candidate.problem || suits(candidate)) yield candidate;
    else later.push(candidate);
  yield* later;
}

/** Only a dimension that has a name can be fixed, and only if every input gives it the same size. */
function optionsForShapes(inputs: readonly FedInput[]): OnnxOptions | undefined {
  const named = inputs.flatMap(({ info: { shape, dimNames = [] }, fed }) =>
    dimNames.flatMap((name, axis) => (name && shape?.[axis] === -1 ? [[name, fed[axis]] as const] : [])),
  );
  const last = new Map(named);
  const dimensions = new Map(named);
  for (const [name, size] of named) if (size !== last.get(name)) dimensions.delete(name);
  return dimensions.size > 0 ? { dimensions: Object.fromEntries(dimensions) } : undefined;
}

export const descriptor: BackendDescriptor<CheckedOptions> = {
  title: "ONNX Runtime",
  libraryPattern: /^(libonnxruntime(\.so(\.\d+)*|(\.\d+)*\.dylib)|onnxruntime\.dll)$/,
  libraries: ["libonnxruntime.so.1", "libonnxruntime.so", "onnxruntime.dll"],
  installedFolders: () =>
    ["napi-v6", "napi-v3"].map((napi) => `onnxruntime-node/bin/${napi}/${process.platform}/${process.arch}`),
  arrange,
  recipes: onDemand(import.meta.url, () => require("./recipes.ts").recipes),
  // Its package is no dependency, because its install script downloads CUDA's libraries, which fails behind a mirror.
  installsOnFirstUse: true,
  environment: () => ({ ORT_DISABLE_TELEMETRY: "1" }),
  takesAnyMemory: true,
  takesExternalData: true,
  checkOptions: checkOnnxOptions,
  describeDevice(device) {
    const name = shortName(device.name);
    return { ...device, name, accelerator: KNOWN.get(name)?.[1] ?? device.accelerator };
  },
  *prepare(options) {
    const pairs: Pairs = [];
    for (const [key, value] of options.pairs)
      pairs.push([key, key === "custom-ops" ? yield* wrappers().loadableFormOf(value) : value]);
    return { ...options, pairs };
  },
  plan,
  optionsForShapes,
  explain: (message, runtime) => meanings().explain(message, runtime),
};
