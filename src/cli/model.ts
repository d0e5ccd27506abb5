// The operands and flags of every command that opens a model.

import { ACCELERATORS, PRECISIONS } from "../api/backends/descriptor.ts";
import type { BackendName } from "../api/backends/list.ts";
import { backendNames } from "../api/backends/registry.ts";
import { type Config, checkConfig, IMPLEMENTATIONS } from "../api/interpreter/config.ts";
import { openFirst } from "../api/interpreter/native/loader.ts";
import { openSession } from "../api/interpreter/native/sessions.ts";
import { Interpreter } from "../api/interpreter/with-native.ts";
import { Model, type ModelSource, partsOf } from "../api/model/model.ts";
import type { Source } from "../api/model/source.ts";
import { checkRecord } from "../base/check.ts";
import { parseConfigJson } from "../base/config-json.ts";
import { messageOf } from "../base/error.ts";
import { log, writeLog } from "../base/log.ts";
import { runTask, type Task } from "../base/task.ts";
import { openShim } from "../ffi/shim.ts";
import { prepareToWake } from "../ffi/wake.ts";
import { choiceFlag, type Flag, type FlagValues, numberFlag, UsageError } from "./command.ts";
import { KEY_FLAGS, keyFlag } from "./key.ts";

export const MODEL_OPERANDS = ["MODEL", "[WEIGHTS]"];

export const MODEL_FLAGS: Readonly<Record<string, Flag>> = {
  backend: { value: "NAME", help: "use this backend, whatever the file looks like" },
  accelerator: { value: "KIND", help: ACCELERATORS.join(", ") },
  threads: { value: "N", help: "threads for one run" },
  precision: { value: "TYPE", help: PRECISIONS.join(", ") },
  delegate: { value: "NAME", repeats: true, help: "a TFLite delegate: nnrt, or a library's file" },
  graph: { value: "NAME", help: "which graph to run, where the file has several" },
  implementation: { value: "WHERE", help: "local keeps the model in this process, which a vendor's crash then ends" },
  "cache-folder": { value: "FOLDER", help: "keep compiled models here, which speeds up later loads" },
  ...KEY_FLAGS,
  config: { value: "JSON", help: 'any other options of Interpreter.open, such as {"qnn":{"version":"2.47"}}' },
  library: { value: "PATH", help: "the vendor's library, or its folder" },
  verbose: { help: "log what is tried, and the vendor's own messages" },
};

function configFlag(flags: FlagValues): Config {
  try {
    return checkRecord(parseConfigJson((flags.config as string | undefined) ?? "{}", "It"), "It");
  } catch (error) {
    throw new UsageError(`--config must be a JSON object: ${messageOf(error)}`);
  }
}

export function sourceOf([model, weights]: string[]): ModelSource {
  return weights === undefined ? model : [model, weights];
}

export function configOf(flags: FlagValues): Config {
  if (flags.verbose) log.level = "info";
  const named: Config = {
    backend: choiceFlag(flags, "backend", backendNames() as BackendName[]),
    accelerator: choiceFlag(flags, "accelerator", ACCELERATORS),
    threads: numberFlag(flags, "threads", "whole"),
    precision: choiceFlag(flags, "precision", PRECISIONS),
    delegates: (flags.delegate as string[] | undefined)?.map((name) => (/[./]/.test(name) ? { library: name } : name)),
    graph: flags.graph as string | undefined,
    implementation: choiceFlag(flags, "implementation", IMPLEMENTATIONS),
    libraryPath: flags.library as string | undefined,
    cacheFolder: flags["cache-folder"] as string | undefined,
    key: keyFlag(flags),
  };
  return {
    ...configFlag(flags),
    ...Object.fromEntries(Object.entries(named).filter(([, value]) => value !== undefined)),
  };
}

function* tryService(): Task<boolean> {
  yield* openShim();
  yield* prepareToWake();
  try {
    yield* (yield* openSession("", {})).end();
    return true;
  } catch (error) {
    writeLog("warning", `The model runs in this process, so a vendor's crash will end it. ${messageOf(error)}`);
    return false;
  }
}

let canStartService: Promise<boolean> | undefined;

/** Says whether a command moves the model out of this process: the config leaves that open, and a service can start. */
export async function isGuarded({ implementation, remote }: Config): Promise<boolean> {
  return implementation === undefined && remote === undefined && (canStartService ??= runTask(tryService()));
}

/**
 * Every vendor can crash, on a damaged file or on some input, so a command gives each model a process of its own. A
 * manager wants "remote", since it then hears of each death and replaces the process itself.
 */
export async function guarded<T extends Config>(
  config: T,
  implementation: "isolated" | "remote" = "isolated",
): Promise<T> {
  return (await isGuarded(config)) ? { ...config, implementation } : config;
}

/** Decrypted, if it must be. */
export async function firstFileOf([file]: string[], flags: FlagValues): Promise<Source> {
  const opening = openFirst(partsOf(new Model(file)), checkConfig(configOf(flags)), new AbortController().signal);
  return (await runTask(opening)).source;
}

type Use<T> = (model: Interpreter) => Promise<T>;

async function withOpened<T>(operands: string[], config: Config, use: Use<T>): Promise<T> {
  const model = await Interpreter.open(sourceOf(operands), config);
  try {
    return await use(model);
  } finally {
    await model.close();
  }
}

export async function withModel<T>(operands: string[], flags: FlagValues, use: Use<T>): Promise<T> {
  return withOpened(operands, await guarded(configOf(flags)), use);
}

/**
 * `time` gets the model where a program would have it, so that the times are a program's. Before that, the model has
 * survived a run in a process of its own. `feed` sets the inputs of each.
 */
export async function withTimedModel<T>(
  operands: string[],
  flags: FlagValues,
  feed: (model: Interpreter) => void,
  time: Use<T>,
): Promise<T> {
  const config = configOf(flags);
  if (await isGuarded(config)) {
    const { level } = log;
    // The vendor's warnings would come twice.
    if (level === "warning") log.level = "error";
    await withModel(operands, flags, async (model) => {
      feed(model);
      model.invokeSync();
    }).finally(() => (log.level = level));
  }
  return withOpened(operands, config, (model) => {
    feed(model);
    return time(model);
  });
}

export function describePlacement({ placement, device }: Interpreter): string {
  const where = device.name === placement.accelerator ? device.name : `${placement.accelerator} (${device.name})`;
  return `${placement.backend} ${placement.version} on the ${where}`;
}
