import { invalid, show, showAll } from "../../base/error.ts";
import { log } from "../../base/log.ts";
import { expectInteger, warnUnused } from "./complaints.ts";

/** A severity's index is ONNX Runtime's number for it. */
const SEVERITIES = ["verbose", "info", "warning", "error", "fatal"] as const;
/** The release of onnxruntime-node whose interface this is. */
const INTERFACE_VERSION = "1.31.1";

/** The settings that all sessions share. */
export interface Env {
  /** The severity of sessions that are created with no `logSeverityLevel`; "warning" at first. */
  logLevel?: (typeof SEVERITIES)[number];
  /** The version of onnxruntime-node whose interface this is. A session's `placement` has its library's version. */
  readonly versions: { readonly common: string; readonly node: string };
  /** This and `trace` have no effect, and are warned of. */
  debug?: boolean;
  trace?: boolean;
  /** This, `webgl` and `webgpu` are for browsers. They can be changed, and nothing reads them. */
  readonly wasm: Record<string, unknown>;
  readonly webgl: Record<string, unknown>;
  readonly webgpu: Record<string, unknown>;
}

let logLevel: (typeof SEVERITIES)[number] = "warning";

/** The settings that all sessions share. */
export const env: Env = {
  wasm: {},
  webgl: {},
  webgpu: {},
  versions: { common: INTERFACE_VERSION, node: INTERFACE_VERSION },
  get logLevel() {
    return logLevel;
  },
  set logLevel(level) {
    if (level !== undefined && !SEVERITIES.includes(level))
      throw invalid(`env.logLevel must be one of ${showAll(SEVERITIES)}, got ${show(level)}`);
    logLevel = level ?? logLevel;
  },
};

export function warnOfEnv(): void {
  for (const key of ["debug", "trace"] as const)
    if (env[key]) warnUnused(`env.${key}`, "use enableProfiling or logLevel");
}

/** A session's or a run's severity, or else `env`'s. Tenon's log is opened far enough to let its messages through. */
export function takeSeverity(value: unknown = SEVERITIES.indexOf(logLevel)): 0 | 1 | 2 | 3 | 4 {
  const severity = expectInteger(value, "logSeverityLevel", 0, SEVERITIES.length - 1);
  if (severity < SEVERITIES.indexOf("warning")) log.level = "info";
  return severity as 0;
}
