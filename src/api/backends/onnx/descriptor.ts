// The descriptor of ONNX Runtime. shim/backends/onnx/options.c reads the options that it sends.
import {
  checkBoolean,
  checkChoice,
  checkInteger,
  checkOptions,
  checkPath,
  checkRecord,
  checkText,
  ifGiven,
  mapList,
} from "../../../base/check.ts";
import { invalid, show, showAll, TenonError } from "../../../base/error.ts";
import { npmLibrary } from "../../install/npm.ts";
import { loadableFormOf } from "../../install/wrappers.ts";
import type {
  Accelerator,
  BackendDescriptor,
  DeviceInfo,
  Hints,
  LoadPlan,
  LoadSettings,
  Pairs,
} from "../descriptor.ts";
import { checkPrecision, checkSettings, type Settings, sharingPairs, threadPairs, unsupported } from "../planning.ts";

/** ONNX Runtime's own options. */
export interface OnnxOptions {
  /** How much the graph is rewritten as it loads; "all" by default. */
  optimization?: "none" | "basic" | "extended" | "layout" | "all";
  /** Execution providers, the most wanted first, such as "cuda". The CPU takes the nodes that they leave. */
  providers?: readonly (string | { name: string; options?: Settings })[];
  /** Fixed sizes for dynamic dimensions, by name. */
  dimensions?: Readonly<Record<string, number>>;
  /** Libraries of custom operators, such as that of onnxruntime-extensions. They run as part of the process. */
  customOps?: readonly string[];
  /** Reads external data from its files as it is needed, which loads faster. The files must then never change. */
  mapWeights?: boolean;
  /** False gives memory back after each run, at some cost in speed. */
  arena?: boolean;
  memoryPattern?: boolean;
  /** Session configuration entries, such as "session.intra_op.allow_spinning". */
  config?: Settings;
}

interface Provider {
  name: string;
  options: Pairs;
}

export interface CheckedOptions {
  providers: Provider[] | undefined;
  /** The names that the model must have among its inputs' dimensions. */
  dimensionNames: string[];
  mapsWeights: boolean;
  pairs: Pairs;
}

/** By our name for it: the name that the C interface takes, and what it drives. GPUs are in order of preference. */
const PROVIDERS: Readonly<Record<string, readonly [string, Accelerator]>> = {
  cpu: ["CPU", "cpu"],
  xnnpack: ["XNNPACK", "cpu"],
  cuda: ["CUDA", "gpu"],
  migraphx: ["MIGraphX", "gpu"],
  dml: ["DML", "gpu"],
  coreml: ["CoreML", "gpu"],
  webgpu: ["WebGPU", "gpu"],
  tensorrt: ["TensorRT", "gpu"],
  qnn: ["QNN", "npu"],
};
export const PROVIDER_NAMES: readonly string[] = Object.keys(PROVIDERS);

function checkProviders(value: unknown): Provider[] {
  if (!Array.isArray(value) || value.length === 0)
    throw invalid(`onnx.providers must be a non-empty array, got ${show(value)}`);
  const providers = Array.from(value, (entry) => {
    const { name, options } = checkOptions(
      typeof entry === "string" ? { name: entry } : entry,
      ["name", "options"],
      "A provider",
    );
    return {
      name: checkChoice(name, PROVIDER_NAMES, "A provider"),
      options: checkSettings(options, "provider.", "A provider's options"),
    };
  });
  const cpu = providers.findIndex(({ name }) => name === "cpu");
  if (cpu >= 0 && (cpu < providers.length - 1 || providers[cpu].options.length > 0)) {
    throw invalid('The "cpu" provider takes every node, so it can only come last, and it has no options');
  }
  return providers;
}

function checkOnnxOptions(value: unknown): CheckedOptions {
  const given = checkOptions(
    value,
    ["optimization", "providers", "dimensions", "customOps", "mapWeights", "arena", "memoryPattern", "config"],
    "onnx",
  );
  const pairs = checkSettings(given.config, "config.", "onnx.config");
  pairs.push([
    "optimization",
    checkChoice(given.optimization ?? "all", ["none", "basic", "extended", "layout", "all"], "onnx.optimization"),
  ]);
  if (!checkBoolean(given.arena ?? true, "onnx.arena")) pairs.push(["no-arena", ""]);
  if (!checkBoolean(given.memoryPattern ?? true, "onnx.memoryPattern")) pairs.push(["no-memory-pattern", ""]);
  if (given.customOps !== undefined && !Array.isArray(given.customOps))
    throw invalid(`onnx.customOps must be an array of paths, got ${show(given.customOps)}`);
  for (const library of mapList(given.customOps ?? [], "onnx.customOps", (entry) =>
    checkPath(entry, "Each of onnx.customOps"),
  ))
    pairs.push(["custom-ops", library]);
  const dimensions = Object.entries(checkRecord(given.dimensions ?? {}, "onnx.dimensions"));
  for (const [name, size] of dimensions) {
    const checked = checkInteger(size, 0, Number.MAX_SAFE_INTEGER, `onnx.dimensions[${show(name)}]`);
    pairs.push([`dimension.${checkText(name, "A dimension's name")}`, String(checked)]);
  }
  return {
    providers: ifGiven(given.providers, checkProviders),
    dimensionNames: dimensions.map(([name]) => name),
    mapsWeights: checkBoolean(given.mapWeights ?? false, "onnx.mapWeights"),
    pairs,
  };
}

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

