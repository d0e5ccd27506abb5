// The files of one commit of a repository: from the cache where it has them, and otherwise from the hub.
import { path } from "../../../base/builtins.ts";
import { messageOf, show, showAll, TenonError } from "../../../base/error.ts";
import { writeLog } from "../../../base/log.ts";
import { step, type Task } from "../../../base/task.ts";
import { detectFormat } from "../format.ts";
import { type OnProgress, reportProgress } from "../progress.ts";
import { COMMIT, type Entry, RepositoryCache } from "./cache.ts";
import { HubClient } from "./client.ts";
import { type HubName, isPlainPath, showHubName } from "./name.ts";
import { offlineVariable } from "./settings.ts";

/** These are this thread's downloads, by what they write, so that opening a model twice at once fetches it once. */
const downloads = new Map<string, Promise<unknown>>();

function ended(promise: Promise<unknown>, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = () => resolve(signal.removeEventListener("abort", end));
    signal.addEventListener("abort", end);
    promise.then(end, end);
  });
}

const folderOf = (file: string) => path().posix.dirname(file).replace(/^\.$/, "");

export class Revision {
  readonly #name: HubName;
  readonly #signal: AbortSignal;
  readonly #onProgress: OnProgress | undefined;
  readonly #cache: RepositoryCache;
  readonly #listings = new Map<string, Entry[]>();
  #client: HubClient | undefined;
  #commit = "";
  /** If so, the hub has said that the branch or the tag is at that commit. */
  #isLatest = false;
  /** This says why the hub cannot be asked, once that is known. */
  #cutOff: TenonError | undefined;

  private constructor(name: HubName, signal: AbortSignal, onProgress: OnProgress | undefined) {
    this.#name = name;
    this.#signal = signal;
    this.#onProgress = onProgress;
    this.#cache = RepositoryCache.of(name.repository);
  }

  /** A branch or a tag is where the hub says it is, or else where it last had this file. */
  static *find(name: HubName, signal: AbortSignal, onProgress: OnProgress | undefined): Task<Revision> {
    const found = new Revision(name, signal, onProgress);
    const isPinned = COMMIT.test(name.revision);
    const known = isPinned ? name.revision : found.#cache.commitWith(name.revision, name.file);
    const hasCopy = known !== undefined;
    const latest = isPinned ? undefined : yield* found.#ask(hasCopy, (client) => client.latestCommit(hasCopy));
    found.#isLatest = latest !== undefined;
    found.#commit = latest ?? (known as string);
    return found;
  }

  /** Gives a file's path, or undefined if the repository has no such file. */
  *fetch(file: string, isOptional = true): Task<string | undefined> {
    const listing = yield* this.#list(folderOf(file), isOptional || this.#cache.find(this.#commit, file) !== undefined);
    // Only another tool's download has no listing, and what that left is then taken to be all.
    if (!listing) return this.#cache.find(this.#commit, file);
    const entry = listing.find((each) => each.file === file);
    if (!entry) return undefined;
    return (
      this.#cache.find(this.#commit, file, entry.size) ??
      (yield* this.#ask(false, (client) => this.#add(client, entry)))
    );
  }

  /** Fetches every file that is directly in a folder. */
  *fetchFolder(folder: string): Task<void> {
    const listing = yield* this.#list(folder, this.#cache.hasFolder(this.#commit, folder));
    for (const { file } of listing ?? [])
      if (isPlainPath(file) && folderOf(file) === folder) yield* this.fetch(file, false);
  }

  /**
   * The error for a file that is not there names some that are. The folders of its `companions` are listed before it
   * enters the cache, since a cached file with no listing is taken to have none.
   */
  *require(file: string, companions: readonly string[]): Task<string> {
    if (!this.#cache.find(this.#commit, file)) for (const each of companions) yield* this.#list(folderOf(each), false);
    const found = yield* this.fetch(file, false);
    if (found) return found;
    const models: string[] = [];
    for (const folder of new Set([file, folderOf(file), "", "onnx"]))
      for (const entry of (yield* this.#list(folder, true)) ?? [])
        if (detectFormat(new Uint8Array(0), entry.file)?.backends.length) models.push(entry.file);
    const problem = file ? `the repository has no file ${show(file)}` : "name a file, as in hf://OWNER/NAME/FILE";
    const none = file ? "" : ". Its top folder and onnx/ have no model that Tenon runs, so look for an export to ONNX";
    throw new TenonError(
      "INVALID_MODEL",
      problem + (models.length > 0 ? `. Its models include ${showAll(models)}` : none),
    );
  }

  /** Call this once every file is here, so that an update which breaks off leaves the last commit in use. */
  keep(): void {
    if (this.#isLatest) this.#cache.noteCommit(this.#name.revision, this.#name.file, this.#commit);
  }

  *#list(folder: string, canDoWithout: boolean): Task<Entry[] | undefined> {
    const known = this.#listings.get(folder) ?? this.#cache.listingOf(this.#commit, folder);
    if (known) return known;
    const entries = yield* this.#ask(canDoWithout, (client) => client.list(this.#commit, folder));
    if (entries) this.#listings.set(folder, entries);
    // A gated repository hides its digests until access is given, so it is asked again next time.
    if (entries?.every(({ digest }) => digest)) this.#cache.noteListing(this.#commit, folder, entries);
    return entries;
  }

  *#ask<T>(canDoWithout: boolean, question: (client: HubClient) => Promise<T>): Task<T | undefined> {
    const refuse = (): never => {
      throw new TenonError(
        "UNSUPPORTED",
        "it is not all in the cache, and cannot be fetched synchronously; use Interpreter.open",
      );
    };
    const offline = offlineVariable();
    if (offline)
      this.#cutOff ??= new TenonError("UNAVAILABLE", `it is not all in ${this.#cache.folder}, and ${offline} is set`);
    try {
      if (!this.#cutOff)
        return yield* step(refuse, () => question((this.#client ??= new HubClient(this.#name, this.#signal))));
    } catch (error) {
      this.#signal.throwIfAborted();
      if (!canDoWithout || !(error instanceof TenonError)) throw error;
      this.#cutOff = error;
      const level = ["UNAVAILABLE", "UNSUPPORTED"].includes(error.code) ? "info" : "warning";
      writeLog(level, `Looking for ${showHubName(this.#name)} only in the cache, since ${error.message}`);
    }
    if (!canDoWithout) throw this.#cutOff;
    return undefined;
  }

  async #add(client: HubClient, entry: Entry): Promise<string> {
    const key = `${this.#cache.folder}/${this.#commit}/${entry.file}`;
    for (let other = downloads.get(key); other && !this.#signal.aborted; other = downloads.get(key))
      await ended(other, this.#signal);
    this.#signal.throwIfAborted();
    const found = this.#cache.find(this.#commit, entry.file, entry.size);
    if (found) return found;
    const file = showHubName({ ...this.#name, file: entry.file });
    const onBytes = (loaded: number) => reportProgress(this.#onProgress, { file, loaded, total: entry.size });
    const adding = this.#cache
      .add(this.#commit, entry, (partial) => client.download(this.#commit, entry, partial, onBytes))
      .finally(() => downloads.delete(key));
    downloads.set(key, adding);
    return adding.catch((cause) => {
      if (cause instanceof TenonError || this.#signal.aborted) throw cause;
      const advice = "Set HF_HOME to a folder of your own that has room";
      throw new TenonError("UNSUPPORTED", `the cache cannot take it (${messageOf(cause)}). ${advice}`, { cause });
    });
  }
}
