// What can end a call early: an abort signal, or a timeout.

import { timers } from "./builtins.ts";
import { LONGEST_TIMEOUT } from "./check.ts";
import { invalid, show, TenonError } from "./error.ts";

/**
 * Ways to end a run early. ONNX Runtime, LiteRT and OpenVINO stop after their current operator, and a delegate's part
 * of a model counts as one. Other backends finish the run, and the next run waits for that.
 *
 * An `abort` listener of yours that calls `stopImmediatePropagation` hides the abort from runs under way.
 */
export interface InvokeOptions {
  /** Rejects the call with the signal's reason. A synchronous call only checks it first. */
  signal?: AbortSignal;
  /** The call throws `TIMEOUT` after this many milliseconds, which include its time in the queue. */
  timeout?: number;
}

export interface Cancellation {
  readonly signal: AbortSignal | undefined;
  readonly timeout: number | undefined;
  /** A remote run may go on for this long once the signal has aborted it, and by default for ever. */
  readonly patience?: number;
  /** If so, a run that is cancelled settles only once the backend has stopped. */
  readonly awaitsStop?: boolean;
}

/** A remote run that nobody waits for counts as hung after this long, if something else waits behind it. */
export const HUNG_AFTER_MS = 5000;

export const UNCANCELLABLE: Cancellation = { signal: undefined, timeout: undefined };

/** Throws if the call is cancelled already. */
export function readCancellation(signal: unknown, timeout: unknown): Cancellation {
  if (signal === undefined && timeout === undefined) return UNCANCELLABLE;
  const abort = signal === undefined ? undefined : readSignal(signal).abort;
  const unlimited = timeout === undefined || timeout === Number.POSITIVE_INFINITY;
  if (!unlimited && !(typeof timeout === "number" && timeout <= LONGEST_TIMEOUT)) {
    throw invalid(`timeout must be milliseconds, at most ${LONGEST_TIMEOUT}, got ${show(timeout)}`);
  }
  const cancellation = {
    signal: signal as AbortSignal | undefined,
    timeout: unlimited ? undefined : (timeout as number),
  };
  if (abort) throw abort.reason;
  if (cancellation.timeout !== undefined && cancellation.timeout <= 0) throw timedOut(cancellation.timeout);
  return cancellation;
}

export function timedOut(timeout: number): TenonError {
  return new TenonError("TIMEOUT", `The call did not finish within its timeout of ${timeout} ms`);
}

/** All that is known of a signal, which may be the caller's own object, with getters that can do anything. */
interface Watch {
  readonly callbacks: Set<(reason: unknown) => void>;
  abort?: { readonly reason: unknown };
}

/** One listener for each signal: hosts warn of a leak past ten, and a signal is often shared by many runs. */
const watches = new WeakMap<AbortSignal, Watch>();

function noteAbort(signal: AbortSignal, watch: Watch): void {
  try {
    if (signal.aborted) watch.abort ??= { reason: signal.reason };
  } catch (reason) {
    watch.abort ??= { reason };
  }
  const { abort, callbacks } = watch;
  if (!abort) return;
  // The newest first, so that ending one run does not start the next, which is about to end too.
  for (const callback of [...callbacks].reverse()) if (callbacks.delete(callback)) callback(abort.reason);
}

function watchOf(signal: AbortSignal): Watch {
  const known = watches.get(signal);
  if (known) return known;
  const watch: Watch = { callbacks: new Set() };
  signal.addEventListener("abort", () => noteAbort(signal, watch));
  watches.set(signal, watch);
  return watch;
}

/** After this, watching it runs none of the caller's code. */
function readSignal(value: unknown): Watch {
  const signal = value as AbortSignal;
  let watch: Watch;
  let isAborted: boolean;
  try {
    watch = watchOf(signal);
    isAborted = signal.aborted;
  } catch (cause) {
    throw new TenonError("INVALID_ARGUMENT", `signal must be an AbortSignal, got ${show(value)}`, { cause });
  }
  if (isAborted) noteAbort(signal, watch);
  return watch;
}

/** Whether a signal that `readCancellation` has seen was aborted with this. */
export function isAbortReason(signal: unknown, reason: unknown): boolean {
  const abort = watches.get(signal as AbortSignal)?.abort;
  return abort !== undefined && Object.is(abort.reason, reason);
}

/** Calls `onReached` with the reason to reject with, never at once. Returns how to stop watching. */
export function watchCancellation({ signal, timeout }: Cancellation, onReached: (reason: unknown) => void): () => void {
  const onAbort = (reason: unknown) => onReached(reason);
  const timer =
    timeout === undefined ? undefined : timers().setTimeout(() => onReached(timedOut(timeout)), Math.ceil(timeout));
  const watch = signal && watchOf(signal);
  watch?.callbacks.add(onAbort);
  // A getter among the later arguments has aborted it.
  if (watch?.abort) queueMicrotask(() => watch.callbacks.delete(onAbort) && onAbort(watch.abort?.reason));
  return () => {
    if (timer !== undefined) timers().clearTimeout(timer);
    watch?.callbacks.delete(onAbort);
  };
}
