// tenon/onnxruntime beside onnxruntime-node: one program on each, and transformers.js on each.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Host } from "../scripts/hosts.ts";
import { fetchAsset } from "../test/support/fetch-assets.ts";
import type { Job } from "./measure-onnxruntime.ts";
import { tinyModel } from "./models.ts";
import { measured, report, scratch } from "./report.ts";
import { median, pairedRatio } from "./statistics.ts";

/** With a pool, the last session's threads spin for a while, and would slow the other's. */
const POOLED = { threads: 0, rounds: 40, rest: 100 };

export async function onnxruntime(host: Host): Promise<void> {
  const tiny = join(scratch, "relu.onnx");
  writeFileSync(tiny, tinyModel());
  const [miniLm, resnet] = [await fetchAsset("miniLm"), await fetchAsset("resnet")];
  const jobs: Record<string, Job> = {
    tiny: { model: tiny, threads: 1, rounds: 60, calls: 3000 },
    MiniLM: { model: miniLm, threads: 1, rounds: 150, calls: 2, tokens: 32 },
    ResNet: { model: resnet, threads: 1, rounds: 150, calls: 1 },
    "MiniLM, all cores": { model: miniLm, ...POOLED, calls: 10, tokens: 32 },
    "ResNet, all cores": { model: resnet, ...POOLED, calls: 4 },
  };
  for (const [name, job] of Object.entries(jobs)) {
    const { tenon, peer } = measured(host, "measure-onnxruntime", JSON.stringify(job));
    const ratio = pairedRatio(tenon, peer, 3);
    const time =
      name === "tiny"
        ? `${(median(tenon) * 1000).toFixed(2).padStart(6)} µs`
        : `${median(tenon).toFixed(2).padStart(6)} ms`;
    report(`drop-in, ${name}`, `${time}, ${ratio.text} the peer's time`, ["≤ 1×", ratio.value <= 1]);
  }

  for (const asset of ["miniLmQuantized", "onnxPeers"]) await fetchAsset(asset);
  for (const side of ["peer", "tenon"]) {
    const { time, gap, ticks } = measured(host, "measure-pipeline", side);
    const figure = `${median(time).toFixed(0).padStart(6)} ms, ${median(ticks)} ticks, longest gap ${median(gap).toFixed(1)} ms`;
    report(
      `transformers.js, ${side === "peer" ? "peer" : "drop-in"}`,
      figure,
      side === "peer" ? undefined : ["gap < a fifth of the call", median(gap) < median(time) / 5],
    );
  }
}
