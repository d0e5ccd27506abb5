// `npm run format` generates this file from src/.
/// <reference lib="esnext.disposable" />
import { TenonError, TensorInfo, ModelMetadata, InvokeOptions } from './arrays.js';
import { ModelDescription, ManagerOpenOptions } from './model.js';
import { Results, Value, Feeds, RunOptions } from './client.js';
import { NativePlacement } from './runner.js';
import { DownloadOptions } from './tensor.js';

/**
 * The size of one input or output, by HiAI's rules. A missing axis is 1, axes beyond the fourth multiply into `w`, and
 * -1 is not known before a run. Under an Aipp, `n`, `c`, `h` and `w` stay the model's, but `size` is that of the
 * frames.
 */
interface TensorDimension {
    /** An input's own name, or for an output `output_{index}_{node}_{the node's output}`. */
    readonly name: string;
    /** Its key in feeds and results. */
    readonly tensorName: string;
    readonly n: number;
    readonly c: number;
    readonly h: number;
    readonly w: number;
    /**
     * HiAI's code. From 1 to 12, the codes are float32, float16, int8, uint8, int16, uint16, int32, int64, uint32,
     * uint64, bool and float64. Any other type is 0, and an input with an Aipp is 3.
     */
    readonly dataType: number;
    /** Bytes. */
    readonly size: number;
}

declare const LOG_LEVELS: readonly ["info", "warning", "error", "fatal"];
/** The levels run from the least to the most severe. */
type LogLevel = (typeof LOG_LEVELS)[number];
/** One message. `source` is "tenon", or the backend whose vendor wrote it. */
interface LogRecord {
    readonly level: LogLevel;
    readonly source: string;
    readonly message: string;
    readonly time: Date;
    /** Present if it is about a request to a ModelManager. */
    readonly request?: RequestInfo;
}
/** Which request to a ModelManager something is about. */
interface RequestInfo {
    readonly model: string;
    readonly requestId: string | number | bigint;
    readonly context: Readonly<Record<string, unknown>>;
}
/**
 * Where Tenon's and the vendors' messages go. Each Worker has its own settings.
 *
 * A vendor's messages arrive when the call that caused them ends. Of its warnings in one call, the first three are
 * logged as warnings and the rest as "info". A message that the file or the callback fails to take goes to stderr.
 */
interface Log {
    /**
     * The least severe level that is written, which is "warning" at first. A vendor's "info" messages come only for a
     * model that was opened at that level.
     */
    level: LogLevel;
    /** Writes to stderr, which is the default. An error that was thrown to you is not repeated there. */
    toStderr(): void;
    /**
     * Appends to a file. With `stderr: true`, it also writes to stderr.
     *
     * @throws `INVALID_ARGUMENT` if the file cannot be written.
     */
    toFile(path: string, options?: {
        stderr?: boolean;
    }): void;
    /** Gives each message to a callback instead. It runs on this thread, when the call that caused the message ends. */
    toCallback(callback: (record: LogRecord) => void): void;
    /** Gives the latest message of exactly this level, whether or not it was written. */
    last(level: LogLevel): string | undefined;
}
/**
 * Tenon's log.
 *
 * @example
 * ```ts
 * log.level = "info";
 * log.toCallback(({ level, source, message }) => console.error(level, source, message));
 * ```
 */
declare const log: Log;

/**
 * Times in milliseconds. `count` and `mean` cover all requests, and the rest the latest 1,024. All are 0 before the
 * first.
 */
interface Latency {
    readonly count: number;
    readonly mean: number;
    readonly p50: number;
    readonly p90: number;
    readonly p99: number;
    readonly max: number;
}
interface Counters {
    /** The requests that are waiting now. */
    queued: number;
    /** The requests that are in a run now. */
    running: number;
    /**
     * The requests that were answered. Each request that has ended is in this count, or in one of the five for failures.
     */
    completed: number;
    /** The requests that met a full queue. */
    refused: number;
    /** The requests whose place a newer one took, under `latestOnly`. */
    superseded: number;
    /** The requests whose `timeout` passed. */
    timedOut: number;
    /** The requests whose `signal` was aborted. */
    aborted: number;
    /** The requests that ended with any other error. */
    failed: number;
    /** How many times the model has been loaded. */
    loads: number;
    /** How many times it has been released. */
    releases: number;
}
/** A snapshot of one model's work. */
interface ModelStatistics extends Readonly<Counters> {
    /** By the number of requests in a batch, how many such batches were started. */
    readonly batchSizes: Readonly<Record<number, number>>;
    /** The time from a call to the start of its run. */
    readonly queueTime: Latency;
    /** The time from the start of a request's run to its answer. */
    readonly runTime: Latency;
}

