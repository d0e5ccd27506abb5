import { timers } from "../../base/builtins.ts";

const FIRST_DELAY_MS = 100;
const LONGEST_DELAY_MS = 10_000;

/** Gives the milliseconds to wait after so many attempts. */
export function delayAfter(attempts: number): number {
  return attempts === 0 ? 0 : Math.min(FIRST_DELAY_MS * 2 ** (attempts - 1), LONGEST_DELAY_MS);
}

/** Spaces out the loads of a model whose service keeps dying. The first is at once. */
export class BackOff {
  /** This is the last failure's, until a load succeeds. */
  cause: unknown;
  #strikes = 0;
  #answered = 0;
  #readyAt = 0;
  readonly #wakeUps = new Set<() => void>();

  /** Milliseconds until the next load may start. */
  get remaining(): number {
    return Math.max(this.#readyAt - performance.now(), 0);
  }

  /** `answered` counts the model's requests so far. Any since the last failure start the delays afresh. */
  noteFailure(cause: unknown, answered: number): void {
    this.cause = cause;
    if (answered !== this.#answered) this.#strikes = 0;
    this.#answered = answered;
    this.#readyAt = performance.now() + delayAfter(this.#strikes++);
  }

  wait(): Promise<void> {
    return new Promise((resolve) => {
      const wakeUp = () => {
        this.#wakeUps.delete(wakeUp);
        resolve(timers().clearTimeout(timer));
      };
      const timer = timers().setTimeout(wakeUp, this.remaining);
      this.#wakeUps.add(wakeUp);
    });
  }

  cancel(): void {
    this.#readyAt = 0;
    for (const wakeUp of this.#wakeUps) wakeUp();
  }
}
