// A detector's outputs as boxes. This file finds their layout, and finishes what that layout's reader found.
import { checkFields, isRecord } from "../../../base/check.ts";
import { invalid, show, showAll } from "../../../base/error.ts";
import { imageShapeOf } from "../../image/target.ts";
import { showShape } from "../../tensor/shape.ts";
import type { Tensor } from "../../tensor/tensor.ts";
import { labelsFor, withoutBackground } from "../class-names.ts";
import { checkScoresUsable } from "../class-scores.ts";
import type { Detection, Size } from "../detection.ts";
import { asTensor, floatsOf, itemOf } from "../numbers.ts";
import { suppress } from "../suppression.ts";
import { findInEndToEnd, findInRtDetr } from "./end-to-end.ts";
import { inputSizeOf, maskMaker, type Placing, type Prototypes, readPrototypes } from "./masks.ts";
import {
  BOX_LAYOUTS,
  DECODE_CHECKS,
  type DecodeOptions,
  type DescribedModel,
  YOLO_V5_CHECKS,
  YOLO_V8_CHECKS,
  type YoloOptions,
  type YoloV5Options,
} from "./options.ts";
import type { Found, Reading } from "./reading.ts";
import { findInDetectionOutput, findInSsd, isDetectionOutput, ssdOutputsOf } from "./ssd.ts";
import { findInHeads } from "./yolo-heads.ts";
import { findInTable } from "./yolo-table.ts";

/** A model's output, or all of its outputs: in an array, or as `run` returns them. */
type Outputs = Tensor | readonly Tensor[] | Readonly<Record<string, Tensor>>;

/** The picture that became the model's input. Boxes are given in its pixels. */
export interface Source {
  readonly placing: Placing;
  toSource(box: Detection): Detection;
}

function tensorsOf(outputs: unknown, what: string): Map<string, Tensor> {
  const entries = asTensor(outputs)
    ? [["", outputs]]
    : Array.isArray(outputs) || isRecord(outputs)
      ? Object.entries(outputs)
      : [];
  const tensors = new Map(entries.map(([name, value]) => [name as string, asTensor(value)]));
  if (tensors.size > 0 && ![...tensors.values()].includes(undefined)) return tensors as Map<string, Tensor>;
  throw invalid(`${what} takes a Tensor, an array of Tensors or the results of a run, got ${show(outputs)}`);
}

/** An input with an open size was run at one that only the caller knows. */
function fixedSizeOf({ inputs: [input] }: DescribedModel): Size | undefined {
  const { width, height } = input?.shape?.length === 4 ? imageShapeOf(input.shape, input.layout, "The input") : {};
  return width && height ? { width, height } : undefined;
}

export function readingOf({ model, ...options }: DecodeOptions, what: string): Reading {
  const { boxes, labels, task, scores } = model?.metadata ?? {};
  checkScoresUsable(scores);
  return {
    what,
    labels,
    modelLabels: labels,
    task,
    metadata: boxes,
    calibration: scores?.calibration,
    minScore: boxes?.minScore ?? 0.25,
    keypoints: boxes?.keypoints,
    oriented: task === "obb" || undefined,
    inputSize: model && fixedSizeOf(model),
    ...options,
  };
}

function findInYolo(table: Tensor, prototypes: Prototypes | undefined, reading: Reading): Found {
  const { what, item, keypoints, oriented } = reading;
  if (keypoints && oriented) throw invalid(`${what} cannot read rows that end with both keypoints and an angle`);
  if (reading.task === "segment" && !prototypes)
    throw invalid(`${what} needs both outputs of a model that segments, got only ${showShape(table.shape)}`);
  const values = itemOf(floatsOf(table, `${what}'s output`), table.shape.at(-3) ?? 1, item, what);
  if ((reading.layout ?? reading.metadata?.layout) === "rt-detr") return findInRtDetr(values, table.shape, reading);
  const extras = prototypes ? { maskWeights: prototypes.channels } : { keypoints, oriented };
  const sized = { ...reading, inputSize: reading.inputSize ?? (prototypes && inputSizeOf(prototypes)) };
  return findInEndToEnd(values, table.shape, extras, sized) ?? findInTable(values, table.shape, extras, sized);
}

