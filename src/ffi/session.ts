import { closedError, type TenonError } from "../base/error.ts";
import { LOG_LEVELS, noteLog } from "../base/log.ts";
import { step, type Task } from "../base/task.ts";
import { HAS_LOGS, INIT, LOAD, type Operation, PENDING } from "./abi.ts";
import { Block } from "./block.ts";
import { checkHandle, checkStatus, cString, errorFor, parseLines, readText, shim } from "./shim.ts";
import type { Shim } from "./symbols.ts";
import { addSleeper, removeSleeper, wakeDescriptor } from "./wake.ts";

/** Kept apart from the session, so that it can be released after the session is collected. */
interface Resources {
  /** 0 once released. */
  handle: number;
  readonly blocks: Set<Block>;
}

function releaseAll(resources: Resources): void {
  if (resources.handle) shim().tenon_session_release(resources.handle);
  resources.handle = 0;
  for (const block of resources.blocks) block.release();
  resources.blocks.clear();
}

const forgotten = new FinalizationRegistry(releaseAll);

/** One model in the shim, and the blocks that serve it. It has at most one job at a time. */
export class Session {
  readonly #shim: Shim = shim();
  /** Apart, because looking it up among the symbols is a measurable part of a tiny run. */
  readonly #run = this.#shim.tenon_run;
  readonly #resources: Resources;
  readonly #backend: string;
  #onFinish: ((error?: TenonError) => void) | undefined;

  constructor(backend: string) {
    this.#backend = backend;
    this.#resources = { handle: checkHandle(this.#shim.tenon_session_create()), blocks: new Set() };
    forgotten.register(this, this.#resources, this);
  }

  createBlock(size: number): Block {
    if (!this.#resources.handle) throw closedError();
    const block = new Block(size);
    this.#resources.blocks.add(block);
    return block;
  }

  releaseBlock(block: Block): void {
    this.#resources.blocks.delete(block);
    block.release();
  }

  addOption(key: string, value: string): void {
    checkStatus(this.#shim.tenon_session_add_option(this.#resources.handle, cString(key), cString(value)));
  }

  addFile(name: string, file: { path: string } | { block: Block; size: number }): void {
    const [path, block, size] = "path" in file ? [file.path, 0, 0] : ["", file.block.handle, file.size];
    checkStatus(this.#shim.tenon_session_add_file(this.#resources.handle, cString(name), cString(path), block, size));
  }

  setFrame(graph: number, block: Block): void {
    this.#check(this.#shim.tenon_session_set_frame(this.#resources.handle, graph, block.handle));
  }

  /** Runs the frame on this thread. */
  run(): void {
    const status = this.#run(this.#resources.handle);
    if (status !== 0) this.#check(status);
  }

  readOutput(index: number, address: number, size: number): void {
    this.#check(this.#shim.tenon_read_output(this.#resources.handle, index, address, size));
  }

  /** Performs an operation, and returns the records of its reply if it has one. */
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

  /** Starts a job. Unless this throws, `onFinish` is called once, from the event loop or from `wait`. */
  submit(operation: Operation, onFinish: (error?: TenonError) => void): void {
    this.#check(this.#shim.tenon_submit(this.#resources.handle, operation, wakeDescriptor()));
    this.#onFinish = onFinish;
    addSleeper(this);
  }

  /** Blocks until the job, if there is one, has finished. False if the time ran out first. */
  wait(milliseconds: number): boolean {
    const onFinish = this.#onFinish;
    if (!onFinish) return true;
    const status = this.#shim.tenon_finish(this.#resources.handle, milliseconds);
    if (status === PENDING) return false;
    this.#onFinish = undefined;
    removeSleeper(this);
    onFinish(this.#outcome(status));
    return true;
  }

  wake(): void {
    this.wait(0);
  }

  interrupt(): void {
    if (this.#onFinish) this.#shim.tenon_interrupt(this.#resources.handle);
  }

  /** There must be no job. A model that is still open is closed in the background. */
  release(): void {
    forgotten.unregister(this);
    releaseAll(this.#resources);
  }

  #check(status: number): void {
    const error = this.#outcome(status);
    if (error) throw error;
  }

  #outcome(status: number): TenonError | undefined {
    const error = status & ~HAS_LOGS ? errorFor(status & ~HAS_LOGS) : undefined;
    if (status & HAS_LOGS) {
      for (const { level, message } of parseLines<{ level: number; message: string }>(
        readText(this.#shim.tenon_read_logs),
      )) {
        // Vendors also log the errors that they return, each time with a different prefix.
        const thrown = error?.message.includes(message.trim().slice(-40)) ?? false;
        noteLog(LOG_LEVELS[level] ?? "error", this.#backend, message, thrown);
      }
    }
    if (error && error.code !== "BACKEND_NOT_FOUND") noteLog("error", this.#backend, error.message, true);
    return error;
  }
}
