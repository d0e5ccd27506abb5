// `npm run format` generates this file from src/.
/// <reference lib="esnext.disposable" />
import { NodeConfig } from './shared/model.js';
import { TensorDescription, ModelDescription } from './mod.js';
import { DType, TypedArray, TensorData, InvokeOptions } from './client.js';
import { Accelerator } from './mod.js';
import { Dims } from './shared/tensor.js';
import { Tensor } from './client.js';
import { DownloadOptions } from './mod.js';
import { Aipp } from './mod.js';
import { FrameFormat } from './mod.js';

/**
 * The tensors that an engine takes and gives. A model brings its own.
 *
 * Where both ends of a connection have them, `EngineGraph.open` pairs them, by name and then in order. It compares
 * their types, dtypes, shapes and parameters. An output suits an input of its own `type`, or of one in its
 * `compatibleTypes`.
 */
interface TensorContract {
    readonly inputs?: readonly TensorDescription[];
    readonly outputs?: readonly TensorDescription[];
    /** False accepts whatever comes, with no matching; true by default. */
    readonly needVerify?: boolean;
    /** The names or types of tensors that are left out of the matching. */
    readonly ignoredTensors?: readonly string[];
}
/** A registered function. */
interface AlgorithmDescription extends TensorContract {
    readonly name: string;
    readonly description?: string;
    /** Recorded only: whether its outputs can be made before it runs. */
    readonly preallocatesOutputs?: boolean;
    /** The default items. An engine's own item of the same name replaces one, and a misspelt name is an error. */
    readonly config?: NodeConfig;
}
/** A registered kind of node. */
interface NodeDescription extends AlgorithmDescription {
    /** The models that the node gets, unless an engine gives its own. */
    readonly models?: readonly ModelDescription[];
}
/** A registered algorithm or node, as `listOperations` gives it. */
type OperationDescription = {
    readonly type: "algorithm";
    readonly algorithm: AlgorithmDescription;
} | {
    readonly type: "node";
    readonly node: NodeDescription;
};

/** Whatever passes between engines. */
type ItemValue = any;
/** What a node is told with each item. All but `port` are also options of a manager's `process`. */
interface NodeCall {
    /** The item's own object, which its engines share and can add to. */
    readonly context: Record<string, unknown>;
    /** The item's index. */
    readonly requestId: number;
    readonly priority: number;
    /** Aborted once the result is no longer wanted. */
    readonly signal: AbortSignal;
    /** Only an engine to which items return gets this: the input port by which the item has come. */
    readonly port?: number;
}
/**
 * What an engine does with one item. Returning `undefined` drops the item.
 *
 * A generator function is a source that makes many items of one, and those do not share its context. It must end when
 * its signal is aborted, because closing the graph waits for it.
 */
type NodeFunction = (input: ItemValue, call: NodeCall) => unknown;
/** A step that has state. It needs `process`, `processSync` or `generate`. A `ModelManager` is a node. */
interface EngineNode {
    /** Works on one item, and may return a promise. */
    process?(input: ItemValue, call: NodeCall): unknown;
    /** Works on one item, blocking. */
    processSync?(input: ItemValue, call: NodeCall): unknown;
    /** For a source: the items that one input makes. */
    generate?(input: ItemValue, call: NodeCall): Iterable<unknown> | AsyncIterable<unknown>;
    /** A graph calls `processSync` for "sync", and `process` otherwise. By default it follows from the node's methods. */
    readonly executionMode?: "sync" | "async" | "both";
    /** It is asked as a graph is built, and before each item. False makes that fail with `INVALID_STATE`. */
    isValid?(): boolean;
    /** It is called after `maxIdleTime` with no item. */
    idleRelease?(): unknown;
    /** It is called before the first item after an `idleRelease`. */
    idleResume?(): unknown;
    /** Milliseconds with no item before `idleRelease`; 60,000 by default. */
    readonly maxIdleTime?: number;
    /** Gives the bytes that the node takes. */
    estimateMemory?(): number;
    /** Called by the graph that created it. */
    close?(): unknown;
}
/** What a node is created from. `signal` and `onProgress` are for its creation alone. */
interface NodeSetup extends Readonly<DownloadOptions> {
    readonly config?: NodeConfig;
    readonly models?: readonly ModelDescription[];
    /** How many calls it may get at once. */
    readonly instances?: number;
    readonly side?: "host" | "device";
    /** The default for its models. It is "cpu" on the host's side, and on the device's whatever the graph names. */
    readonly accelerator?: Accelerator;
}

