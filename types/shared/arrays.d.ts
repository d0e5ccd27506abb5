// `npm run format` generates this file from src/.
/// <reference lib="esnext.disposable" />
/** What went wrong. docs/errors.md explains each code. Codes keep their meaning, and a release may add more. */
type ErrorCode = "INVALID_ARGUMENT" | "INVALID_MODEL" | "INVALID_KEY" | "INVALID_STATE" | "UNSUPPORTED" | "BACKEND_NOT_FOUND" | "BACKEND_FAILED" | "INSTALL_FAILED" | "SHIM_UNAVAILABLE" | "CLOSED" | "BUSY" | "QUEUE_FULL" | "SUPERSEDED" | "TIMEOUT" | "SERVICE_DIED" | "LIMIT_EXCEEDED" | "OUT_OF_MEMORY" | "UNAUTHORIZED" | "UNAVAILABLE" | "INVALID_RESPONSE";
/**
 * Every error that Tenon throws, apart from an abort signal's own reason. Its message never has a URL's credentials.
 *
 * @example
 * ```ts
 * try {
 *   await model.run({ image }, { timeout: 100 });
 * } catch (error) {
 *   if (!(error instanceof TenonError && error.code === "TIMEOUT")) throw error;
 * }
 * ```
 */
declare class TenonError extends Error {
    readonly name: string;
    /** Test this, and not the message, which may change. */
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
/** The type of a tensor's elements. A model gets strings as UTF-8, NULs included, and any `bool` byte but 0 as true. */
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
/**
 * The order of the data in a tensor of pictures: batch (N), channels (C), height (H) and width (W).
 *
 * NC4HW4 has the shape of NCHW. Its data is ordered `[n][⌈c/4⌉][h][w][4]`, and spare channels are zeros.
 */
type Layout = (typeof LAYOUTS)[number];

/** How integers stand for real values: real = (stored − zeroPoint) × scale. */
interface Quantization {
    readonly scale: number;
    readonly zeroPoint: number;
}
/** A quantization for each index along one axis. */
interface ChannelQuantization {
    readonly axis: number;
    readonly channels: readonly Quantization[];
}

/**
 * An AIPP that was compiled into a model, and that the device performs.
 *
 * A dynamic one takes an Aipp that does not resize, pads only with 0, and keeps to the limits of `strict`. Some chips
 * pad only up to a width of 1,080. Only the batch of a model with an AIPP can be dynamic.
 *
 * For a static one, an Aipp can first resize the frames on the CPU. If the model takes NV12, give that Aipp
 * `csc: { to: "NV12" }`, with the model's `standard` if the frames are RGB.
 */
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
    /** Its place among the inputs or the outputs. */
    readonly index: number;
    readonly name: string;
    /** Its other names, which feeds and results take too. */
    readonly aliases?: readonly string[];
    /** The stored type. For a sequence or a map, this is the type of its innermost values. */
    readonly dtype: DType;
    /** An open axis, which takes any size, is -1. This is undefined if the file stores no shape. */
    readonly shape?: readonly number[];
    /** The name of each axis, if any has one. An axis with no name has "". */
    readonly dimNames?: readonly string[];
    /** The layout, if the file states one or a Model declares one. */
    readonly layout?: Layout;
    /** This is present if the stored integers stand for real values. */
    readonly quantization?: Quantization;
    /** This is present, in place of `quantization`, if each channel has its own. */
    readonly channelQuantization?: ChannelQuantization;
    /** This is present for a value that is not a tensor. */
    readonly kind?: "sequence" | "map";
    /** The type of the keys, for a map or a sequence of maps. */
    readonly keyDtype?: DType;
    /** If so, an input may be left out, or an output may be null. */
    readonly optional?: true;
    /** The sizes that an input's first axis was compiled for, in rising order. */
    readonly batchSteps?: readonly number[];
    /** The conversion of frames that was compiled into the model for this input. */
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
    /** Whether coordinates are fractions of the input's size. It is absent for YOLO's exports, which do not say. */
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
/**
 * What a file, or a config beside it, says of the model. A field that nothing gives is absent.
 *
 * The file wins over a config. In a folder of several models, a config counts only for one that is named `model…` or
 * `openvino_model…`, and a variant such as `cats_int8.onnx` is not another model. Under Deno's or Node's permissions,
 * Tenon reads only the configs that it is already allowed to. A part can have 8,000,000 bytes and 1,000,000 labels.
 */
interface ModelMetadata {
    readonly name?: string;
    readonly author?: string;
    readonly license?: string;
    readonly producer?: string;
    readonly domain?: string;
    readonly description?: string;
    readonly version?: string;
    /** "classify", "detect", "segment" (a mask for each box), "semantic", "pose", "obb", or the file's own word. */
    readonly task?: string;
    /** The classes' names, by number. */
    readonly labels?: readonly string[];
    readonly image?: ImageMetadata;
    readonly boxes?: BoxMetadata;
    readonly scores?: ScoreMetadata;
    /** Says why each damaged or oversized part could not be read. The model itself still runs. */
    readonly problems?: readonly string[];
    /** The author's own entries. Ultralytics' keys are here in every format, as Python writes their values. */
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

/**
 * A path, a `file:`, `http:` or `https:` URL, `hf://OWNER/NAME[@REVISION]/FILE`, or the file's bytes.
 *
 * The path may be a folder that has one model in it, or one level down. A URL's `user:password@` is sent as Basic
 * authentication, and does not follow a redirect to another origin. No message shows a URL's password or query.
 */
type ModelFile = string | URL | ArrayBufferLike | ArrayBufferView;
/** What a call takes as a model: one file, a structure file and its weights, or a Model. See docs/models.md. */
type ModelSource = ModelFile | readonly [ModelFile, ModelFile] | Model;
/** What an input or output must be. Every run must obey it, and one that contradicts the file fails the load. */
interface TensorDeclaration {
    /** Narrows the file's shape, or gives one if the file has none. -1 leaves an axis as the file has it. */
    readonly shape?: readonly number[];
    readonly dtype?: DType;
    /** The layout, for a format that stores none. A feed that is marked with another layout is then converted. */
    readonly layout?: "NCHW" | "NHWC";
}
/** Tensors are declared by name, or all of them in the model's order. */
type TensorDeclarations = readonly TensorDeclaration[] | Readonly<Record<string, TensorDeclaration>>;
/** Options of a `Model`. */
interface ModelOptions {
    /** Declares inputs by name, or all of them in an array. */
    inputs?: TensorDeclarations;
    /** Declares outputs in the same way. */
    outputs?: TensorDeclarations;
    /** The files that the model refers to, by the names that it uses. Those beside a model on disk need no entry. */
    externalData?: Readonly<Record<string, ModelFile>>;
    /**
     * Each load checks the model against this digest, in hexadecimal, and throws `INVALID_MODEL` if it differs. A model
     * of several files needs a digest for each: the first file, the second, and then any external data in the order of
     * their names.
     */
    sha256?: string | readonly string[];
}
/**
 * A model's files, with declarations, external data or a digest. Making one reads nothing, and it can be opened many
 * times. Paths are made absolute at once. Bytes are not copied, and must not change while an interpreter loads them.
 *
 * @throws `INVALID_ARGUMENT` if the source or an option is malformed.
 * @example
 * ```ts
 * const source = new Model("encoder.onnx", { inputs: { ids: { shape: [1, 128], dtype: "int64" } } });
 * await using model = await Interpreter.open(source);
 * ```
 */
declare class Model {
    #private;
    constructor(source: ModelFile | readonly [ModelFile, ModelFile], options?: ModelOptions);
    /** The absolute path of the only file, or of the structure file. It is undefined for bytes or a download. */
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
/** The arithmetic that a model's float32 parts are computed in. Its inputs and outputs stay float32. */
type Precision = (typeof PRECISIONS$1)[number];
/** Something that a backend's library can run on. For ONNX Runtime, it is an execution provider. */
interface DeviceInfo {
    /** The backend's name for the device, such as "cuda" or "GPU.1". */
    readonly name: string;
    readonly accelerator: Accelerator;
    /** The number that options such as `ascend.device` take. For NNRt, it is the device's place in the list. */
    readonly id: number;
    /** The vendor's own code for the kind of device, such as an `OH_NN_DeviceType`, or 0. */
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
/** How fast a device should run, at the cost of power. Some backends, such as RKNN and Ascend, ignore it. */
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
/** A backend's `plan` gets this: the config, the model's file and the library that was found. */
interface LoadSettings<Options> extends Hints {
    /** The backend's name in messages. */
    readonly title: string;
    readonly accelerator: Accelerator | undefined;
    readonly precision: Precision | undefined;
    /** The number of threads that the config asks for. */
    readonly threads: number | undefined;
    /** How many processors the model may use. A manager divides the process's among a model's instances. */
    readonly processors: number;
    /** The total size of the files in `paths`. */
    readonly modelBytes: number;
    readonly delegates: readonly CheckedDelegate[];
    /** Whether the model has a process of its own. */
    readonly isApart: boolean;
    /** Whether the model was encrypted. If so, nothing that holds its weights may reach a disk. */
    readonly isDecrypted: boolean;
    /** Whether the log takes "info" messages. */
    readonly verbose: boolean;
    /** Whether the config's `state` feeds any output back. */
    readonly feedsBack: boolean;
    /** Whether outputs may be kept for later runs, even if the config feeds none back. */
    readonly keepsValues: boolean;
    /** What `checkOptions` made of the config's entry for this backend. */
    readonly options: Partial<Options>;
    /** The id of the model's format. */
    readonly format: string;
    /** The model's file has a path here, and so has any second file. One that is not on disk has undefined. */
    readonly paths: readonly (string | undefined)[];
    /** Only an ONNX file that is well formed has one. */
    readonly outline: OnnxOutline | undefined;
    /** The path of the vendor's library. */
    readonly library: string;
    /** The version that the C half's `probe` reported. */
    readonly version: string;
    /** The devices that the C half's `probe` reported. */
    readonly devices: readonly DeviceInfo[];
}
/** This much of the settings is known as soon as the library is open. */
type Wish<Options> = Pick<LoadSettings<Options>, "format" | "accelerator" | "precision" | "options" | "library" | "version" | "devices">;
/** One way to load a model. If it fails as UNSUPPORTED, the next is tried. */
interface LoadAttempt {
    readonly device: DeviceInfo;
    /** The C half's `load` gets these. */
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
/** The threads that a vendor starts for a model. */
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
    /** If so, the vendor gets that copy when a file beside the model is a link, as in Hugging Face's cache. */
    readonly refusesLinks?: boolean;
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
/** An input, and the shape that it was fed. */
interface FedInput {
    readonly info: TensorInfo;
    readonly fed: readonly number[];
}
/** A file's first bytes, its size, and its name in messages. */
type FileStart = Pick<Source, "head" | "size" | "label">;
/** A descriptor tells Tenon how to find a backend's library, check its options and files, and load a model. */
interface BackendDescriptor<Options = unknown> {
    /** The backend's name in messages. */
    readonly title: string;
    /** The path of the library that exports `tenon_backend_entry`. A built-in backend needs none. */
    readonly module?: string;
    /** The file names of the vendor's library, which Tenon searches for. */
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
    /** The backend takes a config's `delegates`. */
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
    /** Turns a config into attempts to load the model. It must throw for any setting that it cannot honour. */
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

/** Options that Tenon passes to a vendor as text, without reading them. */
type Settings = Readonly<Record<string, string | number>>;

/**
 * Ways to end a run early. ONNX Runtime, LiteRT and OpenVINO stop after their current operator, and a delegate's part
 * of a model counts as one. Other backends finish the run, and the next run waits for that.
 *
 * An `abort` listener of yours that calls `stopImmediatePropagation` hides the abort from runs under way.
 */
interface InvokeOptions {
    /** Rejects the call with the signal's reason. A synchronous call only checks it first. */
    signal?: AbortSignal;
    /** The call throws `TIMEOUT` after this many milliseconds, which include its time in the queue. */
    timeout?: number;
}

/**
 * The options of Huawei's AscendCL. They go under `ascend` in a config.
 *
 * Tenon also looks for the library under `ASCEND_HOME_PATH`, `ASCEND_TOOLKIT_HOME`, `/usr/local/Ascend` and `~/Ascend`.
 * `placement.version` is the version of AscendCL's interface, and not of CANN.
 *
 * | Compiled with | A run takes |
 * | --- | --- |
 * | `--dynamic_batch_size` | Any batch up to the largest of the input's `batchSteps` |
 * | `--dynamic_image_size` | Those sizes |
 * | `--dynamic_dims` | Those shapes |
 * | -1 or a range in `--input_shape` | Any shape that AscendCL accepts |
 *
 * - If an output does not have a row for each item, only the batch sizes in `batchSteps` run.
 * - With `--dynamic_dims`, give `--input_shape` either all the inputs or just the open ones, in the model's order.
 * - A model computes in the precision that it was compiled with, which is usually float16. If its weights are in other
 *   files, open it by its path.
 * - An output has the original model's name, so `atc`'s `node:0:probs` is `probs`. The inputs that `atc` adds are
 *   hidden. Layouts are those that `atc` was told, which for ONNX is NCHW by default.
 * - Tenon cannot run a file for a Kirin phone, one that Huawei's tools encrypted, a bundle or flow of several models,
 *   or the newer OM2 format.
 * - Tenon calls `aclInit` once and never calls `aclFinalize`. Other code in the process that uses AscendCL must accept
 *   a repeated `aclInit` (code 100002), and must not finalise it while Tenon needs it.
 */
interface AscendOptions {
    /**
     * The id of one of the interpreter's `devices`. The default is 0. A manager's instances take the ids of a list in
     * turn.
     */
    device?: number | readonly number[];
}

declare const KINDS: readonly ["ir", "standard", "tiny", "flow", "lite", "bundle"];
/** What the header of an Ascend .om file says. */
interface OmHeader {
    /** The model's name, which is often only "ge_default". */
    readonly name: string;
    /** The version of the file's format. */
    readonly version: number;
    /**
     * The kind of file, or the header's number for one that has no name here. In a file for a phone, the numbers from 2
     * up mean other things.
     */
    readonly kind: (typeof KINDS)[number] | number;
    /** Whether Huawei's tools encrypted the file. Tenon cannot run such a file. */
    readonly encrypted: boolean;
    readonly generatedOnline: boolean;
    readonly irVersion: number;
    /** The chip, or for a phone the compiler's version; "" if the file does not say. */
    readonly platform: string;
    /** How many models the file holds. Only newer files say. */
    readonly modelCount?: number;
    /** Whether the model has dynamic shapes. Only newer files say. */
    readonly dynamicShape?: boolean;
}

declare const AFFINITIES: {
    none: number;
    big: number;
    little: number;
};
/**
 * The options of MindSpore Lite. They go under `mindspore` in a config.
 *
 * - If the device that you ask for takes no part of a model, the load or the first run is `UNSUPPORTED`.
 * - MindSpore would keep old sizes, so Tenon builds a model again after a failed run, and usually when a shape changes.
 *   That reads a MindIR model with a `_variables` folder from its path again.
 * - A model whose shapes depend on its data, as with `NonZero`, is isolated by default.
 * - MindSpore cannot load a model that lists an output twice, or that takes the `Shape` of fixed-size booleans.
 * - In version 2.0.0, a wrong shape is `BACKEND_FAILED`.
 */
interface MindSporeOptions {
    /** The cores to bind threads to. On Arm the default follows a manager's `frequency`. Otherwise it is "none". */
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
/**
 * The options of MNN's ScheduleConfig and BackendConfig. They go under `mnn` in a config.
 *
 * - MNN's converter writes an open batch as 1, so an input whose first axis is 1 takes any size there.
 * - A run may leave out an input that nothing reads.
 * - Tenon checks shapes and indices, except for indices inside a branch or a loop. It refuses two things that MNN gets
 *   wrong: a negative index in `GatherND`, `GatherElements` or `ScatterElements`, and a `Where` that broadcasts its
 *   last input but not its second.
 * - Separate weights (`model.mnn.weight`) need `/proc`. Tenon cannot notice another model's weights of the same length.
 * - A model that writes to its own parameters, or has linear attention, is `stateful`.
 * - A model is isolated by default if it has control flow, divides integers by its inputs, has indices that cannot be
 *   checked before the run, or uses OpenGL.
 */
interface MnnOptions {
    /** MNN's forward type, which is the device. The default is the first of the config's `accelerator` that starts. */
    forward?: (typeof FORWARDS)[number];
    /** The forward type for the operators that the device lacks. MNN takes only "cpu". */
    backup?: (typeof FORWARDS)[number];
    /** MNN's own hint, which a device may ignore. The default is "high". Give this or the config's `precision`. */
    precision?: keyof typeof PRECISIONS;
    /** MNN's power mode. The default follows a manager's `frequency`, and is otherwise "normal". */
    power?: keyof typeof LEVELS;
    /** MNN's memory mode. The default is "normal". */
    memory?: keyof typeof LEVELS;
    /** The MNNGpuMode bits of a GPU, which choose its tuning and its kind of memory. The default is wide tuning. */
    gpuMode?: number;
}

/**
 * The options of ncnn. They go under `ncnn` in a config.
 *
 * - Tensors are float32, or int32 where a layer such as `Embed` reads integers. A `.param.bin` file has no names, so
 *   its tensors are called `"0"`, `"1"` and so on.
 * - A detector's layer takes only a batch of 1. If it finds nothing, its output has the shape `[1, 0]`.
 * - An attention layer's cache is two inputs and two outputs of `[1, heads, length, width]`. Start with a length of 0,
 *   and feed the outputs back.
 * - A model is isolated by default if it has `ROIAlign`, or a type of layer that only your build of ncnn has.
 * - With `precision: "bfloat16"`, an int8 blob cannot be an output, and a few layers stay in float32.
 * - Tenon cannot notice a `.param` that was cut inside the settings of its last line.
 */
interface NcnnOptions {
    /** The blobs to give as outputs, which may be inner ones. The default is every blob that no layer reads. */
    outputs?: readonly string[];
    /** True accepts a .bin file that is longer than the layers need, as it is after layers were cut from the .param. */
    allowUnusedWeights?: boolean;
    /** False turns off Winograd convolution. */
    winograd?: boolean;
    /** False turns off convolution by matrix product. */
    sgemm?: boolean;
    /** False turns off the layout that interleaves channels for SIMD. */
    packing?: boolean;
    /** The Vulkan device to use with `accelerator: "gpu"`. By default ncnn chooses. */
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
/**
 * The options of OpenHarmony's NNRt, for an offline model. They go under `nnrt` in a config.
 *
 * Tenon also looks for `libneural_network_runtime.so` under `/system/lib64`. Huawei's `HIAI_F` device needs
 * `libhiai_foundation.so` in the same folder. NNRt's own messages go to `hilog`.
 *
 * - Only a device from its maker's own library takes offline models. One from an ordinary (HDI) driver, such as
 *   OpenHarmony's sample for the RK3568, refuses them all.
 * - If a device takes the model only without your settings, the error is `UNSUPPORTED`. If none takes it at all, the
 *   error is `INVALID_MODEL`, whether the file is damaged or is for another device.
 * - An input or output cannot be a scalar or empty. One with no name is called `input0`, `output1` and so on.
 * - NNRt reports no quantisation, so you feed and get integers as they are stored.
 * - A process makes one load or run at a time across all its NNRt models, and none can be interrupted.
 * - Tenon does not use Huawei's `HMS_HiAIOptions` calls, or AIPP on the device.
 */
interface NnrtOptions {
    /** A name that `tenon backends nnrt` lists. By default each device is tried in turn, until one takes the model. */
    device?: string;
    /** How fast the device runs, at the cost of power. The default follows a manager's `frequency`. */
    performanceMode?: keyof typeof PERFORMANCE_MODES$1;
    /** The model's priority among those that this user's processes run on the device. */
    priority?: keyof typeof PRIORITIES;
    /** Settings that the device's maker defines, such as `BandMode`. NNRt does not report one that is ignored. */
    extensions?: Settings;
    /**
     * The most room that an output of dynamic shape is given: 64 MiB by default, and at most 1 GiB. NNRt does not say how
     * much is needed. So a run starts with the size of its largest input, and after a failure tries four times as much.
     */
    maxOutputBytes?: number;
}

/**
 * The options of ONNX Runtime. They go under `onnx` in a config.
 *
 * - Complex, 8-bit float, 4-bit and sparse values work inside a model, but not as its inputs or outputs. String outputs
 *   must be UTF-8.
 * - Before 1.24, a scalar is reported with no shape, so feed it a `Tensor`. Before 1.22, a load cannot be interrupted.
 *   A `Model`'s `externalData` needs 1.18.
 * - If `onnxruntime-node` starts the library first, ONNX Runtime's messages bypass Tenon's log.
 * - From 1.24 (1.31 for WebGPU), a load fails if its provider takes no node.
 * - To keep float32 on TensorRT, and on CUDA with 1.17, Tenon sets `NVIDIA_TF32_OVERRIDE=0` unless you have set it.
 * - Tenon cannot tell a software Vulkan driver from a GPU. WebGPU's warnings go straight to stderr.
 * - A plugin runs on the config's `accelerator`, or else on the first that it has of an NPU, a GPU and the CPU. If
 *   Tenon does not know the plugin, its own `options` decide its precision.
 */
interface OnnxOptions {
    /** How much ONNX Runtime rewrites the graph as it loads. The default is "all". */
    optimization?: "none" | "basic" | "extended" | "layout" | "all";
    /**
     * The execution providers, with the most wanted first, such as `["cuda"]`. All of them must start, and the CPU takes
     * the nodes that they leave. An entry's `options` are the provider's own, and win over `precision`. An entry with a
     * `library` is a plugin, which needs ONNX Runtime 1.22 and runs as part of the process. A process has one plugin for
     * each name.
     */
    providers?: readonly (string | {
        name: string;
        library?: string;
        options?: Settings;
    })[];
    /** Fixed sizes for dynamic dimensions, by name, such as `{ batch: 1 }`. A name that no input has is an error. */
    dimensions?: Readonly<Record<string, number>>;
    /**
     * The paths of libraries of custom operators, which run as part of the process. The library of PyPI's
     * onnxruntime-extensions works as it is, but its first use needs `cc` and `readelf`. In Python,
     * `onnxruntime_extensions.get_library_path()` gives its path.
     */
    customOps?: readonly string[];
    /**
     * True reads external data from its files as it is needed, which loads faster. The files must then not change while
     * the model is open. By default the weights are copied as the model loads.
     */
    mapWeights?: boolean;
    /** False gives memory back after each run, at some cost in speed. */
    arena?: boolean;
    /** False stops ONNX Runtime from planning a run's memory by the previous run of the same shapes. */
    memoryPattern?: boolean;
    /** ONNX Runtime's session configuration entries, such as `{ "session.intra_op.allow_spinning": 0 }`. */
    config?: Settings;
}

/**
 * The options of OpenVINO. They go under `openvino` in a config.
 *
 * - An ONNX model with external data must be on disk. A TFLite model in memory needs a writable temporary folder, and
 *   an encrypted one needs Linux.
 * - `i4` is read as `int8`, `u2` and `u4` as `uint8`, and the 4-bit and 8-bit floats as `float32`. Inputs and outputs
 *   cannot be `u1`, `u3`, `u6` or `dynamic`, and an input of open rank cannot be a scalar.
 * - A model with `ReadValue` is `stateful`, and resizing a fixed dimension resets its state. TFLite's variables are
 *   refused.
 * - A model with open shapes is compiled again after a failed or stopped run. One with an open rank is compiled for
 *   each new shape.
 */
interface OpenVinoOptions {
    /**
     * One of the interpreter's `devices`, such as "GPU.1". The default is the first device of the config's `accelerator`
     * that takes the model.
     */
    device?: string;
    /** What to compile the model for. The default is "latency". */
    performance?: "latency" | "throughput";
    /**
     * True compiles the model for the shapes of its first run, and again whenever they change. Runs are often faster for
     * it. A stateful model refuses it.
     */
    exactShapes?: boolean;
    /** This takes the place of the config's `cacheFolder`. */
    cacheFolder?: string;
    /** Any other properties of the compiled model, by OpenVINO's names. A model takes 63, of which Tenon sets up to 6. */
    properties?: Settings;
}

/**
 * The options of Paddle Inference. They go under `paddle` in a config.
 *
 * - Besides a `.pdiparams`, Tenon finds weights that have a file each, and the older pairs `__model__` with
 *   `__params__` and `model` with `params`.
 * - Inputs and outputs cannot be `int16`, complex or strings, and an input cannot carry sequence lengths (LoD).
 * - A model that writes to one of its weights is `stateful`.
 * - For Paddle and Paddle Lite, Tenon sets `KMP_BLOCKTIME=1` unless you have set it. Their threads would otherwise spin
 *   for 200 ms after each run.
 */
interface PaddleOptions {
    /** False runs the graph as it was saved, with no fusing. */
    optimize?: boolean;
    /** Whether to use oneDNN's faster kernels. By default an x86 CPU does, unless they would get the model wrong. */
    oneDnn?: boolean;
    /** The CUDA device to use with `accelerator: "gpu"`. The default is 0. */
    gpuIndex?: number;
}

declare const POWER_MODES: {
    high: number;
    low: number;
    full: number;
    unbound: number;
};
/**
 * The options of Paddle Lite. They go under `"paddle-lite"` in a config.
 *
 * - On x86, each of the last four sizes of input has its own copy of the weights. If a size depends on an input's
 *   values, every run costs a load.
 * - Version 2.12 has no scalars, so a full reduction gives the shape `[1]`. Tenon refuses the operators that it cannot
 *   run, such as NHWC convolutions and those that need sequence lengths.
 * - With `implementation: "local"`, OpenCL is refused, and all models do their matrix products with the `threads` of
 *   the last one to load.
 */
interface PaddleLiteOptions {
    /**
     * Binds threads to an Arm CPU's big cores ("high"), its little ones ("low") or all ("full"). The default follows a
     * manager's `frequency`, and is otherwise "unbound".
     */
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
/** One of Qualcomm's HTP devices. An entry of an interpreter's `devices` can be given as it is. */
interface QnnDevice {
    id: number;
    /** The default is all of the device's cores. */
    cores?: readonly number[];
}
/**
 * The options of Qualcomm's QNN. They go under `qnn` in a config. An option for the HTP, which is the NPU, also puts
 * the model there.
 *
 * Both `accelerator: "npu"` and `"dsp"` mean the HTP, which on x86-64 is Qualcomm's emulator. A context binary runs on
 * the processor that it was compiled for. A `.dlc` goes to the first of the CPU, the HTP and the GPU that takes it.
 *
 * Tenon also looks for an SDK in `QAIRT_SDK_ROOT`, `QNN_SDK_ROOT`, `/opt/qcom/aistack` and `/opt/qairt`. It puts that
 * SDK's DSP libraries first in `ADSP_LIBRARY_PATH`, and in `DSP_LIBRARY_PATH` if that is set.
 *
 * - A process can use only one SDK, and loads one model at a time.
 * - A `.dlc` needs QNN 2.40, and has run only on 2.47 to 2.51. The emulator leaks about 56 KB each time that it
 *   compiles one.
 * - An input or output cannot be quantised in blocks, or to fewer bits than its type has.
 * - A model `.so`, shared buffers, clocks and the DSP's library path are tested only against doubles.
 */
interface QnnOptions {
    /** The SDK to use, such as "2.47". The default is the highest that is found. */
    version?: string;
    /** A model .so needs true, because it runs as part of the process and so can do anything. */
    allowNativeCode?: boolean;
    /** Sets the HTP's clocks. The default follows a manager's `frequency`, and otherwise leaves them alone. */
    performanceMode?: keyof typeof PERFORMANCE_MODES;
    /** How many microseconds the CPU may take to wake for the HTP's answer. */
    rpcControlLatency?: number;
    /** How many microseconds the CPU polls for the HTP's answer before it sleeps. */
    rpcPollingTime?: number;
    /** The HTP devices and cores to use, from among the interpreter's `devices`. */
    devices?: readonly QnnDevice[];
    /** True keeps tensors in memory that a board's DSP maps once, and not in every run. */
    sharedBuffer?: boolean;
    /** Multiplies the first dimension of every input and output. A run does that many items in turn. */
    batchSize?: number;
    /**
     * The path of an HTP extension file. The other options win over it. Tenon takes only its `devices` and their `cores`,
     * and refuses any other key. A context binary's file may also have `graphs`, which are already compiled in.
     */
    extensionConfig?: string;
}

declare const INPUT_TYPES: readonly ["uint8", "float32", "stored"];
type InputType = (typeof INPUT_TYPES)[number];
/**
 * The options of Rockchip's RKNN. They go under `rknn` in a config.
 *
 * - A 4-D input is NHWC, whatever the original model had. Float16 and quantised outputs arrive as float32, and the NPU
 *   itself computes in float16 at best. `metadata.description` is the toolkit's `custom_string`.
 * - A model that was converted with `dynamic_input` takes the shapes in that list, and needs library 1.5.2. To batch it
 *   in a manager, give its batch sizes as `steps`.
 * - A manager's instances take the NPU's cores in turn, unless you set `cores`. Those of a dynamic model each have
 *   their own weights.
 * - Custom operators cannot be registered, and int4 inputs and outputs are refused.
 * - Tenon cannot notice a truncated file if the toolkit encrypted it, or if its format is newer than version 6.
 * - The 32-bit `librknnmrt.so`, the first generation's `librknn_api.so` and the mainline kernel's `rocket` driver are
 *   not supported.
 */
interface RknnOptions {
    /**
     * The NPU's cores to run on: `[0]`, `[1]`, `[2]`, `[0, 1]`, `[0, 1, 2]` or "all". By default a run takes any that is
     * idle. A core that the chip lacks is refused.
     */
    cores?: readonly number[] | "all";
    /**
     * The type that every input takes, or that of each by name. RKNN applies the model's mean and std to "uint8" and
     * "float32", and nothing to "stored". Indices and bools keep their own type.
     *
     * The default is "uint8" for an input of 1, 3 or 4 channels whose largest mean or std is from 32 to 256. It is also
     * "uint8" for a quantised one with a mean of 0 and a std of 1 that was calibrated on pixels. Any other is "float32".
     *
     * In Rockchip's API, the three are `RKNN_TENSOR_UINT8`, `RKNN_TENSOR_FLOAT32` and `pass_through`.
     */
    inputType?: InputType | Readonly<Record<string, InputType>>;
    /**
     * True uses Rockchip's zero-copy interface or throws, and false never uses it. By default it is used when the NPU can
     * read every input as it comes: pixels for an int8 model, "stored" inputs, and integers. The log says which way was
     * taken, at "info". Either way Tenon copies each tensor, because the NPU's memory is padded.
     */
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
/**
 * The options of Qualcomm's SNPE. They go under `snpe` in a config.
 *
 * Tenon also looks for an SDK in `QAIRT_SDK_ROOT`, `SNPE_ROOT`, `/opt/qcom/aistack` and `/opt/qairt`. It gives a `.dlc`
 * to SNPE unasked if QNN is absent, is older than 2.40 or lacks the device.
 *
 * SNPE calls each of its processors a runtime. The config decides which one has the whole model:
 *
 * | Config | Runtime |
 * | --- | --- |
 * | Nothing | `cpu`. If that refuses a quantised model: `dsp`, `aip` or `gpu`, in that order |
 * | `accelerator: "gpu"` | `gpu`, which stores float16 between layers |
 * | The same, with `precision: "float16"` | `gpu-float16` |
 * | `accelerator: "dsp"` | `dsp`, which is also SNPE's name for the HTP |
 * | `accelerator: "npu"` | `aip` if the chip has one that takes the model, and otherwise `dsp` |
 *
 * - Only `cpu` keeps float32 throughout, so `precision: "float32"` refuses a float32 model on any other runtime.
 * - A quantised tensor is `uint8` or `uint16` on `dsp` and `aip`, and float32 if the CPU or the GPU takes part.
 * - SNPE reports no layouts. Its converters usually make images NHWC, which a `Model` can declare.
 * - A new batch size or picture size costs a load. A tensor whose size depends on the data is refused.
 * - A process can use only one SNPE, and builds one network at a time. SNPE 1.x has no C API, and is not supported.
 * - A graph from `snpe-dlc-graph-prepare` saves time only with the outputs and shapes that it was prepared for.
 * - Tenon has no option for a file's further networks, user-defined operators, signed process domains, the CPU's
 *   fixed-point mode or memory that the DSP maps.
 */
interface SnpeOptions {
    /** The SDK to use, such as "2.29". The default is the highest that is found. */
    version?: string;
    /**
     * The tensors to give, in order, which may be inner ones. The default, "unconsumed", gives every tensor that no layer
     * reads.
     */
    outputs?: readonly string[] | "unconsumed";
    /** The layers whose tensors to give, in place of `outputs`. */
    outputLayers?: readonly string[];
    /**
     * Lets SNPE split the model among these runtimes. Each takes the layers that those before it cannot, and the
     * interpreter's `device` says which were needed. A runtime that contradicts `accelerator` or `precision` is refused.
     *
     * With `["dsp", "cpu"]`, the device's name is `dsp` if the DSP has every layer, `dsp+cpu` if the CPU has any, and
     * `cpu` if no DSP starts. `placement.accelerator` is `cpu` in the last two cases.
     */
    runtimes?: readonly SnpeRuntime[];
    /**
     * Sets the device's clocks. The default is "balanced". A manager's `frequency` of "low" makes it "power-saver", and
     * one of "high" makes it "high-performance".
     */
    performanceProfile?: keyof typeof PROFILES;
}

/**
 * The options of LiteRT. They go under `tflite` in a config. The classic TensorFlow Lite library refuses them.
 *
 * - A file with open shapes or several graphs is prepared at its first run, which therefore takes longer.
 * - A model with variables is `stateful`. When an input's shape changes, TFLite zeroes variable tensors but keeps
 *   resource variables.
 * - A custom or Flex operator is `UNSUPPORTED`, though the file's other signatures still run.
 * - GPUs and NPUs take no strings, empty inputs or shapes that depend on the data, and at most 8 dimensions. An NPU
 *   takes no variable tensors.
 * - Before 2.19 the classic library gives zeros for some per-channel weights, so Tenon refuses those models.
 * - The classic library 2.9 runs only a file's main graph, without XNNPACK. No later one has been tested.
 */
interface TfliteOptions {
    /**
     * The kernels that run on the CPU. The default is "xnnpack". A model on the GPU needs `allowPartial` to take this.
     */
    kernels?: "xnnpack" | "builtin" | "reference";
    /** True lets the CPU take the operators that the GPU lacks. By default such a model is refused. */
    allowPartial?: boolean;
    /**
     * The folder with an NPU vendor's dispatch library and compiler plugin. `accelerator: "npu"` needs it, except on a
     * Coral or with a delegate. On Windows its path must be ASCII.
     */
    npuFolder?: string;
}

/**
 * The options of TNN. They go under `tnn` in a config. Both need `accelerator: "gpu"`.
 *
 * On CUDA, TNN always writes its engine to a file, so Tenon refuses an encrypted model there. Tenon cannot notice a
 * `.tnnmodel` that was cut exactly between two arrays.
 */
interface TnnOptions {
    /** This takes the place of the config's `cacheFolder`. A model with `implementation: "local"` keeps no cache, and logs a warning. */
    cacheFolder?: string;
    /** True tries several kernels as the model loads, and keeps the fastest. */
    tuneKernels?: boolean;
}

/**
 * The options of the delegate "nnrt". The load fails if the device lacks the mode, the priority, float16 or the cache
 * that they ask for.
 *
 * The delegate takes these operators in float32, int8 and uint8:
 *
 * - `CONV_2D`, `DEPTHWISE_CONV_2D`, `FULLY_CONNECTED`, `AVERAGE_POOL_2D`, `MAX_POOL_2D` and `MEAN`.
 * - `LOGISTIC`, `HARD_SWISH`, `RELU`, `RELU6`, `SOFTMAX`, `QUANTIZE` and `DEQUANTIZE`.
 * - `ADD`, `SUB`, `MUL` and `PAD`, which also take int32 and int64.
 * - `CONCATENATION`, `PACK`, `STRIDED_SLICE`, `RESHAPE` and `SHAPE`, which also take int32, int64 and bool.
 *
 * A node stays on the CPU if the device refuses it, or if NNRt has no exact equal of it. For example, weights, axes and
 * paddings must be constants, and a fused activation must be ReLU or ReLU6. Nodes are chosen once, as the model loads,
 * so a run fails if the device refuses its new shape.
 */
interface NnrtDelegateOptions {
    /**
     * A name that `tenon backends nnrt` lists, or "npu" (also "apu"), "gpu" or "cpu". The default is the config's
     * `accelerator`, or else the first of those kinds that is there. A Kirin's "HIAI_F" takes only offline models, so it
     * is never the default.
     */
    device?: string;
    /** How fast the device runs, at the cost of power. The default is the device's own. */
    performanceMode?: "low" | "medium" | "high" | "extreme";
    /** The model's priority on the device. The default is the device's own. */
    priority?: "low" | "medium" | "high";
    /** True lets the device compute float32 operators in float16. */
    float16?: boolean;
    /**
     * NNRt itself keeps compiled partitions here, in place of the config's `cacheFolder`. Tenon neither checks nor
     * removes them.
     */
    cacheFolder?: string;
    /** This starts the names of the model's entries in `cacheFolder`. A hash of each partition and its device follows. */
    cacheToken?: string;
    /** Only this many of each subgraph's largest partitions are delegated. By default all are. */
    maxPartitions?: number;
    /**
     * True compiles once for the dimensions that the file leaves open, within the device's range. By default each new
     * shape is compiled. Beside a delegate that needs fixed shapes, every resize compiles again anyway.
     */
    dynamicDimensions?: boolean;
    /** The path of NNRt's library, or of its folder. No other place is then searched. */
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
/**
 * A config has each backend's own options under that backend's name. They apply only when it runs the model, and an
 * unknown key is an error. A backend of your own adds its entry by declaration merging.
 */
interface BackendOptions extends BuiltInOptions {
}
/** The name of a built-in backend. `tenon backends` says which of them are installed. */
type BackendName = keyof BuiltInOptions;
/** `getModelInfo` reads only the header of these formats' files, and gives it under the format's id. */
interface ModelHeaders {
    readonly om?: OmHeader;
}

/** An entry of a config's `delegates` that gives an external TFLite delegate by its library. */
interface Delegate {
    /** This is the library's path, or a bare name for the system's loader. */
    library: string;
    /** The delegate's own options, which it gets as text. */
    options?: Settings;
    /** True leaves the delegate out, with a warning, if it is absent or does not start. By default that is an error. */
    fallback?: boolean;
}
/** An entry of a config's `delegates` that gives a TFLite delegate by its name. */
interface NamedDelegate {
    /** This is "nnrt", or a name that {@link registerDelegate} added. */
    name: string;
    /** The delegate's own options. They replace those of the same names that it was registered with. */
    options?: NnrtDelegateOptions | Settings;
    /** True leaves the delegate out, with a warning, if it is absent or does not start. By default that is an error. */
    fallback?: boolean;
}
/** What became of one TFLite delegate as the model loaded. An interpreter's `delegates` lists these. */
interface Delegation {
    /** The delegate's registered name, or else its library. */
    readonly name: string;
    /** Why the delegate was left out, if it was. */
    readonly unavailable?: string;
    /** The device that it uses. Only the NNRt delegate reports this. */
    readonly device?: string;
    /**
     * The nodes that it was offered. Each has the `partition` that took it, or else the `reason` that it stayed on the
     * CPU. Only the NNRt delegate reports this.
     */
    readonly nodes?: readonly {
        readonly subgraph: number;
        readonly index: number;
        readonly operator: string;
        readonly partition?: number;
        readonly reason?: string;
    }[];
}

/**
 * A passphrase, or the bytes of a key file: 1 to 4,096 characters or bytes.
 *
 * Text is the same key however an editor saved it. Bytes count as text if they are UTF-8, or UTF-16 with its mark. Text
 * loses its byte-order mark and its trailing white space, and is normalised to NFC. Other bytes are used as they are.
 */
type ModelKey = string | Uint8Array;
/**
 * Gives the bytes of one encrypted file that holds a model, its second file and its external data. A config's `key`
 * opens it. See docs/encryption.md.
 *
 * @throws `INVALID_ARGUMENT` if the key is empty or too long, or the model is encrypted already.
 * @throws `INVALID_MODEL` if one of the model's files is missing.
 * @throws `LIMIT_EXCEEDED` if the result would have more than 4,000,000,000 bytes.
 * @example
 * ```ts
 * const encrypted = await encryptModel("model.onnx", { key });
 * await using model = await Interpreter.open(encrypted, { key });
 * ```
 */
declare function encryptModel(source: ModelSource, options: {
    key: ModelKey;
}): Promise<Uint8Array>;

/** Options of `implementation: "remote"`. */
interface RemoteOptions {
    /**
     * The socket of a `tenon service`, as a path of at most 103 bytes. Without this, the model gets a private service.
     *
     * `true` is the default socket: `tenon.sock` in `XDG_RUNTIME_DIR`, or else `tenon-UID.sock` in the temporary folder.
     */
    socket?: string | true;
    /**
     * The most milliseconds for any one `init`, `load`, run or `close`, after which the interpreter is unusable. There is
     * no limit by default.
     *
     * A run that has timed out gets 1 s to stop in a private service, and 10 s in a shared one. Its process is then
     * killed.
     */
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
 * A model's inputs and outputs by name, as `tenon types MODEL` writes them. See docs/types.md. A model matches its
 * signature even if it has further outputs, or further inputs that are optional. An open axis, on either side,
 * matches any size.
 *
 * @example
 * ```ts
 * const signature = { inputs: { image: { dtype: "float32" } }, outputs: { probs: { dtype: "float32" } } } as const;
 * await using model = await Interpreter.open("model.onnx", { signature });
 * const { probs } = await model.run({ image: pixels });
 * const scores: Float32Array = probs.data;
 * ```
 */
interface Signature {
    readonly inputs: Readonly<Record<string, TensorSignature>>;
    readonly outputs: Readonly<Record<string, TensorSignature>>;
}

declare const IMPLEMENTATIONS: readonly ["local", "isolated", "remote"];
/**
 * How to run a model. Tenon does what each option asks, or the load throws. A backend's own options go under its name,
 * as in `{ onnx: { optimization: "basic" } }`.
 */
interface Config extends BackendOptions {
    /** The backend to use. By default the model's content chooses it, or else the file's extension. */
    backend?: keyof BackendOptions;
    /** The kind of device to run on. The default is the CPU, or the device that the file was compiled for. */
    accelerator?: Accelerator;
    /**
     * The threads for one run, from 1 to 1024. The default depends on the backend, within the usable processors.
     *
     * If the system cannot start that many, the load throws `LIMIT_EXCEEDED`, or by default uses one thread and warns. On
     * `ncnn`, `paddle`, `paddle-lite` and `tnn` a run can throw that too, since each caller gets threads of its own.
     */
    threads?: number;
    /** What a float32 model is computed in. The default is the model's own precision, which "float32" also means. */
    precision?: Precision;
    /**
     * Which process runs the model. See docs/remote.md.
     *
     * - "local" is this process.
     * - "isolated" is a process of its own, which is replaced after a crash, so that the interpreter stays usable.
     * - "remote" is a process of its own or of a shared service. After a crash or a timeout, the interpreter is unusable.
     *
     * The default is "local", or "isolated" where an ordinary run can crash the vendor.
     */
    implementation?: (typeof IMPLEMENTATIONS)[number];
    /** The options of `implementation: "remote"`. */
    remote?: RemoteOptions;
    /** The vendor's library, or its folder. With this, Tenon searches nowhere else. */
    libraryPath?: string;
    /**
     * A folder that keeps compiled models, which speeds up later loads. See docs/models.md.
     *
     * An entry is for one model's contents, library, device, options and processor, and a damaged one is made again. Each
     * load reads the model's files for their digest, and an open model has a copy of its entry on disk. A model that
     * cannot be kept, as on a full disk, still loads.
     *
     * Tenon keeps the last 4 entries for each path and config, and 1,000 in all. It removes an entry that is unused for
     * 30 days, and touches no other file.
     *
     * | Backend | What it keeps |
     * | --- | --- |
     * | `onnx` | What TensorRT, Core ML, MIGraphX, OpenVINO, QNN's HTP or a plugin compiles |
     * | `tflite` | What LiteRT compiles for a GPU or an NPU, and the NNRt delegate's partitions |
     * | `openvino` | The compiled model, on any device |
     * | `qnn` | The context binary, for the HTP or the GPU |
     * | `snpe` | The init cache, for `dsp` and `aip` |
     * | `mnn`, `paddle-lite` | A GPU's kernels, apart from MNN's OpenGL |
     * | `ncnn` | A GPU's kernels, with a release from mid-2026 on |
     * | `tnn` | A GPU's tuning and TensorRT engine, unless `implementation` is `local` |
     * | `mindspore` | NNRt's compiled model, if the shapes are fixed and NNRt takes the model in one part |
     *
     * Only OpenVINO's CPU and QNN's HTP emulator have been run. The other rows follow the vendors' sources.
     */
    cacheFolder?: string;
    /** The graph to run, by name or index, if the file has several. The default is the first. */
    graph?: string | number;
    /**
     * Maps each state input's name to the output that feeds it in the next run. See docs/state.md. The two must be
     * tensors of numbers, with one type and shape. "auto" pairs them by name:
     *
     * - An input that starts with `past` pairs with `present`, as `past_key_values.0.key` does with `present.0.key`.
     * - `h`, `c`, `h0` and `c_0` pair with `hn`, `cn`, `hn` and `c_n`.
     * - Those, and a name with the word `state` or `cache`, pair with the same name plus `N`, or with `new`, `next`,
     *   `out` or `output` joined to either end by `_`. The input's own `in`, `input` or `prev` is dropped first.
     * - A transformer's `hidden_states` never pair.
     *
     * In a fresh state, an open axis with `seq`, `past`, `len` or `time` in its name has the size 0. Any other follows
     * the fed axis of the same name, or the feeds' batch, or the output's fixed size. If an axis beside a length is still
     * unknown, the run throws `INVALID_ARGUMENT`.
     *
     * An input such as `past_key_values.0.encoder.key` keeps its value when a run gives it an empty one, as the merged
     * decoders of speech and translation models need.
     *
     * A model holds two values for each state: the current one, and the one that the next run writes. A cache that
     * grows in place needs only one.
     *
     * A cache grows in place if the model uses `GroupQueryAttention` and the run's attention mask has no zeros. That
     * needs ONNX Runtime 1.20 on the CPU, or 1.31 on WebGPU.
     *
     * From ONNX Runtime 1.23, `webgpu` and `cuda` keep the state on the GPU. They do not if the config has a second
     * provider other than `cpu`, an `ep.` entry in `onnx.config`, or a provider's option for graph capture, streams, an
     * external allocator or its cache.
     */
    state?: "auto" | Readonly<Record<string, string>>;
    /** What `tenon types` wrote for the model. It types the interpreter, and a model that differs fails to load. */
    signature?: Signature;
    /**
     * TFLite's delegates, the most wanted first. The CPU takes the nodes that they leave. "auto" is every delegate that
     * works here, by rank.
     *
     * Other backends ignore "auto". `placement.accelerator` is that of the first delegate in use. A delegate that starts
     * and then fails to compile the model is an error, even with `fallback`.
     */
    delegates?: readonly (Delegate | NamedDelegate | string)[] | "auto";
    /**
     * Each Aipp lets an input take camera frames, in every run and in `setInput`. It serves the input that it names, or
     * else the first. A feed that is not flat bytes still goes in as it is.
     */
    aipp?: Preprocessor | readonly Preprocessor[];
    /** The key of a model that `tenon encrypt` wrote. */
    key?: ModelKey;
    /** The key of a second file that was encrypted by itself. The default is `key`. */
    subKey?: ModelKey;
}
/** What an interpreter was made from. */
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
