// The keys that Ultralytics' exporters write, and what its own predictors do with a model that has them.
import { isRecord } from "../../../base/check.ts";
import type { BoxMetadata, GraphInfo, ImageMetadata } from "../info.ts";
import { parsePython } from "./python.ts";
import { attempt, checkPartSize, type Statement } from "./statement.ts";
import { IMAGENET, labelsOf, sideOf } from "./values.ts";

type Keys = Readonly<Record<string, string | undefined>>;

const BOX_TASKS = ["detect", "segment", "pose", "obb"];
/** Classifiers took ImageNet's mean and std before the first of these releases, and OpenCV's resize before the second. */
const [PLAIN_LEVELS_SINCE, PILLOW_SINCE] = ["8.0.53", "8.1.0"];

function parseKey(keys: Keys, key: string): unknown {
  const text = keys[key];
  checkPartSize(text?.length ?? 0);
  return text === undefined ? undefined : parsePython(text);
}

function shapesOf({ outputs }: GraphInfo, rank: number): (readonly number[])[] {
  return outputs.flatMap(({ shape }) => (shape?.length === rank ? [shape] : []));
}

/** Masks need a map of prototypes beside the table, and some exporters call such a model a plain detector. */
function taskOf({ task }: Keys, graph: GraphInfo): string | undefined {
  const { length } = graph.outputs;
  const hasMasks =
    length === 2 && shapesOf(graph, 3).length === 1 && shapesOf(graph, 4).some((map) => map.includes(32));
  if (task && task !== "detect") return task;
  if (!task && length === 1 && shapesOf(graph, 2).length === 1) return "classify";
  return hasMasks ? "segment" : "detect";
}

/** The description names the architecture, and then the data set's path, which could have any word in it. */
function architectureOf({ head = "", description = "" }: Keys): string {
  return `${head} ${description.slice(0, 200).split(" trained on ")[0]}`;
}

const isRtDetr = (keys: Keys) => /rt-?detr/i.test(architectureOf(keys));

/** Where the keys do not settle it, the outputs' shapes must agree, or else the layout is left unsaid. */
function layoutOf(keys: Keys, graph: GraphInfo, classes: number | undefined): BoxMetadata["layout"] {
  if (isRtDetr(keys)) return "rt-detr";
  if (/yolo[-_]?nas/i.test(architectureOf(keys))) return undefined;
  const [isEndToEnd, args] = [parseKey(keys, "end2end"), parseKey(keys, "args")];
  if (isEndToEnd === true || (isRecord(args) && args.nms === true)) return "end-to-end";
  if (isEndToEnd === false) return "yolov8";
  const [[, rows, columns] = []] = shapesOf(graph, 3);
  if (keys.task) {
    if (/yolov10|yolo26/i.test(architectureOf(keys)) && columns === 6) return "end-to-end";
    return rows === undefined || columns === -1 || rows < columns ? "yolov8" : undefined;
  }
  // YOLOv5 writes only `stride` and `names`, and so did the first releases of YOLOv8.
  if (classes === undefined) return undefined;
  const hasColumns = (count: number, least: number) => count === least || count === least + 32;
  if (hasColumns(columns, 5 + classes)) return "yolov5";
  if (hasColumns(rows, 4 + classes)) return "yolov8";
  return rows === undefined || columns === -1 ? "yolov5" : undefined;
}

function pairOf(value: unknown, what: string): [number, number] {
  const [first, second = first, ...more] = Array.isArray(value) ? value : [value];
  if (more.length > 0) throw new Error("it has more than two numbers");
  return [sideOf(first, what), sideOf(second, what)];
}

function readSize(keys: Keys): Statement {
  if (keys.imgsz === undefined) return {};
  const [height, width] = pairOf(parseKey(keys, "imgsz"), "a side");
  return { image: { width, height } };
}

function readKeypoints(keys: Keys): Statement {
  if (keys.kpt_shape === undefined) return {};
  const [count, values] = pairOf(parseKey(keys, "kpt_shape"), "a size");
  if (values !== 2 && values !== 3) throw new Error(`a point has 2 or 3 values, not ${values}`);
  return { boxes: { keypoints: { count, values } } };
}

/** YOLOv5's exports have neither a task nor a version. */
function isBefore({ task, version = "" }: Keys, release: string): boolean {
  const order = (text: string) => text.split(".", 3).reduce((sum, part) => sum * 1000 + Number.parseInt(part, 10), 0);
  return /^\d+\.\d+\.\d/.test(version) ? order(version) < order(release) : !task;
}

function preparationOf(keys: Keys, task: string | undefined, size: ImageMetadata = {}): ImageMetadata {
  const plain = { mean: [0], std: [255] };
  if (isRtDetr(keys)) return { ...plain, fit: "stretch", filter: "bilinear" };
  if (task !== "classify") return { ...plain, fit: "letterbox", filter: "bilinear", paddingLevel: 114 };
  return {
    ...(isBefore(keys, PLAIN_LEVELS_SINCE) ? IMAGENET : plain),
    fit: size.width === size.height ? "crop" : "stretch",
    filter: isBefore(keys, PILLOW_SINCE) ? "bilinear" : "antialias",
  };
}

export function areUltralyticsKeys({ names, stride, task, imgsz }: Keys): boolean {
  return names !== undefined && (stride ?? task ?? imgsz) !== undefined;
}

/** `source` names where the keys are, and `format` is the id of the model's. */
export function readUltralytics(keys: Keys, graph: GraphInfo, format: string, source: string): Statement[] {
  if (!areUltralyticsKeys(keys)) return [];
  const task = taskOf(keys, graph);
  const names = attempt(`"names" in ${source}`, () => ({ labels: labelsOf(parseKey(keys, "names")) }));
  const size = attempt(`"imgsz" in ${source}`, () => readSize(keys));
  const image: ImageMetadata = {
    source,
    ...preparationOf(keys, task, size.image),
    // The RKNN exporter compiles the division by 255 into the model.
    ...(format === "rknn" && graph.inputs[0]?.dtype === "float32" && { mean: [0], std: [1] }),
    channelOrder: (keys.channels ?? "3") === "3" ? "RGB" : undefined,
  };
  const layout = attempt(`"end2end" or "args" in ${source}`, () => {
    if (!BOX_TASKS.includes(task as string)) return {};
    return { boxes: { layout: layoutOf(keys, graph, names.labels?.length), normalized: isRtDetr(keys) || undefined } };
  });
  return [{ task, image }, names, size, layout, attempt(`"kpt_shape" in ${source}`, () => readKeypoints(keys))];
}
