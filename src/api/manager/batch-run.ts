// Runs a batch so that a bad request fails alone.

import { UNCANCELLABLE } from "../../base/cancellation.ts";
import { messageOf } from "../../base/error.ts";
import { writeLog } from "../../base/log.ts";
import { type Batch, type Batcher, rowsOf } from "./batcher.ts";
import type { Instance } from "./instance.ts";
import type { Ticket } from "./ticket.ts";

const rowsIn = (tickets: readonly Ticket[]) => tickets.reduce((total, { request }) => total + rowsOf(request), 0);

function answerEach(batch: Batch, tickets: readonly Ticket[]): void {
  let first = 0;
  for (const ticket of tickets) {
    try {
      if (!ticket.isSettled) ticket.resolve(batch.outputsFor(ticket.request, first));
    } catch (error) {
      ticket.reject(error);
    }
    first += rowsOf(ticket.request);
  }
}

async function runTogether(instance: Instance, batcher: Batcher, tickets: readonly Ticket[]): Promise<void> {
  const batch = batcher.merge(
    tickets.map(({ request }) => request),
    UNCANCELLABLE,
  );
  try {
    const outputs = await instance.run(batch?.request ?? tickets[0].request, tickets);
    if (!batch) return void tickets[0].resolve(outputs);
    batch.receive(outputs);
    answerEach(batch, tickets);
  } finally {
    batch?.close();
  }
}

/**
 * Settles every ticket, unless the instance dies: a batch that fails is run again in halves. True if all of it ran,
 * whole or in parts.
 */
export async function runBatch(instance: Instance, batcher: Batcher, given: readonly Ticket[]): Promise<boolean> {
  const tickets = given.filter(({ isSettled }) => !isSettled);
  try {
    if (tickets.length > 0) await runTogether(instance, batcher, tickets);
    return tickets.length === given.length;
  } catch (error) {
    if (instance.runner.failure) throw error;
    if (tickets.length === 1) {
      tickets[0].reject(error);
      return false;
    }
    const halves = [tickets.slice(0, tickets.length >> 1), tickets.slice(tickets.length >> 1)];
    const outcomes = [await runBatch(instance, batcher, halves[0]), await runBatch(instance, batcher, halves[1])];
    if (outcomes.includes(false)) return false;
    // No request was at fault, so the size was.
    const rows = Math.max(...halves.map(rowsIn));
    if (rows < batcher.maxRows) {
      batcher.maxRows = rows;
      const failure = `A batch of ${rowsIn(tickets)} failed where its halves did not: ${messageOf(error)}`;
      writeLog(
        "warning",
        `"${tickets[0].info.model}" now merges at most ${rows} row${rows > 1 ? "s" : ""}. ${failure}`,
      );
    }
    return tickets.length === given.length;
  }
}
