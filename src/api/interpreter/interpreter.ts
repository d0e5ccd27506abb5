import { invalid, messageOf } from "../../base/error.ts";
import { writeLog } from "../../base/log.ts";
import { runTask, runTaskSync, type Task } from "../../base/task.ts";
import type { DeviceInfo } from "../backends/descriptor.ts";
import type { Aipp } from "../image/aipp.ts";
import type { Value } from "../tensor/packed.ts";
import type { Tensor } from "../tensor/tensor.ts";
import type { Binding } from "./binding.ts";
import { type Config, type Context, checkConfig } from "./config.ts";
import type { Feed } from "./feed.ts";
import type { Delegation, GraphInfo, ModelMetadata, TensorInfo } from "./info.ts";
import { Lifecycle, type Placement } from "./lifecycle.ts";
import type { InvokeOptions } from "./limits.ts";
import { Model, type ModelSource, partsOf } from "./model.ts";
import type { TensorKey } from "./ports.ts";
import type { Feeds, RunOptions } from "./request.ts";

/** Outputs by name, which the caller owns. Give `run` a type of your own for exact dtypes, sequences or maps. */
export type Results = Record<string, Tensor>;

/**
 * One model, loaded in one backend.
 *
 * @example
 * await using model = await Interpreter.open("model.onnx");
 * const { probs } = await model.run({ image: Tensor.alloc("float32", [1, 3, 224, 224]) });
 */
export class Interpreter implements Disposable, AsyncDisposable {
  readonly #life: Lifecycle;
  readonly #context: Context;

  private constructor(life: Lifecycle, context: Context) {
    if (!(life instanceof Lifecycle)) throw invalid("Make an Interpreter with Interpreter.open, openSync or build");
    this.#life = life;
    this.#context = context;
  }

  /** Loads a model off the event loop. */
  static open(source: ModelSource, config?: Config): Promise<Interpreter> {
    return runTask(Interpreter.#open(source, config));
  }

  /** The same as `open`, blocking. It cannot fetch a URL. */
  static openSync(source: ModelSource, config?: Config): Interpreter {
    return runTaskSync(Interpreter.#open(source, config));
  }

  /** Checks the arguments and does nothing else, for a caller who wants `init` and `load` as separate stages. */
  static build(source: ModelSource, config?: Config): Interpreter {
    const checked = checkConfig(config);
    const model = source instanceof Model ? source : new Model(source);
    return new Interpreter(new Lifecycle(partsOf(model), checked), Object.freeze({ model, config: checked.config }));
  }

  static *#open(source: ModelSource, config: Config | undefined): Task<Interpreter> {
    const interpreter = Interpreter.build(source, config);
    try {
      yield* interpreter.#life.advance("load");
      return interpreter;
    } catch (error) {
      interpreter.#life.abandon();
      throw error;
    }
  }

  /** Chooses the backend and opens its library; `devices` is then known. */
  init(): Promise<void> {
    return runTask(this.#life.advance("init"));
  }

  initSync(): void {
    runTaskSync(this.#life.advance("init"));
  }

  /** Loads the model, after `init` if that has not been done. */
  load(): Promise<void> {
    return runTask(this.#life.advance("load"));
  }

  loadSync(): void {
    runTaskSync(this.#life.advance("load"));
  }

  get context(): Context {
    return this.#context;
  }

  /** What the backend's library can run on. */
  get devices(): readonly DeviceInfo[] {
    return this.#life.devices;
  }

  /** The one of `devices` that has the model. */
  get device(): DeviceInfo {
    return this.#life.facts.device;
  }

  /** Which nodes each of the config's delegates took, and why the others stayed. */
  get delegates(): readonly Delegation[] {
    return this.#life.facts.delegates;
  }

  get placement(): Placement {
    return this.#life.facts.placement;
  }

  get inputs(): readonly TensorInfo[] {
    return this.#life.facts.graph.inputs;
  }

  get outputs(): readonly TensorInfo[] {
    return this.#life.facts.graph.outputs;
  }

  /** Every graph in the file. `inputs` and `outputs` are those of the one that the config chose. */
  get graphs(): readonly GraphInfo[] {
    return this.#life.facts.graphs;
  }

  get metadata(): ModelMetadata {
    return this.#life.facts.metadata;
  }

  /** True from the moment that `close` is called. */
  get closed(): boolean {
    return this.#life.closed;
  }

  /**
   * Runs the model off the event loop, after any runs already asked for.
   * Arrays have been read by the time this returns; Tensors are borrowed until it settles.
   */
  run<R extends { [Name in keyof R]: Value } = Results>(feeds: Feeds, options?: RunOptions): Promise<NoInfer<R>> {
    try {
      return this.#life.executor().run(feeds, options) as Promise<R>;
    } catch (error) {
      return Promise.reject(error);
    }
  }

  /** The same as `run`, blocking. It throws BUSY while an asynchronous call is pending. */
  runSync<R extends { [Name in keyof R]: Value } = Results>(feeds: Feeds, options?: RunOptions): NoInfer<R> {
    return this.#life.executor().runSync(feeds, options) as R;
  }

  /** Copies data to a bound input, where it stays whatever `run` does. A Tensor brings its own shape, and frames are converted at once. */
  setInput(key: TensorKey, data: Feed, options?: { native?: boolean; aipp?: Aipp }): void {
    this.#life.executor().setInput(key, data, options);
  }

  /** A writable view of a bound input, in its stored type. It is closed when the input changes shape. */
  getInput<T extends Tensor = Tensor>(key: TensorKey): NoInfer<T> {
    return this.#life.executor().getInput(key) as T;
  }

  /**
   * Gives an input a shape: that of its view, and of bare arrays fed to it. A new shape unsets the input.
   * Where the backend can, this also changes dimensions that the file fixes.
   */
  resizeInput(key: TensorKey, shape: readonly number[]): void {
    this.#life.executor().resizeInput(key, shape);
  }

  /** Runs the model on the bound inputs, off the event loop. */
  invoke(options?: InvokeOptions): Promise<void> {
    try {
      return this.#life.executor().invoke(options);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  /** The same as `invoke`, blocking: the fastest way to run a model. */
  invokeSync(options?: InvokeOptions): void {
    this.#life.executor().invokeSync(options);
  }

  /** A view of an output of the last invoke. It holds until the next invoke or run; copy what you keep. */
  getOutput<T extends Value = Tensor>(key: TensorKey, options?: { native?: boolean }): NoInfer<T> {
    return this.#life.executor().getOutput(key, options) as T;
  }

  /** Whether the vendor reads the bound input where it is; or, given a tensor, whether it does so in `runSync`. */
  inputBinding(key: TensorKey, tensor?: Tensor): Binding {
    return this.#life.executor().binding(false, key, tensor);
  }

  /** Whether the vendor writes the bound output where it is; or, given a tensor for `into`, that. */
  outputBinding(key: TensorKey, tensor?: Tensor): Binding {
    return this.#life.executor().binding(true, key, tensor);
  }

  /**
   * Refuses new work at once, rejects what is queued and empties the views. The promise waits for what is
   * running, and rejects if the vendor's clean-up fails; calling this again then retries.
   */
  close(): Promise<void> {
    return this.#life.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** Starts closing, and logs a failure. */
  [Symbol.dispose](): void {
    this.close().catch((error) => writeLog("error", messageOf(error)));
  }
}
