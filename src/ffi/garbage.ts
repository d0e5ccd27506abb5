// This has the host collect its garbage, and the C library give the system what that frees.
import { timers } from "../base/builtins.ts";
import { SPIKE } from "../base/spike.ts";
import { host, shimIfOpen } from "./shim.ts";

/** V8 has no public call for this, but it collects once its buffers have grown by so much. Untouched, they cost nothing. */
const PRESSURE_BYTES = 1024 * 1024 * 1024;

function pressV8(): void {
  try {
    new ArrayBuffer(PRESSURE_BYTES);
  } catch {
    // V8 has collected before it gave up.
  }
}

export function collectGarbage(): void {
  (host().collectAll ?? pressV8)();
  // Hosts free buffers on other threads, a little later.
  timers()
    .setTimeout(() => shimIfOpen()?.tenon_trim_heap(), SPIKE.periodMs / 3)
    .unref();
}
