// Handing a run to another thread and back costs tens of microseconds, so shorter runs are done on this one.
import { timers } from "../../base/builtins.ts";

const HAND_OFF_MS = 0.05;
const SHORT_RUNS_NEEDED = 4;
/** A run this long was not merely interrupted: the model's time may depend on its data. */
const SURPRISE_MS = 1;
/** So it takes short runs worth ten times its length to be trusted again. */
const DISTRUST = 10 / HAND_OFF_MS;
/** How long inline runs may keep the event loop from its timers and I/O. */
const SLICE_MS = 1;

/** Decides from measurements whether a model's next run is short. */
export class Pace {
  #revision = -1;
  #shortRuns = 0;

  /** `revision` is the frame's: what was measured for other shapes says nothing. */
  isShort(revision: number): boolean {
    if (revision !== this.#revision) this.#shortRuns = Math.min(this.#shortRuns, 0);
    this.#revision = revision;
    return this.#shortRuns >= SHORT_RUNS_NEEDED;
  }

  record(milliseconds: number, inline: boolean): void {
    if (milliseconds <= HAND_OFF_MS) this.#shortRuns = Math.min(this.#shortRuns + 1, 2 * SHORT_RUNS_NEEDED);
    else if (milliseconds > SURPRISE_MS && !(inline && wasSetAside(milliseconds)))
      this.#shortRuns = Math.min(this.#shortRuns, -milliseconds * DISTRUST);
    else this.#shortRuns = inline ? this.#shortRuns - 1 : Math.min(this.#shortRuns, 0);
  }
}

const resolved = Promise.resolve();
let sliceStart = Number.NEGATIVE_INFINITY;
let cpuAtSliceStart = 0;

function cpuTime(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

function startSlice(): number {
  cpuAtSliceStart = cpuTime();
  return (sliceStart = performance.now());
}

/** Whether the inline run that has just ended spent its time off the processor, as happens on a busy machine. */
function wasSetAside(milliseconds: number): boolean {
  const beforeIt = performance.now() - milliseconds - sliceStart;
  return cpuTime() - cpuAtSliceStart - beforeIt < SURPRISE_MS / 2;
}

/** Calls `action` with the time: in a microtask, or after the event loop's next turn if that is due. */
export function soon(action: (now: number) => void): void {
  resolved.then(() => {
    const now = performance.now();
    if (now - sliceStart < SLICE_MS) action(now);
    else timers().setImmediate(() => action(startSlice()));
  });
}
