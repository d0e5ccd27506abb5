// A name in a manager: the version of the model that takes new requests, and any that still finish theirs.

import { watchCancellation } from "../../base/cancellation.ts";
import { checkPriority } from "../../base/check.ts";
import { about, invalid, messageOf, show, TenonError } from "../../base/error.ts";
import { type RequestInfo, writeLog } from "../../base/log.ts";
import { allEnded, runTask } from "../../base/task.ts";
import { RUN_OPTIONS } from "../interpreter/reader.ts";
import { emptyResults } from "../interpreter/result.ts";
import type { Outputs, Request } from "../interpreter/runner.ts";
import type { Budget } from "./budget.ts";
import { closedModel, Deployment } from "./deployment.ts";
import { Ledger } from "./ledger.ts";
import { Pool } from "./pool.ts";
import { type Losses, readSequenceOptions, type SequenceOptions } from "./sequences.ts";
import type { ModelSettings } from "./settings.ts";
import { StoredModel } from "./stored.ts";
import { Ticket } from "./ticket.ts";
import { Vacancies } from "./vacancies.ts";

const PROCESS_OPTIONS = [
  ...RUN_OPTIONS,
  "priority",
  "context",
  "requestId",
  "sequence",
  "sequenceStart",
  "sequenceEnd",
];

type Options = Readonly<Record<string, unknown>> | undefined;

/** Finds the signal of a request that has failed, perhaps because this getter threw. */
function signalIn(options: Options): unknown {
  try {
    return options?.signal;
  } catch {
    return undefined;
  }
}

export class ServedModel {
  readonly name: string;
  readonly ledger: Ledger = new Ledger();
  readonly #onDied: (error: TenonError) => void;
  readonly vacancies: Vacancies = new Vacancies(
    () => this.current.pool.settings.queueLimit - this.ledger.counters.queued,
  );
  readonly #budget: Budget;
  /** Oldest first. */
  readonly #versions = new Set<Deployment>();
  #current: Deployment | undefined;
  readonly #losses: Losses = new Map();
  /** Replacements take turns. */
  #turn: Promise<unknown> = Promise.resolve();
  readonly #closer = new AbortController();
  #isClosed = false;

  constructor(name: string, budget: Budget, onDied: (error: TenonError) => void) {
    this.#onDied = onDied;
    this.name = name;
    this.#budget = budget;
  }

  /** False until the first version has loaded. */
  get isDeployed(): boolean {
    return this.#current !== undefined && !this.#isClosed;
  }

  /** Whether a request would be accepted, and not take a place that was promised to a waiter. */
  get hasRoom(): boolean {
    return this.current.pool.settings.latestOnly || this.vacancies.isFree;
  }

  get current(): Deployment {
    return this.#current as Deployment;
  }

  /** Resolves once the new version serves, and the old one has answered its requests and closed. */
  async deploy(settings: ModelSettings, callersSignal: AbortSignal | undefined): Promise<void> {
    this.#checkOpen();
    const stopper = new AbortController();
    const stopped = new Promise((resolve) => stopper.signal.addEventListener("abort", resolve));
    const watches = [callersSignal, this.#closer.signal].map((signal) =>
      watchCancellation({ signal, timeout: undefined }, (reason) => stopper.abort(reason)),
    );
    const earlier = this.#turn;
    const switched = Promise.race([earlier, stopped]).then(() => this.#switchTo(settings, stopper.signal));
    this.#turn = switched.then(
      () => {},
      () => earlier,
    );
    const old = await switched.finally(() => {
      for (const stopWatching of watches) stopWatching();
    });
    if (old) await this.#drop(old, old.retire());
  }