function find(named: ReadonlyMap<string, Tensor>, reading: Reading): Found & { prototypes?: Prototypes } {
  const { what, layout } = reading;
  const allows = (...layouts: string[]) => !layout || layouts.includes(layout);
  const tensors = [...named.values()];
  const [first, ...others] = tensors.toSorted((a, b) => a.shape.length - b.shape.length);
  const rank = first.shape.length;

  function refuse(options: readonly (keyof Reading)[], rule: string): void {
    const given = options.find((option) => reading[option]);
    if (given) throw invalid(`${what} takes ${given} only for ${rule}`);
  }

  const ssd = ssdOutputsOf(tensors);
  const isTable = !ssd && (rank === 2 || rank === 3) && others.every(({ shape }) => shape.length > rank);
  if (!isTable) refuse(["keypoints", "oriented"], "a YOLO's table or rows");
  if (isTable || ssd || (!layout && others.length === 0))
    refuse(["anchors", "strides"], "heads; other outputs have them applied already");
  if (ssd && allows("ssd")) return findInSsd(ssd, named, reading);
  const isList = layout === "detection-output" ? first.shape.at(-1) === 7 : !layout && isDetectionOutput(first.shape);
  if (isList && others.length === 0) return findInDetectionOutput(first, reading);
  if (isTable && allows("yolov5", "yolov8", "end-to-end", "rt-detr")) {
    // Some exports also give the heads that their table was made from.
    const maps = others.filter(({ shape }) => shape.length === rank + 1);
    const prototypes = maps.length === 1 ? readPrototypes(maps[0], reading) : undefined;
    return { ...findInYolo(first, prototypes, reading), prototypes };
  }
  const areGrids = rank >= 3 && others.every(({ shape }) => shape.length === rank);
  if (layout === "yolov5" ? areGrids : !layout && areGrids && rank > 3 && others.length > 0)
    return findInHeads(tensors, reading);

  const shapes = tensors.map(({ shape }) => showShape(shape)).join(", ");
  if (layout === "yolov8") throw invalid(`${what} takes one output, or two for masks, got ${shapes}`);
  const known = layout ? `the layout ${show(layout)}` : `any layout that it knows (${showAll(BOX_LAYOUTS)})`;
  throw invalid(
    `${what} got ${shapes}, which is not ${known}. Decode the boxes yourself, and then use nonMaxSuppression`,
  );
}

function labelsOf(
  { layout, classCount }: Found,
  { labels, modelLabels, metadata }: Reading,
): readonly string[] | undefined {
  // A TFLite file's own labels are its SSD's classes, with any background.
  const count = classCount ?? (metadata?.outputs && modelLabels?.length);
  if (labels && count) return labelsFor(count, labels);
  // TFLite's SSD numbers its classes without the background, which label files for TensorFlow start with.
  return labels && layout === "ssd" ? withoutBackground(labels) : labels;
}

function checkClass(classIndex: number, labels: readonly string[] | undefined, { classCount }: Reading): void {
  if (!(classIndex >= 0 && classIndex < Infinity))
    throw invalid(`The model found class ${classIndex}, so its output is not laid out as it seems`);
  const count = labels?.length ?? classCount;
  if (count !== undefined && classIndex >= count)
    throw invalid(
      `The model found class ${classIndex}, but ${labels ? `there are ${count} labels` : `the classCount is ${count}`}`,
    );
}

