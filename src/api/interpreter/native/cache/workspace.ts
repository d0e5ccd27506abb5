// A vendor never sees a `cacheFolder`. It gets a workspace: a folder for one loaded model alone, which starts as a
// checked copy of that model's entry, or empty. What the vendor writes there becomes the new entry.
import { fs, os, path, timers } from "../../../../base/builtins.ts";
import { codeOf, messageOf } from "../../../../base/error.ts";
import { flushLog, noteLog } from "../../../../base/log.ts";
import { makeScratch } from "../../../../base/scratch.ts";
import { isInUse } from "../../../../base/system.ts";
import { runTask, runTaskSync, type Task } from "../../../../base/task.ts";
import type { Session } from "../../../../ffi/session.ts";
import { listMembers, type Member, pack, unpack } from "./entry.ts";
import type { Keys, ModelDigest } from "./key.ts";
import { entryPath, findEntry, isLackOfRoom, noteUse, remove, removeStale } from "./store.ts";

/** Some vendors compile in a run. The workspace is looked at this soon after the load, and then ever less often. */
const [FIRST_LOOK_MS, LONGEST_LOOK_MS] = [1000, 60_000];

/** Some vendors add a file for each new shape. An entry that starts with this many takes no more. */
const MOST_FILES_TO_ADD_TO = 16;

interface Activity {
  /** If so, the vendor is not in the middle of writing. */
  readonly isIdle: boolean;
}

const watched = new Set<Workspace>();

/** Most programs never close their models. */
function closeAtExit(): void {
  for (const workspace of watched) runTaskSync(workspace.close());
}

const areSame = (some: readonly Member[], others: readonly Member[]) => JSON.stringify(some) === JSON.stringify(others);

export class Workspace {
  readonly folder: string;
  readonly #store: string;
  readonly #keys: Keys;
  readonly #model: ModelDigest;
  readonly #session: WeakRef<Session>;
  #entry: string | undefined;
  /** The load found these here. */
  #given: readonly Member[] = [];
  /** The entry has these, or saving them has failed. */
  #saved: readonly Member[] = [];
  #activity: WeakRef<Activity> | undefined;
  #timer: NodeJS.Timeout | undefined;
  /** If so, the model changed as it loaded, or a full disk may have cut the vendor's files short. */
  #isSpoiled = false;

  /** A store that is read-only, as in a container's image, or full still gives its entries, through the temporary folder. */
  static *open(store: string, keys: Keys, model: ModelDigest, session: Session, signal: AbortSignal): Task<Workspace> {
    function* openIn(parent: string): Task<Workspace> {
      const workspace = new Workspace(makeScratch(parent), store, keys, model, session);
      try {
        yield* workspace.#fill(signal);
        return workspace;
      } catch (error) {
        yield* workspace.close();
        throw error;
      }
    }
    try {
      return yield* openIn(store);
    } catch {
      signal.throwIfAborted();
      return yield* openIn(os().tmpdir());
    }
  }

  private constructor(folder: string, store: string, keys: Keys, model: ModelDigest, session: Session) {
    this.#session = new WeakRef(session);
    this.#store = store;
    this.#keys = keys;
    this.#model = model;
    this.folder = folder;
  }

  /** These are the names of the files that the entry gave. */
  get files(): string[] {
    return this.#given.flatMap(({ name, size }) => (size === undefined ? [] : name));
  }

  get outcome(): "hit" | "miss" {
    return this.files.length > 0 ? "hit" : "miss";
  }

