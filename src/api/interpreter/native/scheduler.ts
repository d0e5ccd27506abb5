// Gives a session its runs one at a time, in the order of the calls.

import { timers } from "../../../base/builtins.ts";
import {
  type Cancellation,
  HUNG_AFTER_MS,
  isAbortReason,
  timedOut,
  UNCANCELLABLE,
} from "../../../base/cancellation.ts";
import { codeOf, TenonError } from "../../../base/error.ts";
import { flushLog } from "../../../base/log.ts";
import { Pending } from "../../../base/pending.ts";
import { type Place, Queue } from "../../../base/queue.ts";
import { type Operation, RUN } from "../../../ffi/abi.ts";
import type { Session } from "../../../ffi/session.ts";
import { maySpin } from "../../../ffi/wake.ts";
import type { SlotTable } from "./slots.ts";
import { canAwaitTurn, cancelPoll, isTurnDue, pollAfterTurn } from "./turns.ts";

/**
 * Every run is a job on the session's thread. If the last one took less than this, this thread polls for the next,
 * which saves being woken. A run that then proves longer is left to the event loop.
 */
const SHORT_MS = 1.5;
/** For a run that should take up to this long, the polls begin shortly before its end. */
const LONGEST_POLLED_MS = 6;
/** A poll takes 0.25 ms, and the event loop turns between one and the next. */
const MOST_POLLS = 8;

const resolved = Promise.resolve();

/** One kind of job. Its subject is what differs from one such job to the next, such as the request. */
export interface Work<Subject, Result> {
  /** Fills the slot table, with native memory only. */
  prepare(subject: Subject): void;
  /** It is called once the job has begun, to do part of `collect` while this thread would only wait. */
  anticipate?(subject: Subject): void;
  /** It is called only if the job has succeeded and is still wanted. */
  collect(subject: Subject): Result;
  /** The session performs this instead of a run. */
  readonly operation?: Operation;
  /** A chore has this if it can need another job. It is asked after each `prepare`. */
  readonly hasMore?: boolean;
  /** If so, a call that is given up settles only once the backend has stopped. */
  readonly awaitsStop?: boolean;
}

class Job extends Pending<unknown> {
  readonly work: Work<unknown, unknown>;
  readonly subject: unknown;
  readonly cancellation: Cancellation;
  /** The job rejects with this once the backend has stopped. */
  stopping: { readonly reason: unknown } | undefined;
  /** No caller has asked for such a job. */
  isChore = false;

  constructor(work: Work<unknown, unknown>, subject: unknown, cancellation: Cancellation) {
    super();
    this.work = work;
    this.subject = subject;
    this.cancellation = cancellation;
  }

  get isGivenUp(): boolean {
    return this.isSettled || this.stopping !== undefined;
  }

  /** No caller waits for such a job any longer. */
  get isAbandoned(): boolean {
    return this.isSettled || Boolean(this.stopping && this.cancellation.awaitsStop);
  }
}

export class Scheduler {
  /** This is called for the first use after `takeUse`. */
  onUse: (() => void) | undefined;
  readonly #session: Session;
  readonly #table: SlotTable;
  readonly #queue = new Queue<Job>();
  /** This job has the slot table. If it is settled already, it was given up and is stopping. */
  #current: Job | undefined;
  #onIdle: (() => void) | undefined;
  #chore: Work<void, void> | undefined;
  #wasUsed = false;
  #pollsLeft = 0;
  #alarm: ReturnType<typeof setTimeout> | undefined;

  constructor(session: Session, table: SlotTable) {
    this.#session = session;
    this.#table = table;
  }

  get isIdle(): boolean {
    return this.#current === undefined;
  }

