const WINDOW = 1024;

/**
 * Times in milliseconds. `count` and `mean` cover all requests, and the rest the latest 1,024. All are 0 before the
 * first.
 */
export interface Latency {
  readonly count: number;
  readonly mean: number;
  readonly p50: number;
  readonly p90: number;
  readonly p99: number;
  readonly max: number;
}

interface Counters {
  /** The requests that are waiting now. */
  queued: number;
  /** The requests that are in a run now. */
  running: number;
  /**
   * The requests that were answered. Each request that has ended is in this count, or in one of the five for failures.
   */
  completed: number;
  /** The requests that met a full queue. */
  refused: number;
  /** The requests whose place a newer one took, under `latestOnly`. */
  superseded: number;
  /** The requests whose `timeout` passed. */
  timedOut: number;
  /** The requests whose `signal` was aborted. */
  aborted: number;
  /** The requests that ended with any other error. */
  failed: number;
  /** How many times the model has been loaded. */
  loads: number;
  /** How many times it has been released. */
  releases: number;
}

/** A snapshot of one model's work. */
export interface ModelStatistics extends Readonly<Counters> {
  /** By the number of requests in a batch, how many such batches were started. */
  readonly batchSizes: Readonly<Record<number, number>>;
  /** The time from a call to the start of its run. */
  readonly queueTime: Latency;
  /** The time from the start of a request's run to its answer. */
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
