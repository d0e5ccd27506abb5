// `npm run format` generates this file from src/.
import { NodeConfig } from './shared/model.js';
import { TensorDescription, ModelDescription } from './mod.js';
import { DType, TypedArray, TensorData, InvokeOptions } from './client.js';
import { Accelerator } from './mod.js';
import { Dims } from './shared/tensor.js';
import { Tensor } from './client.js';
import { Aipp } from './mod.js';
import { FrameFormat } from './mod.js';

/** The tensors that something takes and gives, which a graph matches as it is built. */
interface TensorContract {
    readonly inputs?: readonly TensorDescription[];
    readonly outputs?: readonly TensorDescription[];
    /** False takes whatever comes before it; true by default. */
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
    /** Defaults, which an engine's items follow and so override. */
    readonly config?: NodeConfig;
}
/** A registered kind of node. */
interface NodeDescription extends AlgorithmDescription {
    /** Those that it gets unless an engine gives its own. */
    readonly models?: readonly ModelDescription[];
}
/** Either of the two. */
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
    /** The item's own, which its engines share and can add to. */
    readonly context: Record<string, unknown>;
    /** The item's index. */
    readonly requestId: number;
    readonly priority: number;
    /** Aborted once the result is no longer wanted. */
    readonly signal: AbortSignal;
    /** Only an engine to which items return gets this: the input port by which the item has come. */
    readonly port?: number;
}
/** Returning undefined drops the item. A generator function is a source that makes many items of one. */
type NodeFunction = (input: ItemValue, call: NodeCall) => unknown;
/** A node with state. It needs one of the first three methods. A ModelManager is one. */
interface EngineNode {
    process?(input: ItemValue, call: NodeCall): unknown;
    processSync?(input: ItemValue, call: NodeCall): unknown;
    /** For a source: the items that one input makes. */
    generate?(input: ItemValue, call: NodeCall): Iterable<unknown> | AsyncIterable<unknown>;
    /** A graph calls `processSync` for "sync", and `process` otherwise. By default, by the methods that it has. */
    readonly executionMode?: "sync" | "async" | "both";
    /** Asked as a graph is built, and before each item. */
    isValid?(): boolean;
    /** Called after `maxIdleTime` with no item, and then `idleResume` before the next. */
    idleRelease?(): unknown;
    idleResume?(): unknown;
    /** Milliseconds; 60,000 by default. */
    readonly maxIdleTime?: number;
    /** Bytes. */
    estimateMemory?(): number;
    /** Called by the graph that created it. */
    close?(): unknown;
}
/** What a node is created from. */
interface NodeSetup {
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
/** Creators by name, each with its description. A string stands for a description that has only a name. */
declare class Registry<Description extends object, Creator, Options, Product> {
    #private;
    constructor(kind: RegistryKind<Description, Creator, Options, Product>);
    /** Disposing of the result unregisters it. A name that is taken is an error. */
    register(description: string | Description, creator: Creator): Disposable;
    /** False if it was not registered. What was created from it keeps working. */
    unregister(description: string | Description): boolean;
    has(name: string): boolean;
    describe(name: string): Description;
    /** Lists the descriptions in the order that they were registered. */
    list(): Description[];
    create(description: string | Description, options?: Options): Product;
}

/** Creates a node, and loads whatever it needs. */
type NodeCreator = (setup: NodeSetup) => EngineNode | NodeFunction | Promise<EngineNode | NodeFunction>;
/** A step with no state. Outside a graph, `call` has only what its caller gives. */
type Algorithm = (input: ItemValue, call: Partial<NodeCall> & {
    readonly config: NodeConfig;
}) => unknown;
/** Kinds of node, by name. "ModelManager" is one from the start. */
declare const nodes: Registry<NodeDescription, NodeCreator, NodeSetup, Promise<EngineNode>>;
/** Functions, by name. `create` gives one with its config filled in. */
declare const algorithms: Registry<AlgorithmDescription, Algorithm, {
    config?: NodeConfig;
}, (input: ItemValue, call?: Partial<NodeCall>) => unknown>;
/** Every registered node and algorithm. */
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
/** Tensor types, by their descriptions' `type`. What `create` is given completes the registered description. */
declare const tensors: TensorFactory;

/** A Tensor, or anything that the tensor factory made, as bytes that every later release reads. */
declare function serializeTensor(tensor: Tensor | DescribedTensor): Uint8Array;
/** The tensor owns an aligned copy of its data. One of a type of your own needs that type registered. */
declare function deserializeTensor<T extends Tensor | DescribedTensor = Tensor>(bytes: Uint8Array | ArrayBuffer): NoInfer<T>;

/** An engine's name, or its id. */
type EngineKey = string | number;
/** One step of an engine: a registered node or algorithm. */
interface EngineOperation {
    readonly name: string;
    readonly config?: NodeConfig;
    readonly models?: readonly ModelDescription[];
}
/** An engine is one step of a pipeline. Its tensors, where given, replace those that its node describes. */
interface EngineDescription extends TensorContract {
    readonly name: string;
    readonly id?: number;
    /** By default, by whether anything comes before it and after it. */
    readonly type?: "source" | "normal" | "destination";
    /** What it runs. By default, what is registered under its name, or else a manager of its models. */
    readonly node?: NodeFunction | EngineNode | string;
    /** Instead of `node`: several steps in turn. */
    readonly operations?: readonly EngineOperation[];
    readonly config?: NodeConfig;
    readonly models?: readonly ModelDescription[];
    /** Which of a manager's models it runs. */
    readonly model?: string;
    /** Gives its models their default accelerator. */
    readonly side?: "host" | "device";
    /** The higher starts first, and goes first in a manager's queue; 0 by default. */
    readonly priority?: number;
    /** How many items it works on at once. By default 1, or what keeps its manager busy. */
    readonly instances?: number;
    /** How many items can wait for it; 8 by default. */
    readonly queueSize?: number;
    /** The engines that get its result. */
    readonly next?: EngineKey | readonly EngineKey[];
    /** These three are recorded, and have no effect. No library is ever loaded. */
    readonly soNames?: readonly string[];
    readonly userInputCallback?: boolean;
    readonly userOutputCallback?: boolean;
}
/** An edge with ports. */
interface Connection {
    readonly from: EngineKey;
    readonly to: EngineKey;
    /** An engine with several output ports returns an array, by port; 0 by default. */
    readonly fromPort?: number;
    /** An engine with several input ports is given an array, by port. By default the next that is free. */
    readonly toPort?: number;
}
/** A pipeline. With neither `next` nor `connections`, its engines form a chain. */
interface GraphDescription {
    /** Of this format, for a config that is stored. Only 1 exists, and leaving it out always means that. */
    readonly version?: 1;
    readonly engines: readonly EngineDescription[];
    readonly connections?: readonly Connection[];
    /** Added to each engine's. */
    readonly priority?: number;
    /** These two are recorded, and have no effect. */
    readonly id?: number;
    readonly deviceId?: string;
}

/** Cuts a stream of bytes, such as ffmpeg's raw video, into frames that the caller owns. A last partial one is an error. */
declare function splitFrames(chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array> | ReadableStream<Uint8Array>, frameBytes: number): AsyncGenerator<Uint8Array, void>;

type Inputs = Iterable<unknown> | AsyncIterable<unknown> | ReadableStream;

/** How one item of a run ended. `value` is undefined if an engine dropped it. */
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

/** A description, or the text or bytes of a config: JSON, EngineDesc or graph.config. */
type GraphSource = GraphDescription | string | Uint8Array;
/** Options of `EngineGraph.open`. */
interface GraphOptions {
    /** By the names that engines and operations use. They come before the registries, and the graph does not close them. */
    nodes?: Readonly<Record<string, NodeFunction | EngineNode>>;
    /** What models' relative paths start from; by default the working directory. */
    folder?: string;
    /** What the device's side runs on. By default the NPU where a backend has one, and else what the file is for. */
    accelerator?: Accelerator;
}
/** Options of `run` and `stream`. */
interface StreamOptions {
    /** Ends the run, which throws its reason. */
    signal?: AbortSignal;
    /** Each item gets a copy. */
    context?: Readonly<Record<string, unknown>>;
    /** The only source that gets the items; by default all do. */
    source?: EngineKey;
    /** True saves copying the inputs' memory, which must then not change until their items have ended. */
    borrow?: boolean;
}
/** A pipeline of engines, which work on different items at the same time. */
declare class EngineGraph implements Disposable, AsyncDisposable {
    #private;
    private constructor();
    /** As it was checked, in our own field names. */
    get description(): GraphDescription;
    /** Creates every node and matches their tensors. If anything fails, no node stays open. */
    static open(source: GraphSource, options?: GraphOptions): Promise<EngineGraph>;
    /** Reads a config that has one graph, and creates nothing. */
    static parse(config: string | Uint8Array): GraphDescription;
    static parseAll(config: string | Uint8Array): GraphDescription[];
    /** A flowchart of a graph that need not be open. */
    static toMermaid(source: GraphSource): string;
    toMermaid(): string;
    /** True from the moment that `close` is called. */
    get closed(): boolean;
    /** An engine's node, such as its manager; that of its first operation unless you say. */
    getNode<T extends EngineNode = EngineNode>(engine: EngineKey, operation?: number): NoInfer<T>;
    /** The sum of the nodes' own estimates, in bytes. */
    estimateMemory(): number;
    /** One item's result: its destination's, or with several theirs by name. It rejects with what an engine threw. */
    process<T = ItemValue>(input: unknown, options?: StreamOptions & InvokeOptions): Promise<NoInfer<T>>;
    /**
     * A result for each input, in order; an item's error is in its own. Inputs are read only as the queues have room.
     * Leaving the loop abandons the items under way. With no inputs, a source that generates is called once.
     */
    run<T = ItemValue>(inputs?: Inputs, options?: StreamOptions): AsyncGenerator<ItemResult<NoInfer<T>>, void>;
    /** `run` as a pair of web streams, for `pipeThrough`. */
    stream<T = ItemValue>(options?: StreamOptions): {
        readable: ReadableStream<ItemResult<NoInfer<T>>>;
        writable: WritableStream;
    };
    /**
     * Takes no more items, finishes those that it has, and closes the nodes that it created. A run with inputs left then
     * throws CLOSED. With `abort` the items reject with that, and it waits only for calls that are under way. If a node
     * fails to close, calling it again retries.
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
