// What can end a call early: an abort signal, or a timeout.
import { timers } from "../../base/builtins.ts";
import { invalid, show, TenonError } from "../../base/error.ts";

/** The longest that a host's timer can wait. */
const LONGEST_TIMEOUT = 2 ** 31 - 1;

/** Options of `invoke` and `invokeSync`. Either one stops the backend too, between two operators. */
export interface InvokeOptions {
  /** Rejects the call with its reason. A synchronous call can only check it first. */
  signal?: AbortSignal;
  /** Milliseconds from the call, time in the queue included. */
  timeout?: number;
}

export interface Limits {
  readonly signal: AbortSignal | undefined;
  readonly timeout: number | undefined;
  /** How long a remote run may go on once the signal has aborted it; for ever by default. */
  readonly patience?: number;
}

/** For a remote run that nobody waits for, while something else does. */
export const HUNG_AFTER_MS = 5000;

export const NO_LIMITS: Limits = { signal: undefined, timeout: undefined };

/** Throws if a limit has been reached already. */
export function readLimits(signal: unknown, timeout: unknown): Limits {
  if (signal === undefined && timeout === undefined) return NO_LIMITS;
  if (signal !== undefined && typeof (signal as AbortSignal | null)?.addEventListener !== "function") {
    throw invalid(`signal must be an AbortSignal, got ${show(signal)}`);
  }
  const unlimited = timeout === undefined || timeout === Number.POSITIVE_INFINITY;
  if (!unlimited && !(typeof timeout === "number" && timeout <= LONGEST_TIMEOUT)) {
    throw invalid(`timeout must be milliseconds, at most ${LONGEST_TIMEOUT}, got ${show(timeout)}`);
  }
  const limits = { signal: signal as AbortSignal | undefined, timeout: unlimited ? undefined : (timeout as number) };
  if (limits.signal?.aborted) throw limits.signal.reason;
  if (limits.timeout !== undefined && limits.timeout <= 0) throw timedOut(limits.timeout);
  return limits;
}

export function timedOut(timeout: number): TenonError {
  return new TenonError("TIMEOUT", `The call did not finish within its timeout of ${timeout} ms`);
}

/** One listener for each signal: hosts warn of a leak past ten, and a signal is often shared by many runs. */
const watchers = new WeakMap<AbortSignal, Set<() => void>>();

function watchersOf(signal: AbortSignal): Set<() => void> {
  const known = watchers.get(signal);
  if (known) return known;
  const created = new Set<() => void>();
  watchers.set(signal, created);
  signal.addEventListener("abort", () => {
    // The newest first, so that ending one run does not start the next, which is about to end too.
    for (const watcher of [...created].reverse()) watcher();
  });
  return created;
}

/** Calls `onReached` with the reason to reject with. Returns how to stop watching. */
export function watchLimits({ signal, timeout }: Limits, onReached: (reason: unknown) => void): () => void {
  const onAbort = () => onReached(signal?.reason);
  const timer =
    timeout === undefined ? undefined : timers().setTimeout(() => onReached(timedOut(timeout)), Math.ceil(timeout));
  if (signal) watchersOf(signal).add(onAbort);
  return () => {
    if (timer !== undefined) timers().clearTimeout(timer);
    if (signal) watchersOf(signal).delete(onAbort);
  };
}
