// Times one model's bound run.
import type { Interpreter } from "../api/interpreter/interpreter.ts";
import { type Flag, type FlagValues, numberFlag, UsageError } from "./command.ts";

const DEFAULT_SECONDS = 2;
const WARM_UP_MS = 200;
const MOST_RUNS = 10_000_000;

export const TIMING_FLAGS: Readonly<Record<string, Flag>> = {
  seconds: { value: "S", help: `how long to measure (${DEFAULT_SECONDS})` },
  runs: { value: "N", help: "how many runs to measure, instead" },
};

export interface Timing {
  readonly runs: number;
  readonly p50: number;
  readonly p99: number;
  readonly runsPerSecond: number;
}

/** Milliseconds for each run, sorted. There is always at least one. */
function measure(runOnce: () => void, mostRuns: number, milliseconds: number): Float64Array {
  const times: number[] = [];
  for (
    let now = performance.now(), end = now + milliseconds;
    times.length === 0 || (times.length < mostRuns && now < end);
  ) {
    const before = now;
    runOnce();
    now = performance.now();
    times.push(now - before);
  }
  return Float64Array.from(times).sort();
}

export function showTime(milliseconds: number): string {
  return milliseconds < 1 ? `${(milliseconds * 1000).toFixed(1)} µs` : `${milliseconds.toFixed(2)} ms`;
}

export function showRate(runsPerSecond: number): string {
  return runsPerSecond.toFixed(runsPerSecond < 100 ? 1 : 0);
}

/** Checks the flags, and returns what times a model whose inputs are set. */
export function timerFor(flags: FlagValues): (model: Interpreter) => Timing {
  const runs = numberFlag(flags, "runs", "whole");
  const seconds = numberFlag(flags, "seconds", "any") ?? (runs ? Number.POSITIVE_INFINITY : DEFAULT_SECONDS);
  if (runs && runs > MOST_RUNS) throw new UsageError(`--runs can be at most ${MOST_RUNS}`);
  return (model) => {
    const runOnce = () => model.invokeSync();
    measure(runOnce, MOST_RUNS, WARM_UP_MS);
    const times = measure(runOnce, runs ?? MOST_RUNS, seconds * 1000);
    const [p50, p99] = [0.5, 0.99].map((share) => times[Math.ceil(share * times.length) - 1]);
    return {
      runs: times.length,
      p50,
      p99,
      runsPerSecond: (1000 * times.length) / times.reduce((total, time) => total + time),
    };
  };
}
