// Gives a session its runs one at a time, in the order of the calls, and settles each exactly once.
import { codeOf, TenonError } from "../../base/error.ts";
import { flushLog } from "../../base/log.ts";
import { type Operation, RUN } from "../../ffi/abi.ts";
import type { Session } from "../../ffi/session.ts";
import type { Frame } from "./frame.ts";
import { HUNG_AFTER_MS, isAbortReason, type Limits, NO_LIMITS, timedOut, watchLimits } from "./limits.ts";
import { Pace, soon } from "./pace.ts";
import type { VendorState } from "./vendor-state.ts";

/** How long this thread waits for a remote run that should be short, before it leaves that to the event loop. */
const SHORT_WAIT_MS = 0.2;

export interface Work<T> {
  /** Fills the frame with native memory only. */
  prepare(): void;
  collect(): T;
  /** What to perform instead of a run. */
  readonly operation?: Operation;
  /** Whether a call that is given up settles only once its job has stopped. */
  readonly awaitsStop?: boolean;
  /** Called once, when the call settles. */
  done?: (() => void) | undefined;
}

interface Job {
  readonly work: Work<unknown>;
  readonly limits: Limits;
  readonly resolve: (value: never) => void;
  readonly reject: (reason: unknown) => void;
  unwatch: (() => void) | undefined;
  settled: boolean;
  /** What to reject with, once the job has stopped. */
  givenUp?: { readonly reason: unknown };
  previous: Job | undefined;
  next: Job | undefined;
}

const isGivenUp = (job: Job): boolean => job.settled || job.givenUp !== undefined;

export class Scheduler {
  readonly #session: Session;
  readonly #frame: Frame;
  readonly #state: VendorState | undefined;
  readonly #pace = new Pace();
  /** It has the frame. If it is already settled, it was given up and is stopping. */
  #current: Job | undefined;
  #first: Job | undefined;
  #last: Job | undefined;
  #onIdle: (() => void) | undefined;
  #isInlineDue = false;

  constructor(session: Session, frame: Frame, state: VendorState | undefined) {
    this.#session = session;
    this.#state = state;
    this.#frame = frame;
  }

  get isIdle(): boolean {
    return this.#current === undefined;
  }

  /** If the scheduler is idle, `work.prepare` has been called by the time this returns. */
  add<T>(work: Work<T>, limits: Limits): Promise<T> {
    return new Promise<T>((resolve, reject) => {
      const job: Job = {
        work,
        limits,
        resolve,
        reject,
        unwatch: undefined,
        settled: false,
        previous: undefined,
        next: undefined,
      };
      if (limits !== NO_LIMITS) job.unwatch = watchLimits(limits, (reason) => this.#giveUp(job, reason));
      if (!this.#current) return this.#start(job);
      job.previous = this.#last;
      if (this.#last) this.#last.next = job;
      else this.#first = job;
      this.#last = job;
    });
  }

  /** Before a synchronous call uses the frame. A job that was given up is waited for, since no caller can. */
  claim(call: string, timeout: number | undefined): void {
    if (this.#current?.settled && !this.#first) this.#awaitStop(timeout);
    if (this.#current)
      throw new TenonError("BUSY", `${call} cannot be used while an asynchronous run is pending; await that first`);
  }

  waitForStop(timeout: number | undefined): void {
    if (this.#current?.givenUp) this.#awaitStop(timeout);
  }

  #awaitStop(timeout: number = Number.POSITIVE_INFINITY): void {
    if (this.#session.wait(timeout)) return;
    this.#session.interrupt(0);
    throw timedOut(timeout);
  }

  /** Runs the frame and blocks. With a timeout that takes a job, so the frame must hold native memory only. */
  runBlocking(timeout: number | undefined): void {
    this.#state?.beginRun();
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

  /** Rejects what is queued, and calls `onIdle` once nothing is running, which may be at once. */
  close(onIdle: () => void): void {
    while (this.#first)
      this.#giveUp(this.#first, new TenonError("CLOSED", "The interpreter was closed before this run began"));
    // Unlike a job, an inline run holds none of its blocks, and they are about to be released.
    this.#runInline(performance.now());
    if (this.#current && isGivenUp(this.#current)) this.#session.interrupt(HUNG_AFTER_MS);
    if (this.#current) this.#onIdle = onIdle;
    else onIdle();
  }

  /** Leaves the scheduler idle if the job fails at once. */
  #start(job: Job): void {
    try {
      job.work.prepare();
      const { operation = RUN } = job.work;
      if (operation === RUN) this.#state?.beginRun();
      const isShort = operation === RUN && this.#pace.isShort(this.#frame.revision);
      const { isRemote } = this.#session;
      // A run on this thread could not be stopped.
      this.#isInlineDue = isShort && !isRemote && job.limits === NO_LIMITS;
      if (this.#isInlineDue) soon(this.#runInline);
      else this.#session.submit(operation, this.#finishJob);
      if (isShort && isRemote) soon(this.#waitBriefly);
      this.#current = job;
    } catch (error) {
      this.#settle(job, job.reject, error);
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
    if (!error && this.#current?.work.operation === undefined) this.#pace.record(this.#frame.elapsed, false);
    this.#finish(error);
  };

  #finish(failure: unknown): void {
    const job = this.#current as Job;
    try {
      if (job.givenUp) throw job.givenUp.reason;
      if (failure) throw failure;
      if (!job.settled) this.#settle(job, job.resolve, this.#collect(job.work));
    } catch (error) {
      this.#settle(job, job.reject, error);
    }
    this.#current = undefined;
    while (this.#first && !this.#current) this.#start(this.#dequeue(this.#first));
    const onIdle = this.#onIdle;
    this.#onIdle = undefined;
    onIdle?.();
    flushLog();
  }

  #collect(work: Work<unknown>): unknown {
    const outcome = work.collect();
    if (work.operation === undefined) this.#state?.confirm();
    return outcome;
  }

  #giveUp(job: Job, reason: unknown): void {
    if (job.settled) return;
    const current = this.#current as Job;
    if (job !== current) this.#dequeue(job);
    if (job === current && job.work.awaitsStop) job.givenUp ??= { reason };
    else this.#settle(job, job.reject, reason);
    // A call that times out behind a run that was given up shows that this has hung, as much as its own would.
    const { signal, patience = this.#onIdle && HUNG_AFTER_MS } = job.limits;
    const isTimeout = !isAbortReason(signal, reason) && codeOf(reason) === "TIMEOUT";
    if (isGivenUp(current)) this.#session.interrupt(isTimeout ? 0 : patience);
  }

  #dequeue(job: Job): Job {
    if (job.previous) job.previous.next = job.next;
    else this.#first = job.next;
    if (job.next) job.next.previous = job.previous;
    else this.#last = job.previous;
    job.previous = job.next = undefined;
    return job;
  }

  #settle(job: Job, how: (outcome: never) => void, outcome: unknown): void {
    if (job.settled) return;
    job.settled = true;
    job.unwatch?.();
    job.work.done?.();
    how(outcome as never);
  }
}
