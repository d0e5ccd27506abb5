import type { RequestInfo } from "../../base/log.ts";
import { Pending } from "../../base/pending.ts";
import type { Place, Queue } from "../../base/queue.ts";
import type { Outputs, Request } from "../interpreter/runner.ts";
import type { Instance } from "./instance.ts";
import type { Ledger } from "./ledger.ts";
import type { Lane } from "./queue.ts";
import type { Sequence } from "./sequences.ts";

/** A request that a manager has accepted. Its ledger hears once how it ended. */
export class Ticket extends Pending<Outputs> {
  readonly request: Request;
  readonly info: RequestInfo;
  readonly priority: number;
  readonly arrivedAt: number = performance.now();
  startedAt = 0;
  /** While it waits, it also has a place among the tickets that it can be merged with. */
  lane: { readonly of: Lane; readonly place: Place<Ticket> } | undefined;
  /** While it waits for a stateful model, it also has a place among those that wait for the same thing. */
  turn: { readonly queue: Queue<Ticket>; readonly place: Place<Ticket> } | undefined;
  readonly sequence: Sequence | undefined;
  instance: Instance | undefined;
  readonly #ledger: Ledger;

  constructor(request: Request, info: RequestInfo, priority: number, ledger: Ledger, sequence: Sequence | undefined) {
    super();
    this.request = sequence ? { ...request, state: sequence.state } : request;
    this.sequence = sequence;
    this.info = info;
    this.priority = priority;
    this.#ledger = ledger;
  }

  override resolve(outputs: Outputs): boolean {
    if (!super.resolve(outputs)) return false;
    this.#ledger.onAnswered(this);
    return true;
  }

  override reject(reason: unknown): boolean {
    if (!super.reject(reason)) return false;
    this.#ledger.onFailed(this, reason);
    return true;
  }
}
