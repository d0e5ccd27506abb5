// What a TFLite model's attachments say, as TensorFlow's Task Library understands them.
import { show } from "../../../base/error.ts";
import type { Task } from "../../../base/task.ts";
import { decodeText } from "../../../base/text.ts";
import type { BoxMetadata, TensorInfo } from "../../model/info.ts";
import { parsePython, textsOf } from "../../model/metadata/python.ts";
import { attempt, attemptTask, failure, type Statement } from "../../model/metadata/statement.ts";
import { areUltralyticsKeys } from "../../model/metadata/ultralytics.ts";
import { normalizationOf, numberOf, sideOf } from "../../model/metadata/values.ts";
import { unzip } from "../../model/metadata/zip.ts";
import type { Attachments } from "./attachments.ts";
import { FILE_TYPE, type FileMetadata, parseMetadata, type TensorMetadata } from "./metadata-schema.ts";
import { parseCalibration, parsePackedLabels } from "./packed-files.ts";

const SOURCE = "the file's TFLite metadata";
/** Ultralytics has used each of these names for its keys. Its metadata calls such a file the labels. */
const KEY_FILE = /^(metadata\.json|TFLITE_ULTRALYTICS_METADATA\.json|(temp_)?meta\.txt)$/;
/** If an SSD's outputs do not have these names, they are in this order. */
const SSD_OUTPUTS = ["location", "category", "score", "number of detections"];
const TRANSFORMS = ["identity", "log", "logit"] as const;

function* readText({ archive, read }: Attachments, name: string): Task<string> {
  const entry = archive.get(name);
  if (!entry) throw new Error("it is not packed with the model");
  const text = decodeText(yield* unzip(read, entry));
  if (text.includes("\0")) throw new Error("it is not UTF-8 or UTF-16 text");
  return text;
}

function readPacked(file: Attachments, name: string, parse: (text: string) => Statement): Task<Statement[]> {
  return attemptTask(`${show(name)} in the model's file`, function* () {
    return [parse(yield* readText(file, name))];
  });
}

function readKeys(text: string): Statement {
  const custom = textsOf(parsePython(text));
  return areUltralyticsKeys(custom) ? { custom } : {};
}

function readImage({ image, normalization }: TensorMetadata, input: TensorInfo, hasKeys: boolean): Statement {
  if (!image) return {};
  const common = {
    channelOrder: image.isRgb ? ("RGB" as const) : undefined,
    ...(image.width > 0 && { width: sideOf(image.width, "the width"), height: sideOf(image.height, "the height") }),
  };
  // Ultralytics' own code quantises level / 255 for any input.
  if (hasKeys && !normalization) return { image: common };
  if (input.dtype === "uint8") return { image: { ...common, source: SOURCE, takesPixels: true } };
  if (!normalization) return { image: common };
  const { mean, std } = normalizationOf(normalization.mean, normalization.std);
  if (mean.length > 1 && input.shape && !input.shape.includes(mean.length))
    throw new Error(`the mean has ${mean.length} values, and the input is [${input.shape.join(", ")}]`);
  return { image: { ...common, source: SOURCE, mean, std } };
}

/** Another backend can have the outputs in another order, and then has them by the file's names. */
function portsOf({ graph: { outputs }, outputNames }: Attachments): readonly TensorInfo[] {
  const named = outputNames().map((name) =>
    outputs.find((port) => port.name === name || port.aliases?.includes(name as string)),
  );
  return named.length === outputs.length && !named.includes(undefined) ? (named as TensorInfo[]) : outputs;
}

function readBoxes(outputs: readonly TensorMetadata[], file: Attachments): Statement {
  const box = outputs.find((output) => output.box)?.box;
  if (!box) return {};
  // With fewer outputs, these are the raw offsets from anchors that MediaPipe's own pipelines decode.
  if (outputs.length !== SSD_OUTPUTS.length) return { task: "detect" };
  if (!box.hasEdges) throw new Error("its boxes are not given by their edges, as an SSD's are");
  const edgeOrder = box.order.length > 0 ? box.order : [0, 1, 2, 3];
  if (edgeOrder.toSorted().join() !== "0,1,2,3") throw new Error("the order of a box's edges is not one of 0 to 3");
  const places = SSD_OUTPUTS.map((role) => outputs.findIndex(({ name }) => name === role));
  const ports = portsOf(file);
  const [boxes, classes, scores, count] = places.map((place, at) => ports[places.includes(-1) ? at : place].name);
  const minScore = outputs.find((output) => output.minScore !== undefined)?.minScore;
  const said: BoxMetadata = {
    layout: "ssd",
    normalized: box.isNormalized,
    outputs: { boxes, classes, scores, count },
    edgeOrder,
    minScore: minScore === undefined ? undefined : numberOf(minScore, "the least score"),
  };
  return { task: "detect", boxes: said };
}

