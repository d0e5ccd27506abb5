// `npm run format` generates this file from src/.
import { TenonError, TensorInfo, ModelMetadata, InvokeOptions } from './arrays.js';
import { ModelDescription, ManagerConfig } from './model.js';
import { Results, Value, Feeds, RunOptions } from './client.js';
import { NativePlacement } from './runner.js';

/** The size of one input or output. -1 is not known before a run. */
interface TensorDimension {
    /** For an output, `output_{index}_{node}_{the node's output}`. */
    readonly name: string;
    /** Its key in feeds and results. */
    readonly tensorName: string;
    readonly n: number;
    readonly c: number;
    readonly h: number;
    readonly w: number;
    /** The document's code: 1 is float32, and 0 a type that it lacks. */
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
/** Where Tenon's and the vendors' messages go. Each Worker has its own settings. */
interface Log {
    /** The least severe level that is written; "warning" at first. Set "info" before opening a model. */
    level: LogLevel;
    /** The default. An error that was thrown to the caller is not repeated there. */
    toStderr(): void;
    /** Appends to a file, and with `stderr: true` also writes there. */
    toFile(path: string, options?: {
        stderr?: boolean;
    }): void;
    /** The callback runs on this thread, when the call that caused the message ends. */
    toCallback(callback: (record: LogRecord) => void): void;
    /** The latest message of exactly this level, whether or not it was written. */
    last(level: LogLevel): string | undefined;
}
/** Tenon's log. */
declare const log: Log;

/** Milliseconds. `count` and `mean` are of all requests, and the rest of the last 1024; all are 0 before the first. */
interface Latency {
    readonly count: number;
    readonly mean: number;
    readonly p50: number;
    readonly p90: number;
    readonly p99: number;
    readonly max: number;
}
interface Counters {
    /** These two are requests now; the rest count from the manager's opening, across replacements. */
    queued: number;
    running: number;
    /** Each request that has ended is in one of these six. `refused` is QUEUE_FULL, and `failed` any other error. */
    completed: number;
    refused: number;
    superseded: number;
    timedOut: number;
    aborted: number;
    failed: number;
    loads: number;
    releases: number;
}
/** A snapshot of one model's work. */
interface ModelStatistics extends Readonly<Counters> {
    /** By the number of requests in a batch, how many such batches were started. */
    readonly batchSizes: Readonly<Record<number, number>>;
    /** From the call to the start of its run, and from there to its answer. */
    readonly queueTime: Latency;
    readonly runTime: Latency;
}

/** Options of `process` and `processSync`. */
interface ProcessOptions extends RunOptions {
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
    /** Once for each call of `process`, a refused one included. */
    onProcessDone?(done: ProcessDone): void;
    /** The process that ran a model has died. The manager loads it again. */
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
interface InputOptions {
    /** The first dimension, where that is open; 1 by default. */
    batch?: number;
    /** By input, for those with other open dimensions. */
    shapes?: Readonly<Record<string, readonly number[]>>;
    /** Gives a quantised input its stored type instead of float32. */
    native?: boolean;
}
type Outputs<R> = {
    [Name in keyof R]: Value;
};
/**
 * Serves several models by name, each with a queue. Where it has only one, the name can be left out.
 *
 * @example
 * await using manager = await ModelManager.open([{ name: "net", path: "net.onnx", batching: { maxBatch: 16 } }]);
 * const { probs } = await manager.process("net", { image }, { timeout: 100 });
 */
declare class ModelManager implements Disposable, AsyncDisposable {
    #private;
    /** As a node of a graph, it can be called both ways. */
    readonly executionMode = "both";
    private constructor();
    /** Loads every model, or none. Bytes must not change until it settles. */
    static open(models: readonly ModelDescription[], config?: ManagerConfig): Promise<ModelManager>;
    get names(): string[];
    /** True from the moment that `close` is called. */
    get closed(): boolean;
    /** Whether it takes requests. */
    isValid(): boolean;
    describe(name?: string): ManagedModel;
    /** Queues a run. Every feed has been read by the time this returns; `into` is borrowed until it settles. */
    process<R extends Outputs<R> = Results>(name: string, feeds: Feeds, options?: ProcessOptions): Promise<NoInfer<R>>;
    process<R extends Outputs<R> = Results>(feeds: Feeds, options?: ProcessOptions): Promise<NoInfer<R>>;
    /** The same as `process`, blocking, and with no queue: it throws BUSY if no instance is free. */
    processSync<R extends Outputs<R> = Results>(name: string, feeds: Feeds, options?: ProcessOptions): NoInfer<R>;
    processSync<R extends Outputs<R> = Results>(feeds: Feeds, options?: ProcessOptions): NoInfer<R>;
    /** With `onProcessDone`, the promise of a later `process` can be dropped. Null removes the listener. */
    setListener(listener: Listener | null): void;
    /** Resolves when the queue has a place for one request, which no other waiter gets if you call `process` at once. */
    waitForRoom(name?: string, options?: InvokeOptions): Promise<void>;
    waitForRoom(options: InvokeOptions): Promise<void>;
    /** Adds a model. */
    load(model: ModelDescription): Promise<void>;
    /**
     * Loads a new version of the model of that name, which then takes the new requests. It resolves once the old one
     * has answered its own. If it rejects, the old one still serves.
     */
    replace(model: ModelDescription): Promise<void>;
    /** Closes one model, as `close` does all. */
    unload(name: string): Promise<void>;
    /** Zeroed, aligned feeds. An input with a static Aipp gets a flat uint8 tensor for its frames. */
    createInputs(name?: string, options?: InputOptions): Results;
    createInputs(options: InputOptions): Results;
    /** Aligned tensors for `into`. The feeds are needed where an output's shape follows theirs. */
    createOutputs(name?: string, feeds?: Feeds, options?: Pick<RunOptions, "aipp"> & {
        native?: boolean;
    }): Results;
    createOutputs(feeds: Feeds, options?: Pick<RunOptions, "aipp"> & {
        native?: boolean;
    }): Results;
    /** Whether the outputs' shapes can be told before a run, which `createOutputs` needs. */
    canPreallocateOutputs(name?: string): boolean;
    /** In the HiAI document's terms. With batching, `n` is that of the largest run. */
    getTensorDimensions(name?: string): {
        inputs: TensorDimension[];
        outputs: TensorDimension[];
    };
    /** Bytes when loaded, of one model or of all. It counts files and tensors, and not the vendor's working memory. */
    estimateMemory(name?: string): number;
    statistics(name?: string): ModelStatistics;
    /** Releases one model or all, after what is queued. The next request loads it again. */
    idleRelease(name?: string): Promise<void>;
    /** Loads what was released, ahead of its next request. */
    idleResume(name?: string): Promise<void>;
    /** For every model. Infinity is never. */
    setMaxIdleTime(milliseconds: number): void;
    /**
     * Refuses new work at once and rejects what is queued. The promise waits for what is running, and rejects if a
     * vendor's clean-up fails; calling this again then retries.
     */
    close(): Promise<void>;
    [Symbol.asyncDispose](): Promise<void>;
    /** Starts closing, and logs a failure. */
    [Symbol.dispose](): void;
}

export { ModelManager, log };
export type { InputOptions, Latency, Listener, Log, LogLevel, LogRecord, ManagedModel, ModelStatistics, ProcessDone, ProcessOptions, RequestInfo, TensorDimension };
