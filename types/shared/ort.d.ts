// `npm run format` generates this file from src/.
/// <reference lib="esnext.disposable" />
import { DTYPE_OF_KIND } from './arrays.js';
import { DType, TensorData, InvokeOptions } from '../client.js';
import { Config, ModelSource } from '../mod.js';
import { NativePlacement } from './runner.js';
import './runner2.js';

/** A severity's index is ONNX Runtime's number for it. */
declare const SEVERITIES: readonly ["verbose", "info", "warning", "error", "fatal"];
/** The settings that all sessions share. */
interface Env {
    /** The severity of sessions that are created with no `logSeverityLevel`; "warning" at first. */
    logLevel?: (typeof SEVERITIES)[number];
    /** The version of onnxruntime-node whose interface this is. A session's `placement` has its library's version. */
    readonly versions: {
        readonly common: string;
        readonly node: string;
    };
    /** This and `trace` have no effect, and are warned of. */
    debug?: boolean;
    trace?: boolean;
    /** This, `webgl` and `webgpu` are for browsers. They can be changed, and nothing reads them. */
    readonly wasm: Record<string, unknown>;
    readonly webgl: Record<string, unknown>;
    readonly webgpu: Record<string, unknown>;
}
/** The settings that all sessions share. */
declare const env: Env;

/**
 * Lists the execution providers in the build of ONNX Runtime that a session would use. One that is not `bundled` needs
 * further libraries. This installs nothing, so it lists only the CPU if it finds no build.
 *
 * @throws `SHIM_UNAVAILABLE` if Tenon's own native library cannot be loaded.
 * @example
 * ```ts
 * const hasCuda = listSupportedBackends().some(({ name }) => name === "cuda");
 * ```
 */
declare function listSupportedBackends(): {
    name: string;
    bundled: boolean;
}[];

/** These are for browsers, and throw here as they do in onnxruntime-node. */
interface BrowserMembers {
    readonly texture: never;
    readonly gpuBuffer: never;
    readonly mlTensor: never;
    toDataURL(options?: unknown): never;
    toImageData(options?: unknown): never;
}
/** A tensor of one element type. Any object with these `type`, `data` and `dims` can be fed to a session. */
interface TypedTensor<T extends Tensor.Type> extends BrowserMembers {
    readonly type: T;
    readonly dims: readonly number[];
    /** The product of `dims`. */
    readonly size: number;
    /** It throws once the tensor is disposed. */
    readonly data: Tensor.DataTypeMap[T];
    /** "cpu", or "none" once it is disposed. */
    readonly location: Tensor.DataLocation;
    /** The same as `data`. */
    getData(releaseData?: boolean): Promise<Tensor.DataTypeMap[T]>;
    /** A tensor over the same data. */
    reshape(dims: readonly number[]): TypedTensor<T>;
    /** Lets go of the data. */
    dispose(): void;
}
/** What a session takes and gives. */
type OnnxValue = Tensor;
type Dims = readonly number[];
type Plain = readonly (number | bigint | boolean | string)[];
interface TensorConstructor {
    new <T extends Tensor.Type>(type: T, data: Tensor.DataTypeMap[T] | (T extends DType ? TensorData<T> : Uint8Array) | Uint8ClampedArray | Plain, dims?: Dims): TypedTensor<T>;
    new (type: "bfloat16", data: Uint16Array | Plain, dims?: Dims): Tensor;
    new <Kind extends keyof typeof DTYPE_OF_KIND>(data: {
        readonly [Symbol.toStringTag]: Kind;
    }, dims?: Dims): TypedTensor<(typeof DTYPE_OF_KIND)[Kind]>;
    new (data: readonly string[], dims?: Dims): TypedTensor<"string">;
    new (data: readonly boolean[], dims?: Dims): TypedTensor<"bool">;
    readonly prototype: Tensor;
    /** The same as `new Tensor`. */
    fromPinnedBuffer<T extends Tensor.Type>(type: T, buffer: Tensor.DataTypeMap[T], dims?: Dims): TypedTensor<T>;
    /** These four are for browsers, and throw. */
    fromImage(...unused: unknown[]): never;
    fromTexture(...unused: unknown[]): never;
    fromGpuBuffer(...unused: unknown[]): never;
    fromMLTensor(...unused: unknown[]): never;
}
/** A tensor of any element type. */
interface Tensor extends TypedTensor<Tensor.Type> {
}
/** The types that go with a tensor. */
declare namespace Tensor {
    /** An element type, as onnxruntime-node's types have them, and so without "bfloat16". Two 4-bit values share a byte. */
    type Type = Exclude<DType, "bfloat16"> | "int4" | "uint4";
    /** The array that onnxruntime-node's types give each element type. */
    type DataTypeMap = {
        [T in Exclude<DType, "bfloat16" | "float16">]: TensorData<T>;
    } & {
        float16: Uint16Array;
        int4: Int8Array;
        uint4: Uint8Array;
    };
    /** Any of those arrays. */
    type DataType = DataTypeMap[Type];
    /** Where data can be. Tenon's is always on the CPU. */
    type DataLocation = "none" | "cpu" | "cpu-pinned" | "texture" | "gpu-buffer" | "ml-tensor";
}
/**
 * Makes a tensor over a typed array, with no copy, or from plain values. Without `dims`, it has one axis. It also takes
 * "bfloat16", a Float16Array, and another realm's arrays.
 *
 * @throws `TypeError` or `RangeError` for a wrong type, array or dimension.
 * @throws `INVALID_ARGUMENT` if `dims` holds another number of values.
 * @example
 * ```ts
 * const ids = new Tensor("int64", [101, 102], [1, 2]);
 * ```
 */
