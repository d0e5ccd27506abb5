// The manager's public face. The rest is loaded by `open`, so that `import "tenon"` stays small.

import type { InvokeOptions } from "../../base/cancellation.ts";
import { invalid, messageOf, type TenonError } from "../../base/error.ts";
import { type RequestInfo, writeLog } from "../../base/log.ts";
import type { ManagerOpenOptions, ModelDescription } from "../descriptions/model.ts";
import type { Results } from "../interpreter/interpreter.ts";
import type { NativePlacement } from "../interpreter/native/runner.ts";
import type { Feeds, RunOptions } from "../interpreter/reader.ts";
import type { ModelMetadata, TensorInfo } from "../model/info.ts";
import type { DownloadOptions } from "../model/progress.ts";
import type { Value } from "../tensor/packed.ts";
import type { TensorDimension } from "./dimensions.ts";
import type { Fleet } from "./fleet.ts";
import type { Signature } from "./signature.ts";
import type { ModelStatistics } from "./statistics.ts";

/** Options of `process` and `processSync`. */
export interface ProcessOptions extends RunOptions {
  /**
   * The highest goes first, and among equals the oldest; 0 by default. A low one can wait for ever, so give it a
   * `timeout`.
   */
  priority?: number;
  /**
   * An object of your own, which the listener and the log get. If the call names no model, its `model_name` chooses
   * one.
   */
  context?: Readonly<Record<string, unknown>>;
  /** Identifies the request to the listener and in the log. By default the manager counts from 1. */
  requestId?: string | number | bigint;
  /**
   * For a stateful model, this names a state: a whole number, or 1 to 256 characters. Requests with one id run in the
   * order of the calls, whatever their priorities, and each goes on from the state that the last one left.
   */
  sequence?: string | number | bigint;
  /**
   * True starts the sequence afresh, and false requires it to be open. By default, an id that is not known starts one.
   *
   * An id whose state was lost is refused until a request has true here. The manager remembers the last 10,000 such ids
   * for each model, or `maxSequences` if that is more. Pass false to be sure that an older one does not start afresh.
   */
  sequenceStart?: boolean;
  /** Makes this the sequence's last request, even if it fails. The state is freed, and the id can be used again. */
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
  /** It is called once for each call of `process`, a refused one included. */
  onProcessDone?(done: ProcessDone): void;
  /**
   * The process of one of a model's instances has died. The requests in its run fail, and those that wait go to another
   * instance or a new one. If the model has answered nothing since its last death, the next load waits 0.1 s, doubling
   * up to 10 s.
   *
   * A request's timeout ends that process only if the backend does not stop within 5 s, or if the call was
   * `processSync`.
   */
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
  /**
   * Whether its instances use one copy of the weights. They do on RKNN, and on the CPU with ONNX Runtime or ncnn.
   * Remote instances never do.
   */
  readonly sharesWeights: boolean;
  /** The most rows that are merged; 1 without batching. */
  readonly maxBatch: number;
  /** Says why batching has stopped, once merging is known to change the answers. */
  readonly whyNotMerged: string | undefined;
  /** False while it is released. */
  readonly loaded: boolean;
  /**
   * False from a reload that fails until one succeeds. A released model is ready, and so is one whose process has only
   * just died. The manager tries again at once, and then after 0.1 s, doubling up to 10 s.
   */
  readonly ready: boolean;
}

/** Options of `createInputs`. */
export interface InputOptions {
  /** The first dimension, where that is open; 1 by default. */
  batch?: number;
  /** Whole shapes by input name, for inputs that have other open dimensions. */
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
 * Serves several models by name, each with a queue. If the manager has only one model, any call can leave its name out.
 *
 * A call that takes a name throws `INVALID_ARGUMENT` if there is no such model, and `CLOSED` once the manager is
 * closed.
 *
 * A model reloads from a private copy of its files in Tenon's cache. There is no copy if the cache is read-only, is in
 * memory, or has less than twice the files' size free. A loaded model then stays loaded when its file changes.
 *
 * @example
 * ```ts
 * import { ModelManager, Tensor } from "tenon";
 *
 * await using manager = await ModelManager.open([{ name: "net", path: "net.onnx", batching: { maxBatch: 16 } }]);
 * const image = Tensor.alloc("float32", [1, 3, 224, 224]);
 * const { probs } = await manager.process("net", { image }, { timeout: 100 });
 * ```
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

