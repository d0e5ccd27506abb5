// `npm run format` generates this file from src/.
/** What went wrong. Codes keep their meaning across releases; more may be added. */
type ErrorCode = "INVALID_ARGUMENT" | "INVALID_MODEL" | "INVALID_KEY" | "INVALID_STATE" | "UNSUPPORTED" | "BACKEND_NOT_FOUND" | "BACKEND_FAILED" | "INSTALL_FAILED" | "SHIM_UNAVAILABLE" | "CLOSED" | "BUSY" | "QUEUE_FULL" | "SUPERSEDED" | "TIMEOUT" | "SERVICE_DIED" | "LIMIT_EXCEEDED" | "OUT_OF_MEMORY" | "UNAUTHORIZED" | "UNAVAILABLE" | "INVALID_RESPONSE";
/** Every error that Tenon throws, apart from an abort signal's own reason. Its message has no URL's credentials. */
declare class TenonError extends Error {
    readonly name: string;
    readonly code: ErrorCode;
    constructor(code: ErrorCode, message: string, options?: {
        cause?: unknown;
    });
}

interface Step<T> {
    sync(): T;
    async(): Promise<T>;
}
type Task<T> = Generator<Step<unknown>, T, unknown>;

declare const INIT = 0;
declare const LOAD = 1;
declare const RUN = 2;
declare const CLOSE = 3;
declare const CONTROL = 4;
declare const READ_KEPT = 5;
type Operation = typeof INIT | typeof LOAD | typeof RUN | typeof CLOSE | typeof CONTROL | typeof READ_KEPT;

/** A block is zeroed native memory, which a job off the JavaScript thread may use. It lives until `release`. */
declare class Block {
    #private;
    readonly size: number;
    readonly address: number;
    /** A shared one can be given to a service. */
    constructor(size: number, isShared?: boolean);
    /** After release, it is a value that the shim refuses. */
    get handle(): number;
    /** A caller who was given a view may have detached the buffer, or shrunk a mirror; then there is a new one. */
    get buffer(): ArrayBuffer;
    /** Sharing a block again puts new memory at its address, which a mirror does not follow by itself. */
    refresh(): void;
    /** This needs no buffer. Hosts count a large one as their own memory, and stop for a full collection. */
    write(offset: number, bytes: Uint8Array): void;
    /** This gives back the memory of some bytes, which no job may be using. They lose their values. */
    discard(start: number, end: number): void;
    /** This comes before a caller gets a view, which could then outlive this thread. */
    expose(): void;
    /** This empties the views and gives the memory back, once no job holds it. */
    release(): void;
}

type ModelFile$1 = {
    readonly path: string;
} | {
    readonly block: Block;
    readonly size: number;
};
type OpenSession = (backend: string) => Task<Session>;
type OnFinish = (error?: TenonError) => void;
/** It owns the blocks that serve it, and has at most one job at a time. */
interface Session {
    /** If so, a run can use no memory but its blocks, and this thread must not wait for it lightly. */
    readonly isRemote: boolean;
    /** This process has the model. */
    readonly pid: number;
    /** It has lost its process, and all that was kept there, this many times and yet gone on. */
    readonly crashes: number;
    /** Only an isolated session has this: why its process is gone, until the next operation has started another. */
    readonly crash?: TenonError;
    /** An isolated session calls this as its process dies, in the middle of whatever noticed that. */
    onCrash?: () => void;
    /** An isolated session calls this before a new process loads the model again. */
    beforeReload?: () => void;
    /** This says why the session can no longer be used, if that is so. `onFailure` is called as this is set. */
    readonly failure: TenonError | undefined;
    onFailure: (() => void) | undefined;
    createBlock(size: number): Block;
    releaseBlock(block: Block): void;
    /** It sets the variable in the process that has the model. */
    setEnvironment(name: string, value: string): void;
    /** These two are for the next operation. */
    addOption(key: string, value: string): void;
    addFile(name: string, file: ModelFile$1): void;
    /** A session that may have to load the model again needs this first, with every file that the vendor will read. */
    keepFiles?(paths: readonly string[]): Task<void>;
    setSlotTable(graph: number, block: Block, inputCount: number, outputCount: number): void;
    /** This runs the slot table, and blocks. */
    run(): void;
    readOutput(index: number, address: number, size: number): void;
    /** This performs an operation, and returns the records of its reply if it has one. */
    perform<T>(operation: Operation): Task<T[]>;
    /**
     * This starts a job. Unless this throws, `onFinish` is called once: from the event loop, `poll` or `wait`.
     * A run that `isPolled` need not wake the event loop, since the caller promises to poll.
     */
    submit(operation: Operation, onFinish: OnFinish, isPolled?: boolean): void;
    /** This waits for the job for at most a millisecond. It returns true if that is pending, and worth another poll. */
    poll(): boolean;
    /** This blocks until the job, if there is one, has finished. It returns false if the time ran out first. */
    wait(milliseconds: number): boolean;
    /** This asks the job to stop. A remote one that takes longer than `patience` to do so fails the session. */
    interrupt(patience?: number): void;
    /** There must be no job. A model that is still open is closed in the background. */
    release(): void;
    /**
     * This releases the session too, and waits until nothing is left of it. It throws if a service could not release the
     * model.
     */
    end(): Task<void>;
}

/** What is being installed, and for whom. */
interface Target {
    readonly platform: string;
    /** Whether it is for this very machine, and so may be built for its CPU. */
    readonly isForHere: boolean;
    /** Whether to build GPU support, where that is a choice. */
    readonly gpu: boolean;
}
interface Job extends Target {
    /** An empty folder for the result, which must work wherever it is moved to. */
    readonly folder: string;
    /** An empty folder for anything else. */
    readonly scratch: string;
    readonly announce: (message: string) => void;
    /** Whether a package client may draw its progress on stderr. */
    readonly showsProgress: boolean;
    readonly signal: AbortSignal | undefined;
}
interface Package {
    readonly name: string;
    readonly version: string;
    readonly licence: string;
}
/** How to get a vendor's library from its makers' package, which is pinned by version and SHA-256. */
interface Recipe extends Package {
    readonly platforms: readonly string[];
    /** It follows the target's `gpu`. */
    readonly canBuildGpu?: boolean;
    /** It is followed only when a GPU is asked for. */
    readonly isForGpu?: boolean;
    /** The other packages that it fetches. */
    companionsFor?(target: Target): readonly Package[];
    /** Tells builds of one version apart, in their folders' names. */
    variant?(target: Target): string;
    /** Throws, naming every tool that is missing. It runs before anything is downloaded. */
    checkTools?(target: Target): Task<void>;
    make(job: Job): Task<void>;
}

