// An isolated session keeps a model in a process of its own, for a vendor that can crash. To its caller it is like one
// in this process: a crash fails one run, and the next operation first loads the model again in a new process.
import { about, TenonError } from "../base/error.ts";
import { writeLog } from "../base/log.ts";
import { type Restored, Snapshot } from "../base/snapshot.ts";
import { runTaskSync, type Task } from "../base/task.ts";
import { CLOSE, CONTROL, INIT, LOAD, type Operation, READ_KEPT, RUN } from "./abi.ts";
import type { Block } from "./block.ts";
import type { RemoteSession } from "./remote-session.ts";
import type { ModelFile, OnFinish, Session } from "./session.ts";

/** This is a message that has no reply. It gets the model's files, if those are no longer at their own paths. */
type Message = (restored?: Restored) => void;

interface Step {
  readonly messages: readonly Message[];
  readonly operation: Operation;
}

export class IsolatedSession implements Session {
  readonly isRemote = true;
  crashes = 0;
  onFailure: (() => void) | undefined;
  onCrash: (() => void) | undefined;
  beforeReload: (() => void) | undefined;
  readonly #remote: RemoteSession;
  readonly #title: string;
  readonly #leastPatience: number;
  /** These are for the next operation. */
  #messages: Message[] = [];
  /** These bring a new process to where this one is. */
  #history: Step[] = [];
  #sendSlotTable: Message = () => {};
  /** The model's files must outlast every load. */
  readonly #fileBlocks = new Set<Block>();
  #snapshot: Snapshot | undefined;
  #isLoaded = false;
  #lastCrash: TenonError | undefined;
  /** It is set from the start of a restart until it has succeeded. */
  #isRestarting = false;
  /** It counts the jobs that have been started by the end of another. */
  #stepCount = 0;

  /** A run that is given up has `leastPatience` milliseconds to end, before its process is. */
  constructor(remote: RemoteSession, title: string, leastPatience: number) {
    this.#remote = remote;
    remote.onFailure = () => {
      this.crashes++;
      this.#lastCrash = remote.failure;
      if (this.onCrash) this.onCrash();
      else if (this.#isLoaded && remote.isIdle) this.#logCrash();
    };
    this.#title = title;
    this.#leastPatience = leastPatience;
  }

  get pid(): number {
    return this.#remote.pid;
  }

  /** A loaded model never fails for good. */
  get failure(): TenonError | undefined {
    return this.#isLoaded ? undefined : this.#remote.failure;
  }

  get crash(): TenonError | undefined {
    return this.#needsRestart ? this.#lastCrash : undefined;
  }

  createBlock(size: number): Block {
    return this.#remote.createBlock(size);
  }

  releaseBlock(block: Block): void {
    if (!this.#fileBlocks.has(block)) this.#remote.releaseBlock(block);
  }

  setEnvironment(name: string, value: string): void {
    this.#messages.push(() => this.#remote.setEnvironment(name, value));
  }

  addOption(key: string, value: string): void {
    this.#messages.push((restored) => this.#remote.addOption(key, restored?.locate(value) ?? value));
  }

  addFile(name: string, file: ModelFile): void {
    if ("block" in file) this.#fileBlocks.add(file.block);
    this.#messages.push((restored) =>
      this.#remote.addFile(name, restored && "path" in file ? { path: restored.locate(file.path) } : file),
    );
  }

  *keepFiles(paths: readonly string[]): Task<void> {
    this.#snapshot?.release();
    this.#snapshot = yield* Snapshot.take(paths);
  }

  setSlotTable(graph: number, block: Block, inputCount: number, outputCount: number): void {
    this.#sendSlotTable = () => this.#remote.setSlotTable(graph, block, inputCount, outputCount);
    this.#sendSlotTable();
  }

  run(): void {
    let failure: TenonError | undefined;
    if (this.#needsRestart) {
      this.submit(RUN, (error) => (failure = error));
      this.wait(Number.POSITIVE_INFINITY);
    } else {
      try {
        this.#send(this.#takeMessages());
        this.#remote.run();
      } catch (error) {
        failure = this.#explain(error as TenonError, RUN);
      }
    }
    if (failure) throw failure;
  }

  readOutput(index: number, address: number, size: number): void {
    this.#remote.readOutput(index, address, size);
  }

  *perform<T>(operation: Operation): Task<T[]> {
    const messages = this.#takeMessages();
    if (operation === CLOSE) this.#forgetModel();
    try {
      this.#send(messages);
      const records = yield* this.#remote.perform<T>(operation);
      if (operation === INIT || operation === LOAD) this.#history.push({ messages, operation });
      this.#isLoaded ||= operation === LOAD;
      return records;
    } catch (error) {
      throw this.#explain(error as TenonError, operation);
    }
  }

  submit(operation: Operation, onFinish: OnFinish): void {
    const messages = this.#takeMessages();
    if (this.#needsRestart) this.#restart({ operation, messages: [this.#sendSlotTable, ...messages] }, onFinish);
    else this.#begin({ messages, operation }, onFinish);
  }

  poll(): boolean {
    return this.#remote.poll();
  }

  /** A restart is several of the remote session's jobs, each of which starts the next as it finishes. */
  wait(milliseconds: number): boolean {
    const until = performance.now() + milliseconds;
    for (let step = this.#stepCount; this.#remote.wait(Math.max(until - performance.now(), 0)); step = this.#stepCount)
      if (step === this.#stepCount) return true;
    return false;
  }

  interrupt(patience: number = Number.POSITIVE_INFINITY): void {
    this.#remote.interrupt(Math.max(patience, this.#leastPatience));
  }

  release(): void {
    this.#snapshot?.release();
    this.#remote.release();
  }

  end(): Task<void> {
    this.#snapshot?.release();
    return this.#remote.end();
  }

  get #needsRestart(): boolean {
    return this.#isLoaded && (this.#isRestarting || this.#remote.failure !== undefined);
  }

  #takeMessages(): Message[] {
    return this.#messages.splice(0);
  }

  #send(messages: readonly Message[], restored?: Restored): void {
    for (const send of messages) send(restored);
  }

  #begin({ messages, operation }: Step, onFinish: OnFinish, restored?: Restored): void {
    this.#send(messages, restored);
    this.#remote.submit(operation, (error) => onFinish(error && this.#explain(error, operation)));
  }