  /**
   * Loads every model, or none. A model's bytes must not change until the promise settles. After an abort, the
   * promise rejects once what had loaded is closed.
   *
   * @throws `INVALID_ARGUMENT` if a description is wrong, or two have one name.
   * @throws `UNSUPPORTED` if a model has `batching` and cannot be batched.
   * @throws `LIMIT_EXCEEDED` if a model is larger than the whole `memoryBudget`.
   * @throws Whatever `Interpreter.open` throws.
   * @example
   * ```ts
   * import { ModelManager } from "tenon";
   *
   * const models = [
   *   { name: "faces", path: "faces.onnx", instances: 2 },
   *   { name: "plates", path: "plates.tflite" },
   * ];
   * await using manager = await ModelManager.open(models, { memoryBudget: 200e6 });
   * ```
   */
  static async open(models: readonly ModelDescription[], options?: ManagerOpenOptions): Promise<ModelManager> {
    parts ??= await import("./fleet.ts");
    return new ModelManager(await parts.Fleet.open(models, options));
  }

  /** The names of the models that it serves. */
  get names(): string[] {
    return this.#fleet.models.map(({ name }) => name);
  }

  /** True from the moment that `close` is called. */
  get closed(): boolean {
    return this.#fleet.isClosed;
  }

  /** Whether the manager is open and has a model. */
  isValid(): boolean {
    return this.#fleet.models.length > 0;
  }

  /** Gives a model's inputs, outputs and metadata, and says how it is being served now. */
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

  /**
   * Queues a run, and gives its outputs by name. Every feed has been read by the time this returns. The tensors of
   * `into` are borrowed until the promise settles. A request that fails is logged with its id and context.
   *
   * @throws `QUEUE_FULL` if `queueLimit` requests are waiting already.
   * @throws `SUPERSEDED` if the model has `latestOnly` and a newer request takes this one's place.
   * @throws `INVALID_STATE` if the request's sequence has lost its state, or must be open and is not.
   * @throws `LIMIT_EXCEEDED` if it would open more than `maxSequences`.
   * @throws `CLOSED` if the model is closed or unloaded while the request waits.
   * @throws Whatever an interpreter's `run` throws, and `Interpreter.open` if the model must be loaded again.
   * @example
   * ```ts
   * import { ModelManager } from "tenon";
   *
   * await using manager = await ModelManager.open([{ name: "net", path: "net.onnx" }]);
   * const { y } = await manager.process("net", { x: Float32Array.of(1, 2) }, { priority: 1, timeout: 100 });
   * ```
   */
  process<R extends Outputs<R> = Results>(name: string, feeds: Feeds, options?: ProcessOptions): Promise<NoInfer<R>>;
  process<R extends Outputs<R> = Results>(feeds: Feeds, options?: ProcessOptions): Promise<NoInfer<R>>;
  process(first: unknown, second?: unknown, third?: unknown): Promise<unknown> {
    return isName(first) ? this.#fleet.process(first, second, third) : this.#fleet.process(undefined, first, second);
  }

  /**
   * Runs a request as `process` does, but blocks and skips the queue.
   *
   * @throws `BUSY` if no instance is free, or if the model could be loaded only by waiting for another.
   */
  processSync<R extends Outputs<R> = Results>(name: string, feeds: Feeds, options?: ProcessOptions): NoInfer<R>;
  processSync<R extends Outputs<R> = Results>(feeds: Feeds, options?: ProcessOptions): NoInfer<R>;
  processSync(first: unknown, second?: unknown, third?: unknown): unknown {
    return isName(first)
      ? this.#fleet.processSync(first, second, third)
      : this.#fleet.processSync(undefined, first, second);
  }

  /**
   * Sets the one listener, or with null removes it. With `onProcessDone`, the promise of a later `process` can be
   * dropped.
   *
   * @throws `INVALID_ARGUMENT` if the listener has neither method.
   * @example
   * ```ts
   * import { ModelManager } from "tenon";
   *
   * await using manager = await ModelManager.open([{ name: "net", path: "net.onnx" }]);
   * manager.setListener({
   *   onProcessDone: ({ requestId, ok, outputs, error }) => console.log(requestId, ok ? outputs : error),
   * });
   * ```
   */
  setListener(listener: Listener | null): void {
    this.#fleet.setListener(listener);
  }

  /**
   * Resolves when the model's queue has a place for one request. The place is yours if you call `process` at once.
   *
   * @throws `TIMEOUT`, or the signal's reason, if the options end the wait.
   * @example
   * ```ts
   * import { ModelManager } from "tenon";
   *
   * await using manager = await ModelManager.open([{ name: "net", path: "net.onnx" }]);
   * await manager.waitForRoom("net", { timeout: 1000 });
   * const answer = manager.process("net", { x: Float32Array.of(1, 2) });
   * ```
   */
  waitForRoom(name?: string, options?: InvokeOptions): Promise<void>;
  waitForRoom(options: InvokeOptions): Promise<void>;
  waitForRoom(...given: unknown[]): Promise<void> {
    const [name, options] = withName(given);
    return this.#fleet.waitForRoom(name, options);
  }

