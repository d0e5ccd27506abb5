// The part of the benchmark for what a Detector adds to its model.
import type { Host } from "../scripts/hosts.ts";
import { measured, report } from "./report.ts";
import type { Samples } from "./rounds.ts";
import { median } from "./statistics.ts";

const GOAL_MS = 2;

export function detect(host: Host): void {
  const { model, detect: whole } = measured<Samples>(host, "measure-detect");
  const extra = median(whole.map((time, round) => time - model[round]));
  const figure = `${extra.toFixed(2)} ms more than the bare model's ${median(model).toFixed(2)} ms`;
  report("detect, 1080p NV12", figure, [`< ${GOAL_MS} ms`, extra < GOAL_MS]);
}
