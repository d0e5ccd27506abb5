// One version of a model: when it is loaded, released and closed.
import { about, codeOf, messageOf, show, TenonError } from "../../base/error.ts";
import { IdleTimer } from "../../base/idle-timer.ts";
import { writeLog } from "../../base/log.ts";
import { runTask, runTaskSync } from "../../base/task.ts";
import type { Outputs, Request } from "../interpreter/runner.ts";
import { BackOff } from "./back-off.ts";
import type { Budget, Tenant } from "./budget.ts";
import { Dispatcher } from "./dispatcher.ts";
import type { Instance } from "./instance.ts";
import type { Ledger } from "./ledger.ts";
import type { Pool } from "./pool.ts";
import { Recovery } from "./recovery.ts";
import { type Losses, lostSequence, type Sequence, type SequenceOptions, Sequences } from "./sequences.ts";
import type { Ticket } from "./ticket.ts";
import { Turns } from "./turns.ts";

const RELEASED = "its model was released";

const ignore = (): void => {};
/** `close` tries that clean-up again. */
const logFailure = (error: unknown): void => writeLog("error", messageOf(error));

export function closedModel(name: string): TenonError {
  return new TenonError("CLOSED", `The model ${show(name)} was closed or unloaded`);
}

export interface DeploymentEvents {
  onRoom(): void;
  onDied(error: TenonError): void;
}

/**
 * Instances are loaded in every state but "released". A draining deployment serves the requests that it has and is then
 * released. A dead one is released as soon as nothing runs, because its service has died.
 */
type State = "released" | "serving" | "draining" | "dead";

/** A version that has been replaced is retiring while it answers its requests, and then retired. */
type Fate = "current" | "closed" | "retiring" | "retired";

export class Deployment implements Tenant {
  readonly name: string;
  readonly pool: Pool;
  readonly dispatcher: Dispatcher;
  readonly idleTimer: IdleTimer;
  readonly sequences: Sequences;
  readonly #turns: Turns;
  readonly #budget: Budget;
  readonly #ledger: Ledger;
  readonly #events: DeploymentEvents;
  readonly #backOff = new BackOff();
  readonly #recovery: Recovery;
  #state: State = "released";
  #fate: Fate = "current";
  /** This is the load that is under way, which may be waiting for a release. */
  #loading: Promise<void> | undefined;
  /** This is the last release or clean-up. It never rejects. */
  #released: Promise<void> = Promise.resolve();
  /** Each is called after any progress, and is dropped once it returns true. */
  #watchers: (() => boolean)[] = [];

