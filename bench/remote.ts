// The part of the benchmark for implementation: "remote".
import type { Host } from "../scripts/hosts.ts";
import type { RemoteJob } from "./measure-remote.ts";
import { measured, report } from "./report.ts";
import { median } from "./statistics.ts";

const JOBS: Readonly<Record<string, RemoteJob>> = {
  "1 KB": { model: "relu", bytes: 1000, rounds: 40, calls: 1000 },
  "10 MB, one value read": { model: "glance", bytes: 10e6, rounds: 40, calls: 1000 },
  "10 MB, all read": { model: "relu", bytes: 10e6, rounds: 250, calls: 20 },
};

export function remote(host: Host): void {
  for (const [name, job] of Object.entries(JOBS)) {
    const samples = measured(host, "measure-remote", JSON.stringify(job));
    for (const call of ["invokeSync", "invoke"]) {
      const local = samples[`local ${call}`];
      const extra = 1000 * median(samples[`remote ${call}`].map((time, round) => time - local[round]));
      const figure = `${extra.toFixed(1)} µs on top of a local ${call}'s ${(1000 * median(local)).toFixed(1)} µs`;
      report(`remote, ${name}`, figure, ["< 50 µs", extra < 50]);
    }
  }
}
