// A manager's models by name, and who hears of their requests. `ModelManager.open` loads this.

import { readCancellation } from "../../base/cancellation.ts";
import {
  arrayOf,
  checkFields,
  checkIdleTime,
  checkOptions,
  checkRecord,
  copyOptions,
  isRecord,
} from "../../base/check.ts";
import { invalid, messageOf, show, showAll, TenonError } from "../../base/error.ts";
import { type RequestInfo, writeLog } from "../../base/log.ts";
import { allEnded } from "../../base/task.ts";
import { type ManagerConfig, servingOptions } from "../descriptions/model.ts";
import type { Outputs } from "../interpreter/runner.ts";
import { withProgress } from "../model/model.ts";
import { DOWNLOAD_CHECKS, type DownloadOptions } from "../model/progress.ts";
import { Budget } from "./budget.ts";
import type { Deployment } from "./deployment.ts";
import type { Listener } from "./manager.ts";
import { ServedModel } from "./served.ts";
import { type ModelSettings, readManagerConfig, readModelSettings } from "./settings.ts";

export { canPreallocateOutputs, createInputs, createOutputs } from "./allocation.ts";
export { dimensionsOf } from "./dimensions.ts";

const NO_CONTEXT = Object.freeze({});

const readDownloadOptions = (options: unknown, what: string) =>
  checkFields<DownloadOptions>(options, what, DOWNLOAD_CHECKS);

export class Fleet {
  #listener: Listener | undefined;
  #hearsOfRequests = false;
  #defaults: ManagerConfig;
  readonly #budget: Budget;
  readonly #models = new Map<string, ServedModel>();
  /** Unloaded, with a clean-up that has not yet succeeded. */
  readonly #leaving = new Set<ServedModel>();
  #lastRequestId = 0;
  isClosed = false;

  private constructor(config: ManagerConfig) {
    this.#defaults = config;
    this.#budget = new Budget(config.memoryBudget);
  }