export function decode(outputs: unknown, reading: Reading, source?: Source): Detection[] {
  const found = find(tensorsOf(outputs, reading.what), reading);
  const { layout, candidates, keypointsOf, maskWeightsOf, prototypes } = found;
  // The other layouts' models have chosen among their boxes already.
  const usualThreshold =
    layout === "yolov5" || layout === "yolov8" || reading.classAgnostic ? reading.metadata?.iouThreshold : 1;
  // A box whose edges have crossed covers nothing.
  const boxes = candidates.filter(({ width, height }) => width >= 0 && height >= 0);
  const kept = suppress(boxes, { ...reading, iouThreshold: reading.iouThreshold ?? usualThreshold });
  const labels = labelsOf(found, reading);
  const inputSize = reading.normalizedTo ?? reading.inputSize;
  const makeMask = prototypes && maskMaker(prototypes, inputSize ?? inputSizeOf(prototypes), source?.placing);

  return kept.flatMap(({ row = 0, ...inInput }) => {
    checkClass(inInput.classIndex, labels, reading);
    const box: Detection = inInput;
    if (labels) box.label = labels[box.classIndex];
    if (keypointsOf) box.keypoints = keypointsOf(row);
    const detection = source ? source.toSource(box) : box;
    // Such a box lay wholly on a letterbox's bars.
    if (source && !(detection.width > 0 && detection.height > 0)) return [];
    if (makeMask && maskWeightsOf) detection.mask = makeMask(detection, maskWeightsOf(row));
    return detection;
  });
}

/**
 * Turns a detector's outputs into detections, best first, in the pixels of the model's input. It recognises the layout
 * from the metadata, the shapes and the values. An Aipp's `toSource` maps a detection on to the frame.
 *
 * TFLite's SSD numbers its classes without the background, so a first label such as `???` is dropped. The class 0 of
 * "detection-output" is usually the background, so its labels must start with that.
 *
 * @throws `INVALID_ARGUMENT` if the layout is unknown or in doubt, or the labels do not fit. The message names any
 * option that would settle the matter.
 * @throws `BACKEND_FAILED` if all of a YOLO's boxes are NaN.
 * @throws `LIMIT_EXCEEDED` if the masks would have over 2^30 pixels in all.
 * @example
 * ```ts
 * import { Interpreter, Tensor } from "tenon";
 * import { decodeDetections } from "tenon/vision";
 *
 * await using model = await Interpreter.open("yolo11n.onnx");
 * const outputs = await model.run([Tensor.alloc("float32", [1, 3, 640, 640])]);
 * const found = decodeDetections(outputs, { model, minScore: 0.5 });
 * ```
 */
export function decodeDetections(outputs: Outputs, options?: DecodeOptions): Detection[] {
  const what = "decodeDetections";
  return decode(outputs, readingOf(checkFields<DecodeOptions>(options, what, DECODE_CHECKS), what));
}

/**
 * Decodes YOLOv5's table or its heads. It is `decodeDetections` with the layout "yolov5".
 *
 * @throws `INVALID_ARGUMENT` if the outputs have another layout, and whatever else `decodeDetections` throws.
 * @example
 * ```ts
 * const found = decodeYoloV5(await model.run(feeds), { model, minScore: 0.5 });
 * ```
 */
export function decodeYoloV5(outputs: Outputs, options?: YoloV5Options): Detection[] {
  const what = "decodeYoloV5";
  const checked = checkFields<YoloV5Options>(options, what, YOLO_V5_CHECKS);
  return decode(outputs, readingOf({ ...checked, layout: "yolov5" }, what));
}

/**
 * Decodes the table of YOLOv8 or a successor. It is `decodeDetections` with the layout "yolov8".
 *
 * @throws `INVALID_ARGUMENT` if the outputs have another layout, and whatever else `decodeDetections` throws.
 * @example
 * ```ts
 * const poses = decodeYoloV8(await model.run(feeds), { model, keypoints: { count: 17, values: 3 } });
 * ```
 */
export function decodeYoloV8(outputs: Outputs, options?: YoloOptions): Detection[] {
  const what = "decodeYoloV8";
  const checked = checkFields<YoloOptions>(options, what, YOLO_V8_CHECKS);
  return decode(outputs, readingOf({ ...checked, layout: "yolov8" }, what));
}