/** The order is that of the shim's tenon_dtype. */
declare const DTYPES: readonly ["float32", "float64", "float16", "bfloat16", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "bool", "string"];
/** The type of a tensor's elements. */
type DType = (typeof DTYPES)[number];
type NumericDType = Exclude<DType, "string">;
/** It is `never` where the program's `lib` has no Float16Array. */
type HostFloat16Array<Memory> = typeof globalThis extends {
    Float16Array: {
        prototype: infer T;
    };
} ? T & {
    readonly buffer: Memory;
} : never;
interface DataByDType<Memory extends ArrayBufferLike> {
    float32: Float32Array<Memory>;
    float64: Float64Array<Memory>;
    float16: HostFloat16Array<Memory> | Uint16Array<Memory>;
    bfloat16: Uint16Array<Memory>;
    int8: Int8Array<Memory>;
    int16: Int16Array<Memory>;
    int32: Int32Array<Memory>;
    int64: BigInt64Array<Memory>;
    uint8: Uint8Array<Memory>;
    uint16: Uint16Array<Memory>;
    uint32: Uint32Array<Memory>;
    uint64: BigUint64Array<Memory>;
    bool: Uint8Array<Memory>;
    string: string[];
}
/** The kind of array that holds a dtype's elements, over this kind of memory. */
type TensorData<D extends DType = DType, Memory extends ArrayBufferLike = ArrayBufferLike> = DataByDType<Memory>[D];
/** Any typed array that can hold a tensor's elements. */
type TypedArray = TensorData<NumericDType> | Uint8ClampedArray;

/** The order is that of the shim's tenon_layout. */
declare const LAYOUTS: readonly ["NCHW", "NHWC", "NC4HW4"];
/** The order of an image tensor's data. NC4HW4 has an NCHW shape, and data [n][⌈c/4⌉][h][w][4] padded with zeros. */
type Layout = (typeof LAYOUTS)[number];

/** Real value = (stored − zeroPoint) × scale. */
interface Quantization {
    readonly scale: number;
    readonly zeroPoint: number;
}
/** A quantization for each index along one axis. */
interface ChannelQuantization {
    readonly axis: number;
    readonly channels: readonly Quantization[];
}

/** An AIPP that was compiled into a model, and that the device performs. */
type DeviceAipp = 
/** The input is the bytes of frames in this format, by Ascend's name, and its shape is theirs. */
{
    readonly mode: "static";
    readonly format: string;
}
/** The input takes frames of at most this many bytes each, with an Aipp. Its shape is what they must become. */
 | {
    readonly mode: "dynamic";
    readonly largestFrame: number;
};
/** One input or output of a model. */
interface TensorInfo {
    readonly index: number;
    readonly name: string;
    /** Its other names, which every call takes too. */
    readonly aliases?: readonly string[];
    /** The stored type; for a sequence or a map, that of its innermost values. */
    readonly dtype: DType;
    /** -1 is dynamic. Undefined where the file stores no shape. */
    readonly shape?: readonly number[];
    /** Present if any dimension has a name; the others have "". */
    readonly dimNames?: readonly string[];
    readonly layout?: Layout;
    readonly quantization?: Quantization;
    /** Present, in place of `quantization`, if each channel has its own. */
    readonly channelQuantization?: ChannelQuantization;
    /** Present if this is not a tensor. */
    readonly kind?: "sequence" | "map";
    /** Present if this is or holds maps. */
    readonly keyDtype?: DType;
    /** Present if an input may be left out, or an output may be null. */
    readonly optional?: true;
    /** The sizes that an input's first axis was compiled for, in rising order. */
    readonly batchSteps?: readonly number[];
    readonly aipp?: DeviceAipp;
}
/** One graph of a model file. */
interface GraphInfo {
    readonly name: string;
    readonly inputs: readonly TensorInfo[];
    readonly outputs: readonly TensorInfo[];
    /** Further inputs, which have values in the file. A run may feed them by name. */
    readonly defaultInputs?: readonly TensorInfo[];
    /** Present if the vendor keeps values from one run to the next. */
    readonly stateful?: true;
}
/** How a model wants its picture. */
interface ImageMetadata {
    /** Names what said how to normalise, such as "the file's TFLite metadata". It is absent if nothing did. */
    readonly source?: string;
    /** The input takes levels from 0 to 255 as its stored values, whatever its quantisation. */
    readonly takesPixels?: true;
    /** A real value is (level − mean) / std. Each has one entry, or one for each channel in the model's order. */
    readonly mean?: readonly number[];
    readonly std?: readonly number[];
    readonly channelOrder?: "RGB" | "BGR";
    readonly width?: number;
    readonly height?: number;
    /** These three are as in an Aipp's `resize`. */
    readonly fit?: "stretch" | "crop" | "letterbox";
    readonly fraction?: number;
    readonly filter?: "bilinear" | "antialias" | "bicubic";
    /** With "stretch", only this fraction of the picture's width and height, about its centre, is stretched. */
    readonly window?: number;
    /** The level of a letterbox's bars. */
    readonly paddingLevel?: number;
}
/** How a detector's outputs are to be read. */
interface BoxMetadata {
    /**
     * "yolov8" is also the table of every later YOLO that leaves suppression to its caller. A row of "rt-detr" has a
     * box's centre and size, and then either a score for each class, or one score and its class.
     */
    readonly layout?: "yolov5" | "yolov8" | "end-to-end" | "rt-detr" | "ssd" | "detection-output";
    /** Whether coordinates are fractions of the input's size. */
    readonly normalized?: boolean;
    /** A pose model gives `count` points for each box. Each has 2 `values`, or 3 with a score. */
    readonly keypoints?: {
        readonly count: number;
        readonly values: number;
    };
    /** The name of each of an SSD's outputs. */
    readonly outputs?: Readonly<Record<"boxes" | "classes" | "scores" | "count", string>>;
    /** Where left, top, right and bottom are among the four numbers of an SSD's box. */
    readonly edgeOrder?: readonly number[];
    readonly minScore?: number;
    readonly iouThreshold?: number;
}
/** A class's true score is scale / (1 + exp(−(slope × transform(score) + offset))). */
interface ScoreCalibration {
    readonly transform: "identity" | "log" | "logit";
    /** A class gets this if it has no curve, or if the model's score is under the curve's `minScore`. */
    readonly defaultScore: number;
    readonly classes: readonly (Readonly<{
        scale: number;
        slope: number;
        offset: number;
        minScore?: number;
    }> | null)[];
}
/** How a model's scores are to be read. */
interface ScoreMetadata {
    /** Several classes can be true at once, so logits take a sigmoid and not a softmax. */
    readonly multiLabel?: true;
    /** A classifier's answers have at least this score. A detector has its own in `boxes`. */
    readonly minScore?: number;
    readonly calibration?: ScoreCalibration;
    /** This one of the model's `problems` means that its scores cannot be taken as they come. */
    readonly problem?: string;
}
/** What a file, or a config beside it, says of the model. A field that nothing gives is absent. */
interface ModelMetadata {
    readonly name?: string;
    readonly author?: string;
    readonly license?: string;
    readonly producer?: string;
    readonly domain?: string;
    readonly description?: string;
    readonly version?: string;
    /** "classify", "detect", "segment" (a mask for each box), "pose", "obb", or the file's own word for another. */
    readonly task?: string;
    /** The classes' names, by number. */
    readonly labels?: readonly string[];
    readonly image?: ImageMetadata;
    readonly boxes?: BoxMetadata;
    readonly scores?: ScoreMetadata;
    /** Says why each damaged or oversized part could not be read. The model itself still runs. */
    readonly problems?: readonly string[];
    /** The author's own entries. */
    readonly custom: Readonly<Record<string, string>>;
}

