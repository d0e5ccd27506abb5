// The entries in a `cacheFolder`. Nothing else in that folder is ever touched.
import { fs, path } from "../../../../base/builtins.ts";
import { codeOf, fileProblemOf, invalid } from "../../../../base/error.ts";
import { removeTree } from "../../../../base/scratch.ts";
import { step, type Task } from "../../../../base/task.ts";
import type { Keys } from "./key.ts";

const ENTRY_NAME = /^tenon-([\da-f]{32})-([\da-f]{16})\.compiled$/;
const LONGEST_UNUSED_MS = 30 * 24 * 3_600_000;
/** A few machines or versions of a program can share a folder without undoing each other's work. */
const MOST_IN_LINEAGE = 4;
const MOST_ENTRIES = 1000;

export const isLackOfRoom = (error: unknown): boolean => ["ENOSPC", "EDQUOT", "EFBIG"].includes(codeOf(error) ?? "");

/** It throws for a path that cannot be a folder. A full disk is no mistake of the caller's. */
export function makeStore(folder: string): void {
  try {
    fs().mkdirSync(folder, { recursive: true });
    fs().accessSync(folder, fs().constants.R_OK);
  } catch (error) {
    if (!isLackOfRoom(error)) throw invalid(`Cannot use ${folder} as the cacheFolder: ${fileProblemOf(error)}`);
  }
}

export const entryPath = (folder: string, { key, lineage }: Keys): string =>
  path().join(folder, `tenon-${key}-${lineage}.compiled`);

function* listEntries(folder: string): Task<string[]> {
  const names = yield* step(
    () => fs().readdirSync(folder),
    () => fs().promises.readdir(folder),
  );
  return names.filter((name) => ENTRY_NAME.test(name));
}

/** The entry may be in another lineage, if the model has moved. */
export function* findEntry(folder: string, keys: Keys): Task<string | undefined> {
  const name = (yield* listEntries(folder)).find((each) => ENTRY_NAME.exec(each)?.[1] === keys.key);
  return name && path().join(folder, name);
}

/** It keeps an entry, or a workspace, from being taken for an abandoned one. */
export function noteUse(entry: string): void {
  try {
    fs().utimesSync(entry, new Date(), new Date());
  } catch {
    // The folder is read-only, and so loses no entries either.
  }
}

/** It never fails: what cannot be removed now is left for the next time. */
export function* remove(file: string, recursive = false): Task<void> {
  try {
    yield* step(
      () => (recursive ? removeTree(file) : fs().unlinkSync(file)),
      () => fs().promises.rm(file, { recursive }),
    );
  } catch {
    // It is in use or another user's, or another process has removed it.
  }
}

export function* removeStale(folder: string, kept: string): Task<void> {
  const entries: { file: string; lineage: string | undefined; usedAt: number }[] = [];
  for (const name of yield* listEntries(folder)) {
    const file = path().join(folder, name);
    const status = yield* step(
      () => fs().lstatSync(file, { throwIfNoEntry: false }),
      () =>
        fs()
          .promises.lstat(file)
          .catch(() => undefined),
    );
    const usedAt = file === kept ? Number.POSITIVE_INFINITY : status?.mtimeMs;
    if (status?.isFile()) entries.push({ file, lineage: ENTRY_NAME.exec(name)?.[2], usedAt: usedAt as number });
  }
  const counts = new Map<string | undefined, number>();
  for (const [rank, { file, lineage, usedAt }] of entries.sort((a, b) => b.usedAt - a.usedAt).entries()) {
    const count = (counts.get(lineage) ?? 0) + 1;
    counts.set(lineage, count);
    if (count > MOST_IN_LINEAGE || rank >= MOST_ENTRIES || Date.now() - usedAt > LONGEST_UNUSED_MS) yield* remove(file);
  }
}
