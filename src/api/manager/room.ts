// Those who wait for room in a queue.
import { timers } from "../../base/builtins.ts";
import { type Limits, watchLimits } from "../interpreter/limits.ts";
import { PriorityQueue } from "./priority-queue.ts";

/** Each place is promised to one waiter, until a request takes it or the event loop turns. */
export class Room {
  readonly #waiters = new PriorityQueue<(failure?: { reason: unknown }) => void>();
  readonly #freePlaces: () => number;
  #promised = 0;
  #isLapseDue = false;

  constructor(freePlaces: () => number) {
    this.#freePlaces = freePlaces;
  }

  get isFree(): boolean {
    return this.#promised < this.#freePlaces();
  }

  wait(limits: Limits): Promise<void> {
    return new Promise((resolve, reject) => {
      const end = (failure?: { reason: unknown }) => {
        this.#waiters.remove(place);
        unwatch();
        if (failure) reject(failure.reason);
        else resolve();
      };
      const place = this.#waiters.add(end, 0);
      const unwatch = watchLimits(limits, (reason) => end({ reason }));
      this.offer();
    });
  }

  noteRequest(): void {
    if (this.#promised === 0) return;
    this.#promised--;
    this.offer();
  }

  offer(): void {
    while (this.#waiters.first && this.isFree) {
      this.#promised++;
      this.#waiters.first();
      if (!this.#isLapseDue) timers().setImmediate(this.#lapse);
      this.#isLapseDue = true;
    }
  }

  close(reason: unknown): void {
    while (this.#waiters.first) this.#waiters.first({ reason });
  }

  readonly #lapse = (): void => {
    this.#isLapseDue = false;
    this.#promised = 0;
    this.offer();
  };
}
