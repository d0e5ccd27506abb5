// YOLO's single output. A row has a box's centre and size, YOLOv5's objectness, a score for each class, and any extras.
import { invalid, showAll, TenonError } from "../../../base/error.ts";
import { checkStatus, shim } from "../../../ffi/shim.ts";
import { addressOf } from "../../tensor/arrays.ts";
import { showShape } from "../../tensor/shape.ts";
import type { Floats } from "../numbers.ts";
import { BOX_LAYOUTS } from "./options.ts";
import { barOf, bestClass, type Candidate, type Found, fromCentre, probabilityOf, type Reading } from "./reading.ts";
import { type Extras, fieldsOf, findKeypoints, readersOf, Table } from "./table.ts";
import { endsWithAngle, FIRST_CLASS, judgeVersion, type YoloVersion } from "./yolo-evidence.ts";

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

/** Gives the version that has a field for each class, if the caller or the labels say how many there are. */
function versionByCount(table: Table, extras: Extras, { classCount, labels }: Reading): YoloVersion | undefined {
  const classes = classCount ?? labels?.length ?? Number.NaN;
  return VERSIONS.find((version) => FIRST_CLASS[version] + classes + fieldsOf(extras) === table.fields);
}

/** The caller's word, or else the model's, needs no evidence if the number of classes bears it out. */
function statedVersion(table: Table, extras: Extras, reading: Reading): YoloVersion | undefined {
  const { layout, classCount, metadata } = reading;
  const counted = versionByCount(table, extras, reading);
  const isCallers = classCount && layout === counted;
  return isCallers || (metadata?.layout === counted && (layout ?? counted) === counted) ? counted : undefined;
}

function findExtras(table: Table, reading: Reading): Extras {
  const { layout, logits, oriented } = reading;
  const counted = versionByCount(table, {}, reading);
  if (counted === "yolov8" || statedVersion(table, {}, reading)) return {};
  const keypoints = counted ? undefined : findKeypoints(table, 5, false);
  if (keypoints) return { keypoints };
  return {
    oriented: oriented ?? (!logits && layout !== "yolov5" && endsWithAngle(table, counted === "yolov5", reading)),
  };
}

function recogniseVersion(table: Table, extras: Extras, shape: readonly number[], reading: Reading): YoloVersion {
  const { what, classCount } = reading;
  const layout = reading.layout as YoloVersion | undefined;
  const counted = versionByCount(table, extras, reading);
  if (classCount && (!counted || (layout && counted !== layout)))
    throw invalid(`${what} got ${showShape(shape)}, which is not the table of a model with ${classCount} classes`);
  const { version, isSure } = judgeVersion(table, extras, reading);
  if (layout && version && isSure && version !== layout)
    throw invalid(
      `${what} got ${showShape(shape)}, which is the table of ${NAMES[version]} and not of ${NAMES[layout]}. ` +
        `decodeDetections reads both; if it is ${NAMES[layout]}'s, give its classCount`,
    );
  const chosen = layout ?? (isSure && !classCount ? version : (counted ?? version));
  if (version && isSure && version === chosen && !extras.keypoints && !extras.oriented)
    reading.onRecognised?.({ layout: version, classCount: table.fields - fieldsOf(extras) - FIRST_CLASS[version] });
  // If no row has a box, the rows are on the other axis.
  if (chosen && (classCount || table.sample.length > 0 || !table.values.some(Boolean))) return chosen;
  throw invalid(
    `${what} cannot tell how ${showShape(shape)} is laid out. Give the classCount, or the layout that the model's ` +
      `documents describe: ${showAll(BOX_LAYOUTS)}`,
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

/** Marks the rows with any of these fields at the bar. Rounding both to float32 loses no such row. */
function markPromising({ values, rows, isTurned }: Table, first: number, end: number, bar: number): Uint8Array {
  const marks = new Uint8Array(new ArrayBuffer(rows));
  const floats = values instanceof Float32Array ? values : Float32Array.from(values);
  if (floats.length > 0)
    checkStatus(
      shim().tenon_mark_rows(addressOf(floats), floats.length, Number(isTurned), first, end, bar, marks, rows),
    );
  return marks;
}

/** `stated` has the extras that the options, the model or its other outputs tell of. */
export function findInTable(values: Floats, shape: readonly number[], stated: Extras, reading: Reading): Found {
  const table = orient(values, shape, stated, reading);
  if (table.sample.length === 0 && Number.isNaN(values[0]))
    throw new TenonError("BACKEND_FAILED", `${reading.what} got a table whose boxes are all NaN`);
  const extras = fieldsOf(stated) > 0 ? stated : findExtras(table, reading);
  const end = table.fields - fieldsOf(extras);
  const statedLayout = statedVersion(table, extras, reading);
  if (!statedLayout) checkDecoded(table, reading);
  const layout = statedLayout ?? recogniseVersion(table, extras, shape, reading);
  const first = FIRST_CLASS[layout];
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
