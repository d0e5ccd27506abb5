// The one Interpreter of "tenon" and of "tenon/client". It imports neither runner: each entry point provides its own.

import type { InvokeOptions } from "../../base/cancellation.ts";
import { invalid, messageOf, show, TenonError } from "../../base/error.ts";
import { writeLog } from "../../base/log.ts";
import { runTask, runTaskSync, type Task } from "../../base/task.ts";
import type { DeviceInfo } from "../backends/descriptor.ts";
import type { Delegation } from "../delegates/delegation.ts";
import type { GraphInfo, ModelMetadata, TensorInfo } from "../model/info.ts";
import type { ModelSource } from "../model/model.ts";
import type { Value } from "../tensor/packed.ts";
import { contentsOf, type Tensor } from "../tensor/tensor.ts";
import { BoundTensors } from "./bound.ts";
import type { Config, Context } from "./config.ts";
import type { ConnectOptions } from "./http/runner.ts";
import type { NativeRunner } from "./native/runner.ts";
import type { TensorKey } from "./ports.ts";
import type { Preprocessor } from "./prepared.ts";
import type { Feed, Feeds, RunOptions } from "./reader.ts";
import { emptyResults } from "./result.ts";
import type { Placement, Runner } from "./runner.ts";
import type { Signature } from "./signature.ts";
import type { TuneOptions, Tuning } from "./tuning/tune.ts";
import type { AippOption, InputView, Opened, TypedConfig } from "./typed.ts";

/**
 * A run's outputs by name, which are yours to keep. The object has no prototype, so any name is safe. A config's
 * `signature` gives the outputs their exact types.
 */
export type Results = Record<string, Tensor>;

/** How an input's or an output's data reaches the vendor's code. */
export interface Binding {
  /** Whether the vendor works in the tensor's own memory. */
  readonly zeroCopy: boolean;
  /** Says why the data is copied, if it is. */
  readonly reason?: string;
}

/** A model that is loaded here, and what it was built from. */
export interface Built {
  readonly runner: NativeRunner;
  readonly context: Context;
}

interface RunnerMakers {
  build(source: ModelSource, options: unknown): Built;
  open(source: ModelSource, options: unknown): Task<Built>;
  connect(serverUrl: unknown, options: unknown): Promise<Runner>;
  tune(source: ModelSource, feeds: unknown, options: unknown): Promise<Tuning>;
}

function onlyConnects(): never {
  throw new TenonError("UNSUPPORTED", '"tenon/client" can only connect; import "tenon" to open a model here');
}

const makers: RunnerMakers = {
  build: onlyConnects,
  open: onlyConnects,
  tune: onlyConnects,
  connect() {
    throw new TenonError("UNSUPPORTED", 'Import "tenon" or "tenon/client" to connect to a server');
  },
};

export function provideRunners(provided: Partial<RunnerMakers>): void {
  Object.assign(makers, provided);
}

/** Only this file has it, so only this file can call the constructor. */
const MAKER = Symbol();
const made = new WeakSet<object>();

/** `instanceof` also passes a proxy or an heir of one, which lacks its private fields. */
export const isInterpreter = (value: unknown): value is Interpreter => made.has(value as object);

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
export class Interpreter implements Disposable, AsyncDisposable {
  readonly #runner: Runner;
  /** A model on a server has none. */
  readonly #built: Built | undefined;
  #bound: BoundTensors | undefined;

