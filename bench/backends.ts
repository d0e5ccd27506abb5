// The part of the benchmark for backends other than ONNX Runtime.
import type { Host } from "../scripts/hosts.ts";
import { isPresent } from "../test/support/assets.ts";
import { fetchAsset } from "../test/support/fetch-assets.ts";
import { fixture } from "../test/support/models.ts";
import type { BackendJob } from "./measure-backend.ts";
import { chosen, compileLoop, measured, pythonWith, report } from "./report.ts";
import type { Samples } from "./rounds.ts";
import { median, pairedRatio } from "./statistics.ts";

const MODELS = {
  tflite: { asset: "resnetTflite", tiny: "model.tflite" },
  ncnn: { asset: "resnetNcnn", tiny: "model.ncnn.param" },
  mnn: { asset: "resnetMnn", tiny: "model.mnn" },
  openvino: { asset: "resnet", tiny: undefined },
};
/** The releases that `tenon install` gets. Their own dependencies are not needed, and some report their use. */
const PEERS = ["ai-edge-litert==2.4.1", "mnn==3.6.1", "ncnn==1.0.20261020"];

export const BACKEND_WORDS: string[] = Object.keys(MODELS);

function measure(host: Host, job: BackendJob): Samples {
  return measured(host, "measure-backend", JSON.stringify(job));
}

/** `bound` is the most that a call may take, as a multiple of the C loop's time. */
export function reportOverLoop(title: string, { c, ...calls }: Samples, bound: number): void {
  for (const [name, times] of Object.entries(calls)) {
    const ratio = pairedRatio(times, c, 3);
    report(`${title}, ResNet, ${name}`, `${median(times).toFixed(2).padStart(6)} ms, ${ratio.text} the C loop's time`, [
      `≤ ${bound}×`,
      ratio.value <= bound,
    ]);
  }
}

export async function backends(host: Host): Promise<void> {
  for (const backend of chosen(Object.keys(MODELS) as (keyof typeof MODELS)[])) {
    const { asset, tiny } = MODELS[backend];
    if (!isPresent(backend)) {
      report(backend, `SKIPPED: run \`tenon install ${backend}\``);
      continue;
    }
    const resnet = await fetchAsset(asset);
    const job = { backend, model: resnet, loop: compileLoop(backend), rounds: 150, calls: 1 };
    reportOverLoop(backend, measure(host, job), 1.02);
    if (!tiny) continue;
    const samples = measure(host, {
      backend,
      model: fixture(`branches/${tiny}`),
      python: pythonWith("python-peers", PEERS),
      rounds: 80,
      calls: 3000,
    });
    const rate = pairedRatio(samples.python, samples.tenon, 2);
    const [own, peer] = [samples.tenon, samples.python].map((times) => (median(times) * 1000).toFixed(2));
    report(
      `${backend}, tiny`,
      `${own.padStart(6)} µs, ${rate.text} the rate of Python's ${peer} µs`,
      host.name.startsWith("node") ? undefined : ["> 1×", rate.value > 1],
    );
  }
}