/** On Qualcomm's chips, "dsp" and "npu" are one device. */
function drives(provider: string, accelerator: Accelerator): boolean {
  return PROVIDERS[provider][1] === (accelerator === "dsp" ? "npu" : accelerator);
}

function notInBuild(what: string, devices: readonly DeviceInfo[]): TenonError {
  const names = showAll(devices.map(({ name }) => name));
  return new TenonError(
    "UNSUPPORTED",
    `This build of ONNX Runtime has no ${what}; it has ${names}. Give libraryPath a build that does`,
  );
}

/** Each list is one attempt. */
function chooseProviders({ accelerator, options, devices }: LoadSettings<CheckedOptions>): Provider[][] {
  const inBuild = (name: string) => devices.some((device) => device.name === name);
  const named = options.providers;
  if (named) {
    const missing = named.find(({ name }) => !inBuild(name));
    if (missing) throw notInBuild(`"${missing.name}" provider`, devices);
    if (accelerator && !drives(named[0].name, accelerator)) {
      throw invalid(`accelerator is "${accelerator}", but the first provider, "${named[0].name}", does not drive one`);
    }
    return [named];
  }
  if (!inBuild("cpu")) throw notInBuild("provider for the cpu", devices);
  if (!accelerator || accelerator === "cpu") return [[{ name: "cpu", options: [] }]];
  const candidates = PROVIDER_NAMES.filter((name) => drives(name, accelerator) && inBuild(name));
  if (candidates.length === 0) throw notInBuild(`provider for the ${accelerator}`, devices);
  return candidates.map((name) => [
    { name, options: name === "qnn" ? [["provider.backend_path", "libQnnHtp.so"]] : [] },
  ]);
}

/** Left alone, a session's threads spin after each run, which can halve the speed of a manager's other models. */
function spinningPairs({ instances, frequency }: Hints): Pairs {
  if (!instances || frequency === "high") return [];
  return [
    frequency === "low" ? ["config.session.intra_op.allow_spinning", "0"] : ["config.session.force_spinning_stop", "1"],
  ];
}

const WEIGHTS_FOLDER = "config.session.model_external_initializers_file_folder_path";

function plan(settings: LoadSettings<CheckedOptions>): LoadPlan {
  checkPrecision(settings, []);
  checkDimensionNames(settings);
  // Left to itself, ONNX Runtime goes by the file's extension.
  const common: Pairs = [["config.session.load_model_format", settings.format === "ort" ? "ORT" : "ONNX"]];
  // A model in memory would otherwise read its external data from the working directory.
  if (!settings.paths[0]) common.push([WEIGHTS_FOLDER, "/nonexistent"]);
  common.push(...threadPairs(settings));
  if (settings.verbose) common.push(["verbose", ""]);
  common.push(...spinningPairs(settings), ...(settings.options.pairs ?? []));
  const attempts = chooseProviders(settings).map((providers) => ({
    device: settings.devices.find(({ name }) => name === providers[0].name) as DeviceInfo,
    options: common.concat(
      providers.flatMap(
        ({ name, options }): Pairs => (name === "cpu" ? [] : [["provider", PROVIDERS[name][0]], ...options]),
      ),
    ),
  }));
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
    takesFilesBeside: !mapsWeights,
    needsPrivateCopy: !mapsWeights && mapsAnyway,
    findsFilesElsewhere,
  };
}

const MEANINGS: readonly (readonly [RegExp, string])[] = [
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

export const onnx: BackendDescriptor<CheckedOptions> = {
  name: "onnx",
  title: "ONNX Runtime",
  libraryPattern: /^libonnxruntime(\.so(\.\d+)*|(\.\d+)*\.dylib)$/,
  systemNames: ["libonnxruntime.so.1", "libonnxruntime.so"],
  installedFolders: () =>
    ["napi-v6", "napi-v3"].map((napi) => `onnxruntime-node/bin/${napi}/${process.platform}/${process.arch}`),
  isInstallable: true,
  onDemand: npmLibrary("onnxruntime-node", "1.31.1", "MIT", {
    "linux-x64": [
      "bin/napi-v6/linux/x64/libonnxruntime.so.1",
      "f19a4da48c4c65e0cdccff82354482f657fa91a3455b66174195b94ca55b0e6f",
    ],
    "linux-arm64": [
      "bin/napi-v6/linux/arm64/libonnxruntime.so.1",
      "152fb7d2f4f06acc5a38627fbca3e56ba2a9b984cb060d2ac500ac272afbb9ba",
    ],
    "darwin-arm64": [
      "bin/napi-v6/darwin/arm64/libonnxruntime.1.dylib",
      "9a362365243b56da98a2ad65128a32d6f8066d1f39ce697e0fce997adf0586dc",
    ],
  }),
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
      pairs.push([key, key === "custom-ops" ? yield* loadableFormOf(value) : value]);
    return { ...options, pairs };
  },
  plan,
  explain: (message) => MEANINGS.find(([pattern]) => pattern.test(message))?.[1],
};
