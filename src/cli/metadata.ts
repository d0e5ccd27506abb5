// A model's metadata as the rows that `tenon info` prints. Its JSON has what these leave out.
import type { BoxMetadata, ImageMetadata, ModelMetadata, ScoreMetadata } from "../api/model/info.ts";

const [MOST_LABELS, LONGEST_TEXT] = [4, 160];

const brief = (text: string) => (text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT).toWellFormed()}…` : text);
const joined = (...parts: unknown[]) => parts.filter(Boolean).join(", ");
const numbers = (values: readonly number[]) => (values.length === 1 ? `${values[0]}` : `[${values.join(", ")}]`);

function describeLabels(labels: readonly string[]): string {
  const shown = labels.slice(0, MOST_LABELS).map((label) => JSON.stringify(label));
  return brief(`${labels.length}: ${joined(...shown, labels.length > MOST_LABELS && "…")}`);
}

function describePicture(image: ImageMetadata): string {
  const { width, height, channelOrder, fit, window, fraction = window, paddingLevel, filter } = image;
  const how = fraction
    ? ` (keeps ${Number(fraction.toFixed(3))})`
    : paddingLevel === undefined
      ? ""
      : ` (level ${paddingLevel})`;
  return joined(width && `${width}×${height}`, channelOrder, fit && fit + how, filter);
}

function describeLevels({ source, takesPixels, mean = [0], std = [1] }: ImageMetadata): string | undefined {
  const rule = takesPixels ? "none: it takes pixels" : `(level − ${numbers(mean)}) / ${numbers(std)}`;
  return source && `${rule}, from ${source}`;
}

function describeBoxes({ layout, normalized, keypoints, minScore, iouThreshold }: BoxMetadata): string {
  return joined(
    layout,
    normalized && "normalised",
    keypoints && `${keypoints.count} keypoints`,
    minScore && `least score ${minScore}`,
    iouThreshold && `IoU threshold ${iouThreshold}`,
  );
}

function describeScores({ multiLabel, calibration, minScore }: ScoreMetadata): string {
  return joined(multiLabel && "multi-label", calibration && "calibrated", minScore && `least score ${minScore}`);
}

export function factsOf(metadata: ModelMetadata): string[][] {
  const { labels, image = {}, boxes = {}, scores = {}, problems = [], custom: _, ...texts } = metadata;
  const rows = [
    ...Object.entries(texts).map(([key, text]) => [key, brief(text)]),
    ["labels", labels && describeLabels(labels)],
    ["picture", describePicture(image)],
    ["normalisation", describeLevels(image)],
    ["boxes", describeBoxes(boxes)],
    ["scores", describeScores(scores)],
    ...problems.map((problem) => ["problem", problem]),
  ];
  return rows.filter((row): row is string[] => Boolean(row[1]));
}

export function entriesOf({ custom }: ModelMetadata): string[][] {
  return Object.entries(custom).map(([key, text]) => [key, brief(text)]);
}
