// An interpreter's stages: built, initialised, loaded, closed.
import { closedError, codeOf, invalid, messageOf, show, showAll, TenonError } from "../../base/error.ts";
import { deepFreeze } from "../../base/freeze.ts";
import { flushLog, noteLog } from "../../base/log.ts";
import { runTask, type Task } from "../../base/task.ts";
import { CLOSE } from "../../ffi/abi.ts";
import type { Session } from "../../ffi/session.ts";
import type { Accelerator, BackendName, DeviceInfo } from "../backends/descriptor.ts";
import type { BackendOptions, CheckedConfig } from "./config.ts";
import { Executor } from "./executor.ts";
import { assignAipps, checkAttached } from "./image-inputs.ts";
import type { Delegation, GraphInfo, ModelMetadata } from "./info.ts";
import { HUNG_AFTER_MS } from "./limits.ts";
import { type Initialised, initialise, type Loaded, load, startSession } from "./loader.ts";
import type { ModelParts } from "./model.ts";
import { Ports } from "./ports.ts";
import { VendorState } from "./vendor-state.ts";

/** Where a model runs. */
export interface Placement {
  readonly backend: BackendName | keyof BackendOptions;
  /** Of the vendor's library. */
  readonly version: string;
  readonly library: string;
  readonly accelerator: Accelerator;
  readonly pid: number;
}

export interface Facts {
  readonly graphs: readonly GraphInfo[];
  readonly graph: GraphInfo;
  readonly metadata: ModelMetadata;
  readonly placement: Placement;
  readonly device: DeviceInfo;
  readonly sharesWeights: boolean;
  readonly delegates: readonly Delegation[];
}

function findGraph(graphs: readonly GraphInfo[], key: string | number = 0): number {
  const index = typeof key === "number" ? key : graphs.findIndex(({ name }) => name === key);
  if (graphs[index]) return index;
  throw invalid(`The model has no graph ${show(key)}; its graphs are ${showAll(graphs.map(({ name }) => name))}`);
}

/** A service whose session has failed closes the model by itself, if it is there to do so. */
function* closeModel(session: Session): Task<void> {
  try {
    yield* session.perform(CLOSE);
  } catch (error) {
    if (!session.failure) throw error;
  }
}

export class Lifecycle {
  /** Called as a service dies or times out, in the middle of whatever noticed that. */
  onFailure: (() => void) | undefined;
  /** Set from the load until the close. */
  #executor: Executor | undefined;
  /** The same, unless the session has failed. */
  #usable: Executor | undefined;
  readonly #model: ModelParts;
  readonly #config: CheckedConfig;
  #initialised: Initialised | undefined;
  #facts: Facts | undefined;
  /** Set while `init` or `load` is under way. */
  #stageEnd: PromiseLike<void> | undefined;
  /** Ends a download that `init` or `load` is waiting for. */
  readonly #giveUp = new AbortController();
  #closed = false;
  #closing: Promise<void> | undefined;

  constructor(model: ModelParts, config: CheckedConfig) {
    this.#model = model;
    this.#config = config;
  }

  get closed(): boolean {
    return this.#closed;
  }

  /** Why a remote model can no longer be used. */
  get failure(): TenonError | undefined {
    return this.#initialised?.session.failure;
  }

