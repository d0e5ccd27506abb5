import { checkChoice, checkInteger, checkPath, checkText, copyOptions, ifGiven, isRecord } from "../../base/check.ts";
import { invalid, show } from "../../base/error.ts";
import { ACCELERATORS, type Accelerator, type Hints, PRECISIONS, type Precision } from "../backends/descriptor.ts";
import type { BackendOptions } from "../backends/list.ts";
import { backendNamed, backendNames } from "../backends/registry.ts";
import { checkDelegates, type Delegate, type DelegateRequest, type NamedDelegate } from "../delegates/delegation.ts";
import type { Secret } from "../model/container.ts";
import { container, type ModelKey } from "../model/encryption.ts";
import type { Model } from "../model/model.ts";
import { checkRemoteOptions, type RemoteOptions } from "./native/sessions.ts";
import type { Preparer, Preprocessor } from "./prepared.ts";
import { checkPreparers } from "./prepared.ts";
import { checkSignature, type Signature } from "./signature.ts";

const MAX_THREADS = 1024;

export const IMPLEMENTATIONS = ["local", "isolated", "remote"] as const;

/** How to run a model. Whatever is named here is used, or loading throws. */
export interface Config extends BackendOptions {
  /** The default is chosen from the model's content, and then from its extension. */
  backend?: keyof BackendOptions;
  accelerator?: Accelerator;
  /** For one run. By default the vendor's choice, within the processors that this process may use. */
  threads?: number;
  /** By default the model's own, which "float32" also means. */
  precision?: Precision;
  /**
   * "remote" runs the model in another process, whose crash is then an error here. "local" keeps it in this one.
   * "isolated" is a process of its own that is replaced after a crash, so the interpreter stays usable.
   * By default it is local, or isolated where an ordinary run can crash the vendor.
   */
  implementation?: (typeof IMPLEMENTATIONS)[number];
  remote?: RemoteOptions;
  /** The vendor's library, or its folder. Nowhere else is searched. */
  libraryPath?: string;
  /** Compiled models are kept here, by every backend that can, which speeds up later loads. */
  cacheFolder?: string;
  /** Which graph to run, by name or index, where a file has several; the first by default. */
  graph?: string | number;
  /** Each input's name maps to the output that feeds it in the next run. "auto" pairs them by the usual names. */
  state?: "auto" | Readonly<Record<string, string>>;
  /** What `tenon types` wrote for the model. It types the interpreter, and a file that differs is refused as it loads. */
  signature?: Signature;
  /** For TFLite, the most wanted first. The CPU takes the nodes that they leave. "auto" is all that work here, by rank. */
  delegates?: readonly (Delegate | NamedDelegate | string)[] | "auto";
  /** An Aipp lets an input take frames: the one that it names, or else the first. */
  aipp?: Preprocessor | readonly Preprocessor[];
  /** Opens a model that `tenon encrypt` wrote. */
  key?: ModelKey;
  /** For a second file that was encrypted by itself; `key` by default. */
  subKey?: ModelKey;
}

/** What an interpreter was built from. */
export interface Context {
  readonly model: Model;
  /** This copy has no decryption key. */
  readonly config: Readonly<Config>;
}

export interface CheckedConfig {
  readonly config: Readonly<Config>;
  /** Each backend's descriptor has checked its own. */
  readonly backendOptions: ReadonlyMap<string, object | undefined>;
  /** A model in this process has none. */
  readonly remote: RemoteOptions | undefined;
  readonly delegates: readonly DelegateRequest[];
  readonly preparers: readonly Preparer[];
  readonly key: Secret | undefined;
  readonly subKey: Secret | undefined;
  /** A manager sets this. `instances` is how many share the processors. */
  readonly managed?: Hints;
  /** If so, the model will not be run, and a backend need not compile it. */
  readonly isOnlyDescribed?: boolean;
}

function checkState(value: unknown): Config["state"] {
  if (value === "auto") return value;
  if (!isRecord(value) || Symbol.iterator in value)
    throw invalid(`state must be "auto" or an object that names an output for each input, got ${show(value)}`);
  const pairs = Object.entries(value).map(([input, output]) => [input, checkText(output, `state.${input}`)]);
  return Object.freeze(Object.fromEntries(pairs));
}

const CHECKS: Readonly<Record<string, (value: unknown) => unknown>> = {
  backend: (value) => checkChoice(value, backendNames(), "backend"),
  accelerator: (value) => checkChoice(value, ACCELERATORS, "accelerator"),
  threads: (value) => checkInteger(value, 1, MAX_THREADS, "threads"),
  precision: (value) => checkChoice(value, PRECISIONS, "precision"),
  implementation: (value) => checkChoice(value, IMPLEMENTATIONS, "implementation"),
  remote: (value) => Object.freeze(checkRemoteOptions(value)),
  libraryPath: (value) => checkPath(value, "libraryPath"),
  cacheFolder: (value) => checkPath(value, "cacheFolder"),
  graph: (value) => (typeof value === "string" ? value : checkInteger(value, 0, 2 ** 31 - 1, "graph")),
  state: checkState,
  signature: checkSignature,
};

/** What a config can hold apart from each backend's own options. */
export const COMMON_OPTIONS: readonly string[] = [...Object.keys(CHECKS), "delegates", "aipp", "key", "subKey"];

export function configOptions(): string[] {
  return [...COMMON_OPTIONS, ...backendNames()];
}

export function checkConfig(value: unknown): CheckedConfig {
  const { key, subKey, ...given } = copyOptions(value, configOptions(), "The config");
  for (const [name, check] of Object.entries(CHECKS)) {
    if (given[name] !== undefined) given[name] = check(given[name]);
  }
  if (given.remote && (given.implementation ?? "isolated") === "isolated")
    throw invalid('The option "remote" needs implementation: "remote"');
  const backendOptions = new Map(
    backendNames().map((name) => [name, ifGiven(given[name], (own) => backendNamed(name).checkOptions(own) as object)]),
  );
  return {
    config: Object.freeze(given),
    backendOptions,
    remote: given.implementation === "remote" ? (given.remote ?? {}) : undefined,
    delegates: ifGiven(given.delegates, checkDelegates) ?? [],
    preparers: ifGiven(given.aipp, checkPreparers) ?? [],
    key: ifGiven(key, (secret) => new (container().Secret)(secret, "key")),
    subKey: ifGiven(subKey, (secret) => new (container().Secret)(secret, "subKey")),
  };
}
