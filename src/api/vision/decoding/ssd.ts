// The two ways in which SSDs end: TFLite's four outputs, and Caffe's DetectionOutput layer, which OpenVINO keeps.
import { invalid } from "../../../base/error.ts";
import { calibrate } from "../../model/metadata/calibration.ts";
import type { Tensor } from "../../tensor/tensor.ts";
import { floatsOf, itemOf } from "../numbers.ts";
import { areFractions, type Found, fromEdges, probabilityOf, type Reading, scaleFor } from "./reading.ts";
import { range, Table } from "./table.ts";

/** TensorFlow gives a box as its top, left, bottom and right. */
const USUAL_EDGE_ORDER = [1, 0, 3, 2];
const DETECTION_OUTPUT_FIELDS = 7;

/** The two `lists` are the classes and the scores, in the model's order. */
interface SsdOutputs {
  readonly boxes: Tensor;
  readonly lists: Tensor[];
  readonly count: Tensor;
}

/** TensorFlow 1 and 2 give the outputs in different orders, so their shapes tell which is which. */
export function ssdOutputsOf(tensors: readonly Tensor[]): SsdOutputs | undefined {
  const boxes = tensors.find(({ shape }) => shape.length === 3 && shape[2] === 4);
  const lists = tensors.filter(({ shape }) => shape.length === 2 && shape[1] === boxes?.shape[1]);
  const count = tensors.find(({ shape }) => shape.length === 1);
  return tensors.length === 4 && boxes && lists.length === 2 && count ? { boxes, lists, count } : undefined;
}

/** `named` has the outputs by name, if they came so. */
export function findInSsd(outputs: SsdOutputs, named: ReadonlyMap<string, Tensor>, reading: Reading): Found {
  const { what, item, metadata, minScore, calibration } = reading;
  const read = (tensor: Tensor) => itemOf(floatsOf(tensor, `${what}'s output`), outputs.boxes.shape[0], item, what);
  const table = new Table(read(outputs.boxes), outputs.boxes.shape[1], 4, false);
  // The rows after the count hold whatever was in memory.
  const rows = range(0, Math.min(Math.max(Math.round(read(outputs.count)[0]), 0), table.rows) || 0);
  const [first, second] = outputs.lists.map((list) => read(list).subarray(0, rows.length));
  const areWhole = [first, second].map((list) => list.every(Number.isInteger));
  const isClassFirst =
    areWhole[0] !== areWhole[1]
      ? areWhole[0]
      : metadata?.outputs && named.has(metadata.outputs.classes)
        ? named.get(metadata.outputs.classes) === outputs.lists[0]
        : [...named.values()][0] === outputs.boxes;
  const [classes, scores] = isClassFirst ? [first, second] : [second, first];

  const edges = rows.map((row) => (metadata?.edgeOrder ?? USUAL_EDGE_ORDER).map((field) => table.at(row, field)));
  const scoreOf = (row: number) =>
    calibration ? calibrate(calibration, classes[row], scores[row]) : probabilityOf(scores[row], reading);
  const shown = rows.filter((row) => scoreOf(row) >= minScore);
  const coordinates = shown.flatMap((row) => edges[row]);
  if (coordinates.some(Boolean) && !areFractions(coordinates) && !metadata?.edgeOrder && !reading.layout)
    throw invalid(
      `${what} got an SSD's four outputs, but with boxes in pixels, and cannot tell the order of their edges. ` +
        'If it is top, left, bottom, right, give { layout: "ssd" }',
    );
  const scale = scaleFor(coordinates, reading);
  const candidates = shown.map((row) => fromEdges(edges[row], scale, scoreOf(row), classes[row]));
  return { layout: "ssd", candidates };
}

export function isDetectionOutput(shape: readonly number[] | undefined): boolean {
  return shape?.length === 4 && shape[0] === 1 && shape[1] === 1 && shape[3] === DETECTION_OUTPUT_FIELDS;
}

/** A row has its item of the batch, a class, a score and four edges. An item of −1 ends the list. */
export function findInDetectionOutput(tensor: Tensor, reading: Reading): Found {
  const { what, item, minScore } = reading;
  const values = floatsOf(tensor, `${what}'s output`);
  const table = new Table(values, values.length / DETECTION_OUTPUT_FIELDS, DETECTION_OUTPUT_FIELDS, false);
  const all = range(0, table.rowsWhere((row) => table.at(row, 0) < 0)[0] ?? table.rows);
  if (!all.every((row) => table.slice(row, 0, 2).every(Number.isInteger)))
    throw invalid(`${what} got DetectionOutput's shape, but its rows do not start with an item and a class`);
  if (item === undefined && all.some((row) => table.at(row, 0) > 0))
    throw invalid(`${what} got a batch; choose one of its items with { item }`);
  const scoreOf = (row: number) => probabilityOf(table.at(row, 2), reading);
  const rows = all.filter((row) => table.at(row, 0) === (item ?? 0) && scoreOf(row) >= minScore && scoreOf(row) > 0);
  const edges = rows.map((row) => table.slice(row, 3, 7));
  const scale = scaleFor(edges.flat(), reading);
  const candidates = rows.map((row, index) => fromEdges(edges[index], scale, scoreOf(row), table.at(row, 1)));
  return { layout: "detection-output", candidates };
}