  /** Copies the entry here, if there is one and it is sound. */
  *#fill(signal: AbortSignal): Task<void> {
    this.#entry = yield* findEntry(this.#store, this.#keys);
    if (!this.#entry) return;
    try {
      yield* unpack(this.#entry, this.folder, this.#keys.key, signal);
      this.#given = this.#saved = [...listMembers(this.folder)];
      noteUse(this.#entry);
    } catch (error) {
      signal.throwIfAborted();
      if (isLackOfRoom(error)) throw error;
      yield* this.reject(error);
    }
  }

  /** Removes the entry, and leaves this empty for the vendor to compile again. */
  *reject(reason: unknown): Task<void> {
    noteLog("warning", "tenon", `Compiling again, since ${this.#entry} cannot be used: ${messageOf(reason)}`);
    yield* remove(this.#entry as string);
    this.#given = this.#saved = [];
    for (const name of fs().readdirSync(this.folder)) yield* remove(path().join(this.folder, name), true);
  }

  /** Call this once the model has loaded. */
  *confirm(): Task<void> {
    this.#isSpoiled = this.#model.hasChanged;
    yield* this.#save();
  }

  /** Saves what later runs compile. It keeps neither the model nor the process alive. */
  watch(activity: Activity): void {
    this.#activity = new WeakRef(activity);
    if (watched.size === 0) process.on("exit", closeAtExit);
    watched.add(this);
    this.#lookIn(FIRST_LOOK_MS);
  }

  /** The vendor has crashed, perhaps as it wrote. This removes all that it did, before another process loads the model. */
  undoWrites(): void {
    const given = new Map(this.#given.map(({ name, stamp }) => [name, stamp]));
    for (const { name, stamp } of this.#list())
      if (!given.has(name) || given.get(name) !== stamp) runTaskSync(remove(path().join(this.folder, name), true));
  }

  /** Only a workspace that was watched is saved, and only if the vendor has finished with it. */
  *close(): Task<void> {
    timers().clearTimeout(this.#timer);
    const isWhole = watched.delete(this) && this.#activity?.deref()?.isIdle;
    if (watched.size === 0) process.off("exit", closeAtExit);
    if (isWhole) yield* this.#save();
    yield* remove(this.folder, true);
  }

  #lookIn(delay: number): void {
    const look = async (): Promise<void> => {
      const isIdle = this.#activity?.deref()?.isIdle;
      if (isIdle === undefined) return runTask(this.close());
      noteUse(this.folder);
      if (isIdle) await runTask(this.#save());
      if (watched.has(this)) this.#lookIn(Math.min(delay * 2, LONGEST_LOOK_MS));
      flushLog();
    };
    this.#timer = timers().setTimeout(look, delay).unref();
  }

  #list(): Member[] {
    try {
      return [...listMembers(this.folder)];
    } catch {
      // The user may empty the cache at any time.
      return [];
    }
  }

  /** The vendor must be idle as this starts. A failure costs only the next load's time, so it is a warning. */
  *#save(): Task<void> {
    const [members, session] = [this.#list(), this.#session.deref()];
    if (!session || session.failure || session.crashes > 0) return;
    if (this.#isSpoiled || !members.some(({ size }) => size) || areSame(members, this.#saved)) return;
    if (this.#given.length >= MOST_FILES_TO_ADD_TO && members.length > this.#given.length) return;
    let scratch: string | undefined;
    try {
      const draft = path().join((scratch = makeScratch(this.#store)), "entry");
      yield* pack(this.folder, members, draft, this.#keys.key);
      // A run has written since, or the model has closed.
      if (!areSame(members, this.#list())) return;
      fs().renameSync(draft, (this.#entry ??= entryPath(this.#store, this.#keys)));
      this.#saved = members;
      yield* removeStale(this.#store, this.#entry);
    } catch (error) {
      this.#isSpoiled ||= isLackOfRoom(error);
      // Windows will not replace an entry that another load is reading, so that waits for the next look.
      if ((this.#entry && scratch && isInUse(codeOf(error))) || !areSame(members, this.#list())) return;
      this.#saved = members;
      noteLog("warning", "tenon", `Cannot keep the compiled model in ${this.#store}: ${messageOf(error)}`);
    } finally {
      if (scratch) yield* remove(scratch, true);
    }
  }
}
