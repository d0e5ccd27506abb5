// A remote session has its model in a service. Each operation is an exchange of requests and replies, and none is
// retried.
import { timers } from "../base/builtins.ts";
import { messageOf, TenonError } from "../base/error.ts";
import { flushLog } from "../base/log.ts";
import { step, type Task } from "../base/task.ts";
import { CONTROL, INIT, LOAD, type Operation, READ_KEPT, RUN } from "./abi.ts";
import type { Block } from "./block.ts";
import { Link, type Reply, type ServiceAddress } from "./link.ts";
import {
  ADD_FILE,
  ADD_OPTION,
  FUSED_RUN,
  GET_MODEL_INFO,
  GET_OUTPUT,
  INVOKE,
  REQUEST_CONTROL,
  REQUEST_INIT,
  REQUEST_READ_KEPT,
  SET_ENVIRONMENT,
  SET_INPUT,
  SET_SLOT_TABLE,
} from "./protocol.ts";
import { checkLibraryRecords, checkModelRecords, checkResults, checkWelcome } from "./replies.ts";
import { type ModelFile, noteOutcome, type OnFinish, type Session } from "./session.ts";
import { parseLines } from "./shim.ts";
import { addSleeper, addWatcher, maySpin, removeSleeper, removeWatcher } from "./wake.ts";

type Request = readonly [kind: number, index: number];

interface Job {
  readonly requests: readonly Request[];
  readonly blocks: boolean;
  /** This gets the records of the last reply. */
  readonly onFinish: (error: TenonError | undefined, records: unknown[]) => void;
  /** It counts the requests that have been sent. */
  sent: number;
  isInterrupted: boolean;
  /** These say when the session fails if the job has not finished, and why. */
  deadline: number;
  allowance: number;
  lateness: string;
  timer: NodeJS.Timeout | undefined;
}

const CATCH_UP_MS = 100;
/** A poll waits this long for a reply, awake. */
const POLL_MS = 0.25;

const each = (kind: number, count: number): Request[] => Array.from({ length: count }, (_, index) => [kind, index]);

export class RemoteSession implements Session {
  readonly isRemote = true;
  readonly crashes = 0;
  pid = 0;
  failure: TenonError | undefined;
  onFailure: (() => void) | undefined;
  readonly #backend: string;
  readonly #link: Link;
  readonly #timeout: number;
  readonly #watcher = new WeakRef(this);
  #fusesRuns = false;
  #runRequests: readonly Request[] = [[REQUEST_INIT + RUN, 0]];
  #job: Job | undefined;
  /** These are the element sizes of each graph's outputs. */
  #elementSizes: number[][] = [];
  #checkSlotTable: (() => void) | undefined;
  /** This is the service's last word. BACKEND_FAILED says that it could not release the model. */
  #ending: TenonError | undefined;

