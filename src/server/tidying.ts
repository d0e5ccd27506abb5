// A host collects garbage only when it allocates, so after a spike a quiet server would keep all that it had used.
import { timers } from "../base/builtins.ts";
import { tryCollecting } from "../ffi/garbage.ts";

const PERIOD_MS = 1500;
/**
 * A host frees some of its buffers only once it has finalised their owners, and pooled tensors are dropped later
 * still. What stays after this many tries is taken to be in use.
 */
const MOST_COLLECTIONS = 8;
/** The process is tidied once it has grown by this much. */
const GROWTH_BYTES = 32 * 1024 * 1024;
/** Clients hold more than this in a spike. */
const SPIKE_BYTES = 4 * 1024 * 1024;
/** A process that uses less than this share of a processor is idle. */
const IDLE_SHARE = 0.1;

/** What the process did in one period. */
interface Period {
  /** Clients held at most this much. */
  readonly peakBytes: number;
  readonly residentBytes: number;
  readonly isIdle: boolean;
}

/**
 * Decides when to collect. A forced collection makes V8 discard its optimised code, which halves a server's rate. So it
 * follows only a spike, and a server that has grown through many small requests is left alone until it is idle.
 */
export class Tidier {
  #settledBytes: number;
  #hadSpike = false;
  #collections = 0;

  constructor(residentBytes: number) {
    this.#settledBytes = residentBytes;
  }

  collectionAfter({ peakBytes, residentBytes, isIdle }: Period): "forced" | "gentle" | undefined {
    this.#settledBytes = Math.min(this.#settledBytes, residentBytes);
    const isSpike = peakBytes > SPIKE_BYTES;
    if (isSpike || residentBytes < this.#settledBytes + GROWTH_BYTES) return this.#startAgain(isSpike);
    if (!this.#hadSpike && !isIdle) return undefined;
    if (this.#collections++ < MOST_COLLECTIONS) return this.#hadSpike ? "forced" : "gentle";
    this.#settledBytes = residentBytes;
    return this.#startAgain(false);
  }

  #startAgain(hadSpike: boolean): undefined {
    this.#hadSpike = hadSpike;
    this.#collections = 0;
  }
}

function cpuMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** This is for a process that only serves, since a collection pauses everything in it. It keeps no process alive. */
export function tidyAfterSpikes(takePeakBytes: () => number): void {
  const tidier = new Tidier(process.memoryUsage.rss());
  let usedMs = cpuMs();
  const check = (): void => {
    const isIdle = cpuMs() - usedMs < IDLE_SHARE * PERIOD_MS;
    const kind = tidier.collectionAfter({
      peakBytes: takePeakBytes(),
      residentBytes: process.memoryUsage.rss(),
      isIdle,
    });
    if (kind) tryCollecting(kind === "forced");
    usedMs = cpuMs();
  };
  timers().setInterval(check, PERIOD_MS).unref();
}
