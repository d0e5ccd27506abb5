// `npm run format` generates this file from src/.
/// <reference lib="esnext.disposable" />
import { GraphInfo, Task, ModelMetadata, BackendDescriptor, KnownDelegate, Accelerator, Settings, ModelHeaders, TensorInfo, ModelSource } from './shared/arrays.js';
export { AscendOptions, BackendName, BackendOptions, BoxMetadata, ChannelQuantization, Config, Context, DType, Delegate, Delegation, DeviceAipp, DeviceInfo, ErrorCode, Frames, Frequency, ImageMetadata, InvokeOptions, Layout, LoadPlan, LoadSettings, MindSporeOptions, MnnOptions, Model, ModelFile, ModelKey, ModelOptions, NamedDelegate, NcnnOptions, NnrtDelegateOptions, NnrtOptions, OmHeader, OnnxOptions, OpenVinoOptions, PaddleLiteOptions, PaddleOptions, Precision, Preprocessor, QnnOptions, Quantization, RemoteOptions, RknnOptions, ScoreCalibration, ScoreMetadata, Signature, SnpeOptions, TenonError, TensorData, TensorDeclaration, TensorSignature, TfliteOptions, TnnOptions, TypedArray, encryptModel } from './shared/arrays.js';
export { Batching, ConfigItem, ManagerConfig, ManagerOpenOptions, ModelDescription, ServingOptions, TensorDescription, TensorParameter } from './shared/model.js';
export { Aipp, ApplyOptions, Box, Point } from './shared/aipp.js';
export { AippItem, AippOptions, Crop, CscMatrix, CscPreset, FrameFormat } from './shared/options.js';
import { OpenOptions } from './shared/client.js';
export { Binding, ConnectOptions, Feed, Feeds, FeedsOf, Interpreter, Results, ResultsOf, RunOptions, Trial, TuneOptions, Tuning, TypedInterpreter, Value } from './shared/client.js';
import { NativePlacement } from './shared/runner.js';
import { DownloadOptions } from './shared/tensor.js';
export { Progress, Tensor, TensorJson, TensorKey, TensorOf, TensorOptions } from './shared/tensor.js';
export { Placement } from './shared/runner2.js';
export { InputOptions, Latency, Listener, Log, LogLevel, LogRecord, ManagedModel, ModelManager, ModelStatistics, ProcessDone, ProcessOptions, RequestInfo, TensorDimension, log } from './shared/manager.js';

/** Returns up to `length` bytes of a file. */
type ReadAt = (offset: number, length: number) => Uint8Array;

/** What one source says of a model. A field that is undefined says nothing. */
type Statement = Partial<ModelMetadata>;
/** A model's first file, with the graph that its backend found in it. */
interface ModelFile {
    readonly read: ReadAt;
    readonly size: number;
    readonly graph: GraphInfo;
    readonly backend: string;
}
/** Gives what a file says of itself, the most trusted first. What it throws becomes one of the metadata's `problems`. */
type MetadataReader = (file: ModelFile) => Task<Statement[]> | undefined;