/** Options of `process` and `processSync`. */
interface ProcessOptions extends RunOptions {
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
type ProcessDone = RequestInfo & ({
    readonly ok: true;
    readonly outputs: Results;
    readonly error?: undefined;
} | {
    readonly ok: false;
    readonly outputs?: undefined;
    readonly error: unknown;
});
/** Hears from a manager. What its methods throw is logged. */
interface Listener {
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
    onServiceDied?(event: {
        readonly model: string;
        readonly error: TenonError;
    }): void;
}
/** A model as it is served now. */
interface ManagedModel {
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
interface InputOptions {
    /** The first dimension, where that is open; 1 by default. */
    batch?: number;
    /** Whole shapes by input name, for inputs that have other open dimensions. */
    shapes?: Readonly<Record<string, readonly number[]>>;
    /** Gives a quantised input its stored type instead of float32. */
    native?: boolean;
}
type Outputs<R> = {
    [Name in keyof R]: Value;
};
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
declare class ModelManager implements Disposable, AsyncDisposable {
    #private;
    /** As a node of a graph, it can be called both ways. */
    readonly executionMode = "both";
    private constructor();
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
    static open(models: readonly ModelDescription[], options?: ManagerOpenOptions): Promise<ModelManager>;
    /** The names of the models that it serves. */
    get names(): string[];
    /** True from the moment that `close` is called. */
    get closed(): boolean;
    /** Whether the manager is open and has a model. */
    isValid(): boolean;
    /** Gives a model's inputs, outputs and metadata, and says how it is being served now. */
    describe(name?: string): ManagedModel;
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
    /**
     * Runs a request as `process` does, but blocks and skips the queue.
     *
     * @throws `BUSY` if no instance is free, or if the model could be loaded only by waiting for another.
     */
    processSync<R extends Outputs<R> = Results>(name: string, feeds: Feeds, options?: ProcessOptions): NoInfer<R>;
    processSync<R extends Outputs<R> = Results>(feeds: Feeds, options?: ProcessOptions): NoInfer<R>;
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
    setListener(listener: Listener | null): void;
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
    /**
     * Adds a model.
     *
     * @throws `INVALID_ARGUMENT` if its name is taken, and whatever `ModelManager.open` throws.
     */
    load(model: ModelDescription, options?: DownloadOptions): Promise<void>;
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
    replace(model: ModelDescription, options?: DownloadOptions): Promise<void>;
    /** Closes one model, as `close` does all. */
    unload(name: string): Promise<void>;
    /**
     * Makes zeroed feeds for a model, aligned to 512 bytes. An input with a static Aipp gets a uint8 tensor for its
     * frames.
     *
     * @throws `INVALID_ARGUMENT` if a dimension is open and the options do not give it.
     * @throws `UNSUPPORTED` if an input is a sequence or a map.
     */
    createInputs(name?: string, options?: InputOptions): Results;
    createInputs(options: InputOptions): Results;
    /**
     * Makes aligned tensors for a request's `into`.
     *
     * @throws `INVALID_ARGUMENT` if an output's shape follows the inputs', and no feeds are given.
     * @throws `UNSUPPORTED` if only a run can tell an output's shape.
     */
    createOutputs(name?: string, feeds?: Feeds, options?: Pick<RunOptions, "aipp"> & {
        native?: boolean;
    }): Results;
    createOutputs(feeds: Feeds, options?: Pick<RunOptions, "aipp"> & {
        native?: boolean;
    }): Results;
    /** Whether each output's shape is fixed or follows from the inputs', which `createOutputs` needs. */
    canPreallocateOutputs(name?: string): boolean;
    /** Describes a model's tensors as HiAI does. With batching, `n` is that of the largest run. */
    getTensorDimensions(name?: string): {
        inputs: TensorDimension[];
        outputs: TensorDimension[];
    };
    /**
     * Estimates the bytes that one model takes when it is loaded, or with no name all of them.
     *
     * It counts the files once for each copy of the weights, any bytes that are kept for reloading, and each instance's
     * inputs and outputs. It leaves out the vendor's working memory and the states of sequences. For ResNet-18 on ONNX
     * Runtime it gives 47 MB, where the process grows by 47 to 63 MB.
     */
    estimateMemory(name?: string): number;
    /** Gives a model's counts and timings since the manager opened, across replacements. */
    statistics(name?: string): ModelStatistics;
    /** Releases one model, or with no name all, once its queue is answered. The next request loads it again. */
    idleRelease(name?: string): Promise<void>;
    /** Loads a model that was released, or with no name all, ahead of the next request. */
    idleResume(name?: string): Promise<void>;
    /** Sets `maxIdleTime` for every model. */
    setMaxIdleTime(milliseconds: number): void;
    /**
     * Refuses new work at once, and rejects what is queued with `CLOSED`. The promise waits for what is running. It
     * rejects if a vendor's clean-up fails, and calling this again then retries.
     */
    close(): Promise<void>;
    [Symbol.asyncDispose](): Promise<void>;
    /** Starts closing, and logs a failure. */
    [Symbol.dispose](): void;
}

export { ModelManager, log };
export type { InputOptions, Latency, Listener, Log, LogLevel, LogRecord, ManagedModel, ModelStatistics, ProcessDone, ProcessOptions, RequestInfo, TensorDimension };
