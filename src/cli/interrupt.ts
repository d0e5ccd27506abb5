import { constants } from "node:os";
import { writeToStderr } from "../base/stderr.ts";
import { STOP_SIGNALS } from "../base/system.ts";

const SIGNALS = [...new Set([...STOP_SIGNALS, "SIGHUP" as const])];

/** A signal stops the work, which clears up after itself, and then ends the process with a shell's code for it. */
export async function interruptibly<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const stop = new AbortController();
  const handlers = SIGNALS.map((name) => [name, () => stop.abort(name)] as const);
  for (const [name, handler] of handlers) process.on(name, handler);
  try {
    return await work(stop.signal);
  } finally {
    if (stop.signal.aborted) {
      writeToStderr("tenon: interrupted\n");
      process.exit(128 + constants.signals[stop.signal.reason as (typeof SIGNALS)[number]]);
    }
    for (const [name, handler] of handlers) process.off(name, handler);
  }
}
