// Turns the arguments of `create` into a loaded model.
import { codeOf, messageOf } from "../../base/error.ts";
import { runTask } from "../../base/task.ts";
import type { CheckedConfig } from "../interpreter/config.ts";
import { NativeRunner } from "../interpreter/native/runner.ts";
import { isModel, Model, type ModelFile, type ModelParts, partsOf } from "../model/model.ts";
import { kindOf, sizeIfBuffer } from "../tensor/arrays.ts";
import {
  expectInteger,
  expectList,
  expectObject,
  expectString,
  warnOnce,
  warnUnused,
  wrongType,
} from "./complaints.ts";
import { configsFor } from "./options.ts";

function readArguments([source, second, third, fourth]: readonly unknown[]): [model: Model, options: unknown] {
  const size = sizeIfBuffer(source);
  if (size !== undefined && typeof second === "number") {
    const offset = expectInteger(second, "byteOffset", 0, size - 1);
    const rest = size - offset;
    const length = third === undefined ? rest : expectInteger(third, "byteLength", 1, rest);
    return [new Model(new Uint8Array(source as ArrayBuffer, offset, length)), fourth];
  }
  if (isModel(source)) return [source, second];
  const isFile =
    typeof source === "string" || source instanceof URL || size !== undefined || kindOf(source) === "Uint8Array";
  if (!isFile && !Array.isArray(source)) throw wrongType("A model", "a path, a Uint8Array or an ArrayBuffer", source);
  return [new Model(source as ModelFile), second];
}

/** A bare path is both the file and the model's name for it. */
async function readExternalFile(entry: unknown): Promise<[name: string, file: ModelFile]> {
  if (typeof entry === "string") return [entry, entry];
  const { path, data } = expectObject(entry, "An entry of externalData");
  if (!data) throw wrongType("The data of an entry of externalData", "bytes or a path", data);
  const name = expectString(path, "The path of an entry of externalData");
  return [name, data instanceof Blob ? await data.arrayBuffer() : (data as ModelFile)];
}

async function withExternalData(model: Model, entries: unknown = []): Promise<ModelParts> {
  const files = await Promise.all(expectList(entries, "externalData", (entry) => entry).map(readExternalFile));
  // Only a Model can say where files are, and it needs some file of its own.
  const { externalData } = partsOf(new Model(new Uint8Array(0), { externalData: Object.fromEntries(files) }));
  const parts = partsOf(model);
  return { ...parts, externalData: [...parts.externalData, ...externalData] };
}

/** `executionProviders` is a list of preferences, so one that cannot be had gives way to the next, with a warning. */
async function loadFirst(
  parts: ModelParts,
  [config, ...rest]: readonly CheckedConfig[],
  failures: string[] = [],
): Promise<NativeRunner> {
  try {
    const runner = await runTask(new NativeRunner(parts, config).open());
    if (failures.length > 0)
      warnOnce(
        [
          `Using ${runner.facts.device.name}, since not all of executionProviders can be used`,
          ...new Set(failures),
        ].join("\n"),
      );
    return runner;
  } catch (error) {
    if (codeOf(error) !== "UNSUPPORTED" || rest.length === 0) throw error;
    return loadFirst(parts, rest, [...failures, messageOf(error)]);
  }
}

export async function open(given: readonly unknown[]): Promise<NativeRunner> {
  const [model, optionsGiven = {}] = readArguments(given);
  const options = expectObject(optionsGiven, "A session's options");
  const { configs, forOnnx } = configsFor(options);
  const runner = await loadFirst(await withExternalData(model, options.externalData), configs);
  const { backend } = runner.facts.placement;
  for (const name of backend === "onnx" ? [] : forOnnx)
    warnUnused(
      `The session option ${name}`,
      `it is ONNX Runtime's, and ${backend} runs the model. Use the option tenon`,
    );
  return runner;
}
