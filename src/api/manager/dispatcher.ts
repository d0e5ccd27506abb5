// Gives waiting requests to free instances.

import { timers } from "../../base/builtins.ts";
import { holdRequest } from "../interpreter/hold.ts";
import { runBatch } from "./batch-run.ts";
import type { Instance } from "./instance.ts";
import type { Ledger } from "./ledger.ts";
import type { Pool } from "./pool.ts";
import { RequestQueue } from "./queue.ts";
import type { Ticket } from "./ticket.ts";
import type { Turns } from "./turns.ts";

export interface DispatchEvents {
  /** A request has left the queue. */
  onRoom(): void;
  /** An instance has become free, or a request that waited was given up. */
  onProgress(): void;
  /** A run has failed, perhaps because its service has. */
  onFailed(instance: Instance): void;
}

export class Dispatcher {
  readonly #pool: Pool;
  readonly #ledger: Ledger;
  readonly #events: DispatchEvents;
  readonly #queue = new RequestQueue();
  /** For a stateful model, this has the queue's tickets too, and decides their order. */
  readonly #turns: Turns;
  /** How many more requests may start. While it is finite, batches do not wait to fill. */
  #quota = 0;
  #busyInstances = 0;
  #isDispatchDue = false;
  #delay: NodeJS.Timeout | undefined;
  #hasDelayPassed = false;

  constructor(pool: Pool, turns: Turns, ledger: Ledger, events: DispatchEvents) {
    this.#turns = turns;
    this.#pool = pool;
    this.#ledger = ledger;
    this.#events = events;
  }

  get queued(): number {
    return this.#queue.size;
  }

  get isRunning(): boolean {
    return this.#busyInstances > 0;
  }

  /** Whether nothing is running, and nothing more may start. */
  get isFinished(): boolean {
    return !this.isRunning && (this.#quota <= 0 || this.#queue.size === 0);
  }

  get #canStartAtOnce(): boolean {
    return (
      this.#quota === Number.POSITIVE_INFINITY &&
      this.#queue.size === 0 &&
      this.#busyInstances < this.#pool.instances.length
    );
  }

  /** Lets that many more requests start. */
  allow(quota: number): void {
    this.#quota = quota;
    this.dispatch();
  }

  /** `lane` is the request's, if it can be merged. */
  add(ticket: Ticket, lane: string | undefined): void {
    const { batcher, isStateful } = this.#pool.signature;
    const { request } = ticket;
    const startsNow = !batcher && !isStateful && this.#canStartAtOnce;
    ticket.release = holdRequest(request, !startsNow);
    ticket.watch(request.cancellation, this);
    if (startsNow) this.#start([ticket]);
    else this.#enqueue(ticket, lane);
  }

  #enqueue(ticket: Ticket, lane: string | undefined): void {
    const { batcher, isStateful } = this.#pool.signature;
    this.#queue.add(ticket, lane, batcher?.maxRows ?? 1);
    this.#ledger.counters.queued++;
    if (isStateful) {
      this.#turns.add(ticket);
      this.dispatch();
    } else if (batcher || !this.isRunning) this.#dispatchSoon();
  }

  giveUp(ticket: Ticket, reason: unknown): void {
    const wasQueued = ticket.place !== undefined;
    ticket.reject(reason);
    ticket.instance?.stopIfUnwanted();
    if (!wasQueued) return;
    this.#queue.remove(ticket);
    if (ticket.turn) this.#turns.remove(ticket);
    this.#noteLeft(1);
    if (this.#queue.size === 0) this.#endDelay();
    this.#dispatchSoon();
  }

  /** Rejects all that wait. */
  reject(reason: () => unknown): void {
    while (this.#queue.first) this.giveUp(this.#queue.first, reason());
  }

  /** It waits for a microtask, so that requests that are made together are merged. */
  #dispatchSoon(): void {
    if (this.#isDispatchDue) return;
    this.#isDispatchDue = true;
    queueMicrotask(() => {
      this.#isDispatchDue = false;
      this.dispatch();
      if (!this.isRunning) this.#events.onProgress();
    });
  }

  /** Starts what can start. */
  dispatch(): void {
    while (this.#queue.size > 0 && this.#quota > 0 && this.#busyInstances < this.#pool.instances.length) {
      if (this.#pool.signature.isStateful) {
        if (this.#startTurn()) continue;
        return;
      }
      const first = this.#queue.first as Ticket;
      const { maxRows, maxDelay } = this.#pool.signature.batcher ?? NO_BATCHING;
      const mayWait = maxDelay > 0 && this.#quota === Number.POSITIVE_INFINITY && !this.#hasDelayPassed;
      const remaining = mayWait ? first.arrivedAt + maxDelay - performance.now() : 0;
      const tickets = this.#queue.take(maxRows, remaining <= 0);
      if (!tickets) {
        this.#startDelay(remaining);
        return;
      }
      if (tickets[0] === first) this.#endDelay();
      this.#noteLeft(tickets.length);
      this.#start(tickets);
    }
  }

  /** Says whether a request could start. */
  #startTurn(): boolean {
    const [ticket, instance] = this.#turns.take() ?? [];
    if (!ticket) return false;
    this.#queue.remove(ticket);
    this.#noteLeft(1);
    this.#start([ticket], instance);
    return true;
  }

  /** It is not started again for a newer request of a higher priority, which would keep the others waiting. */
  #startDelay(milliseconds: number): void {
    this.#delay ??= timers().setTimeout(() => {
      this.#hasDelayPassed = true;
      this.dispatch();
    }, milliseconds);
  }

  #endDelay(): void {
    if (this.#delay) timers().clearTimeout(this.#delay);
    this.#delay = undefined;
    this.#hasDelayPassed = false;
  }

  #noteLeft(count: number): void {
    this.#ledger.counters.queued -= count;
    this.#events.onRoom();
  }

  #start(tickets: readonly Ticket[], instance = this.#pool.instances.find(isFree) as Instance): void {
    const { batcher } = this.#pool.signature;
    instance.tickets = tickets;
    for (const ticket of tickets) ticket.instance = instance;
    this.#quota -= tickets.length;
    this.#busyInstances++;
    this.#ledger.start(tickets);
    if (batcher) {
      runBatch(instance, batcher, tickets).then(
        (hasAllRun) => {
          if (!hasAllRun) this.#events.onFailed(instance);
          this.#finish(instance);
        },
        (error) => this.#fail(instance, error),
      );
      return;
    }
    const [ticket] = tickets;
    instance.run(ticket.request, tickets).then(
      (outputs) => {
        // A request that is given up in the moment after its run has advanced the state all the same.
        if (!ticket.resolve(outputs) && ticket.sequence) ticket.sequence.state.isInDoubt = true;
        this.#finish(instance);
      },
      (error) => this.#fail(instance, error),
    );
  }

  #fail(instance: Instance, error: unknown): void {
    for (const ticket of instance.tickets ?? []) ticket.reject(error);
    this.#events.onFailed(instance);
    this.#finish(instance);
  }

  #finish(instance: Instance): void {
    const [ticket] = instance.tickets as readonly Ticket[];
    if (ticket.sequence) this.#turns.finish(ticket);
    instance.free();
    this.#busyInstances--;
    if (this.#pool.signature.batcher) this.#dispatchSoon();
    else this.dispatch();
    this.#events.onProgress();
  }
}

const NO_BATCHING = { maxRows: 1, maxDelay: 0 };
const isFree = (instance: Instance): boolean => instance.tickets === undefined;
