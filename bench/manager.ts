// The parts of the benchmark for the manager and the graph.
import type { Host } from "../scripts/hosts.ts";
import type { Measure } from "./measure-manager.ts";
import { measured, report } from "./report.ts";
import type { Samples } from "./rounds.ts";
import { median, pairedRatio } from "./statistics.ts";

const measure = (host: Host, name: Measure, threads = 1): Samples =>
  measured(host, "measure-manager", name, `${threads}`);
const time = (times: number[]) => `${(median(times) * 1000).toFixed(2)} µs`;

function overhead(host: Host): void {
  const { run, process } = measure(host, "overhead");
  const extra = process.map((value, round) => value - run[round]);
  report("process", `${time(extra)} on top of run's ${time(run)}`, ["< 5 µs", median(extra) < 0.005]);
}

function depth(host: Host): void {
  const { few, many } = measure(host, "depth");
  const ratio = pairedRatio(many, few, 2);
  report("2,000 queued", `${time(many)}, ${ratio.text} the time with 20`, ["≤ 1.1×", ratio.value <= 1.1]);
}

function batching(host: Host): void {
  for (const threads of [1, 2]) {
    const { tenon, peer, ceiling } = measure(host, "batching", threads);
    const [rate, most] = [tenon, ceiling].map((times) => pairedRatio(peer, times, 2));
    report(`64 clients, threads: ${threads}`, `${time(tenon)}, ${rate.text} the peer's rate`, [
      "≥ 3×",
      rate.value >= 3,
    ]);
    report("  a ready-made batch", `${time(ceiling)}, ${most.text} the peer's rate`);
  }
}

function pipeline(host: Host): void {
  const { graph, sequence, wideSequence } = measure(host, "pipeline");
  const [rate, wide] = [sequence, wideSequence].map((times) => pairedRatio(times, graph, 2));
  report("pipeline", `${median(graph).toFixed(2)} ms, ${rate.text} the rate in sequence`, [
    "≥ 1.6×",
    rate.value >= 1.6,
  ]);
  report("  two threads in sequence", `the pipeline has ${wide.text} its rate`);
}

export function manager(host: Host): void {
  for (const part of [overhead, depth, batching, pipeline]) part(host);
}

/** Collections make a saw-tooth, so its peaks are compared: those of the second quarter and of the last. */
export function overload(host: Host): void {
  const { megabytes, requests } = measure(host, "overload");
  const quarter = megabytes.length >> 2;
  const [early, late] = [1, 3].map((at) => Math.max(...megabytes.slice(at * quarter, (at + 1) * quarter)));
  report("overload", `${requests[0]} requests answered and ${requests[1]} refused`);
  report("overload, memory", `${early.toFixed(1)} MB by 30 s, and ${late.toFixed(1)} MB by 60 s`, [
    "flat",
    late < early + 10,
  ]);
}
