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

/** The types that go with a session. docs/onnxruntime.md says what becomes of each option. */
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

  /** Options of `create`. */
  interface SessionOptions {
    /** Tenon's own config, such as `backend` and `implementation`. It wins over the other options. */
    tenon?: Config;
    /** The most wanted first. One that cannot start gives way to the others, with a warning. */
    executionProviders?: readonly ExecutionProviderConfig[];
    intraOpNumThreads?: number;
    interOpNumThreads?: number;
    executionMode?: "sequential" | "parallel";
    graphOptimizationLevel?: "disabled" | "basic" | "extended" | "layout" | "all";
    optimizedModelFilePath?: string;
    freeDimensionOverrides?: { readonly [name: string]: number };
    enableCpuMemArena?: boolean;
    enableMemPattern?: boolean;
    enableProfiling?: boolean;
    profileFilePrefix?: string;
    logId?: string;
    logSeverityLevel?: Severity;
    externalData?: readonly (string | { path: string; data: string | Blob | ArrayBufferLike | ArrayBufferView })[];
    /** Session configuration entries. Nested keys are joined with dots. */
    extra?: Record<string, unknown>;
    /** These three have no effect, and are warned about. */
    logVerbosityLevel?: number;
    preferredOutputLocation?: Tensor.DataLocation | { readonly [name: string]: Tensor.DataLocation };
    enableGraphCapture?: boolean;
  }

  /** Options of `run`. `signal` and `timeout` are Tenon's. */
  interface RunOptions extends InvokeOptions {
    /** Goes before this run's messages in the log. */
    tag?: string;
    logSeverityLevel?: Severity;
    /** These three have no effect, and are warned about. */
    logVerbosityLevel?: number;
    terminate?: boolean;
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
 * A loaded model, with onnxruntime-node's interface. It loads and runs off the event loop.
 *
 * @example
 * const session = await InferenceSession.create("model.onnx");
 * const { y } = await session.run({ x: new Tensor("float32", [1, 2], [1, 2]) });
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

  /** Loads anything that `Interpreter.open` does. Bytes must not change until the promise settles. */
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

  /** Runs the model, after any runs already asked for. The feeds have been read by the time this returns. */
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

  /** Rejects the runs that are queued, and waits for the one that is running. It may be repeated. */
  release(): Promise<void> {
    return this.#runner.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.release();
  }
}
