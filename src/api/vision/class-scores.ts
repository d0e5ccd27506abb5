// A classifier's output as its best classes.
import { invalid, show, TenonError } from "../../base/error.ts";
import { isQuantized, type ModelMetadata, type ScoreMetadata, type TensorInfo } from "../model/info.ts";
import { calibrate } from "../model/metadata/calibration.ts";
import { showShape } from "../tensor/shape.ts";
import type { Tensor } from "../tensor/tensor.ts";
import { labelsFor } from "./class-names.ts";
import { type Floats, floatsOf } from "./numbers.ts";
import { type ClassScore, sigmoid, softmax, topK } from "./scores.ts";

/** So many logits are never all between 0 and 1, so such scores came through a sigmoid each. */
const TELLING_COUNT = 10;

/** Some exports give the best class's number as well as the scores. */
export function scoresOutputOf(outputs: readonly TensorInfo[]): TensorInfo {
  return outputs.find((info) => !info.kind && (isQuantized(info) || info.dtype.includes("float"))) ?? outputs[0];
}

/** Quantised probabilities lose their small shares and so their sum, but their steps cover no more than 0 to 1. */
function areProbabilities(scores: Floats, { dtype, quantization }: TensorInfo): boolean {
  if (!scores.every((score) => score >= 0 && score <= 1.01)) return false;
  const steps = 2 ** Number(dtype.replace(/\D+/, ""));
  if (scores.length >= TELLING_COUNT || (quantization && quantization.scale * steps <= 1.01)) return true;
  return Math.abs((scores as Float32Array).reduce((sum, score) => sum + score, 0) - 1) < 0.01;
}

export function checkScoresUsable(scores: ScoreMetadata | undefined): void {
  if (scores?.problem)
    throw new TenonError("UNSUPPORTED", `The model's scores cannot be used as they come: ${scores.problem}`);
}

function probabilitiesOf(scores: Floats, output: TensorInfo, { calibration, multiLabel }: ScoreMetadata): Floats {
  if (calibration) return scores.map((score, classIndex) => calibrate(calibration, classIndex, score));
  if (multiLabel) return areProbabilities(scores, output) ? scores : scores.map(sigmoid);
  // Softmax would make a lone score 1.
  return scores.length === 1 || areProbabilities(scores, output) ? scores : softmax(scores);
}

/** The labels are those to use, which may be the caller's. */
export function bestClasses(
  tensor: Tensor,
  output: TensorInfo,
  { labels, scores: said = {} }: Pick<ModelMetadata, "labels" | "scores">,
  top: number | undefined,
): ClassScore[] {
  checkScoresUsable(said);
  if (output.kind || tensor.shape.filter((size) => size !== 1).length > 1) {
    const got = output.kind ? `a ${output.kind}` : showShape(tensor.shape);
    throw invalid(`A classifier gives one score for each class, but the output ${show(output.name)} is ${got}`);
  }
  const scores = floatsOf(tensor, `The output ${show(output.name)}`);
  if (scores.some(Number.isNaN)) throw new TenonError("BACKEND_FAILED", "The model's scores include NaN");
  const names = labels && labelsFor(scores.length, labels);
  const best = topK(probabilitiesOf(scores, output, said), top).filter(
    ({ score }) => score >= (said.minScore ?? score),
  );
  return names ? best.map((one) => ({ ...one, label: names[one.classIndex] })) : best;
}
