// To watch a request's signal costs a host about as much as a small inference does, so only requests that last are watched.
import type { Connection } from "./connection.ts";

const CHECK_EVERY_MS = 20;

const checked = new Set<LateSignal>();
let isScheduled = false;

function checkAll(): void {
  for (const signal of checked) signal.check();
  isScheduled = checked.size > 0;
  if (isScheduled) setTimeout(checkAll, CHECK_EVERY_MS);
}

/** It has as much of an AbortSignal as a run uses, and follows the request's once that has lasted for a moment. */
export class LateSignal {
  aborted = false;
  reason: unknown;
  readonly #request: Request;
  readonly #connection: Connection;
  readonly #listeners: (() => void)[] = [];
  #checks = 0;

  constructor(request: Request, connection: Connection) {
    this.#request = request;
    this.#connection = connection;
    checked.add(this);
    if (!isScheduled) setTimeout(checkAll, CHECK_EVERY_MS);
    isScheduled = true;
  }

  addEventListener(_type: "abort", listener: () => void): void {
    this.#listeners.push(listener);
  }

  /** The first check can come at once, so the watch starts with the second. */
  check(): void {
    if (++this.#checks === 2) this.#watch();
    else if (this.#checks > 2 && this.#connection.hasLeft?.())
      this.#abort(new DOMException("The client has left", "AbortError"));
  }

  /** Call it when the request has its response. */
  end(): void {
    checked.delete(this);
  }

  #watch(): void {
    if (!this.#connection.hasLeft) this.end();
    const { signal } = this.#request;
    if (signal.aborted) this.#abort(signal.reason);
    else signal.addEventListener("abort", () => this.#abort(signal.reason));
  }

  #abort(reason: unknown): void {
    if (this.aborted) return;
    this.end();
    this.aborted = true;
    this.reason = reason;
    for (const listener of this.#listeners) listener();
  }
}