  private constructor(backend: string, address: ServiceAddress, timeout: number) {
    this.#backend = backend;
    this.#link = new Link(this, address);
    this.#timeout = timeout;
    addWatcher(this.#watcher);
  }

  /** `timeout` bounds each operation, and this. */
  static *open(backend: string, address: ServiceAddress, timeout: number): Task<RemoteSession> {
    const session = new RemoteSession(backend, address, timeout);
    try {
      session.#takeWelcome(yield* session.#exchange([]));
      return session;
    } catch (error) {
      session.release();
      throw error;
    }
  }

  /**
   * This leaves the service for a new one, which has the same blocks and no model. This is a job, as `submit` starts.
   */
  reconnect(onFinish: OnFinish): void {
    this.#link.reopen();
    this.failure = this.#ending = undefined;
    this.#start([], false, (error, records) => {
      if (!error) this.#takeWelcome(records);
      onFinish(error);
    });
  }

  #takeWelcome([welcome]: readonly unknown[]): void {
    const { pid, capabilities } = welcome as { pid: number; capabilities: number };
    this.pid = pid;
    this.#fusesRuns = (capabilities & FUSED_RUN) !== 0;
  }

  get isIdle(): boolean {
    return !this.#job;
  }

  createBlock(size: number): Block {
    return this.#link.createBlock(size);
  }

  releaseBlock(block: Block): void {
    this.#link.releaseBlock(block);
  }

  setEnvironment(name: string, value: string): void {
    this.#link.send(SET_ENVIRONMENT, 0, 0, [name, value]);
  }

  addOption(key: string, value: string): void {
    this.#link.send(ADD_OPTION, 0, 0, [key, value]);
  }

  addFile(name: string, file: ModelFile): void {
    if ("path" in file) this.#link.send(ADD_FILE, 0, 0, [name, file.path]);
    else this.#link.send(ADD_FILE, file.block.handle, file.size, [name, ""]);
  }

  setSlotTable(graph: number, block: Block, inputCount: number, outputCount: number): void {
    this.#link.send(SET_SLOT_TABLE, block.handle, graph);
    const table = new Float64Array(block.buffer);
    this.#checkSlotTable = () => checkResults(table, inputCount, this.#elementSizes[graph]);
    if (!this.#fusesRuns)
      this.#runRequests = [...each(SET_INPUT, inputCount), [INVOKE, 0], ...each(GET_OUTPUT, outputCount)];
  }

  run(): void {
    this.#exchangeSync(this.#runRequests);
  }

  readOutput(index: number, address: number, size: number): void {
    this.#link.readOutput(index, address, size);
  }

  perform<T>(operation: Operation): Task<T[]> {
    return this.#exchange(this.#requestsFor(operation));
  }

  submit(operation: Operation, onFinish: OnFinish): void {
    this.#start(this.#requestsFor(operation), false, onFinish);
  }

  poll(): boolean {
    return maySpin() && !this.wait(POLL_MS);
  }

  wait(milliseconds: number): boolean {
    const job = this.#job;
    const until = performance.now() + milliseconds;
    while (job && this.#job === job) {
      const reply = this.#link.receive(Math.min(until, job.deadline) - performance.now());
      // If the reply was waiting, it is this thread that was late.
      if (reply && performance.now() >= job.deadline) this.#setDeadline(job, Math.max(job.allowance, CATCH_UP_MS));
      if (reply) this.#hear(job, reply);
      else if (performance.now() >= job.deadline) this.#giveUp(job);
      else if (performance.now() >= until) return false;
    }
    return true;
  }

  wake(): void {
    this.wait(0);
  }

  /** Some service has ended, perhaps after a last reply. */
  hearNews(): void {
    while (this.#job && this.wait(0));
    const reply = this.#job || this.#ending || this.#link.isReleased ? undefined : this.#link.receive(0);
    if (reply?.hasEnded) this.#noteEnd(reply.error as TenonError);
    flushLog();
  }

  interrupt(patience: number = Number.POSITIVE_INFINITY): void {
    const job = this.#job;
    if (!job) return;
    job.isInterrupted = true;
    this.#link.interrupt();
    this.#limit(job, patience, patience ? `did not stop within ${patience} ms of being given up` : "timed out");
    if (patience === 0) this.wait(0);
  }

  release(): void {
    removeWatcher(this.#watcher);
    this.#link.release();
  }

  *end(): Task<void> {
    this.#link.leave();
    this.onFailure = undefined;
    this.failure ??= new TenonError("CLOSED", "The model has left its service");
    if (!this.#ending && !this.#link.isReleased) yield* this.#exchange([], true);
    this.release();
    if (this.#ending?.code === "BACKEND_FAILED") throw this.#ending;
  }

  #requestsFor(operation: Operation): readonly Request[] {
    if (operation === RUN) return this.#runRequests;
    if (operation === CONTROL) return [[REQUEST_CONTROL, 0]];
    if (operation === READ_KEPT) return [[REQUEST_READ_KEPT, 0]];
    return [[REQUEST_INIT + operation, 0], ...each(GET_MODEL_INFO, operation === LOAD ? 1 : 0)];
  }

  #exchangeSync<T>(requests: readonly Request[], isTheEnd = false): T[] {
    let failure: TenonError | undefined;
    let answer: unknown[] = [];
    this.#start(requests, true, (error, records) => ([failure, answer] = [error, records]));
    this.wait(Number.POSITIVE_INFINITY);
    if (failure && !isTheEnd) throw failure;
    return answer as T[];
  }

  /** With no requests, it waits for what the service says unasked: its welcome, or the end. */
  #exchange<T>(requests: readonly Request[], isTheEnd = false): Task<T[]> {
    return step(
      () => this.#exchangeSync<T>(requests, isTheEnd),
      () =>
        new Promise((resolve, reject) =>
          this.#start(requests, false, (error, records) =>
            error && !isTheEnd ? reject(error) : resolve(records as T[]),
          ),
        ),
    );
  }

  #start(requests: readonly Request[], blocks: boolean, onFinish: Job["onFinish"]): void {
    if (this.failure && requests.length > 0) throw this.failure;
    const deadline = Number.POSITIVE_INFINITY;
    const job: Job = {
      requests,
      blocks,
      onFinish,
      sent: 0,
      isInterrupted: false,
      deadline,
      allowance: deadline,
      lateness: "",
      timer: undefined,
    };
    this.#sendNext(job);
    this.#job = job;
    if (!blocks) addSleeper(this);
    if (this.#timeout < deadline && !this.failure)
      this.#limit(job, this.#timeout, `took longer than remote.timeout, ${this.#timeout} ms`);
  }

  /** This returns false if there is none. */
  #sendNext(job: Job): boolean {
    const request = job.requests[job.sent++];
    if (!request) return false;
    this.#link.request(request[0], request[1], !job.blocks);
    if (job.isInterrupted) this.#link.interrupt();
    return true;
  }

  #limit(job: Job, milliseconds: number, lateness: string): void {
    if (performance.now() + milliseconds >= job.deadline) return;
    Object.assign(job, { allowance: milliseconds, lateness });
    this.#setDeadline(job, milliseconds);
  }

  #setDeadline(job: Job, milliseconds: number): void {
    job.deadline = performance.now() + milliseconds;
    timers().clearTimeout(job.timer);
    const expire = () => {
      // A timer can fire a little early.
      job.deadline = 0;
      this.wait(0);
    };
    if (!job.blocks) job.timer = timers().setTimeout(expire, milliseconds);
  }

  #hear(job: Job, { error, hasEnded, text, logs }: Reply): void {
    let records: unknown[] = [];
    try {
      if (!hasEnded && (error || logs)) noteOutcome(this.#backend, error, logs);
      if (text) records = parseLines(text);
      if (!error) this.#checkReply(job, records);
    } catch (cause) {
      this.#fail(new TenonError("SERVICE_DIED", `The service's reply makes no sense: ${messageOf(cause)}`));
    }
    if (hasEnded) this.#noteEnd(error as TenonError);
    if (this.failure || error || !this.#sendNext(job)) this.#finish(job, this.failure ?? error, records);
  }

  #checkReply({ requests, sent }: Job, records: readonly unknown[]): void {
    const kind = requests[sent - 1]?.[0];
    if (kind === undefined) checkWelcome(records);
    else if (kind === REQUEST_INIT + INIT) checkLibraryRecords(records);
    else if (kind === GET_MODEL_INFO) this.#elementSizes = checkModelRecords(records);
    else if (requests === this.#runRequests && sent === requests.length) this.#checkSlotTable?.();
  }

  #giveUp(job: Job): void {
    const advice = "The service may still be at work on it, so this interpreter is unusable; close it and open another";
    this.#fail(new TenonError("TIMEOUT", `A remote call ${job.lateness}. ${advice}`));
    this.#finish(job, this.failure, []);
  }

  #finish(job: Job, error: TenonError | undefined, records: unknown[]): void {
    this.#job = undefined;
    if (job.timer) timers().clearTimeout(job.timer);
    if (!job.blocks) removeSleeper(this);
    job.onFinish(error, records);
  }

  #noteEnd(error: TenonError): void {
    this.#ending = error;
    this.#fail(error);
  }

  #fail(error: TenonError): void {
    if (this.failure) return;
    this.failure = error;
    this.#link.leave();
    noteOutcome(this.#backend, error, "");
    this.onFailure?.();
  }
}