  static async open(descriptions: unknown, options: unknown): Promise<Fleet> {
    const known = [...servingOptions(), "memoryBudget", ...Object.keys(DOWNLOAD_CHECKS)];
    const { signal, onProgress, ...config } = copyOptions(options, known, "config");
    const download = readDownloadOptions({ signal, onProgress }, "config");
    const fleet = new Fleet(readManagerConfig(config));
    const allSettings = arrayOf((description, what) => readModelSettings(description, fleet.#defaults, what))(
      descriptions,
      "models",
    );
    const repeated = allSettings.find(({ name }, at) => allSettings.findIndex((other) => other.name === name) !== at);
    if (repeated) throw invalid(`Two models are named ${show(repeated.name)}`);
    try {
      for (const settings of allSettings) await fleet.#load(settings, download);
      return fleet;
    } catch (error) {
      await fleet.close().catch((failure) => writeLog("error", messageOf(failure)));
      throw error;
    }
  }

  get models(): ServedModel[] {
    return [...this.#models.values()].filter(({ isDeployed }) => isDeployed);
  }

  /** With no name, it gives the only model. */
  get(name: unknown): ServedModel {
    const named = this.#models.get(name as string);
    if (named?.isDeployed) return named;
    this.#checkOpen();
    const { models } = this;
    if (name === undefined && models.length === 1) return models[0];
    const problem = name === undefined ? "Name the model" : `There is no model ${show(name)}`;
    throw invalid(`${problem}; the manager has ${showAll(models.map((model) => model.name))}`);
  }

  /** The version that serves of that model, or with no name of each. */
  deployments(name: unknown): Deployment[] {
    this.#checkOpen();
    return (name === undefined ? this.models : [this.get(name)]).map(({ current }) => current);
  }

  async load(description: unknown, options: unknown): Promise<void> {
    await this.#load(readModelSettings(description, this.#defaults, "The model"), readDownloadOptions(options, "load"));
  }

  async replace(description: unknown, options: unknown): Promise<void> {
    const settings = readModelSettings(description, this.#defaults, "The model");
    await this.#deploy(this.get(settings.name), settings, readDownloadOptions(options, "replace"));
  }

  async unload(name: unknown): Promise<void> {
    await this.#remove(this.get(name));
  }

  process(name: unknown, feeds: unknown, options: unknown): Promise<Outputs> {
    const listener = this.#hearsOfRequests ? this.#listener : undefined;
    let info: RequestInfo | undefined;
    let answer: Promise<Outputs>;
    try {
      info = this.#identify(name, options);
      answer = this.get(info.model).process(feeds, options as never, info);
    } catch (error) {
      answer = Promise.reject(error);
    }
    if (listener) report(answer, info ?? this.#identifyRoughly(name, options), listener);
    return answer;
  }

  processSync(name: unknown, feeds: unknown, options: unknown): Outputs {
    const info = this.#identify(name, options);
    return this.get(info.model).processSync(feeds, options as never, info);
  }

  async waitForRoom(name: unknown, options: unknown): Promise<void> {
    const { signal, timeout } = checkOptions(options, ["signal", "timeout"], "waitForRoom");
    const cancellation = readCancellation(signal, timeout);
    await this.get(name).vacancies.wait(cancellation);
  }

  setListener(listener: Listener | null | undefined): void {
    const onProcessDone = listener?.onProcessDone;
    const hooks = [onProcessDone, listener?.onServiceDied].filter((hook) => hook !== undefined);
    if (
      listener !== null &&
      listener !== undefined &&
      !(hooks.length > 0 && hooks.every((hook) => typeof hook === "function"))
    )
      throw invalid(`A listener must have the method onProcessDone or onServiceDied, got ${show(listener)}`);
    this.#listener = listener ?? undefined;
    this.#hearsOfRequests = onProcessDone !== undefined;
  }

  setMaxIdleTime(milliseconds: unknown): void {
    const maxIdleTime = checkIdleTime(milliseconds, "The idle time");
    for (const { idleTimer } of this.deployments(undefined)) idleTimer.maxIdleTime = maxIdleTime;
    this.#defaults = { ...this.#defaults, maxIdleTime };
  }

  async close(): Promise<void> {
    this.isClosed = true;
    const closings = [...this.#models.values(), ...this.#leaving].map((model) => this.#remove(model));
    await allEnded(closings);
  }

  async #load(settings: ModelSettings, download: DownloadOptions): Promise<void> {
    this.#checkOpen();
    if (this.#models.has(settings.name))
      throw invalid(`There is a model ${show(settings.name)} already; replace it instead`);
    const model = new ServedModel(settings.name, this.#budget, (error) =>
      tell(() => this.#listener?.onServiceDied?.({ model: settings.name, error })),
    );
    this.#models.set(settings.name, model);
    try {
      await this.#deploy(model, settings, download);
    } catch (error) {
      await this.#remove(model).catch(() => {});
      throw error;
    }
  }

  /** `setMaxIdleTime` may be called meanwhile. */
  async #deploy(model: ServedModel, settings: ModelSettings, { signal, onProgress }: DownloadOptions): Promise<void> {
    const before = this.#defaults;
    await model.deploy({ ...settings, model: withProgress(settings.model, onProgress) }, signal);
    if (this.#defaults !== before && model.isDeployed)
      model.current.idleTimer.maxIdleTime = this.#defaults.maxIdleTime as number;
  }

  async #remove(model: ServedModel): Promise<void> {
    if (this.#models.get(model.name) === model) this.#models.delete(model.name);
    this.#leaving.add(model);
    await model.close();
    this.#leaving.delete(model);
  }

  /** As in the HiAI document, the context can name the model. */
  #identify(name: unknown, options: unknown): RequestInfo {
    const given = options === undefined ? NO_OPTIONS : checkRecord(options, "The options of a request");
    const { requestId = ++this.#lastRequestId, context: own } = given;
    const context = own === undefined ? NO_CONTEXT : checkRecord(own, "context");
    if (!isRequestId(requestId))
      throw invalid(`requestId must be a string, a number or a bigint, got ${show(requestId)}`);
    const model = name ?? (context as Record<string, unknown>).model_name;
    return { model: typeof model === "string" ? model : this.get(model).name, requestId, context };
  }

  /** Describes a request that `#identify` refused. Its model is "" unless it named one. */
  #identifyRoughly(name: unknown, options: unknown): RequestInfo {
    const usual = { model: typeof name === "string" ? name : "", requestId: this.#lastRequestId, context: NO_CONTEXT };
    try {
      const { requestId, context } = isRecord(options) ? options : NO_OPTIONS;
      return { ...usual, ...(isRequestId(requestId) && { requestId }), ...(isRecord(context) && { context }) };
    } catch {
      return usual;
    }
  }

  #checkOpen(): void {
    if (this.isClosed) throw new TenonError("CLOSED", "The manager is closed");
  }
}

const NO_OPTIONS: Readonly<Record<string, unknown>> = {};

function isRequestId(value: unknown): value is RequestInfo["requestId"] {
  return typeof value === "number" || typeof value === "string" || typeof value === "bigint";
}

/** A listener that throws harms no request. */
async function tell(call: () => unknown): Promise<void> {
  try {
    await call();
  } catch (error) {
    writeLog("error", `A manager's listener failed: ${messageOf(error)}`);
  }
}

/** This handles the rejection, so a caller with a listener can drop the promise. */
function report(answer: Promise<Outputs>, info: RequestInfo, listener: Listener): void {
  answer.then(
    (outputs) => tell(() => listener.onProcessDone?.({ ...info, ok: true, outputs: outputs as never })),
    (error) => tell(() => listener.onProcessDone?.({ ...info, ok: false, error })),
  );
}
