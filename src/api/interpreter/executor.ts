// Everything that is done with a loaded model. Each call first reads its arguments, which may run the caller's
// getters, and only then checks the state and touches memory.
import { checkBoolean, checkOptions } from "../../base/check.ts";
import { closedError, invalid, show, TenonError } from "../../base/error.ts";
import { flushLog } from "../../base/log.ts";
import { runTaskSync } from "../../base/task.ts";
import { CONTROL } from "../../ffi/abi.ts";
import type { Session } from "../../ffi/session.ts";
import type { Pairs } from "../backends/descriptor.ts";
import { type Aipp, optionsOf } from "../image/aipp.ts";
import type { Value } from "../tensor/packed.ts";
import { checkShape } from "../tensor/shape.ts";
import { contentsOf, type Tensor } from "../tensor/tensor.ts";
import { type Binding, whyCopied } from "./binding.ts";
import { BoundTensors } from "./bound.ts";
import { Frame } from "./frame.ts";
import { FusedRun } from "./fused.ts";
import { type Aipps, checkServes } from "./image-inputs.ts";
import { type Limits, NO_LIMITS, readLimits } from "./limits.ts";
import type { Ports } from "./ports.ts";
import { type Request, RequestReader } from "./request.ts";
import { Scheduler } from "./scheduler.ts";
import type { VendorState } from "./vendor-state.ts";

const NO_OPTIONS: Readonly<Record<string, unknown>> = {};

const itself = <T>(value: T): T => value;

function readNative(options: unknown): boolean {
  return (
    options !== undefined && checkBoolean(checkOptions(options, ["native"], "getOutput").native ?? false, "native")
  );
}

function readInvokeOptions(options: unknown): Limits {
  if (options === undefined) return NO_LIMITS;
  const { signal, timeout } = checkOptions(options, ["signal", "timeout"], "invoke");
  return readLimits(signal, timeout);
}

export class Executor {
  readonly inputs: Ports;
  readonly outputs: Ports;
  readonly aipps: Aipps;
  readonly #bound: BoundTensors;
  readonly #fused: FusedRun;
  readonly #reader: RequestReader;
  readonly #scheduler: Scheduler;
  readonly #session: Session;
  readonly #state: VendorState | undefined;
  #pendingInvokes = 0;
  #closed = false;

  constructor(
    session: Session,
    graph: number,
    inputs: Ports,
    outputs: Ports,
    aipps: Aipps,
    takesAnyMemory: boolean,
    state: VendorState | undefined,
  ) {
    const frame = new Frame(session, graph, inputs.list.length, outputs.list.length);
    this.inputs = inputs;
    this.outputs = outputs;
    this.aipps = aipps;
    this.#session = session;
    this.#state = state;
    this.#bound = new BoundTensors(session, frame, inputs.list, outputs.list);
    this.#fused = new FusedRun(session, frame, inputs.list, outputs.list, takesAnyMemory);
    this.#reader = new RequestReader(inputs, outputs, (port) => this.#bound.dimsOf(port), aipps);
    this.#scheduler = new Scheduler(session, frame, state);
  }

