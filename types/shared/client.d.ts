// `npm run format` generates this file from src/.
/// <reference lib="esnext.disposable" />
import { TypedArray, InvokeOptions, Preprocessor, Signature, Config, ErrorCode, TensorSignature, DType, TensorData, Frames, NumericDType, ModelSource, Context, DeviceInfo, Delegation, TensorInfo, GraphInfo, ModelMetadata } from './arrays.js';
import { Tensor, Scalar, TensorKey, DownloadOptions } from './tensor.js';
import { Placement } from './runner2.js';

/**
 * Anything that a model takes or gives. Most values are Tensors. A sequence is an array of Tensors or of Maps, a map
 * has strings or bigints as its keys, and an absent optional value is null.
 */
type Value = Tensor | readonly Value[] | ReadonlyMap<bigint | string, Scalar> | null;

/**
 * The value of one input. A Tensor is converted if its layout differs from the input's. A feed can also be:
 *
 * - A typed array or a flat array, if the input's shape is known. If only its first axis is open, the array's length
 *   decides that.
 * - A plain value, for a scalar.
 * - An array or a Map, for a sequence or a map.
 * - A frame's bytes, if the input has an Aipp.
 * - null, to leave out an optional input.
 *
 * An input can be empty on `onnx`, LiteRT's CPU, `mnn`, `paddle-lite` and `openvino`. `paddle` and `ncnn` allow that
 * only for a decoder's cache.
 */
type Feed = Tensor | TypedArray | ArrayBuffer | Scalar | readonly Scalar[] | readonly Feed[] | ReadonlyMap<string | number | bigint, Scalar> | null;
/** A feed for each input: in an object by name, in an array in the order of `inputs`, or in a Map by name or index. */
type Feeds = Readonly<Record<string, Feed>> | readonly Feed[] | ReadonlyMap<TensorKey, Feed>;
/** Options of `run` and `runSync`. */
interface RunOptions extends InvokeOptions {
    /** The outputs to return, by name or index. The default is all of them. */
    outputs?: readonly TensorKey[];
    /**
     * Your own tensors to write outputs to, by name. Each needs its output's dtype and shape, in any layout, and may also
     * be a feed. The run uses them until it settles, and a run that fails may have written to them.
     */
    into?: Readonly<Record<string, Tensor>>;
    /**
     * Quantised inputs take float32, and quantised outputs give it. `true` passes the stored integers instead, and a list
     * does so for those names. An index in the list means both that input and that output.
     *
     * An Aipp then fills a quantised input as plain uint8 or int8, unless that would lose part of its normalisation.
     */
    native?: boolean | readonly TensorKey[];
    /** The Aipps that convert this run's frames. Each replaces the config's `aipp` for the same input. */
    aipp?: Preprocessor | readonly Preprocessor[];
}

/** Options of `Interpreter.connect`. */
interface ConnectOptions {
    /** Each request has these headers, such as `{ authorization: "Bearer …" }`. */
    headers?: Readonly<Record<string, string>> | Iterable<readonly [string, string]>;
    /** Aborts the connecting. Each run takes a signal of its own. */
    signal?: AbortSignal;
    /** The most milliseconds for the connecting. Each run takes a timeout of its own. */
    timeout?: number;
    /** What `tenon types` wrote for the model. It types the interpreter, and a model that differs is refused. */
    signature?: Signature;
}

/** Whether a trial gave the outputs of the file's usual backend. */
interface Agreement {
    readonly agrees: boolean;
    /** This is the largest difference in the output that agrees least. It is infinite if a shape or a type differs. */
    readonly difference: number;
    /** The name of the output that agrees least. */
    readonly output?: string;
}

/**
 * Options of `Interpreter.tune`.
 *
 * A quantised output may be four steps off. An output that is neither that nor floats must be equal.
 */