interface OnnxPort {
    name: string;
    /** ONNX's number for it; 0 for what is not a tensor. */
    elementType: number;
    /** A size, or the name of an open dimension, which may be empty. */
    shape?: (number | string)[];
}
interface OnnxNode {
    op: string;
    domain: string;
    readonly inputs: string[];
    readonly outputs: string[];
    /** These are only their names. */
    readonly attributes: string[];
    /** Whether it is in a function, or in the graph of another node's attribute. */
    readonly isInner: boolean;
}
interface OnnxOutline {
    /** It has these only if they were asked for. */
    nodes?: OnnxNode[];
    graphName: string;
    /** Without those that are weights. */
    inputs: OnnxPort[];
    outputs: OnnxPort[];
    /** The names are spelt as in the model. */
    readonly externalFiles: Set<string>;
    /** Whether any tensor but the main graph's weights is in one of them. */
    hasInnerExternalData: boolean;
    /** The bytes of the largest tensor that is in one of them. */
    largestExternalTensor: number;
    /** Whether any stored tensor or port is in float16. */
    hasFloat16: boolean;
    /** Any stored tensor with 3 or 4 axes may be a convolution's filter. These are the sizes of their second axes. */
    readonly filterChannels: Set<number>;
}

/** A path, a `file:`, `http:` or `https:` URL, `hf://OWNER/NAME[@REVISION]/FILE`, or the file's bytes. */
type ModelFile = string | URL | ArrayBufferLike | ArrayBufferView;
/** One file, or a structure file and a weights file. */
type ModelSource = ModelFile | readonly [ModelFile, ModelFile] | Model;
/** What an input or output must be. In `shape`, -1 leaves a dimension as the file has it. */
interface TensorDeclaration {
    readonly shape?: readonly number[];
    readonly dtype?: DType;
    /** For a format that does not say. A tensor marked with another layout is then converted. */
    readonly layout?: "NCHW" | "NHWC";
}
/** Tensors are declared by name, or all of them in the model's order. */
type TensorDeclarations = readonly TensorDeclaration[] | Readonly<Record<string, TensorDeclaration>>;
/** Options of a `Model`. */
interface ModelOptions {
    inputs?: TensorDeclarations;
    outputs?: TensorDeclarations;
    /** Files that the model refers to, by the names that it uses. Those beside a model on disk are found anyway. */
    externalData?: Readonly<Record<string, ModelFile>>;
    /**
     * Each load checks the files against this, in hexadecimal. A model of several files needs a digest for each: the
     * first, the second, and then any external data in the order of their names.
     */
    sha256?: string | readonly string[];
}
/**
 * A model's files, and what is declared about its inputs and outputs. It reads nothing and holds no resource.
 * Paths are made absolute at once. Bytes are borrowed, and must not change while an interpreter loads them.
 */
declare class Model {
    #private;
    constructor(source: ModelFile | readonly [ModelFile, ModelFile], options?: ModelOptions);
    /** The absolute path of the only file or of the structure file; undefined if it is not on disk. */
    get path(): string | undefined;
    /** The absolute path of the second file of a pair. */
    get weightsPath(): string | undefined;
}

/** A file that exists: on disk, or in pieces in memory. */
interface Source {
    /** Messages call the source this. */
    readonly label: string;
    readonly head: Uint8Array;
    readonly size: number;
    readonly path?: string;
    readonly pieces?: readonly Uint8Array[];
}

interface Candidate {
    /** Why this place is searched. */
    readonly origin: string;
    /** A file, or a bare name for the system's loader. With a problem, it may be a folder. */
    readonly path: string;
    /** Set if it is not worth opening. */
    readonly problem?: string;
    /** This library, which was passed over, must be in the process before the candidate is. */
    readonly loadFirst?: string;
}

interface Runtime {
    readonly library: string;
    readonly origin: string;
    readonly version: string;
    readonly devices: readonly DeviceInfo[];
}