declare const Tensor: TensorConstructor;

type Severity = 0 | 1 | 2 | 3 | 4;
/** The types that go with a session. */
declare namespace InferenceSession {
    /** Tensors by name. */
    type OnnxValueMapType = {
        readonly [name: string]: Tensor;
    };
    /** Each output's name maps to a tensor to fill, or to null. */
    type NullableOnnxValueMapType = {
        readonly [name: string]: Tensor | null;
    };
    /** A tensor for each input. */
    type FeedsType = {
        readonly [name: string]: Pick<Tensor, "type" | "data" | "dims">;
    };
    /** The outputs that a run should give. */
    type FetchesType = readonly string[] | NullableOnnxValueMapType;
    /** A run's results. */
    type ReturnType = OnnxValueMapType;
    /** An execution provider's name, alone or with its options. */
    type ExecutionProviderConfig = string | {
        readonly name: string;
    } | {
        readonly name: string;
        readonly [option: string]: unknown;
    };
    /**
     * Options of `create`. A backend other than `onnx` takes only `tenon` and `intraOpNumThreads`. It refuses
     * `externalData`, and warns of the rest.
     */
    interface SessionOptions {
        /**
         * Tenon's own config, such as `backend` and `implementation`. It wins over the other options, and takes no `aipp`.
         */
        tenon?: Config;
        /**
         * The providers, the most wanted first. They are tried together, then each alone, and then the CPU if it is listed.
         * A browser's provider, such as "wasm", is left out with a warning. These options are passed on:
         *
         * - `cpu`: `useArena`.
         * - `cuda`, `tensorrt`, `migraphx` and `dml`: `deviceId`.
         * - `webgpu`: all but `device`.
         * - `qnn`: `backendType`, `backendPath` and `enableFp16Precision`.
         * - `coreml`: `coreMlFlags`, `useCPUOnly`, `useCPUAndGPU`, `onlyEnableDeviceWithANE` and `enableOnSubgraph`.
         *
         * Any other is warned of. `tenon: { onnx: { providers } }` takes any option, by ONNX Runtime's own name for it.
         */
        executionProviders?: readonly ExecutionProviderConfig[];
        /** The threads for one run, on any backend that takes `threads`. 0 is the default number. */
        intraOpNumThreads?: number;
        interOpNumThreads?: number;
        executionMode?: "sequential" | "parallel";
        /** "layout" needs a build of ONNX Runtime that has that level. */
        graphOptimizationLevel?: "disabled" | "basic" | "extended" | "layout" | "all";
        /** This is refused for an encrypted model. */
        optimizedModelFilePath?: string;
        /** Fixes open axes by name, so feeds must have these sizes. */
        freeDimensionOverrides?: {
            readonly [name: string]: number;
        };
        enableCpuMemArena?: boolean;
        enableMemPattern?: boolean;
        /** `endProfiling` or `release` writes the profile. */
        enableProfiling?: boolean;
        /** The default is "onnxruntime_profile_". */
        profileFilePrefix?: string;
        logId?: string;
        /** The default is `env.logLevel`. Messages go to Tenon's log, and 0 or 1 sets that log's level to "info". */
        logSeverityLevel?: Severity;
        /** An entry's `data` may be bytes, a path or a Blob. */
        externalData?: readonly (string | {
            path: string;
            data: string | Blob | ArrayBufferLike | ArrayBufferView;
        })[];
        /** Session configuration entries. Nested keys are joined with dots. */
        extra?: Record<string, unknown>;
        /** This has no effect, since it is for debug builds. */
        logVerbosityLevel?: number;
        /** This has no effect, since outputs are always on the CPU. */
        preferredOutputLocation?: Tensor.DataLocation | {
            readonly [name: string]: Tensor.DataLocation;
        };
        /** This has no effect, since it needs tensors that stay on the GPU. */
        enableGraphCapture?: boolean;
    }
    /** Options of `run`. `signal` and `timeout` are Tenon's. */
    interface RunOptions extends InvokeOptions {
        /** This goes before the run's messages in the log. */
        tag?: string;
        logSeverityLevel?: Severity;
        /** This has no effect, since it is for debug builds. */
        logVerbosityLevel?: number;
        /** This has no effect. Use `signal` to stop a run. */
        terminate?: boolean;
        /** This has no effect, since only a session takes configuration entries. */
        extra?: Record<string, unknown>;
    }
    /** In `shape`, a dynamic dimension is its name, or "". The shape is empty where the file stores none. */
    interface TensorValueMetadata {
        readonly name: string;
        readonly isTensor: true;
        readonly type: Tensor.Type;
        readonly shape: readonly (number | string)[];
    }
    /** A sequence, a map or an optional value. */
    interface NonTensorValueMetadata {
        readonly name: string;
        readonly isTensor: false;
    }
    /** One input or output. */
    type ValueMetadata = TensorValueMetadata | NonTensorValueMetadata;
}
/**
 * A loaded model, with onnxruntime-node's interface. It loads and runs off the event loop. See docs/onnxruntime.md. On
 * a backend other than `onnx`, names and shapes are that file's own, and quantised values are float32.
 *
 * A backend other than `onnx` takes only the options `intraOpNumThreads`, `tenon`, `signal` and `timeout`. On `onnx`,
 * an output stays in native memory until it is read, if it has 256 KiB or more or its name starts with `present`.
 *
 * @example
 * ```ts
 * await using session = await InferenceSession.create("model.onnx");
 * const { y } = await session.run({ x: new Tensor("float32", [1, 2], [1, 2]) });
 * ```
 */
