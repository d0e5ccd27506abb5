// A model in a backend's library, whether its session is in this process or in a service.
import { type Cancellation, HUNG_AFTER_MS, UNCANCELLABLE } from "../../../base/cancellation.ts";
import { closedError, codeOf, invalid, messageOf, show, showAll, TenonError } from "../../../base/error.ts";
import { deepFreeze } from "../../../base/freeze.ts";
import { IdleTimer } from "../../../base/idle-timer.ts";
import { flushLog, noteLog } from "../../../base/log.ts";
import { onDemand } from "../../../base/on-demand.ts";
import { runTask, runTaskSync, type Task } from "../../../base/task.ts";
import { CLOSE, CONTROL } from "../../../ffi/abi.ts";
import type { Session } from "../../../ffi/session.ts";
import type { Accelerator, DeviceInfo, Pairs } from "../../backends/descriptor.ts";
import type { BackendOptions } from "../../backends/list.ts";
import type { Delegation } from "../../delegates/delegation.ts";
import type { GraphInfo } from "../../model/info.ts";
import type { ModelParts } from "../../model/model.ts";
import { copyElements } from "../../tensor/arrays.ts";
import { Contents } from "../../tensor/contents.ts";
import type { TypedArray } from "../../tensor/dtype.ts";
import type { Tensor } from "../../tensor/tensor.ts";
import type { BoundTensors, Store } from "../bound.ts";
import type { CheckedConfig } from "../config.ts";
import { holdRequest } from "../hold.ts";
import { type Port, Ports } from "../ports.ts";
import { assignPreparers } from "../prepared.ts";
import { RequestReader } from "../reader.ts";
import type { Facts, Outputs, Placement, Request, Runner, State } from "../runner.ts";
import { matchSignature } from "../signature.ts";
import { type Initialised, initialise, type Loaded, load, NeedsProcess, startSession } from "./loader.ts";
import { Scheduler } from "./scheduler.ts";
import { canIsolate } from "./sessions.ts";
import { BoundBuffer, PortBuffer, SlotTable } from "./slots.ts";
import type { StateKeeper } from "./state.ts";
import { BoundTransfer, RequestTransfer } from "./transfer.ts";
import { Trimmer } from "./trimmer.ts";

/** Where a model runs on this machine. */
export interface NativePlacement extends Omit<Placement, "url"> {
  readonly backend: keyof BackendOptions;
  readonly accelerator: Accelerator;
}

export interface NativeFacts extends Facts {
  readonly placement: NativePlacement;
  readonly device: DeviceInfo;
  readonly sharesWeights: boolean;
  /** If so, the vendor holds values between runs, and so the runner can have only one state at a time. */
  readonly isStateInVendor: boolean;
  readonly delegates: readonly Delegation[];
}

/** A runner has these from its load until it closes. */
export interface Machinery {
  readonly session: Session;
  readonly reader: RequestReader;
  readonly table: SlotTable;
  readonly requestTransfer: RequestTransfer;
  readonly boundTransfer: BoundTransfer;
  readonly scheduler: Scheduler;
  readonly trimmer: Trimmer;
  readonly keeper: StateKeeper | undefined;
  readonly growingCaches: Loaded["growingCaches"];
}

/**
 * A runner is unloaded until `advance` loads it, and again after an attempt that fails. It has failed once its service
 * has died. It is closing from `close` on, and is left as closed if that fails and so may be tried again.
 */
type Phase =
  | { readonly name: "unloaded" | "closed" }
  | { readonly name: "advancing"; readonly ended: Promise<void>; readonly stopper: AbortController }
  | { readonly name: "loaded" | "failed"; readonly machinery: Machinery }
  | { readonly name: "closing"; readonly done: Promise<void> };

const stateCode: () => typeof import("./state.ts") = onDemand(import.meta.url, () => require("./state.ts"));

/** A released state waits this long for a run to free it. */
const QUIET_MS = 100;

function findGraph(graphs: readonly GraphInfo[], key: string | number = 0): number {
  const index = typeof key === "number" ? key : graphs.findIndex(({ name }) => name === key);
  if (graphs[index]) return index;
  throw invalid(`The model has no graph ${show(key)}; its graphs are ${showAll(graphs.map(({ name }) => name))}`);
}

/** A service whose session has failed closes the model by itself, if it is there to do so. */
function* closeModel(initialised: Initialised): Task<void> {
  const { session, workspace } = initialised;
  try {
    yield* session.perform(CLOSE);
  } catch (error) {
    if (!session.failure) throw error;
  }
  initialised.workspace = undefined;
  yield* workspace?.close() ?? [];
}

function notReady(goal: "init" | "load"): TenonError {
  return new TenonError("INVALID_STATE", `The interpreter is not ready; call ${goal}() and let it finish`);
}

