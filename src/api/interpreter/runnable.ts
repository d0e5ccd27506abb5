// What every interpreter does, whether its model is here or on a server. Nothing here needs the shim.
import { messageOf } from "../../base/error.ts";
import { writeLog } from "../../base/log.ts";
import type { Aipp } from "../image/aipp.ts";
import type { Value } from "../tensor/packed.ts";
import type { Tensor } from "../tensor/tensor.ts";
import type { Binding } from "./binding.ts";
import type { Feed } from "./feed.ts";
import type { GraphInfo, ModelMetadata, TensorInfo } from "./info.ts";
import type { Placement as LocalPlacement } from "./lifecycle.ts";
import type { InvokeOptions } from "./limits.ts";
import type { TensorKey } from "./ports.ts";
import type { Feeds, RunOptions } from "./request.ts";

/** Outputs by name, which the caller owns. Give `run` a type of your own for exact dtypes, sequences or maps. */
export type Results = Record<string, Tensor>;

/** Where a model runs. On a server, `library` is "" and `pid` is 0. */
export interface Placement extends Omit<LocalPlacement, "backend" | "accelerator"> {
  /** On a server other than Tenon's, the platform that it names; `version` is then the server's. */
  readonly backend: LocalPlacement["backend"] | (string & {});
  /** Only a server other than Tenon's leaves it unknown. */
  readonly accelerator: LocalPlacement["accelerator"] | "unknown";
  /** The model's URL, if it is on a server. */
  readonly url?: string;
}

/** The calls on a loaded model. Each checks its own arguments. */
export interface Calls {
  run(feeds: unknown, options: unknown): Promise<Record<string, Value>>;
  runSync(feeds: unknown, options: unknown): Record<string, Value>;
  setInput(key: unknown, value: unknown, options: unknown): void;
  getInput(key: unknown): Tensor;
  resizeInput(key: unknown, shape: unknown): void;
  invoke(options: unknown): Promise<void>;
  invokeSync(options: unknown): void;
  getOutput(key: unknown, options: unknown): Value;
  binding(isOutput: boolean, key: unknown, tensor: unknown): Binding;
  resetState(): Promise<void>;
}

/** A Lifecycle, or a Connection. */
export interface Life {
  readonly closed: boolean;
  readonly facts: {
    readonly graph: GraphInfo;
    readonly graphs: readonly GraphInfo[];
    readonly metadata: ModelMetadata;
    readonly placement: Placement;
  };
  executor(): Calls;
  close(): Promise<void>;
}

export abstract class Runnable implements Disposable, AsyncDisposable {
  readonly #life: Life;

  protected constructor(life: Life) {
    this.#life = life;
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

  /** Further inputs, which have values in the file. A run may feed them by name. */
  get defaultInputs(): readonly TensorInfo[] {
    return this.#life.facts.graph.defaultInputs ?? [];
  }

  /** Whether a run depends on the runs before it, as with TFLite's variables and OpenVINO's ReadValue. */
  get stateful(): boolean {
    return this.#life.facts.graph.stateful === true;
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

  /** Makes a stateful model what it was after loading, once the runs already asked for are done. */
  async resetState(): Promise<void> {
    return this.#life.executor().resetState();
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