  /**
   * Adds a model.
   *
   * @throws `INVALID_ARGUMENT` if its name is taken, and whatever `ModelManager.open` throws.
   */
  load(model: ModelDescription, options?: DownloadOptions): Promise<void> {
    return this.#fleet.load(model, options);
  }

  /**
   * Loads a new version of the model of that name, which then takes the new requests. The promise resolves once the old
   * version has answered its own. If it rejects, the old version still serves. A `signal` has no effect once the
   * new version serves.
   *
   * @throws Whatever `ModelManager.open` throws.
   * @example
   * ```ts
   * import { ModelManager } from "tenon";
   *
   * await using manager = await ModelManager.open([{ name: "net", path: "net-1.onnx", version: "1" }]);
   * await manager.replace({ name: "net", path: "net-2.onnx", version: "2" });
   * ```
   */
  replace(model: ModelDescription, options?: DownloadOptions): Promise<void> {
    return this.#fleet.replace(model, options);
  }

  /** Closes one model, as `close` does all. */
  unload(name: string): Promise<void> {
    return this.#fleet.unload(name);
  }

  /**
   * Makes zeroed feeds for a model, aligned to 512 bytes. An input with a static Aipp gets a uint8 tensor for its
   * frames.
   *
   * @throws `INVALID_ARGUMENT` if a dimension is open and the options do not give it.
   * @throws `UNSUPPORTED` if an input is a sequence or a map.
   */
  createInputs(name?: string, options?: InputOptions): Results;
  createInputs(options: InputOptions): Results;
  createInputs(...given: unknown[]): Results {
    const [name, options] = withName(given);
    return loaded().createInputs(this.#signatureOf(name), options);
  }

  /**
   * Makes aligned tensors for a request's `into`.
   *
   * @throws `INVALID_ARGUMENT` if an output's shape follows the inputs', and no feeds are given.
   * @throws `UNSUPPORTED` if only a run can tell an output's shape.
   */
  createOutputs(name?: string, feeds?: Feeds, options?: Pick<RunOptions, "aipp"> & { native?: boolean }): Results;
  createOutputs(feeds: Feeds, options?: Pick<RunOptions, "aipp"> & { native?: boolean }): Results;
  createOutputs(...given: unknown[]): Results {
    const [name, feeds, options] = withName(given);
    return loaded().createOutputs(this.#signatureOf(name), feeds, options);
  }

  /** Whether each output's shape is fixed or follows from the inputs', which `createOutputs` needs. */
  canPreallocateOutputs(name?: string): boolean {
    return loaded().canPreallocateOutputs(this.#signatureOf(name));
  }

  /** Describes a model's tensors as HiAI does. With batching, `n` is that of the largest run. */
  getTensorDimensions(name?: string): { inputs: TensorDimension[]; outputs: TensorDimension[] } {
    return loaded().dimensionsOf(this.#signatureOf(name));
  }

  /**
   * Estimates the bytes that one model takes when it is loaded, or with no name all of them.
   *
   * It counts the files once for each copy of the weights, any bytes that are kept for reloading, and each instance's
   * inputs and outputs. It leaves out the vendor's working memory and the states of sequences. For ResNet-18 on ONNX
   * Runtime it gives 47 MB, where the process grows by 47 to 63 MB.
   */
  estimateMemory(name?: string): number {
    return this.#fleet.deployments(name).reduce((total, { bytes }) => total + bytes, 0);
  }

  /** Gives a model's counts and timings since the manager opened, across replacements. */
  statistics(name?: string): ModelStatistics {
    return this.#fleet.get(name).ledger.snapshot();
  }

  /** Releases one model, or with no name all, once its queue is answered. The next request loads it again. */
  async idleRelease(name?: string): Promise<void> {
    await Promise.all(this.#fleet.deployments(name).map((deployment) => deployment.releaseIfPossible()));
  }

  /** Loads a model that was released, or with no name all, ahead of the next request. */
  async idleResume(name?: string): Promise<void> {
    await Promise.all(this.#fleet.deployments(name).map((deployment) => deployment.resumeUnlessReplaced()));
  }

  /** Sets `maxIdleTime` for every model. */
  setMaxIdleTime(milliseconds: number): void {
    this.#fleet.setMaxIdleTime(milliseconds);
  }

  /**
   * Refuses new work at once, and rejects what is queued with `CLOSED`. The promise waits for what is running. It
   * rejects if a vendor's clean-up fails, and calling this again then retries.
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
