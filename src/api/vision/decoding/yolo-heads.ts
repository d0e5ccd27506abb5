// YOLOv5 cut off before its last layer, as NPUs run it: a grid for each scale, with a box for each cell and anchor.
import { invalid } from "../../../base/error.ts";
import { showShape } from "../../tensor/shape.ts";
import type { Tensor } from "../../tensor/tensor.ts";
import type { Detection } from "../detection.ts";
import { type Floats, floatsOf, itemOf } from "../numbers.ts";
import type { Anchors } from "./options.ts";
import { barOf, bestClass, type Found, fromCentre, probabilityOf, type Reading } from "./reading.ts";

/** YOLOv5's three-head models for COCO have these anchors. */
const USUAL_ANCHORS: Anchors = [
  [10, 13, 16, 30, 33, 23],
  [30, 61, 62, 45, 59, 119],
  [116, 90, 156, 198, 373, 326],
];
const COCO_CLASSES = 80;
const FINEST_STRIDE = 8;

/** The orders in which converters leave a head's axes: anchor, field, y and x. Two in one axis are written together. */
const ORDERS = [
  ["y", "x", "af"],
  ["af", "y", "x"],
  ["a", "y", "x", "f"],
  ["a", "f", "y", "x"],
  ["y", "x", "a", "f"],
];

type Axes = Record<"a" | "f" | "y" | "x", number>;

interface Head {
  readonly tensor: Tensor;
  readonly sizes: Axes;
  /** The distance in the data between neighbours on each axis. */
  readonly steps: Axes;
}

/** Undefined if the shape cannot be in that order. A first axis that the order does not name is the batch. */
function readAs(order: string[], tensor: Tensor, anchors: number): Head | undefined {
  const { shape } = tensor;
  if (shape.length !== order.length + 1 && !(shape.length === 3 && order.length === 3)) return undefined;
  const [sizes, steps] = [{}, {}] as Axes[];
  let step = 1;
  for (let back = 1; back <= order.length; back++) {
    const [axis, size] = [order[order.length - back], shape[shape.length - back]];
    const parts = axis === "af" ? { f: size / anchors, a: anchors } : { [axis]: size };
    for (const [name, length] of Object.entries(parts) as [keyof Axes, number][]) {
      [sizes[name], steps[name]] = [length, step];
      step *= length;
    }
  }
  return sizes.a === anchors && Number.isInteger(sizes.f) && sizes.f > 5 ? { tensor, sizes, steps } : undefined;
}

/** The heads, finest first. The right order is the one in which they agree on the classes and differ in their grids. */
function readHeads(tensors: readonly Tensor[], anchors: number, { what, classCount }: Reading): Head[] {
  const cells = ({ sizes }: Head) => sizes.y * sizes.x;
  const readings = ORDERS.map((order) => tensors.flatMap((tensor) => readAs(order, tensor, anchors) ?? [])).filter(
    (heads) =>
      new Set(heads.map(cells)).size === tensors.length &&
      heads.every(({ sizes }) => sizes.f === (classCount ? classCount + 5 : heads[0].sizes.f)),
  );
  if (readings.length === 1) return readings[0].sort((a, b) => cells(b) - cells(a));
  const shapes = tensors.map(({ shape }) => showShape(shape)).join(", ");
  if (readings.length > 1) throw invalid(`${what} can read ${shapes} in several ways; give the classCount`);
  const fields = classCount ? classCount + 5 : "(5 + classes)";
  throw invalid(
    `${what} takes heads on different grids, such as [n, height, width, ${anchors} × ${fields}], got ${shapes}`,
  );
}

function scan(values: Floats, head: Head, anchors: readonly number[], stride: number, reading: Reading): Detection[] {
  const { sizes, steps } = head;
  const { f: fieldStep, x: cellStep } = steps;
  const cells = sizes.y * sizes.x;
  const bar = barOf(reading);
  const field = (at: number, index: number) => probabilityOf(values[at + index * fieldStep], reading);
  const found: Detection[] = [];
  for (let anchor = 0; anchor < sizes.a; anchor++) {
    for (let cell = 0, at = anchor * steps.a; cell < cells; cell++, at += cellStep) {
      if (!(values[at + 4 * fieldStep] >= bar)) continue;
      const classIndex = bestClass(values, at + 5 * fieldStep, fieldStep, sizes.f - 5);
      const score = field(at, 4) * field(at, 5 + classIndex);
      if (!(score >= reading.minScore)) continue;
      const x = (2 * field(at, 0) - 0.5 + (cell % sizes.x)) * stride;
      const y = (2 * field(at, 1) - 0.5 + Math.floor(cell / sizes.x)) * stride;
      const width = (2 * field(at, 2)) ** 2 * anchors[2 * anchor];
      const height = (2 * field(at, 3)) ** 2 * anchors[2 * anchor + 1];
      found.push(fromCentre(x, y, width, height, score, classIndex));
    }
  }
  return found;
}

/** Other detectors' grids can have shapes that fit too, so something must say that these are YOLOv5's. */
function checkRecognised(classCount: number, { what, layout, anchors, classCount: stated, labels }: Reading): void {
  if (layout || anchors || [stated, labels?.length, COCO_CLASSES].includes(classCount)) return;
  throw invalid(
    `${what} got grids that may be the heads of a YOLOv5 with ${classCount} classes, or another detector's. ` +
      'If they are, give { layout: "yolov5" }, and the anchors unless they are the usual ones',
  );
}

export function findInHeads(tensors: readonly Tensor[], reading: Reading): Found {
  const { what, item, anchors = USUAL_ANCHORS, strides, inputSize } = reading;
  if (reading.normalizedTo) throw invalid(`${what} takes normalizedTo only for a single output; heads give pixels`);
  const heads = readHeads(tensors, anchors[0].length / 2, reading);
  const classCount = heads[0].sizes.f - 5;
  checkRecognised(classCount, reading);
  for (const [name, list] of Object.entries({ anchors, strides })) {
    if (list && list.length !== heads.length)
      throw invalid(`${what} got ${heads.length} heads, but has ${name} for ${list.length}; give ${name} for each`);
  }
  const finestStride = inputSize ? 2 ** Math.round(Math.log2(inputSize.width / heads[0].sizes.x)) : FINEST_STRIDE;
  const values = heads.map(({ tensor }) =>
    itemOf(floatsOf(tensor, `${what}'s head`), tensor.shape.length > 3 ? tensor.shape[0] : 1, item, what),
  );
  // A sigmoid gives nothing below 0, and nearly all of a head's logits are.
  const logits = reading.logits ?? values[0].subarray(0, 2 ** 12).some((value) => value < -0.1);
  const candidates = heads.flatMap((head, index) => {
    const stride = strides?.[index] ?? finestStride * 2 ** Math.round(Math.log2(heads[0].sizes.x / head.sizes.x));
    return scan(values[index], head, anchors[index], stride, { ...reading, logits });
  });
  return { layout: "yolov5", candidates, classCount };
}