/** What makes one registry differ from another. */
interface RegistryKind<Description, Creator, Options, Product> {
    readonly noun: string;
    /** The field that identifies a description. */
    readonly key: keyof Description & string;
    check(value: unknown, what: string): Description;
    /** `asked` is what the caller of `create` gave. */
    make(creator: Creator, registered: Description, asked: string | Description, options: Options | undefined): Product;
}
/** Keeps creators by name, each with its description. A string stands for a description that has only a name. */
declare class Registry<Description extends object, Creator, Options, Product> {
    #private;
    constructor(kind: RegistryKind<Description, Creator, Options, Product>);
    /**
     * Adds a creator. Disposing of the result unregisters it.
     *
     * @throws `INVALID_ARGUMENT` if the name is taken, or the description has an unknown field or a wrong value.
     */
    register(description: string | Description, creator: Creator): Disposable;
    /** Removes a creator, and gives false if it was not there. What was created from it keeps working. */
    unregister(description: string | Description): boolean;
    /** Whether that name is registered. */
    has(name: string): boolean;
    /**
     * Gives a copy of a registered description.
     *
     * @throws `INVALID_ARGUMENT` if the name is not registered.
     */
    describe(name: string): Description;
    /** Lists the descriptions in the order that they were registered. */
    list(): Description[];
    /**
     * Calls a registered creator. What you give completes the description that was registered.
     *
     * @throws `INVALID_ARGUMENT` if the name is not registered, or an item's or a parameter's name is misspelt.
     */
    create(description: string | Description, options?: Options): Product;
}

/** Creates a node, and loads whatever it needs. */
type NodeCreator = (setup: NodeSetup) => EngineNode | NodeFunction | Promise<EngineNode | NodeFunction>;
/** A step with no state. Outside a graph, `call` has only what its caller gives. */
type Algorithm = (input: ItemValue, call: Partial<NodeCall> & {
    readonly config: NodeConfig;
}) => unknown;
/**
 * The registry of nodes, which are steps that have state. "ModelManager" is registered from the start.
 *
 * @example
 * ```ts
 * import { nodes } from "tenon/graph";
 *
 * nodes.register("counter", () => {
 *   let count = 0;
 *   return { process: () => ++count };
 * });
 * const counter = await nodes.create("counter");
 * ```
 */
declare const nodes: Registry<NodeDescription, NodeCreator, NodeSetup, Promise<EngineNode>>;
/**
 * The registry of algorithms, which are functions with no state. `create` gives one with its config filled in.
 *
 * @example
 * ```ts
 * import { algorithms } from "tenon/graph";
 *
 * algorithms.register("double", (x) => 2 * x);
 * algorithms.create("double")(21); // 42
 * ```
 */
declare const algorithms: Registry<AlgorithmDescription, Algorithm, {
    config?: NodeConfig;
}, (input: ItemValue, call?: Partial<NodeCall>) => unknown>;
/**
 * Lists every registered node and algorithm.
 *
 * @example
 * ```ts
 * import { listOperations } from "tenon/graph";
 *
 * for (const each of listOperations()) console.log(each.type === "node" ? each.node.name : each.algorithm.name);
 * ```
 */
declare function listOperations(): OperationDescription[];

declare const COMPRESSED_FORMATS: readonly ["JPEG", "PNG"];
/** The memory that a tensor's creator is given. */
interface TensorMemory {
    /** Undefined if the tensor is to make its own. */
    readonly bytes: Uint8Array | undefined;
    /** Whether the tensor must keep a copy, because the caller may reuse the bytes. */
    readonly own: boolean;
}
/** The type "AISimpleTensor", which is flat bytes, and the base of the other three. */
declare class SimpleTensor<D extends DType = "uint8"> extends Tensor<D> {
    /** Complete and frozen: it has the dtype and the shape. */
    readonly description: TensorDescription;
    /** False if the data is the caller's buffer, which closing leaves alone. */
    readonly ownsBuffer: boolean;
    constructor(description: TensorDescription, dtype: DType, dims: Dims, memory: TensorMemory);
}
/** The type "AINeuralNetworkBuffer": a model's input or output. */
declare class NeuralNetworkTensor extends SimpleTensor<DType> {
    get name(): string;
}
/** The type "AIImageBuffer": a frame, which an input with an Aipp takes, or a compressed picture. */
declare class ImageTensor extends SimpleTensor {
    get format(): FrameFormat | (typeof COMPRESSED_FORMATS)[number];
    get width(): number;
    get height(): number;
}
/** The type "AippDynamicParaTensor": Ascend's binary block of dynamic parameters. */
declare class AippParameterTensor extends SimpleTensor {
    /** What the block says now, for a request's `aipp`. Setting it writes the block, which must stay the same size. */
    get aipp(): Aipp;
    set aipp(aipp: Aipp);
}