  constructor(pool: Pool, budget: Budget, ledger: Ledger, losses: Losses, events: DeploymentEvents) {
    this.name = pool.settings.name;
    this.pool = pool;
    this.#budget = budget;
    this.#ledger = ledger;
    this.#events = events;
    this.#recovery = new Recovery(this.name, () => this.#recover());
    this.sequences = new Sequences(pool, losses, () => {
      this.dispatcher.dispatch();
      this.#onProgress();
    });
    this.#turns = new Turns(pool, this.sequences);
    this.dispatcher = new Dispatcher(pool, this.#turns, ledger, {
      onRoom: events.onRoom,
      onProgress: () => this.#onProgress(),
      onFailed: (instance) => this.#checkService(instance),
    });
    this.idleTimer = new IdleTimer(pool.settings.maxIdleTime, () => {
      if (!this.isBusy) this.releaseIfPossible();
    });
  }

  get bytes(): number {
    return this.pool.estimatedBytes;
  }

  get isLoaded(): boolean {
    return this.#state !== "released";
  }

  /** It is false from a load that fails until one that succeeds. */
  get isReady(): boolean {
    return this.#recovery.isReady;
  }

  get #isAlive(): boolean {
    return this.#state === "serving" || this.#state === "draining";
  }

  get #isRetired(): boolean {
    return this.#fate === "retiring" || this.#fate === "retired";
  }

  get #isClosed(): boolean {
    return this.#fate === "closed" || this.#fate === "retired";
  }

  get isBusy(): boolean {
    return this.dispatcher.isRunning || this.dispatcher.queued > 0 || this.sequences.size > 0;
  }

  get lastUsedAt(): number {
    return this.idleTimer.lastUsedAt;
  }

  /** A model might not load again if a file has changed of which there is no copy. */
  get canBeReleased(): boolean {
    return this.#state !== "serving" || !this.pool.stored.snapshot.fileAtRisk;
  }

  add(ticket: Ticket, lane: string | undefined, sequenceOptions: SequenceOptions | undefined): void {
    this.dispatcher.add(ticket, lane);
    // It comes second because adding can throw, which must leave the sequence as it was.
    if (ticket.sequence) this.sequences.accept(ticket.sequence, sequenceOptions as SequenceOptions);
    if (sequenceOptions?.starts) this.dispatcher.dispatch();
    if (!this.isLoaded && !this.#loading) this.resume().catch(ignore);
  }

  runSync(given: Request, sequenceOptions: SequenceOptions | undefined): Outputs {
    if (!this.isLoaded) this.#resumeSync();
    const { signature } = this.pool;
    const sequence = this.sequences.find(sequenceOptions);
    if (sequence?.isUnderWay) throw this.#busy("has another request of this sequence");
    const instance =
      this.#findIdle(sequence, ({ tickets }) => !tickets) ?? this.#findIdle(sequence, ({ isUnwanted }) => isUnwanted);
    if (!instance) throw this.#busy("has no free instance");
    if (sequence) {
      this.sequences.accept(sequence, sequenceOptions as SequenceOptions);
      instance.adopt(sequence);
    }
    const request = sequence ? { ...given, state: sequence.state } : given;
    const batch = signature.batcher?.merge([request], request.cancellation);
    try {
      const outputs = instance.runner.runSync(batch?.request ?? request);
      batch?.receive(outputs);
      return batch?.outputsFor(request, 0) ?? outputs;
    } finally {
      batch?.close();
      if (sequence && !sequence.isUnderWay) this.sequences.noteIdle(sequence);
      this.#checkService(instance);
      if (sequence) this.dispatcher.dispatch();
      this.#onProgress();
    }
  }

  #findIdle(sequence: Sequence | undefined, isIdle: (instance: Instance) => boolean): Instance | undefined {
    const { instances, signature } = this.pool;
    return signature.isStateful ? this.#turns.instanceFor(sequence, instances.filter(isIdle)) : instances.find(isIdle);
  }

  /** If it fails, so does every request that waits. */
  resume(): Promise<void> {
    if (this.#state === "serving") return Promise.resolve();
    this.#loading ??= this.#load();
    return this.#loading;
  }

  async resumeUnlessReplaced(): Promise<void> {
    try {
      await this.resume();
    } catch (error) {
      if (!this.#isRetired) throw error;
    }
  }

  /** Serves those that wait now. Later ones load the model again. */
  release(): Promise<void> {
    if (this.#state === "serving") this.#released = this.#release("draining");
    return this.#released;
  }

  async releaseIfPossible(): Promise<void> {
    if (this.#loading) await this.#loading.catch(ignore);
    if (this.canBeReleased) return this.release();
    const file = this.pool.stored.snapshot.fileAtRisk;
    writeLog("warning", `"${this.name}" stays loaded, because ${file} has changed or is gone, and there is no copy`);
  }

  /** Serves all that wait, and then closes. */
  async retire(): Promise<void> {
    this.#fate = this.#isClosed ? "retired" : "retiring";
    if (this.#state === "serving") this.#serve();
    await this.#until(() => !this.isBusy);
    await this.close();
  }

  async close(): Promise<void> {
    this.#fate = this.#isRetired ? "retired" : "closed";
    this.#backOff.cancel();
    this.#recovery.stop();
    this.sequences.lose(RELEASED);
    this.dispatcher.reject(() => closedModel(this.name));
    if (this.dispatcher.isRunning) await this.#until(() => !this.dispatcher.isRunning);
    this.pool.stored.snapshot.release();
    await this.#unload();
  }

  async #load(): Promise<void> {
    try {
      await this.#released;
      if (this.#backOff.remaining > 0) await this.#backOff.wait();
      await this.#budget.admit(this, async () => {
        this.#checkOpen();
        if (this.isLoaded) return;
        await runTask(this.pool.load());
        this.#checkOpen();
        this.#noteLoaded();
      });
    } catch (error) {
      this.#noteFailedLoad(error);
      await this.#unload().catch(logFailure);
      this.#noteOutage(error);
      const failure = this.#isClosed ? closedModel(this.name) : about(`Model ${show(this.name)}`, error);
      this.dispatcher.reject(() => failure);
      throw failure;
    } finally {
      this.#loading = undefined;
      this.#resumeIfNeeded();
    }
  }

  #resumeSync(): void {
    if (this.#loading) throw this.#busy("is being loaded");
    const delay = Math.ceil(this.#backOff.remaining);
    if (delay > 0)
      throw new TenonError(
        "SERVICE_DIED",
        `${show(this.name)} is not loaded again for ${delay} ms. ${messageOf(this.#backOff.cause)}`,
      );
    this.#budget.admitSync(this);
    try {
      runTaskSync(this.pool.load());
    } catch (error) {
      this.#noteFailedLoad(error);
      this.#unload().catch(logFailure);
      this.#noteOutage(error);
      throw about(`Model ${show(this.name)}`, error);
    }
    this.#noteLoaded();
  }

  #noteLoaded(): void {
    this.#state = "serving";
    this.#backOff.cause = undefined;
    this.#recovery.noteLoaded();
    for (const instance of this.pool.instances) this.#watch(instance);
    this.#ledger.counters.loads++;
    this.#budget.add(this);
    this.idleTimer.noteUse();
    this.#serve();
  }

  #watch(instance: Instance): void {
    instance.watch((error) =>
      queueMicrotask(() => {
        // An isolated instance starts again by itself for the rest of its batch, and is checked after that.
        if (instance.runner.failure || !instance.tickets) this.#checkService(instance);
        writeLog("error", `${show(this.name)} has lost its process. ${error.message}`);
      }),
    );
  }

  /** A version that has never served is its caller's to drop. */
  #noteOutage(error: unknown): void {
    if (this.#fate !== "current" || !this.pool.signature) return;
    this.#recovery.noteFailedLoad(error);
    this.#recovery.schedule(this.#backOff.remaining);
  }

  /** Nobody waits for this load, so it takes no room from a model that is in use. */
  #recover(): void {
    if (this.#fate !== "current" || this.#state === "serving") return;
    if (this.#budget.hasRoomFor(this)) this.resume().catch(ignore);
    else this.#recovery.schedule(0);
  }

  #noteDeath(error: TenonError): void {
    this.#backOff.noteFailure(error, this.#ledger.counters.completed);
    queueMicrotask(() => this.#events.onDied(error));
  }

  /** The listener has heard already, unless the model was released in good health. */
  #noteFailedLoad(error: unknown): void {
    if (this.#backOff.cause) this.#backOff.noteFailure(error, this.#ledger.counters.completed);
    else if (codeOf(error) === "SERVICE_DIED" && this.pool.signature) this.#noteDeath(error as TenonError);
  }

  /** Requests that wait are kept, for the other instances or for new ones. */
  #checkService(instance: Instance): void {
    const { death } = instance;
    if (!death || !this.#isAlive || !this.pool.instances.includes(instance)) return;
    this.#noteDeath(death);
    this.#loseStates(instance, "the process that had it has died");
    if (this.pool.instances.length > 1) void this.#replace(instance);
    else this.#released = this.#release("dead");
  }

  async #replace(dead: Instance): Promise<void> {
    try {
      const fresh = await this.pool.replace(dead, this.#backOff.wait());
      if (!fresh) return;
      this.#ledger.counters.loads++;
      this.#watch(fresh);
      this.dispatcher.dispatch();
    } catch (error) {
      this.#noteFailedLoad(error);
      writeLog("error", messageOf(about(`Model ${show(this.name)}`, error)));
      if (this.#isAlive) this.#released = this.#release("dead");
    }
  }

  #serve(): void {
    this.dispatcher.allow(this.#isRetired ? this.dispatcher.queued : Number.POSITIVE_INFINITY);
  }

  async #release(state: "draining" | "dead"): Promise<void> {
    this.#state = state;
    this.sequences.lose(RELEASED);
    this.dispatcher.allow(state === "dead" ? 0 : this.dispatcher.queued);
    if (this.dispatcher.isRunning) await this.#until(() => this.dispatcher.isFinished);
    this.#ledger.counters.releases++;
    await this.#unload().catch(logFailure);
    if (state === "dead" && this.#fate === "current") this.#recovery.schedule(this.#backOff.remaining);
    this.#resumeIfNeeded();
  }

  #resumeIfNeeded(): void {
    if (!this.isLoaded && this.dispatcher.queued > 0) this.resume().catch(ignore);
  }

  #unload(): Promise<void> {
    this.#state = "released";
    this.dispatcher.allow(0);
    this.idleTimer.stop();
    for (const instance of this.pool.instances) this.#loseStates(instance, RELEASED);
    const released = this.pool.release().finally(() => this.isLoaded || this.#budget.delete(this));
    this.#released = released.catch(ignore);
    return released;
  }

  /** Rejects the requests that wait for a state in an instance that is leaving. */
  #loseStates({ sequences, waiting }: Instance, why: string): void {
    this.sequences.lose(why, sequences);
    const reject = (ticket: Ticket) =>
      this.dispatcher.giveUp(ticket, lostSequence((ticket.sequence as Sequence).id, why));
    for (const { later } of sequences) while (later.first) reject(later.first);
    while (waiting.first) reject(waiting.first);
  }

  #until(condition: () => boolean): Promise<void> {
    return new Promise((resolve) => {
      const watcher = () => {
        if (condition()) resolve();
        return condition();
      };
      if (!watcher()) this.#watchers.push(watcher);
    });
  }

  #onProgress(): void {
    if (this.isLoaded) this.idleTimer.noteUse();
    if (this.#watchers.length > 0) this.#watchers = this.#watchers.filter((watcher) => !watcher());
  }

  #checkOpen(): void {
    if (this.#isClosed) throw closedModel(this.name);
  }

  #busy(why: string): TenonError {
    return new TenonError(
      "BUSY",
      `processSync cannot be used while ${show(this.name)} ${why}; await its requests first`,
    );
  }
}
