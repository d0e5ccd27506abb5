// An output with a row of fields for each box, whichever way it lies in memory.
import type { Keypoint, Size } from "../detection.ts";
import type { Floats } from "../numbers.ts";
import type { KeypointShape } from "./options.ts";
import { areFractions, type Found, HIGHEST_PROBABILITY, type Reading, scaleFor } from "./reading.ts";

const SAMPLED_ROWS = 96;

export const range = (start: number, end: number): number[] =>
  Array.from({ length: end - start }, (_, index) => start + index);

export class Table {
  readonly values: Floats;
  readonly rows: number;
  readonly fields: number;
  /** Whether the fields are the first axis, so that each one's values are together. */
  readonly isTurned: boolean;
  readonly rowStep: number;
  readonly fieldStep: number;
  #sample: number[] | undefined;

  constructor(values: Floats, rows: number, fields: number, isTurned: boolean) {
    this.values = values;
    this.rows = rows;
    this.fields = fields;
    this.isTurned = isTurned;
    this.rowStep = isTurned ? 1 : fields;
    this.fieldStep = isTurned ? rows : 1;
  }

  at(row: number, field: number): number {
    return this.values[row * this.rowStep + field * this.fieldStep];
  }

  slice(row: number, start: number, end: number): number[] {
    const values: number[] = [];
    for (let field = start; field < end; field++) values.push(this.at(row, field));
    return values;
  }

  /** Gives at most `most` of the rows that pass a test, spread evenly over them. */
  rowsWhere(passes: (row: number) => boolean, most = this.rows): number[] {
    const spread = most < this.rows ? range(0, most).map((index) => Math.floor((index * this.rows) / most)) : undefined;
    if (spread?.every(passes)) return spread;
    const rows: number[] = [];
    for (let row = 0; row < this.rows; row++) if (passes(row)) rows.push(row);
    return rows.length <= most ? rows : range(0, most).map((index) => rows[Math.floor((index * rows.length) / most)]);
  }

  /** Some of the rows that hold a box, and are not padding. Their values show how the table is laid out. */
  get sample(): number[] {
    return (this.#sample ??= this.rowsWhere((row) => Math.abs(this.at(row, 2)) > 0, SAMPLED_ROWS));
  }

  /** Gives what turns the first four fields into pixels. */
  scaleOfBoxes(reading: Reading): Size {
    return scaleFor(
      this.sample.flatMap((row) => this.slice(row, 0, 4)),
      reading,
    );
  }
}

/** What a row ends with. It has at most one of these. */
export interface Extras {
  readonly keypoints?: KeypointShape;
  readonly oriented?: boolean;
  readonly maskWeights?: number;
}

export function fieldsOf({ keypoints, oriented, maskWeights = 0 }: Extras): number {
  return keypoints ? keypoints.count * keypoints.values : oriented ? 1 : maskWeights;
}

/**
 * Finds the keypoints at the end of the rows, from the field `first` on: unlike scores, they follow their box about.
 * `hasEdges` says that a box is its edges, and not its centre and size.
 */
export function findKeypoints(table: Table, first: number, hasEdges: boolean): KeypointShape | undefined {
  function isNear(row: number, field: number, axis: number): boolean {
    const [a, b, value] = [table.at(row, axis), table.at(row, axis + 2), table.at(row, field + axis)];
    const [centre, size] = hasEdges ? [(a + b) / 2, b - a] : [a, b];
    // A score that is near 0 is also near any large box in the top left corner.
    return Math.abs(value - centre) <= Math.max(size * 0.6, centre / 8) && value > centre / 8;
  }
  const rows = table.sample.filter((row) => table.slice(row, first, table.fields).some(Boolean));
  const isPoint = (field: number) =>
    rows.filter((row) => isNear(row, field, 0) && isNear(row, field, 1)).length > rows.length * 0.6;
  /** Some points may be hidden or far off, so this takes the longest run that starts with a near one and is mostly near. */
  function shapeWith(values: number): KeypointShape {
    let [count, near] = [0, 0];
    for (let points = 1, field = table.fields - values; field >= first; points++, field -= values)
      if (isPoint(field) && ++near > points * 0.6) count = points;
    return { count, values };
  }
  const endsWithScore = rows.every((row) => table.at(row, table.fields - 1) <= HIGHEST_PROBABILITY);
  return [...(endsWithScore ? [shapeWith(3)] : []), shapeWith(2)].find(({ count }) => count > 1);
}

/** Gives the functions that read a row's extras, which only the boxes that stay need. */
export function readersOf(table: Table, extras: Extras, scale: Size): Pick<Found, "keypointsOf" | "maskWeightsOf"> {
  const first = table.fields - fieldsOf(extras);
  if (extras.maskWeights) return { maskWeightsOf: (row) => table.slice(row, first, table.fields) };
  if (!extras.keypoints) return {};
  const { count, values } = extras.keypoints;
  // Some exports give boxes as fractions and their points in pixels.
  const isScaled = areFractions(table.sample.flatMap((row) => table.slice(row, first, table.fields)));
  const { width, height } = isScaled ? scale : { width: 1, height: 1 };
  function pointAt(row: number, field: number): Keypoint {
    const point = { x: table.at(row, field) * width, y: table.at(row, field + 1) * height };
    return values === 3 ? { ...point, score: table.at(row, field + 2) } : point;
  }
  return { keypointsOf: (row) => range(0, count).map((point) => pointAt(row, first + point * values)) };
}
