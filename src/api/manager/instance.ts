import { type Cancellation, HUNG_AFTER_MS, UNCANCELLABLE } from "../../base/cancellation.ts";
import type { TenonError } from "../../base/error.ts";
import { Queue } from "../../base/queue.ts";
import type { Task } from "../../base/task.ts";
import type { Session } from "../../ffi/session.ts";
import type { CheckedConfig } from "../interpreter/config.ts";
import { NativeRunner } from "../interpreter/native/runner.ts";
import type { Outputs, Request } from "../interpreter/runner.ts";
import type { ModelParts } from "../model/model.ts";
import type { Sequence } from "./sequences.ts";
import type { Ticket } from "./ticket.ts";

/** One runner of a model, as the manager uses it. It runs one request, or one batch, at a time. */
export class Instance {
  readonly runner: NativeRunner;
  readonly config: CheckedConfig;
  /** It keeps the tickets that it was given until the backend has stopped, and has none while it is free. */
  tickets: readonly Ticket[] | undefined;
  /** It has the states of these sequences, and the tickets that are `waiting` can run only here. */
  readonly sequences: Set<Sequence> = new Set();
  readonly waiting: Queue<Ticket> = new Queue();
  /** These are in the run that is under way. */
  #running: readonly Ticket[] = [];
  #session: Session | undefined;
  #stopper = new AbortController();
  #stoppable = cancellationOf(this.#stopper);

  constructor(model: ModelParts, config: CheckedConfig) {
    this.config = config;
    this.runner = new NativeRunner(model, config);
  }

  /** This says why it has no process. */
  get death(): TenonError | undefined {
    return this.runner.failure ?? this.#session?.crash;
  }

  *load(): Task<void> {
    yield* this.runner.advance("load");
    this.#session = this.runner.machinery.session;
  }

  /** `onDeath` is called in the middle of whatever noticed it. */
  watch(onDeath: (error: TenonError) => void): void {
    this.runner.onFailure = (this.#session as Session).onCrash = () => {
      if (this.death && !this.runner.closed) onDeath(this.death);
    };
  }

  adopt(sequence: Sequence): void {
    sequence.instance = this;
    this.sequences.add(sequence);
  }

  /** Only a run that someone may give up is watched, since watching costs time. */
  run(request: Request, tickets: readonly Ticket[]): Promise<Outputs> {
    this.#running = tickets;
    const cancellation = tickets.some(canBeGivenUp) ? this.#stoppable : UNCANCELLABLE;
    try {
      return this.runner.run(cancellation === request.cancellation ? request : { ...request, cancellation });
    } catch (error) {
      return Promise.reject(error);
    }
  }

  /** Whether nobody waits for what it is doing. */
  get isUnwanted(): boolean {
    return this.tickets?.every(isSettled) ?? true;
  }

  stopIfUnwanted(): void {
    if (!this.#running.every(isSettled)) return;
    const stopper = this.#stopper;
    this.#stopper = new AbortController();
    this.#stoppable = cancellationOf(this.#stopper);
    stopper.abort(null);
  }

  free(): void {
    this.tickets = undefined;
    this.#running = NONE;
  }
}

/** An instance is not free until its backend has stopped. */
const cancellationOf = ({ signal }: AbortController): Cancellation => ({
  signal,
  timeout: undefined,
  patience: HUNG_AFTER_MS,
  awaitsStop: true,
});
const NONE: readonly Ticket[] = [];
const isSettled = (ticket: Ticket): boolean => ticket.isSettled;
const canBeGivenUp = (ticket: Ticket): boolean => ticket.request.cancellation !== UNCANCELLABLE;
