// Loads a model through its entry in a `cacheFolder`.
import { path } from "../../../../base/builtins.ts";
import { codeOf } from "../../../../base/error.ts";
import type { Task } from "../../../../base/task.ts";
import { CLOSE } from "../../../../ffi/abi.ts";
import type { Session } from "../../../../ffi/session.ts";
import type { CacheUse, LoadAttempt, Pairs } from "../../../backends/descriptor.ts";
import { keysOf, ModelDigest, type Subject } from "./key.ts";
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

  /** The caller closes the workspace, after the model. */
  *load<T>(store: string, attempt: LoadAttempt, load: Load<T>): Task<[T, Workspace]> {
    const contents = yield* this.digest.finish(this.paths, this.#signal);
    const workspace = new Workspace(store, keysOf(this.#subject, attempt, contents), this.digest, this.#session);
    try {
      yield* workspace.fill(this.#signal);
      const loaded = yield* this.#loadOrRebuild(workspace, attempt.cache as CacheUse, load);
      yield* workspace.confirm();
      this.#session.beforeReload = () => workspace.undoWrites();
      return [loaded, workspace];
    } catch (error) {
      yield* workspace.close();
      // The next attempt may keep no cache.
      if (!this.#signal.aborted) yield* this.#session.keepFiles?.(this.paths) ?? [];
      throw error;
    }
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
      const isUnrelated = ["LIMIT_EXCEEDED", "OUT_OF_MEMORY", "TIMEOUT"].includes(codeOf(error) ?? "");
      if (files.length === 0 || this.#signal.aborted || isUnrelated) throw error;
      if (!this.#session.failure) yield* this.#session.perform(CLOSE);
      yield* workspace.reject(error);
      if (this.#session.failure) throw error;
      return yield* this.#loadOrRebuild(workspace, cache, load);
    }
  }
}