/** The first file may hold only ids, with the names to show in a file for each language. */
function* readLabels(outputs: readonly TensorMetadata[], file: Attachments, classes?: number): Task<Statement[]> {
  const isLabels = (type: number) => type === FILE_TYPE.axisLabels || type === FILE_TYPE.valueLabels;
  const lists = outputs
    .map(({ files }) => files.filter(({ name, type }) => isLabels(type) && !KEY_FILE.test(name)))
    .filter(({ length }) => length > 0);
  // The heads of a model with several have classes of their own, which one list cannot name.
  if (new Set(lists.map(([{ name }]) => name)).size !== 1) return [];
  const [[first], english] = [lists[0], lists[0].find(({ locale }) => /^en\b/i.test(locale ?? ""))];
  const parse = (text: string) => ({ labels: parsePackedLabels(text, classes) });
  const [ids] = yield* readPacked(file, first.name, parse);
  if (!english || english === first) return [ids];
  const [names] = yield* readPacked(file, english.name, parse);
  return [{ ...names, labels: names.labels?.map((name, at) => name || (ids.labels?.[at] ?? "")) }, ids];
}

function* readCalibration(outputs: readonly TensorMetadata[], file: Attachments, classes?: number): Task<Statement[]> {
  const { calibration, files } = outputs.find((output) => output.calibration) ?? {};
  if (!calibration) return [];
  const name = files?.find(({ type }) => type === FILE_TYPE.calibration)?.name ?? "the scores' calibration";
  const [said] = yield* readPacked(file, name, (text) => {
    const transform = TRANSFORMS[calibration.transform];
    if (!transform) throw new Error(`its scores have the unknown transformation ${calibration.transform}`);
    const defaultScore = numberOf(calibration.defaultScore, "its default score");
    return { scores: { calibration: { transform, defaultScore, classes: parseCalibration(text, classes) } } };
  });
  return [said.problems ? { ...said, scores: { problem: said.problems[0] } } : said];
}

/** A classifier's only output has a score for each class, and no other axis of any length but the batch. */
function classCountOf([output, ...others]: readonly TensorInfo[]): number | undefined {
  const dims = output?.shape?.slice(output.shape.length > 1 ? 1 : 0) ?? [];
  const long = dims.filter((dim) => dim !== 1);
  return others.length === 0 && dims.length > 0 && long.length <= 1 && long[0] !== -1 ? (long[0] ?? 1) : undefined;
}

function readClassifier([{ files, minScore }]: readonly TensorMetadata[]): Statement {
  return {
    task: files.some(({ type }) => type === FILE_TYPE.axisLabels) ? "classify" : undefined,
    scores: minScore === undefined ? undefined : { minScore: numberOf(minScore, "the least score") },
  };
}

function* readTensors({ inputs, outputs }: FileMetadata, file: Attachments, hasKeys: boolean): Task<Statement[]> {
  const { graph } = file;
  const image = attempt(`the input in ${SOURCE}`, () => {
    const at = inputs.findIndex((input) => input.image);
    return graph.inputs[at] ? readImage(inputs[at], graph.inputs[at], hasKeys) : {};
  });
  if (hasKeys || outputs.length === 0) return [image];
  if (outputs.length !== graph.outputs.length)
    return [
      image,
      failure(SOURCE, `it describes ${outputs.length} outputs, and the model has ${graph.outputs.length}`),
    ];
  const classes = classCountOf(graph.outputs);
  return [
    image,
    attempt(`the outputs in ${SOURCE}`, () => (classes ? readClassifier(outputs) : readBoxes(outputs, file))),
    ...(yield* readLabels(outputs, file, classes)),
    ...(yield* readCalibration(outputs, file, classes)),
  ];
}

export function* interpret(file: Attachments): Task<Statement[]> {
  const keyFile = [...file.archive.keys()].find((name) => KEY_FILE.test(name));
  const keys = keyFile ? yield* readPacked(file, keyFile, readKeys) : [];
  const hasKeys = keys.some(({ custom }) => custom);
  const described = yield* attemptTask(SOURCE, function* () {
    if (!file.metadata) return [];
    const metadata = parseMetadata(file.metadata);
    return [metadata.texts, ...(yield* readTensors(metadata, file, hasKeys))];
  });
  return [...keys, ...described];
}
