import type { Task } from "../../base/task.ts";
import type { CheckedConfig } from "../interpreter/config.ts";
import { Lifecycle } from "../interpreter/lifecycle.ts";
import { HUNG_AFTER_MS, type Limits, NO_LIMITS } from "../interpreter/limits.ts";
import type { ModelParts } from "../interpreter/model.ts";
import type { Request } from "../interpreter/request.ts";
import type { Outputs, Ticket } from "./ticket.ts";

/** One interpreter of a model. It runs one request, or one batch, at a time. */
export class Instance {
  readonly life: Lifecycle;
  readonly config: CheckedConfig;
  /** Those that it was given, until the backend has stopped; undefined while it is free. */
  tickets: readonly Ticket[] | undefined;
  /** Those in the run that is under way. */
  #running: readonly Ticket[] = [];
  #stopper = new AbortController();
  #stoppable = limitsOf(this.#stopper);

  constructor(model: ModelParts, config: CheckedConfig) {
    this.config = config;
    this.life = new Lifecycle(model, config);
  }

  load(): Task<void> {
    return this.life.advance("load");
  }

  /** A run that someone may give up must leave the event loop, where the others need not. */
  run(request: Request, tickets: readonly Ticket[]): Promise<Outputs> {
    this.#running = tickets;
    const { failure } = this.life;
    if (failure) return Promise.reject(failure);
    return this.life.executor().perform(request, tickets.some(canBeGivenUp) ? this.#stoppable : NO_LIMITS);
  }

  runSync(request: Request): Outputs {
    const executor = this.life.executor();
    executor.waitForStop(request.limits.timeout);
    return executor.performSync(request);
  }

  /** Whether nobody waits for what it is doing. */
  get isUnwanted(): boolean {
    return this.tickets?.every(isSettled) ?? true;
  }

  stopIfUnwanted(): void {
    if (!this.#running.every(isSettled)) return;
    const stopper = this.#stopper;
    this.#stopper = new AbortController();
    this.#stoppable = limitsOf(this.#stopper);
    stopper.abort(null);
  }

  free(): void {
    this.tickets = undefined;
    this.#running = NONE;
  }
}

const limitsOf = ({ signal }: AbortController): Limits => ({ signal, timeout: undefined, patience: HUNG_AFTER_MS });
const NONE: readonly Ticket[] = [];
const isSettled = (ticket: Ticket): boolean => ticket.isSettled;
const canBeGivenUp = (ticket: Ticket): boolean => ticket.request.limits !== NO_LIMITS;
