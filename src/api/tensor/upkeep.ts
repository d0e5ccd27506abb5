// A host collects dropped tensors only as it allocates, so those of a spike would stay for as long as little happens.
import { timers } from "../../base/builtins.ts";
import { LEAST_COLLECTED_BYTES, SPIKE } from "../../base/spike.ts";
import { nativeCode } from "./native.ts";

/** It counts bytes in this period, and in the busiest one since the last collection. */
class Flow {
  recent = 0;
  peak = 0;

  /** `dropped` raises the peak too, but is no sign of work. */
  hasFallen(dropped: number): boolean {
    this.peak = Math.max(this.peak, this.recent, dropped);
    return this.recent < this.peak / 2;
  }

  startPeriod(didCollect: boolean): void {
    if (didCollect) this.peak = this.recent;
    this.recent = 0;
  }
}

/** It keeps no process alive, and has no timer while nothing is allocated. */
export class Upkeep {
  readonly #expire: () => { readonly dropped: number; readonly left: number };
  readonly #created = new Flow();
  readonly #reused = new Flow();
  /**
   * So many bytes have left the pool since the last collection, and not come back. The host sees no allocation in
   * that, so they add up over the periods, as when the results of a long queue reuse the copies of its feeds.
   */
  #unpooledBytes = 0;
  #unpooled = new WeakSet<ArrayBuffer>();
  #isScheduled = false;
  /** A collection may come before a spike is over, so what follows one is collected at the end, however small. */
  #hasCollected = false;

  /** `expire` is called after each period. It drops what has long been pooled, and counts that and the rest in bytes. */
  constructor(expire: () => { readonly dropped: number; readonly left: number }) {
    this.#expire = expire;
  }

  /** This is for new memory that the host will have to collect. */
  note(bytes: number): void {
    this.#created.recent += bytes;
    this.#schedule();
  }

  noteReused(buffer: ArrayBuffer, bytes: number): void {
    this.#unpooled.add(buffer);
    this.#unpooledBytes += bytes;
    this.#reused.recent += bytes;
  }

  notePooled(buffer: ArrayBuffer, bytes: number): void {
    if (this.#unpooled.delete(buffer)) this.#unpooledBytes -= bytes;
    this.#schedule();
  }

  #schedule(): void {
    if (this.#isScheduled || !nativeCode()) return;
    this.#isScheduled = true;
    timers().setTimeout(this.#review, SPIKE.periodMs).unref();
  }

  readonly #review = (): void => {
    const [created, reused, { dropped, left }] = [this.#created, this.#reused, this.#expire()];
    this.#isScheduled = false;
    this.#unpooledBytes += dropped;
    const hasCreatedGarbage = created.hasFallen(dropped) && created.peak >= LEAST_COLLECTED_BYTES;
    const hasUnpooledGarbage = reused.hasFallen(dropped) && this.#unpooledBytes >= LEAST_COLLECTED_BYTES;
    const isActive = created.recent > 0 || reused.recent > 0 || left > 0;
    const hasRemains = !isActive && this.#hasCollected && created.peak + this.#unpooledBytes > 0;
    const collects = hasCreatedGarbage || hasUnpooledGarbage || hasRemains;
    this.#hasCollected = isActive && (this.#hasCollected || collects);
    if (isActive) this.#schedule();
    created.startPeriod(collects);
    reused.startPeriod(collects);
    if (!collects) return;
    this.#unpooledBytes = 0;
    this.#unpooled = new WeakSet();
    nativeCode()?.collectGarbage();
  };
}
