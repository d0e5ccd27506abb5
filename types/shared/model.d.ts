// `npm run format` generates this file from src/.
/// <reference lib="esnext.disposable" />
import { DType, Layout, Config, Preprocessor, Frequency, ModelSource, ModelFile, Accelerator, ModelOptions } from './arrays.js';
import { AippOptions } from './options.js';
import { DownloadOptions } from './tensor.js';

/** One setting. Its value is ignored if it has sub-items. */
interface ConfigItem {
    readonly name: string;
    /** Once checked, always text. */
    readonly value?: string | number | boolean;
    readonly subItems?: readonly ConfigItem[];
}
/** The settings of a node or an algorithm, whose names are that node's own. */
interface NodeConfig {
    readonly items?: readonly ConfigItem[];
}
/** One property of a tensor. */
interface TensorParameter {
    readonly name: string;
    readonly type?: string;
    /** Once checked, always text. */
    readonly value?: string | number | boolean;
    readonly description?: string;
    readonly subParameters?: readonly TensorParameter[];
}

/** What a tensor is. Whatever is left out can be anything. */
interface TensorDescription {
    readonly name?: string;
    /** This names a type in the tensor factory, such as "AINeuralNetworkBuffer". */
    readonly type?: string;
    /** The other types that it can stand for. */
    readonly compatibleTypes?: readonly string[];
    readonly parameters?: readonly TensorParameter[];
    readonly dtype?: DType;
    /** -1 is any size. */
    readonly shape?: readonly number[];
    readonly layout?: Layout;
}

/**
 * How a model's requests are merged along their first axis. A batch that fails is run again in halves, so a bad request
 * fails alone. If both halves succeed, the size was at fault: a warning says so, and batches stay smaller.
 *
 * A model cannot be batched if it has state, or a tensor that is a scalar, a string, a sequence or a map. Nor can one
 * whose first axis is not the batch's, or is fixed at 1 on a backend that cannot resize it. Loading such a model is
 * `UNSUPPORTED`.
 */
interface Batching {
    /** The most rows that are merged, up to 4,096. A larger request runs alone. */
    readonly maxBatch: number;
    /**
     * Milliseconds that a request may wait for others although an instance is free. The default is 0, so a free instance
     * starts at once. Requests still merge then if they are made with no `await` between them, or while every instance is
     * busy.
     */
    readonly maxDelay?: number;
    /**
     * The only batch sizes to run. A batch is padded to the next size by repeating its last row, and a request beyond the
     * largest is refused. The default is the sizes above 1 that the model was compiled for.
     */
    readonly steps?: readonly number[];
    /**
     * Merges requests even if one row changes another's answer.
     *
     * By default the manager refuses to. It sees ONNX's dynamic quantisation as the model loads, and finds other causes
     * by also running a batch's requests alone and comparing. It checks the first three batches of different requests,
     * the sixteenth batch, and then one each time that the number of batches has doubled. A checked batch takes longer by
     * those runs, and by up to two more of its own size.
     */
    readonly inexact?: boolean;
}
/**
 * How a model is served. All of an interpreter's `Config` applies too. These options go in a model's description, or in
 * the manager's config as defaults.
 */