  /** If the scheduler is idle, `work.prepare` has been called when this returns. `release` is called as it settles. */
  add<S, T>(work: Work<S, T>, subject: S, cancellation: Cancellation, release?: () => void): Promise<T> {
    const job = new Job(work, subject, cancellation);
    if (!this.#wasUsed) this.#noteUse();
    job.release = release;
    job.watch(cancellation, this);
    if (this.#current) job.place = this.#queue.add(job);
    else this.#start(job);
    return job.promise as Promise<T>;
  }

  /** Starts a job that no caller waits for, and so that a synchronous call can wait for. The scheduler must be idle. */
  startUnawaited(work: Work<void, void>): void {
    const job = new Job(work, undefined, UNCANCELLABLE);
    job.isChore = true;
    job.resolve(undefined);
    this.#start(job);
  }

  /** Makes such a job the next one, whether or not the scheduler is idle. It replaces any that is waiting. */
  addChore(work: Work<void, void>): void {
    this.#chore = work;
    if (!this.#current) this.#startNext();
  }

  /** Says whether a caller has had a job or a blocking run since the last call. */
  takeUse(): boolean {
    const wasUsed = this.#wasUsed;
    this.#wasUsed = false;
    if (this.#queue.size > 0 || (this.#current && !this.#current.isChore)) this.#noteUse();
    return wasUsed;
  }

  /** Waits for any job that no caller has asked for. */
  finishChores(): void {
    while (this.#current?.isChore && this.#queue.size === 0) this.#session.wait(Number.POSITIVE_INFINITY);
  }

  /** Readies the table for a synchronous call. A job that no caller waits for any longer is waited for here. */
  claim(call: string, timeout: number = Number.POSITIVE_INFINITY): void {
    while (this.#current?.isAbandoned && this.#queue.size === 0) {
      if (this.#session.wait(timeout)) continue;
      if (!this.#current.isChore) this.#session.interrupt(0);
      throw timedOut(timeout);
    }
    if (this.#current)
      throw new TenonError("BUSY", `${call} cannot be used while an asynchronous run is pending; await that first`);
  }

  /** Runs the table and blocks. With a timeout that takes a job, so the table must hold native memory only. */
  runBlocking(timeout: number | undefined): void {
    if (!this.#wasUsed) this.#noteUse();
    try {
      if (timeout === undefined) this.#session.run();
      else this.#runWithin(timeout);
    } catch (error) {
      throw this.#table.explain(error);
    }
  }

  #runWithin(timeout: number): void {
    const session = this.#session;
    let failure: TenonError | undefined;
    session.submit(RUN, (error) => (failure = error));
    if (!session.wait(timeout)) {
      session.interrupt(0);
      session.wait(Number.POSITIVE_INFINITY);
      failure = timedOut(timeout);
    }
    if (failure) throw failure;
  }

  giveUp(job: Job, reason: unknown): void {
    if (job.isSettled) return;
    const current = this.#current as Job;
    if (job !== current) this.#dequeue(job);
    if (job === current && (job.work.awaitsStop || job.cancellation.awaitsStop)) job.stopping ??= { reason };
    else job.reject(reason);
    // A call that times out behind a run that was given up shows that this has hung, as much as its own would.
    const { signal, patience = this.#onIdle && HUNG_AFTER_MS } = job.cancellation;
    const isTimeout = !isAbortReason(signal, reason) && codeOf(reason) === "TIMEOUT";
    if (current.isGivenUp) this.#session.interrupt(current.isChore ? HUNG_AFTER_MS : isTimeout ? 0 : patience);
  }

  /** Rejects what is queued, and calls `onIdle` once nothing is running, which may be at once. */
  close(onIdle: () => void): void {
    this.#chore = undefined;
    while (this.#queue.first)
      this.giveUp(this.#queue.first, new TenonError("CLOSED", "The interpreter was closed before this run began"));
    if (this.#current?.isGivenUp) this.#session.interrupt(HUNG_AFTER_MS);
    if (this.#current) this.#onIdle = onIdle;
    else onIdle();
  }

  #noteUse(): void {
    this.#wasUsed = true;
    this.onUse?.();
  }

  #startNext(): void {
    while (!this.#current && (this.#chore || this.#queue.size > 0)) {
      const chore = this.#chore;
      this.#chore = undefined;
      if (chore) this.startUnawaited(chore);
      else this.#start(this.#dequeue(this.#queue.first as Job));
    }
  }

  /** The scheduler stays idle if the job fails at once. */
  #start(job: Job): void {
    try {
      job.work.prepare(job.subject);
      const { operation = RUN } = job.work;
      const expected = operation === RUN ? this.#table.elapsed : Number.POSITIVE_INFINITY;
      const pollsAtOnce = expected < SHORT_MS && !isTurnDue();
      this.#session.submit(operation, this.#finish, pollsAtOnce || (expected < SHORT_MS && canAwaitTurn()));
      this.#current = job;
      if (job.work.hasMore) this.#chore = job.work;
      this.#pollsLeft = MOST_POLLS;
      if (pollsAtOnce) resolved.then(this.#poll);
      else if (expected < SHORT_MS) pollAfterTurn(this.#poll);
      else if (expected < LONGEST_POLLED_MS && maySpin())
        this.#alarm = timers().setTimeout(this.#poll, Math.floor(expected - 0.5));
      job.work.anticipate?.(job.subject);
    } catch (error) {
      job.reject(error);
    }
  }

  readonly #poll = (): void => {
    if (this.#pollsLeft-- > 0 && this.#session.poll()) pollAfterTurn(this.#poll);
  };

  readonly #finish = (failure?: TenonError): void => {
    const job = this.#current as Job;
    this.#pollsLeft = 0;
    cancelPoll(this.#poll);
    if (this.#alarm) timers().clearTimeout(this.#alarm);
    this.#alarm = undefined;
    try {
      if (job.stopping) throw job.stopping.reason;
      if (failure) throw job.work.operation === undefined ? this.#table.explain(failure) : failure;
      if (!job.isSettled) job.resolve(job.work.collect(job.subject));
    } catch (error) {
      job.reject(error);
    }
    this.#current = undefined;
    this.#startNext();
    const onIdle = this.#onIdle;
    this.#onIdle = undefined;
    onIdle?.();
    flushLog();
  };

  #dequeue(job: Job): Job {
    this.#queue.remove(job.place as Place<Job>);
    job.place = undefined;
    return job;
  }
}
