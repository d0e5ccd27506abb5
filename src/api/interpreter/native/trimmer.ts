// Gives back the memory that a model's large runs took, once such runs have stopped.
import { timers } from "../../../base/builtins.ts";
import { LEAST_COLLECTED_BYTES, SPIKE } from "../../../base/spike.ts";
import { CONTROL, RELEASE_KEPT, TRIM } from "../../../ffi/abi.ts";
import { collectGarbage } from "../../../ffi/garbage.ts";
import type { Session } from "../../../ffi/session.ts";
import type { Scheduler, Work } from "./scheduler.ts";
import type { SlotTable } from "./slots.ts";

/** The event loop frees this much of a buffer at a time, which takes a few milliseconds. */
const SLICE_BYTES = 32 * 1024 * 1024;

/** The timer is made here so that it does not keep a model that was dropped. */
function reviewLater(trimmer: WeakRef<Trimmer>): NodeJS.Timeout {
  return timers()
    .setTimeout(() => trimmer.deref()?.review(), SPIKE.periodMs)
    .unref();
}

/** A spike is over after a period in which some port's tensors were all under half of its largest, or none was used. */
export class Trimmer implements Work<void, void> {
  readonly operation: typeof CONTROL = CONTROL;
  hasMore = false;
  readonly #session: Session;
  readonly #table: SlotTable;
  readonly #scheduler: Scheduler;
  /** For each slot, this has the most bytes since the last trim. */
  #peaks: readonly number[] = [];
  #offset = 0;
  #timer: NodeJS.Timeout | undefined;
  #isStopped = false;

  constructor(session: Session, table: SlotTable, scheduler: Scheduler) {
    this.#session = session;
    this.#table = table;
    this.#scheduler = scheduler;
    scheduler.onUse = () => {
      if (!this.#isStopped) this.#timer ??= reviewLater(new WeakRef(this));
    };
  }

  review(): void {
    const scheduler = this.#scheduler;
    const wasUsed = scheduler.takeUse();
    const recent = this.#table.takeLargest().map((size) => (wasUsed ? size : 0));
    const isOver = !wasUsed || this.#peaks.some((peak, at) => recent[at] < peak / 2);
    const fall = this.#peaks.reduce((sum, peak, at) => sum + peak - recent[at], 0);
    this.#peaks = isOver ? recent : recent.map((size, at) => Math.max(size, this.#peaks[at] ?? 0));
    this.#timer = wasUsed ? reviewLater(new WeakRef(this)) : undefined;
    if (!isOver) return;
    // The caller held its feeds throughout a long run, and so may have through an earlier collection.
    if (fall >= LEAST_COLLECTED_BYTES) collectGarbage();
    this.#offset = 0;
    scheduler.addChore(this);
  }

  stop(): void {
    this.#isStopped = true;
    timers().clearTimeout(this.#timer);
  }

  /** Each job frees a slice of every buffer, and the last has the backend free its own memory. */
  prepare(): void {
    const [start, end] = [this.#offset, (this.#offset += SLICE_BYTES)];
    // A job would start a process for an isolated model that has lost its own.
    const { crash = this.#session.failure } = this.#session;
    this.hasMore = false;
    for (const buffer of this.#table.buffers)
      if (buffer.discard(start, crash ? Number.POSITIVE_INFINITY : end)) this.hasMore = true;
    if (crash) throw crash;
    this.#session.addOption(this.hasMore ? RELEASE_KEPT : TRIM, "");
  }

  collect(): void {}
}
