// Counts and logs how each of a model's requests went.

import { isAbortReason } from "../../base/cancellation.ts";
import { codeOf, messageOf, show } from "../../base/error.ts";
import { flushLog, type LogLevel, log, noteLog, type RequestInfo } from "../../base/log.ts";
import { Statistics } from "./statistics.ts";
import type { Ticket } from "./ticket.ts";

const COUNTERS = new Map<string | undefined, "refused" | "superseded" | "timedOut">([
  ["QUEUE_FULL", "refused"],
  ["SUPERSEDED", "superseded"],
  ["TIMEOUT", "timedOut"],
]);

function showContext(context: RequestInfo["context"]): string {
  try {
    const entries = Object.entries(Object.getOwnPropertyDescriptors(context)).slice(0, 20);
    return entries.map(([key, { value }]) => `${key}=${show(value)}`).join(" ");
  } catch {
    return "its context cannot be read";
  }
}

function showRequest({ model, requestId, context }: RequestInfo): string {
  const shown = showContext(context);
  return `Request ${show(requestId)} to "${model}"${shown && ` (${shown})`}`;
}

export class Ledger extends Statistics {
  readonly #notes: { level: LogLevel; info: RequestInfo; what: string; thrown: boolean }[] = [];

  start(tickets: readonly Ticket[]): void {
    const now = performance.now();
    for (const ticket of tickets) {
      ticket.startedAt = now;
      this.queueTime.add(now - ticket.arrivedAt);
    }
    this.counters.running += tickets.length;
    this.addBatch(tickets.length);
  }

  onAnswered(ticket: Ticket): void {
    this.counters.running--;
    this.answered(ticket.info, ticket.startedAt);
  }

  onFailed({ info, instance, request }: Ticket, reason: unknown): void {
    if (instance) this.counters.running--;
    this.failed(info, reason, request.cancellation.signal);
  }

  answered(info: RequestInfo, startedAt: number): void {
    const time = performance.now() - startedAt;
    this.counters.completed++;
    this.runTime.add(time);
    if (log.level === "info") this.#note("info", info, `ran in ${time.toFixed(3)} ms`, false);
  }

  failed(info: RequestInfo, reason: unknown, signal: unknown): void {
    const isAborted = isAbortReason(signal, reason);
    const counter = isAborted ? "aborted" : (COUNTERS.get(codeOf(reason)) ?? "failed");
    this.counters[counter]++;
    // These two are what the caller asked for.
    const isRoutine = counter === "aborted" || counter === "superseded";
    if (isRoutine && log.level !== "info") return;
    const level = isRoutine ? "info" : counter === "failed" ? "error" : "warning";
    this.#note(level, info, isAborted ? "was aborted" : `failed: ${messageOf(reason)}`, true);
  }

  /** Logs what has been noted. It runs the caller's code: the log's callback, and a context's if that is a Proxy. */
  readonly flush = (): void => {
    if (this.#notes.length > 0) {
      for (const { level, info, what, thrown } of this.#notes.splice(0))
        noteLog(level, "tenon", `${showRequest(info)} ${what}`, thrown, info);
    }
    flushLog();
  };

  /** It is logged once the scheduler is between steps. */
  #note(level: LogLevel, info: RequestInfo, what: string, thrown: boolean): void {
    if (this.#notes.push({ level, info, what, thrown }) === 1) queueMicrotask(this.flush);
  }
}
