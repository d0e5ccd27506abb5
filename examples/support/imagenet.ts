import type { Tensor } from "tenon";
import { type Scores, softmax, topK } from "tenon/vision";

export const IMAGENET = { mean: [123.675, 116.28, 103.53], varReci: [1 / 58.395, 1 / 57.12, 1 / 57.375] };

/** Some classifiers end in a softmax, and some do not. */
export function asProbabilities(scores: Tensor, labels: readonly string[]): Scores {
  if (scores.elementCount !== labels.length) {
    const counts = `The model gives ${scores.elementCount} scores, but there are ${labels.length} labels`;
    throw new Error(`${counts}; give its own with --labels`);
  }
  const all = topK(scores, labels.length).map(({ score }) => score);
  const areProbabilities = all.every((score) => score >= 0) && Math.abs(all.reduce((a, b) => a + b) - 1) < 0.01;
  return areProbabilities ? scores : softmax(scores);
}
