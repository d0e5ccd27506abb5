import { timers } from "../../base/builtins.ts";
import { messageOf, show } from "../../base/error.ts";
import { writeLog } from "../../base/log.ts";
import { delayAfter } from "./back-off.ts";

/**
 * Knows whether a model can answer, and has it loaded again without waiting for a request, since a load balancer sends
 * none to a server that is not ready. It keeps no process alive.
 */
export class Recovery {
  /** This says why the last load failed, until one succeeds. */
  #problem: string | undefined;
  #attempts = 0;
  #timer: NodeJS.Timeout | undefined;
  readonly #name: string;
  readonly #attempt: () => void;

  constructor(name: string, attempt: () => void) {
    this.#name = name;
    this.#attempt = attempt;
  }

  get isReady(): boolean {
    return this.#problem === undefined;
  }

  /** The next attempt is at least `leastDelay` milliseconds away, and further with each that has been made. */
  schedule(leastDelay: number): void {
    this.stop();
    const delay = Math.max(delayAfter(this.#attempts++), Math.ceil(leastDelay));
    this.#timer = timers().setTimeout(this.#attempt, delay).unref();
  }

  /** A failure is logged unless it is the same as the last. */
  noteFailedLoad(error: unknown): void {
    const problem = messageOf(error);
    const isNews = problem !== this.#problem;
    this.#problem = problem;
    if (isNews) this.#log("error", `is not ready, and will be tried again. ${problem}`);
  }

  noteLoaded(): void {
    if (!this.isReady) this.#log("warning", "is ready again");
    this.#problem = undefined;
    this.#attempts = 0;
    this.stop();
  }

  stop(): void {
    timers().clearTimeout(this.#timer);
  }

  /** The log runs the caller's code, which must not come in the middle of a change of state. */
  #log(level: "warning" | "error", news: string): void {
    queueMicrotask(() => writeLog(level, `${show(this.#name)} ${news}`));
  }
}
