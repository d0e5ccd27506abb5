// A host collects dropped tensors only as it allocates, so those of a spike would stay for as long as little happens.
import { timers } from "../../base/builtins.ts";
import { LEAST_COLLECTED_BYTES, SPIKE } from "../../base/spike.ts";
import { nativeCode } from "./native.ts";

/** It keeps no process alive, and has no timer while nothing is allocated. */
export class Upkeep {
  readonly #expire: () => { readonly dropped: number; readonly left: number };
  /** This many bytes were noted in this period, and in the busiest one since the last collection. */
  #recent = 0;
  #peak = 0;
  #isScheduled = false;

  /** `expire` is called after each period. It drops what has long been pooled, and counts that and the rest in bytes. */
  constructor(expire: () => { readonly dropped: number; readonly left: number }) {
    this.#expire = expire;
  }

  /** This is for memory that the host will have to collect, and with 0 for any that is pooled. */
  note(bytes: number): void {
    this.#recent += bytes;
    if (this.#isScheduled || !nativeCode()) return;
    this.#isScheduled = true;
    timers().setTimeout(this.#review, SPIKE.periodMs).unref();
  }

  readonly #review = (): void => {
    const [recent, { dropped, left }] = [this.#recent, this.#expire()];
    this.#recent = 0;
    this.#isScheduled = false;
    this.#peak = Math.max(this.#peak, recent, dropped);
    if (this.#peak >= LEAST_COLLECTED_BYTES && recent < this.#peak / 2) {
      this.#peak = recent;
      nativeCode()?.collectGarbage();
    }
    if (recent > 0 || left > 0) this.note(0);
  };
}
