// A model's description, and a manager's config, which holds defaults for its models.
import {
  arrayOf,
  asList,
  between,
  type Check,
  checkBoolean,
  checkFields,
  checkIdleTime,
  checkMilliseconds,
  checkString,
  enumOf,
  listOf,
  mapList,
  required,
} from "../../base/check.ts";
import { invalid, show } from "../../base/error.ts";
import type { Accelerator, Frequency } from "../backends/descriptor.ts";
import { Aipp, optionsOf } from "../image/aipp.ts";
import { MAX_BATCH } from "../image/check.ts";
import type { AippOptions } from "../image/options.ts";
import { type Config, configOptions } from "../interpreter/config.ts";
import type { Preprocessor } from "../interpreter/prepared.ts";
import type { ModelFile, ModelOptions, ModelSource } from "../model/model.ts";
import type { DownloadOptions } from "../model/progress.ts";
import { type ConfigItem, checkItems } from "./items.ts";
import { checkTensorDescription, type TensorDescription } from "./tensor.ts";

/**
 * How a model's requests are merged along their first axis. A batch that fails is run again in halves, so a bad request
 * fails alone. If both halves succeed, the size was at fault: a warning says so, and batches stay smaller.
 *
 * A model cannot be batched if it has state, or a tensor that is a scalar, a string, a sequence or a map. Nor can one
 * whose first axis is not the batch's, or is fixed at 1 on a backend that cannot resize it. Loading such a model is
 * `UNSUPPORTED`.
 */
export interface Batching {
  /** The most rows that are merged, up to 4,096. A larger request runs alone. */
  readonly maxBatch: number;
  /**
   * Milliseconds that a request may wait for others although an instance is free. The default is 0, so a free instance
   * starts at once. Requests still merge then if they are made with no `await` between them, or while every instance is
   * busy.
   */
  readonly maxDelay?: number;
  /**
   * The only batch sizes to run. A batch is padded to the next size by repeating its last row, and a request beyond the
   * largest is refused. The default is the sizes above 1 that the model was compiled for.
   */
  readonly steps?: readonly number[];
  /**
   * Merges requests even if one row changes another's answer.
   *
   * By default the manager refuses to. It sees ONNX's dynamic quantisation as the model loads, and finds other causes
   * by also running a batch's requests alone and comparing. It checks the first three batches of different requests,
   * the sixteenth batch, and then one each time that the number of batches has doubled. A checked batch takes longer by
   * those runs, and by up to two more of its own size.
   */
  readonly inexact?: boolean;
}

/**
 * How a model is served. All of an interpreter's `Config` applies too. These options go in a model's description, or in
 * the manager's config as defaults.
 */
export interface ServingOptions extends Omit<Config, "aipp"> {
  /** An Aipp, or its options; one for each input that takes frames. */
  aipp?: Preprocessor | AippOptions | readonly (Preprocessor | AippOptions)[];
  /**
   * How many runs can happen at once, up to 256; 1 by default. Each instance has its own thread, and an equal part of
   * the processors unless `threads` is set.
   */
  instances?: number;
  /** Merges requests into batches. By default each runs alone. */
  batching?: Batching;
  /**
   * How many requests can wait, up to 1,000,000; 2,048 by default. Those that are running do not count. A request that
   * waits keeps a copy of its feeds, so this also bounds that memory.
   */
  queueLimit?: number;
  /**
   * Lets only one request wait, as suits a camera. A newer one takes its place, and it rejects with `SUPERSEDED`. Such
   * a model can have no sequences.
   */
  latestOnly?: boolean;
  /**
   * Milliseconds with no request before the model is released; 60,000 by default, and `Infinity` for never. A model
   * with an open sequence is not released for being idle.
   */
  maxIdleTime?: number;
  /**
   * How many sequences a stateful model can have open, up to 100,000; 1,024 by default. Where the vendor holds the
   * state, each sequence takes a whole instance, and a request with no sequence needs one that is not taken.
   */
  maxSequences?: number;
  /** Milliseconds with no request before a sequence expires; 60,000 by default, and Infinity for never. */
  maxSequenceIdleTime?: number;
  /**
   * A hint to trade speed for power. A backend that cannot follow it ignores it, and the backend's own option wins.
   * Only ONNX Runtime's effect has been measured.
   *
   * | Backend | "low" | "medium" | "high" |
   * | --- | --- | --- | --- |
   * | `onnx` | Idle threads sleep | They spin during a run, as when unset | They also spin after it |
   * | `qnn` on the HTP, `snpe` | `power-saver` | `balanced` | `high-performance` |
   * | `nnrt`, `mnn` | The vendor's low mode | Its middle one | Its high one |
   * | `paddle-lite`, `mindspore` on arm64 | The little cores | Any core | The big cores |
   */
  frequency?: Frequency | "unset";
  /**
   * These same options as a config's items, such as `{ name: "queue_limit", value: 16 }`. A value is JSON or text.
   *
   * A misspelt name is an error. A name that is like none of the options is only a warning, because Atlas's configs
   * have items for their own code. The usual ones, such as `batch_size`, pass silently.
   */
  items?: readonly ConfigItem[];
}

/** Options of `ModelManager.open`: the defaults for every model, and a limit for them all. */
export interface ManagerConfig extends ServingOptions {
  /**
   * The most bytes that the loaded models may take, as `estimateMemory` counts them. To stay within it, a load first
   * releases idle models, the least recently used first, and then busy ones once they have answered their queues.
   */
  memoryBudget?: number;
}

