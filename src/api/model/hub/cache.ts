// One repository's folder in Hugging Face's cache, laid out as Python's huggingface_hub has it:
//
//   blobs/DIGEST               a file's bytes
//   snapshots/COMMIT/FILE      a link to its blob, or the file itself where links are refused
//   refs/REVISION              the commit that a branch or a tag was last seen at
//   listings/COMMIT/FOLDER     Tenon's own: what the repository has in a folder, whether or not it is here
//   listings/last/NAME         Tenon's own: the commit that a revision's file last came from
//
// The library's `downloadFileToCacheDir` is not used. It checks no size or digest, lets two processes write one partial
// file, puts a model's files under different commits, records no branch, and prints to stdout.
import { crypto, fs, path } from "../../../base/builtins.ts";
import { makeScratch, moveIntoPlace, removeScratch } from "../../../base/scratch.ts";
import { withSlashes } from "../../../base/system.ts";
import { hubCache } from "./settings.ts";

/** A file as the hub lists it. */
export interface Entry {
  readonly file: string;
  readonly size: number;
  /** This is a large file's SHA-256, or Git's id for a small one. It is "" where the hub hides it. */
  readonly digest: string;
}

export const COMMIT = /^[\da-f]{40}$/;
export const DIGEST = /^([\da-f]{40}|[\da-f]{64})$/;
const IN_SNAPSHOT = /^(.*\/models--[^/]+)\/snapshots\/([\da-f]{40})(?:\/(.*))?$/;

/** It gives "" for a file that is not there, or cannot be read. */
function readNote(file: string): string {
  try {
    return fs().readFileSync(file, "utf8");
  } catch {
    return "";
  }
}

/** A digest keeps names apart that differ only in case. */
const noteNameOf = (name: string): string => crypto().createHash("sha1").update(name).digest("hex");

/** Whether the file is there, and has this size if one is known. */
function isWhole(file: string, size: number | undefined): boolean {
  try {
    const status = fs().statSync(file);
    return status.isFile() && (size === undefined || status.size === size);
  } catch {
    return false;
  }
}

export class RepositoryCache {
  readonly folder: string;

  constructor(folder: string) {
    this.folder = folder;
  }

  static of(repository: string): RepositoryCache {
    return new RepositoryCache(path().join(hubCache(), `models--${repository.replace("/", "--")}`));
  }

  /** Gives the newest commit of a revision at which the file is here. Another file may have moved the revision on. */
  commitWith(revision: string, file: string): string | undefined {
    return this.#commitNotes(revision, file)
      .map((note) => readNote(note).trim())
      .find((commit) => COMMIT.test(commit) && this.find(commit, file));
  }

  noteCommit(revision: string, file: string, commit: string): void {
    for (const note of this.#commitNotes(revision, file)) if (readNote(note) !== commit) this.#writeNote(note, commit);
  }

  listingOf(commit: string, folder: string): Entry[] | undefined {
    try {
      const entries: Entry[] = JSON.parse(readNote(this.#listingPath(commit, folder)));
      return entries.every(({ file, digest }) => typeof file === "string" && DIGEST.test(digest)) ? entries : undefined;
    } catch {
      return undefined;
    }
  }

  noteListing(commit: string, folder: string, entries: readonly Entry[]): void {
    this.#writeNote(this.#listingPath(commit, folder), JSON.stringify(entries));
  }

  /** Gives the path of a file that is here. */
  find(commit: string, file: string, size?: number): string | undefined {
    const found = this.#at("snapshots", commit, file);
    return isWhole(found, size) ? found : undefined;
  }

  hasFolder(commit: string, folder: string): boolean {
    return fs().existsSync(this.#at("snapshots", commit, folder));
  }

  /** Adds a file. Unless its bytes are here already, `write` must put them at a path and give their digest. */
  async add(commit: string, entry: Entry, write: (partial: string) => Promise<string>): Promise<string> {
    const { dirname, join, relative } = path();
    const { file, size } = entry;
    const target = this.#at("snapshots", commit, file);
    fs().mkdirSync(dirname(target), { recursive: true });
    const scratch = makeScratch(this.#at("blobs"));
    const [partial, link] = [join(scratch, "partial"), join(scratch, "link")];
    const place = (from: string, to: string): void => {
      // Another process may be using its own copy by now.
      if (!isWhole(to, size)) moveIntoPlace(from, to);
    };
    try {
      const isNew = !isWhole(this.#at("blobs", entry.digest), size);
      const blob = this.#at("blobs", isNew ? await write(partial) : entry.digest);
      if (makeLink(relative(dirname(target), blob), link)) {
        if (isNew) place(partial, blob);
        place(link, target);
      } else {
        if (!isNew) await fs().promises.copyFile(blob, partial);
        place(partial, target);
      }
      return target;
    } finally {
      removeScratch(scratch);
    }
  }

  #at(...names: string[]): string {
    return path().join(this.folder, ...names);
  }

  #commitNotes(revision: string, file: string): string[] {
    return [this.#at("refs", revision), this.#at("listings", "last", noteNameOf(`${revision}:${file}`))];
  }

  #listingPath(commit: string, folder: string): string {
    return this.#at("listings", commit, `${noteNameOf(folder)}.json`);
  }

  #writeNote(file: string, text: string): void {
    try {
      for (const folder of [path().dirname(file), this.#at("snapshots")]) fs().mkdirSync(folder, { recursive: true });
      const scratch = makeScratch(this.#at("blobs"));
      try {
        fs().writeFileSync(path().join(scratch, "note"), text, { flush: true });
        moveIntoPlace(path().join(scratch, "note"), file);
      } finally {
        removeScratch(scratch);
      }
    } catch {
      // A cache that is read-only still gives its models.
    }
  }
}

/** Windows gives links only to some users. Wine reports success, and makes none. */
function makeLink(target: string, link: string): boolean {
  try {
    fs().symlinkSync(target, link, "file");
    return fs().lstatSync(link).isSymbolicLink();
  } catch {
    return false;
  }
}

/** For a folder of the cache, names the files that its repository has there. For any other, it names none. */
export function namesListedIn(folder: string): string[] {
  const [, root, commit, inner = ""] = IN_SNAPSHOT.exec(withSlashes(folder)) ?? [];
  const entries = root ? new RepositoryCache(root).listingOf(commit, inner) : undefined;
  return entries?.map(({ file }) => path().posix.basename(file)) ?? [];
}