/** What every type in the factory makes. Its description and its data must be enough to make it again. */
interface DescribedTensor {
    readonly description: TensorDescription;
    readonly data: TensorData;
}
/** Makes a tensor of one type. */
type TensorCreator = (description: TensorDescription, memory: TensorMemory) => DescribedTensor;
/** Options of `tensors.create`. */
interface BufferOptions {
    /** The tensor's data, which stays the caller's. Without it, the tensor has zeroed, aligned memory. */
    buffer?: TypedArray | ArrayBuffer;
    /** Gives the tensor an aligned copy of `buffer` instead. */
    own?: boolean;
}
interface BuiltInTypes {
    AISimpleTensor: SimpleTensor;
    AINeuralNetworkBuffer: NeuralNetworkTensor;
    AIImageBuffer: ImageTensor;
    AippDynamicParaTensor: AippParameterTensor;
}
/** A registry whose `create` knows the built-in types. */
type TensorFactory = {
    create<Type extends keyof BuiltInTypes>(description: Type | (TensorDescription & {
        readonly type: Type;
    }), options?: BufferOptions): BuiltInTypes[Type];
} & Registry<TensorDescription, TensorCreator, BufferOptions, DescribedTensor>;
/**
 * The registry of tensor types, by their descriptions' `type`. Each built-in type is a Tensor with a `description`, and
 * can stand for an "AISimpleTensor".
 *
 * | Type | Parameters |
 * | --- | --- |
 * | `AISimpleTensor` | `size` |
 * | `AINeuralNetworkBuffer` | `size`, `data_type`, `number`, `channel`, `height`, `width` |
 * | `AIImageBuffer` | `size`, `format`, `width`, `height` |
 * | `AippDynamicParaTensor` | `size`, `batch_count` |
 *
 * `data_type` has the codes of `TensorDimension`, and a description's own `dtype` and `shape` can replace those
 * parameters. `format` is a `FrameFormat`, "JPEG" or "PNG".
 *
 * @example
 * ```ts
 * import { tensors } from "tenon/graph";
 *
 * const logits = tensors.create({ type: "AINeuralNetworkBuffer", dtype: "float32", shape: [1, 1000] });
 * ```
 */
declare const tensors: TensorFactory;

/**
 * Gives a Tensor, or anything that `tensors` made, as bytes that every later release can read.
 *
 * Version 1 of the format is little-endian:
 *
 * | Offset | Bytes | Field |
 * | --- | --- | --- |
 * | 0 | 8 | `TENONTSR` |
 * | 8 | 4 | The version |
 * | 12 | 4 | The description's length |
 * | 16 | 8 | The data's length |
 * | 24 | | The description as JSON, and then the data. Strings are a JSON array |
 *
 * @throws `INVALID_ARGUMENT` if the value is neither of those.
 * @throws `LIMIT_EXCEEDED` if its description is over 1 MiB.
 * @example
 * ```ts
 * import { Tensor } from "tenon";
 * import { deserializeTensor, serializeTensor } from "tenon/graph";
 *
 * const bytes = serializeTensor(Tensor.from([1, 2], [2]));
 * deserializeTensor(bytes).shape; // [2]
 * ```
 */
declare function serializeTensor(tensor: Tensor | DescribedTensor): Uint8Array;
/**
 * Reads what `serializeTensor` wrote. The tensor has its own aligned copy of the data.
 *
 * @throws `INVALID_ARGUMENT` if the bytes are damaged, or are of a type of your own that is not registered.
 * @throws `UNSUPPORTED` if they are in a later version of the format.
 * @throws `LIMIT_EXCEEDED` if the description or the tensor is too large.
 * @example
 * ```ts
 * import { readFileSync } from "node:fs";
 * import { deserializeTensor } from "tenon/graph";
 *
 * const { dtype, shape, data } = deserializeTensor(readFileSync("features.bin"));
 * ```
 */
declare function deserializeTensor<T extends Tensor | DescribedTensor = Tensor>(bytes: Uint8Array | ArrayBuffer): NoInfer<T>;

