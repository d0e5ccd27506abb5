// The parts of the benchmark for camera frames and for tensor kernels.
import type { Host } from "../scripts/hosts.ts";
import { measured, pythonWith, report } from "./report.ts";
import type { Samples } from "./rounds.ts";
import { median, pairedRatio } from "./statistics.ts";

const GOALS = {
  "NV12 stretch": 4,
  "NV12 letterbox": 2.5,
  "RGB stretch": 8,
  "RGB letterbox": 8,
  "RGB turned crop": 2,
  "NV12 turned crop": 2,
};
const ANTIALIAS_GOAL = 2;

const time = (times: number[]) => `${median(times).toFixed(3)} ms`;

function reportRate(work: string, own: number[], peer: number[], name: string, goal?: number): void {
  const rate = pairedRatio(peer, own, 2);
  report(
    work,
    `${time(own)}, ${rate.text} the rate of ${name}'s ${time(peer)}`,
    goal ? [`≥ ${goal}×`, rate.value >= goal] : undefined,
  );
}

export function frames(host: Host): void {
  const python = pythonWith("opencv", ["opencv-python-headless==5.1.0.95"]);
  const { stream, ...results } = measured<Record<string, Samples>>(host, "measure-frames", python);
  for (const [work, goal] of Object.entries(GOALS)) {
    const { tenon, antialias, ...peers } = results[work];
    const [fastest] = Object.values(peers).sort((a, b) => median(a) - median(b));
    reportRate(work, tenon, fastest, peers.sharp ? "sharp" : "OpenCV", goal);
    if (antialias) reportRate(`${work}, antialias`, antialias, fastest, "sharp", ANTIALIAS_GOAL);
  }
  report("stream, the model alone", time(stream.model));
  reportRate("stream, run", stream.tenon, stream.peer, "the peer", 2);
  reportRate("stream, runSync", stream.sync, stream.peer, "the peer", 2);
  const [before, after] = stream.megabytes;
  report("stream, memory", `${before.toFixed(1)} MB, and ${after.toFixed(1)} MB after 10,000 frames`, [
    "flat",
    after < before + 10,
  ]);
}

export function tensors(host: Host): void {
  const results = measured<Record<string, Samples>>(host, "measure-tensors");
  for (const [work, { tenon, memcpy }] of Object.entries(results)) {
    const ratio = pairedRatio(tenon, memcpy, 2);
    report(work, `${time(tenon)}, ${ratio.text} a copy's time`, ["≤ 2×", ratio.value <= 2]);
  }
}