/** One thing that was looked at. */
interface Finding {
    /** Such as "driver" or "/dev/rknpu". */
    readonly subject: string;
    readonly text: string;
    /** Present if this stops models from running, or is likely to. */
    readonly fix?: string;
}
/** With neither a library nor a sign of the vendor's chip, it finds nothing. */
type Inspection = (board: Board, runtime: Runtime | undefined) => Finding[];
/** A machine's files. */
declare class Board {
    #private;
    /** The tests give a folder that stands for "/". */
    constructor(root?: string);
    /** Undefined if it is absent, or cannot be read. */
    read(path: string): string | undefined;
    has(path: string): boolean;
    /** The paths in a folder whose names match. */
    list(folder: string, pattern: RegExp): string[];
    /** Whether this user can open a device node that exists. */
    checkNode(path: string, access?: "read" | "read and write"): Finding;
}

declare const ACCELERATORS: readonly ["cpu", "gpu", "dsp", "npu"];
declare const PRECISIONS$1: readonly ["float32", "float16", "bfloat16"];
/** A kind of processor. */
type Accelerator = (typeof ACCELERATORS)[number];
/** The arithmetic that a model's float32 parts are computed in. */
type Precision = (typeof PRECISIONS$1)[number];
/** Something that a backend's library can run on. For ONNX Runtime, an execution provider in the build. */
interface DeviceInfo {
    readonly name: string;
    readonly accelerator: Accelerator;
    readonly id: number;
    /** The vendor's own code, or 0. */
    readonly type: number;
    /** The ids of its cores, where the vendor gives them. */
    readonly cores: readonly number[];
}
/** Options as a backend's C half reads them. A key may repeat. */
type Pairs = [key: string, value: string][];
/** A TFLite delegate's library, and its options. */
interface CheckedDelegate {
    readonly library: string;
    readonly options: Pairs;
    /** Gives the further options that keep what it compiles in a folder, if it can. */
    readonly cacheIn?: ((folder: string) => Pairs) | undefined;
    /** Whether the load goes on if it does not start. */
    readonly fallback: boolean;
}
/** Finds a delegate's library, and gives its options. It throws BACKEND_NOT_FOUND if it cannot be used here. */
type DelegateLocator = (accelerator: Accelerator | undefined, openSession: OpenSession) => Task<Omit<CheckedDelegate, "fallback">>;
/** A TFLite delegate that a config can name. */
interface KnownDelegate {
    readonly name: string;
    readonly rank: number;
    readonly accelerator?: Accelerator | undefined;
    /** Checks a config's options. */
    configure(options: unknown): DelegateLocator;
}
/** How fast a device should run, at the cost of power. */
type Frequency = "low" | "medium" | "high";
/** What a manager tells a backend. Unlike options, these never make a load fail. */
interface Hints {
    /** The model has this many instances. It is undefined outside a manager. */
    readonly instances?: number;
    /** This says which of them is loading, from 0. */
    readonly instance?: number;
    readonly frequency?: Frequency | undefined;
    /** It is the same for every instance of one model. */
    readonly shareKey?: string | undefined;
}
/** What a plan is made from: the config, the file and the library that was found. */
interface LoadSettings<Options> extends Hints {
    readonly title: string;
    readonly accelerator: Accelerator | undefined;
    readonly precision: Precision | undefined;
    /** The caller asked for this many. */
    readonly threads: number | undefined;
    /** The model may use this many: those that the process may, divided among a manager's instances. */
    readonly processors: number;
    /** This is the size of the files in `paths`. */
    readonly modelBytes: number;
    readonly delegates: readonly CheckedDelegate[];
    /** Whether the model has a process of its own. */
    readonly isApart: boolean;
    /** If so, nothing that holds its weights may reach a disk. */
    readonly isDecrypted: boolean;
    /** Whether the log takes "info" messages. */
    readonly verbose: boolean;
    /** Whether the config's `state` feeds any output back. */
    readonly feedsBack: boolean;
    /** Whether outputs may be kept for later runs, even if the config feeds none back. */
    readonly keepsValues: boolean;
    readonly options: Partial<Options>;
    /** The id of the model's format. */
    readonly format: string;
    /** The model's file has a path here, and so has any second file. One that is not on disk has undefined. */
    readonly paths: readonly (string | undefined)[];
    /** Only an ONNX file that is well formed has one. */
    readonly outline: OnnxOutline | undefined;
    readonly library: string;
    readonly version: string;
    readonly devices: readonly DeviceInfo[];
}
/** This much of the settings is known as soon as the library is open. */
type Wish<Options> = Pick<LoadSettings<Options>, "format" | "accelerator" | "precision" | "options" | "library" | "version" | "devices">;
/** One way to load a model. If it fails as UNSUPPORTED, the next is tried. */
interface LoadAttempt {
    readonly device: DeviceInfo;
    readonly options: Pairs;
    readonly growingCaches?: GrowingCaches | undefined;
    /** The vendor ties the device to the thread that opened it. Only a process of the model's own keeps to one thread. */
    readonly isBoundToThread?: boolean;
    /** These variables are set first, in the process that has the model, and they stay set. */
    readonly environment?: Readonly<Record<string, string>> | undefined;
    /** An attempt has this if the vendor can keep what it compiles. It is used only with a `cacheFolder`. */
    readonly cache?: CacheUse | undefined;
}
/** How a vendor keeps a compiled model. Its key has the model's contents, the library, and the attempt's device and options. */
interface CacheUse {
    /**
     * Gives all the options to load with, in place of the attempt's. `folder` is this model's alone until it closes, and
     * what the vendor writes there is kept. `files` are the checked ones that it starts with, or none. If `model` names
     * one of them, that is loaded in place of all the model's own files.
     */
    use(folder: string, files: readonly string[]): {
        readonly options: Pairs;
        readonly model?: string | undefined;
    };
    /** This is whatever else decides the result. A file's absolute path, here or as an option, stands for its size and time. */
    readonly dependsOn?: readonly string[];
    /** A backend's own option gives this in place of the config's `cacheFolder`. */
    readonly folder?: string | undefined;
}
/** A decoder's caches that the vendor extends in place, when it is given one longer buffer as both past and present. */
interface GrowingCaches {
    /** This input has a column for each token so far, and `tokens` has one for each new token. */
    readonly mask: string;
    readonly tokens: string;
    /** A cache has its tokens along this axis. */
    readonly axis: number;
    /** Each layer has the names of its caches' inputs and outputs. */
    readonly layers: readonly (readonly (readonly [past: string, present: string])[])[];
}
interface ThreadUse {
    /** A run uses at most this many, with the one that calls the vendor. */
    readonly count: number;
    /** Whether each thread that calls the vendor gets its own, as with OpenMP. */
    readonly isPerCaller?: boolean;
}
/** A backend's `plan` returns this: the attempts to load a model, in order, and how its files must arrive. */
interface LoadPlan {
    readonly attempts: readonly LoadAttempt[];
    /** The shim checks that the vendor's threads can start. By default they are as many as the caller asked for. */
    readonly threads?: ThreadUse;
    /** This says for each file whether the C half must get its bytes, even if it is on disk. */
    readonly inMemory?: readonly boolean[];
    /** The first file is copied to disk under this name for the length of the load, whatever `inMemory` says. */
    readonly copyName?: string | undefined;
    /** Whether the C half gets the paths of the files that the model names and that are beside it. */
    readonly takesFilesBeside?: boolean;
    /** Whether the vendor would map some of those files even so. */
    readonly needsPrivateCopy?: boolean;
    /** Whether the vendor was told of another folder for the files that the model names. */
    readonly findsFilesElsewhere?: boolean;
    /** Reads a structure file first. It may replace the file, and adds its options to every attempt. */
    readonly inspect?: (bytes: Uint8Array) => {
        readonly bytes?: Uint8Array;
        readonly options?: Pairs;
    };
}
/** What a file's header says. */
interface Header {
    /** The model's name, or "". */
    readonly name: string;
    readonly fields: object;
    /** `tenon info` prints these in place of the fields. */
    readonly shown: object;
}
interface FedInput {
    readonly info: TensorInfo;
    readonly fed: readonly number[];
}
type FileStart = Pick<Source, "head" | "size" | "label">;
/** A descriptor tells Tenon how to find a backend's library, check its options and files, and load a model. */
interface BackendDescriptor<Options = unknown> {
    /** Messages call the backend this. */
    readonly title: string;
    /** This library exports `tenon_backend_entry`. A built-in backend's is built from its folder in shim/backends. */
    readonly module?: string;
    /** The system's loader is asked for these files. */
    readonly libraries: readonly string[];
    /** It matches the file name of the vendor's library, in any version. */
    readonly libraryPattern: RegExp;
    /** Gives the folders under a node_modules folder that may hold the library. */
    installedFolders?(): readonly string[];
    /** Gives the folders where the vendor's own installers put the library. */
    sdkFolders?(): readonly string[];
    /** Changes the order of the libraries found, or rules some out. */
    arrange?(candidates: Iterable<Candidate>, options: Partial<Options>): Iterable<Candidate>;
    /** Gives the variables to set before this library loads. */
    environment?(library: string): Readonly<Record<string, string>>;
    /** Gives the ways to install the library, the default first. */
    recipes?(): readonly Recipe[];
    /** Opening a model follows the first recipe by itself, if no library is found. */
    readonly installsOnFirstUse?: boolean;
    /** The vendor can use arrays with neither our alignment nor spare bytes behind them. */
    readonly takesAnyMemory?: boolean;
    readonly takesDelegates?: boolean;
    /** The C half takes the files that a model names, after the model's own. */
    readonly takesExternalData?: boolean;
    /** The vendor can crash on any model, so by default each gets a process of its own. */
    readonly isFragile?: boolean;
    /** Checks and copies the part of a config that has this backend's name. */
    checkOptions(value: unknown): Options;
    /** Throws for a file that its first bytes and its size rule out, before any library is looked for. */
    checkFile?(file: FileStart): void;
    /** Throws UNSUPPORTED if the library that was found cannot do this. The format's next backend is then tried. */
    checkRuntime?(wish: Wish<Options>): void;
    /** Completes what the C half said of a device. */
    describeDevice?(device: DeviceInfo): DeviceInfo;
    /** Turns what the C half said of a port, by `add_property`, into fields of its description. */
    describeProperty?(key: string, value: string): Partial<TensorInfo>;
    /** Does the work on files that its options need before a load, and returns the options to plan with. */
    prepare?(options: Options): Task<Options>;
    /** Throws for whatever the backend cannot honour. */
    plan(settings: LoadSettings<Options>): LoadPlan;
    /** Gives options that make the backend compile for these shapes of its open inputs. Tuning tries them. */
    optionsForShapes?(inputs: readonly FedInput[]): object | undefined;
    /** Says what a vendor's message means, where that is not plain. */
    explain?(message: string, runtime: Pick<LoadSettings<Options>, "library" | "version">): string | undefined;
    /** Whether a failed load's message shows it to be UNSUPPORTED, where only the vendor's printed words tell. */
    meansUnsupported?(message: string): boolean;
    /** With this, `getModelInfo` and `tenon info` do not load the file, and so need no device. */
    readHeader?(file: FileStart): Header;
    /** The backend has never run on its hardware, and the commands say so. */
    readonly isUnproven?: boolean;
    /** `tenon backends` and `tenon verify` print what this finds. */
    readonly inspectBoard?: Inspection;
    /** `tenon verify` sets these options, so that the vendor does nothing to the inputs. */
    readonly withoutPreprocessing?: Partial<Options>;
}

