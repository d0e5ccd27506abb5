// Decides which request of a stateful model runs next, and where. A sequence's requests run in order, on the instance
// that has its state.
import { Queue } from "../../base/queue.ts";
import type { Instance } from "./instance.ts";
import type { Pool } from "./pool.ts";
import type { Sequence, Sequences } from "./sequences.ts";
import type { Ticket } from "./ticket.ts";

const goesBefore = (a: Ticket, b: Ticket): boolean =>
  a.priority === b.priority ? a.arrivedAt < b.arrivedAt : a.priority > b.priority;

export class Turns {
  readonly #pool: Pool;
  readonly #sequences: Sequences;
  /** These can run on any instance, since they start from a fresh state. */
  readonly #fresh = new Queue<Ticket>();

  constructor(pool: Pool, sequences: Sequences) {
    this.#pool = pool;
    this.#sequences = sequences;
  }

  add(ticket: Ticket): void {
    const { sequence } = ticket;
    if (sequence?.isUnderWay) {
      ticket.turn = { queue: sequence.later, place: sequence.later.add(ticket) };
      return;
    }
    if (sequence) sequence.isUnderWay = true;
    const queue = sequence?.instance?.waiting ?? this.#fresh;
    ticket.turn = { queue, place: queue.add(ticket, ticket.priority) };
  }

  /** The ticket was given up as it waited. */
  remove(ticket: Ticket): void {
    if (leave(ticket) !== ticket.sequence?.later) this.finish(ticket);
  }

  /** Takes the ticket that goes first among those that can start, and gives it with its instance. */
  take(): readonly [Ticket, Instance] | undefined {
    const free = this.#pool.instances.filter(({ tickets }) => !tickets);
    let instance = this.#fresh.first && this.instanceFor(undefined, free);
    let ticket = instance && this.#fresh.first;
    for (const other of free) {
      const { first } = other.waiting;
      if (first && (!ticket || goesBefore(first, ticket))) [ticket, instance] = [first, other];
    }
    if (!ticket || !instance) return undefined;
    leave(ticket);
    if (ticket.sequence) instance.adopt(ticket.sequence);
    return [ticket, instance];
  }

  /** Chooses among `free` for a request of this sequence, or of none. Fresh ones go where the fewest states are. */
  instanceFor(sequence: Sequence | undefined, free: readonly Instance[]): Instance | undefined {
    if (sequence?.instance) return free.find((instance) => instance === sequence.instance);
    let best: Instance | undefined;
    for (const instance of free) if (!best || instance.sequences.size < best.sequences.size) best = instance;
    return best?.sequences.size && this.#pool.signature.facts.isStateInVendor ? undefined : best;
  }

  /** The ticket's run has stopped, or will never start, so the next of its sequence has its turn. */
  finish({ sequence }: Ticket): void {
    if (!sequence) return;
    sequence.isUnderWay = false;
    const next = sequence.later.first;
    if (next) {
      leave(next);
      this.add(next);
    } else this.#sequences.noteIdle(sequence);
  }
}

/** Gives the queue that the ticket has left. */
function leave(ticket: Ticket): Queue<Ticket> {
  const { queue, place } = ticket.turn as NonNullable<Ticket["turn"]>;
  queue.remove(place);
  ticket.turn = undefined;
  return queue;
}