  run(feeds: unknown, options: unknown): Promise<Record<string, Value>> {
    return this.enqueue(this.#reader.read(feeds, options), itself);
  }

  /** For a caller with a reader of its own. `finish` makes the promise's value, and must run no foreign code. */
  enqueue<T>(request: Request, finish: (results: Record<string, Value>) => T): Promise<T> {
    if (this.#closed) throw closedError();
    const fused = this.#fused;
    const done = this.#reader.hold(request, !this.#scheduler.isIdle);
    return this.#scheduler.add(
      { prepare: () => fused.prepare(request, false), collect: () => finish(fused.collect(request)), done },
      request.limits,
    );
  }

  /** For a caller with a reader and a queue of its own. It settles only once the backend has stopped. */
  perform(request: Request, limits: Limits): Promise<Record<string, Value>> {
    if (this.#closed) return Promise.reject(closedError());
    const fused = this.#fused;
    return this.#scheduler.add(
      { prepare: () => fused.prepare(request, false), collect: () => fused.collect(request), awaitsStop: true },
      limits,
    );
  }

  runSync(feeds: unknown, options: unknown): Record<string, Value> {
    return this.performSync(this.#reader.read(feeds, options));
  }

  performSync(request: Request): Record<string, Value> {
    const { timeout } = request.limits;
    this.#claim("runSync", timeout);
    try {
      this.#fused.prepare(request, timeout === undefined && !this.#session.isRemote);
      this.#scheduler.runBlocking(timeout);
      const results = this.#fused.collect(request);
      this.#state?.confirm();
      return results;
    } finally {
      flushLog();
    }
  }

  invoke(options: unknown): Promise<void> {
    const limits = readInvokeOptions(options);
    if (this.#closed) throw closedError();
    this.#pendingInvokes++;
    return this.#scheduler.add(this.#invocation, limits);
  }

  readonly #invocation = {
    // The caller can write to the memory that the job reads.
    awaitsStop: true,
    prepare: (): void => this.#bound.prepare(),
    collect: (): void => (this.#closed ? undefined : this.#bound.collect()),
    done: (): void => void this.#pendingInvokes--,
  };

  invokeSync(options: unknown): void {
    const { timeout } = readInvokeOptions(options);
    this.#claim("invokeSync", timeout);
    try {
      this.#bound.prepare();
      this.#scheduler.runBlocking(timeout);
      this.#bound.collect();
      this.#state?.confirm();
    } finally {
      flushLog();
    }
  }

  setInput(key: unknown, value: unknown, options: unknown): void {
    const port = this.inputs.get(key);
    const { native = false, aipp } =
      options === undefined ? NO_OPTIONS : checkOptions(options, ["native", "aipp"], "setInput");
    if (aipp !== undefined && !optionsOf(aipp)) throw invalid(`setInput's aipp must be an Aipp, got ${show(aipp)}`);
    if (aipp) checkServes(aipp as Aipp, port);
    const feed = this.#reader.readInput(
      port,
      value,
      this.#bound.currentDims(port),
      checkBoolean(native, "native"),
      aipp as Aipp | undefined,
    );
    this.#claimBound("setInput");
    this.#bound.set(port, feed);
  }

  resizeInput(key: unknown, shape: unknown): void {
    const port = this.inputs.get(key);
    const dims = checkShape(shape);
    this.#claimBound("resizeInput");
    this.#bound.resize(port, dims);
  }

  getInput(key: unknown): Tensor {
    this.#claimBound("getInput");
    return this.#bound.input(this.inputs.get(key));
  }

  getOutput(key: unknown, options: unknown): Value {
    const native = readNative(options);
    this.#claimBound("getOutput");
    return this.#bound.output(this.outputs.get(key), native);
  }

  binding(isOutput: boolean, key: unknown, tensor: unknown): Binding {
    const port = (isOutput ? this.outputs : this.inputs).get(key);
    const contents = contentsOf(tensor);
    if (tensor !== undefined && !contents) throw invalid(`A binding is that of a Tensor, got ${show(tensor)}`);
    const reason = whyCopied(port, isOutput, contents) ?? (contents && this.#fused.whyStaged(contents, port));
    return reason ? { zeroCopy: false, reason } : { zeroCopy: true };
  }

  resetState(): Promise<void> {
    const state = this.#state;
    if (!state) return Promise.resolve();
    const reset = { operation: CONTROL, prepare: () => state.beginReset(), collect: () => state.confirm() } as const;
    return this.#scheduler.add(reset, NO_LIMITS);
  }

  /** Gives options to the backend's C half: before this returns, or else after the runs that are pending. */
  async control(options: Pairs): Promise<void> {
    if (this.#closed) throw closedError();
    const prepare = (): void => {
      for (const [key, value] of options) this.#session.addOption(key, value);
    };
    if (!this.#scheduler.isIdle) return this.#scheduler.add({ operation: CONTROL, prepare, collect() {} }, NO_LIMITS);
    try {
      prepare();
      runTaskSync(this.#session.perform(CONTROL));
    } finally {
      flushLog();
    }
  }

  /** Blocks until a run that was given up has stopped. */
  waitForStop(timeout: number | undefined): void {
    this.#scheduler.waitForStop(timeout);
  }

  /** Refuses new work, and calls `onIdle` once nothing is running. */
  close(onIdle: () => void): void {
    this.#closed = true;
    this.#scheduler.close(onIdle);
    this.#bound.close();
  }

  #claim(call: string, timeout: number | undefined): void {
    // Waiting can flush the log, and so run the caller's code.
    if (!this.#scheduler.isIdle && !this.#closed) this.#scheduler.claim(call, timeout);
    if (this.#closed) throw closedError();
  }

  /** Pending runs do not use the bound tensors, so only an invoke is in the way. */
  #claimBound(call: string): void {
    if (this.#closed) throw closedError();
    if (this.#pendingInvokes > 0)
      throw new TenonError("BUSY", `${call} cannot be used while an invoke is pending; await that first`);
  }
}