interface TuneOptions extends DownloadOptions {
    /**
     * Every trial starts from this config. If it has a `backend` or `threads`, no other is tried. With a `state`, each
     * run starts from a fresh state, and the state that it leaves is compared too.
     */
    config?: Config;
    /**
     * Whether to try configs that fix the feeds' shapes, with `onnx.dimensions` or `openvino.exactShapes`. Pass false if
     * later feeds will have other shapes. The default is true, but a stateful model's shapes are never fixed.
     */
    fixShapes?: boolean;
    /** An output of floats may differ by this times its largest value. The default is 0.001. */
    tolerance?: number;
    /** How long each trial is timed for. The default is 0.6. */
    seconds?: number;
}
/** One config that tuning tried. It has a time if it ran and agreed. */
interface Trial extends Partial<Agreement> {
    /** These are the options that the trial added to the config. */
    readonly config: Config;
    /** The milliseconds that one run took. */
    readonly time?: number;
    /**
     * How many times as fast the trial ran as the first one, which is the file's usual backend with its defaults. The two
     * take turns, and this is the median of their ratios.
     */
    readonly speedup?: number;
    /** Says why the model did not load or run. A backend that is not installed gives `BACKEND_NOT_FOUND`. */
    readonly error?: {
        readonly code: ErrorCode;
        readonly message: string;
    };
}
/** What `Interpreter.tune` found. */
interface Tuning {
    /** Give this to `Interpreter.open`. It includes your own `config`, apart from any key, and can be saved as JSON. */
    readonly config: Config;
    /** The config was made from this one of `trials`. */
    readonly chosen: Trial;
    /** Every config that was tried, in order. */
    readonly trials: readonly Trial[];
}

/** Options of `Interpreter.open`: a {@link Config}, with a signal and a listener for that call alone. */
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
/** The feeds that a run takes for a signature, by name. */
type FeedsOf<S extends Signature, Aipp = undefined> = {
    readonly [Name in InputName<S> as S["inputs"][Name] extends {
        optional: true;
    } ? never : Name]: FeedFor<S["inputs"][Name]> | FramesIf<Aipp>;
} & {
    readonly [Name in InputName<S>]?: FeedFor<S["inputs"][Name]> | FramesIf<Aipp>;
};
/** The results that a run gives for a signature, by name. */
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
/** One Aipp, a list of them, or undefined. */
type AippOption = RunOptions["aipp"];
/**
 * An {@link Interpreter} that was opened with a signature, and so knows its model's names and dtypes. Its calls take
 * inputs and outputs by name, and not by index. `Attached` is the type of its config's `aipp`.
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
/** This is {@link OpenOptions}, with the types of its `signature` and its `aipp` kept for the interpreter. */
type TypedConfig<S, Attached> = Omit<OpenOptions, "signature" | "aipp"> & {
    signature?: S;
    aipp?: Attached;
};
/** This is a {@link TypedInterpreter} if the config has a signature, and otherwise an {@link Interpreter}. */
type Opened<S, Attached> = [S] extends [Signature] ? string extends InputName<S> ? Interpreter : TypedInterpreter<S, Attached> : Interpreter;
/** This is a Tensor of any numeric dtype, whose `data.set` the compiler lets take numbers or bigints. */
type InputView = Tensor<NumericDType> & {
    readonly data: {
        set(values: ArrayLike<number> | ArrayLike<bigint>, offset?: number): void;
    };
};

/**
 * A run's outputs by name, which are yours to keep. The object has no prototype, so any name is safe. A config's
 * `signature` gives the outputs their exact types.
 */
type Results = Record<string, Tensor>;
/** How an input's or an output's data reaches the vendor's code. */
interface Binding {
    /** Whether the vendor works in the tensor's own memory. */
    readonly zeroCopy: boolean;
    /** Says why the data is copied, if it is. */
    readonly reason?: string;
}
/**
 * One model, loaded in a backend or reached on a server. See docs/interpreter.md. In `tenon/client`, only `connect`
 * makes one.
 *
 * A call that uses the model throws `CLOSED` after `close`, and `INVALID_STATE` before a model from `build` is loaded.
 *
 * @example
 * ```ts
 * await using model = await Interpreter.open("model.onnx");
 * const { probs } = await model.run({ image: Tensor.alloc("float32", [1, 3, 224, 224]) });
 * console.log(probs?.data);
 * ```
 */
