// Each install has a SHA256SUMS file, in the form that `sha256sum --check` reads.

import { fs, path } from "../../base/builtins.ts";
import { invalid, showAll } from "../../base/error.ts";
import { withSlashes } from "../../base/system.ts";
import type { Task } from "../../base/task.ts";
import { sha256OfSource } from "../model/hashing.ts";
import { examineSource } from "../model/source.ts";

const LIST = "SHA256SUMS";

export function* sha256Of(file: string): Task<string> {
  const { signal } = new AbortController();
  try {
    return yield* sha256OfSource(yield* examineSource({ path: file }, signal), signal);
  } catch (error) {
    // The file is no model, so the system's error says it better.
    throw (error as Error).cause ?? error;
  }
}

export function* checkSha256(file: string, pinned: string): Task<void> {
  const sha256 = yield* sha256Of(file);
  if (sha256 !== pinned)
    throw new Error(`${path().basename(file)} has the SHA-256 ${sha256}, not the pinned ${pinned}`);
}

/** The paths are relative and sorted. They have "/" on every system, since a list may be taken to another. */
function entriesIn(folder: string): string[] {
  const names = fs().readdirSync(folder, { recursive: true, encoding: "utf8" });
  return names.map(withSlashes).sort();
}

export function filesIn(folder: string): string[] {
  return entriesIn(folder).filter((name) => fs().statSync(path().join(folder, name)).isFile());
}

export function* writeChecksums(folder: string): Task<void> {
  let text = "";
  for (const name of filesIn(folder)) text += `${yield* sha256Of(path().join(folder, name))}  ${name}\n`;
  fs().writeFileSync(path().join(folder, LIST), text);
}

/** It names the files that Tenon wrote into a folder. */
export interface Listing {
  /** The list is in this file. */
  readonly name: string;
  /** Each other file's path in the folder maps to its SHA-256. */
  readonly files: Readonly<Record<string, string>>;
}

export function readChecksums(folder: string): Listing {
  const lines = fs().readFileSync(path().join(folder, LIST), "utf8").trimEnd().split("\n");
  return { name: LIST, files: Object.fromEntries(lines.map((line) => [line.slice(66), line.slice(0, 64)])) };
}

function* foreignFilesIn(folder: string, readListing: (folder: string) => Listing): Task<string[]> {
  let listing: Listing | undefined;
  try {
    listing = readListing(folder);
  } catch {
    // Then no file is known to be Tenon's.
  }
  const foreign: string[] = [];
  for (const name of entriesIn(folder)) {
    const file = path().join(folder, name);
    const status = fs().lstatSync(file);
    if (status.isDirectory() || name === listing?.name) continue;
    const listed = listing?.files[name];
    if (!listed || !status.isFile() || listed !== (yield* sha256Of(file))) foreign.push(name);
  }
  return foreign;
}

/** Throws if replacing the folder would lose a file that someone has added or changed. */
export function* checkReplaceable(folder: string, readListing: (folder: string) => Listing): Task<void> {
  const status = fs().statSync(folder, { throwIfNoEntry: false });
  if (!status) return;
  if (!status.isDirectory()) throw invalid(`Cannot replace ${folder} without --force: it is not a folder`);
  const foreign = yield* foreignFilesIn(folder, readListing);
  if (foreign.length > 0)
    throw invalid(`Cannot replace ${folder} without --force: it has ${showAll(foreign)}, which Tenon did not write`);
}

export function* isIntact(folder: string): Task<boolean> {
  try {
    for (const [name, sha256] of Object.entries(readChecksums(folder).files))
      yield* checkSha256(path().join(folder, name), sha256);
    return true;
  } catch {
    return false;
  }
}
