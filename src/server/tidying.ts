// A host collects garbage only when it allocates, so after a spike a quiet server would keep all that it had used.
import { timers } from "../base/builtins.ts";
import { collectGarbage } from "../ffi/garbage.ts";

const PERIOD_MS = 1500;
/**
 * A host frees some of its buffers only once it has finalised their owners, and pooled tensors are dropped later
 * still. What stays after this many tries is taken to be in use.
 */
const MOST_COLLECTIONS = 8;
/** The process is tidied once it has grown by this much. */
const GROWTH_BYTES = 32 * 1024 * 1024;
/** A spike is over when clients have held no more than this at two checks in a row. */
const QUIET_BYTES = 4 * 1024 * 1024;

/** This is for a process that only serves, since a collection pauses everything in it. It keeps no process alive. */
export function tidyAfterSpikes(pendingBytes: () => number): void {
  let [settled, wasQuiet, collections] = [process.memoryUsage.rss(), false, 0];
  const check = (): void => {
    const isQuiet = pendingBytes() <= QUIET_BYTES;
    const [size, isOver] = [process.memoryUsage.rss(), isQuiet && wasQuiet];
    wasQuiet = isQuiet;
    settled = Math.min(settled, size);
    if (!isOver || size < settled + GROWTH_BYTES) collections = 0;
    else if (collections++ < MOST_COLLECTIONS) collectGarbage(true);
    else settled = size;
  };
  timers().setInterval(check, PERIOD_MS).unref();
}
