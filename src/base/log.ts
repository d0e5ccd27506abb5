import { fs } from "./builtins.ts";
import { checkBoolean, checkChoice, checkOptions, checkPath } from "./check.ts";
import { invalid, messageOf, show } from "./error.ts";
import { writeToStderr } from "./stderr.ts";

export const LOG_LEVELS = ["info", "warning", "error", "fatal"] as const;

/** The levels run from the least to the most severe. */
export type LogLevel = (typeof LOG_LEVELS)[number];

/** One message. `source` is "tenon", or the backend whose vendor wrote it. */
export interface LogRecord {
  readonly level: LogLevel;
  readonly source: string;
  readonly message: string;
  readonly time: Date;
  /** Present if it is about a request to a ModelManager. */
  readonly request?: RequestInfo;
}

/** Which request to a ModelManager something is about. */
export interface RequestInfo {
  readonly model: string;
  readonly requestId: string | number | bigint;
  readonly context: Readonly<Record<string, unknown>>;
}

/**
 * Where Tenon's and the vendors' messages go. Each Worker has its own settings.
 *
 * A vendor's messages arrive when the call that caused them ends. Of its warnings in one call, the first three are
 * logged as warnings and the rest as "info". A message that the file or the callback fails to take goes to stderr.
 */
export interface Log {
  /**
   * The least severe level that is written, which is "warning" at first. A vendor's "info" messages come only for a
   * model that was opened at that level.
   */
  level: LogLevel;
  /** Writes to stderr, which is the default. An error that was thrown to you is not repeated there. */
  toStderr(): void;
  /**
   * Appends to a file. With `stderr: true`, it also writes to stderr.
   *
   * @throws `INVALID_ARGUMENT` if the file cannot be written.
   */
  toFile(path: string, options?: { stderr?: boolean }): void;
  /** Gives each message to a callback instead. It runs on this thread, when the call that caused the message ends. */
  toCallback(callback: (record: LogRecord) => void): void;
  /** Gives the latest message of exactly this level, whether or not it was written. */
  last(level: LogLevel): string | undefined;
}

let threshold: LogLevel = "warning";
let usesStderr = true;
let sink: ((record: LogRecord) => unknown) | undefined;
const latest = new Map<LogLevel, string>();
let waiting: { record: LogRecord; thrown: boolean }[] = [];

/** Continuation lines are indented, so that a message cannot pass for several. */
function format({ level, source, message }: LogRecord): string {
  return `[${source}] ${level}: ${message.trimEnd().replace(/\r\n?|\n/g, "\n  ")}\n`;
}

/**
 * Tenon's log.
 *
 * @example
 * ```ts
 * log.level = "info";
 * log.toCallback(({ level, source, message }) => console.error(level, source, message));
 * ```
 */
export const log: Log = {
  get level(): LogLevel {
    return threshold;
  },
  set level(level: LogLevel) {
    threshold = checkChoice(level, LOG_LEVELS, "The log level");
  },
  toStderr(): void {
    usesStderr = true;
    sink = undefined;
  },
  toFile(file: string, options?: { stderr?: boolean }): void {
    const target = checkPath(file, "The log file's path");
    const stderr = checkBoolean(checkOptions(options, ["stderr"], "log.toFile").stderr ?? false, "stderr");
    try {
      fs().appendFileSync(target, "");
    } catch (error) {
      throw invalid(`Cannot write the log to ${target}: ${messageOf(error)}`);
    }
    usesStderr = stderr;
    sink = (record) => fs().appendFileSync(target, `${record.time.toISOString()} ${format(record)}`);
  },
  toCallback(callback: (record: LogRecord) => void): void {
    if (typeof callback !== "function") throw invalid(`log.toCallback takes a function, got ${show(callback)}`);
    usesStderr = false;
    sink = callback;
  },
  last(level: LogLevel): string | undefined {
    return latest.get(checkChoice(level, LOG_LEVELS, "The log level"));
  },
};

/**
 * Notes a message for `flushLog`, so that a callback never runs in the middle of an operation.
 * `thrown` marks one that the caller also gets as an exception.
 */
export function noteLog(level: LogLevel, source: string, message: string, thrown = false, request?: RequestInfo): void {
  latest.set(level, message);
  if (LOG_LEVELS.indexOf(level) < LOG_LEVELS.indexOf(threshold)) return;
  waiting.push({ record: { level, source, message, time: new Date(), ...(request && { request }) }, thrown });
}

/** A callback that makes a call fail is called again from inside that call, which must not go on until the stack ends. */
const DEEPEST_CALLBACK = 4;
let depth = 0;

export function flushLog(): void {
  if (waiting.length === 0) return;
  const batch = waiting;
  waiting = [];
  for (const { record, thrown } of batch) {
    if (usesStderr && !thrown) writeToStderr(format(record));
    const onFailure = (error: unknown): void =>
      writeToStderr(`[tenon] The log failed (${messageOf(error)}) to take: ${format(record)}`);
    try {
      if (++depth > DEEPEST_CALLBACK) throw new Error("its callback keeps causing messages");
      const pending = sink?.(record);
      if (pending instanceof Promise) pending.catch(onFailure);
    } catch (error) {
      onFailure(error);
    } finally {
      depth--;
    }
  }
}

export function writeLog(level: LogLevel, message: string): void {
  noteLog(level, "tenon", message);
  flushLog();
}
