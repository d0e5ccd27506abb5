import { linesOf, readText } from "./text.ts";

function labelsInJson(text: string, file: string): string[] {
  let json: { id2label?: object } | null;
  try {
    json = JSON.parse(text);
  } catch (error) {
    throw new Error(`${file} is not valid JSON: ${(error as Error).message}`);
  }
  const byIndex = (json?.id2label ?? json ?? {}) as Record<number, unknown>;
  return Object.keys(byIndex).map((_, index) => {
    // Keras pairs each label with its WordNet id.
    const label = [byIndex[index]].flat().at(-1);
    if (typeof label !== "string") throw new Error(`${file} has no label for class ${index}`);
    return label;
  });
}

/** One label a line, or JSON: an array, an object by index, or a config with `id2label`. */
export function readLabels(file: string): string[] {
  const text = readText(file);
  const isJson = /\.json$/i.test(file) || /^\s*(\{|\[\s*")/.test(text);
  const labels = isJson ? labelsInJson(text, file) : linesOf(text);
  if (labels.length === 0) throw new Error(`${file} has no labels`);
  return labels;
}

/** Scores that are not already probabilities go through a softmax. */
function probabilities(scores: number[]): number[] {
  const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
  if (scores.every((score) => score >= 0) && Math.abs(sum(scores) - 1) < 0.01) return scores;
  const highest = scores.reduce((a, b) => Math.max(a, b));
  const weights = scores.map((score) => Math.exp(score - highest));
  const total = sum(weights);
  return weights.map((weight) => weight / total);
}

export function topFive(
  scores: Float32Array,
  labels: string[],
): { index: number; label: string; probability: number }[] {
  if (scores.length !== labels.length) {
    throw new Error(
      `The model gives ${scores.length} scores, but there are ${labels.length} labels; give its own with --labels`,
    );
  }
  return probabilities([...scores])
    .map((probability, index) => ({ index, label: labels[index], probability }))
    .sort((a, b) => b.probability - a.probability)
    .slice(0, 5);
}
