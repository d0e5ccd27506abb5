// Runs a batch's requests in other company too, and compares their answers.
import { UNCANCELLABLE } from "../../base/cancellation.ts";
import type { Port } from "../interpreter/ports.ts";
import type { Request } from "../interpreter/runner.ts";
import { type Audit, areSame, gapBetween, hasFrames, haveSameTensors, largestOf } from "./audit.ts";
import { type Batch, type Batcher, type Place, placesIn, rowsOf } from "./batcher.ts";
import type { Instance } from "./instance.ts";
import type { Ticket } from "./ticket.ts";

/** These are parts of an output's largest value. Another size of batch can use other kernels, in 16 bits. */
const [ROUNDING_AT_ANOTHER_SIZE, ROUNDING_AT_THE_SAME_SIZE] = [0.02, 1e-5];

interface Difference {
  readonly port: Port;
  /** This is a part of the output's largest value. */
  readonly size: number;
}

export class Trial {
  readonly #instance: Instance;
  readonly #batcher: Batcher;
  readonly #tickets: readonly Ticket[];
  readonly #merged: Batch;
  readonly #audit: Audit;
  readonly #places: readonly Place[];
  readonly #largest = new Map<Port, number>();
  readonly #runs: Batch[] = [];

  /** `merged` is the batch of these tickets, which has run. */
  constructor(instance: Instance, batcher: Batcher, tickets: readonly Ticket[], merged: Batch, audit: Audit) {
    this.#audit = audit;
    this.#instance = instance;
    this.#batcher = batcher;
    this.#tickets = tickets;
    this.#merged = merged;
    this.#places = placesIn(merged, tickets);
  }

  /** A ticket that has settled no longer has its feeds. */
  get #isWhole(): boolean {
    return !this.#tickets.some(({ isSettled }) => isSettled);
  }

  /** Frames are told apart by their answers. */
  get #hasEqualRequests(): boolean {
    const [{ request: model }] = this.#tickets;
    const telling = hasFrames(model) ? this.#merged.request.wanted : [];
    const rowsAt = (port: Port, at: number) => this.#merged.storedRows(port, this.#places[at].first, rowsOf(model));
    return this.#tickets.every(
      ({ request }, at) =>
        rowsOf(request) === rowsOf(model) &&
        haveSameTensors(model, request) &&
        telling.every(({ port }) => areSame(rowsAt(port, 0), rowsAt(port, at))),
    );
  }

  /** Gives each ticket a place from which its answer is right, unless it has settled. They last until `close`. */
  async judge(): Promise<readonly (Place | undefined)[]> {
    const audit = this.#audit;
    const areEqual = this.#isWhole && this.#hasEqualRequests;
    if (areEqual && audit.hasSeenEqualRequests && !this.#batcher.whyNotMerged) return this.#places;
    const alone: (Place | undefined)[] = [];
    for (const { request, isSettled } of this.#tickets) alone.push(isSettled ? undefined : await this.#run([request]));
    const differences = alone.map((place, at) => place && this.#compare(at, this.#places[at], place));
    const worst = differences.reduce((a, b) => ((b?.size ?? 0) > (a?.size ?? 0) ? b : a));
    let change = worst && worst.size > ROUNDING_AT_ANOTHER_SIZE ? worst : undefined;
    if (worst && !change && this.#isWhole) change = await this.#changeCompany(differences.indexOf(worst));
    if (change) {
      const part = Number.isFinite(change.size)
        ? `by ${(100 * change.size).toPrecision(2)}% of its largest value `
        : "";
      this.#batcher.stopMerging(`${change.port.label} changed ${part}with the other requests in its batch`);
    } else if (areEqual) audit.hasSeenEqualRequests = true;
    else if (this.#isWhole) audit.notePass(this.#merged.request);
    return alone;
  }

  close(): void {
    for (const batch of this.#runs) batch.close();
  }

  /** A small difference may be only rounding. It is not, if it shows between two batches of one size. */
  async #changeCompany(at: number): Promise<Difference | undefined> {
    const requests = this.#tickets.map(({ request }) => request);
    const own = requests[at];
    let places: [Place, Place];
    if (requests.every((request) => rowsOf(request) === rowsOf(own))) {
      const { batch } = await this.#run(requests.map(() => own));
      places = [this.#places[at], { ...this.#places[at], batch }];
    } else {
      const amongOthers = await this.#run([own, ...requests.toSpliced(at, 1)]);
      if (!this.#isWhole) return undefined;
      places = [amongOthers, await this.#run([own], this.#merged.rows)];
    }
    const difference = this.#compare(at, ...places);
    return difference && difference.size > ROUNDING_AT_THE_SAME_SIZE ? difference : undefined;
  }

  async #run(requests: readonly Request[], rows?: number): Promise<Place> {
    const batch = this.#batcher.join(requests, UNCANCELLABLE, rows);
    this.#runs.push(batch);
    batch.receive(await this.#instance.run(batch.request, this.#tickets));
    return { batch, first: 0 };
  }

  /** Gives the output of one ticket that differs most between two places, unless all are the same. */
  #compare(at: number, ...places: [Place, Place]): Difference | undefined {
    const { request } = this.#tickets[at];
    let worst: Difference | undefined;
    for (const { port } of request.wanted) {
      const [a, b] = places.map(({ batch, first }) => batch.storedRows(port, first, rowsOf(request)));
      const gap = gapBetween(port, a, b);
      if (gap === 0) continue;
      const largest = this.#largest.get(port) ?? largestOf(port, this.#merged.storedRows(port, 0, this.#merged.rows));
      this.#largest.set(port, largest);
      if (gap / largest > (worst?.size ?? 0)) worst = { port, size: gap / largest };
    }
    return worst;
  }
}
