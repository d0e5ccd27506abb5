// Finds all of a model's files without loading it.
import { path } from "../../base/builtins.ts";
import { withSlashes } from "../../base/system.ts";
import type { Task } from "../../base/task.ts";
import { checkDigests } from "./digests.ts";
import { detectFormat, type Format } from "./format.ts";
import type { Location, ModelParts } from "./model.ts";
import { resolveNames } from "./resolve.ts";
import { openSource, type Source } from "./source.ts";
import { findBeside, type NamedSource, openSecond, openWeightsFile, outlineOf } from "./weights.ts";

export interface Inventory {
  /** Undefined if it is not recognised, as an encrypted model's is not. */
  readonly format: Format | undefined;
  /** The first, and the second if there is one. */
  readonly files: readonly Source[];
  /** What was given as externalData. */
  readonly given: readonly NamedSource[];
  /** What the model refers to and is in its folder. */
  readonly beside: readonly NamedSource[];
  /** What it refers to and is neither. */
  readonly missing: readonly string[];
}

/** It throws unless the files match the model's `sha256`, if it has one. */
export function* takeInventory(parts: ModelParts, backend: string | undefined, signal: AbortSignal): Task<Inventory> {
  const model = yield* resolveNames(parts, backend, signal);
  const first = yield* openSource(model.files[0], signal);
  const format = detectFormat(first.head, first.label, backend);
  const second = format
    ? yield* openSecond(model, first, format, signal)
    : model.files[1] && (yield* openWeightsFile(model.files[1], signal, true));
  const given: NamedSource[] = [];
  for (const [name, location] of model.externalData) given.push([name, yield* openWeightsFile(location, signal)]);
  const outline = second ? undefined : yield* outlineOf(first, format);
  const others = yield* findBeside(
    first,
    outline,
    given.map(([name]) => name),
    signal,
  );
  const inventory = { format, files: second ? [first, second] : [first], given, ...others };
  if (model.sha256) yield* checkDigests(inventory, model.sha256, signal);
  return inventory;
}

export function sourcesOf({ files, given, beside }: Inventory): Source[] {
  return [...files, ...[...given, ...beside].map(([, file]) => file)];
}

/** Gives undefined for a source of bytes. */
export function fileNameOf({ label }: Source): string | undefined {
  return withSlashes(label).includes("/") ? path().basename(label) : undefined;
}

/** The same model with what was fetched kept in memory, so that loading it needs no network and no second check. */
export function keptParts(model: ModelParts, { files, given }: Inventory): ModelParts {
  const locate = (source: Source): Location => (source.path ? { path: source.path } : { source });
  const externalData = given.map(([name, source]) => [name, locate(source)] as const);
  return { ...model, files: files.map(locate), externalData, sha256: undefined };
}
