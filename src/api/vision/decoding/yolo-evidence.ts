// What a table's shape and values show of the YOLO that made it.
// YOLOv5's fifth field is its objectness, where YOLOv8 has its first class, so no shape alone tells them apart.

import { sigmoid } from "../scores.ts";
import { bestClass, HIGHEST_PROBABILITY, type Reading } from "./reading.ts";
import { type Extras, fieldsOf, type Table } from "./table.ts";

export type YoloVersion = "yolov5" | "yolov8";

/** Three grids, each with a quarter of the cells of the last, have 21 cells for each of the coarsest's. Four have 85. */
const CELLS_FOR_COARSEST = [21, 85];
const YOLO_V5_ANCHORS = 3;
/** A table with fewer rows than YOLOv5's smallest shows nothing. */
const FEWEST_TELLING_ROWS = 63;
/** Scores above this are those of an object, and scores below that are those of the background. */
const [CONFIDENT, QUIET] = [0.25, 0.02];

const medianOf = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1];

export function isGridCount(rows: number): boolean {
  return rows > 0 && CELLS_FOR_COARSEST.some((cells) => rows % cells === 0);
}

/** A square input with three anchors to a cell gives this many rows. */
function isAnchoredCount(rows: number): boolean {
  return CELLS_FOR_COARSEST.some((cells) => Number.isInteger(Math.sqrt(rows / cells / YOLO_V5_ANCHORS)));
}

/** A real model fills every row, so its sample is mostly background. */
function isFull(table: Table): boolean {
  return table.rows >= FEWEST_TELLING_ROWS && table.sample.length >= FEWEST_TELLING_ROWS - 1;
}

/** Whether the last field is an angle: unlike a score, it leaves 0 to 1, or is far from 0 on the background. */
export function endsWithAngle(table: Table): boolean {
  if (table.fields < 6 || isAnchoredCount(table.rows) || !(table.isTurned || isGridCount(table.rows))) return false;
  const last = table.sample.map((row) => table.at(row, table.fields - 1));
  const isScore = (value: number) => value >= 1 - HIGHEST_PROBABILITY && value <= HIGHEST_PROBABILITY;
  const hasOnlyScoresBefore = () => table.sample.every((row) => table.slice(row, 4, table.fields - 1).every(isScore));
  if (last.some((value) => Math.abs(value) > 2 * Math.PI)) return false;
  if (!last.every(isScore)) return hasOnlyScoresBefore();
  if (!table.isTurned || !isFull(table) || !(medianOf(last.map(Math.abs)) > QUIET)) return false;
  const isQuiet = (row: number) => table.slice(row, 4, table.fields - 1).every((score) => score < QUIET);
  return table.sample.filter(isQuiet).length > table.sample.length * 0.8;
}

/** What the evidence favours, if anything. It is sure enough to contradict a caller only if `isSure`. */
export interface Verdict {
  readonly version?: YoloVersion;
  readonly isSure?: boolean;
}

export function judgeVersion(table: Table, extras: Extras, { logits }: Reading): Verdict {
  const end = table.fields - fieldsOf(extras);
  if (end < 6 || extras.keypoints || extras.oriented) return { version: "yolov8", isSure: true };
  const scoreAt = (row: number, field: number) => (logits ? sigmoid(table.at(row, field)) : table.at(row, field));
  function scoresOf(row: number): { fifth: number; rest: number } {
    const best = bestClass(table.values, row * table.rowStep + 5 * table.fieldStep, table.fieldStep, end - 5);
    return { fifth: scoreAt(row, 4), rest: scoreAt(row, 5 + best) };
  }
  const sample = table.sample.map(scoresOf);
  const [fifth, rest] = [medianOf(sample.map((one) => one.fifth)), medianOf(sample.map((one) => one.rest))];
  // YOLOv5's classes say what an object would be, so they are high where its objectness says that there is none.
  // YOLOv6 has the same layout, with an objectness that is always 1.
  const hasObjectness = (rest > 2 * QUIET && fifth < rest / 10) || sample.every((one) => one.fifth === 1);
  if (isGridCount(table.rows) && isFull(table) && hasObjectness) return { version: "yolov5", isSure: true };

  const objects = [...sample, ...table.rowsWhere((row) => scoreAt(row, 4) >= CONFIDENT, 32).map(scoresOf)].filter(
    (one) => Math.max(one.fifth, one.rest) >= CONFIDENT,
  );
  const arePaired = objects.every((one) => Math.min(one.fifth, one.rest) > 2 * QUIET);
  // A positive vote is for YOLOv5.
  const votes = [
    table.isTurned ? -1 : 1,
    isAnchoredCount(table.rows) ? 1 : isGridCount(table.rows) && table.rows % YOLO_V5_ANCHORS ** 2 !== 0 ? -2 : 0,
    objects.length === 0 ? 0 : arePaired ? 1 : -1,
    isFull(table) && rest < QUIET ? -1 : 0,
  ];
  const total = votes.reduce((sum, vote) => sum + vote) || (objects.length === 0 ? votes[0] : 0);
  // Other detectors also give a short list of rows, such as a class, a score and four edges.
  const isOthers = !table.isTurned && !isGridCount(table.rows) && (end < 8 || total < 2);
  if (total === 0 || isOthers) return {};
  return { version: total > 0 ? "yolov5" : "yolov8", isSure: Math.abs(total) > 1 && table.rows >= FEWEST_TELLING_ROWS };
}
