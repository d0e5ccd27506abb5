// YOLO's single output. A row has a box's centre and size, YOLOv5's objectness, a score for each class, and any extras.
import { invalid, TenonError } from "../../../base/error.ts";
import { showShape } from "../../tensor/shape.ts";
import type { Floats } from "../numbers.ts";
import { barOf, bestClass, type Candidate, type Found, fromCentre, probabilityOf, type Reading } from "./reading.ts";
import { type Extras, fieldsOf, findKeypoints, readersOf, Table } from "./table.ts";
import { endsWithAngle, judgeVersion, type YoloVersion } from "./yolo-evidence.ts";

/** The classes start at this field. */
const FIRST_CLASS = { yolov5: 5, yolov8: 4 };
const VERSIONS = ["yolov8", "yolov5"] as const;
const NAMES = { yolov5: "YOLOv5", yolov8: "YOLOv8" };

/** The fields are on the shorter axis that fits. A square table is read as each version exports it. */
function orient(values: Floats, shape: readonly number[], extras: Extras, reading: Reading): Table {
  const { what, classCount, layout } = reading;
  const [first, second] = shape.slice(-2);
  const others = (layout ? [layout as YoloVersion] : VERSIONS).map((one) => FIRST_CLASS[one] + fieldsOf(extras));
  const fits = (fields: number) =>
    others.some((count) => (classCount ? fields === count + classCount : fields > count));
  const isFirstShorter = first < second || (first === second && layout !== "yolov5");
  if (fits(first) && (isFirstShorter || !fits(second))) return new Table(values, second, first, true);
  if (fits(second) && (!isFirstShorter || classCount || layout)) return new Table(values, first, second, false);
  // The rest of the fields may be keypoints or an angle.
  if (classCount && layout !== "yolov5" && Math.min(first, second) > others[0] + classCount)
    return new Table(values, Math.max(first, second), Math.min(first, second), isFirstShorter);
  const fields = classCount ? others[0] + classCount : `${others[0]} + classes`;
  throw invalid(`${what} takes [n, boxes, ${fields}] or [n, ${fields}, boxes], got ${showShape(shape)}`);
}

function findExtras(table: Table, { layout, logits, oriented, classCount, labels, metadata }: Reading): Extras {
  const hasOnlyClasses = table.fields === FIRST_CLASS.yolov8 + (classCount ?? labels?.length ?? Number.NaN);
  if (hasOnlyClasses || metadata?.layout === "yolov5") return {};
  const keypoints = findKeypoints(table, 5, false);
  return keypoints ? { keypoints } : { oriented: oriented ?? (!logits && layout !== "yolov5" && endsWithAngle(table)) };
}

function versionOf(table: Table, extras: Extras, shape: readonly number[], reading: Reading): YoloVersion {
  const end = table.fields - fieldsOf(extras);
  const { what, layout, classCount, labels, metadata } = reading;
  const counted = VERSIONS.find((version) => FIRST_CLASS[version] + (classCount ?? labels?.length ?? -1e9) === end);
  if (classCount && (!counted || (layout && counted !== layout)))
    throw invalid(`${what} got ${showShape(shape)}, which is not the table of a model with ${classCount} classes`);
  if (counted && (counted === metadata?.layout || (classCount && layout))) return counted;
  const { version, isSure } = judgeVersion(table, extras, reading);
  if (layout && isSure && version !== layout)
    throw invalid(
      `${what} got ${showShape(shape)}, which is the table of ${NAMES[version as YoloVersion]} and not of ` +
        `${NAMES[layout as YoloVersion]}. decodeDetections reads both; if it is ${NAMES[layout as YoloVersion]}'s, give its classCount`,
    );
  const chosen = (layout as YoloVersion | undefined) ?? (isSure && !classCount ? version : (counted ?? version));
  if (chosen) return chosen;
  throw invalid(
    `${what} cannot tell how ${showShape(shape)} is laid out. If it is a YOLO's table, ` +
      `give the layout ("yolov5" or "yolov8"), the classCount or the labels`,
  );
}

/** YOLOX and others leave boxes as offsets from their cells, with the logarithms of their sizes. */
function checkDecoded(table: Table, { what }: Reading): void {
  const negative = table.sample.filter((row) => table.at(row, 2) < 0 || table.at(row, 3) < 0);
  if (negative.length > table.sample.length / 10)
    throw invalid(
      `${what} got boxes with negative sizes, so the model leaves them as offsets; export it with decoding`,
    );
}

/** Marks the rows with any of these fields at the bar. It reads in memory's order, whichever way the table lies. */
function markPromising({ values, rows, fields, isTurned }: Table, first: number, end: number, bar: number): Uint8Array {
  const marks = new Uint8Array(rows);
  if (isTurned) {
    for (let start = first * rows; start < end * rows; start += rows)
      for (let row = 0; row < rows; row++) if (values[start + row] >= bar) marks[row] = 1;
  } else {
    for (let row = 0, start = 0; row < rows; row++, start += fields)
      for (let at = start + first; at < start + end; at++) if (values[at] >= bar) marks[row] = 1;
  }
  return marks;
}

/** `stated` has the extras that the options, the model or its other outputs tell of. */
export function findInTable(values: Floats, shape: readonly number[], stated: Extras, reading: Reading): Found {
  const table = orient(values, shape, stated, reading);
  if (table.sample.length === 0 && Number.isNaN(values[0]))
    throw new TenonError("BACKEND_FAILED", `${reading.what} got a table whose boxes are all NaN`);
  const extras = fieldsOf(stated) > 0 ? stated : findExtras(table, reading);
  const end = table.fields - fieldsOf(extras);
  const layout = versionOf(table, extras, shape, reading);
  const first = FIRST_CLASS[layout];
  checkDecoded(table, reading);
  // Logits that are all below the bar would otherwise pass for an empty picture.
  for (const row of table.sample) probabilityOf(table.at(row, 4), reading);

  const scale = table.scaleOfBoxes(reading);
  const marks = markPromising(table, 4, layout === "yolov5" ? 5 : end, barOf(reading));
  const candidates: Candidate[] = [];
  for (let row = marks.indexOf(1); row >= 0; row = marks.indexOf(1, row + 1)) {
    const classIndex = bestClass(values, row * table.rowStep + first * table.fieldStep, table.fieldStep, end - first);
    const objectness = layout === "yolov5" ? probabilityOf(table.at(row, 4), reading) : 1;
    const score = objectness * probabilityOf(table.at(row, first + classIndex), reading);
    if (!(score >= reading.minScore)) continue;
    const [x, y] = [table.at(row, 0) * scale.width, table.at(row, 1) * scale.height];
    const [width, height] = [table.at(row, 2) * scale.width, table.at(row, 3) * scale.height];
    const candidate: Candidate = fromCentre(x, y, width, height, score, classIndex);
    candidate.row = row;
    if (extras.oriented) candidate.angle = table.at(row, end);
    candidates.push(candidate);
  }
  return { layout, candidates, classCount: end - first, ...readersOf(table, extras, scale) };
}
