// Turns a model's names on Hugging Face into paths in the cache, with all that a load looks for beside them.
import { fs, path } from "../../../base/builtins.ts";
import { about } from "../../../base/error.ts";
import type { Task } from "../../../base/task.ts";
import { isEncrypted } from "../encryption.ts";
import { detectFormat, type Format } from "../format.ts";
import { configsThatMayDescribe } from "../metadata/gather.ts";
import type { Location, ModelParts } from "../model.ts";
import { examineSource } from "../source.ts";
import { namesBeside, outlineOf } from "../weights.ts";
import { type HubName, isPlainPath, showHubName } from "./name.ts";
import { Revision } from "./revision.ts";

/** A Model keeps to the files that it first found, even if their branch moves. */
const found = new WeakMap<HubName, string>();

const configsOf = (file: string): string[] => configsThatMayDescribe(file).filter(isPlainPath);

function looseWeightsNamedBy(first: string, format: Format | undefined): string[] {
  try {
    return format?.nameLooseWeights?.(first) ?? [];
  } catch {
    // Loading the model says what is wrong with it.
    return [];
  }
}

/** Fetches a model's second file, or else the many files in which some formats can keep their weights. */
function* fetchWeights(
  revision: Revision,
  [file, first]: readonly [string, string],
  format: Format | undefined,
): Task<void> {
  const { dirname, join } = path().posix;
  for (const name of format?.second ? namesBeside(file, format.second) : []) if (yield* revision.fetch(name)) return;
  for (const name of looseWeightsNamedBy(first, format)) {
    const plain = name.replace(/\/$/, "");
    if (!isPlainPath(plain)) continue;
    const inRepository = join(dirname(file), plain);
    yield* plain === name ? revision.fetch(inRepository) : revision.fetchFolder(inRepository);
  }
}

/** `first` is the path of `file`, which is the model's first. */
function* fetchOthers(
  revision: Revision,
  [file, first]: readonly [string, string],
  { files, externalData }: ModelParts,
  backend: string | undefined,
  signal: AbortSignal,
): Task<void> {
  const { dirname, isAbsolute, join, normalize } = path().posix;
  const source = yield* examineSource({ path: first }, signal);
  const format = isEncrypted(source) ? undefined : detectFormat(source.head, first, backend);
  if (!format?.backends.length && !isEncrypted(source)) return;
  if (!files[1]) {
    yield* fetchWeights(revision, [file, first], format);
    const given = externalData.map(([name]) => normalize(name));
    // The load refuses a model that names a file which is absent, or outside its folder.
    for (const name of [...((yield* outlineOf(source, format))?.externalFiles ?? [])].map(normalize))
      if (!isAbsolute(name) && isPlainPath(name) && !given.includes(name))
        yield* revision.fetch(join(dirname(file), name), false);
  }
  for (const name of configsOf(file)) yield* revision.fetch(name);
}

export function* fetchFromHub(model: ModelParts, backend: string | undefined, signal: AbortSignal): Task<ModelParts> {
  /** The files of one revision must all come from one commit. */
  const revisions = new Map<string, Revision>();
  const paths = new Map<HubName, string>();

  function* fetch(location: Location): Task<Location> {
    if (!("hub" in location)) return location;
    const { hub: name, onProgress } = location;
    const known = found.get(name);
    if (known && fs().existsSync(known)) return { path: known };
    try {
      const key = showHubName({ ...name, file: "" });
      const revision = revisions.get(key) ?? (yield* Revision.find(name, signal, onProgress));
      revisions.set(key, revision);
      const isFirst = location === model.files[0];
      const path = yield* revision.require(name.file, isFirst ? configsOf(name.file) : []);
      if (isFirst) yield* fetchOthers(revision, [name.file, path], model, backend, signal);
      paths.set(name, path);
      return { path };
    } catch (error) {
      signal.throwIfAborted();
      throw about(`Cannot fetch ${showHubName(name)}`, error);
    }
  }

  const files: Location[] = [];
  const externalData: [string, Location][] = [];
  for (const file of model.files) files.push(yield* fetch(file));
  for (const [name, file] of model.externalData) externalData.push([name, yield* fetch(file)]);
  for (const revision of revisions.values()) revision.keep();
  for (const [name, path] of paths) found.set(name, path);
  return { ...model, files, externalData };
}