  #restart(last: Step, onFinish: OnFinish): void {
    this.beforeReload?.();
    const restored = this.#snapshot?.hasChanged ? runTaskSync(this.#snapshot.restore()) : undefined;
    const steps = [...this.#history];
    const next: OnFinish = (error) => {
      try {
        const step = error ? undefined : steps.shift();
        if (!step) restored?.remove();
        // Files that changed under the load may have made another model of it.
        if (!step && !restored && this.#snapshot?.hasChanged) this.#restart(last, onFinish);
        else if (error) throw about("Cannot load the model again", error);
        else {
          this.#begin(step ?? last, step ? next : onFinish, restored);
          this.#isRestarting = step !== undefined;
        }
        this.#stepCount++;
      } catch (failure) {
        restored?.remove();
        onFinish(failure as TenonError);
      }
    };
    this.#isRestarting = true;
    try {
      this.#remote.reconnect(next);
    } catch (error) {
      restored?.remove();
      throw error;
    }
  }

  /** No call throws a crash between runs. The log runs the caller's code, so it waits for a microtask. */
  #logCrash(): void {
    const news = `${this.#title} has lost its process, and the next run starts another. ${this.#lastCrash?.message}`;
    queueMicrotask(() => writeLog("warning", news));
  }

  #forgetModel(): void {
    this.#isLoaded = false;
    this.#history = this.#history.filter(({ operation }) => operation === INIT);
  }

  #explain(error: TenonError, operation: Operation): TenonError {
    if (error.code !== "SERVICE_DIED") return error;
    let what = operation === CONTROL || operation === READ_KEPT ? "between two runs" : "as it loaded the model";
    if (operation === RUN)
      what =
        "in this run, as it can on a damaged file or on inputs that the model cannot take. The next run loads the model again";
    return new TenonError("BACKEND_FAILED", `${this.#title} crashed ${what}. ${error.message}`);
  }
}
