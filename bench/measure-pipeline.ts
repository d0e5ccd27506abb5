// Runs on one host and one side: watches a 1 ms timer while transformers.js embeds texts.
import { setTimeout as sleep } from "node:timers/promises";
import { importTransformers } from "../test/support/onnx-peers.ts";
import { importTenon } from "./packages.ts";

const ROUNDS = 20;
const TEXTS = Array.from({ length: 8 }, (_, at) => `Joint ${at} is a tenon, cut to fit a mortise. `.repeat(4));

if (process.argv[2] === "tenon") await importTenon("onnxruntime-register");
const { pipeline } = await importTransformers();
const extract = await pipeline("feature-extraction", "Xenova/all-MiniLM-L6-v2", {
  dtype: "fp32",
  session_options: { intraOpNumThreads: 1 },
});
const embed = () => extract(TEXTS, { pooling: "mean", normalize: true });
await embed();

const samples = { time: [] as number[], gap: [] as number[], ticks: [] as number[] };
for (let round = 0; round < ROUNDS; round++) {
  const start = performance.now();
  const ticks = [start];
  const timer = setInterval(() => ticks.push(performance.now()), 1);
  await embed();
  clearInterval(timer);
  const end = performance.now();
  samples.time.push(end - start);
  samples.ticks.push(ticks.length - 1);
  samples.gap.push(Math.max(...ticks.map((tick, at) => (ticks[at + 1] ?? end) - tick)));
  await sleep(2);
}
await extract.dispose();
console.log(JSON.stringify(samples));
