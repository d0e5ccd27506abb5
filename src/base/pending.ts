import { type Cancellation, UNCANCELLABLE, watchCancellation } from "./cancellation.ts";
import type { Place } from "./queue.ts";

/** A call that has been accepted. However many things try to settle it, only the first counts. */
export class Pending<T> {
  readonly promise: Promise<T>;
  isSettled = false;
  /** It has a place while it waits in a queue. */
  place: Place<this> | undefined;
  /** This is called as it settles, to give back what the call holds. */
  release: (() => void) | undefined;
  #unwatch: (() => void) | undefined;
  #resolve!: (value: T) => void;
  #reject!: (reason: unknown) => void;

  constructor() {
    this.promise = new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
    });
  }

  /** Tells the owner if the call is cancelled before it settles. That never happens at once. */
  watch(cancellation: Cancellation, owner: { giveUp(pending: Pending<T>, reason: unknown): void }): void {
    if (cancellation === UNCANCELLABLE) return;
    this.#unwatch = watchCancellation(cancellation, (reason) => owner.giveUp(this, reason));
  }

  /** This and `reject` return false if it was settled already. */
  resolve(value: T): boolean {
    return this.#settle(this.#resolve, value);
  }

  reject(reason: unknown): boolean {
    return this.#settle(this.#reject, reason);
  }

  #settle<Outcome>(how: (outcome: Outcome) => void, outcome: Outcome): boolean {
    if (this.isSettled) return false;
    this.isSettled = true;
    this.#unwatch?.();
    this.release?.();
    how(outcome);
    return true;
  }
}
