// What every form of label file shares: class numbers, and the refusal of what can be read in two ways.
import { show } from "../../base/error.ts";

export const MOST_CLASSES = 1_000_000;
/** pandas writes "1.0" in a column that ever had a gap. */
export const WHOLE_NUMBER = /^\d+(\.0+)?$/;
/** WordNet's ids, as in ImageNet, and Freebase's, as in Open Images and AudioSet. */
export const CONCEPT_ID = String.raw`(?:n\d{8}|/[gm]/\d\w{0,20}|/t/dd\d{5})`;
const ONLY_CONCEPT_ID = new RegExp(`^${CONCEPT_ID}$`);

export type Entry = readonly [index: string, label: string];

/** Classes that no entry names are "". */
export function byIndex(entries: readonly Entry[]): string[] {
  const labels: string[] = [];
  for (const [index, label] of entries) {
    if (!WHOLE_NUMBER.test(index) || Number(index) >= MOST_CLASSES)
      throw new Error(`${show(index)} is not a class number from 0 to ${MOST_CLASSES - 1}`);
    if (Number(index) in labels) throw new Error(`class ${Number(index)} is named twice`);
    labels[Number(index)] = label;
  }
  return Array.from(labels, (label) => label ?? "");
}

export const isConceptId = (text: string): boolean => ONLY_CONCEPT_ID.test(text);

/** Real lists repeat a few labels, such as ImageNet's two cranes and COCO's "n/a". */
export const mostlyDiffer = (texts: readonly string[]): boolean => new Set(texts).size > 0.75 * texts.length;

/** `other` is the reading in which `text` is not a label as it stands, and `remedy` is how to write that plainly. */
export function ambiguous(text: string, other: string, remedy: string): Error {
  const asJson = "save the labels as a JSON list";
  return new Error(`${show(text)} may be a label, or ${other}. If it is a label, ${asJson}; if not, ${remedy}`);
}
