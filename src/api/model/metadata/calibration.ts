// Applies the calibration that a model's metadata gives for its scores.
import type { ScoreCalibration } from "../info.ts";

const LEAST = 1e-16;

/** Below LEAST the curve is mirrored, so that a score of 0 stays finite and the order of scores is kept. */
function logOf(value: number): number {
  return value < LEAST ? 2 * Math.log(LEAST) - Math.log(2 * LEAST - value) : Math.log(value);
}

export function calibrate(calibration: ScoreCalibration, classIndex: number, score: number): number {
  const { transform, defaultScore, classes } = calibration;
  const curve = classes[classIndex];
  if (!curve || score < (curve.minScore ?? Number.NEGATIVE_INFINITY)) return defaultScore;
  const value = transform === "identity" ? score : logOf(score) - (transform === "logit" ? logOf(1 - score) : 0);
  return curve.scale / (1 + Math.exp(-(curve.slope * value + curve.offset)));
}
