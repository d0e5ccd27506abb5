// What a table's shape and values show of the YOLO that made it.
// YOLOv5's fifth field is its objectness, where YOLOv8 has its first class, so no shape alone tells them apart.
import type { Size } from "../detection.ts";
import { sigmoid } from "../scores.ts";
import { bestClass, HIGHEST_PROBABILITY, type Reading } from "./reading.ts";
import { type Extras, fieldsOf, type Table } from "./table.ts";

export type YoloVersion = "yolov5" | "yolov8";

/** The classes start at this field. */
export const FIRST_CLASS: Readonly<Record<YoloVersion, number>> = { yolov5: 5, yolov8: 4 };

/** Three grids, each with a quarter of the cells of the last, have 21 cells for each of the coarsest's. Four have 85. */
const GRIDS = [
  { cells: 21, stride: 32 },
  { cells: 85, stride: 64 },
];
const YOLO_V5_ANCHORS = 3;
const COCO_CLASSES = 80;
/** A table with fewer rows than YOLOv5's smallest shows nothing. */
const FEWEST_TELLING_ROWS = 63;
/** An object has a score above the first, and the background's are below the last. */
const [CONFIDENT, DOUBTFUL, QUIET] = [0.25, 0.15, 0.02];

const medianOf = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1];

export function isGridCount(rows: number): boolean {
  return rows > 0 && GRIDS.some(({ cells }) => rows % cells === 0);
}

/** Gives the rows for each cell, if their number shows it: YOLOv5 has 3, and later versions 1. */
function anchorsOf(rows: number, size: Size | undefined): number | undefined {
  const exact = GRIDS.map(({ cells, stride }) => size && rows / cells / ((size.width * size.height) / stride ** 2));
  const canHaveThree = GRIDS.some(({ cells }) => rows % (cells * YOLO_V5_ANCHORS) === 0);
  return (
    exact.find((count) => count === 1 || count === YOLO_V5_ANCHORS) ??
    (isGridCount(rows) && !canHaveThree ? 1 : undefined)
  );
}

/** A real model fills every row, so its sample is mostly background. */
const isFull = (table: Table): boolean => table.sample.length >= FEWEST_TELLING_ROWS;

/**
 * Whether the last field is an angle: unlike a score, it leaves 0 to 1, or is far from 0 on the background.
 * `isSpare` says that there is one field more than the classes need, which is an objectness or an angle.
 */
export function endsWithAngle(table: Table, isSpare: boolean, { inputSize }: Reading): boolean {
  const anchors = anchorsOf(table.rows, inputSize);
  if (table.fields < 6 || anchors === YOLO_V5_ANCHORS || !(table.isTurned || anchors === 1)) return false;
  const last = table.sample.map((row) => table.at(row, table.fields - 1));
  const scoresOf = (row: number) => table.slice(row, 4, table.fields - 1);
  const isScore = (value: number) => value >= 1 - HIGHEST_PROBABILITY && value <= HIGHEST_PROBABILITY;
  if (last.some((value) => Math.abs(value) > 2 * Math.PI)) return false;
  if (!last.every(isScore)) return table.sample.every((row) => scoresOf(row).every(isScore));
  if (!table.isTurned) return false;
  if (!isFull(table)) return isSpare && anchors === 1;
  // A YOLOv5 with one class gives it nearly 1 everywhere.
  const usual = medianOf(last);
  if (!(usual > QUIET) || (usual > 0.9 && anchors !== 1)) return false;
  return table.sample.filter((row) => scoresOf(row).every((score) => score < QUIET)).length > table.sample.length * 0.8;
}

/** What the evidence shows, if anything. It is enough to contradict a caller only if `isSure`. */
export interface Verdict {
  readonly version?: YoloVersion;
  readonly isSure?: boolean;
}

/** Gives a row's fifth field, and the best of the scores after that. */
function scoresOf(
  table: Table,
  row: number,
  end: number,
  logits: boolean | undefined,
): { fifth: number; rest: number } {
  const best = bestClass(table.values, row * table.rowStep + 5 * table.fieldStep, table.fieldStep, end - 5);
  const [fifth, rest] = [table.at(row, 4), table.at(row, 5 + best)];
  return logits ? { fifth: sigmoid(fifth), rest: sigmoid(rest) } : { fifth, rest };
}

export function judgeVersion(table: Table, extras: Extras, { logits, inputSize }: Reading): Verdict {
  const end = table.fields - fieldsOf(extras);
  const anchors = anchorsOf(table.rows, inputSize);
  if (end < 6 || extras.keypoints || extras.oriented) return { version: "yolov8", isSure: true };
  const sample = table.sample.map((row) => scoresOf(table, row, end, logits));
  const [fifth, rest] = [medianOf(sample.map((one) => one.fifth)), medianOf(sample.map((one) => one.rest))];
  // YOLOv5's classes say what an object would be, so they are high where its objectness says that there is none.
  // YOLOv6 has the same layout, with an objectness that is always 1.
  const hasObjectness = (rest > 2 * QUIET && fifth < rest / 10) || sample.every((one) => one.fifth === 1);
  const isQuiet = isFull(table) && rest < QUIET;
  if (anchors === YOLO_V5_ANCHORS || (isGridCount(table.rows) && isFull(table) && hasObjectness))
    return { version: "yolov5", isSure: true };
  if (isQuiet && table.isTurned && anchors === 1) return { version: "yolov8", isSure: true };

  // An object has two high scores in YOLOv5, and one in YOLOv8.
  const likely = table.rowsWhere((row) => table.at(row, 4) >= (logits ? -1 : CONFIDENT), 32);
  const objects = [...sample, ...likely.map((row) => scoresOf(table, row, end, logits))].filter(
    (one) => Math.max(one.fifth, one.rest) >= CONFIDENT,
  );
  const paired = objects.filter((one) => Math.min(one.fifth, one.rest) >= DOUBTFUL).length;
  const pairing = Math.sign(2 * paired - objects.length);
  // A positive vote is for YOLOv5, which is exported with its boxes first.
  const votes = [
    table.isTurned ? -1 : 1,
    anchors === 1 ? -2 : 0,
    end === FIRST_CLASS.yolov5 + COCO_CLASSES ? 2 : end === FIRST_CLASS.yolov8 + COCO_CLASSES ? -2 : 0,
    isQuiet && pairing <= 0 ? -1 : 0,
    // A real YOLOv8 with a few classes may doubt between two of them.
    isQuiet && table.isTurned && end < COCO_CLASSES ? Math.min(pairing, 0) : pairing,
  ];
  const total = votes.reduce((sum, vote) => sum + vote);
  const isClear = Math.abs(total) > 1;
  // Other detectors also give a short list of rows, such as a class, a score and four edges.
  if (!table.isTurned && !isGridCount(table.rows) && (end < 8 || total < 2)) return {};
  // With no object in sight, either reading finds nothing.
  if (!isClear && objects.length > 0 && votes.some((vote) => vote * (total || 1) < 0)) return {};
  return {
    version: (total || votes[0]) > 0 ? "yolov5" : "yolov8",
    isSure: isClear && table.rows >= FEWEST_TELLING_ROWS,
  };
}
