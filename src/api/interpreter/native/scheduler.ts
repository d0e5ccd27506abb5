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
import type { SlotTable } from "./slots.ts";

/** This thread waits so long for a remote run that should be short, before it leaves that to the event loop. */
const SHORT_WAIT_MS = 0.2;

/** One kind of job. Its subject is what differs from one such job to the next, such as the request. */
export interface Work<Subject, Result> {
  /** Fills the slot table, with native memory only. */
  prepare(subject: Subject): void;
  /** It is called only if the job has succeeded and is still wanted. */
  collect(subject: Subject): Result;
  /** The session performs this instead of a run. */
  readonly operation?: Operation;
  /** If so, a call that is given up settles only once the backend has stopped. */
  readonly awaitsStop?: boolean;
}

class Job extends Pending<unknown> {
  readonly work: Work<unknown, unknown>;
  readonly subject: unknown;
  readonly cancellation: Cancellation;
  /** The job rejects with this once the backend has stopped. */
  stopping: { readonly reason: unknown } | undefined;

  constructor(work: Work<unknown, unknown>, subject: unknown, cancellation: Cancellation) {
    super();
    this.work = work;
    this.subject = subject;
    this.cancellation = cancellation;
  }

  get isGivenUp(): boolean {
    return this.isSettled || this.stopping !== undefined;
  }
}

export class Scheduler {
  readonly #session: Session;
  readonly #table: SlotTable;
  readonly #pace = new Pace();
  readonly #queue = new Queue<Job>();
  /** This job has the slot table. If it is settled already, it was given up and is stopping. */
  #current: Job | undefined;
  #onIdle: (() => void) | undefined;
  #isInlineDue = false;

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
    job.release = release;
    job.watch(cancellation, this);
    if (this.#current) job.place = this.#queue.add(job);
    else this.#start(job);
    return job.promise as Promise<T>;
  }

  /** Starts a job that no caller waits for, and so that a synchronous call can wait for. The scheduler must be idle. */
  startUnawaited(work: Work<void, void>): void {
    const job = new Job(work, undefined, UNCANCELLABLE);
    job.resolve(undefined);
    this.#start(job);
  }

