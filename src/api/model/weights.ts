// Finds the weights that a model keeps outside its first file: in a second one, or in those that an ONNX model names.

import { fs, path } from "../../base/builtins.ts";
import { invalid, TenonError } from "../../base/error.ts";
import { withSlashes } from "../../base/system.ts";
import type { Task } from "../../base/task.ts";
import { detectFailedDownload, type Format, type SecondFile } from "./format.ts";
import type { Location, ModelParts } from "./model.ts";
import { type OnnxOutline, readOnnxOutline } from "./onnx-file.ts";
import { examineSource, openSource, type Source, withRandomAccess } from "./source.ts";

export function namesBeside(file: string, { extension, renamed = {}, replaces = /\.[^.]*$/ }: SecondFile): string[] {
  const start = withSlashes(file).lastIndexOf("/") + 1;
  const [folder, name] = [file.slice(0, start), file.slice(start)];
  const stem = name.replace(replaces, "");
  const names = [
    stem + extension,
    stem + extension.toUpperCase(),
    ...(Object.hasOwn(renamed, name) ? [renamed[name]] : []),
  ];
  return names.map((other) => folder + other).filter((other) => other !== file);
}

function locateBeside(first: Location, second: SecondFile): Location | undefined {
  if ("path" in first) {
    const found = namesBeside(first.path, second).find((file) => fs().existsSync(file));
    return found ? { path: found } : undefined;
  }
  if (!("url" in first) || second.need === "rarely") return undefined;
  const url = new URL(first.url);
  url.pathname = namesBeside(url.pathname, second)[0];
  return { ...first, url };
}

export function* openWeightsFile(location: Location, signal: AbortSignal, mayBeEmpty = false): Task<Source> {
  const source = yield* (mayBeEmpty ? examineSource : openSource)(location, signal);
  const wrong = detectFailedDownload(source.head);
  if (!wrong) return source;
  throw new TenonError(
    "INVALID_MODEL",
    `Cannot load ${source.label}: it is ${wrong.title}, not weights. ${wrong.advice}`,
  );
}

export function* openSecond(
  { files }: ModelParts,
  { label }: Source,
  format: Format,
  signal: AbortSignal,
): Task<Source | undefined> {
  const { second, title } = format;
  if (files[1] && !second && !format.namesItsFiles) throw invalid(`${label} is ${title}, which has no second file`);
  const location = files[1] ?? (second && locateBeside(files[0], second));
  // A model with no weights has an empty file of them.
  if (location) return yield* openWeightsFile(location, signal, second?.need === "usually");
  if (second?.need !== "always") return undefined;
  const where = "path" in files[0] ? `there is no ${namesBeside(label, second)[0]}` : "none was given";
  throw new TenonError(
    "INVALID_MODEL",
    `Cannot load ${label}: it is ${title}, whose weights are in a ${second.extension} file, and ${where}. Give both files as a pair`,
  );
}

/** Gives the paths of the weights that a model with no second file has in many. */
export function looseWeightsOf([first, second]: readonly Source[], format: Format | undefined): string[] {
  try {
    return first.path && !second ? (format?.findLooseWeights?.(first.path) ?? []) : [];
  } catch {
    // Loading the model says what is wrong with it.
    return [];
  }
}

export type NamedSource = readonly [name: string, file: Source];

/** It gives undefined for another format, and for a damaged file. */
export function* outlineOf(
  source: Source,
  format: Format | undefined,
  withNodes = false,
): Task<OnnxOutline | undefined> {
  if (!format?.namesItsFiles) return undefined;
  return yield* withRandomAccess(source, (read) => readOnnxOutline(read, source.size, withNodes));
}

/** A model may not reach out of its folder. A model that is a link, as in Hugging Face's cache, has its target's too. */
function pathBeside(model: string, name: string): string | undefined {
  const { dirname, isAbsolute, join, normalize, sep } = path();
  const { realpathSync } = fs();
  const file = join(dirname(model), name);
  if (isAbsolute(name) || normalize(name).startsWith(`..${sep}`) || !fs().existsSync(file)) return undefined;
  const folders = [realpathSync(dirname(model)), dirname(realpathSync(model))];
  return folders.some((folder) => realpathSync(file).startsWith(join(folder, sep))) ? file : undefined;
}

/** Sorts the files that the model names, and that are not `given`, into those that are beside it and the rest. */
export function* findBeside(
  model: Source,
  outline: OnnxOutline | undefined,
  given: readonly string[],
  signal: AbortSignal,
): Task<{ beside: NamedSource[]; missing: string[] }> {
  const { normalize } = path();
  const known = new Set(given.map(normalize));
  const [beside, missing]: [NamedSource[], string[]] = [[], []];
  for (const name of outline?.externalFiles ?? []) {
    if (known.has(normalize(name))) continue;
    const file = model.path && pathBeside(model.path, name);
    if (file) beside.push([name, yield* openWeightsFile({ path: file }, signal, true)]);
    else missing.push(name);
  }
  return { beside, missing };
}
