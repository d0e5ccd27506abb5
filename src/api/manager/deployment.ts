// One version of a model: when it is loaded, released and closed.
import { about, codeOf, messageOf, show, TenonError } from "../../base/error.ts";
import { IdleTimer } from "../../base/idle-timer.ts";
import { writeLog } from "../../base/log.ts";
import { runTask, runTaskSync } from "../../base/task.ts";
import type { Request } from "../interpreter/request.ts";
import { BackOff } from "./back-off.ts";
import type { Budget, Tenant } from "./budget.ts";
import { Dispatcher } from "./dispatcher.ts";
import type { Instance } from "./instance.ts";
import type { Ledger } from "./ledger.ts";
import type { Pool } from "./pool.ts";
import type { Outputs, Ticket } from "./ticket.ts";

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

export class Deployment implements Tenant {
  readonly name: string;
  readonly pool: Pool;
  readonly dispatcher: Dispatcher;
  readonly idleTimer: IdleTimer;
  readonly #budget: Budget;
  readonly #ledger: Ledger;
  readonly #events: DeploymentEvents;
  readonly #backOff = new BackOff();
  /** Whether the instances that were loaded last are being released for their service's death. */
  #isDead = false;
  #isLoaded = false;
  #isRetired = false;
  #isClosed = false;
  #loading: Promise<void> | undefined;
  #releasing: Promise<void> | undefined;
  /** The vendor's last clean-up. It never rejects. */
  #unloading: Promise<void> = Promise.resolve();
  /** Each is called after any progress, and is dropped once it returns true. */
  #watchers: (() => boolean)[] = [];

  constructor(pool: Pool, budget: Budget, ledger: Ledger, events: DeploymentEvents) {
    this.name = pool.plan.name;
    this.pool = pool;
    this.#budget = budget;
    this.#ledger = ledger;
    this.#events = events;
    this.dispatcher = new Dispatcher(pool, ledger, {
      onRoom: events.onRoom,
      onProgress: () => this.#onProgress(),
      onFailed: (instance) => this.#checkService(instance),
    });
    this.idleTimer = new IdleTimer(pool.plan.maxIdleTime, () => {
      if (!this.isBusy) this.releaseIfPossible();
    });
  }

  get bytes(): number {
    return this.pool.estimatedBytes;
  }

  get isLoaded(): boolean {
    return this.#isLoaded;
  }

  get isBusy(): boolean {
    return this.dispatcher.isRunning || this.dispatcher.queued > 0;
  }

  get lastUsedAt(): number {
    return this.idleTimer.lastUsedAt;
  }

  /** A model whose file has changed could not be loaded again. */
  get canBeReleased(): boolean {
    return !this.#isLoaded || this.#releasing !== undefined || !this.pool.stored.changedFile;
  }

  add(ticket: Ticket, lane: string | undefined): void {
    this.dispatcher.add(ticket, lane);
    if (!this.#isLoaded && !this.#loading) this.resume().catch(ignore);
  }

  runSync(request: Request): Outputs {
    if (!this.#isLoaded) this.#resumeSync();
    const { instances, signature } = this.pool;
    const instance = instances.find(({ tickets }) => !tickets) ?? instances.find(({ isUnwanted }) => isUnwanted);
    if (!instance) throw this.#busy("has no free instance");
    const batch = signature.batcher?.merge([request], request.limits);
    try {
      const outputs = instance.runSync(batch?.request ?? request);
      batch?.receive(outputs);
      return batch?.outputsFor(request, 0) ?? outputs;
    } finally {
      batch?.close();
      this.#checkService(instance);
      this.#onProgress();
    }
  }

  /** If it fails, so does every request that waits. */
  resume(): Promise<void> {
    if (this.#isLoaded && !this.#releasing) return Promise.resolve();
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
    if (this.#isLoaded) this.#releasing ??= this.#release(this.dispatcher.queued);
    return this.#releasing ?? this.#unloading;
  }

  async releaseIfPossible(): Promise<void> {
    if (this.#loading) await this.#loading.catch(ignore);
    if (this.canBeReleased) return this.release();
    writeLog("warning", `"${this.name}" stays loaded, because ${this.pool.stored.changedFile} has changed or is gone`);
  }

  /** Serves all that wait, and then closes. */
  async retire(): Promise<void> {
    this.#isRetired = true;
    if (this.#isLoaded && !this.#releasing) this.#serve();
    await this.#until(() => !this.isBusy);
    await this.close();
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.#backOff.cancel();
    this.dispatcher.reject(() => closedModel(this.name));
    if (this.dispatcher.isRunning) await this.#until(() => !this.dispatcher.isRunning);
    await this.#unload();
  }

  async #load(): Promise<void> {
    try {
      await this.#releasing;
      if (this.#backOff.remaining > 0) await this.#backOff.wait();
      await this.#budget.admit(this, async () => {
        this.#checkOpen();
        if (this.#isLoaded) return;
        await runTask(this.pool.load());
        this.#checkOpen();
        this.#noteLoaded();
      });
    } catch (error) {
      this.#noteFailedLoad(error);
      await this.#unload().catch(logFailure);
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
      throw about(`Model ${show(this.name)}`, error);
    }
    this.#noteLoaded();
  }

  #noteLoaded(): void {
    this.#isLoaded = true;
    this.#isDead = false;
    this.#backOff.cause = undefined;
    for (const instance of this.pool.instances) this.#watch(instance);
    this.#ledger.counters.loads++;
    this.#budget.add(this);
    this.idleTimer.noteUse();
    this.#serve();
  }

  #watch(instance: Instance): void {
    instance.life.onFailure = () => queueMicrotask(() => this.#checkService(instance));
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
    const { failure } = instance.life;
    if (!failure || this.#isDead || !this.#isLoaded || !this.pool.instances.includes(instance)) return;
    this.#noteDeath(failure);
    if (this.pool.instances.length > 1) void this.#replace(instance);
    else this.#releaseAfterDeath();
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
      if (!this.#isDead) this.#releaseAfterDeath();
    }
  }

  #releaseAfterDeath(): void {
    this.#isDead = true;
    this.#releasing = this.#release(0);
  }

  #serve(): void {
    this.dispatcher.allow(this.#isRetired ? this.dispatcher.queued : Number.POSITIVE_INFINITY);
  }

  async #release(quota: number): Promise<void> {
    this.dispatcher.allow(quota);
    if (this.dispatcher.isRunning) await this.#until(() => this.dispatcher.isFinished);
    this.#ledger.counters.releases++;
    await this.#unload().catch(logFailure);
    this.#releasing = undefined;
    this.#resumeIfNeeded();
  }

  #resumeIfNeeded(): void {
    if (!this.#isLoaded && this.dispatcher.queued > 0) this.resume().catch(ignore);
  }

  #unload(): Promise<void> {
    this.#isLoaded = false;
    this.dispatcher.allow(0);
    this.idleTimer.stop();
    const released = this.pool.release().finally(() => this.#isLoaded || this.#budget.delete(this));
    this.#unloading = released.catch(ignore);
    return released;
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
    if (this.#isLoaded) this.idleTimer.noteUse();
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
