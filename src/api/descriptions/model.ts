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
import { type ConfigItem, checkItems } from "./items.ts";
import { checkTensorDescription, type TensorDescription } from "./tensor.ts";

/** How requests are merged along their first axis. */
export interface Batching {
  /** The most rows in one run. */
  readonly maxBatch: number;
  /** Milliseconds that a request may wait for others while an instance is free; 0 by default. */
  readonly maxDelay?: number;
  /** The only sizes to run; a batch is padded up to the next. By default, the size that the model fixes. */
  readonly steps?: readonly number[];
  /** True merges requests even if their answers then depend on each other, and so checks nothing. */
  readonly inexact?: boolean;
}

/** An Interpreter's config, and how the model is served. */
export interface ServingOptions extends Omit<Config, "aipp"> {
  /** An Aipp, or its options; one for each input that takes frames. */
  aipp?: Preprocessor | AippOptions | readonly (Preprocessor | AippOptions)[];
  /** How many runs can happen at once; 1 by default. */
  instances?: number;
  batching?: Batching;
  /** How many requests can wait; 2048 by default. */
  queueLimit?: number;
  /** A new request takes the place of the one that waits, which rejects with SUPERSEDED. */
  latestOnly?: boolean;
  /** Milliseconds with no request before the model is released; 60,000 by default, and Infinity for never. */
  maxIdleTime?: number;
  /** How many sequences a stateful model can have open; 1024 by default. */
  maxSequences?: number;
  /** Milliseconds with no request before a sequence expires; 60,000 by default, and Infinity for never. */
  maxSequenceIdleTime?: number;
  /** A hint, for backends that can trade speed for power. */
  frequency?: Frequency | "unset";
  /** The same options as text, as a graph's config has them. A misspelt name is an error. */
  items?: readonly ConfigItem[];
}

/** Defaults for every model, and the limit for them all. */
export interface ManagerConfig extends ServingOptions {
  /** Bytes, by `estimateMemory`. To stay within it, the least recently used model is released. */
  memoryBudget?: number;
}

/** One model of a manager. */
export interface ModelDescription extends ServingOptions {
  /** Letters, digits, "_", "." and "-". */
  name: string;
  /** Whatever `Interpreter.open` takes. */
  path?: ModelSource;
  /** Instead of `path`: the file's bytes, which are copied. */
  data?: ArrayBufferLike | ArrayBufferView;
  /** The second file. Several are external data, under their own names. */
  subPath?: ModelFile | readonly ModelFile[];
  /** Your own label for it. */
  version?: string;
  /** The document's model type, of which only 0 exists. */
  type?: number;
  /** Checked against `data`. */
  size?: number;
  /** The accelerator. "ipu" and "mlu" are UNSUPPORTED. */
  device?: Accelerator | "ipu" | "mlu" | "none";
  /** "caffe" and "tensorflow" are UNSUPPORTED. */
  framework?: "offline" | "caffe" | "tensorflow";
  /** Their dtypes, shapes and layouts are declared, as on a `Model`. */
  inputs?: readonly TensorDescription[] | ModelOptions["inputs"];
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
