import type { TenonError } from "../base/error.ts";
import { step, type Task } from "../base/task.ts";
import { HAS_LOGS, INIT, LOAD, type Operation, PENDING, SOON } from "./abi.ts";
import type { Block } from "./block.ts";
import { type ModelFile, noteOutcome, type OnFinish, type Session } from "./session.ts";
import { SessionResources } from "./session-resources.ts";
import { checkHandle, checkStatus, cString, errorFor, parseLines, readText, shim } from "./shim.ts";
import type { Shim } from "./symbols.ts";
import { addSleeper, removeSleeper, wakeDescriptor } from "./wake.ts";

/** A local session has its model in this process's shim. */
export class LocalSession implements Session {
  readonly isRemote = false;
  readonly pid: number = process.pid;
  readonly crashes = 0;
  readonly failure: undefined;
  onFailure: (() => void) | undefined;
  readonly #shim: Shim = shim();
  /** It is kept apart, because looking it up among the symbols is a measurable part of a tiny run. */
  readonly #run = this.#shim.tenon_run;
  readonly #resources: SessionResources;
  readonly #backend: string;
  #onFinish: OnFinish | undefined;
  /** The job has this status if it ended within the call that started it. */
  #earlyStatus: number | undefined;

  constructor(backend: string) {
    this.#backend = backend;
    this.#resources = new SessionResources(
      this,
      checkHandle(this.#shim.tenon_session_create()),
      this.#shim.tenon_session_release,
    );
  }

  createBlock(size: number): Block {
    return this.#resources.createBlock(size, false);
  }

  releaseBlock(block: Block): void {
    this.#resources.releaseBlock(block);
  }

  setEnvironment(name: string, value: string): void {
    checkStatus(this.#shim.tenon_set_environment(cString(name), cString(value)));
  }

  addOption(key: string, value: string): void {
    checkStatus(this.#shim.tenon_session_add_option(this.#resources.handle, cString(key), cString(value)));
  }

  addFile(name: string, file: ModelFile): void {
    const [path, block, size] = "path" in file ? [file.path, 0, 0] : ["", file.block.handle, file.size];
    checkStatus(this.#shim.tenon_session_add_file(this.#resources.handle, cString(name), cString(path), block, size));
  }

  setSlotTable(graph: number, block: Block): void {
    this.#check(this.#shim.tenon_session_set_slot_table(this.#resources.handle, graph, block.handle));
  }

  run(): void {
    const status = this.#run(this.#resources.handle);
    if (status !== 0) this.#check(status);
  }

  readOutput(index: number, address: number, size: number): void {
    this.#check(this.#shim.tenon_read_output(this.#resources.handle, index, address, size));
  }

  /** This and the next use the first `rowSize` bytes of each of a kept value's `rows`. A job may be running. */
  copyKept(number: number, rows: number, rowSize: number, address: number): void {
    checkStatus(this.#shim.tenon_copy_kept(this.#resources.handle, number, rows, rowSize, address));
  }

  matchKept(number: number, other: number, rows: number, rowSize: number): boolean {
    return this.#shim.tenon_match_kept(this.#resources.handle, number, other, rows, rowSize) === 1;
  }

  perform<T>(operation: Operation): Task<T[]> {
    const reply = () =>
      operation === INIT || operation === LOAD ? parseLines<T>(readText(this.#shim.tenon_read_reply)) : [];
    return step(
      () => {
        this.#check(this.#shim.tenon_call(this.#resources.handle, operation));
        return reply();
      },
      () =>
        new Promise((resolve, reject) => this.submit(operation, (error) => (error ? reject(error) : resolve(reply())))),
    );
  }

  submit(operation: Operation, onFinish: OnFinish, isPolled = false): void {
    const { handle } = this.#resources;
    const status = isPolled
      ? this.#shim.tenon_start_run(handle)
      : this.#shim.tenon_submit(handle, operation, wakeDescriptor());
    if (isPolled && (status & ~HAS_LOGS) === 0) this.#earlyStatus = status;
    else if (status !== 0 && status !== PENDING) this.#check(status);
    this.#onFinish = onFinish;
    if (!isPolled) addSleeper(this);
  }

  poll(): boolean {
    if (!this.#onFinish) return false;
    const status = this.#earlyStatus ?? this.#shim.tenon_poll(this.#resources.handle, wakeDescriptor());
    if (status === PENDING || status === SOON) addSleeper(this);
    else this.#finish(status);
    return status === SOON;
  }

  wait(milliseconds: number): boolean {
    if (!this.#onFinish) return true;
    const status = this.#earlyStatus ?? this.#shim.tenon_finish(this.#resources.handle, milliseconds);
    if (status !== PENDING) this.#finish(status);
    return status !== PENDING;
  }

  wake(): void {
    this.wait(0);
  }

  interrupt(): void {
    if (this.#onFinish) this.#shim.tenon_interrupt(this.#resources.handle);
  }

  release(): void {
    this.#resources.release();
  }

  // biome-ignore lint/correctness/useYield: there is nothing to wait for
  *end(): Task<void> {
    this.release();
  }

  #finish(status: number): void {
    const onFinish = this.#onFinish as OnFinish;
    this.#onFinish = this.#earlyStatus = undefined;
    removeSleeper(this);
    onFinish(status === 0 ? undefined : this.#outcome(status));
  }

  #check(status: number): void {
    const error = status !== 0 && this.#outcome(status);
    if (error) throw error;
  }

  #outcome(status: number): TenonError | undefined {
    const error = status & ~HAS_LOGS ? errorFor(status & ~HAS_LOGS) : undefined;
    noteOutcome(this.#backend, error, status & HAS_LOGS ? readText(this.#shim.tenon_read_logs) : "");
    return error;
  }
}
