// A session's options, as a config of Tenon's. Each is honoured, refused or warned about.
import { isRecord } from "../../base/check.ts";
import { TenonError } from "../../base/error.ts";
import type { OnnxOptions } from "../backends/vendors/onnx-options.ts";
import type { Config } from "../interpreter/config.ts";
import {
  expectBoolean,
  expectChoice,
  expectInteger,
  expectObject,
  expectString,
  warnUnused,
  wrongType,
} from "./complaints.ts";
import { takeSeverity, warnOfEnv } from "./env.ts";
import { chooseProviders } from "./providers.ts";

export interface Plan {
  /** To try in turn. They differ only in their providers. */
  readonly configs: readonly Config[];
  /** The options given that mean nothing to any other backend. */
  readonly forOnnx: readonly string[];
}

const LEVELS = ["disabled", "basic", "extended", "layout", "all"] as const;

function flatten(value: unknown, path: string[]): [string, string][] {
  if (isRecord(value)) return Object.entries(value).flatMap(([key, inner]) => flatten(inner, [...path, key]));
  if (typeof value === "boolean" || typeof value === "number") return [[path.join("."), String(Number(value))]];
  if (typeof value !== "string") throw wrongType(`extra.${path.join(".")}`, "a string", value);
  return value ? [[path.join("."), value]] : [];
}

/** As in ONNX Runtime, 0 threads and empty text mean the default. */
const FOR_ONNX: Readonly<Record<string, (value: unknown, what: string) => OnnxOptions>> = {
  graphOptimizationLevel(value, what) {
    const level = expectChoice(value, what, LEVELS);
    return { optimization: level === "disabled" ? "none" : level };
  },
  interOpNumThreads: (value, what) => ({ interOpThreads: expectInteger(value, what) || undefined }),
  executionMode: (value, what) => ({ parallel: expectChoice(value, what, ["sequential", "parallel"]) === "parallel" }),
  enableCpuMemArena: (value, what) => ({ arena: expectBoolean(value, what) }),
  enableMemPattern: (value, what) => ({ memoryPattern: expectBoolean(value, what) }),
  freeDimensionOverrides: (value, what) => ({ dimensions: expectObject(value, what) as Record<string, number> }),
  optimizedModelFilePath: (value, what) => ({ saveOptimized: expectString(value, what) || undefined }),
  enableProfiling: (value, what) => (expectBoolean(value, what) ? { profile: "onnxruntime_profile_" } : {}),
  logId: (value, what) => ({ logId: expectString(value, what) || undefined }),
  logSeverityLevel: (value) => ({ logSeverity: takeSeverity(value) }),
  extra: (value, what) => ({ config: Object.fromEntries(flatten(expectObject(value, what), [])) }),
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

export function planSession(options: Record<string, unknown>): Plan {
  warnOfEnv();
  const { executionProviders, intraOpNumThreads = 0, profileFilePrefix = "", tenon = {} } = options;
  const { attempts, arena } = chooseProviders(executionProviders);
  const onnx: OnnxOptions = { looseScalars: true, arena };
  const forOnnx = attempts[0].length > 0 || arena !== undefined ? ["executionProviders"] : [];
  for (const name in options) {
    if (options[name] === undefined || READ_APART.includes(name)) continue;
    if (Object.hasOwn(FOR_ONNX, name)) {
      Object.assign(onnx, FOR_ONNX[name](options[name], name));
      forOnnx.push(name);
    } else complainOf(name, options[name]);
  }
  onnx.logSeverity ??= takeSeverity();
  const prefix = expectString(profileFilePrefix, "profileFilePrefix");
  if (prefix && onnx.profile) onnx.profile = prefix;
  else if (prefix && options.enableProfiling === undefined)
    warnUnused("The session option profileFilePrefix", "it needs enableProfiling");

  const threads = expectInteger(intraOpNumThreads, "intraOpNumThreads") || undefined;
  const own: Config = expectObject(tenon, "The session option tenon");
  const config = { ...onnx.config, ...own.onnx?.config };
  const configs = attempts.map((providers) => ({
    threads,
    ...own,
    onnx: { ...onnx, ...(providers.length > 0 && { providers }), ...own.onnx, config },
  }));
  return { configs, forOnnx };
}
