// The requests that wait for one version of a model.

import { type Place, Queue } from "../../base/queue.ts";
import { rowsOf } from "./batcher.ts";
import type { Ticket } from "./ticket.ts";

/** The requests that can be merged with each other. */
export interface Lane {
  readonly key: string;
  readonly tickets: Queue<Ticket>;
  rows: number;
}

export class RequestQueue {
  readonly #all = new Queue<Ticket>();
  readonly #lanes = new Map<string, Lane>();
  /** These had a whole batch when they last grew. */
  readonly #full = new Set<Lane>();

  get size(): number {
    return this.#all.size;
  }

  get first(): Ticket | undefined {
    return this.#all.first;
  }

  /** `key` names its lane, in which `maxRows` make a whole batch. */
  add(ticket: Ticket, key: string | undefined, maxRows: number): void {
    ticket.place = this.#all.add(ticket, ticket.priority);
    if (key === undefined) return;
    const lane = this.#lanes.get(key) ?? { key, tickets: new Queue(), rows: 0 };
    if (lane.rows === 0) this.#lanes.set(key, lane);
    ticket.lane = { of: lane, place: lane.tickets.add(ticket, ticket.priority) };
    lane.rows += rowsOf(ticket.request);
    if (lane.rows >= maxRows) this.#full.add(lane);
  }

  remove(ticket: Ticket): void {
    this.#all.remove(ticket.place as Place<Ticket>);
    ticket.place = undefined;
    if (!ticket.lane) return;
    const { of: lane, place } = ticket.lane;
    ticket.lane = undefined;
    lane.tickets.remove(place);
    lane.rows -= rowsOf(ticket.request);
    if (lane.rows > 0) return;
    this.#lanes.delete(lane.key);
    this.#full.delete(lane);
  }

  /** The first request, with those that can join it. Unless it `isDue`, only a whole batch is taken, from any lane. */
  take(maxRows: number, isDue: boolean): Ticket[] | undefined {
    const first = this.first as Ticket;
    const own = first.lane?.of;
    if (!own) {
      this.remove(first);
      return [first];
    }
    const lane = isDue || own.rows >= maxRows ? own : this.#findFull(maxRows);
    if (!lane) return undefined;
    const tickets: Ticket[] = [];
    for (let room = maxRows, next = lane.tickets.first; next; next = lane.tickets.first) {
      room -= rowsOf(next.request);
      if (room < 0 && tickets.length > 0) break;
      this.remove(next);
      tickets.push(next);
    }
    return tickets;
  }

  #findFull(maxRows: number): Lane | undefined {
    for (const lane of this.#full) {
      if (lane.rows >= maxRows) return lane;
      this.#full.delete(lane);
    }
    return undefined;
  }
}
