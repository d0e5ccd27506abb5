// The manager's public face. The rest is loaded by `open`, so that `import "tenon"` stays small.

import type { InvokeOptions } from "../../base/cancellation.ts";
import { invalid, messageOf, type TenonError } from "../../base/error.ts";
import { type RequestInfo, writeLog } from "../../base/log.ts";
import type { ManagerConfig, ModelDescription } from "../descriptions/model.ts";
import type { Results } from "../interpreter/interpreter.ts";
import type { NativePlacement } from "../interpreter/native/runner.ts";
import type { Feeds, RunOptions } from "../interpreter/reader.ts";
import type { ModelMetadata, TensorInfo } from "../model/info.ts";
import type { Value } from "../tensor/packed.ts";
import type { TensorDimension } from "./dimensions.ts";
import type { Fleet } from "./fleet.ts";
import type { Signature } from "./signature.ts";
import type { ModelStatistics } from "./statistics.ts";

/** Options of `process` and `processSync`. */
export interface ProcessOptions extends RunOptions {
  /** The higher goes first; 0 by default. */
  priority?: number;
  /** Yours. It reaches the listener and the log. Where no model is named, its `model_name` chooses one. */
  context?: Readonly<Record<string, unknown>>;
  /** By default the manager counts from 1. */
  requestId?: string | number | bigint;
  /** For a stateful model. Requests with one id run in order, and each goes on from the state that the last one left. */
  sequence?: string | number | bigint;
  /** True starts the sequence afresh, and false requires it to be open. By default it starts if it is not known. */
  sequenceStart?: boolean;
  /** This is the sequence's last request, after which its state is freed. */
  sequenceEnd?: boolean;
}

/** How a request ended. */
export type ProcessDone = RequestInfo &
  (
    | { readonly ok: true; readonly outputs: Results; readonly error?: undefined }
    | { readonly ok: false; readonly outputs?: undefined; readonly error: unknown }
  );

/** Hears from a manager. What its methods throw is logged. */
export interface Listener {
  /** Once for each call of `process`, a refused one included. */
  onProcessDone?(done: ProcessDone): void;
  /** The process that ran a model has died. The manager loads it again. */
  onServiceDied?(event: { readonly model: string; readonly error: TenonError }): void;
}

/** A model as it is served now. */
export interface ManagedModel {
  readonly name: string;
  readonly version: string | undefined;
  readonly inputs: readonly TensorInfo[];
  readonly outputs: readonly TensorInfo[];
  /** Further inputs, which have values in the file. */
  readonly defaultInputs: readonly TensorInfo[];
  /** If so, a request starts from a fresh state unless it names a `sequence`. */
  readonly stateful: boolean;
  readonly metadata: ModelMetadata;
  readonly placement: NativePlacement;
  readonly instances: number;
  /** Whether its instances use one copy of the weights. */
  readonly sharesWeights: boolean;
  /** The most rows that are merged; 1 without batching. */
  readonly maxBatch: number;
  /** It is set once merging is known to change the answers, and so has stopped. */
  readonly whyNotMerged: string | undefined;
  /** False while it is released. */
  readonly loaded: boolean;
  /** False while it cannot answer, because loading it again has failed. The manager keeps trying. */
  readonly ready: boolean;
}

/** Options of `createInputs`. */
export interface InputOptions {
  /** The first dimension, where that is open; 1 by default. */
  batch?: number;
  /** By input, for those with other open dimensions. */
  shapes?: Readonly<Record<string, readonly number[]>>;
  /** Gives a quantised input its stored type instead of float32. */
  native?: boolean;
}

type Outputs<R> = { [Name in keyof R]: Value };
let parts: typeof import("./fleet.ts") | undefined;

const fleets = new WeakMap<object, Fleet>();

/** Gives the fleet of a manager, and undefined for any other value. */
export function fleetOf(value: unknown): Fleet | undefined {
  return fleets.get(value as object);
}

/**
 * Serves several models by name, each with a queue. Where it has only one, the name can be left out.
 *
 * @example
 * await using manager = await ModelManager.open([{ name: "net", path: "net.onnx", batching: { maxBatch: 16 } }]);
 * const { probs } = await manager.process("net", { image }, { timeout: 100 });
 */
export class ModelManager implements Disposable, AsyncDisposable {
  /** As a node of a graph, it can be called both ways. */
  readonly executionMode = "both";
  readonly #fleet: Fleet;

  private constructor(fleet: Fleet) {
    if (!parts || !(fleet instanceof parts.Fleet)) throw invalid("Make a ModelManager with ModelManager.open");
    this.#fleet = fleet;
    fleets.set(this, fleet);
  }

  /** Loads every model, or none. Bytes must not change until it settles. */
  static async open(models: readonly ModelDescription[], config?: ManagerConfig): Promise<ModelManager> {
    parts ??= await import("./fleet.ts");
    return new ModelManager(await parts.Fleet.open(models, config));
  }

  get names(): string[] {
    return this.#fleet.models.map(({ name }) => name);
  }

  /** True from the moment that `close` is called. */
  get closed(): boolean {
    return this.#fleet.isClosed;
  }

  /** Whether it takes requests. */
  isValid(): boolean {
    return this.#fleet.models.length > 0;
  }

  describe(name?: string): ManagedModel {
    const { pool, isLoaded, isReady } = this.#fleet.get(name).current;
    const { facts, batcher } = pool.signature;
    return {
      name: pool.settings.name,
      version: pool.settings.version,
      inputs: facts.graph.inputs,
      outputs: facts.graph.outputs,
      defaultInputs: facts.graph.defaultInputs ?? [],
      stateful: facts.graph.stateful === true,
      metadata: facts.metadata,
      placement: pool.placement,
      instances: pool.settings.instances,
      sharesWeights: facts.sharesWeights,
      maxBatch: batcher?.maxRows ?? 1,
      whyNotMerged: batcher?.whyNotMerged,
      loaded: isLoaded,
      ready: isReady,
    };
  }

