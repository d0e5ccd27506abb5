// `npm run format` generates this file from src/.
import { TypedArray, InvokeOptions, Preprocessor, Signature, Config, ErrorCode, TensorSignature, DType, TensorData, Frames, NumericDType, ModelSource, Context, DeviceInfo, Delegation, TensorInfo, GraphInfo, ModelMetadata } from './arrays.js';
import { Tensor, Scalar, TensorKey } from './tensor.js';
import { Placement } from './runner2.js';

/** How far one file's download has come. A file that is in the cache has none. */
interface Progress {
    /** This is its `hf://` name, or its URL without credentials or query. */
    readonly file: string;
    /** This many bytes have come. It starts at 0. */
    readonly loaded: number;
    /** A server may not say how large a file is. Then only the last report has this. */
    readonly total: number | undefined;
}
type OnProgress = (progress: Progress) => void;
/** Options of each call that may download a model. */
interface DownloadOptions {
    /** Rejects the call with its reason. A synchronous call can only check it first. */
    signal?: AbortSignal;
    /** It is called as each file arrives. What it throws is logged. */
    onProgress?: OnProgress;
}

/** Anything that a model takes or gives: mostly a Tensor, else a sequence, a map, or null for an absent optional. */
type Value = Tensor | readonly Value[] | ReadonlyMap<bigint | string, Scalar> | null;

/**
 * The value of one input: a Tensor; a typed array or plain values, where the shape is known; one plain value for a
 * scalar; an array or a Map for a sequence or a map; frames where there is an Aipp; null for an optional input that is left out.
 */
type Feed = Tensor | TypedArray | ArrayBuffer | Scalar | readonly Scalar[] | readonly Feed[] | ReadonlyMap<string | number | bigint, Scalar> | null;
/** Every input: by name, in the order of `inputs`, or in a Map by name or index. */
type Feeds = Readonly<Record<string, Feed>> | readonly Feed[] | ReadonlyMap<TensorKey, Feed>;
/** Options of `run` and `runSync`. */
interface RunOptions extends InvokeOptions {
    /** The outputs to return; all by default. */
    outputs?: readonly TensorKey[];
    /** Tensors to write outputs to, by name. Each must have its output's dtype and shape, in any layout. */
    into?: Readonly<Record<string, Tensor>>;
    /** Passes quantised values as they are stored, for all inputs and outputs or for those listed. */
    native?: boolean | readonly TensorKey[];
    /** The Aipps that convert this run's frames, instead of the config's `aipp` for the same input. */
    aipp?: Preprocessor | readonly Preprocessor[];
}

/** Options of `Interpreter.connect`. */
interface ConnectOptions {
    /** Sent with every request, such as `{ authorization: "Bearer …" }`. */
    headers?: Readonly<Record<string, string>> | Iterable<readonly [string, string]>;
    /** These two limit the connecting only; each run takes its own. */
    signal?: AbortSignal;
    timeout?: number;
    /** What `tenon types` wrote for the model. It types the interpreter, and a model that differs is refused. */
    signature?: Signature;
}

interface Agreement {
    readonly agrees: boolean;
    /** This is the largest difference in the output that agrees least. It is infinite if a shape or a type differs. */
    readonly difference: number;
    readonly output?: string;
}

/** Options of `Interpreter.tune`. */
interface TuneOptions extends DownloadOptions {
    /** Every trial starts from this. A `backend` or a number of `threads` in it is kept, and no other is tried. */
    config?: Config;
    /** False tries no config that is made for the feeds' shapes. Use it if later feeds will have others. */
    fixShapes?: boolean;
    /** An output of floats may differ by this much for each unit of its largest value; 0.001 by default. */
    tolerance?: number;
    /** Each trial is timed for about this long; 0.6 by default. */
    seconds?: number;
}
/** One config that tuning tried. It has a time if it ran and agreed. */
interface Trial extends Partial<Agreement> {
    /** These are the options that the trial added to the config. */
    readonly config: Config;
    /** A run took this many milliseconds. */
    readonly time?: number;
    /** The trial ran this many times as fast as the first, which is the file's own backend with its defaults. */
    readonly speedup?: number;
    /** This says why the model did not load or run. */
    readonly error?: {
        readonly code: ErrorCode;
        readonly message: string;
    };
}
/** What `Interpreter.tune` found. */
interface Tuning {
    /** Give this to `Interpreter.open`. It has no decryption key, so it can be saved. */
    readonly config: Config;
    /** The config was made from this one of `trials`. */
    readonly chosen: Trial;
    readonly trials: readonly Trial[];
}