  private constructor(maker: symbol, runner: Runner, built?: Built) {
    if (maker !== MAKER) throw invalid("Make an Interpreter with Interpreter.open, openSync, build or connect");
    made.add(this);
    this.#runner = runner;
    this.#built = built;
  }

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
  static open<const S extends Signature | undefined = undefined, A extends AippOption = undefined>(
    source: ModelSource,
    config?: TypedConfig<S, A>,
  ): Promise<Opened<S, A>> {
    return runTask(Interpreter.#open(source, config)) as Promise<Opened<S, A>>;
  }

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
  static openSync<const S extends Signature | undefined = undefined, A extends AippOption = undefined>(
    source: ModelSource,
    config?: TypedConfig<S, A>,
  ): Opened<S, A> {
    return runTaskSync(Interpreter.#open(source, config)) as Opened<S, A>;
  }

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
  static async connect<const S extends Signature | undefined = undefined>(
    serverUrl: string | URL,
    options?: Omit<ConnectOptions, "signature"> & { signature?: S },
  ): Promise<Opened<S, undefined>> {
    return new Interpreter(MAKER, await makers.connect(serverUrl, options)) as Opened<S, undefined>;
  }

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
  static async tune(source: ModelSource, feeds: Feeds, options?: TuneOptions): Promise<Tuning> {
    return makers.tune(source, feeds, options);
  }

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
  static build<const S extends Signature | undefined = undefined, A extends AippOption = undefined>(
    source: ModelSource,
    config?: Omit<TypedConfig<S, A>, "signal">,
  ): Opened<S, A> {
    const built = makers.build(source, config);
    return new Interpreter(MAKER, built.runner, built) as Opened<S, A>;
  }

  static *#open(source: ModelSource, config: Config | undefined): Task<Interpreter> {
    const built = yield* makers.open(source, config);
    return new Interpreter(MAKER, built.runner, built);
  }

  /**
   * Chooses the backend and opens its library, after which `devices` is known.
   *
   * @throws `BUSY` while `init` or `load` is pending.
   * @throws Whatever `open` throws.
   */
  init(): Promise<void> {
    return runTask(this.#advance("init"));
  }

  /** Does what `init` does, but blocks the thread. */
  initSync(): void {
    runTaskSync(this.#advance("init"));
  }

  /**
   * Loads the model, after calling `init` if you have not.
   *
   * @throws `BUSY` while `init` or `load` is pending.
   * @throws Whatever `open` throws.
   */
  load(): Promise<void> {
    return runTask(this.#advance("load"));
  }

  /** Does what `load` does, but blocks the thread. */
  loadSync(): void {
    runTaskSync(this.#advance("load"));
  }

  /** The model and the config that the interpreter was made from. */
  get context(): Context {
    return this.#built?.context ?? notOnServer("context");
  }

  /** The devices that the backend's library can run on. */
  get devices(): readonly DeviceInfo[] {
    return this.#built?.runner.devices ?? notOnServer("devices");
  }

  /** The one of `devices` that has the model. */
  get device(): DeviceInfo {
    return this.#built?.runner.facts.device ?? notOnServer("device");
  }

  /** Which nodes each of the config's delegates took, and why the others stayed. */
  get delegates(): readonly Delegation[] {
    return this.#built?.runner.facts.delegates ?? [];
  }

  /** Where the model runs: the backend, its library, the accelerator and the process. */
  get placement(): Placement {
    return this.#runner.facts.placement;
  }

  /** The inputs that each run takes. `resizeInput` does not change their shapes. */
  get inputs(): readonly TensorInfo[] {
    return this.#runner.facts.graph.inputs;
  }

  /** The outputs that a run gives. */
  get outputs(): readonly TensorInfo[] {
    return this.#runner.facts.graph.outputs;
  }

  /**
   * Inputs that have a default value in the file, as an ONNX model's can. They are not among `inputs`, and a run may
   * feed them by name.
   */
  get defaultInputs(): readonly TensorInfo[] {
    return this.#runner.facts.graph.defaultInputs ?? [];
  }

  /** The inputs that the config's `state` feeds. They are not among `inputs`, nor their outputs among `outputs`. */
  get stateInputs(): readonly TensorInfo[] {
    return this.#runner.facts.stateInputs ?? [];
  }

  /**
   * Whether a run depends on earlier runs, through the config's `state`, TFLite's variables or OpenVINO's ReadValue.
   */
  get stateful(): boolean {
    return this.#runner.facts.graph.stateful === true;
  }

  /** Every graph in the file. `inputs` and `outputs` are those of the one that the config chose. */
  get graphs(): readonly GraphInfo[] {
    return this.#runner.facts.graphs;
  }

  /** What the model's file and its configs say of it, such as its labels. See docs/metadata.md. */
  get metadata(): ModelMetadata {
    return this.#runner.facts.metadata;
  }

  /** True from the moment that `close` is called. */
  get closed(): boolean {
    return this.#runner.closed;
  }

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
  run<R extends { [Name in keyof R]: Value } = Results>(feeds: Feeds, options?: RunOptions): Promise<NoInfer<R>> {
    try {
      const request = this.#runner.reader.read(feeds, options);
      return (request.isEmpty ? Promise.resolve(emptyResults(request)) : this.#runner.run(request)) as Promise<R>;
    } catch (error) {
      return Promise.reject(error);
    }
  }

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
  runSync<R extends { [Name in keyof R]: Value } = Results>(feeds: Feeds, options?: RunOptions): NoInfer<R> {
    const request = this.#runner.reader.read(feeds, options);
    return (request.isEmpty ? emptyResults(request) : this.#runner.runSync(request)) as R;
  }

  /**
   * Makes a stateful model's state fresh, once the runs that were asked for earlier are done. See docs/state.md.
   *
   * @example
   * ```ts
   * await using model = await Interpreter.open("vad.onnx", { state: "auto" });
   * await model.resetState(); // before each new recording
   * ```
   */
  async resetState(): Promise<void> {
    return this.#runner.resetState();
  }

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
  async getState<T extends Tensor = Tensor>(key: TensorKey): Promise<NoInfer<T>> {
    return this.#runner.getState(key) as Promise<T>;
  }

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
  async setState(key: TensorKey, value: Feed): Promise<void> {
    return this.#runner.setState(key, value);
  }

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
  setInput(key: TensorKey, data: Feed, options?: { native?: boolean; aipp?: Preprocessor }): void {
    this.#bind().setInput(key, data, options);
  }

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
  getInput<T extends Tensor = InputView>(key: TensorKey): NoInfer<T> {
    return this.#bind().getInput(key) as T;
  }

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
  resizeInput(key: TensorKey, shape: readonly number[]): void {
    this.#bind().resizeInput(key, shape);
  }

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
  invoke(options?: InvokeOptions): Promise<void> {
    try {
      return this.#bind().invoke(options);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  /**
   * Does what `invoke` does, but blocks the thread. This is the fastest way to run a model.
   *
   * @throws `BUSY` while an asynchronous call is pending.
   * @throws Whatever `invoke` throws.
   */
  invokeSync(options?: InvokeOptions): void {
    this.#bind().invokeSync(options);
  }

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
  getOutput<T extends Value = Tensor>(key: TensorKey, options?: { native?: boolean }): NoInfer<T> {
    return this.#bind().getOutput(key, options) as T;
  }

  /**
   * Says whether the vendor reads a bound input where it is, with no copy. Given a tensor, it answers for that tensor
   * as a feed of `runSync`.
   *
   * Only `onnx`, and the CPUs of LiteRT, `openvino` and `qnn`, can work in your memory.
   */
  inputBinding(key: TensorKey, tensor?: Tensor): Binding {
    return this.#binding(false, key, tensor);
  }

  /**
   * Says whether the vendor writes a bound output where it is, with no copy. Given a tensor, it answers for that tensor
   * in `into` of `runSync`.
   */
  outputBinding(key: TensorKey, tensor?: Tensor): Binding {
    return this.#binding(true, key, tensor);
  }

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
  close(): Promise<void> {
    const closing = this.#runner.close();
    this.#bound?.close();
    this.#bound = undefined;
    return closing;
  }

  /** `await using` calls this, which waits for `close`. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** `using` calls this, which starts `close` and logs a failure. */
  [Symbol.dispose](): void {
    this.close().catch((error) => writeLog("error", messageOf(error)));
  }

  *#advance(goal: "init" | "load"): Task<void> {
    if (this.#built) yield* this.#built.runner.advance(goal);
  }

  /** It throws while the model is not loaded. */
  #bind(): BoundTensors {
    return (this.#bound ??= new BoundTensors(this.#runner));
  }

  #binding(isOutput: boolean, key: unknown, tensor: unknown): Binding {
    const contents = contentsOf(tensor);
    const reason = this.#runner.whyCopied(isOutput, key, contents);
    if (tensor !== undefined && !contents) throw invalid(`A binding is that of a Tensor, got ${show(tensor)}`);
    return reason ? { zeroCopy: false, reason } : { zeroCopy: true };
  }
}

function notOnServer(property: string): never {
  throw new TenonError("UNSUPPORTED", `A model on a server has no ${property}; placement has what the server tells`);
}