  /** Queues a run. Every feed has been read by the time this returns; `into` is borrowed until it settles. */
  process<R extends Outputs<R> = Results>(name: string, feeds: Feeds, options?: ProcessOptions): Promise<NoInfer<R>>;
  process<R extends Outputs<R> = Results>(feeds: Feeds, options?: ProcessOptions): Promise<NoInfer<R>>;
  process(first: unknown, second?: unknown, third?: unknown): Promise<unknown> {
    return isName(first) ? this.#fleet.process(first, second, third) : this.#fleet.process(undefined, first, second);
  }

  /** The same as `process`, blocking, and with no queue: it throws BUSY if no instance is free. */
  processSync<R extends Outputs<R> = Results>(name: string, feeds: Feeds, options?: ProcessOptions): NoInfer<R>;
  processSync<R extends Outputs<R> = Results>(feeds: Feeds, options?: ProcessOptions): NoInfer<R>;
  processSync(first: unknown, second?: unknown, third?: unknown): unknown {
    return isName(first)
      ? this.#fleet.processSync(first, second, third)
      : this.#fleet.processSync(undefined, first, second);
  }

  /** With `onProcessDone`, the promise of a later `process` can be dropped. Null removes the listener. */
  setListener(listener: Listener | null): void {
    this.#fleet.setListener(listener);
  }

  /** Resolves when the queue has a place for one request, which no other waiter gets if you call `process` at once. */
  waitForRoom(name?: string, options?: InvokeOptions): Promise<void>;
  waitForRoom(options: InvokeOptions): Promise<void>;
  waitForRoom(...given: unknown[]): Promise<void> {
    const [name, options] = withName(given);
    return this.#fleet.waitForRoom(name, options);
  }

  /** Adds a model. */
  load(model: ModelDescription): Promise<void> {
    return this.#fleet.load(model);
  }

  /**
   * Loads a new version of the model of that name, which then takes the new requests. It resolves once the old one
   * has answered its own. If it rejects, the old one still serves.
   */
  replace(model: ModelDescription): Promise<void> {
    return this.#fleet.replace(model);
  }

  /** Closes one model, as `close` does all. */
  unload(name: string): Promise<void> {
    return this.#fleet.unload(name);
  }

  /** Zeroed, aligned feeds. An input with a static Aipp gets a flat uint8 tensor for its frames. */
  createInputs(name?: string, options?: InputOptions): Results;
  createInputs(options: InputOptions): Results;
  createInputs(...given: unknown[]): Results {
    const [name, options] = withName(given);
    return loaded().createInputs(this.#signatureOf(name), options);
  }

  /** Aligned tensors for `into`. The feeds are needed where an output's shape follows theirs. */
  createOutputs(name?: string, feeds?: Feeds, options?: Pick<RunOptions, "aipp"> & { native?: boolean }): Results;
  createOutputs(feeds: Feeds, options?: Pick<RunOptions, "aipp"> & { native?: boolean }): Results;
  createOutputs(...given: unknown[]): Results {
    const [name, feeds, options] = withName(given);
    return loaded().createOutputs(this.#signatureOf(name), feeds, options);
  }

  /** Whether the outputs' shapes can be told before a run, which `createOutputs` needs. */
  canPreallocateOutputs(name?: string): boolean {
    return loaded().canPreallocateOutputs(this.#signatureOf(name));
  }

  /** In the HiAI document's terms. With batching, `n` is that of the largest run. */
  getTensorDimensions(name?: string): { inputs: TensorDimension[]; outputs: TensorDimension[] } {
    return loaded().dimensionsOf(this.#signatureOf(name));
  }

  /** Bytes when loaded, of one model or of all. It counts files and tensors, and not the vendor's working memory. */
  estimateMemory(name?: string): number {
    return this.#fleet.deployments(name).reduce((total, { bytes }) => total + bytes, 0);
  }

  statistics(name?: string): ModelStatistics {
    return this.#fleet.get(name).ledger.snapshot();
  }

  /** Releases one model or all, after what is queued. The next request loads it again. */
  async idleRelease(name?: string): Promise<void> {
    await Promise.all(this.#fleet.deployments(name).map((deployment) => deployment.releaseIfPossible()));
  }

  /** Loads what was released, ahead of its next request. */
  async idleResume(name?: string): Promise<void> {
    await Promise.all(this.#fleet.deployments(name).map((deployment) => deployment.resumeUnlessReplaced()));
  }

  /** For every model. Infinity is never. */
  setMaxIdleTime(milliseconds: number): void {
    this.#fleet.setMaxIdleTime(milliseconds);
  }

  /**
   * Refuses new work at once and rejects what is queued. The promise waits for what is running, and rejects if a
   * vendor's clean-up fails; calling this again then retries.
   */
  close(): Promise<void> {
    return this.#fleet.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** Starts closing, and logs a failure. */
  [Symbol.dispose](): void {
    this.close().catch((error) => writeLog("error", messageOf(error)));
  }

  #signatureOf(name: unknown): Signature {
    return this.#fleet.get(name).current.pool.signature;
  }
}

/** Undefined stands for the only model's. */
function isName(value: unknown): boolean {
  return typeof value === "string" || value === undefined;
}

function withName(given: unknown[]): unknown[] {
  return isName(given[0]) ? given : [undefined, ...given];
}

function loaded(): NonNullable<typeof parts> {
  return parts as NonNullable<typeof parts>;
}