/** Options of `Interpreter.open`. The signal and the listener serve only that call, and are no part of `context.config`. */
interface OpenOptions extends Config, DownloadOptions {
}

/** An element of this dtype is this kind of plain value in a result's Map. */
type PlainOf<D> = D extends "string" ? string : D extends "bool" ? boolean : D extends "int64" | "uint64" ? bigint : number;
/** Whole numbers also feed 64-bit integers, and 0 and 1 feed a bool. */
type PlainFor<D> = D extends "string" ? string : PlainOf<D> | number;
type TensorFeed<D extends DType> = Tensor<D> | TensorData<D> | readonly PlainFor<D>[] | PlainFor<D>;
type FeedFor<T extends TensorSignature> = (T extends {
    optional: true;
} ? null : never) | (T extends {
    keyDtype: infer Key;
} ? Repeated<T, ReadonlyMap<PlainFor<Key>, PlainFor<T["dtype"]>>> : T extends {
    kind: "sequence";
} ? readonly Tensor<T["dtype"]>[] : TensorFeed<T["dtype"] | (T extends {
    quantized: true;
} ? "float32" : never)>);
type Repeated<T, Item> = T extends {
    kind: "sequence";
} ? Item[] : Item;
/** `Native` is the option `native`. Where that is a list, a quantised output can have either dtype. */
type ResultDType<T extends TensorSignature, Native> = T extends {
    quantized: true;
} ? Native extends true ? T["dtype"] : Native extends false | undefined ? "float32" : T["dtype"] | "float32" : T["dtype"];
type ResultOf<T extends TensorSignature, Native> = (T extends {
    optional: true;
} ? null : never) | Repeated<T, T extends {
    keyDtype: infer Key;
} ? Map<PlainOf<Key>, PlainOf<T["dtype"]>> : Tensor<ResultDType<T, Native>>>;
type InputName<S extends Signature> = keyof S["inputs"] & string;
type OutputName<S extends Signature> = keyof S["outputs"] & string;
/** `Aipp` is the option `aipp`. With one, an input also takes frames. */
type FramesIf<Aipp> = Aipp extends undefined ? never : Frames;
/** Every input of a signature, by name. */
type FeedsOf<S extends Signature, Aipp = undefined> = {
    readonly [Name in InputName<S> as S["inputs"][Name] extends {
        optional: true;
    } ? never : Name]: FeedFor<S["inputs"][Name]> | FramesIf<Aipp>;
} & {
    readonly [Name in InputName<S>]?: FeedFor<S["inputs"][Name]> | FramesIf<Aipp>;
};
/** What a run gives for a signature. */
type ResultsOf<S extends Signature, Names extends OutputName<S> = OutputName<S>, Native = undefined> = {
    [Name in Names]: ResultOf<S["outputs"][Name], Native>;
};
type NativeOption<S extends Signature> = boolean | readonly (InputName<S> | OutputName<S>)[] | undefined;
interface TypedRunOptions<S extends Signature, Names extends OutputName<S>, Native, Aipp> extends Pick<RunOptions, "signal" | "timeout"> {
    outputs?: readonly Names[];
    into?: NoInfer<Partial<ResultsOf<S, Names, Native>>>;
    native?: Native;
    aipp?: Aipp;
}
type AippOption = RunOptions["aipp"];
/**
 * An {@link Interpreter} that was opened with a signature, and so knows its model's names and dtypes.
 * `Attached` is the type of its config's `aipp`.
 */
