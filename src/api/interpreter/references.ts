// The files that an ONNX model names, and where they are.
import { fs, path } from "../../base/builtins.ts";
import type { Task } from "../../base/task.ts";
import type { Format } from "../backends/format.ts";
import { type OnnxOutline, readOnnxOutline } from "../backends/vendors/onnx-file.ts";
import { openWeightsFile } from "./second.ts";
import { type Source, withRandomAccess } from "./source.ts";

export type NamedSource = readonly [name: string, file: Source];

/** Undefined for another format, and for a damaged file. */
export function* outlineOf(source: Source, format: Format | undefined): Task<OnnxOutline | undefined> {
  if (!format?.namesItsFiles) return undefined;
  return yield* withRandomAccess(source, (read) => readOnnxOutline(read, source.size));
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

/** Of the files that the model names and that are not `given`, those that are beside it and those that are not. */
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