/** An engine's name, or its id. */
type EngineKey = string | number;
/** One step of an engine: a registered node or algorithm. */
interface EngineOperation {
    readonly name: string;
    readonly config?: NodeConfig;
    readonly models?: readonly ModelDescription[];
}
/** One step of a pipeline. Its `inputs` and `outputs`, where given, replace those that its node describes. */
interface EngineDescription extends TensorContract {
    /** `next`, connections and errors refer to the engine by this. */
    readonly name: string;
    /** A number that can stand for the name. */
    readonly id?: number;
    /** By default this follows from the connections. A source or a destination with no node passes its items on. */
    readonly type?: "source" | "normal" | "destination";
    /**
     * What the engine runs: a function, a node, or the name of one. The default is the node that has the engine's `name`,
     * or else a manager of its `models`, or else the algorithm of that name.
     */
    readonly node?: NodeFunction | EngineNode | string;
    /** Several steps to run in turn, in place of `node`. */
    readonly operations?: readonly EngineOperation[];
    /** Settings for its node. The item `model_path` or `model` gives the engine a model. */
    readonly config?: NodeConfig;
    /** Models for its node. With no node, the engine runs them in a `ModelManager`. */
    readonly models?: readonly ModelDescription[];
    /**
     * Which of a manager's models to run. The default is the only one, or else the `model_name` in the item's context.
     */
    readonly model?: string;
    /** Gives its models a default accelerator. "host" is the CPU. "device" is the graph's `accelerator`. */
    readonly side?: "host" | "device";
    /** The higher starts first, and goes first in a manager's queue; 0 by default. */
    readonly priority?: number;
    /**
     * How many items it works on at once, and how many instances its own models have. The default is 1, or as many items
     * as keep its manager busy.
     */
    readonly instances?: number;
    /** How many items can wait for it, up to 65,536; 8 by default. */
    readonly queueSize?: number;
    /** The engines that get its result. Each gets the same value, and not a copy. */
    readonly next?: EngineKey | readonly EngineKey[];
    /** HiAI's libraries for the engine. They are only recorded, and are never loaded. */
    readonly soNames?: readonly string[];
    /** It is only recorded. */
    readonly userInputCallback?: boolean;
    /** It is only recorded. */
    readonly userOutputCallback?: boolean;
}
/**
 * Joins one engine's output port to another's input port. Several engines may feed one port, as long as only one of
 * them sends each item.
 *
 * An engine can get a result back at another of its ports, as Atlas's host engines do. Its node is then called once for
 * each port that the item comes to, and the call's `port` says which. Errors and flowcharts call the visit to port 1 of
 * "host" `host:1`. A visit can send by any output port that leads on, or back to a higher port, and with none it is a
 * destination. A loop that has no `toPort`, or returns to the port by which items enter, is refused as a cycle.
 *
 * @example
 * ```ts
 * import { EngineGraph } from "tenon/graph";
 *
 * await using graph = await EngineGraph.open({
 *   engines: [
 *     { name: "host", node: (value, { port }) => (port === 0 ? Number(value) : `got ${value}`) },
 *     { name: "work", node: (number) => 2 * number },
 *   ],
 *   connections: [
 *     { from: "host", to: "work" },
 *     { from: "work", to: "host", toPort: 1 },
 *   ],
 * });
 * await graph.process("21"); // "got 42"
 * ```
 */
interface Connection {
    readonly from: EngineKey;
    readonly to: EngineKey;
    /**
     * 0 by default. An engine with several output ports returns an array by port, in which `undefined` drops the item on
     * that branch.
     */
    readonly fromPort?: number;
    /** By default this is the next port that is free. An engine with several input ports gets an array by port. */
    readonly toPort?: number;
}
/** A pipeline. With neither `next` nor `connections`, its engines form a chain. */
interface GraphDescription {
    /** The version of this format, for a config that is stored. Only 1 exists, and leaving it out always means that. */
    readonly version?: 1;
    readonly engines: readonly EngineDescription[];
    readonly connections?: readonly Connection[];
    /** It is added to each engine's priority. */
    readonly priority?: number;
    /** It is only recorded. */
    readonly id?: number;
    /** It is only recorded. */
    readonly deviceId?: string;
}