  get devices(): readonly DeviceInfo[] {
    if (!this.#initialised) throw this.#notReady("init");
    return this.#initialised.runtime.devices;
  }

  /** They can still be read after closing. */
  get facts(): Facts {
    if (!this.#facts) throw this.#notReady("load");
    const [{ placement }, { pid }] = [this.#facts, (this.#initialised as Initialised).session];
    // An isolated model has a new process after a crash.
    if (pid !== placement.pid) this.#facts = deepFreeze({ ...this.#facts, placement: { ...placement, pid } });
    return this.#facts;
  }

  executor(): Executor {
    if (!this.#usable) throw (!this.#closed && this.failure) || this.#notReady("load");
    return this.#usable;
  }

  #notReady(stage: "init" | "load"): TenonError {
    return this.#closed
      ? closedError()
      : new TenonError("INVALID_STATE", `The interpreter is not ready; call ${stage}() and let it finish`);
  }

  /** Goes as far as `stage`, doing only what has not been done. After a failure it may be tried again. */
  *advance(stage: "init" | "load"): Task<void> {
    this.#checkOpen();
    if (this.#stageEnd)
      throw new TenonError("BUSY", `${stage}() cannot be used while init() or load() is pending; await that first`);
    let end = (): void => {};
    this.#stageEnd = new Promise((resolve) => (end = resolve));
    try {
      this.#initialised ??= yield* initialise(this.#model, this.#config, this.#giveUp.signal);
      this.#checkOpen();
      while (stage === "load" && !this.#facts) yield* this.#load(this.#initialised);
    } catch (error) {
      throw codeOf(error) === "TIMEOUT" && this.#giveUp.signal.aborted ? closedError() : error;
    } finally {
      this.#stageEnd = undefined;
      end();
      flushLog();
    }
  }

  /** For a failed `open`, whose caller never gets the chance to close. */
  abandon(): void {
    this.#closed = true;
    this.#initialised?.session.release();
  }

  close(): Promise<void> {
    this.#closed = true;
    this.#closing ??= this.#close().catch((error) => {
      this.#closing = undefined;
      throw error;
    });
    return this.#closing;
  }

  #checkOpen(): void {
    if (this.#closed) throw closedError();
  }

  *#load(state: Initialised): Task<void> {
    try {
      const loaded = yield* load(state, this.#config, this.#giveUp.signal);
      this.#checkOpen();
      if (loaded.isFragile && !state.session.isRemote && this.#config.config.implementation === undefined)
        return yield* this.#isolate(state);
      this.#adopt(state, loaded);
      state.opened = undefined;
    } catch (error) {
      this.#checkOpen();
      yield* this.#cleanUpAfterFailure(state);
      throw error;
    }
  }

  /** Leaves the model to be loaded again, by a session in a process of its own. */
  *#isolate(state: Initialised): Task<void> {
    yield* closeModel(state.session);
    this.#initialised = { ...state, ...(yield* startSession(state.backend, this.#config, true, this.#giveUp.signal)) };
    state.session.release();
    this.#checkOpen();
  }

  *#cleanUpAfterFailure({ session }: Initialised): Task<void> {
    try {
      yield* closeModel(session);
    } catch (error) {
      this.#closed = true;
      noteLog("error", "tenon", `The clean-up after a failed load failed too: ${messageOf(error)}`);
    }
  }

  #adopt({ backend, session, runtime }: Initialised, loaded: Loaded): void {
    const { graphs, abilities, metadata, device, sharesWeights, delegates } = loaded;
    const { config } = this.#config;
    const index = findGraph(graphs, config.graph);
    const inputs = new Ports("Input", graphs[index].inputs, abilities, this.#model.inputs, graphs[index].defaultInputs);
    const outputs = new Ports("Output", graphs[index].outputs, abilities, this.#model.outputs);
    const aipps = assignAipps(this.#config.aipps, inputs);
    checkAttached(aipps, inputs);
    const graph = {
      ...graphs[index],
      inputs: inputs.main.map(({ info }) => info),
      outputs: outputs.list.map(({ info }) => info),
    };
    const placement: Placement = {
      backend: backend.name as BackendName,
      version: runtime.version,
      library: runtime.library,
      // One device can go by two names, as Qualcomm's "dsp" and "npu" do.
      accelerator: device.accelerator === "cpu" ? "cpu" : (config.accelerator ?? device.accelerator),
      pid: session.pid,
    };
    const state = graph.stateful && new VendorState(session, this.#config.managed !== undefined);
    this.#executor = new Executor(session, index, inputs, outputs, aipps, backend.takesAnyMemory ?? false, state);
    this.#usable = session.failure ? undefined : this.#executor;
    session.onFailure = () => {
      this.#usable = undefined;
      this.onFailure?.();
    };
    this.#facts = deepFreeze({
      graphs: graphs.with(index, graph),
      graph,
      metadata,
      placement,
      device,
      sharesWeights,
      delegates,
    });
  }

  /** When nothing is running, the backend starts to close before this returns. */
  #close(): Promise<void> {
    const executor = this.#executor;
    this.#executor = this.#usable = undefined;
    return new Promise((resolve) => {
      const destroy = () => resolve(runTask(this.#destroy()));
      if (executor) executor.close(destroy);
      else if (this.#stageEnd) {
        this.#giveUp.abort(closedError());
        this.#initialised?.session.interrupt(HUNG_AFTER_MS);
        this.#stageEnd.then(destroy);
      } else destroy();
    });
  }

  *#destroy(): Task<void> {
    const state = this.#initialised;
    if (!state) return;
    const { session, backend } = state;
    try {
      yield* closeModel(session);
      yield* session.end();
      state.opened = undefined;
    } catch (error) {
      const kept = session.isRemote ? "It keeps its slot in the service. " : "";
      const advice = session.failure ? "Restart the service to free that" : "Call close() again to retry";
      const message = `${backend.title} did not release the model: ${messageOf(error)}. ${kept}${advice}`;
      throw new TenonError(codeOf(error) === "LIMIT_EXCEEDED" ? "LIMIT_EXCEEDED" : "BACKEND_FAILED", message);
    } finally {
      flushLog();
    }
  }
}
