// To watch a request's signal costs a host about as much as a small inference does, so only requests that last are watched.

const WATCHED_AFTER_MS = 20;

const unwatched = new Set<LateSignal>();
let isScheduled = false;

function watchLasting(): void {
  for (const signal of unwatched) signal.age();
  isScheduled = unwatched.size > 0;
  if (isScheduled) setTimeout(watchLasting, WATCHED_AFTER_MS);
}

/** It has as much of an AbortSignal as a run uses, and follows the request's once that has lasted for a moment. */
export class LateSignal {
  aborted = false;
  reason: unknown;
  readonly #request: Request;
  readonly #listeners: (() => void)[] = [];
  #isOld = false;

  constructor(request: Request) {
    this.#request = request;
    unwatched.add(this);
    if (!isScheduled) setTimeout(watchLasting, WATCHED_AFTER_MS);
    isScheduled = true;
  }

  addEventListener(_type: "abort", listener: () => void): void {
    this.#listeners.push(listener);
  }

  age(): void {
    if (this.#isOld) this.#watch();
    this.#isOld = true;
  }

  /** Call it when the request has its response. */
  end(): void {
    unwatched.delete(this);
  }

  #watch(): void {
    this.end();
    const { signal } = this.#request;
    const abort = (): void => {
      this.aborted = true;
      this.reason = signal.reason;
      for (const listener of this.#listeners) listener();
    };
    if (signal.aborted) abort();
    else signal.addEventListener("abort", abort);
  }
}
