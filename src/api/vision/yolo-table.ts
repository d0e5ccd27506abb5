// YOLO's single output: a table with a box's centre and size, YOLOv5's objectness, and a score for each class.
import { invalid } from "../../base/error.ts";
import { showShape } from "../tensor/shape.ts";
import type { Tensor } from "../tensor/tensor.ts";
import { type Floats, floatsOf, itemOf } from "./numbers.ts";
import type { Detection } from "./suppression.ts";

/** How to read an output, with the defaults filled in. `what` names the caller. */
export interface Reading {
  readonly what: string;
  readonly minScore: number;
  readonly logits: boolean;
  readonly classCount?: number;
  readonly item?: number;
}

const sigmoid = (logit: number): number => 1 / (1 + Math.exp(-logit));

/** The stored value below which a score cannot reach `minScore`. The margin is for the logarithm's rounding. */
export function barOf({ minScore, logits }: Reading): number {
  return logits ? Math.min(Math.log(minScore / (1 - minScore)), 20) - 1e-3 : minScore;
}

/** A quantised probability can be a little over 1. Anything more means that the output is being misread. */
export function probabilityOf(value: number, { what, logits }: Reading): number {
  if (logits) return sigmoid(value);
  if (!(value > 1.1)) return value;
  throw invalid(
    `${what} found a score of ${Number(value.toPrecision(5))}, which is no probability. ` +
      "Check the model's YOLO version; if it has no sigmoid, pass { logits: true }",
  );
}

/** The index of the highest of `count` values that are `step` apart: the first of equals, and a NaN only if all are. */
export function bestClass(values: Floats, start: number, step: number, count: number): number {
  let best = 0;
  let highest = Number.NEGATIVE_INFINITY;
  for (let index = 0, at = start; index < count; index++, at += step) {
    if (!(values[at] > highest)) continue;
    highest = values[at];
    best = index;
  }
  return best;
}

export function fromCentre(x: number, y: number, width: number, height: number, score: number, classIndex: number) {
  return { x: x - width / 2, y: y - height / 2, width, height, score, classIndex } satisfies Detection;
}

/** Field `f` of box `b` is at `b × boxStep + f × fieldStep`. */
interface Table {
  readonly values: Floats;
  readonly boxes: number;
  readonly classes: number;
  readonly boxStep: number;
  readonly fieldStep: number;
}

/** `leading` fields come before the classes. Without a `classCount`, the fields are on the shorter axis that fits. */
function readTable(tensor: Tensor, leading: number, reading: Reading): Table {
  const { what, classCount, item } = reading;
  const { shape } = tensor;
  const [rows, columns] = shape.slice(-2);
  const fits = (fields: number) => (classCount ? fields === leading + classCount : fields > leading);
  if (shape.length < 2 || shape.length > 3 || !(fits(rows) || fits(columns))) {
    const fields = classCount ? leading + classCount : `${leading} + classes`;
    throw invalid(`${what} takes [n, boxes, ${fields}] or [n, ${fields}, boxes], got ${showShape(shape)}`);
  }
  const values = itemOf(floatsOf(tensor, `${what}'s output`), shape.at(-3) ?? 1, item, what);
  // A square table is read as each version exports it.
  const rowsAreShorter = rows < columns || (rows === columns && leading === 4);
  return fits(rows) && (rowsAreShorter || !fits(columns))
    ? { values, boxes: columns, classes: rows - leading, boxStep: 1, fieldStep: columns }
    : { values, boxes: rows, classes: columns - leading, boxStep: columns, fieldStep: 1 };
}

function boxAt({ values, fieldStep }: Table, at: number, score: number, classIndex: number): Detection {
  const [width, height] = [values[at + 2 * fieldStep], values[at + 3 * fieldStep]];
  return fromCentre(values[at], values[at + fieldStep], width, height, score, classIndex);
}

export function candidatesOfV5Table(tensor: Tensor, reading: Reading): Detection[] {
  const table = readTable(tensor, 5, reading);
  const { values, boxes, classes, boxStep, fieldStep } = table;
  const bar = barOf(reading);
  const found: Detection[] = [];
  for (let box = 0, at = 0; box < boxes; box++, at += boxStep) {
    const objectness = values[at + 4 * fieldStep];
    if (!(objectness >= bar)) continue;
    const classIndex = bestClass(values, at + 5 * fieldStep, fieldStep, classes);
    const score =
      probabilityOf(objectness, reading) * probabilityOf(values[at + (5 + classIndex) * fieldStep], reading);
    if (score >= reading.minScore) found.push(boxAt(table, at, score, classIndex));
  }
  return found;
}

/** Marks the boxes with any class at the bar. It reads the scores in memory's order, whichever way the table lies. */
function markPromising({ values, boxes, classes, boxStep, fieldStep }: Table, bar: number): Uint8Array {
  const marks = new Uint8Array(boxes);
  if (boxStep === 1) {
    for (let start = 4 * fieldStep; start < values.length; start += fieldStep)
      for (let box = 0; box < boxes; box++) if (values[start + box] >= bar) marks[box] = 1;
  } else {
    for (let box = 0, start = 4; box < boxes; box++, start += boxStep)
      for (let at = start; at < start + classes; at++) if (values[at] >= bar) marks[box] = 1;
  }
  return marks;
}

export function candidatesOfV8Table(tensor: Tensor, reading: Reading): Detection[] {
  const table = readTable(tensor, 4, reading);
  const { values, boxes, classes, boxStep, fieldStep } = table;
  const marks = markPromising(table, barOf(reading));
  const found: Detection[] = [];
  for (let box = 0, at = 0; box < boxes; box++, at += boxStep) {
    if (!marks[box]) continue;
    const classIndex = bestClass(values, at + 4 * fieldStep, fieldStep, classes);
    const score = probabilityOf(values[at + (4 + classIndex) * fieldStep], reading);
    if (score >= reading.minScore) found.push(boxAt(table, at, score, classIndex));
  }
  return found;
}
