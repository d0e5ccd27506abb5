// The operands and flags of every command that opens a model.

import { ACCELERATORS, PRECISIONS } from "../api/backends/descriptor.ts";
import type { BackendName } from "../api/backends/list.ts";
import { backendNames } from "../api/backends/registry.ts";
import { type Config, checkConfig } from "../api/interpreter/config.ts";
import { openFirst } from "../api/interpreter/native/loader.ts";
import { Interpreter } from "../api/interpreter/with-native.ts";
import { Model, type ModelSource, partsOf } from "../api/model/model.ts";
import type { Source } from "../api/model/source.ts";
import { checkRecord } from "../base/check.ts";
import { messageOf } from "../base/error.ts";
import { log } from "../base/log.ts";
import { runTask } from "../base/task.ts";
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
  ...KEY_FLAGS,
  config: { value: "JSON", help: 'any other options of Interpreter.open, such as {"qnn":{"version":"2.47"}}' },
  library: { value: "PATH", help: "the vendor's library, or its folder" },
  verbose: { help: "log what is tried, and the vendor's own messages" },
};

function configFlag(flags: FlagValues): Config {
  try {
    return checkRecord(JSON.parse((flags.config as string | undefined) ?? "{}"), "It");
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
    libraryPath: flags.library as string | undefined,
    key: keyFlag(flags),
  };
  return {
    ...configFlag(flags),
    ...Object.fromEntries(Object.entries(named).filter(([, value]) => value !== undefined)),
  };
}

/** Decrypted, if it must be. */
export async function firstFileOf([file]: string[], flags: FlagValues): Promise<Source> {
  const opening = openFirst(partsOf(new Model(file)), checkConfig(configOf(flags)), new AbortController().signal);
  return (await runTask(opening)).source;
}

export async function withModel<T>(
  operands: string[],
  flags: FlagValues,
  use: (model: Interpreter) => Promise<T>,
): Promise<T> {
  const model = await Interpreter.open(sourceOf(operands), configOf(flags));
  try {
    return await use(model);
  } finally {
    await model.close();
  }
}

export function describePlacement({ placement, device }: Interpreter): string {
  const where = device.name === placement.accelerator ? device.name : `${placement.accelerator} (${device.name})`;
  return `${placement.backend} ${placement.version} on the ${where}`;
}
