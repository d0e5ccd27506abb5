// Finds the model in a folder, as Paddle and Ultralytics export one.
import { fs, path } from "../../base/builtins.ts";
import { fileProblemOf, showAll, TenonError } from "../../base/error.ts";
import { pause, type Task } from "../../base/task.ts";
import { detectFormat, type Format } from "./format.ts";
import type { ModelParts } from "./model.ts";
import { examineSource } from "./source.ts";

interface Found {
  readonly file: string;
  readonly format: Format;
  /** Whether its content shows that format, and not only its name. */
  readonly isSure: boolean;
}

/** These names say nothing of their files' formats. */
const VAGUE_NAME = /\.(json|bin)$|^[^.]+$/i;

function isFolder(file: string): boolean {
  try {
    return fs().statSync(file).isDirectory();
  } catch {
    // Opening it as a file says what is wrong.
    return false;
  }
}

function entriesOf(folder: string): string[] {
  try {
    const names = fs().readdirSync(folder);
    return names
      .filter((name) => !name.startsWith("."))
      .sort()
      .map((name) => path().join(folder, name));
  } catch (cause) {
    throw new TenonError("INVALID_MODEL", `Cannot read ${folder}: ${fileProblemOf(cause)}`, { cause });
  }
}

function* identify(file: string, signal: AbortSignal): Task<Found | undefined> {
  const byName = detectFormat(new Uint8Array(0), file);
  if (
    byName
      ? byName.backends.length === 0 || byName.foundInFolderBy === "never"
      : !VAGUE_NAME.test(path().basename(file))
  )
    return undefined;
  if (!fs().statSync(file, { throwIfNoEntry: false })?.isFile()) return undefined;
  const byContent = detectFormat((yield* examineSource({ path: file }, signal)).head, "");
  if (byName?.foundInFolderBy === "both" && !byContent) return undefined;
  if (byName) return { file, format: byName, isSure: byContent === byName };
  return byContent?.foundInFolderBy === "content" ? { file, format: byContent, isSure: true } : undefined;
}

function* modelsAmong(files: readonly string[], backend: string | undefined, signal: AbortSignal): Task<Found[]> {
  let found: Found[] = [];
  for (const file of files) {
    signal.throwIfAborted();
    const model = yield* identify(file, signal);
    if (model && (!backend || model.format.backends.includes(backend))) found.push(model);
  }
  if (found.some(({ isSure }) => isSure)) found = found.filter(({ isSure }) => isSure);
  const twins = new Set(found.map(({ file, format }) => format.twinOf?.(file)));
  return found.filter(({ file }) => !twins.has(file));
}

/** Where the model's path is a folder, puts in its place the one model that is in it, or else one level down. */
export function* resolveFolder(model: ModelParts, backend: string | undefined, signal: AbortSignal): Task<ModelParts> {
  const [first, ...others] = model.files;
  if (!("path" in first) || !isFolder(first.path)) return model;
  const entries = entriesOf(first.path);
  let found = yield* modelsAmong(entries, backend, signal);
  for (const entry of found.length === 0 ? entries : []) {
    yield* pause();
    if (isFolder(entry)) found = found.concat(yield* modelsAmong(entriesOf(entry), backend, signal));
  }
  if (found.length === 1) return { ...model, files: [{ path: found[0].file }, ...others] };
  const names = showAll(found.map(({ file }) => path().relative(first.path, file)));
  const contents =
    found.length > 0 ? `several models (${names}). Open one of them` : `no model${backend ? ` for ${backend}` : ""}`;
  throw new TenonError("INVALID_MODEL", `Cannot load ${first.path}: it is a folder that holds ${contents}`);
}
