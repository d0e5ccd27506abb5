// tenon/onnxruntime beside onnxruntime-node: the tiny model on each, and transformers.js on each.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Host } from "../scripts/hosts.ts";
import { fetchAsset } from "../test/support/fetch-assets.ts";
import type { Job } from "./measure-onnxruntime.ts";
import { tinyModel } from "./models.ts";
import { measured, report, scratch } from "./report.ts";
import { median, pairedRatio } from "./statistics.ts";

export async function onnxruntime(host: Host): Promise<void> {
  const job: Job = { model: join(scratch, "relu.onnx"), rounds: 60, calls: 3000 };
  writeFileSync(job.model, tinyModel());
  const { tenon, peer } = measured(host, "measure-onnxruntime", JSON.stringify(job));
  const ratio = pairedRatio(tenon, peer, 3);
  const figure = `${(median(tenon) * 1000).toFixed(2).padStart(6)} µs, ${ratio.text} the peer's time`;
  report("drop-in, tiny", figure, ["≤ 1×", ratio.value <= 1]);

  for (const asset of ["miniLm", "miniLmQuantized", "onnxPeers"]) await fetchAsset(asset);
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
