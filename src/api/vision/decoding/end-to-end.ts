// A detector that chooses its own boxes, as YOLOv10, YOLO26 and exports with NMS do.
// A row has a box's edges, its score, its class and any extras. An oriented box has its centre and size instead.
import { invalid } from "../../../base/error.ts";
import { showShape } from "../../tensor/shape.ts";
import type { Floats } from "../numbers.ts";
import {
  type Candidate,
  type Found,
  fromCentre,
  fromEdges,
  HIGHEST_PROBABILITY,
  probabilityOf,
  type Reading,
} from "./reading.ts";
import { type Extras, fieldsOf, findKeypoints, readersOf, Table } from "./table.ts";
import { isGridCount } from "./yolo-evidence.ts";
import { findInTable } from "./yolo-table.ts";

const [SCORE, CLASS, FIRST_EXTRA] = [4, 5, 6];
const USUAL_ROWS = 300;

function findExtras(table: Table, stated: Extras): Extras | undefined {
  const spare = table.fields - FIRST_EXTRA;
  if (fieldsOf(stated) > 0 || spare <= 0) return fieldsOf(stated) === spare ? stated : undefined;
  if (spare === 1) return stated.oriented === false ? undefined : { oriented: true };
  // With no boxes, nothing shows what the other fields are, and nothing needs them.
  if (table.sample.length === 0) return {};
  const keypoints = findKeypoints(table, FIRST_EXTRA, true);
  return keypoints && fieldsOf({ keypoints }) === spare ? { keypoints } : undefined;
}

function hasClassNumbers(table: Table, classCount: number): boolean {
  for (let row = 0; row < table.rows; row++) {
    const classIndex = table.at(row, CLASS);
    if (!Number.isInteger(classIndex) || classIndex >= classCount || table.at(row, SCORE) > HIGHEST_PROBABILITY)
      return false;
  }
  return true;
}

/**
 * Gives the rows' extras if their values show this layout. A table with a row for each cell has scores where these
 * rows have class numbers, and sizes where they have edges. Such a table never has the usual number of rows.
 */
function recognise(
  table: Table,
  stated: Extras,
  { layout, classCount, labels, metadata }: Reading,
): Extras | undefined {
  const isUsual = table.rows === USUAL_ROWS;
  const isTableStated = layout
    ? classCount
    : metadata?.layout === "yolov5" && table.fields === 5 + (labels?.length ?? 0);
  if ((isTableStated && !isUsual) || table.fields < FIRST_EXTRA) return undefined;
  if (!hasClassNumbers(table, (layout ? undefined : classCount) ?? Number.POSITIVE_INFINITY)) return undefined;
  const extras = findExtras(table, stated);
  const scored = table.rowsWhere((row) => table.at(row, SCORE) > 0);
  if (!extras) return undefined;
  const isBlank = () => table.fields === FIRST_EXTRA && !table.values.some(Boolean);
  if (scored.length === 0) return !layout && (isUsual || isBlank()) ? extras : undefined;
  // An oriented box has no edges to check.
  if (extras.oriented) return isUsual || (stated.oriented && !isGridCount(table.rows)) ? extras : undefined;
  const hasEdges = (row: number) => table.at(row, 2) >= table.at(row, 0) && table.at(row, 3) >= table.at(row, 1);
  if (scored.filter(hasEdges).length < scored.length * 0.9) return undefined;
  if (isUsual || (!layout && !isGridCount(table.rows))) return extras;
  // It takes more to contradict a caller or a grid's number of rows: the best must come first.
  const isInOrder = (row: number, index: number) => row === index && !(table.at(row, SCORE) < table.at(row + 1, SCORE));
  return table.rows > table.fields && scored.every(isInOrder) ? extras : undefined;
}

function findInRows(table: Table, extras: Extras, hasCentres: boolean, reading: Reading): Found {
  const scale = table.scaleOfBoxes(reading);
  const scoreOf = (row: number) => probabilityOf(Math.max(table.at(row, SCORE), reading.logits ? -1e9 : 0), reading);
  function candidateAt(row: number): Candidate {
    const [box, score, classIndex] = [table.slice(row, 0, 4), scoreOf(row), table.at(row, CLASS)];
    if (!hasCentres) return { ...fromEdges(box, scale, score, classIndex), row };
    const [x, y, width, height] = box.map((value, field) => value * (field % 2 ? scale.height : scale.width));
    const found = fromCentre(x, y, width, height, score, Math.round(classIndex));
    return extras.oriented ? { ...found, angle: table.at(row, FIRST_EXTRA) } : found;
  }
  // Rows with no score are padding.
  const candidates = table.rowsWhere((row) => scoreOf(row) >= reading.minScore && scoreOf(row) > 0).map(candidateAt);
  return { layout: "end-to-end", candidates, ...readersOf(table, extras, scale) };
}

/** RT-DETR's boxes are centres and sizes. Its older exports have a score for each class, and are then YOLOv8's table. */
export function findInRtDetr(values: Floats, shape: readonly number[], reading: Reading): Found {
  const table = new Table(values, shape.at(-2) as number, shape.at(-1) as number, false);
  const found =
    table.fields === FIRST_EXTRA && hasClassNumbers(table, Number.POSITIVE_INFINITY)
      ? findInRows(table, {}, true, reading)
      : findInTable(values, shape, {}, { classCount: table.fields - 4, ...reading, layout: "yolov8" });
  return { ...found, layout: "rt-detr" };
}

/** Gives undefined if the output is laid out otherwise. */
export function findInEndToEnd(
  values: Floats,
  shape: readonly number[],
  stated: Extras,
  reading: Reading,
): Found | undefined {
  const { what, layout, metadata } = reading;
  const table = new Table(values, shape.at(-2) as number, shape.at(-1) as number, false);
  const extras =
    (layout ?? metadata?.layout) === "end-to-end" ? findExtras(table, stated) : recognise(table, stated, reading);
  if (!extras && layout === "end-to-end")
    throw invalid(
      `${what} takes end-to-end rows as [n, boxes, ${FIRST_EXTRA + fieldsOf(stated)}], got ${showShape(shape)}`,
    );
  if (!extras) return undefined;
  if (layout && layout !== "end-to-end")
    throw invalid(
      `${what} got ${showShape(shape)}, whose rows are edges, a score and a class, as from YOLO26 or an export with NMS. ` +
        "decodeDetections reads those",
    );

  return findInRows(table, extras, extras.oriented === true, reading);
}