declare class InferenceSession implements AsyncDisposable {
    #private;
    readonly inputNames: readonly string[];
    readonly outputNames: readonly string[];
    readonly inputMetadata: readonly InferenceSession.ValueMetadata[];
    readonly outputMetadata: readonly InferenceSession.ValueMetadata[];
    private constructor();
    /**
     * Loads any source that `Interpreter.open` takes. Bytes must not change until the promise settles.
     *
     * @throws `TypeError` or `RangeError` for a wrong argument, as onnxruntime-node does.
     * @throws `UNSUPPORTED` if no listed provider can start, or for `epContextDataRead`.
     * @throws Whatever `Interpreter.open` throws.
     * @example
     * ```ts
     * const session = await InferenceSession.create("model.onnx", { executionProviders: ["cuda", "cpu"] });
     * ```
     */
    static create(source: ModelSource, options?: InferenceSession.SessionOptions): Promise<InferenceSession>;
    /** Loads a model from a part of a buffer. */
    static create(buffer: ArrayBufferLike, byteOffset: number, byteLength?: number, options?: InferenceSession.SessionOptions): Promise<InferenceSession>;
    /** Where the model runs. This is Tenon's own. */
    get placement(): NativePlacement;
    /**
     * Runs the model, after any runs that were asked for earlier. It has read the feeds by the time it returns. A
     * sequence is an array of tensors, a map is a Map, and an absent optional value is null.
     *
     * On ONNX Runtime in this process, an output of numbers stays in native memory until you read it, if it has 256 KiB
     * or more or its name starts with "present". Feeding it back to this session copies nothing. It stays valid after
     * later runs and after `release`. An unread "present" output has no `cpuData`, so read its `data`.
     *
     * @throws `TypeError` or `RangeError` for a wrong argument, as onnxruntime-node does.
     * @throws `UNSUPPORTED` for `activeLoraAdapters`.
     * @throws `CLOSED` after `release`.
     * @throws Whatever an Interpreter's `run` throws.
     * @example
     * ```ts
     * const { y } = await session.run({ x: new Tensor("float32", [1, 2], [1, 2]) }, { timeout: 1000 });
     * console.log(y?.data);
     * ```
     */
    run(feeds: InferenceSession.FeedsType, options?: InferenceSession.RunOptions): Promise<InferenceSession.ReturnType>;
    /** The same, for some of the outputs. A tensor among the fetches is filled as the run ends. */
    run(feeds: InferenceSession.FeedsType, fetches: InferenceSession.FetchesType, options?: InferenceSession.RunOptions): Promise<InferenceSession.ReturnType>;
    /** It does nothing: `enableProfiling` starts the profile as the model loads. */
    startProfiling(): void;
    /** Writes the profile, if there is one: before this returns, or else after the runs that are pending. */
    endProfiling(): void;
    /** Frees the model. It rejects the queued runs, waits for the current one, and may be repeated. */
    release(): Promise<void>;
    [Symbol.asyncDispose](): Promise<void>;
}

export { InferenceSession, Tensor, env, listSupportedBackends };
export type { Env, OnnxValue, TypedTensor };
