// The shim keeps values between runs under numbers (shim/tenon.h). This file gives those out and takes them back.
import { TenonError } from "../../../base/error.ts";
import { MOST_KEPT, RELEASE_KEPT } from "../../../ffi/abi.ts";
import type { Session } from "../../../ffi/session.ts";

/** An option with this many fits in one message to a service. */
const MOST_IN_AN_OPTION = 10_000;

export class KeptNumbers {
  readonly #session: Session;
  #highest = 0;
  readonly #free: number[] = [];
  /** The shim has yet to hear that these are free. */
  readonly #unsent: number[] = [];

  constructor(session: Session) {
    this.#session = session;
  }

  get hasUnsent(): boolean {
    return this.#unsent.length > 0;
  }

  /** The caller must `send` before the operation that gives the number a value. */
  take(): number {
    if (this.#free.length === 0 && this.#highest === MOST_KEPT)
      throw new TenonError("LIMIT_EXCEEDED", `A model keeps at most ${MOST_KEPT} values between runs`);
    return this.#free.pop() ?? ++this.#highest;
  }

  /** It may be called during a job, and passes over 0. */
  release(number: number): void {
    if (number === 0) return;
    this.#free.push(number);
    this.#unsent.push(number);
  }

  /** Makes the session's next operation free what has been released. There must be no job. */
  send(): void {
    while (this.hasUnsent) this.#session.addOption(RELEASE_KEPT, this.#unsent.splice(-MOST_IN_AN_OPTION).join(" "));
  }
}