/** Options that go to a vendor as they are, as text. */
type Settings = Readonly<Record<string, string | number>>;

/** Options of `invoke` and `invokeSync`. Either one stops the backend too, between two operators. */
interface InvokeOptions {
    /** Rejects the call with its reason. A synchronous call can only check it first. */
    signal?: AbortSignal;
    /** Milliseconds from the call, time in the queue included. */
    timeout?: number;
}

/** AscendCL's own options. */
interface AscendOptions {
    /** The id of the device to run on; 0 by default. A manager's instances take those of a list in turn. */
    device?: number | readonly number[];
}

declare const KINDS: readonly ["ir", "standard", "tiny", "flow", "lite", "bundle"];
/** What an .om file's header says. */
interface OmHeader {
    /** Often only "ge_default". */
    readonly name: string;
    readonly version: number;
    /** The header's number, if it is not one of these. A phone's numbers from 2 up mean other things. */
    readonly kind: (typeof KINDS)[number] | number;
    /** By Huawei's tools, which only the device can undo. */
    readonly encrypted: boolean;
    readonly generatedOnline: boolean;
    readonly irVersion: number;
    /** The chip, or for a phone the compiler's version; "" if the file does not say. */
    readonly platform: string;
    /** These two are in newer files only. */
    readonly modelCount?: number;
    readonly dynamicShape?: boolean;
}

