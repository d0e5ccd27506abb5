import "../tensor/with-shim.ts";
import type { InvokeOptions } from "../../base/cancellation.ts";
import { closedError, codeOf, invalid, messageOf } from "../../base/error.ts";
import { writeLog } from "../../base/log.ts";
import type { Config } from "../interpreter/config.ts";
import { type NativePlacement, NativeRunner } from "../interpreter/native/runner.ts";
import type { Port } from "../interpreter/ports.ts";
import type { ModelSource } from "../model/model.ts";
import { open } from "./open.ts";
import { RunTranslator } from "./run.ts";
import type { Tensor } from "./tensor.ts";
import { typeAt } from "./values.ts";

type Severity = 0 | 1 | 2 | 3 | 4;

/** The types that go with a session. */
export declare namespace InferenceSession {
  /** Tensors by name. */
  type OnnxValueMapType = { readonly [name: string]: Tensor };
  /** Each output's name maps to a tensor to fill, or to null. */
  type NullableOnnxValueMapType = { readonly [name: string]: Tensor | null };
  /** A tensor for each input. */
  type FeedsType = { readonly [name: string]: Pick<Tensor, "type" | "data" | "dims"> };
  /** The outputs that a run should give. */
  type FetchesType = readonly string[] | NullableOnnxValueMapType;
  /** A run's results. */
  type ReturnType = OnnxValueMapType;
  /** An execution provider's name, alone or with its options. */
  type ExecutionProviderConfig =
    string | { readonly name: string } | { readonly name: string; readonly [option: string]: unknown };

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
    freeDimensionOverrides?: { readonly [name: string]: number };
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
    externalData?: readonly (string | { path: string; data: string | Blob | ArrayBufferLike | ArrayBufferView })[];
    /** Session configuration entries. Nested keys are joined with dots. */
    extra?: Record<string, unknown>;
    /** This has no effect, since it is for debug builds. */
    logVerbosityLevel?: number;
    /** This has no effect, since outputs are always on the CPU. */
    preferredOutputLocation?: Tensor.DataLocation | { readonly [name: string]: Tensor.DataLocation };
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

function describe(port: Port): InferenceSession.ValueMetadata {
  const { name, kind, optional, shape = [], dimNames } = port.info;
  if (kind || optional) return { name, isTensor: false };
  return {
    name,
    isTensor: true,
    type: typeAt(port) as Tensor.Type,
    shape: shape.map((dim, axis) => (dim < 0 ? (dimNames?.[axis] ?? "") : dim)),
  };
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
export class InferenceSession implements AsyncDisposable {
  readonly inputNames: readonly string[];
  readonly outputNames: readonly string[];
  readonly inputMetadata: readonly InferenceSession.ValueMetadata[];
  readonly outputMetadata: readonly InferenceSession.ValueMetadata[];
  readonly #runner: NativeRunner;
  readonly #translator: RunTranslator;

  private constructor(runner: NativeRunner) {
    if (!(runner instanceof NativeRunner)) throw invalid("Make a session with InferenceSession.create");
    const { reader } = runner;
    this.#runner = runner;
    this.#translator = new RunTranslator(runner);
    this.inputMetadata = reader.inputs.main.map(describe);
    this.outputMetadata = reader.outputs.list.map(describe);
    this.inputNames = this.inputMetadata.map(({ name }) => name);
    this.outputNames = this.outputMetadata.map(({ name }) => name);
  }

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
  static create(
    buffer: ArrayBufferLike,
    byteOffset: number,
    byteLength?: number,
    options?: InferenceSession.SessionOptions,
  ): Promise<InferenceSession>;
  static async create(...given: unknown[]): Promise<InferenceSession> {
    return new InferenceSession(await open(given));
  }

  /** Where the model runs. This is Tenon's own. */
  get placement(): NativePlacement {
    return this.#runner.facts.placement;
  }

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
  run(
    feeds: InferenceSession.FeedsType,
    fetches: InferenceSession.FetchesType,
    options?: InferenceSession.RunOptions,
  ): Promise<InferenceSession.ReturnType>;
  run(feeds: unknown, second?: unknown, third?: unknown): Promise<InferenceSession.ReturnType> {
    try {
      return this.#translator.run(feeds, second, third);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  /** It does nothing: `enableProfiling` starts the profile as the model loads. */
  startProfiling(): void {}

  /** Writes the profile, if there is one: before this returns, or else after the runs that are pending. */
  endProfiling(): void {
    if (this.#runner.closed) throw closedError();
    if (this.#runner.failure) throw this.#runner.failure;
    if (this.placement.backend !== "onnx") return;
    this.#runner.control([["end-profile", ""]]).catch((error) => {
      // Releasing the session writes the profile too.
      if (codeOf(error) !== "CLOSED") writeLog("error", `Cannot end the profile: ${messageOf(error)}`);
    });
  }

  /** Frees the model. It rejects the queued runs, waits for the current one, and may be repeated. */
  release(): Promise<void> {
    return this.#runner.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.release();
  }
}
