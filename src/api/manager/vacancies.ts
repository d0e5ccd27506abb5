// The free places in a model's queue, and those who wait for one.

import { timers } from "../../base/builtins.ts";
import type { Cancellation } from "../../base/cancellation.ts";
import { Pending } from "../../base/pending.ts";
import { Queue } from "../../base/queue.ts";

/** Each place is promised to one waiter, until a request takes it or the event loop turns. */
export class Vacancies {
  readonly #waiters = new Queue<Pending<void>>();
  readonly #freePlaces: () => number;
  #promised = 0;
  #isLapseDue = false;

  constructor(freePlaces: () => number) {
    this.#freePlaces = freePlaces;
  }

  get isFree(): boolean {
    return this.#promised < this.#freePlaces();
  }

  wait(cancellation: Cancellation): Promise<void> {
    const waiter = new Pending<void>();
    const place = this.#waiters.add(waiter);
    waiter.release = () => this.#waiters.remove(place);
    waiter.watch(cancellation, this);
    this.offer();
    return waiter.promise;
  }

  giveUp(waiter: Pending<void>, reason: unknown): void {
    waiter.reject(reason);
  }

  noteRequest(): void {
    if (this.#promised === 0) return;
    this.#promised--;
    this.offer();
  }

  offer(): void {
    while (this.#waiters.first && this.isFree) {
      this.#promised++;
      this.#waiters.first.resolve();
      if (!this.#isLapseDue) timers().setImmediate(this.#lapse);
      this.#isLapseDue = true;
    }
  }

  close(reason: unknown): void {
    while (this.#waiters.first) this.#waiters.first.reject(reason);
  }

  readonly #lapse = (): void => {
    this.#isLapseDue = false;
    this.#promised = 0;
    this.offer();
  };
}
