// `npm run format` generates this file from src/.
import { DType, Layout, Config, Preprocessor, Frequency, ModelSource, ModelFile, Accelerator, ModelOptions } from './arrays.js';
import { AippOptions } from './options.js';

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

/** How requests are merged along their first axis. */
interface Batching {
    /** The most rows in one run. */
    readonly maxBatch: number;
    /** Milliseconds that a request may wait for others while an instance is free; 0 by default. */
    readonly maxDelay?: number;
    /** The only sizes to run; a batch is padded up to the next. By default, the size that the model fixes. */
    readonly steps?: readonly number[];
    /** True merges requests even if their answers then depend on each other, and so checks nothing. */
    readonly inexact?: boolean;
}
/** An Interpreter's config, and how the model is served. */
interface ServingOptions extends Omit<Config, "aipp"> {
    /** An Aipp, or its options; one for each input that takes frames. */
    aipp?: Preprocessor | AippOptions | readonly (Preprocessor | AippOptions)[];
    /** How many runs can happen at once; 1 by default. */
    instances?: number;
    batching?: Batching;
    /** How many requests can wait; 2048 by default. */
    queueLimit?: number;
    /** A new request takes the place of the one that waits, which rejects with SUPERSEDED. */
    latestOnly?: boolean;
    /** Milliseconds with no request before the model is released; 60,000 by default, and Infinity for never. */
    maxIdleTime?: number;
    /** How many sequences a stateful model can have open; 1024 by default. */
    maxSequences?: number;
    /** Milliseconds with no request before a sequence expires; 60,000 by default, and Infinity for never. */
    maxSequenceIdleTime?: number;
    /** A hint, for backends that can trade speed for power. */
    frequency?: Frequency | "unset";
    /** The same options as text, as a graph's config has them. A misspelt name is an error. */
    items?: readonly ConfigItem[];
}
/** Defaults for every model, and the limit for them all. */
interface ManagerConfig extends ServingOptions {
    /** Bytes, by `estimateMemory`. To stay within it, the least recently used model is released. */
    memoryBudget?: number;
}
/** One model of a manager. */
interface ModelDescription extends ServingOptions {
    /** Letters, digits, "_", "." and "-". */
    name: string;
    /** Whatever `Interpreter.open` takes. */
    path?: ModelSource;
    /** Instead of `path`: the file's bytes, which are copied. */
    data?: ArrayBufferLike | ArrayBufferView;
    /** The second file. Several are external data, under their own names. */
    subPath?: ModelFile | readonly ModelFile[];
    /** Your own label for it. */
    version?: string;
    /** The document's model type, of which only 0 exists. */
    type?: number;
    /** Checked against `data`. */
    size?: number;
    /** The accelerator. "ipu" and "mlu" are UNSUPPORTED. */
    device?: Accelerator | "ipu" | "mlu" | "none";
    /** "caffe" and "tensorflow" are UNSUPPORTED. */
    framework?: "offline" | "caffe" | "tensorflow";
    /** Their dtypes, shapes and layouts are declared, as on a `Model`. */
    inputs?: readonly TensorDescription[] | ModelOptions["inputs"];
    outputs?: readonly TensorDescription[] | ModelOptions["outputs"];
    /** Bytes that it takes when loaded, where you know better than the estimate. */
    memory?: number;
}

export type { Batching, ConfigItem, ManagerConfig, ModelDescription, NodeConfig, ServingOptions, TensorDescription, TensorParameter };
