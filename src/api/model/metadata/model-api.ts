// The settings of OpenVINO's Model API, which an IR has in its rt_info and an ONNX file among its entries.
import { show } from "../../../base/error.ts";
import type { GraphInfo, ImageMetadata } from "../info.ts";
import { attempt, checkPartSize, SETTING, type Statement } from "./statement.ts";
import { checkLabels, normalizationOf, numberOf } from "./values.ts";

type Settings = Readonly<Record<string, string | undefined>>;

const SOURCE = "the file's OpenVINO model_info";
const FITS = new Map<string, ImageMetadata["fit"]>([
  ["standard", "stretch"],
  ["crop", "crop"],
  ["fit_to_window_letterbox", "letterbox"],
]);
const TASKS = new Map([
  ["classification", "classify"],
  ["ssd", "detect"],
  ["segmentation", "semantic"],
]);
/** Ultralytics gives one of these types to a model of any task. */
const YOLO = /^yolo(v5|v8|v?11)?$/i;
const YOLO_DEFAULTS = { scale_values: "255", reverse_input_channels: "True", pad_value: "114" };

const isOn = (text: string | undefined) => text === "YES" || text === "True";

function wordsOf(text = ""): string[] {
  checkPartSize(text.length);
  return text.match(/\S+/g) ?? [];
}

function numberIn(settings: Settings, key: string): number | undefined {
  const text = settings[key];
  return text ? numberOf(Number.isNaN(Number(text)) ? text : Number(text), key) : undefined;
}

function readLabels({ labels: text }: Settings): Statement {
  const labels = wordsOf(text);
  return labels.length > 0 ? { labels: checkLabels(labels) } : {};
}

/** Model API starts from OpenCV's BGR, and applies the mean and the scale after any reversal. */
function readLevels(settings: Settings): Statement {
  const { mean_values, scale_values, reverse_input_channels, intensity_mode = "none" } = settings;
  if (isOn(settings.embedded_processing))
    return { image: { source: SOURCE, mean: [0], std: [1], channelOrder: "BGR" } };
  const channelOrder = isOn(reverse_input_channels) ? "RGB" : "BGR";
  if (mean_values === undefined && scale_values === undefined && intensity_mode === "none")
    return reverse_input_channels ? { image: { channelOrder } } : {};
  if (intensity_mode !== "none" && intensity_mode !== "scale_to_unit")
    throw new Error(`Tenon does not have the intensity_mode ${show(intensity_mode)}`);
  const unit = intensity_mode === "none" ? 1 : (numberIn(settings, "intensity_max_value") ?? 255);
  const [mean, std] = [mean_values, scale_values].map((text, otherwise) => {
    const values = wordsOf(text).map(Number);
    return (values.length > 0 ? values : [otherwise]).map((value) => value * unit);
  });
  return { image: { source: SOURCE, ...normalizationOf(mean, std), channelOrder } };
}

function readFit(settings: Settings): Statement {
  const { resize_type, embedded_processing } = settings;
  if (!resize_type || isOn(embedded_processing)) return {};
  const fit = FITS.get(resize_type);
  if (!fit) throw new Error(`Tenon does not have the resize_type ${show(resize_type)}`);
  const paddingLevel = fit === "letterbox" ? (numberIn(settings, "pad_value") ?? 0) : undefined;
  if (paddingLevel !== undefined && !(Number.isInteger(paddingLevel) && paddingLevel >= 0 && paddingLevel <= 255))
    throw new Error(`pad_value is ${paddingLevel}, not a level from 0 to 255`);
  return { image: { fit, filter: settings.interpolation_mode === "CUBIC" ? "bicubic" : "bilinear", paddingLevel } };
}

/** Only the plainest outputs tell what a YOLO is for. The metadata.yaml beside it tells the rest. */
function describeYolo({ outputs }: GraphInfo, classes: number): Statement {
  const shape = outputs.length === 1 ? outputs[0].shape : undefined;
  if (shape?.length === 2) return { task: "classify", image: { fit: "crop", filter: "antialias" } };
  return shape?.length === 3 && shape[1] === 4 + classes ? { task: "detect", boxes: { layout: "yolov8" } } : {};
}

function readThresholds(settings: Settings, task: string | undefined): Statement {
  const minScore = numberIn(settings, "confidence_threshold");
  if (task === "classify") return isOn(settings.multilabel) ? { scores: { multiLabel: true, minScore } } : {};
  return { boxes: { minScore, iouThreshold: numberIn(settings, "iou_threshold") } };
}

function readHierarchy({ hierarchical }: Settings): Statement {
  const problem = `${SOURCE} gives the classes a hierarchy, whose scores Tenon does not combine`;
  return isOn(hierarchical) ? { scores: { problem }, problems: [problem] } : {};
}

export function readModelApi(custom: Readonly<Record<string, string>>, graph: GraphInfo): Statement[] {
  const entries = Object.entries(custom).filter(([key, value]) => key.startsWith(SETTING) && value !== "None");
  if (entries.length === 0) return [];
  const type = custom[`${SETTING}model_type`] ?? "";
  const settings: Settings = {
    ...(YOLO.test(type) && YOLO_DEFAULTS),
    ...Object.fromEntries(entries.map(([key, value]) => [key.slice(SETTING.length), value])),
  };
  const names = attempt(`the labels in ${SOURCE}`, () => readLabels(settings));
  const kind = YOLO.test(type)
    ? describeYolo(graph, names.labels?.length ?? Number.NaN)
    : { task: TASKS.get(type.toLowerCase()) };
  return [
    names,
    kind,
    attempt(`the normalisation in ${SOURCE}`, () => readLevels(settings)),
    attempt(`the resize in ${SOURCE}`, () => readFit(settings)),
    attempt(`the thresholds in ${SOURCE}`, () => readThresholds(settings, kind.task)),
    readHierarchy(settings),
  ];
}