/** Options of `ModelManager.open`: a {@link ManagerConfig}, with a signal and a listener for that call alone. */
export interface ManagerOpenOptions extends ManagerConfig, DownloadOptions {}

/** One model of a manager. */
export interface ModelDescription extends ServingOptions {
  /** The name that requests use: 1 to 255 letters, digits, "_", "." or "-". */
  name: string;
  /** Any source that `Interpreter.open` takes. */
  path?: ModelSource;
  /** The file's bytes, in place of `path`. They are copied. */
  data?: ArrayBufferLike | ArrayBufferView;
  /** The second file. Several are external data, under their own names. */
  subPath?: ModelFile | readonly ModelFile[];
  /** Your own label for this version of the model. */
  version?: string;
  /** HiAI's model type. Only 0 exists. */
  type?: number;
  /** The number of bytes that `data` must have. */
  size?: number;
  /** HiAI's name for `accelerator`. "none" leaves the choice open, and "ipu" and "mlu" are `UNSUPPORTED`. */
  device?: Accelerator | "ipu" | "mlu" | "none";
  /** HiAI's kind of file. Only "offline" runs, and the other two are `UNSUPPORTED`. */
  framework?: "offline" | "caffe" | "tensorflow";
  /** Declares the inputs' dtypes, shapes and layouts, as on a `Model`. */
  inputs?: readonly TensorDescription[] | ModelOptions["inputs"];
  /** Declares the outputs in the same way. */
  outputs?: readonly TensorDescription[] | ModelOptions["outputs"];
  /** Bytes that it takes when loaded, where you know better than the estimate. */
  memory?: number;
}

export const FREQUENCIES = { unset: 0, low: 1, medium: 2, high: 3 };
export const DEVICES = { npu: 0, ipu: 1, mlu: 2, cpu: 3, none: 255 };
export const FRAMEWORKS = { offline: 0, caffe: 1, tensorflow: 2 };
export const MOST_INSTANCES = 256;
const LONGEST_QUEUE = 1_000_000;
const MOST_SEQUENCES = 100_000;

const LONGEST_NAME = 255;
const anySize = between(0, Number.MAX_SAFE_INTEGER);
/** The interpreter checks these as the model is opened. */
const later = <T>(value: unknown): T => value as T;

/** A copy of a pair or a list, whose files the Model checks. */
function checkFiles<T>(value: unknown, what: string): T {
  if (!Array.isArray(value)) return later(value);
  return arrayOf((file, label) => {
    if (Array.isArray(file)) throw invalid(`${label} must be a path, a URL or bytes, got ${show(file)}`);
    return file;
  })(value, what) as T;
}

function checkName(value: unknown, what: string): string {
  if (typeof value === "string" && value.length <= LONGEST_NAME && /^[\p{L}\p{M}\p{N}_.-]+$/u.test(value)) return value;
  throw invalid(`${what} must be 1 to ${LONGEST_NAME} letters, digits, "_", "." or "-", got ${show(value)}`);
}

function checkBatching(value: unknown, what: string): Batching {
  const size = between(1, MAX_BATCH);
  const batching = checkFields<Batching>(value, what, {
    maxBatch: size,
    maxDelay: checkMilliseconds,
    steps: listOf(size),
    inexact: checkBoolean,
  });
  required(batching.maxBatch, `${what}.maxBatch`);
  return batching;
}

function asAipps(value: unknown): Aipp[] {
  return mapList(asList(value), "aipp", (aipp) => (optionsOf(aipp) ? (aipp as Aipp) : new Aipp(aipp as AippOptions)));
}

function checkDeclarations(value: unknown, what: string): ModelDescription["inputs"] {
  return Array.isArray(value) ? arrayOf(checkTensorDescription)(value, what) : later(value);
}

function servingChecks(): Record<keyof ServingOptions, Check<never>> {
  return {
    ...Object.fromEntries(configOptions().map((option) => [option, later])),
    aipp: asAipps,
    instances: between(1, MOST_INSTANCES),
    batching: checkBatching,
    queueLimit: between(1, LONGEST_QUEUE),
    latestOnly: checkBoolean,
    maxIdleTime: checkIdleTime,
    maxSequences: between(1, MOST_SEQUENCES),
    maxSequenceIdleTime: checkIdleTime,
    frequency: enumOf(FREQUENCIES),
    items: checkItems,
  } as never;
}

export function servingOptions(): string[] {
  return Object.keys(servingChecks());
}

export function checkManagerConfig(value: unknown, what: string): ManagerConfig {
  return checkFields<ManagerConfig>(value, what, {
    ...servingChecks(),
    memoryBudget: between(1, Number.MAX_SAFE_INTEGER),
  });
}

export function checkModelDescription(value: unknown, what: string): ModelDescription {
  const description = checkFields<ModelDescription>(value, what, {
    name: checkName,
    path: checkFiles,
    data: later,
    subPath: checkFiles,
    version: (version, label) => checkString(typeof version === "number" ? String(version) : version, label),
    type: anySize,
    size: anySize,
    device: enumOf({ ...DEVICES, gpu: undefined, dsp: undefined }),
    framework: enumOf(FRAMEWORKS),
    inputs: checkDeclarations,
    outputs: checkDeclarations,
    memory: anySize,
    ...servingChecks(),
  });
  const { name, path, data } = description;
  required(name, `${what}.name`);
  if ((path === undefined) === (data === undefined))
    throw invalid(`Model ${show(name)} needs a path or data${data === undefined ? "" : ", not both"}`);
  return description;
}
