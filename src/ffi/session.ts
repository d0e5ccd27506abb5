// A session is one model in a backend, in this process (local-session.ts) or in a service (remote-session.ts).
import type { TenonError } from "../base/error.ts";
import { LOG_LEVELS, log, noteLog } from "../base/log.ts";
import type { Task } from "../base/task.ts";
import type { Operation } from "./abi.ts";
import type { Block } from "./block.ts";
import { parseLines } from "./shim.ts";

export type ModelFile = { readonly path: string } | { readonly block: Block; readonly size: number };
export type OpenSession = (backend: string) => Task<Session>;
export type OnFinish = (error?: TenonError) => void;

/** It owns the blocks that serve it, and has at most one job at a time. */
export interface Session {
  /** If so, a run can use no memory but its blocks, and this thread must not wait for it lightly. */
  readonly isRemote: boolean;
  /** This process has the model. */
  readonly pid: number;
  /** It has lost its process, and all that was kept there, this many times and yet gone on. */
  readonly crashes: number;
  /** Only an isolated session has this: why its process is gone, until the next operation has started another. */
  readonly crash?: TenonError;
  /** An isolated session calls this as its process dies, in the middle of whatever noticed that. */
  onCrash?: () => void;
  /** An isolated session calls this before a new process loads the model again. */
  beforeReload?: () => void;
  /** This says why the session can no longer be used, if that is so. `onFailure` is called as this is set. */
  readonly failure: TenonError | undefined;
  onFailure: (() => void) | undefined;

  createBlock(size: number): Block;
  releaseBlock(block: Block): void;
  /** It sets the variable in the process that has the model. */
  setEnvironment(name: string, value: string): void;
  /** These two are for the next operation. */
  addOption(key: string, value: string): void;
  addFile(name: string, file: ModelFile): void;
  /** A session that may have to load the model again needs this first, with every file that the vendor will read. */
  keepFiles?(paths: readonly string[]): Task<void>;
  setSlotTable(graph: number, block: Block, inputCount: number, outputCount: number): void;

  /** This runs the slot table, and blocks. */
  run(): void;
  readOutput(index: number, address: number, size: number): void;
  /** This performs an operation, and returns the records of its reply if it has one. */
  perform<T>(operation: Operation): Task<T[]>;
  /**
   * This starts a job. Unless this throws, `onFinish` is called once: from the event loop, `poll` or `wait`.
   * A run that `isPolled` need not wake the event loop, since the caller promises to poll.
   */
  submit(operation: Operation, onFinish: OnFinish, isPolled?: boolean): void;
  /** This waits for the job for at most a millisecond. It returns true if that is pending, and worth another poll. */
  poll(): boolean;
  /** This blocks until the job, if there is one, has finished. It returns false if the time ran out first. */
  wait(milliseconds: number): boolean;
  /** This asks the job to stop. A remote one that takes longer than `patience` to do so fails the session. */
  interrupt(patience?: number): void;

  /** There must be no job. A model that is still open is closed in the background. */
  release(): void;
  /**
   * This releases the session too, and waits until nothing is left of it. It throws if a service could not release the
   * model.
   */
  end(): Task<void>;
}

/** One call logs at most this many. A vendor can have one for each of a model's weights. */
const MOST_WARNINGS = 3;

/** `logs` is the shim's text for the call that ended with `error`. */
export function noteOutcome(backend: string, error: TenonError | undefined, logs: string): void {
  let warnings = 0;
  for (const { level, message } of parseLines<{ level: number; message: string }>(logs)) {
    const isSurplus = LOG_LEVELS[level] === "warning" && ++warnings > MOST_WARNINGS;
    // Vendors also log the errors that they return, each time with a different prefix.
    const thrown = error?.message.includes(message.trim().slice(-40)) ?? false;
    noteLog(isSurplus ? "info" : (LOG_LEVELS[level] ?? "error"), backend, message, thrown);
  }
  if (warnings > MOST_WARNINGS && log.level !== "info")
    noteLog(
      "warning",
      backend,
      `There are ${warnings - MOST_WARNINGS} more warnings, which the log level "info" shows`,
    );
  if (error && error.code !== "BACKEND_NOT_FOUND") noteLog("error", backend, error.message, true);
}
