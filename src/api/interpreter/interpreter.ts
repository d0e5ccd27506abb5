import { invalid, TenonError } from "../../base/error.ts";
import { runTask, runTaskSync, type Task } from "../../base/task.ts";
import type { DeviceInfo } from "../backends/descriptor.ts";
import type { ConnectOptions } from "../client/connection.ts";
import { type Config, type Context, checkConfig } from "./config.ts";
import type { Delegation } from "./info.ts";
import { Lifecycle } from "./lifecycle.ts";
import { isModel, Model, type ModelSource, partsOf } from "./model.ts";
import { type Life, Runnable } from "./runnable.ts";

export type { Results } from "./runnable.ts";

let client: typeof import("../client/with-frames.ts") | undefined;

/**
 * One model, loaded in one backend or reached on a server.
 *
 * @example
 * await using model = await Interpreter.open("model.onnx");
 * const { probs } = await model.run({ image: Tensor.alloc("float32", [1, 3, 224, 224]) });
 */
export class Interpreter extends Runnable {
  /** Both are undefined for a model on a server. */
  readonly #life: Lifecycle | undefined;
  readonly #context: Context | undefined;

  private constructor(life: Life, context?: Context) {
    if (!(life instanceof Lifecycle || (client && life instanceof client.Connection)))
      throw invalid("Make an Interpreter with Interpreter.open, openSync, build or connect");
    super(life);
    this.#life = life instanceof Lifecycle ? life : undefined;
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

  /** Reaches a model on a server of the Open Inference Protocol, at a URL such as "http://host/v2/models/NAME". */
  static async connect(serverUrl: string | URL, options?: ConnectOptions): Promise<Interpreter> {
    client ??= await import("../client/with-frames.ts");
    return new Interpreter(await client.Connection.open(serverUrl, options, client.FRAMES));
  }

  /** Checks the arguments and does nothing else, for a caller who wants `init` and `load` as separate stages. */
  static build(source: ModelSource, config?: Config): Interpreter {
    const checked = checkConfig(config);
    const model = isModel(source) ? source : new Model(source);
    return new Interpreter(new Lifecycle(partsOf(model), checked), Object.freeze({ model, config: checked.config }));
  }

  static *#open(source: ModelSource, config: Config | undefined): Task<Interpreter> {
    const interpreter = Interpreter.build(source, config);
    try {
      yield* interpreter.#advance("load");
      return interpreter;
    } catch (error) {
      interpreter.#life?.abandon();
      throw error;
    }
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
    return this.#context ?? notOnServer("context");
  }

  /** What the backend's library can run on. */
  get devices(): readonly DeviceInfo[] {
    return this.#life?.devices ?? notOnServer("devices");
  }

  /** The one of `devices` that has the model. */
  get device(): DeviceInfo {
    return this.#life?.facts.device ?? notOnServer("device");
  }

  /** Which nodes each of the config's delegates took, and why the others stayed. */
  get delegates(): readonly Delegation[] {
    return this.#life?.facts.delegates ?? [];
  }

  *#advance(stage: "init" | "load"): Task<void> {
    if (this.#life) yield* this.#life.advance(stage);
  }
}

function notOnServer(property: string): never {
  throw new TenonError("UNSUPPORTED", `A model on a server has no ${property}; placement has what the server tells`);
}