  /** Readies the table for a synchronous call. A job that no caller waits for any longer is waited for here. */
  claim(call: string, timeout: number = Number.POSITIVE_INFINITY): void {
    const current = this.#current;
    const isAbandoned = current?.isSettled || (current?.stopping && current.cancellation.awaitsStop);
    if (isAbandoned && this.#queue.size === 0 && !this.#session.wait(timeout)) {
      this.#session.interrupt(0);
      throw timedOut(timeout);
    }
    if (this.#current)
      throw new TenonError("BUSY", `${call} cannot be used while an asynchronous run is pending; await that first`);
  }

  /** Runs the table and blocks. With a timeout that takes a job, so the table must hold native memory only. */
  runBlocking(timeout: number | undefined): void {
    if (timeout === undefined) this.#session.run();
    else this.#runWithin(timeout);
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
    if (current.isGivenUp) this.#session.interrupt(isTimeout ? 0 : patience);
  }

  /** Rejects what is queued, and calls `onIdle` once nothing is running, which may be at once. */
  close(onIdle: () => void): void {
    while (this.#queue.first)
      this.giveUp(this.#queue.first, new TenonError("CLOSED", "The interpreter was closed before this run began"));
    // Unlike a job, an inline run holds none of its blocks, and they are about to be released.
    this.#runInline(performance.now());
    if (this.#current?.isGivenUp) this.#session.interrupt(HUNG_AFTER_MS);
    if (this.#current) this.#onIdle = onIdle;
    else onIdle();
  }

  /** The scheduler stays idle if the job fails at once. */
  #start(job: Job): void {
    try {
      job.work.prepare(job.subject);
      const { operation = RUN } = job.work;
      const isShort = operation === RUN && this.#pace.isShort(this.#table.revision);
      const { isRemote } = this.#session;
      // A run on this thread could not be stopped.
      this.#isInlineDue = isShort && !isRemote && job.cancellation === UNCANCELLABLE;
      if (this.#isInlineDue) soon(this.#runInline);
      else this.#session.submit(operation, this.#finishJob);
      if (isShort && isRemote) soon(this.#waitBriefly);
      this.#current = job;
    } catch (error) {
      job.reject(error);
    }
  }

  readonly #runInline = (start: number): void => {
    if (!this.#isInlineDue) return;
    this.#isInlineDue = false;
    let failure: unknown;
    try {
      this.#session.run();
    } catch (error) {
      failure = error;
    }
    this.#pace.record(performance.now() - start, true);
    this.#finish(failure);
  };

  readonly #waitBriefly = (): void => void this.#session.wait(SHORT_WAIT_MS);

  readonly #finishJob = (error?: TenonError): void => {
    if (!error && this.#current?.work.operation === undefined) this.#pace.record(this.#table.elapsed, false);
    this.#finish(error);
  };

  #finish(failure: unknown): void {
    const job = this.#current as Job;
    try {
      if (job.stopping) throw job.stopping.reason;
      if (failure) throw failure;
      if (!job.isSettled) job.resolve(job.work.collect(job.subject));
    } catch (error) {
      job.reject(error);
    }
    this.#current = undefined;
    while (this.#queue.size > 0 && !this.#current) this.#start(this.#dequeue(this.#queue.first as Job));
    const onIdle = this.#onIdle;
    this.#onIdle = undefined;
    onIdle?.();
    flushLog();
  }

  #dequeue(job: Job): Job {
    this.#queue.remove(job.place as Place<Job>);
    job.place = undefined;
    return job;
  }
}

/** Handing a run to another thread and back costs tens of microseconds, so shorter runs are done on this one. */
const HAND_OFF_MS = 0.05;
const SHORT_RUNS_NEEDED = 4;
/** A run this long was not merely interrupted: the model's time may depend on its data. */
const SURPRISE_MS = 1;
/** So it takes short runs worth ten times its length to be trusted again. */
const DISTRUST = 10 / HAND_OFF_MS;
/** Inline runs may keep the event loop from its timers and I/O for this long. */
const SLICE_MS = 1;

/** Decides from measurements whether a model's next run is short. */
class Pace {
  #revision = -1;
  #shortRuns = 0;

  /** `revision` is the slot table's, since what was measured for other shapes says nothing. */
  isShort(revision: number): boolean {
    if (revision !== this.#revision) this.#shortRuns = Math.min(this.#shortRuns, 0);
    this.#revision = revision;
    return this.#shortRuns >= SHORT_RUNS_NEEDED;
  }

  record(milliseconds: number, inline: boolean): void {
    if (milliseconds <= HAND_OFF_MS) this.#shortRuns = Math.min(this.#shortRuns + 1, 2 * SHORT_RUNS_NEEDED);
    else if (milliseconds > SURPRISE_MS && !(inline && wasSetAside(milliseconds)))
      this.#shortRuns = Math.min(this.#shortRuns, -milliseconds * DISTRUST);
    else this.#shortRuns = inline ? this.#shortRuns - 1 : Math.min(this.#shortRuns, 0);
  }
}

const resolved = Promise.resolve();
let sliceStart = Number.NEGATIVE_INFINITY;
let cpuAtSliceStart = 0;

function cpuTime(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

function startSlice(): number {
  cpuAtSliceStart = cpuTime();
  return (sliceStart = performance.now());
}

/** Whether the inline run that has just ended spent its time off the processor, as happens on a busy machine. */
function wasSetAside(milliseconds: number): boolean {
  const beforeIt = performance.now() - milliseconds - sliceStart;
  return cpuTime() - cpuAtSliceStart - beforeIt < SURPRISE_MS / 2;
}

/** Calls `action` with the time: in a microtask, or after the event loop's next turn if that is due. */
function soon(action: (now: number) => void): void {
  resolved.then(() => {
    const now = performance.now();
    if (now - sliceStart < SLICE_MS) action(now);
    else timers().setImmediate(() => action(startSlice()));
  });
}