declare const AFFINITIES: {
    none: number;
    big: number;
    little: number;
};
/** MindSpore Lite's own options. */
interface MindSporeOptions {
    /** Which cores to bind threads to; "none" by default. */
    affinity?: keyof typeof AFFINITIES;
}

declare const FORWARDS: readonly ["cpu", "cuda", "metal", "opencl", "vulkan", "opengl", "nn"];
declare const LEVELS: {
    normal: number;
    high: number;
    low: number;
};
declare const PRECISIONS: {
    normal: number;
    high: number;
    low: number;
    "low-bf16": number;
};
/** MNN's own options: those of its ScheduleConfig and BackendConfig. */
interface MnnOptions {
    /** The forward type. By default the accelerator's first that starts. */
    forward?: (typeof FORWARDS)[number];
    /** The forward type for operators that the first lacks. MNN takes only "cpu". */
    backup?: (typeof FORWARDS)[number];
    /** MNN's hint, which a device may ignore; instead of the common `precision`. "high" by default. */
    precision?: keyof typeof PRECISIONS;
    power?: keyof typeof LEVELS;
    memory?: keyof typeof LEVELS;
    /** A GPU's MNNGpuMode bits, for tuning and the kind of memory. */
    gpuMode?: number;
}

/** ncnn's own options. */
interface NcnnOptions {
    /** The blobs to give as outputs, inner ones included. By default, those that no layer reads. */
    outputs?: readonly string[];
    /** Takes a .bin file that is longer than the layers need, as one is after layers were cut from the .param. */
    allowUnusedWeights?: boolean;
    /** Each of these three turns a way to compute on or off; all are on by default. */
    winograd?: boolean;
    sgemm?: boolean;
    packing?: boolean;
    /** Which Vulkan device is the GPU; by default ncnn's choice. */
    gpuIndex?: number;
}

declare const PERFORMANCE_MODES$1: {
    low: number;
    medium: number;
    high: number;
    extreme: number;
};
declare const PRIORITIES: {
    low: number;
    medium: number;
    high: number;
};
/** NNRt's own options, for an offline model. */
interface NnrtOptions {
    /** A name that `tenon backends` lists. By default, the first device that takes the model. */
    device?: string;
    /** How fast the device runs, at the cost of power. */
    performanceMode?: keyof typeof PERFORMANCE_MODES$1;
    /** Among the models that this user's processes run on the device. */
    priority?: keyof typeof PRIORITIES;
    /** Settings that the device's maker defines, such as `BandMode`. They are passed as text. */
    extensions?: Settings;
    /** The most room that an output of dynamic shape is given; 64 MiB by default. */
    maxOutputBytes?: number;
}

/** ONNX Runtime's own options. */
interface OnnxOptions {
    /** How much the graph is rewritten as it loads; "all" by default. */
    optimization?: "none" | "basic" | "extended" | "layout" | "all";
    /**
     * Execution providers, the most wanted first, such as "cuda". The CPU takes the nodes that they leave.
     * One with a `library` is a plugin, which runs as part of the process.
     */
    providers?: readonly (string | {
        name: string;
        library?: string;
        options?: Settings;
    })[];
    /** Fixed sizes for dynamic dimensions, by name. */
    dimensions?: Readonly<Record<string, number>>;
    /** Libraries of custom operators, such as that of onnxruntime-extensions. They run as part of the process. */
    customOps?: readonly string[];
    /** Reads external data from its files as it is needed, which loads faster. The files must then never change. */
    mapWeights?: boolean;
    /** False gives memory back after each run, at some cost in speed. */
    arena?: boolean;
    memoryPattern?: boolean;
    /** Session configuration entries, such as "session.intra_op.allow_spinning". */
    config?: Settings;
}

/** OpenVINO's own options. */
interface OpenVinoOptions {
    /** One of `devices`, such as "GPU.1". By default the accelerator's first that takes the model. */
    device?: string;
    /** What to compile for; "latency" by default. */
    performance?: "latency" | "throughput";
    /** Compiles for the shapes of the first run, and again whenever they change. Runs are often faster for it. */
    exactShapes?: boolean;
    /** It is used in place of the config's `cacheFolder`. */
    cacheFolder?: string;
    /** Any other properties of the compiled model, by OpenVINO's names. */
    properties?: Settings;
}

/** Paddle Inference's own options. */
interface PaddleOptions {
    /** False runs the graph as it was saved, with no fusing. */
    optimize?: boolean;
    /** Whether to use oneDNN's faster kernels. By default an x86 CPU does, unless they would get the model wrong. */
    oneDnn?: boolean;
    /** Which CUDA device is the GPU; 0 by default. */
    gpuIndex?: number;
}

declare const POWER_MODES: {
    high: number;
    low: number;
    full: number;
    unbound: number;
};
/** Paddle Lite's own options. */
interface PaddleLiteOptions {
    /** Which of an Arm CPU's cores to bind threads to: the big, the little or all. "unbound" by default. */
    powerMode?: keyof typeof POWER_MODES;
}

/**
 * For each mode: whether the clock may scale, the longest sleep in microseconds, and the voltage corner.
 */