/**
 * Cuts a stream of bytes, such as ffmpeg's raw video, into frames of `frameBytes` each. The caller owns each frame.
 *
 * @throws `INVALID_ARGUMENT` if a chunk is not bytes, or if the stream ends part of the way through a frame.
 * @example
 * ```ts
 * import { splitFrames } from "tenon/graph";
 *
 * for await (const frame of splitFrames(process.stdin, 640 * 360 * 1.5)) console.log(frame.length);
 * ```
 */
declare function splitFrames(chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array> | ReadableStream<Uint8Array>, frameBytes: number): AsyncGenerator<Uint8Array, void>;

/** The items of a run. */
type Inputs = Iterable<unknown> | AsyncIterable<unknown> | ReadableStream;

/**
 * How one item of a run ended. `value` is undefined if an engine dropped the item. After a failure, `engine` names the
 * one that threw.
 */
type ItemResult<T = ItemValue> = {
    readonly index: number;
    readonly context: Record<string, unknown>;
} & ({
    readonly ok: true;
    readonly value: T;
    readonly error?: undefined;
    readonly engine?: undefined;
} | {
    readonly ok: false;
    readonly value?: undefined;
    readonly error: unknown;
    readonly engine: string | undefined;
});

/**
 * A graph's description, or the text or bytes of a config. A config has one of three forms:
 *
 * - JSON has a description, or only its engines. HiAI's field names, such as `next_node_id`, work too.
 * - HiAI's `EngineDesc` is `engines { … }` in protobuf's text format.
 * - Atlas's `graph.config` is `graphs { engines { … } connects { … } }`. It has Atlas's defaults, which are the
 *   device's side and queues of 200. Its `thread_num` is `instances`, and the item `passcode` is a model's `key`. The
 *   fields `device_id`, `oam_config`, `wait_inputdata_max_time`, `is_repeat_timeout_flag`, `holdModelFileFlag` and
 *   `receive_memory_without_dvpp` have no effect.
 */
type GraphSource = GraphDescription | string | Uint8Array;
/** Options of `EngineGraph.open`. */
interface GraphOptions extends DownloadOptions {
    /**
     * Functions and nodes, by the names that engines use. They come before the registries, and the graph does not close
     * them.
     */
    nodes?: Readonly<Record<string, NodeFunction | EngineNode>>;
    /** Where the models' relative paths start; by default the working directory. */
    folder?: string;
    /**
     * What engines on the device's side run on. The default is the NPU if the backend has one, and else what the file is
     * for.
     */
    accelerator?: Accelerator;
}
/** Options of `run`, `stream` and `process`. */
interface StreamOptions {
    /** Ends the run, which throws its reason. */
    signal?: AbortSignal;
    /** Each item gets a copy of this object, which all of its engines share. */
    context?: Readonly<Record<string, unknown>>;
    /** The only source that gets the items; by default all do. */
    source?: EngineKey;
    /**
     * Saves the copy of each input, whose memory must then not change until its item has ended.
     *
     * By default the graph copies an input that is a typed array or a plain numeric Tensor, and those directly inside an
     * array or a plain object, such as `{ image }`. It copies nothing deeper.
     */
    borrow?: boolean;
}
/**
 * A pipeline of engines, which work on different items at the same time.
 *
 * @example
 * ```ts
 * import { EngineGraph } from "tenon/graph";
 *
 * await using graph = await EngineGraph.open({
 *   engines: [
 *     { name: "parse", node: (text) => Number(text) },
 *     { name: "double", node: (number) => 2 * number },
 *   ],
 * });
 * await graph.process("21"); // 42
 * ```
 */