/** A file that holds a model's weights, beside the one that holds its structure. */
interface SecondFile {
    readonly extension: string;
    /** One that is "usually" needed may be absent or empty. One that "rarely" is, is only looked for on disk. */
    readonly need: "always" | "usually" | "rarely";
    /** The extension replaces this end of the first file's name. By default it replaces that file's extension. */
    readonly replaces?: RegExp;
    /** This gives its name by that of a first file that has no extension. */
    readonly renamed?: Readonly<Record<string, string>>;
}
/** A kind of file, as the backend that owns it describes it. */
interface FormatDefinition {
    readonly id: string;
    /** It completes "The file is …". */
    readonly title: string;
    /** This recognises a file by up to 256 of its first bytes. A pattern reads them as Latin-1. */
    readonly signature?: RegExp | ((head: Uint8Array) => boolean);
    /** Other files start this way too, so it counts only together with an extension or a named backend. */
    readonly weakSignature?: RegExp;
    /** These are in lower case, each with its dot. */
    readonly extensions?: readonly string[];
    readonly second?: SecondFile;
    /** With no backend named, a later one that reads the format stands in for an earlier that is not installed. */
    readonly takesFirstInstalled?: boolean;
    /** The file is ONNX, which names the other files that it needs. */
    readonly namesItsFiles?: boolean;
    /** The file can look like anything, so every file is taken for one when its backend is named. */
    readonly isOpaque?: boolean;
    /**
     * A folder's model is found by its "extension" by default. "content" also tries the files whose names say nothing,
     * "both" needs the extension and the signature, and "never" passes the format over.
     */
    readonly foundInFolderBy?: "extension" | "content" | "both" | "never";
    /** This names the file that holds the same graph in another form, which a folder's search then passes over. */
    readonly twinOf?: (file: string) => string;
    /** This reads what a file says of itself, whichever backend has loaded it. */
    readonly readMetadata?: MetadataReader;
    /** This gives the files in which a vendor finds the weights by itself. */
    readonly findLooseWeights?: (file: string) => string[];
    /** This names those files from the model's folder, before they are there. A name that ends in "/" is a folder. */
    readonly nameLooseWeights?: (file: string) => string[];
    /** A file that has advice is no model, and the advice says what to do instead. */
    readonly advice?: string;
}

/**
 * The TypeScript half of a backend, for {@link registerBackend}. The fields of a {@link BackendDescriptor} can be given
 * here, or by `descriptor`. docs/writing-a-backend.md is the guide.
 */
interface BackendDefinition<Options = unknown> extends Partial<BackendDescriptor<Options>> {
    /** The value of a config's `backend`, and the key of its options. It has lower-case letters, digits and hyphens. */
    readonly name: string;
    /** The formats for which this is the usual backend, in place of `extensions`, `recognizes` and `weightsExtension`. */
    readonly formats?: readonly FormatDefinition[];
    /** The ids of other backends' formats, such as "onnx". The backend gets such a file only when a config names it. */
    readonly alsoReads?: readonly string[];
    /** A config's `delegates` can name this TFLite delegate. */
    readonly delegate?: KnownDelegate;
    /** Gives the descriptor's fields. Tenon calls it once, when a model or a config first needs the backend. */
    descriptor?(): Partial<BackendDescriptor<Options>>;
    /** The extensions of its models, such as `[".engine"]`. */
    readonly extensions?: readonly string[];
    /** Says whether a file is one of its models, from up to 256 of its first bytes. Built-in formats are tried first. */
    readonly recognizes?: (head: Uint8Array) => boolean;
    /** The extension of a second file that every model has. */
    readonly weightsExtension?: string;
    /**
     * The options that the C half reads: the backend's own keys, and "threads" and "precision" if it takes those. The
     * default `plan` passes them on as text, after "device", and refuses any other.
     */
    readonly options?: readonly string[];
    /**
     * True makes the default `plan` give the C half the files' bytes, even when they are on disk. Otherwise the C half
     * must take either a path or bytes.
     */
    readonly inMemory?: boolean;
}

/** Describes a vendor's external TFLite delegate to {@link registerDelegate}. */
interface DelegateProvider {
    /** A config's `delegates` gives this name to use the delegate. */
    name: string;
    /** This is the library's path, or a bare name for the system's loader. */
    library: string;
    /** With `delegates: "auto"`, a higher rank chooses its nodes first. The default is 0, which is also NNRt's. */
    rank?: number;
    /** The kind of processor that the delegate drives, for `placement`. Tenon cannot find that out by itself. */
    accelerator?: Accelerator;
    /** The default options. A config's own replace those of the same names. */
    options?: Settings;
}
/**
 * Gives an external TFLite delegate a name, so that a config's `delegates` can use it and `"auto"` tries it. The
 * library is not opened until a model needs it. Disposing of the result unregisters the delegate.
 *
 * @throws `INVALID_ARGUMENT` if the name or the library is missing, the name is taken, or a field is unknown or wrong.
 * @example
 * ```ts
 * registerDelegate({ name: "vx", library: "libvx_delegate.so", accelerator: "npu" });
 * await using model = await Interpreter.open("model.tflite", { delegates: ["vx"] });
 * ```
 */
