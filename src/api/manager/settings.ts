// Turns a model's description into all that is needed to load and serve it.

import { path } from "../../base/builtins.ts";
import { about, invalid, show, TenonError } from "../../base/error.ts";
import type { Accelerator, Frequency } from "../backends/descriptor.ts";
import { optionsFromItems } from "../descriptions/items.ts";
import {
  type Batching,
  checkManagerConfig,
  checkModelDescription,
  type ManagerConfig,
  type ModelDescription,
  servingOptions,
} from "../descriptions/model.ts";
import { checkServingItems, warnOfUnused } from "../descriptions/serving-items.ts";
import type { TensorDescription } from "../descriptions/tensor.ts";
import { type CheckedConfig, checkConfig, configOptions } from "../interpreter/config.ts";
import { isModel, Model, type ModelFile, type ModelOptions, type ModelParts, partsOf } from "../model/model.ts";
import { bytesOf } from "../tensor/arrays.ts";

const USUAL_QUEUE_LIMIT = 2048;
const USUAL_SEQUENCE_LIMIT = 1024;
export const USUAL_IDLE_TIME = 60_000;

export interface ModelSettings {
  readonly name: string;
  readonly version: string | undefined;
  readonly model: ModelParts;
  readonly config: CheckedConfig;
  readonly frequency: Frequency | undefined;
  readonly instances: number;
  readonly batching: Batching | undefined;
  readonly queueLimit: number;
  readonly latestOnly: boolean;
  readonly maxIdleTime: number;
  readonly maxSequences: number;
  readonly maxSequenceIdleTime: number;
  readonly memory: number | undefined;
}

/** What is given as an option wins over an item. */
function withItems<T extends ManagerConfig>(options: T, more: readonly string[] = []): T {
  warnOfUnused(checkServingItems(options.items, more));
  const named = optionsFromItems(options.items, [...servingOptions(), ...more]);
  return { ...checkManagerConfig(named, "items"), ...options };
}

export function readManagerConfig(value: unknown): ManagerConfig {
  const config = withItems(checkManagerConfig(value, "config"), ["memoryBudget"]);
  interpreterConfigOf(config);
  return config;
}

function interpreterConfigOf(options: ManagerConfig): CheckedConfig {
  const known = configOptions();
  return checkConfig(Object.fromEntries(Object.entries(options).filter(([option]) => known.includes(option))));
}

function acceleratorOf({ device = "none", accelerator }: ModelDescription): { accelerator?: Accelerator } {
  if (device === "ipu" || device === "mlu")
    throw new TenonError(
      "UNSUPPORTED",
      `no backend runs on an ${device.toUpperCase()}; leave device out, or name another`,
    );
  if (device === "none") return {};
  if (accelerator && accelerator !== device)
    throw invalid(`device is "${device}", but accelerator is "${accelerator}"`);
  return { accelerator: device };
}

function checkKind({ framework = "offline", type = 0 }: ModelDescription): void {
  if (framework !== "offline")
    throw new TenonError(
      "UNSUPPORTED",
      `no backend runs the ${framework} framework's own files; convert the model first`,
    );
  if (type !== 0) throw new TenonError("UNSUPPORTED", `the only model type is 0, got ${type}`);
}

function declarationsOf(given: ModelDescription["inputs"]): ModelOptions["inputs"] {
  if (!Array.isArray(given)) return given as ModelOptions["inputs"];
  const entries = (given as TensorDescription[]).map(({ name, dtype, shape, layout }) => [
    name,
    { dtype, shape, layout },
  ]);
  return entries.every(([name]) => name) ? Object.fromEntries(entries) : entries.map(([, entry]) => entry as never);
}

function externalDataOf(files: readonly ModelFile[]): ModelOptions["externalData"] {
  return Object.fromEntries(
    files.map((file) => {
      if (typeof file === "string") return [path().basename(file), file];
      throw invalid(`With several files in subPath, each must be a path, which gives its name; got ${show(file)}`);
    }),
  );
}

function modelOf({ path: source, data, size, subPath = [], inputs, outputs }: ModelDescription): ModelParts {
  if (data !== undefined && (typeof data !== "object" || data instanceof URL))
    throw invalid(`data must be bytes, got ${show(data)}`);
  const [file] = data && size !== undefined ? partsOf(new Model(data)).files : [];
  if (file && "bytes" in file && size !== file.bytes.length)
    throw invalid(`size is ${size}, but data has ${file.bytes.length} bytes`);
  const others = [subPath].flat() as ModelFile[];
  if (isModel(source)) {
    if (others.length > 0 || inputs || outputs)
      throw invalid("A Model in path brings its own second file, inputs and outputs");
    return partsOf(source);
  }
  if (Array.isArray(source) && others.length === 1)
    throw invalid("path is a pair, so subPath cannot add a second file");
  const first = (source ?? data) as ModelFile;
  return partsOf(
    new Model(others.length === 1 ? [first, others[0]] : first, {
      inputs: declarationsOf(inputs),
      outputs: declarationsOf(outputs),
      externalData: others.length > 1 ? externalDataOf(others) : undefined,
    }),
  );
}

/** The caller may reuse its bytes at once, and they are needed again after each release. */
function withOwnBytes(model: ModelParts): ModelParts {
  const own = (file: ModelParts["files"][number]) => ("bytes" in file ? { bytes: bytesOf(file.bytes).slice() } : file);
  return {
    ...model,
    files: model.files.map(own),
    externalData: model.externalData.map(([name, file]) => [name, own(file)]),
  };
}

export function readModelSettings(value: unknown, defaults: ManagerConfig, what: string): ModelSettings {
  const given = checkModelDescription(value, what);
  try {
    checkKind(given);
    const description = withItems(given);
    const options = { ...defaults, ...description, ...acceleratorOf(description) };
    return {
      name: given.name,
      version: given.version,
      model: withOwnBytes(modelOf(given)),
      config: interpreterConfigOf(options),
      frequency: options.frequency === "unset" ? undefined : options.frequency,
      instances: options.instances ?? 1,
      batching: options.batching,
      queueLimit: options.latestOnly ? 1 : (options.queueLimit ?? USUAL_QUEUE_LIMIT),
      latestOnly: options.latestOnly ?? false,
      maxIdleTime: options.maxIdleTime ?? USUAL_IDLE_TIME,
      maxSequences: options.maxSequences ?? USUAL_SEQUENCE_LIMIT,
      maxSequenceIdleTime: options.maxSequenceIdleTime ?? USUAL_IDLE_TIME,
      memory: given.memory,
    };
  } catch (error) {
    throw about(`Model ${show(given.name)}`, error);
  }
}
