// Runs a batch so that a bad request fails alone.

import { UNCANCELLABLE } from "../../base/cancellation.ts";
import { messageOf } from "../../base/error.ts";
import { writeLog } from "../../base/log.ts";
import { type Batcher, type Place, placesIn, rowsOf } from "./batcher.ts";
import type { Instance } from "./instance.ts";
import type { Ticket } from "./ticket.ts";
import { Trial } from "./trial.ts";

const rowsIn = (tickets: readonly Ticket[]) => tickets.reduce((total, { request }) => total + rowsOf(request), 0);

function answerEach(tickets: readonly Ticket[], places: readonly (Place | undefined)[]): void {
  for (const [at, ticket] of tickets.entries()) {
    const place = places[at];
    try {
      if (place && !ticket.isSettled) ticket.resolve(place.batch.outputsFor(ticket.request, place.first));
    } catch (error) {
      ticket.reject(error);
    }
  }
}

async function runTogether(instance: Instance, batcher: Batcher, tickets: readonly Ticket[]): Promise<void> {
  const batch = batcher.merge(
    tickets.map(({ request }) => request),
    UNCANCELLABLE,
  );
  let trial: Trial | undefined;
  try {
    const outputs = await instance.run(batch?.request ?? tickets[0].request, tickets);
    if (!batch) return void tickets[0].resolve(outputs);
    batch.receive(outputs);
    const { audit } = batcher;
    // Another instance may have found that merging changes answers while this batch ran.
    if (audit && tickets.length > 1 && (batcher.whyNotMerged || audit.isDue(batch.request)))
      trial = new Trial(instance, batcher, tickets, batch, audit);
    answerEach(tickets, trial ? await trial.judge() : placesIn(batch, tickets));
  } finally {
    trial?.close();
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
