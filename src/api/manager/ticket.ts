import type { RequestInfo } from "../../base/log.ts";
import type { Request } from "../interpreter/request.ts";
import type { Value } from "../tensor/packed.ts";
import type { Instance } from "./instance.ts";
import type { Place } from "./priority-queue.ts";
import type { Lane } from "./queue.ts";

export type Outputs = Record<string, Value>;

/** Hears once how each ticket ended. */
export interface Accountant {
  onAnswered(ticket: Ticket): void;
  onFailed(ticket: Ticket, reason: unknown): void;
}

/** A request that was accepted. However many things try to settle it, the first counts. */
export class Ticket {
  readonly request: Request;
  readonly info: RequestInfo;
  readonly priority: number;
  readonly promise: Promise<Outputs>;
  readonly arrivedAt: number = performance.now();
  startedAt = 0;
  isSettled = false;
  /** While it waits: its place among all, and among those that it can be merged with. */
  place: Place<Ticket> | undefined;
  lane: { readonly of: Lane; readonly place: Place<Ticket> } | undefined;
  instance: Instance | undefined;
  /** Both are called as it settles. */
  giveBack: (() => void) | undefined;
  unwatch: (() => void) | undefined;
  readonly #accountant: Accountant;
  #resolve!: (outputs: Outputs) => void;
  #reject!: (reason: unknown) => void;

  constructor(request: Request, info: RequestInfo, priority: number, accountant: Accountant) {
    this.request = request;
    this.info = info;
    this.priority = priority;
    this.#accountant = accountant;
    this.promise = new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
    });
  }

  resolve(outputs: Outputs): void {
    if (!this.#end()) return;
    this.#accountant.onAnswered(this);
    this.#resolve(outputs);
  }

  reject(reason: unknown): void {
    if (!this.#end()) return;
    this.#accountant.onFailed(this, reason);
    this.#reject(reason);
  }

  #end(): boolean {
    if (this.isSettled) return false;
    this.isSettled = true;
    this.unwatch?.();
    this.giveBack?.();
    return true;
  }
}
