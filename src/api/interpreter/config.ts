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

/**
 * How to run a model. Tenon does what each option asks, or the load throws. A backend's own options go under its name,
 * as in `{ onnx: { optimization: "basic" } }`.
 */
export interface Config extends BackendOptions {
  /** The backend to use. By default the model's content chooses it, or else the file's extension. */
  backend?: keyof BackendOptions;
  /** The kind of device to run on. The default is the CPU, or the device that the file was compiled for. */
  accelerator?: Accelerator;
  /**
   * The threads for one run, from 1 to 1024. The default depends on the backend, within the usable processors.
   *
   * If the system cannot start that many, the load throws `LIMIT_EXCEEDED`, or by default uses one thread and warns. On
   * `ncnn`, `paddle`, `paddle-lite` and `tnn` a run can throw that too, since each caller gets threads of its own.
   */
  threads?: number;
  /** What a float32 model is computed in. The default is the model's own precision, which "float32" also means. */
  precision?: Precision;
  /**
   * Which process runs the model. See docs/remote.md.
   *
   * - "local" is this process.
   * - "isolated" is a process of its own, which is replaced after a crash, so that the interpreter stays usable.
   * - "remote" is a process of its own or of a shared service. After a crash or a timeout, the interpreter is unusable.
   *
   * The default is "local", or "isolated" where an ordinary run can crash the vendor.
   */
  implementation?: (typeof IMPLEMENTATIONS)[number];
  /** The options of `implementation: "remote"`. */
  remote?: RemoteOptions;
  /** The vendor's library, or its folder. With this, Tenon searches nowhere else. */
  libraryPath?: string;
  /**
   * A folder that keeps compiled models, which speeds up later loads. See docs/models.md.
   *
   * An entry is for one model's contents, library, device, options and processor, and a damaged one is made again. Each
   * load reads the model's files for their digest, and an open model has a copy of its entry on disk. A model that
   * cannot be kept, as on a full disk, still loads.
   *
   * Tenon keeps the last 4 entries for each path and config, and 1,000 in all. It removes an entry that is unused for
   * 30 days, and touches no other file.
   *
   * | Backend | What it keeps |
   * | --- | --- |
   * | `onnx` | What TensorRT, Core ML, MIGraphX, OpenVINO, QNN's HTP or a plugin compiles |
   * | `tflite` | What LiteRT compiles for a GPU or an NPU, and the NNRt delegate's partitions |
   * | `openvino` | The compiled model, on any device |
   * | `qnn` | The context binary, for the HTP or the GPU |
   * | `snpe` | The init cache, for `dsp` and `aip` |
   * | `mnn`, `paddle-lite` | A GPU's kernels, apart from MNN's OpenGL |
   * | `ncnn` | A GPU's kernels, with a release from mid-2026 on |
   * | `tnn` | A GPU's tuning and TensorRT engine, unless `implementation` is `local` |
   * | `mindspore` | NNRt's compiled model, if the shapes are fixed and NNRt takes the model in one part |
   *
   * Only OpenVINO's CPU and QNN's HTP emulator have been run. The other rows follow the vendors' sources.
   */
  cacheFolder?: string;
  /** The graph to run, by name or index, if the file has several. The default is the first. */
  graph?: string | number;
  /**
   * Maps each state input's name to the output that feeds it in the next run. See docs/state.md. The two must be
   * tensors of numbers, with one type and shape. "auto" pairs them by name:
   *
   * - An input that starts with `past` pairs with `present`, as `past_key_values.0.key` does with `present.0.key`.
   * - `h`, `c`, `h0` and `c_0` pair with `hn`, `cn`, `hn` and `c_n`.
   * - Those, and a name with the word `state` or `cache`, pair with the same name plus `N`, or with `new`, `next`,
   *   `out` or `output` joined to either end by `_`. The input's own `in`, `input` or `prev` is dropped first.
   * - A transformer's `hidden_states` never pair.
   *
   * In a fresh state, an open axis with `seq`, `past`, `len` or `time` in its name has the size 0. Any other follows
   * the fed axis of the same name, or the feeds' batch, or the output's fixed size. If an axis beside a length is still
   * unknown, the run throws `INVALID_ARGUMENT`.
   *
   * An input such as `past_key_values.0.encoder.key` keeps its value when a run gives it an empty one, as the merged
   * decoders of speech and translation models need.
   *
   * A model holds two values for each state: the current one, and the one that the next run writes. A cache that
   * grows in place needs only one.
   *
   * A cache grows in place if the model uses `GroupQueryAttention` and the run's attention mask has no zeros. That
   * needs ONNX Runtime 1.20 on the CPU, or 1.31 on WebGPU.
   *
   * From ONNX Runtime 1.23, `webgpu` and `cuda` keep the state on the GPU. They do not if the config has a second
   * provider other than `cpu`, an `ep.` entry in `onnx.config`, or a provider's option for graph capture, streams, an
   * external allocator or its cache.
   */
  state?: "auto" | Readonly<Record<string, string>>;
  /** What `tenon types` wrote for the model. It types the interpreter, and a model that differs fails to load. */
  signature?: Signature;
  /**
   * TFLite's delegates, the most wanted first. The CPU takes the nodes that they leave. "auto" is every delegate that
   * works here, by rank.
   *
   * Other backends ignore "auto". `placement.accelerator` is that of the first delegate in use. A delegate that starts
   * and then fails to compile the model is an error, even with `fallback`.
   */
  delegates?: readonly (Delegate | NamedDelegate | string)[] | "auto";
  /**
   * Each Aipp lets an input take camera frames, in every run and in `setInput`. It serves the input that it names, or
   * else the first. A feed that is not flat bytes still goes in as it is.
   */
  aipp?: Preprocessor | readonly Preprocessor[];
  /** The key of a model that `tenon encrypt` wrote. */
  key?: ModelKey;
  /** The key of a second file that was encrypted by itself. The default is `key`. */
  subKey?: ModelKey;
}

/** What an interpreter was made from. */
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