declare function registerDelegate(provider: DelegateProvider): Disposable;

/** What `getModelInfo` finds. */
interface ModelInfo extends ModelHeaders {
    /** The file's name without its extension, unless a header gives a name. */
    readonly name: string;
    /** The format's id, such as "onnx" or "tflite". */
    readonly format: string;
    readonly backend: NativePlacement["backend"];
    /** The number of bytes in all of its files. */
    readonly size: number;
    /** Whether `tenon encrypt` wrote it. */
    readonly encrypted: boolean;
    /** This, `outputs` and `graphs` are empty for a file of which only the header is read. */
    readonly inputs: readonly TensorInfo[];
    readonly outputs: readonly TensorInfo[];
    readonly graphs: readonly GraphInfo[];
    readonly metadata: ModelMetadata;
}

/**
 * Describes a model, which it loads and then closes. Of an Ascend `.om` file it reads only the header, into `om`, and
 * so needs no device.
 *
 * @throws `INVALID_MODEL` if the model is missing or damaged.
 * @throws Whatever `Interpreter.open` throws.
 * @example
 * ```ts
 * const { format, inputs, metadata } = await getModelInfo("model.onnx");
 * ```
 */
declare function getModelInfo(source: ModelSource, options?: OpenOptions): Promise<ModelInfo>;
/**
 * Adds a backend, for this thread. `Interpreter.open` then opens its files as it does any others. See
 * docs/writing-a-backend.md.
 *
 * @throws `INVALID_ARGUMENT` if the definition is wrong, or its name is taken.
 * @example
 * ```ts
 * registerBackend({ name: "acme", module: "./acme.so", libraries: ["libacme.so"], extensions: [".acme"] });
 * ```
 */
declare function registerBackend<Options>(backend: BackendDefinition<Options> & {
    readonly module: string;
}): void;

/**
 * Gives the path of a file from Hugging Face, which it downloads unless the cache has it. If the file is a model, its
 * weights and configs come too.
 *
 * These variables apply to every `hf://` name:
 *
 * | Variable | Meaning |
 * | --- | --- |
 * | `HF_TOKEN` | For a private or gated model. The default is the token that `hf auth login` saved |
 * | `HF_ENDPOINT` | A mirror's URL |
 * | `HF_HUB_OFFLINE=1` | Use only the cache |
 * | `HF_HOME`, `HF_HUB_CACHE` | Move the cache from `~/.cache/huggingface/hub` |
 * | `HF_HUB_ETAG_TIMEOUT` | Seconds to wait for an answer: 30, or 3 if the model is cached |
 * | `HF_HUB_DOWNLOAD_TIMEOUT` | Seconds of silence that end a download: 30 |
 * | `HF_HUB_DISABLE_PROGRESS_BARS=1` | Hide the commands' progress bar |
 *
 * A full commit id needs no request once it is cached, and a `Model` keeps to the commit that it first opened. Weights
 * that Paddle or MindSpore keeps in many files are not fetched.
 *
 * @throws `INVALID_ARGUMENT` unless the name has the form `hf://OWNER/NAME/FILE`.
 * @throws `INVALID_MODEL` if the repository has no such file.
 * @throws `UNAUTHORIZED` if Hugging Face refuses access.
 * @throws `UNAVAILABLE` if Hugging Face cannot be reached, and the file is not cached.
 * @example
 * ```ts
 * const path = await downloadFile("hf://Xenova/all-MiniLM-L6-v2/tokenizer.json");
 * ```
 */
declare function downloadFile(name: string | URL, options?: DownloadOptions): Promise<string>;

/** Tenon's version. */
declare const version: string;

export { Accelerator, BackendDescriptor, DownloadOptions, GraphInfo, ModelHeaders, ModelMetadata, ModelSource, OpenOptions, TensorInfo, downloadFile, getModelInfo, registerBackend, registerDelegate, version };
export type { BackendDefinition, DelegateProvider, FormatDefinition, ModelInfo };
