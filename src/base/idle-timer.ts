import { timers } from "./builtins.ts";

/** Calls back once nothing has been done for a time. Noting a use is cheap, and it keeps no process alive. */
export class IdleTimer {
  lastUsedAt = 0;
  #maxIdleTime: number;
  readonly #onIdle: () => void;
  #timer: NodeJS.Timeout | undefined;

  /** `onIdle` may find work under way, whose end must then be noted as a use. */
  constructor(maxIdleTime: number, onIdle: () => void) {
    this.#maxIdleTime = maxIdleTime;
    this.#onIdle = onIdle;
  }

  set maxIdleTime(milliseconds: number) {
    this.#maxIdleTime = milliseconds;
    this.stop();
    this.#start();
  }

  noteUse(at: number = performance.now()): void {
    this.lastUsedAt = at;
    if (!this.#timer) this.#start();
  }

  stop(): void {
    timers().clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  get #remaining(): number {
    return this.lastUsedAt + this.#maxIdleTime - performance.now();
  }

  #start(): void {
    if (this.#maxIdleTime === Number.POSITIVE_INFINITY) return;
    this.#timer = timers()
      .setTimeout(this.#check, Math.max(Math.ceil(this.#remaining), 0))
      .unref();
  }

  readonly #check = (): void => {
    this.#timer = undefined;
    if (this.#remaining > 0) this.#start();
    else this.#onIdle();
  };
}