interface ServingOptions extends Omit<Config, "aipp"> {
    /** An Aipp, or its options; one for each input that takes frames. */
    aipp?: Preprocessor | AippOptions | readonly (Preprocessor | AippOptions)[];
    /**
     * How many runs can happen at once, up to 256; 1 by default. Each instance has its own thread, and an equal part of
     * the processors unless `threads` is set.
     */
    instances?: number;
    /** Merges requests into batches. By default each runs alone. */
    batching?: Batching;
    /**
     * How many requests can wait, up to 1,000,000; 2,048 by default. Those that are running do not count. A request that
     * waits keeps a copy of its feeds, so this also bounds that memory.
     */
    queueLimit?: number;
    /**
     * Lets only one request wait, as suits a camera. A newer one takes its place, and it rejects with `SUPERSEDED`. Such
     * a model can have no sequences.
     */
    latestOnly?: boolean;
    /**
     * Milliseconds with no request before the model is released; 60,000 by default, and `Infinity` for never. A model
     * with an open sequence is not released for being idle.
     */
    maxIdleTime?: number;
    /**
     * How many sequences a stateful model can have open, up to 100,000; 1,024 by default. Where the vendor holds the
     * state, each sequence takes a whole instance, and a request with no sequence needs one that is not taken.
     */
    maxSequences?: number;
    /** Milliseconds with no request before a sequence expires; 60,000 by default, and Infinity for never. */
    maxSequenceIdleTime?: number;
    /**
     * A hint to trade speed for power. A backend that cannot follow it ignores it, and the backend's own option wins.
     * Only ONNX Runtime's effect has been measured.
     *
     * | Backend | "low" | "medium" | "high" |
     * | --- | --- | --- | --- |
     * | `onnx` | Idle threads sleep | They spin during a run, as when unset | They also spin after it |
     * | `qnn` on the HTP, `snpe` | `power-saver` | `balanced` | `high-performance` |
     * | `nnrt`, `mnn` | The vendor's low mode | Its middle one | Its high one |
     * | `paddle-lite`, `mindspore` on arm64 | The little cores | Any core | The big cores |
     */
    frequency?: Frequency | "unset";
    /**
     * These same options as a config's items, such as `{ name: "queue_limit", value: 16 }`. A value is JSON or text.
     *
     * A misspelt name is an error. A name that is like none of the options is only a warning, because Atlas's configs
     * have items for their own code. The usual ones, such as `batch_size`, pass silently.
     */
    items?: readonly ConfigItem[];
}
/** Options of `ModelManager.open`: the defaults for every model, and a limit for them all. */
interface ManagerConfig extends ServingOptions {
    /**
     * The most bytes that the loaded models may take, as `estimateMemory` counts them. To stay within it, a load first
     * releases idle models, the least recently used first, and then busy ones once they have answered their queues.
     */
    memoryBudget?: number;
}
/** Options of `ModelManager.open`: a {@link ManagerConfig}, with a signal and a listener for that call alone. */
interface ManagerOpenOptions extends ManagerConfig, DownloadOptions {
}
/** One model of a manager. */
interface ModelDescription extends ServingOptions {
    /** The name that requests use: 1 to 255 letters, digits, "_", "." or "-". */
    name: string;
    /** Any source that `Interpreter.open` takes. */
    path?: ModelSource;
    /** The file's bytes, in place of `path`. They are copied. */
    data?: ArrayBufferLike | ArrayBufferView;
    /** The second file. Several are external data, under their own names. */
    subPath?: ModelFile | readonly ModelFile[];
    /** Your own label for this version of the model. */
    version?: string;
    /** HiAI's model type. Only 0 exists. */
    type?: number;
    /** The number of bytes that `data` must have. */
    size?: number;
    /** HiAI's name for `accelerator`. "none" leaves the choice open, and "ipu" and "mlu" are `UNSUPPORTED`. */
    device?: Accelerator | "ipu" | "mlu" | "none";
    /** HiAI's kind of file. Only "offline" runs, and the other two are `UNSUPPORTED`. */
    framework?: "offline" | "caffe" | "tensorflow";
    /** Declares the inputs' dtypes, shapes and layouts, as on a `Model`. */
    inputs?: readonly TensorDescription[] | ModelOptions["inputs"];
    /** Declares the outputs in the same way. */
    outputs?: readonly TensorDescription[] | ModelOptions["outputs"];
    /** Bytes that it takes when loaded, where you know better than the estimate. */
    memory?: number;
}

export type { Batching, ConfigItem, ManagerConfig, ManagerOpenOptions, ModelDescription, NodeConfig, ServingOptions, TensorDescription, TensorParameter };
