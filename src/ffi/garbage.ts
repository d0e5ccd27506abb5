// This has the host collect its garbage, and the C library give the system what that frees.
import { timers } from "../base/builtins.ts";
import { SPIKE } from "../base/spike.ts";
import { host, shimIfOpen } from "./shim.ts";

/** V8 has no public call for this, but it collects once its buffers have grown by so much. Untouched, they cost nothing. */
const PRESSURE_BYTES = 1024 * 1024 * 1024;
/** V8 can let pressure pass, but it always collects in full before it refuses a buffer. That takes a longer pause. */
const IMPOSSIBLE_BYTES: number = 2 ** 50;
/** A collection is forced once V8 has let pressure pass so many times. */
const MOST_PRESSES = 3;

function pressV8(bytes: number): void {
  try {
    new ArrayBuffer(bytes);
  } catch {
    // V8 has collected before it gave up.
  }
}

function after(delayMs: number, action: () => void): void {
  timers().setTimeout(action, delayMs).unref();
}

/** With `isForced` a collection is certain, and is over when this returns. Otherwise the host may not collect. */
export function tryCollecting(isForced: boolean): void {
  const { collectAll } = host();
  if (collectAll) collectAll();
  else pressV8(isForced ? IMPOSSIBLE_BYTES : PRESSURE_BYTES);
  // Hosts free buffers on other threads, a little later.
  after(SPIKE.periodMs / 3, () => shimIfOpen()?.tenon_trim_heap());
}

/** This is kept until it is needed, since only a full collection frees an object that has grown old. */
let nextWitness = {};

function pressUntilCleared(witness: WeakRef<object>, presses: number): void {
  const isForced = presses === MOST_PRESSES;
  tryCollecting(isForced);
  if (isForced) return;
  after(SPIKE.periodMs / 3, () => {
    // Reading a WeakRef keeps its target until the task ends.
    if (witness.deref()) after(0, () => pressUntilCleared(witness, presses + 1));
  });
}

/** A collection is certain to follow soon, with as short a pause as the host allows. */
export function collectGarbage(): void {
  if (host().collectAll) {
    tryCollecting(true);
    return;
  }
  const witness = new WeakRef(nextWitness);
  nextWitness = {};
  after(0, () => pressUntilCleared(witness, 0));
}