declare const PERFORMANCE_MODES: {
    readonly burst: readonly [false, 40, 160];
    readonly "sustained-high-performance": readonly [false, 40, 160];
    readonly "high-performance": readonly [false, 100, 128];
    readonly balanced: readonly [true, 1000, 112];
    readonly "low-balanced": readonly [true, 1000, 96];
    readonly "high-power-saver": readonly [true, 1000, 80];
    readonly "power-saver": readonly [true, 1000, 64];
    readonly "low-power-saver": readonly [true, 1000, 48];
};
interface QnnDevice {
    id: number;
    /** The default is all of the device's cores. */
    cores?: readonly number[];
}
/** QNN's own options. */
interface QnnOptions {
    /** The SDK to use, such as "2.47"; by default the highest that is found. */
    version?: string;
    /** Needed for a model .so, which runs as part of this process and so can do anything. */
    allowNativeCode?: boolean;
    /** The HTP's clocks; by default they are left alone. */
    performanceMode?: keyof typeof PERFORMANCE_MODES;
    /** In microseconds: how long the CPU may take to wake for the HTP's answer, and how long it polls first. */
    rpcControlLatency?: number;
    rpcPollingTime?: number;
    /** The HTP devices and cores to use, from among `devices`. */
    devices?: readonly QnnDevice[];
    /** Keeps tensors in memory that a board's DSP maps once, instead of on every run. */
    sharedBuffer?: boolean;
    /** Multiplies the first dimension of every input and output. A run does that many items in turn. */
    batchSize?: number;
    /** The path of an HTP extension file. What is also given above wins. */
    extensionConfig?: string;
}

declare const INPUT_TYPES: readonly ["uint8", "float32", "stored"];
type InputType = (typeof INPUT_TYPES)[number];
/** RKNN's own options. */
interface RknnOptions {
    /** The NPU's cores to run on: one, [0, 1], [0, 1, 2] or "all". By default any that is idle. */
    cores?: readonly number[] | "all";
    /**
     * What inputs take, all of them or by name. RKNN applies the model's mean and std to "uint8" and "float32", and
     * nothing to "stored". By default "uint8" for an image whose mean, std or calibration is that of pixels, and else "float32".
     */
    inputType?: InputType | Readonly<Record<string, InputType>>;
    /** Whether tensors go through memory that the NPU maps. By default they do where that saves work. */
    zeroCopy?: boolean;
}

declare const PROFILES: {
    burst: number;
    "sustained-high-performance": number;
    "high-performance": number;
    balanced: number;
    "low-balanced": number;
    "high-power-saver": number;
    "power-saver": number;
    "low-power-saver": number;
    "extreme-power-saver": number;
    "system-settings": number;
};
declare const RUNTIMES: readonly ["cpu", "gpu", "gpu-float16", "dsp", "aip"];
type SnpeRuntime = (typeof RUNTIMES)[number];
/** SNPE's own options. */
interface SnpeOptions {
    /** The SDK to use, such as "2.29"; by default the highest that is found. */
    version?: string;
    /** The tensors to give, in order, or "unconsumed", the default, for all that no layer reads. */
    outputs?: readonly string[] | "unconsumed";
    /** This replaces `outputs`, and names the layers whose tensors to give. */
    outputLayers?: readonly string[];
    /** The most wanted first. Each takes the layers that those before it cannot; `device` says which were needed. */
    runtimes?: readonly SnpeRuntime[];
    /** The device's clocks; "balanced" by default. */
    performanceProfile?: keyof typeof PROFILES;
}

/** LiteRT's own options. The classic library takes none of them. */
interface TfliteOptions {
    /** What runs on the CPU; "xnnpack" by default. */
    kernels?: "xnnpack" | "builtin" | "reference";
    /** Lets the CPU take the operators that the GPU lacks. */
    allowPartial?: boolean;
    /** The folder with an NPU vendor's dispatch library and compiler plugin. */
    npuFolder?: string;
}

/** TNN's own options. */
interface TnnOptions {
    /** It is used in place of the config's `cacheFolder`. */
    cacheFolder?: string;
    /** Tries several kernels as the model loads, and keeps the fastest. */
    tuneKernels?: boolean;
}

/** The options of the delegate "nnrt". One that the device lacks fails the load. */
interface NnrtDelegateOptions {
    /** A device's name, or "npu", "gpu" or "cpu". By default the config's accelerator, or else the first of those. */
    device?: string;
    performanceMode?: "low" | "medium" | "high" | "extreme";
    priority?: "low" | "medium" | "high";
    /** Lets the device compute float32 operators in float16. */
    float16?: boolean;
    /** NNRt itself keeps compiled partitions here, in place of the config's `cacheFolder`. */
    cacheFolder?: string;
    /** Starts the names of this model's folders in it. */
    cacheToken?: string;
    /** Only that many of the largest are delegated. */
    maxPartitions?: number;
    /** Compiles once for the dimensions that the file leaves open, instead of again after each resize. */
    dynamicDimensions?: boolean;
    /** NNRt's library, or its folder. Nowhere else is searched. */
    libraryPath?: string;
}

interface BuiltInOptions {
    onnx?: OnnxOptions;
    tflite?: TfliteOptions;
    ncnn?: NcnnOptions;
    mnn?: MnnOptions;
    tnn?: TnnOptions;
    paddle?: PaddleOptions;
    "paddle-lite"?: PaddleLiteOptions;
    mindspore?: MindSporeOptions;
    openvino?: OpenVinoOptions;
    qnn?: QnnOptions;
    snpe?: SnpeOptions;
    rknn?: RknnOptions;
    ascend?: AscendOptions;
    nnrt?: NnrtOptions;
}
/** Each applies when its backend is the one that runs the model. */
interface BackendOptions extends BuiltInOptions {
}
/** A vendor's runtime. `tenon backends` lists those that this version runs. */
type BackendName = keyof BuiltInOptions;
/** `getModelInfo` reads only the header of these formats' files, and gives it under the format's id. */
interface ModelHeaders {
    readonly om?: OmHeader;
}

/** An external TFLite delegate, by its file. */
interface Delegate {
    /** This is the library's path, or a bare name for the system's loader. */
    library: string;
    options?: Settings;
    /** Carries on without it, with a warning, if it cannot be used here. */
    fallback?: boolean;
}
/** "nnrt", or one that `registerDelegate` added. */
interface NamedDelegate {
    name: string;
    options?: NnrtDelegateOptions | Settings;
    fallback?: boolean;
}
/** What became of one TFLite delegate, as the model was loaded. */
interface Delegation {
    /** A delegate goes by its provider's name, or else by its library. */
    readonly name: string;
    /** Why it was left out, if it was. */
    readonly unavailable?: string;
    /** These two are absent for a delegate that gives no report, as other vendors' do not. */
    readonly device?: string;
    /** Those that it was offered. Each has a partition, or else the reason that it stayed. */
    readonly nodes?: readonly {
        readonly subgraph: number;
        readonly index: number;
        readonly operator: string;
        readonly partition?: number;
        readonly reason?: string;
    }[];
}

