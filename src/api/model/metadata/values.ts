// Checks of the values that metadata has, whichever format they came in.
import { isRecord } from "../../../base/check.ts";
import { show } from "../../../base/error.ts";
import { onDemand } from "../../../base/on-demand.ts";
import { byIndex, MOST_CLASSES } from "../../labels/classes.ts";
import type { ImageMetadata } from "../info.ts";

const [LARGEST_SIDE, MOST_CHANNELS] = [65_536, 4096];

/** ImageNet's statistics, in levels. */
export const IMAGENET: Required<Pick<ImageMetadata, "mean" | "std">> = {
  mean: [123.675, 116.28, 103.53],
  std: [58.395, 57.12, 57.375],
};

const labelFiles: () => typeof import("../../labels/labels.ts") = onDemand(import.meta.url, () =>
  require("../../labels/labels.ts"),
);

/** This is `parseLabels`, whose code few models need. */
export function parseLabelText(text: string): string[] {
  return labelFiles().parseLabels(text);
}

export function checkClassCount(count: number): void {
  if (count > MOST_CLASSES) throw new Error(`it has more than ${MOST_CLASSES} classes`);
}

export function checkLabels(labels: string[]): string[] {
  checkClassCount(labels.length);
  if (labels.length === 0) throw new Error("it has no labels");
  const garbled = labels.find((label) => label.includes("\ufffd"));
  if (garbled) throw new Error(`the label ${show(garbled)} is not UTF-8 or UTF-16 text`);
  return labels;
}

/** Takes a list, or a mapping from class numbers. A class that the mapping leaves out has "". */
export function labelsOf(value: unknown): string[] {
  if (!isRecord(value) && !Array.isArray(value)) throw new Error(`it is ${show(value)}, not a list or a mapping`);
  if (Array.isArray(value)) checkClassCount(value.length);
  const entries = Object.entries(value).map(([key, label]) => {
    if (typeof label === "object") throw new Error(`${show(key)} has ${show(label)} for a label`);
    return [key, String(label)] as const;
  });
  return checkLabels(byIndex(entries));
}

export function numberOf(value: unknown, what: string): number {
  if (typeof value === "number" && Number.isFinite(value)) return value;
  throw new Error(`${what} is ${show(value)}, not a finite number`);
}

export function sideOf(value: unknown, what: string): number {
  if (typeof value === "number" && Number.isInteger(value) && value >= 1 && value <= LARGEST_SIDE) return value;
  throw new Error(`${what} is ${show(value)}, not a whole number from 1 to ${LARGEST_SIDE}`);
}

/** Each is one number, or a list with one for each channel. */
export function normalizationOf(mean: unknown, std: unknown): { mean: number[]; std: number[] } {
  const [means, stds] = Object.entries({ mean, std }).map(([name, given]) => {
    const list = Array.isArray(given) ? given : [given];
    if (list.length === 0 || list.length > MOST_CHANNELS) throw new Error(`the ${name} has ${list.length} values`);
    return list.map((value) => numberOf(value, `the ${name}`));
  });
  if (stds.includes(0)) throw new Error("the std is 0");
  if (means.length > 1 && stds.length > 1 && means.length !== stds.length)
    throw new Error(`the mean has ${means.length} values, and the std has ${stds.length}`);
  return { mean: means, std: stds };
}
