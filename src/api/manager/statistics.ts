const WINDOW = 1024;

/** Milliseconds. `count` and `mean` are of all requests, and the rest of the last 1024; all are 0 before the first. */
export interface Latency {
  readonly count: number;
  readonly mean: number;
  readonly p50: number;
  readonly p90: number;
  readonly p99: number;
  readonly max: number;
}

interface Counters {
  /** These two are requests now; the rest count from the manager's opening, across replacements. */
  queued: number;
  running: number;
  /** Each request that has ended is in one of these six. `refused` is QUEUE_FULL, and `failed` any other error. */
  completed: number;
  refused: number;
  superseded: number;
  timedOut: number;
  aborted: number;
  failed: number;
  loads: number;
  releases: number;
}

/** A snapshot of one model's work. */
export interface ModelStatistics extends Readonly<Counters> {
  /** By the number of requests in a batch, how many such batches were started. */
  readonly batchSizes: Readonly<Record<number, number>>;
  /** From the call to the start of its run, and from there to its answer. */
  readonly queueTime: Latency;
  readonly runTime: Latency;
}

class Timings {
  readonly #latest = new Float64Array(WINDOW);
  #count = 0;
  #total = 0;

  add(milliseconds: number): void {
    this.#latest[this.#count++ % WINDOW] = milliseconds;
    this.#total += milliseconds;
  }

  summarise(): Latency {
    const count = this.#count;
    const sorted = this.#latest.slice(0, count).sort();
    const [p50, p90, p99, max] = [0.5, 0.9, 0.99, 1].map((share) => sorted[Math.ceil(share * sorted.length) - 1] ?? 0);
    return { count, mean: count && this.#total / count, p50, p90, p99, max };
  }
}

export class Statistics {
  readonly counters: Counters = {
    queued: 0,
    running: 0,
    completed: 0,
    refused: 0,
    superseded: 0,
    timedOut: 0,
    aborted: 0,
    failed: 0,
    loads: 0,
    releases: 0,
  };
  readonly queueTime: Timings = new Timings();
  readonly runTime: Timings = new Timings();
  readonly #batchSizes: number[] = [];

  addBatch(size: number): void {
    this.#batchSizes[size] = (this.#batchSizes[size] ?? 0) + 1;
  }

  snapshot(): ModelStatistics {
    return {
      ...this.counters,
      batchSizes: { ...this.#batchSizes },
      queueTime: this.queueTime.summarise(),
      runTime: this.runTime.summarise(),
    };
  }
}
