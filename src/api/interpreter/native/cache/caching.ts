// Loads a model through its entry in a `cacheFolder`.
import { path } from "../../../../base/builtins.ts";
import { codeOf, messageOf } from "../../../../base/error.ts";
import { noteLog } from "../../../../base/log.ts";
import type { Task } from "../../../../base/task.ts";
import { CLOSE } from "../../../../ffi/abi.ts";
import type { Session } from "../../../../ffi/session.ts";
import type { CacheUse, LoadAttempt, Pairs } from "../../../backends/descriptor.ts";
import { keysOf, ModelDigest, type Subject } from "./key.ts";
import { makeStore } from "./store.ts";
import { Workspace } from "./workspace.ts";

/** `compiled` is the path of a file to load in place of all the model's own. */
type Load<T> = (options: Pairs, compiled?: string) => Task<T>;

export class Caching {
  /** The files that are copied to memory go through this. */
  readonly digest: ModelDigest = new ModelDigest();
  /** The vendor reads these files of the model's itself. */
  paths: readonly string[] = [];
  readonly #session: Session;
  readonly #subject: Subject;
  readonly #signal: AbortSignal;

  constructor(session: Session, subject: Subject, signal: AbortSignal) {
    this.#session = session;
    this.#subject = subject;
    this.#signal = signal;
  }

  /** A cache never fails a load: there is no workspace if only a load without one worked. The caller closes it, after the model. */
  *load<T>(store: string, attempt: LoadAttempt, load: Load<T>): Task<[T, Workspace?]> {
    makeStore(store);
    const keys = keysOf(this.#subject, attempt, yield* this.digest.finish(this.paths, this.#signal));
    let workspace: Workspace | undefined;
    try {
      workspace = yield* Workspace.open(store, keys, this.digest, this.#session, this.#signal);
      const loaded = yield* this.#loadOrRebuild(workspace, attempt.cache as CacheUse, load);
      yield* workspace.confirm();
      this.#session.beforeReload = () => workspace?.undoWrites();
      return [loaded, workspace];
    } catch (error) {
      yield* workspace?.close() ?? [];
      if (!this.#mayBeFromCache(error) || this.#session.failure) throw error;
      if (workspace) yield* this.#session.perform(CLOSE);
      yield* this.#session.keepFiles?.(this.paths) ?? [];
      const loaded = yield* load(attempt.options);
      noteLog("warning", "tenon", `Loaded without the cacheFolder ${store}, which failed: ${messageOf(error)}`);
      return [loaded];
    }
  }

  #mayBeFromCache(error: unknown): boolean {
    return !this.#signal.aborted && !["LIMIT_EXCEEDED", "OUT_OF_MEMORY", "TIMEOUT"].includes(codeOf(error) ?? "");
  }

  /** A vendor can refuse a sound entry, as after its driver is updated. */
  *#loadOrRebuild<T>(workspace: Workspace, cache: CacheUse, load: Load<T>): Task<T> {
    const { folder, files } = workspace;
    try {
      const { options, model } = cache.use(folder, files);
      const compiled = model && path().join(folder, model);
      yield* this.#session.keepFiles?.(compiled ? [compiled] : this.paths) ?? [];
      return yield* load(options, compiled);
    } catch (error) {
      if (files.length === 0 || !this.#mayBeFromCache(error)) throw error;
      if (!this.#session.failure) yield* this.#session.perform(CLOSE);
      yield* workspace.reject(error);
      if (this.#session.failure) throw error;
      return yield* this.#loadOrRebuild(workspace, cache, load);
    }
  }
}