interface TypedInterpreter<S extends Signature, Attached = undefined> extends Interpreter {
    /** @hidden */
    run(unused: never): never;
    run<Names extends OutputName<S> = OutputName<S>, const Native extends NativeOption<S> = undefined, Aipp extends AippOption = undefined>(feeds: NoInfer<FeedsOf<S, Attached | Aipp>>, options?: TypedRunOptions<S, Names, Native, Aipp>): Promise<NoInfer<ResultsOf<S, Names, Native>>>;
    /** @hidden */
    runSync(unused: never): never;
    runSync<Names extends OutputName<S> = OutputName<S>, const Native extends NativeOption<S> = undefined, Aipp extends AippOption = undefined>(feeds: NoInfer<FeedsOf<S, Attached | Aipp>>, options?: TypedRunOptions<S, Names, Native, Aipp>): NoInfer<ResultsOf<S, Names, Native>>;
    /** @hidden */
    setInput(unused: never): never;
    setInput<Name extends InputName<S>, Aipp extends Preprocessor | undefined = undefined>(name: Name, data: NoInfer<FeedFor<S["inputs"][Name]> | FramesIf<Attached | Aipp>>, options?: {
        native?: boolean;
        aipp?: Aipp;
    }): void;
    /** @hidden */
    getInput(unused: never): never;
    getInput<Name extends InputName<S>>(name: Name): NoInfer<Tensor<S["inputs"][Name]["dtype"]>>;
    resizeInput(name: InputName<S>, shape: readonly number[]): void;
    /** @hidden */
    getOutput(unused: never): never;
    getOutput<Name extends OutputName<S>, Native extends boolean | undefined = undefined>(name: Name, options?: {
        native?: Native;
    }): NoInfer<ResultOf<S["outputs"][Name], Native>>;
}
type TypedConfig<S, Attached> = Omit<OpenOptions, "signature" | "aipp"> & {
    signature?: S;
    aipp?: Attached;
};
/** What `open` gives, by its config's `signature` and `aipp`. A plain `Config` tells no names. */
type Opened<S, Attached> = [S] extends [Signature] ? string extends InputName<S> ? Interpreter : TypedInterpreter<S, Attached> : Interpreter;
/** With no signature an input's dtype is not known, so its view's `set` is left to check the values as it runs. */
type InputView = Tensor<NumericDType> & {
    readonly data: {
        set(values: ArrayLike<number> | ArrayLike<bigint>, offset?: number): void;
    };
};

/** Outputs by name, which the caller owns. A config's `signature` gives them their exact types. */
type Results = Record<string, Tensor>;
/** How an input's or an output's data reaches the vendor's code. */
interface Binding {
    readonly zeroCopy: boolean;
    /** Why it is copied. */
    readonly reason?: string;
}
/**
 * One model, loaded in one backend or reached on a server. With "tenon/client" alone it can only be reached.
 *
 * @example
 * await using model = await Interpreter.open("model.onnx");
 * const { probs } = await model.run({ image: Tensor.alloc("float32", [1, 3, 224, 224]) });
 */