declare class EngineGraph implements Disposable, AsyncDisposable {
    #private;
    private constructor();
    /** The graph's description as it was checked, in Tenon's field names. */
    get description(): GraphDescription;
    /**
     * Creates every node and matches their tensors. If anything fails, no node stays open.
     *
     * @throws `INVALID_ARGUMENT` for a wrong description, an unknown node, a cycle, or tensors that do not match.
     * @throws `UNSUPPORTED` for a connection to another graph, or a later version of the format.
     * @throws `LIMIT_EXCEEDED` for a config over 1 MiB, or over 1,024 engines.
     * @throws `INVALID_STATE` if a node says that it is not valid.
     * @throws Whatever a node's creator throws, such as `ModelManager.open`.
     * @example
     * ```ts
     * import { readFileSync } from "node:fs";
     * import { EngineGraph } from "tenon/graph";
     *
     * await using graph = await EngineGraph.open(readFileSync("app/graph.config"), { folder: "app" });
     * ```
     */
    static open(source: GraphSource, options?: GraphOptions): Promise<EngineGraph>;
    /**
     * Reads a config that has one graph into a description, and creates nothing.
     *
     * @throws `INVALID_ARGUMENT` if the config is wrong or has several graphs.
     */
    static parse(config: string | Uint8Array): GraphDescription;
    /** Reads a config as `parse` does, and gives a description for each of its graphs. */
    static parseAll(config: string | Uint8Array): GraphDescription[];
    /** Gives a Mermaid flowchart of a graph, without opening it. */
    static toMermaid(source: GraphSource): string;
    /** Gives a Mermaid flowchart of this graph. */
    toMermaid(): string;
    /** True from the moment that `close` is called. */
    get closed(): boolean;
    /**
     * Gives an engine's node, such as its manager. `operation` chooses among the engine's `operations`.
     *
     * @throws `INVALID_ARGUMENT` if there is no such engine or operation.
     */
    getNode<T extends EngineNode = EngineNode>(engine: EngineKey, operation?: number): NoInfer<T>;
    /** The sum of the nodes' own estimates, in bytes. */
    estimateMemory(): number;
    /**
     * Sends one item through the graph, and gives its destination's value. With several destinations, it gives an object
     * of their values by name.
     *
     * @throws Whatever an engine threw for this item.
     * @throws `QUEUE_FULL` if 2,048 items are waiting to enter the graph.
     * @throws `TIMEOUT`, or the signal's reason, if the options end the wait.
     * @throws `CLOSED` if the graph is closed.
     * @throws `INVALID_ARGUMENT` if the source generates items, which needs `run`.
     */
    process<T = ItemValue>(input: unknown, options?: StreamOptions & InvokeOptions): Promise<NoInfer<T>>;
    /**
     * Sends each input through the graph, and yields a result for each, in order. An engine's error is in its item's
     * result, and is not thrown.
     *
     * Inputs are read only as the queues have room. Leaving the loop abandons the items under way, and ends the inputs.
     * With no inputs, a source that generates is called once.
     *
     * @throws Whatever the inputs throw, after the earlier results.
     * @throws The signal's reason, if that is aborted.
     * @throws `CLOSED` if the graph is closed before the inputs have ended.
     * @example
     * ```ts
     * import { EngineGraph } from "tenon/graph";
     *
     * await using graph = await EngineGraph.open({ engines: [{ name: "parse", node: (text) => JSON.parse(text) }] });
     * for await (const { index, ok, value, error } of graph.run(["1", "{"])) console.log(index, ok ? value : error);
     * ```
     */
    run<T = ItemValue>(inputs?: Inputs, options?: StreamOptions): AsyncGenerator<ItemResult<NoInfer<T>>, void>;
    /**
     * Gives `run` as a pair of web streams, for `pipeThrough`. Whatever `run` would throw becomes the readable side's
     * error.
     *
     * @throws `INVALID_ARGUMENT` if an option is unknown.
     * @example
     * ```ts
     * declare const frames: ReadableStream<Uint8Array>;
     * await frames.pipeThrough(graph.stream()).pipeTo(new WritableStream({ write: ({ value }) => console.log(value) }));
     * ```
     */
    stream<T = ItemValue>(options?: StreamOptions): {
        readable: ReadableStream<ItemResult<NoInfer<T>>>;
        writable: WritableStream;
    };
    /**
     * Takes no more items, finishes those that it has, and closes the nodes that it created. A run with inputs left then
     * throws `CLOSED`.
     *
     * With `abort`, the items reject with `CLOSED` too, and it waits only for the calls that are under way. If a node
     * fails to close, calling this again retries.
     */
    close(options?: {
        abort?: boolean;
    }): Promise<void>;
    [Symbol.asyncDispose](): Promise<void>;
    /** Starts closing, and logs a failure. */
    [Symbol.dispose](): void;
}

export { AippParameterTensor, EngineGraph, ImageTensor, NeuralNetworkTensor, NodeConfig, Registry, SimpleTensor, algorithms, deserializeTensor, listOperations, nodes, serializeTensor, splitFrames, tensors };
export type { Algorithm, AlgorithmDescription, BufferOptions, Connection, DescribedTensor, EngineDescription, EngineKey, EngineNode, EngineOperation, GraphDescription, GraphOptions, GraphSource, ItemResult, NodeCall, NodeCreator, NodeDescription, NodeFunction, NodeSetup, OperationDescription, StreamOptions, TensorContract, TensorCreator, TensorMemory };