export class NativeRunner implements Runner {
  /** This is called as a service dies or times out, in the middle of whatever noticed that. */
  onFailure: (() => void) | undefined;
  /** This is called after the last run and before the model is closed, while its kept values can still be read. */
  onClosing: (() => void) | undefined;
  readonly #model: ModelParts;
  readonly #config: CheckedConfig;
  #phase: Phase = { name: "unloaded" };
  /** These two are what `init` and `load` found, which can still be read after closing. */
  #initialised: Initialised | undefined;
  #facts: NativeFacts | undefined;
  #releaseTimer: IdleTimer | undefined;

  constructor(model: ModelParts, config: CheckedConfig) {
    this.#model = model;
    this.#config = config;
  }

  get closed(): boolean {
    return this.#phase.name === "closing" || this.#phase.name === "closed";
  }

  /** This says why a remote model can no longer be used. */
  get failure(): TenonError | undefined {
    return this.#initialised?.session.failure;
  }

  get devices(): readonly DeviceInfo[] {
    if (!this.#initialised) throw this.closed ? closedError() : notReady("init");
    return this.#initialised.runtime.devices;
  }

  get facts(): NativeFacts {
    if (!this.#facts) throw this.closed ? closedError() : notReady("load");
    const [{ placement }, { pid }] = [this.#facts, (this.#initialised as Initialised).session];
    // An isolated model has a new process after a crash.
    if (pid !== placement.pid) this.#facts = deepFreeze({ ...this.#facts, placement: { ...placement, pid } });
    return this.#facts;
  }

  get reader(): RequestReader {
    return this.#machinery().reader;
  }

  /** This is for a caller that gives the scheduler work of its own. It throws unless the model is loaded. */
  get machinery(): Machinery {
    return this.#machinery();
  }

  run(request: Request): Promise<Outputs> {
    const { requestTransfer, scheduler } = this.#machinery();
    return scheduler.add(requestTransfer, request, request.cancellation, holdRequest(request, !scheduler.isIdle));
  }

  runSync(request: Request): Outputs {
    const { timeout } = request.cancellation;
    const { session, requestTransfer, scheduler } = this.#claim("runSync", timeout);
    try {
      requestTransfer.prepare(request, timeout === undefined && !session.isRemote);
      scheduler.runBlocking(timeout);
      return requestTransfer.collect(request);
    } finally {
      flushLog();
    }
  }

  createStore(port: Port): Store {
    const { session, table } = this.#machinery();
    const buffer = new BoundBuffer(session, port, table.slotOf(port));
    table.buffers.add(buffer);
    return buffer;
  }

  invoke(bound: BoundTensors, cancellation: Cancellation, onSettled: () => void): Promise<void> {
    const { boundTransfer, scheduler } = this.#machinery();
    return scheduler.add(boundTransfer, bound, cancellation, onSettled);
  }

  invokeSync(bound: BoundTensors, timeout: number | undefined): void {
    const { boundTransfer, scheduler } = this.#claim("invokeSync", timeout);
    try {
      boundTransfer.prepare(bound);
      scheduler.runBlocking(timeout);
      boundTransfer.collect(bound);
    } finally {
      flushLog();
    }
  }

  whyCopied(isOutput: boolean, key: unknown, tensor: Contents | undefined): string | undefined {
    const { reader, requestTransfer } = this.#machinery();
    return requestTransfer.whyCopied((isOutput ? reader.outputs : reader.inputs).get(key), tensor);
  }

  resetState(): Promise<void> {
    const { scheduler, keeper } = this.#machinery();
    return keeper ? scheduler.add(keeper.resetting, undefined, UNCANCELLABLE) : Promise.resolve();
  }

  getState(key: unknown): Promise<Tensor> {
    const { reader, reading } = this.#fedBackState();
    return this.#machinery().scheduler.add(reading, reader.inputs.get(key), UNCANCELLABLE);
  }

  setState(key: unknown, value: unknown): Promise<void> {
    const { reader, writing } = this.#fedBackState();
    const port = reader.inputs.get(key);
    const feed = reader.readFeed(port, value, false) as Contents | undefined;
    if (!feed) throw invalid(`${port.label} needs a value as its state, got ${show(value)}`);
    const copy = Contents.allocate(feed.dtype, feed.dims, undefined, false);
    copyElements(copy.data(port.label) as TypedArray, feed.data(port.label) as TypedArray);
    return this.#machinery().scheduler.add(writing, [port, copy], UNCANCELLABLE);
  }

  /** Frees a state that requests have brought. No run may be using it. */
  releaseState(state: State): void {
    if (this.#phase.name !== "loaded") return;
    const { keeper, scheduler } = this.#phase.machinery;
    keeper?.release(state);
    // A run takes the news to the shim at no cost, so a job of its own is only for a model that has gone quiet.
    this.#releaseTimer ??= new IdleTimer(QUIET_MS, () => {
      if (this.#phase.name !== "loaded" || !keeper?.numbers.hasUnsent) return;
      if (scheduler.isIdle) scheduler.startUnawaited(keeper.freeing);
      else this.#releaseTimer?.noteUse();
    });
    this.#releaseTimer.noteUse();
  }

  /** Gives options to the backend's C half: before this returns, or else after the runs that are pending. */
  async control(options: Pairs): Promise<void> {
    this.#machinery().scheduler.finishChores();
    const { session, scheduler } = this.#machinery();
    const prepare = (): void => {
      for (const [key, value] of options) session.addOption(key, value);
    };
    if (!scheduler.isIdle)
      return scheduler.add({ operation: CONTROL, prepare, collect() {} }, undefined, UNCANCELLABLE);
    try {
      prepare();
      runTaskSync(session.perform(CONTROL));
    } finally {
      flushLog();
    }
  }

  /** Loads the model. A failure releases everything, since the caller then has nothing to close. */
  *open(): Task<this> {
    try {
      yield* this.advance("load");
      return this;
    } catch (error) {
      this.#phase = { name: "closed" };
      this.#initialised?.session.release();
      throw error;
    }
  }

  /** Goes as far as `goal`, doing only what has not been done. After a failure it may be tried again. */
  *advance(goal: "init" | "load"): Task<void> {
    this.#checkOpen();
    if (this.#phase.name === "advancing")
      throw new TenonError("BUSY", `${goal}() cannot be used while init() or load() is pending; await that first`);
    if (this.#phase.name !== "unloaded") return;
    let end = (): void => {};
    const stopper = new AbortController();
    const advancing: Phase = { name: "advancing", ended: new Promise((resolve) => (end = resolve)), stopper };
    this.#phase = advancing;
    try {
      this.#initialised ??= yield* initialise(this.#model, this.#config, stopper.signal);
      this.#checkOpen();
      while (goal === "load" && !this.#facts) yield* this.#load(this.#initialised, stopper.signal);
    } catch (error) {
      throw codeOf(error) === "TIMEOUT" && stopper.signal.aborted ? closedError() : error;
    } finally {
      if (this.#phase === advancing) this.#phase = { name: "unloaded" };
      end();
      flushLog();
    }
  }

  /** When nothing is running, the backend starts to close before this returns. */
  close(): Promise<void> {
    const phase = this.#phase;
    if (phase.name === "closing") return phase.done;
    let destroy = (): void => {};
    const done = new Promise<void>((resolve) => (destroy = () => resolve(runTask(this.#destroy())))).catch((error) => {
      this.#phase = { name: "closed" };
      throw error;
    });
    this.#phase = { name: "closing", done };
    if ("machinery" in phase) {
      phase.machinery.trimmer.stop();
      phase.machinery.scheduler.close(destroy);
    } else if (phase.name === "advancing") {
      phase.stopper.abort(closedError());
      this.#initialised?.session.interrupt(HUNG_AFTER_MS);
      phase.ended.then(destroy);
    } else destroy();
    return done;
  }

  #machinery(): Machinery {
    const phase = this.#phase;
    if (phase.name === "loaded") return phase.machinery;
    throw this.closed ? closedError() : (this.failure ?? notReady("load"));
  }

  #claim(call: string, timeout: number | undefined): Machinery {
    const machinery = this.#machinery();
    if (machinery.scheduler.isIdle) return machinery;
    machinery.scheduler.claim(call, timeout);
    // Waiting can flush the log, and so run the caller's code.
    return this.#machinery();
  }

  #fedBackState(): StateKeeper {
    const { keeper } = this.#machinery();
    if (keeper?.reader.inputs.list.length) return keeper;
    throw invalid("The model has no state that can be read or set; only the config's `state` gives it any");
  }

  #checkOpen(): void {
    if (this.closed) throw closedError();
  }

  *#load(initialised: Initialised, signal: AbortSignal): Task<void> {
    try {
      const loaded = yield* this.#loadHere(initialised, signal);
      this.#checkOpen();
      if (!loaded) return yield* this.#isolate(initialised, signal);
      this.#adopt(initialised, loaded);
      initialised.opened = undefined;
    } catch (error) {
      this.#checkOpen();
      yield* this.#cleanUpAfterFailure(initialised);
      throw error;
    }
  }

  /** It gives undefined for a model that must move to a process of its own. */
  *#loadHere(initialised: Initialised, signal: AbortSignal): Task<Loaded | undefined> {
    try {
      const loaded = yield* load(initialised, this.#config, signal);
      const mayMove = !initialised.session.isRemote && this.#config.config.implementation === undefined;
      return loaded.isFragile && mayMove && canIsolate(initialised.backend) ? undefined : loaded;
    } catch (error) {
      if (error instanceof NeedsProcess) return undefined;
      throw error;
    }
  }

  /** Leaves the model to be loaded again, by a session in a process of its own. */
  *#isolate(initialised: Initialised, signal: AbortSignal): Task<void> {
    yield* closeModel(initialised);
    this.#initialised = { ...initialised, ...(yield* startSession(initialised.backend, this.#config, true, signal)) };
    initialised.session.release();
    this.#checkOpen();
  }

  *#cleanUpAfterFailure(initialised: Initialised): Task<void> {
    try {
      yield* closeModel(initialised);
    } catch (error) {
      if (!this.closed) this.#phase = { name: "closed" };
      noteLog("error", "tenon", `The clean-up after a failed load failed too: ${messageOf(error)}`);
    }
  }

  #adopt({ backend, session, runtime, workspace }: Initialised, loaded: Loaded): void {
    const { graphs, abilities, metadata, device, sharesWeights, delegates, growingCaches } = loaded;
    const { config, preparers, managed } = this.#config;
    const index = findGraph(graphs, config.graph);
    const stored = graphs[index];
    const defaults = stored.defaultInputs;
    const inputs = new Ports("Input", stored.inputs, { abilities, declarations: this.#model.inputs, defaults });
    const outputs = new Ports("Output", stored.outputs, { abilities, declarations: this.#model.outputs });
    const table = new SlotTable(session, index, inputs.list, outputs.list.length);
    const isStateInVendor = stored.stateful === true;
    const kinds = { option: config.state, growingCaches, isInVendor: isStateInVendor, isShared: managed !== undefined };
    const isStateful = isStateInVendor || config.state === "auto" || Object.keys(config.state ?? {}).length > 0;
    const keeper = isStateful ? new (stateCode().StateKeeper)(session, table, inputs, outputs, kinds) : undefined;
    if (config.signature) matchSignature(config.signature, inputs, outputs);
    const attached = assignPreparers(preparers, inputs);
    for (const port of inputs.list) attached[port.index]?.checkAttached(port);

    const buffersFor = ({ list }: Ports) => list.map((port) => new PortBuffer(session, port, table.slotOf(port)));
    const buffers = { inputs: buffersFor(inputs), outputs: buffersFor(outputs) };
    const scheduler = new Scheduler(session, table);
    const machinery = {
      session,
      table,
      reader: new RequestReader(inputs, outputs, attached),
      requestTransfer: new RequestTransfer(session, table, keeper, buffers, backend.takesAnyMemory ?? false),
      boundTransfer: new BoundTransfer(table, keeper),
      scheduler,
      trimmer: new Trimmer(session, table, scheduler),
      keeper,
      growingCaches,
    };
    this.#phase = { name: session.failure ? "failed" : "loaded", machinery };
    workspace?.watch(scheduler);
    session.onFailure = () => {
      if (this.#phase.name === "loaded") this.#phase = { ...this.#phase, name: "failed" };
      this.onFailure?.();
    };

    const infosOf = (ports: readonly Port[]) => ports.map(({ info }) => info);
    const graph: GraphInfo = {
      ...stored,
      inputs: infosOf(inputs.main),
      outputs: infosOf(outputs.list),
      ...(defaults && { defaultInputs: infosOf(inputs.list.slice(inputs.main.length)) }),
      ...(keeper && { stateful: true }),
    };
    const placement: NativePlacement = {
      backend: backend.name as keyof BackendOptions,
      version: runtime.version,
      library: runtime.library,
      // One device can go by two names, as Qualcomm's "dsp" and "npu" do.
      accelerator: device.accelerator === "cpu" ? "cpu" : (config.accelerator ?? device.accelerator),
      pid: session.pid,
      ...(loaded.cache && { cache: loaded.cache }),
    };
    this.#facts = deepFreeze({
      graphs: graphs.with(index, graph),
      graph,
      stateInputs: infosOf(keeper?.reader.inputs.list ?? []),
      metadata,
      placement,
      // Planning copies a device, and a caller compares it with those that are listed.
      device: runtime.devices.find((each) => JSON.stringify(each) === JSON.stringify(device)) ?? device,
      sharesWeights,
      isStateInVendor,
      delegates,
    });
  }

  *#destroy(): Task<void> {
    const initialised = this.#initialised;
    if (!initialised) return;
    const { session, backend } = initialised;
    this.onClosing?.();
    try {
      yield* closeModel(initialised);
      yield* session.end();
      initialised.opened = undefined;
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
