// This has the host collect its garbage, and the C library give the system what that frees.
import { timers } from "../base/builtins.ts";
import { SPIKE } from "../base/spike.ts";
import { host, shimIfOpen } from "./shim.ts";

/** V8 has no public call for this, but it collects once its buffers have grown by so much. Untouched, they cost nothing. */
const PRESSURE_BYTES = 1024 * 1024 * 1024;
/** V8 can let pressure pass, but it always collects in full before it refuses a buffer. That takes a longer pause. */
const IMPOSSIBLE_BYTES: number = 2 ** 50;

function pressV8(bytes: number): void {
  try {
    new ArrayBuffer(bytes);
  } catch {
    // V8 has collected before it gave up.
  }
}

/** With `isForced` a collection is certain, and is over when this returns. */
export function collectGarbage(isForced = false): void {
  const { collectAll } = host();
  if (collectAll) collectAll();
  else pressV8(isForced ? IMPOSSIBLE_BYTES : PRESSURE_BYTES);
  // Hosts free buffers on other threads, a little later.
  timers()
    .setTimeout(() => shimIfOpen()?.tenon_trim_heap(), SPIKE.periodMs / 3)
    .unref();
}
