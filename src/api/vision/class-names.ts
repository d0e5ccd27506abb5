// Matches a list of labels to a model's classes.
import { invalid } from "../../base/error.ts";

const BACKGROUND = /^(_*background_*|dummy|\?+|)$/i;

export function withoutBackground(labels: readonly string[]): readonly string[] {
  return BACKGROUND.test(labels[0]) ? labels.slice(1) : labels;
}

/** TensorFlow's models, and their label files, may each have a background class before the rest. */
export function labelsFor(count: number, labels: readonly string[]): readonly string[] {
  if (labels.length === count) return labels;
  if (labels.length === count + 1 && BACKGROUND.test(labels[0])) return labels.slice(1);
  if (labels.length === 1000 && count === 1001) return ["background", ...labels];
  throw invalid(`The model gives ${count} scores, but there are ${labels.length} labels; give the model's own labels`);
}
