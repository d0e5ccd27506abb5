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

/** Outputs by name, which the caller owns. A config's `signature` gives them their exact types. */
export type Results = Record<string, Tensor>;

/** How an input's or an output's data reaches the vendor's code. */
export interface Binding {
  readonly zeroCopy: boolean;
  /** Why it is copied. */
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

/**
 * One model, loaded in one backend or reached on a server. With "tenon/client" alone it can only be reached.
 *
 * @example
 * await using model = await Interpreter.open("model.onnx");
 * const { probs } = await model.run({ image: Tensor.alloc("float32", [1, 3, 224, 224]) });
 */
export class Interpreter implements Disposable, AsyncDisposable {
  readonly #runner: Runner;
  /** A model on a server has none. */
  readonly #built: Built | undefined;
  #bound: BoundTensors | undefined;

  private constructor(maker: symbol, runner: Runner, built?: Built) {
    if (maker !== MAKER) throw invalid("Make an Interpreter with Interpreter.open, openSync, build or connect");
    this.#runner = runner;
    this.#built = built;
  }

  /** Loads a model off the event loop. It first downloads one that is at a URL, or named as `hf://OWNER/NAME/FILE`. */
  static open<const S extends Signature | undefined = undefined, A extends AippOption = undefined>(
    source: ModelSource,
    config?: TypedConfig<S, A>,
  ): Promise<Opened<S, A>> {
    return runTask(Interpreter.#open(source, config)) as Promise<Opened<S, A>>;
  }

  /** The same as `open`, blocking. It cannot download, so a model from Hugging Face must be in the cache. */
  static openSync<const S extends Signature | undefined = undefined, A extends AippOption = undefined>(
    source: ModelSource,
    config?: TypedConfig<S, A>,
  ): Opened<S, A> {
    return runTaskSync(Interpreter.#open(source, config)) as Opened<S, A>;
  }

  /** Reaches a model on a server of the Open Inference Protocol, at a URL such as "http://host/v2/models/NAME". */
  static async connect<const S extends Signature | undefined = undefined>(
    serverUrl: string | URL,
    options?: Omit<ConnectOptions, "signature"> & { signature?: S },
  ): Promise<Opened<S, undefined>> {
    return new Interpreter(MAKER, await makers.connect(serverUrl, options)) as Opened<S, undefined>;
  }

  /** Finds the config that runs a model fastest on these feeds, with the same answers. It borrows them until it settles. */
  static async tune(source: ModelSource, feeds: Feeds, options?: TuneOptions): Promise<Tuning> {
    return makers.tune(source, feeds, options);
  }

  /** Checks the arguments and does nothing else, for a caller who wants `init` and `load` as separate steps. */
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

  /** Chooses the backend and opens its library; `devices` is then known. */
  init(): Promise<void> {
    return runTask(this.#advance("init"));
  }

  initSync(): void {
    runTaskSync(this.#advance("init"));
  }

  /** Loads the model, after `init` if that has not been done. */
  load(): Promise<void> {
    return runTask(this.#advance("load"));
  }

  loadSync(): void {
    runTaskSync(this.#advance("load"));
  }

  get context(): Context {
    return this.#built?.context ?? notOnServer("context");
  }

  /** What the backend's library can run on. */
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

  get placement(): Placement {
    return this.#runner.facts.placement;
  }

  get inputs(): readonly TensorInfo[] {
    return this.#runner.facts.graph.inputs;
  }

  get outputs(): readonly TensorInfo[] {
    return this.#runner.facts.graph.outputs;
  }

  /** Further inputs, which have values in the file. A run may feed them by name. */
  get defaultInputs(): readonly TensorInfo[] {
    return this.#runner.facts.graph.defaultInputs ?? [];
  }

  /** The inputs that the config's `state` feeds. They are not among `inputs`, nor their outputs among `outputs`. */
  get stateInputs(): readonly TensorInfo[] {
    return this.#runner.facts.stateInputs ?? [];
  }

  /** Whether a run depends on the runs before it: by the config's `state`, TFLite's variables or OpenVINO's ReadValue. */
  get stateful(): boolean {
    return this.#runner.facts.graph.stateful === true;
  }

  /** Every graph in the file. `inputs` and `outputs` are those of the one that the config chose. */
  get graphs(): readonly GraphInfo[] {
    return this.#runner.facts.graphs;
  }

  get metadata(): ModelMetadata {
    return this.#runner.facts.metadata;
  }

  /** True from the moment that `close` is called. */
  get closed(): boolean {
    return this.#runner.closed;
  }

  /**
   * Runs the model off the event loop, after any runs already asked for.
   * Every feed has been read by the time this returns. The tensors of `into` are borrowed until it settles.
   */
  run<R extends { [Name in keyof R]: Value } = Results>(feeds: Feeds, options?: RunOptions): Promise<NoInfer<R>> {
    try {
      const request = this.#runner.reader.read(feeds, options);
      return (request.isEmpty ? Promise.resolve(emptyResults(request)) : this.#runner.run(request)) as Promise<R>;
    } catch (error) {
      return Promise.reject(error);
    }
  }

  /** The same as `run`, blocking. It throws BUSY while an asynchronous call is pending. */
  runSync<R extends { [Name in keyof R]: Value } = Results>(feeds: Feeds, options?: RunOptions): NoInfer<R> {
    const request = this.#runner.reader.read(feeds, options);
    return (request.isEmpty ? emptyResults(request) : this.#runner.runSync(request)) as R;
  }

  /** Makes a stateful model what it was after loading, once the runs already asked for are done. */
  async resetState(): Promise<void> {
    return this.#runner.resetState();
  }

  /** Gives a copy of one of `stateInputs`, as it is once the runs already asked for are done. */
  async getState<T extends Tensor = Tensor>(key: TensorKey): Promise<NoInfer<T>> {
    return this.#runner.getState(key) as Promise<T>;
  }

  /** Gives one of `stateInputs` a value, once the runs already asked for are done. It has read it when this returns. */
  async setState(key: TensorKey, value: Feed): Promise<void> {
    return this.#runner.setState(key, value);
  }

  /** Copies data to a bound input, where it stays whatever `run` does. A Tensor brings its own shape, and frames are converted at once. */
  setInput(key: TensorKey, data: Feed, options?: { native?: boolean; aipp?: Preprocessor }): void {
    this.#bind().setInput(key, data, options);
  }

  /** A writable view of a bound input, in its stored type. It is closed when the input changes shape. */
  getInput<T extends Tensor = InputView>(key: TensorKey): NoInfer<T> {
    return this.#bind().getInput(key) as T;
  }

  /**
   * Gives an input a shape: that of its view, and of bare arrays fed to it. A new shape unsets the input.
   * Where the backend can, this also changes dimensions that the file fixes.
   */
  resizeInput(key: TensorKey, shape: readonly number[]): void {
    this.#bind().resizeInput(key, shape);
  }

  /** Runs the model on the bound inputs, off the event loop. */
  invoke(options?: InvokeOptions): Promise<void> {
    try {
      return this.#bind().invoke(options);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  /** The same as `invoke`, blocking: the fastest way to run a model. */
  invokeSync(options?: InvokeOptions): void {
    this.#bind().invokeSync(options);
  }

  /** A view of an output of the last invoke. It holds until the next invoke or run; copy what you keep. */
  getOutput<T extends Value = Tensor>(key: TensorKey, options?: { native?: boolean }): NoInfer<T> {
    return this.#bind().getOutput(key, options) as T;
  }

  /** Whether the vendor reads the bound input where it is; or, given a tensor, whether it does so in `runSync`. */
  inputBinding(key: TensorKey, tensor?: Tensor): Binding {
    return this.#binding(false, key, tensor);
  }

  /** Whether the vendor writes the bound output where it is; or, given a tensor for `into`, that. */
  outputBinding(key: TensorKey, tensor?: Tensor): Binding {
    return this.#binding(true, key, tensor);
  }

  /**
   * Refuses new work at once, rejects what is queued and empties the views. The promise waits for what is
   * running, and rejects if the vendor's clean-up fails; calling this again then retries.
   */
  close(): Promise<void> {
    const closing = this.#runner.close();
    this.#bound?.close();
    this.#bound = undefined;
    return closing;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** Starts closing, and logs a failure. */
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