declare class Interpreter implements Disposable, AsyncDisposable {
    #private;
    private constructor();
    /** Loads a model off the event loop. It first downloads one that is at a URL, or named as `hf://OWNER/NAME/FILE`. */
    static open<const S extends Signature | undefined = undefined, A extends AippOption = undefined>(source: ModelSource, config?: TypedConfig<S, A>): Promise<Opened<S, A>>;
    /** The same as `open`, blocking. It cannot download, so a model from Hugging Face must be in the cache. */
    static openSync<const S extends Signature | undefined = undefined, A extends AippOption = undefined>(source: ModelSource, config?: TypedConfig<S, A>): Opened<S, A>;
    /** Reaches a model on a server of the Open Inference Protocol, at a URL such as "http://host/v2/models/NAME". */
    static connect<const S extends Signature | undefined = undefined>(serverUrl: string | URL, options?: Omit<ConnectOptions, "signature"> & {
        signature?: S;
    }): Promise<Opened<S, undefined>>;
    /** Finds the config that runs a model fastest on these feeds, with the same answers. It borrows them until it settles. */
    static tune(source: ModelSource, feeds: Feeds, options?: TuneOptions): Promise<Tuning>;
    /** Checks the arguments and does nothing else, for a caller who wants `init` and `load` as separate steps. */
    static build<const S extends Signature | undefined = undefined, A extends AippOption = undefined>(source: ModelSource, config?: Omit<TypedConfig<S, A>, "signal">): Opened<S, A>;
    /** Chooses the backend and opens its library; `devices` is then known. */
    init(): Promise<void>;
    initSync(): void;
    /** Loads the model, after `init` if that has not been done. */
    load(): Promise<void>;
    loadSync(): void;
    get context(): Context;
    /** What the backend's library can run on. */
    get devices(): readonly DeviceInfo[];
    /** The one of `devices` that has the model. */
    get device(): DeviceInfo;
    /** Which nodes each of the config's delegates took, and why the others stayed. */
    get delegates(): readonly Delegation[];
    get placement(): Placement;
    get inputs(): readonly TensorInfo[];
    get outputs(): readonly TensorInfo[];
    /** Further inputs, which have values in the file. A run may feed them by name. */
    get defaultInputs(): readonly TensorInfo[];
    /** The inputs that the config's `state` feeds. They are not among `inputs`, nor their outputs among `outputs`. */
    get stateInputs(): readonly TensorInfo[];
    /** Whether a run depends on the runs before it: by the config's `state`, TFLite's variables or OpenVINO's ReadValue. */
    get stateful(): boolean;
    /** Every graph in the file. `inputs` and `outputs` are those of the one that the config chose. */
    get graphs(): readonly GraphInfo[];
    get metadata(): ModelMetadata;
    /** True from the moment that `close` is called. */
    get closed(): boolean;
    /**
     * Runs the model off the event loop, after any runs already asked for.
     * Every feed has been read by the time this returns. The tensors of `into` are borrowed until it settles.
     */
    run<R extends {
        [Name in keyof R]: Value;
    } = Results>(feeds: Feeds, options?: RunOptions): Promise<NoInfer<R>>;
    /** The same as `run`, blocking. It throws BUSY while an asynchronous call is pending. */
    runSync<R extends {
        [Name in keyof R]: Value;
    } = Results>(feeds: Feeds, options?: RunOptions): NoInfer<R>;
    /** Makes a stateful model what it was after loading, once the runs already asked for are done. */
    resetState(): Promise<void>;
    /** Gives a copy of one of `stateInputs`, as it is once the runs already asked for are done. */
    getState<T extends Tensor = Tensor>(key: TensorKey): Promise<NoInfer<T>>;
    /** Gives one of `stateInputs` a value, once the runs already asked for are done. It has read it when this returns. */
    setState(key: TensorKey, value: Feed): Promise<void>;
    /** Copies data to a bound input, where it stays whatever `run` does. A Tensor brings its own shape, and frames are converted at once. */
    setInput(key: TensorKey, data: Feed, options?: {
        native?: boolean;
        aipp?: Preprocessor;
    }): void;
    /** A writable view of a bound input, in its stored type. It is closed when the input changes shape. */
    getInput<T extends Tensor = InputView>(key: TensorKey): NoInfer<T>;
    /**
     * Gives an input a shape: that of its view, and of bare arrays fed to it. A new shape unsets the input.
     * Where the backend can, this also changes dimensions that the file fixes.
     */
    resizeInput(key: TensorKey, shape: readonly number[]): void;
    /** Runs the model on the bound inputs, off the event loop. */
    invoke(options?: InvokeOptions): Promise<void>;
    /** The same as `invoke`, blocking: the fastest way to run a model. */
    invokeSync(options?: InvokeOptions): void;
    /** A view of an output of the last invoke. It holds until the next invoke or run; copy what you keep. */
    getOutput<T extends Value = Tensor>(key: TensorKey, options?: {
        native?: boolean;
    }): NoInfer<T>;
    /** Whether the vendor reads the bound input where it is; or, given a tensor, whether it does so in `runSync`. */
    inputBinding(key: TensorKey, tensor?: Tensor): Binding;
    /** Whether the vendor writes the bound output where it is; or, given a tensor for `into`, that. */
    outputBinding(key: TensorKey, tensor?: Tensor): Binding;
    /**
     * Refuses new work at once, rejects what is queued and empties the views. The promise waits for what is
     * running, and rejects if the vendor's clean-up fails; calling this again then retries.
     */
    close(): Promise<void>;
    [Symbol.asyncDispose](): Promise<void>;
    /** Starts closing, and logs a failure. */
    [Symbol.dispose](): void;
}

export { Interpreter };
export type { Binding, ConnectOptions, DownloadOptions, Feed, Feeds, FeedsOf, OpenOptions, Progress, Results, ResultsOf, RunOptions, Trial, TuneOptions, Tuning, TypedInterpreter, Value };
