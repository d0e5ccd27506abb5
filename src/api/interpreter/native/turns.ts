// Shares the event loop's time among the polls of all models.
import { timers } from "../../../base/builtins.ts";

/** Runs that follow each other in microtasks may keep the event loop from its timers and I/O for this long. */
const SLICE_MS = 1;

/** These wait for the next turn. They share one immediate, or else each model would start a slice of its own. */
const duePolls = new Set<() => void>();
let latest: { readonly setImmediate: unknown } | undefined;
/** The event loop last turned at this time, as far as is known here, and this function's callback told of it. */
let lastTurn = Number.NEGATIVE_INFINITY;
let provenSetImmediate: unknown;

export function isTurnDue(): boolean {
  return performance.now() - lastTurn >= SLICE_MS;
}

/** It is false under a test's fake timers, whose callbacks may never be called. */
export function canAwaitTurn(): boolean {
  return timers().setImmediate === provenSetImmediate;
}

export function pollAfterTurn(poll: () => void): void {
  const { setImmediate } = timers();
  const isScheduled = duePolls.size > 0 && latest?.setImmediate === setImmediate;
  duePolls.add(poll);
  if (isScheduled) return;
  const own = (latest = { setImmediate });
  setImmediate(() => {
    if (own !== latest) return;
    [lastTurn, provenSetImmediate] = [performance.now(), setImmediate];
    const polls = [...duePolls];
    duePolls.clear();
    for (const each of polls) each();
  });
}

export function cancelPoll(poll: () => void): void {
  duePolls.delete(poll);
}