/** A passphrase, or the bytes of a key file. */
type ModelKey = string | Uint8Array;
/** Makes one encrypted file that holds all of a model's. A config's `key` opens it. */
declare function encryptModel(source: ModelSource, options: {
    key: ModelKey;
}): Promise<Uint8Array>;

/** Options of `implementation: "remote"`. */
interface RemoteOptions {
    /** The socket of a `tenon service`; `true` is its default one. Without this, the model gets a private service. */
    socket?: string | true;
    /** The most milliseconds for any one step or run, after which the interpreter is unusable. No limit by default. */
    timeout?: number;
}

/** One frame, the frames of a batch end to end, or an array of them. */
type Frames = Uint8Array | Uint8ClampedArray | ArrayBuffer | readonly (Uint8Array | Uint8ClampedArray | ArrayBuffer)[];
/** How to prepare a model's input. An `Aipp` is one. */
interface Preprocessor {
    readonly options: object;
}

/** One input or output in a {@link Signature}. Its fields mean what those of a {@link TensorInfo} do. */
interface TensorSignature {
    readonly dtype: DType;
    readonly shape?: readonly number[];
    /** If so, a run takes and gives float32, and `dtype` is what is stored. */
    readonly quantized?: boolean;
    readonly kind?: "sequence" | "map";
    readonly keyDtype?: DType;
    /** If so, an input may be left out, or an output may be null. */
    readonly optional?: boolean;
}
/**
 * A model's inputs and outputs by name, as `tenon types MODEL` writes them.
 * @example
 * const signature = { inputs: { image: { dtype: "float32" } }, outputs: { probs: { dtype: "float32" } } } as const;
 * await using model = await Interpreter.open("model.onnx", { signature });
 */
interface Signature {
    readonly inputs: Readonly<Record<string, TensorSignature>>;
    readonly outputs: Readonly<Record<string, TensorSignature>>;
}

declare const IMPLEMENTATIONS: readonly ["local", "isolated", "remote"];
/** How to run a model. Whatever is named here is used, or loading throws. */
interface Config extends BackendOptions {
    /** The default is chosen from the model's content, and then from its extension. */
    backend?: keyof BackendOptions;
    accelerator?: Accelerator;
    /** For one run. By default the vendor's choice, within the processors that this process may use. */
    threads?: number;
    /** By default the model's own, which "float32" also means. */
    precision?: Precision;
    /**
     * "remote" runs the model in another process, whose crash is then an error here. "local" keeps it in this one.
     * "isolated" is a process of its own that is replaced after a crash, so the interpreter stays usable.
     * By default it is local, or isolated where an ordinary run can crash the vendor.
     */
    implementation?: (typeof IMPLEMENTATIONS)[number];
    remote?: RemoteOptions;
    /** The vendor's library, or its folder. Nowhere else is searched. */
    libraryPath?: string;
    /** Compiled models are kept here, by every backend that can, which speeds up later loads. */
    cacheFolder?: string;
    /** Which graph to run, by name or index, where a file has several; the first by default. */
    graph?: string | number;
    /** Each input's name maps to the output that feeds it in the next run. "auto" pairs them by the usual names. */
    state?: "auto" | Readonly<Record<string, string>>;
    /** What `tenon types` wrote for the model. It types the interpreter, and a file that differs is refused as it loads. */
    signature?: Signature;
    /** For TFLite, the most wanted first. The CPU takes the nodes that they leave. "auto" is all that work here, by rank. */
    delegates?: readonly (Delegate | NamedDelegate | string)[] | "auto";
    /** An Aipp lets an input take frames: the one that it names, or else the first. */
    aipp?: Preprocessor | readonly Preprocessor[];
    /** Opens a model that `tenon encrypt` wrote. */
    key?: ModelKey;
    /** For a second file that was encrypted by itself; `key` by default. */
    subKey?: ModelKey;
}
/** What an interpreter was built from. */
interface Context {
    readonly model: Model;
    /** This copy has no decryption key. */
    readonly config: Readonly<Config>;
}

declare const DTYPE_OF_KIND: {
    readonly Float32Array: "float32";
    readonly Float64Array: "float64";
    readonly Float16Array: "float16";
    readonly Int8Array: "int8";
    readonly Int16Array: "int16";
    readonly Int32Array: "int32";
    readonly BigInt64Array: "int64";
    readonly Uint8Array: "uint8";
    readonly Uint8ClampedArray: "uint8";
    readonly Uint16Array: "uint16";
    readonly Uint32Array: "uint32";
    readonly BigUint64Array: "uint64";
};

export { DTYPE_OF_KIND, Model, TenonError, encryptModel };
export type { Accelerator, AscendOptions, BackendDescriptor, BackendName, BackendOptions, BoxMetadata, ChannelQuantization, Config, Context, DType, Delegate, Delegation, DeviceAipp, DeviceInfo, ErrorCode, Frames, Frequency, GraphInfo, ImageMetadata, InvokeOptions, KnownDelegate, Layout, LoadPlan, LoadSettings, MindSporeOptions, MnnOptions, ModelFile, ModelHeaders, ModelKey, ModelMetadata, ModelOptions, ModelSource, NamedDelegate, NcnnOptions, NnrtDelegateOptions, NnrtOptions, NumericDType, OmHeader, OnnxOptions, OpenVinoOptions, PaddleLiteOptions, PaddleOptions, Precision, Preprocessor, QnnOptions, Quantization, RemoteOptions, RknnOptions, ScoreCalibration, ScoreMetadata, Settings, Signature, SnpeOptions, Task, TensorData, TensorDeclaration, TensorInfo, TensorSignature, TfliteOptions, TnnOptions, TypedArray };
