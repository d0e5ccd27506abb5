// Finds all of a model's files without loading it.
import { fs, path } from "../../base/builtins.ts";
import type { Task } from "../../base/task.ts";
import { detectFormat, type Format } from "../backends/format.ts";
import { findExternalData } from "../backends/vendors/onnx-external.ts";
import type { Location, ModelParts } from "./model.ts";
import { openSecond } from "./second.ts";
import { examineSource, openSource, readPieces, type Source } from "./source.ts";

export interface Inventory {
  /** Undefined if it is not recognised, as an encrypted model's is not. */
  readonly format: Format | undefined;
  /** The first, and the second if there is one. */
  readonly files: readonly Source[];
  /** What was given as externalData. */
  readonly given: readonly (readonly [name: string, file: Source])[];
  /** What the model refers to and is in its folder. */
  readonly beside: readonly (readonly [name: string, file: Source])[];
  /** What it refers to and is neither. */
  readonly missing: readonly string[];
}

function* findReferences(first: Source, format: Format | undefined): Task<string[]> {
  if (!format?.namesItsFiles) return [];
  const finder = findExternalData();
  yield* readPieces(first, finder.add);
  return [...finder.names];
}

function pathBeside({ path: model }: Source, name: string): string | undefined {
  const { dirname, isAbsolute, join, normalize } = path();
  if (!model || isAbsolute(name) || normalize(name).startsWith("../")) return undefined;
  const file = join(dirname(model), name);
  return fs().existsSync(file) ? file : undefined;
}

export function* takeInventory(model: ModelParts, backend: string | undefined, signal: AbortSignal): Task<Inventory> {
  const first = yield* openSource(model.files[0], signal);
  const format = detectFormat(first.head, first.label, backend);
  const second = format
    ? yield* openSecond(model, first, format, signal)
    : model.files[1] && (yield* examineSource(model.files[1], signal));
  const given: [string, Source][] = [];
  for (const [name, location] of model.externalData) given.push([name, yield* openSource(location, signal)]);

  const beside: [string, Source][] = [];
  const missing: string[] = [];
  for (const name of second ? [] : yield* findReferences(first, format)) {
    if (given.some(([other]) => path().normalize(other) === path().normalize(name))) continue;
    const file = pathBeside(first, name);
    if (file) beside.push([name, yield* examineSource({ path: file }, signal)]);
    else missing.push(name);
  }
  return { format, files: second ? [first, second] : [first], given, beside, missing };
}

export function sourcesOf({ files, given, beside }: Inventory): Source[] {
  return [...files, ...[...given, ...beside].map(([, file]) => file)];
}

/** Undefined for bytes. */
export function fileNameOf({ label }: Source): string | undefined {
  return label.includes("/") ? path().basename(label) : undefined;
}

/** The same model with what was fetched kept in memory, so that loading it needs no network. */
export function keptParts(model: ModelParts, { files, given }: Inventory): ModelParts {
  const locate = (source: Source): Location => (source.path ? { path: source.path } : { source });
  return { ...model, files: files.map(locate), externalData: given.map(([name, source]) => [name, locate(source)]) };
}
