// This has the host collect its garbage, and the C library give the system what that frees.
import { timers } from "../base/builtins.ts";
import { SPIKE } from "../base/spike.ts";
import { host, shimIfOpen } from "./shim.ts";

/** V8 has no public call for this, but it collects once its buffers have grown by so much. Untouched, they cost nothing. */
const PRESSURE_BYTES = 1024 * 1024 * 1024;
const IMPOSSIBLE_BYTES: number = 2 ** 50;

function pressV8(bytes = PRESSURE_BYTES): void {
  try {
    new ArrayBuffer(bytes);
  } catch {
    // V8 has collected before it gave up.
  }
}

/** V8 can let pressure pass, but it always collects in full before it refuses a buffer. That takes a longer pause. */
function forceV8(): void {
  pressV8(IMPOSSIBLE_BYTES);
}

/** With `isForced` a collection is certain, and is over when this returns. */
export function collectGarbage(isForced = false): void {
  (host().collectAll ?? (isForced ? forceV8 : pressV8))();
  // Hosts free buffers on other threads, a little later.
  timers()
    .setTimeout(() => shimIfOpen()?.tenon_trim_heap(), SPIKE.periodMs / 3)
    .unref();
}