  process(feeds: unknown, options: Options, info: RequestInfo): Promise<Outputs> {
    const deployment = this.current;
    const { settings, signature } = deployment.pool;
    try {
      // Before the feeds are read, so that a refusal costs little.
      if (!settings.latestOnly) this.#checkRoom(settings);
      const priority = checkPriority(options?.priority ?? 0, "priority");
      const sequenceOptions = options && readSequenceOptions(options);
      const request = this.#read(feeds, options, "process");
      if (request.isEmpty) return Promise.resolve(this.#answerEmpty(request, sequenceOptions, info));
      const lane = signature.batcher?.laneOf(request);
      const sequence = deployment.sequences.find(sequenceOptions);
      if (settings.latestOnly) this.#supersede(info);
      else this.#checkRoom(settings);
      const ticket = new Ticket(request, info, priority, this.ledger, sequence);
      deployment.add(ticket, lane, sequenceOptions);
      return ticket.promise;
    } catch (error) {
      this.ledger.failed(info, error, signalIn(options));
      return Promise.reject(error);
    } finally {
      this.vacancies.noteRequest();
    }
  }

  processSync(feeds: unknown, options: Options, info: RequestInfo): Outputs {
    try {
      checkPriority(options?.priority ?? 0, "priority");
      const sequenceOptions = options && readSequenceOptions(options);
      const request = this.#read(feeds, options, "processSync");
      if (request.isEmpty) return this.#answerEmpty(request, sequenceOptions, info);
      this.current.pool.signature.batcher?.laneOf(request);
      const startedAt = performance.now();
      const outputs = this.current.runSync(request, sequenceOptions);
      this.ledger.addBatch(1);
      this.ledger.answered(info, startedAt);
      return outputs;
    } catch (error) {
      this.ledger.failed(info, error, signalIn(options));
      throw error;
    } finally {
      this.ledger.flush();
    }
  }

  /** Every version is closed, even if one's clean-up fails. */
  async close(): Promise<void> {
    this.#isClosed = true;
    this.#closer.abort(closedModel(this.name));
    this.vacancies.close(closedModel(this.name));
    const closings = [...this.#versions].map((version) => version.close());
    await allEnded(closings);
  }

  /** `signal` is aborted by the caller, or by `close`. */
  async #switchTo(settings: ModelSettings, signal: AbortSignal): Promise<Deployment | undefined> {
    signal.throwIfAborted();
    const stored = await runTask(StoredModel.find(settings, signal)).catch((error) => {
      signal.throwIfAborted();
      throw about(`Model ${show(this.name)}`, error);
    });
    const deployment = new Deployment(new Pool(settings, stored), this.#budget, this.ledger, this.#losses, {
      onRoom: () => this.vacancies.offer(),
      onDied: this.#onDied,
    });
    this.#versions.add(deployment);
    // Closing stops the load. `#drop` reports a clean-up that fails.
    const stopLoading = () => void (this.#isClosed || deployment.close().catch(() => {}));
    signal.addEventListener("abort", stopLoading);
    try {
      signal.throwIfAborted();
      await deployment.resume();
      signal.throwIfAborted();
    } catch (error) {
      const failure = signal.aborted ? signal.reason : error;
      await this.#drop(deployment, deployment.close());
      throw failure;
    } finally {
      signal.removeEventListener("abort", stopLoading);
    }
    const old = this.#current;
    old?.sequences.lose("its model was replaced");
    this.#current = deployment;
    this.vacancies.offer();
    return old;
  }

  /** A version whose clean-up failed is kept, for `close` to try again. */
  #drop(version: Deployment, closing: Promise<void>): Promise<unknown> {
    return closing.then(
      () => this.#versions.delete(version),
      (error) => writeLog("error", messageOf(error)),
    );
  }

  /** This can run the caller's code. */
  #read(feeds: unknown, options: Options, call: string): Request {
    const request = this.current.pool.signature.reader.read(feeds, options, PROCESS_OPTIONS, call);
    this.#checkOpen();
    return request;
  }

  #answerEmpty(request: Request, sequence: SequenceOptions | undefined, info: RequestInfo): Outputs {
    if (sequence?.starts || sequence?.ends)
      throw invalid("A batch of no items is not run, so it cannot start or end a sequence");
    const outputs = emptyResults(request);
    this.ledger.answered(info, performance.now());
    return outputs;
  }

  #checkOpen(): void {
    if (this.#isClosed) throw closedModel(this.name);
  }

  #checkRoom({ queueLimit }: ModelSettings): void {
    if (this.ledger.counters.queued < queueLimit) return;
    throw new TenonError(
      "QUEUE_FULL",
      `The queue of ${show(this.name)} is full, with ${queueLimit} requests; await waitForRoom first, or raise queueLimit`,
    );
  }

  #supersede({ requestId }: RequestInfo): void {
    for (const { dispatcher, pool } of this.#versions) {
      if (pool.settings.latestOnly)
        dispatcher.reject(() => new TenonError("SUPERSEDED", `Request ${show(requestId)} took this one's place`));
    }
  }
}
