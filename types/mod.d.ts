// `npm run format` generates this file from src/.
import { GraphInfo, Task, ModelMetadata, BackendDescriptor, KnownDelegate, Accelerator, Settings, ModelHeaders, TensorInfo, ModelSource } from './shared/arrays.js';
export { AscendOptions, BackendName, BackendOptions, BoxMetadata, ChannelQuantization, Config, Context, DType, Delegate, Delegation, DeviceAipp, DeviceInfo, ErrorCode, Frames, Frequency, ImageMetadata, InvokeOptions, Layout, LoadPlan, LoadSettings, MindSporeOptions, MnnOptions, Model, ModelFile, ModelKey, ModelOptions, NamedDelegate, NcnnOptions, NnrtDelegateOptions, NnrtOptions, OmHeader, OnnxOptions, OpenVinoOptions, PaddleLiteOptions, PaddleOptions, Precision, Preprocessor, QnnOptions, Quantization, RemoteOptions, RknnOptions, ScoreCalibration, ScoreMetadata, Signature, SnpeOptions, TenonError, TensorData, TensorDeclaration, TensorSignature, TfliteOptions, TnnOptions, TypedArray, encryptModel } from './shared/arrays.js';
export { Batching, ConfigItem, ManagerConfig, ModelDescription, ServingOptions, TensorDescription, TensorParameter } from './shared/model.js';
export { Aipp, ApplyOptions, Box, Point } from './shared/aipp.js';
export { AippItem, AippOptions, Crop, CscMatrix, CscPreset, FrameFormat } from './shared/options.js';
import { OpenOptions, DownloadOptions } from './shared/client.js';
export { Binding, ConnectOptions, Feed, Feeds, FeedsOf, Interpreter, Progress, Results, ResultsOf, RunOptions, Trial, TuneOptions, Tuning, TypedInterpreter, Value } from './shared/client.js';
import { NativePlacement } from './shared/runner.js';
export { Tensor, TensorJson, TensorKey, TensorOf, TensorOptions } from './shared/tensor.js';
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
    /** A file that has advice is no model, and the advice says what to do instead. */
    readonly advice?: string;
}

/** The TypeScript half of a backend. A descriptor's fields can be given here, or by `descriptor`. */
interface BackendDefinition<Options = unknown> extends Partial<BackendDescriptor<Options>> {
    /** It has lower-case letters, digits and hyphens. It is the value of `backend`, and the key of its options. */
    readonly name: string;
    /** The backend is the usual one for these formats. */
    readonly formats?: readonly FormatDefinition[];
    /** The backend reads the formats that have these ids too, when it is named. */
    readonly alsoReads?: readonly string[];
    /** A config's `delegates` can name this TFLite delegate. */
    readonly delegate?: KnownDelegate;
    /** It is called once, when a model or a config first needs the backend. */
    descriptor?(): Partial<BackendDescriptor<Options>>;
    /** With the next two, this describes a single format, in place of `formats`. An example is [".engine"]. */
    readonly extensions?: readonly string[];
    /** Says whether a file is one of its models, from up to 256 of its first bytes. */
    readonly recognizes?: (head: Uint8Array) => boolean;
    /** Every model has a second file with this extension. */
    readonly weightsExtension?: string;
    /** The default `plan` passes these on: keys of the backend's own, "threads" and "precision". Any other is refused. */
    readonly options?: readonly string[];
    /** The default `plan` gives the C half the files' bytes, even when they are on disk. */
    readonly inMemory?: boolean;
}

/** Another vendor's external delegate, for `registerDelegate`. */
interface DelegateProvider {
    name: string;
    /** This is the library's path, or a bare name for the system's loader. */
    library: string;
    /** With `delegates: "auto"`, the higher chooses its nodes first. By default 0, which is NNRt's. */
    rank?: number;
    /** What it drives, for `placement`. */
    accelerator?: Accelerator;
    /** Defaults, which a config's own replace. */
    options?: Settings;
}
/** Lets a config's `delegates` name it, and `"auto"` try it. Disposing of the result unregisters it. */
declare function registerDelegate(provider: DelegateProvider): Disposable;

/** What `getModelInfo` finds. */
interface ModelInfo extends ModelHeaders {
    /** It is the file's name, unless a header gives one. */
    readonly name: string;
    /** It is an id such as "onnx" or "tflite". */
    readonly format: string;
    readonly backend: NativePlacement["backend"];
    /** All of its files have this many bytes. */
    readonly size: number;
    /** Whether `tenon encrypt` wrote it. */
    readonly encrypted: boolean;
    /** These three are empty for a file of which only the header is read. */
    readonly inputs: readonly TensorInfo[];
    readonly outputs: readonly TensorInfo[];
    readonly graphs: readonly GraphInfo[];
    readonly metadata: ModelMetadata;
}

/** Loads a model for long enough to describe it. Of some formats it reads only the header, which needs no device. */
declare function getModelInfo(source: ModelSource, options?: OpenOptions): Promise<ModelInfo>;
/** Adds a backend, for this thread. Its files are then opened as any others are. */
declare function registerBackend<Options>(backend: BackendDefinition<Options> & {
    readonly module: string;
}): void;

/**
 * Gives the path of a file from Hugging Face, which it fetches unless the cache has it. A model's other files come too.
 * It throws INVALID_MODEL if there is no such file, UNAUTHORIZED if it needs a token, and UNAVAILABLE with no network.
 *
 * @example
 * const path = await downloadFile("hf://Xenova/all-MiniLM-L6-v2/tokenizer.json");
 */
declare function downloadFile(name: string | URL, options?: DownloadOptions): Promise<string>;

/** Tenon's version. */
declare const version: string;

export { Accelerator, BackendDescriptor, DownloadOptions, GraphInfo, ModelHeaders, ModelMetadata, ModelSource, OpenOptions, TensorInfo, downloadFile, getModelInfo, registerBackend, registerDelegate, version };
export type { BackendDefinition, DelegateProvider, FormatDefinition, ModelInfo };
