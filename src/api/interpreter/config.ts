import { path } from "../../base/builtins.ts";
import { checkChoice, checkInteger, checkOptions, checkText, ifGiven } from "../../base/check.ts";
import { TenonError } from "../../base/error.ts";
import { ACCELERATORS, type Accelerator, BACKEND_NAMES, type BackendName } from "../backends/descriptor.ts";
import type { OnnxOptions } from "../backends/onnx.ts";
import { allBackends } from "../backends/registry.ts";
import type { Model } from "./model.ts";

const MAX_THREADS = 1024;

/** How to run a model. Whatever is named here is used, or loading throws. */
export interface Config {
  /** By default, chosen from the model's content and then its extension. */
  backend?: BackendName;
  accelerator?: Accelerator;
  /** For one run. By default the vendor's choice, within the processors that this process may use. */
  threads?: number;
  implementation?: "local" | "remote";
  /** The vendor's library, or its folder. Nowhere else is searched. */
  libraryPath?: string;
  /** Which graph to run, by name or index, where a file has several; the first by default. */
  graph?: string | number;
  /** Applies when the backend is ONNX Runtime. */
  onnx?: OnnxOptions;
}

/** What an interpreter was built from. */
export interface Context {
  readonly model: Model;
  readonly config: Readonly<Config>;
}

export interface CheckedConfig {
  readonly config: Readonly<Config>;
  /** By backend, as its descriptor checked them. */
  readonly backendOptions: ReadonlyMap<string, unknown>;
}

const CHECKS: Readonly<Record<string, (value: unknown) => unknown>> = {
  backend: (value) =>
    checkChoice(value, [...new Set([...BACKEND_NAMES, ...allBackends().map(({ name }) => name)])], "backend"),
  accelerator: (value) => checkChoice(value, ACCELERATORS, "accelerator"),
  threads: (value) => checkInteger(value, 1, MAX_THREADS, "threads"),
  implementation(value) {
    if (checkChoice(value, ["local", "remote"], "implementation") === "local") return value;
    throw new TenonError("UNSUPPORTED", 'This version of Tenon has only the "local" implementation');
  },
  libraryPath: (value) => path().resolve(checkText(value, "libraryPath")),
  graph: (value) => (typeof value === "string" ? value : checkInteger(value, 0, 2 ** 31 - 1, "graph")),
};

export function checkConfig(value: unknown): CheckedConfig {
  const backends = allBackends();
  const given = { ...checkOptions(value, [...Object.keys(CHECKS), ...backends.map(({ name }) => name)], "The config") };
  for (const [key, check] of Object.entries(CHECKS)) {
    if (given[key] !== undefined) given[key] = check(given[key]);
  }
  const backendOptions = new Map(
    backends.map((backend) => [backend.name, ifGiven(given[backend.name], backend.checkOptions)]),
  );
  return { config: Object.freeze(given), backendOptions };
}
