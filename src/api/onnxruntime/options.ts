// A session's options, as a config of Tenon's. Each is honoured, refused or warned about.
import { checkPath, checkText, isRecord } from "../../base/check.ts";
import { TenonError } from "../../base/error.ts";
import type { CheckedOptions, OnnxOptions } from "../backends/onnx/options.ts";
import { pairsOf } from "../backends/planning.ts";
import { type CheckedConfig, type Config, checkConfig } from "../interpreter/config.ts";
import {
  expectBoolean,
  expectChoice,
  expectInteger,
  expectObject,
  expectString,
  outOfRange,
  warnUnused,
  wrongType,
} from "./complaints.ts";
import { takeSeverity, warnOfEnv } from "./env.ts";
import { chooseProviders } from "./providers.ts";

export interface SessionConfigs {
  /** These are tried in turn. They differ only in their providers. */
  readonly configs: readonly CheckedConfig[];
  /** The options given that mean nothing to any other backend. */
  readonly forOnnx: readonly string[];
}

const MOST_THREADS = 1024;
const DEEPEST_EXTRA = 16;
const LEVELS = ["disabled", "basic", "extended", "layout", "all"] as const;

function flatten(value: unknown, path: string[]): [string, string][] {
  if (path.length > DEEPEST_EXTRA) throw outOfRange("The depth of extra", `at most ${DEEPEST_EXTRA}`, path.length);
  if (isRecord(value)) return Object.entries(value).flatMap(([key, inner]) => flatten(inner, [...path, key]));
  if (typeof value === "boolean" || typeof value === "number") return [[path.join("."), String(Number(value))]];
  if (typeof value !== "string") throw wrongType(`extra.${path.join(".")}`, "a string", value);
  return value ? [[path.join("."), value]] : [];
}

type Reader<T> = (value: unknown, what: string) => T;

/** Those that the onnx backend has options for. */
const AS_OPTIONS: Readonly<Record<string, Reader<OnnxOptions>>> = {
  graphOptimizationLevel(value, what) {
    const level = expectChoice(value, what, LEVELS);
    return { optimization: level === "disabled" ? "none" : level };
  },
  enableCpuMemArena: (value, what) => ({ arena: expectBoolean(value, what) }),
  enableMemPattern: (value, what) => ({ memoryPattern: expectBoolean(value, what) }),
  freeDimensionOverrides: (value, what) => ({ dimensions: expectObject(value, what) as Record<string, number> }),
  extra: (value, what) => ({ config: Object.fromEntries(flatten(expectObject(value, what), [])) }),
};

type Pairing = Parameters<typeof pairsOf>[0];

/** Those that go straight to shim/backends/onnx/options.c. Empty text means the default. */
const AS_PAIRS: Readonly<Record<string, Reader<Pairing>>> = {
  interOpNumThreads: (value, what) => ({ "inter-op-threads": expectInteger(value, what, 0, MOST_THREADS) }),
  executionMode: (value, what) => ({ parallel: expectChoice(value, what, ["sequential", "parallel"]) === "parallel" }),
  // An encrypted model refuses the option under this key.
  optimizedModelFilePath: (value, what) => ({
    optimized_model: expectString(value, what) !== "" && checkPath(value, what),
  }),
  enableProfiling: (value, what) => ({ profile: expectBoolean(value, what) }),
  logId: (value, what) => ({ "log-id": expectString(value, what) !== "" && checkText(value, what) }),
  logSeverityLevel: (value) => ({ "log-severity": takeSeverity(value) }),
};

const READ_APART = ["executionProviders", "intraOpNumThreads", "profileFilePrefix", "externalData", "tenon"];

export const VERBOSITY_IS_UNUSED = "only debug builds of ONNX Runtime have such messages";

function complainOf(name: string, value: unknown): void {
  const what = `The session option ${name}`;
  if (name === "epContextDataRead")
    throw new TenonError(
      "UNSUPPORTED",
      `${what} cannot be used, since a load never calls JavaScript; keep the context's files beside the model`,
    );
  if (name === "preferredOutputLocation") {
    const places = isRecord(value) ? Object.values(value) : [value];
    if (places.some((place) => place !== "cpu")) warnUnused(what, "outputs are always on the CPU");
  } else if (name === "enableGraphCapture") {
    if (value) warnUnused(what, "it needs tensors that stay on the GPU");
  } else if (name === "logVerbosityLevel") {
    if (value) warnUnused(what, VERBOSITY_IS_UNUSED);
  } else warnUnused(what);
}

/** Absolute, since a service has another working directory. It may end in a slash. */
function profilePrefix({ enableProfiling, profileFilePrefix = "" }: Record<string, unknown>): string | undefined {
  const prefix = expectString(profileFilePrefix, "profileFilePrefix");
  if (prefix && enableProfiling === undefined)
    warnUnused("The session option profileFilePrefix", "it needs enableProfiling");
  return enableProfiling
    ? checkPath(`${prefix || "onnxruntime_profile_"}_`, "profileFilePrefix").slice(0, -1)
    : undefined;
}

function readOwnConfig(value: unknown = {}): Config {
  const config: Config = expectObject(value, "The session option tenon");
  if (config.aipp === undefined) return config;
  throw new TenonError("UNSUPPORTED", "A session takes tensors and not frames; convert them with aipp.apply first");
}

export function configsFor(options: Record<string, unknown>): SessionConfigs {
  warnOfEnv();
  const { attempts, arena } = chooseProviders(options.executionProviders);
  const forOnnx = attempts[0].length > 0 || arena !== undefined ? ["executionProviders"] : [];
  const onnx: OnnxOptions = { arena };
  // ONNX Runtime takes any shape for what a file declares as a scalar, and programs often give it [1].
  const pairing = { "loose-scalars": true, "log-severity": options.logSeverityLevel === undefined && takeSeverity() };
  for (const name in options) {
    const value = options[name];
    if (value === undefined || READ_APART.includes(name)) continue;
    if (Object.hasOwn(AS_OPTIONS, name)) Object.assign(onnx, AS_OPTIONS[name](value, name));
    else if (Object.hasOwn(AS_PAIRS, name)) Object.assign(pairing, AS_PAIRS[name](value, name));
    else complainOf(name, value);
    if (name in AS_OPTIONS || name in AS_PAIRS) forOnnx.push(name);
  }
  const pairs = pairsOf({ ...pairing, profile: profilePrefix(options) });
  const threads = expectInteger(options.intraOpNumThreads ?? 0, "intraOpNumThreads", 0, MOST_THREADS) || undefined;
  const own = readOwnConfig(options.tenon);
  const config = { ...onnx.config, ...own.onnx?.config };
  const configs = attempts.map((providers) => {
    const checked = checkConfig({
      threads,
      ...own,
      // Any `state`, even an empty one, makes the load look for caches that can grow in place.
      state: own.state ?? {},
      onnx: { ...onnx, ...(providers.length > 0 && { providers }), ...own.onnx, config },
    });
    const forBackend = checked.backendOptions.get("onnx") as CheckedOptions;
    forBackend.pairs.push(...pairs);
    // Libraries give one set of overrides to each model of a pipeline, whether or not it has those names.
    if (!own.onnx?.dimensions) forBackend.dimensionNames = [];
    return checked;
  });
  return { configs, forOnnx };
}