declare class Interpreter implements Disposable, AsyncDisposable {
    #private;
    private constructor();
    /**
     * Loads a model off the event loop, after downloading it if need be. The file's content chooses the backend, or else
     * its extension does. Bytes that are given as the source must not change until the promise settles.
     *
     * @throws `INVALID_ARGUMENT` for an unknown option, or a wrong value for one.
     * @throws `INVALID_MODEL` if the model is missing or damaged, or differs from its `sha256` or `signature`.
     * @throws `INVALID_KEY` if the model is encrypted, and the key is missing or wrong.
     * @throws `UNSUPPORTED` if the format, an operator, or something that the config asks for cannot be used here.
     * @throws `BACKEND_NOT_FOUND` if the vendor's library is not installed.
     * @throws `BACKEND_FAILED` if the vendor's library fails.
     * @throws `UNAVAILABLE` if Hugging Face cannot be reached, and the model is not cached.
     * @throws `UNAUTHORIZED` if Hugging Face refuses access.
     * @example
     * ```ts
     * await using model = await Interpreter.open("hf://Xenova/all-MiniLM-L6-v2/onnx/model.onnx", { threads: 2 });
     * console.log(model.inputs);
     * ```
     */
    static open<const S extends Signature | undefined = undefined, A extends AippOption = undefined>(source: ModelSource, config?: TypedConfig<S, A>): Promise<Opened<S, A>>;
    /**
     * Does what `open` does, but blocks the thread.
     *
     * @throws `UNSUPPORTED` if the model would have to be downloaded.
     * @throws Whatever `open` throws.
     * @example
     * ```ts
     * using model = Interpreter.openSync("model.onnx");
     * ```
     */
    static openSync<const S extends Signature | undefined = undefined, A extends AippOption = undefined>(source: ModelSource, config?: TypedConfig<S, A>): Opened<S, A>;
    /**
     * Reaches a model on a server of the Open Inference Protocol, such as `tenon serve`. See docs/serving.md. The URL
     * ends in `/v2/models/NAME`, and may also have a prefix, `/versions/VERSION` and a query.
     *
     * Each `invoke` of such an interpreter sends every input, and `getOutput` gives a copy. `runSync`, `invokeSync`,
     * `getState`, `setState`, `context`, `device` and `devices` throw `UNSUPPORTED`.
     *
     * The errors below are also those of its runs. A code that Tenon's own server sends, such as `SERVICE_DIED`, is kept.
     *
     * If the server describes no tensors, as MLServer does by default, `inputs` is empty, so feed Tensors by name. On a
     * slow link, the header `"accept-encoding": "gzip"` asks another maker's server for compressed answers.
     *
     * @throws `UNAVAILABLE` for no connection, 502 or 503. After a connection that broke, the request may have run.
     * @throws `UNAUTHORIZED` for 401 or 403.
     * @throws `INVALID_MODEL` for 404, or a model that differs from the `signature`.
     * @throws `TIMEOUT` for your own `timeout`, 408 or 504.
     * @throws `QUEUE_FULL` for 429.
     * @throws `LIMIT_EXCEEDED` for 413.
     * @throws `UNSUPPORTED` for 405, 415 or 501.
     * @throws `INVALID_ARGUMENT` for any other 4xx.
     * @throws `BACKEND_FAILED` for any other 5xx.
     * @throws `INVALID_RESPONSE` for a redirect, or an answer that is not the protocol's.
     * @example
     * ```ts
     * await using model = await Interpreter.connect("http://localhost:8000/v2/models/classifier");
     * const results = await model.run({ image });
     * ```
     */
    static connect<const S extends Signature | undefined = undefined>(serverUrl: string | URL, options?: Omit<ConnectOptions, "signature"> & {
        signature?: S;
    }): Promise<Opened<S, undefined>>;
    /**
     * Finds the config that runs a model fastest on these feeds, with the same answers. See docs/tuning.md. It uses the
     * feeds until it settles, so do not change or close them before that.
     *
     * A trial that fails is only recorded. If the model fails on its usual backend, this throws what `open` or `run`
     * would.
     *
     * @throws `INVALID_ARGUMENT` if an option is wrong, or the feeds do not fit the model.
     * @example
     * ```ts
     * const { config } = await Interpreter.tune("model.onnx", { image });
     * await using model = await Interpreter.open("model.onnx", config);
     * ```
     */
    static tune(source: ModelSource, feeds: Feeds, options?: TuneOptions): Promise<Tuning>;
    /**
     * Checks the arguments and does nothing else, so that you can call `init` and `load` as separate steps. A step that
     * is done is not repeated, and one that failed can be called again. `close` stops a step, even in a download.
     *
     * @throws `INVALID_ARGUMENT` for an unknown option, or a wrong value for one.
     * @example
     * ```ts
     * await using model = Interpreter.build("model.onnx");
     * await model.init();
     * console.log(model.devices);
     * await model.load();
     * ```
     */
    static build<const S extends Signature | undefined = undefined, A extends AippOption = undefined>(source: ModelSource, config?: Omit<TypedConfig<S, A>, "signal">): Opened<S, A>;
    /**
     * Chooses the backend and opens its library, after which `devices` is known.
     *
     * @throws `BUSY` while `init` or `load` is pending.
     * @throws Whatever `open` throws.
     */
    init(): Promise<void>;
    /** Does what `init` does, but blocks the thread. */
    initSync(): void;
    /**
     * Loads the model, after calling `init` if you have not.
     *
     * @throws `BUSY` while `init` or `load` is pending.
     * @throws Whatever `open` throws.
     */
    load(): Promise<void>;
    /** Does what `load` does, but blocks the thread. */
    loadSync(): void;
    /** The model and the config that the interpreter was made from. */
    get context(): Context;
    /** The devices that the backend's library can run on. */
    get devices(): readonly DeviceInfo[];
    /** The one of `devices` that has the model. */
    get device(): DeviceInfo;
    /** Which nodes each of the config's delegates took, and why the others stayed. */
    get delegates(): readonly Delegation[];
    /** Where the model runs: the backend, its library, the accelerator and the process. */
    get placement(): Placement;
    /** The inputs that each run takes. `resizeInput` does not change their shapes. */
    get inputs(): readonly TensorInfo[];
    /** The outputs that a run gives. */
    get outputs(): readonly TensorInfo[];
    /**
     * Inputs that have a default value in the file, as an ONNX model's can. They are not among `inputs`, and a run may
     * feed them by name.
     */
    get defaultInputs(): readonly TensorInfo[];
    /** The inputs that the config's `state` feeds. They are not among `inputs`, nor their outputs among `outputs`. */
    get stateInputs(): readonly TensorInfo[];
    /**
     * Whether a run depends on earlier runs, through the config's `state`, TFLite's variables or OpenVINO's ReadValue.
     */
    get stateful(): boolean;
    /** Every graph in the file. `inputs` and `outputs` are those of the one that the config chose. */
    get graphs(): readonly GraphInfo[];
    /** What the model's file and its configs say of it, such as its labels. See docs/metadata.md. */
    get metadata(): ModelMetadata;
    /** True from the moment that `close` is called. */
    get closed(): boolean;
    /**
     * Runs the model off the event loop, after any runs that were asked for earlier. It has read every feed by the time
     * it returns, so you can reuse or close them at once.
     *
     * Waking a thread is slow beside a run of a few milliseconds. So around such a run each thread stays awake briefly,
     * which costs CPU time, unless no processor is spare.
     *
     * @throws `INVALID_ARGUMENT` if a feed is missing, or has a wrong name, dtype or shape.
     * @throws `BACKEND_FAILED` if the vendor's library fails.
     * @throws `TIMEOUT` once the `timeout` has passed.
     * @throws `CLOSED` if a feed is closed, or the interpreter closes before the run begins.
     * @throws `INVALID_STATE` if the model's state was lost, until `resetState` is called.
     * @throws `SERVICE_DIED` if a remote model's process has ended.
     * @example
     * ```ts
     * const { probs } = await model.run<{ probs: Tensor<"float32"> }>({ image }, { timeout: 1000 });
     * console.log(Math.max(...probs.data));
     * ```
     */
    run<R extends {
        [Name in keyof R]: Value;
    } = Results>(feeds: Feeds, options?: RunOptions): Promise<NoInfer<R>>;
    /**
     * Does what `run` does, but blocks the thread, and so saves the hand-off to another. With a `timeout`, it throws only
     * once the backend has stopped.
     *
     * @throws `BUSY` while an asynchronous call is pending.
     * @throws Whatever `run` throws.
     * @example
     * ```ts
     * const { probs } = model.runSync({ image });
     * ```
     */
    runSync<R extends {
        [Name in keyof R]: Value;
    } = Results>(feeds: Feeds, options?: RunOptions): NoInfer<R>;
    /**
     * Makes a stateful model's state fresh, once the runs that were asked for earlier are done. See docs/state.md.
     *
     * @example
     * ```ts
     * await using model = await Interpreter.open("vad.onnx", { state: "auto" });
     * await model.resetState(); // before each new recording
     * ```
     */
    resetState(): Promise<void>;
    /**
     * Gives a copy of one of `stateInputs`, as it is once the runs that were asked for earlier are done. A quantised
     * state comes as float32.
     *
     * @throws `INVALID_ARGUMENT` if the config's `state` has no such input.
     * @throws `INVALID_STATE` if the state was lost, until `resetState` is called.
     * @example
     * ```ts
     * const saved = await model.getState("h");
     * ```
     */
    getState<T extends Tensor = Tensor>(key: TensorKey): Promise<NoInfer<T>>;
    /**
     * Gives one of `stateInputs` a value, once the runs that were asked for earlier are done. It has read the value by
     * the time it returns.
     *
     * @throws `INVALID_ARGUMENT` if the config's `state` has no such input, or the value does not fit it.
     * @throws `INVALID_STATE` if the state was lost, until `resetState` is called.
     * @example
     * ```ts
     * await model.setState("h", Tensor.alloc("float32", [2, 1, 64]));
     * ```
     */
    setState(key: TensorKey, value: Feed): Promise<void>;
    /**
     * Copies a feed to a bound input, for `invoke`. The input stays set until you change it, even across calls of `run`.
     * A Tensor gives the input its shape, and frames are converted at once. The options are as in {@link RunOptions}.
     *
     * @throws `INVALID_ARGUMENT` if there is no such input, or the data does not fit it.
     * @throws `BUSY` while an `invoke` is pending.
     * @example
     * ```ts
     * model.setInput("image", pixels);
     * await model.invoke();
     * ```
     */
    setInput(key: TensorKey, data: Feed, options?: {
        native?: boolean;
        aipp?: Preprocessor;
    }): void;
    /**
     * Gives a writable view of a bound input, which is all zeros at first. A quantised input's view has the stored
     * integers. The view closes when the input changes shape. Do not write to it while an `invoke` is pending.
     *
     * @throws `INVALID_ARGUMENT` if there is no such input.
     * @throws `INVALID_STATE` if the input has an open axis, and neither `resizeInput` nor `setInput` has sized it.
     * @throws `UNSUPPORTED` for an input that is not plain numbers, such as strings. Use `setInput` for that.
     * @throws `BUSY` while an `invoke` is pending.
     * @example
     * ```ts
     * model.getInput("image").data.set(pixels);
     * model.invokeSync();
     * ```
     */
    getInput<T extends Tensor = InputView>(key: TensorKey): NoInfer<T>;
    /**
     * Sets the shape of an input's view, and of the bare arrays that are fed to it. A new shape unsets the input. Some
     * backends can also change an axis that the file fixes, but none changes one that a {@link Model} declares.
     *
     * `mnn`, `tnn`, `mindspore`, `paddle`, `paddle-lite` and `tflite`'s CPU can change a fixed axis. So can `openvino`
     * and `snpe`, by compiling again.
     *
     * @throws `INVALID_ARGUMENT` if there is no such input, or it cannot take the shape.
     * @throws `BUSY` while an `invoke` is pending.
     * @example
     * ```ts
     * model.resizeInput("input_ids", [1, 128]);
     * ```
     */
    resizeInput(key: TensorKey, shape: readonly number[]): void;
    /**
     * Runs the model on the bound inputs, off the event loop. Read the results with `getOutput`. An `invoke` that is
     * aborted or times out rejects only once the backend has stopped.
     *
     * @throws `INVALID_STATE` if an input is not set.
     * @throws Whatever `run` throws.
     * @example
     * ```ts
     * model.setInput("image", pixels);
     * await model.invoke({ timeout: 1000 });
     * console.log(model.getOutput("probs").data);
     * ```
     */
    invoke(options?: InvokeOptions): Promise<void>;
    /**
     * Does what `invoke` does, but blocks the thread. This is the fastest way to run a model.
     *
     * @throws `BUSY` while an asynchronous call is pending.
     * @throws Whatever `invoke` throws.
     */
    invokeSync(options?: InvokeOptions): void;
    /**
     * Gives a view of an output of the last `invoke`, which is valid until the next `invoke` or `run`. A quantised output
     * is copied to float32, unless `native` is true. Strings, sequences and maps are copies too.
     *
     * @throws `INVALID_ARGUMENT` if there is no such output.
     * @throws `INVALID_STATE` until an `invoke` has succeeded.
     * @throws `BUSY` while an `invoke` is pending.
     * @example
     * ```ts
     * model.invokeSync();
     * const kept = model.getOutput("probs").data.slice();
     * ```
     */
    getOutput<T extends Value = Tensor>(key: TensorKey, options?: {
        native?: boolean;
    }): NoInfer<T>;
    /**
     * Says whether the vendor reads a bound input where it is, with no copy. Given a tensor, it answers for that tensor
     * as a feed of `runSync`.
     *
     * Only `onnx`, and the CPUs of LiteRT, `openvino` and `qnn`, can work in your memory.
     */
    inputBinding(key: TensorKey, tensor?: Tensor): Binding;
    /**
     * Says whether the vendor writes a bound output where it is, with no copy. Given a tensor, it answers for that tensor
     * in `into` of `runSync`.
     */
    outputBinding(key: TensorKey, tensor?: Tensor): Binding;
    /**
     * Frees the model. It refuses new work at once, rejects the queued runs with `CLOSED`, and empties the views. The
     * promise waits for the current run. Results that you hold stay valid.
     *
     * @throws `BACKEND_FAILED` if the vendor's clean-up fails. Call `close` again to retry.
     * @example
     * ```ts
     * const model = await Interpreter.open("model.onnx");
     * await model.close();
     * ```
     */
    close(): Promise<void>;
    /** `await using` calls this, which waits for `close`. */
    [Symbol.asyncDispose](): Promise<void>;
    /** `using` calls this, which starts `close` and logs a failure. */
    [Symbol.dispose](): void;
}

export { Interpreter };
export type { Binding, ConnectOptions, Feed, Feeds, FeedsOf, OpenOptions, Results, ResultsOf, RunOptions, Trial, TuneOptions, Tuning, TypedInterpreter, Value };
