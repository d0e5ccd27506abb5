// The descriptor of ONNX Runtime. shim/backends/onnx/ reads the options that it sends.
import { invalid, show, showAll } from "../../../base/error.ts";
import { onDemand } from "../../../base/on-demand.ts";
import type { BackendDescriptor, DeviceInfo, FedInput, Hints, LoadPlan, LoadSettings, Pairs } from "../descriptor.ts";
import { checkPrecision, pairsOf, sharingPairs, threadsOrLimit, unsupported } from "../planning.ts";
import { findGrowingCaches } from "./growing-cache.ts";
import { planKeeping } from "./keeping.ts";
import { type CheckedOptions, checkOnnxOptions, type OnnxOptions } from "./options.ts";
import { chooseProviders, PROVIDERS, withSafeLayout } from "./providers.ts";

const wrappers = onDemand<typeof import("../../install/wrappers.ts")>(import.meta.url, () =>
  require("../../install/wrappers.ts"),
);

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

const WEIGHTS_FOLDER = "config.session.model_external_initializers_file_folder_path";

function plan(settings: LoadSettings<CheckedOptions>): LoadPlan {
  checkPrecision(settings, []);
  checkDimensionNames(settings);
  // Left to itself, ONNX Runtime goes by the file's extension.
  const common: Pairs = [["config.session.load_model_format", settings.format === "ort" ? "ORT" : "ONNX"]];
  // A model in memory would otherwise read its external data from the working directory.
  if (!settings.paths[0]) common.push([WEIGHTS_FOLDER, "/nonexistent"]);
  common.push(...pairsOf({ threads: threadsOrLimit(settings) }));
  if (settings.verbose) common.push(["verbose", ""]);
  common.push(...spinningPairs(settings), ...(settings.options.pairs ?? []));
  const caches = settings.keepsValues && settings.outline?.nodes ? findGrowingCaches(settings.outline) : undefined;
  const attempts = chooseProviders(settings).map((chosen) => {
    const providers = chosen.map((provider) => withSafeLayout(provider, settings.outline));
    const { pairs, growingCaches } = planKeeping(settings, providers, caches);
    return {
      device: settings.devices.find(({ name }) => name === providers[0].name) as DeviceInfo,
      options: common.concat(
        pairs,
        providers.flatMap(
          ({ name, options }): Pairs => (name === "cpu" ? [] : [["provider", PROVIDERS[name][0]], ...options]),
        ),
      ),
      growingCaches,
    };
  });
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

const MEANINGS: readonly (readonly [RegExp, string])[] = [
  [
    /is not a registered function\/op|No Op registered for|No opset import for domain/,
    "it has an operator that this ONNX Runtime lacks. If that is a custom one, give its library in onnx.customOps",
  ],
  [
    /protobuf parsing failed|ORT model verification failed|No graph was found|Missing opset/i,
    "the file is truncated, damaged or not an ONNX model",
  ],
  [
    /Unsupported model IR version|is under development and support for this is limited/,
    "the model is newer than this ONNX Runtime; export it for an older version, or give libraryPath a newer build",
  ],
  [
    /libonnxruntime_providers_\w+\.so: cannot open/,
    "the provider's own libraries are missing; give libraryPath a GPU build that has them beside it",
  ],
];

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
  recipes: onDemand(import.meta.url, () => require("./recipes.ts").recipes),
  installsOnFirstUse: true,
  environment: () => ({ ORT_DISABLE_TELEMETRY: "1" }),
  takesAnyMemory: true,
  takesExternalData: true,
  checkOptions: checkOnnxOptions,
  describeDevice(device) {
    const name = device.name.replace(/ExecutionProvider$/, "").toLowerCase();
    return { ...device, name, accelerator: PROVIDERS[name]?.[1] ?? device.accelerator };
  },
  *prepare(options) {
    const pairs: Pairs = [];
    for (const [key, value] of options.pairs)
      pairs.push([key, key === "custom-ops" ? yield* wrappers().loadableFormOf(value) : value]);
    return { ...options, pairs };
  },
  plan,
  optionsForShapes,
  explain: (message) => MEANINGS.find(([pattern]) => pattern.test(message))?.[1],
};
