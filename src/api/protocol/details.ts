// The parts of a model's metadata that are not text. A parameter cannot be a list or an object, so each is JSON in a string.
import { isRecord } from "../../base/check.ts";
import { messageOf } from "../../base/error.ts";
import type { BoxMetadata, ImageMetadata, ModelMetadata, ScoreMetadata } from "../model/info.ts";
import type { Fields } from "./message.ts";

/** Gives a copy of a server's value with only the fields that are known, or throws. */
type Reader = (value: unknown) => unknown;
type Readers<T> = Record<keyof T, Reader>;
type Details = Pick<ModelMetadata, "labels" | "image" | "boxes" | "scores" | "problems">;

const PREFIX = "model_";

const satisfying =
  (isSound: (value: unknown) => boolean): Reader =>
  (value) => {
    if (!isSound(value)) throw new Error("it does not have the form that this release of Tenon knows");
    return value;
  };

const text = satisfying((value) => typeof value === "string");
const number = satisfying(Number.isFinite);
const among = (...choices: unknown[]) => satisfying((value) => choices.includes(value));

const listOf =
  (read: Reader): Reader =>
  (value) =>
    (satisfying(Array.isArray)(value) as unknown[]).map(read);

/** Any field that is not among the `required` may be absent. */
function recordOf<T>(required: Partial<Readers<T>>, optional: Partial<Readers<T>> = {}): Reader {
  return (value) => {
    const given = satisfying(isRecord)(value) as Fields;
    const present = Object.entries(optional).filter(([key]) => given[key] !== undefined);
    const readers = [...Object.entries(required), ...present] as [string, Reader][];
    return Object.fromEntries(readers.map(([key, read]) => [key, read(given[key])]));
  };
}

const IMAGE: Readers<ImageMetadata> = {
  source: text,
  takesPixels: among(true),
  mean: listOf(number),
  std: listOf(number),
  channelOrder: among("RGB", "BGR"),
  width: number,
  height: number,
  fit: among("stretch", "crop", "letterbox"),
  fraction: number,
  window: number,
  filter: among("bilinear", "antialias", "bicubic"),
  paddingLevel: number,
};

const BOXES: Readers<BoxMetadata> = {
  layout: among("yolov5", "yolov8", "end-to-end", "rt-detr", "ssd", "detection-output"),
  normalized: among(true, false),
  keypoints: recordOf({ count: number, values: among(2, 3) }),
  outputs: recordOf({ boxes: text, classes: text, scores: text, count: text }),
  edgeOrder: listOf(among(0, 1, 2, 3)),
  minScore: number,
  iouThreshold: number,
};

const curve = recordOf<Fields>({ scale: number, slope: number, offset: number }, { minScore: number });
const SCORES: Readers<ScoreMetadata> = {
  multiLabel: among(true),
  minScore: number,
  calibration: recordOf({
    transform: among("identity", "log", "logit"),
    defaultScore: number,
    classes: listOf((value) => (value === null ? null : curve(value))),
  }),
  problem: text,
};

const DETAILS: Readers<Required<Details>> = {
  labels: listOf(text),
  image: recordOf({}, IMAGE),
  boxes: recordOf({}, BOXES),
  scores: recordOf({}, SCORES),
  problems: listOf(text),
};
const KEYS = Object.keys(DETAILS) as (keyof Details)[];

export function writeDetails(metadata: ModelMetadata): Fields {
  return Object.fromEntries(KEYS.map((key) => [PREFIX + key, JSON.stringify(metadata[key])]));
}

/** A part that cannot be understood is left out whole, and becomes one of the `problems`. */
export function readDetails(parameters: Fields): Details {
  const details: Record<string, unknown> = {};
  const problems: string[] = [];
  for (const key of KEYS.filter((each) => parameters[PREFIX + each] !== undefined)) {
    try {
      details[key] = DETAILS[key](JSON.parse(text(parameters[PREFIX + key]) as string));
    } catch (error) {
      const reason = error instanceof SyntaxError ? "it is not valid JSON" : messageOf(error);
      problems.push(`Cannot read the server's ${PREFIX + key}: ${reason}`);
      if (key === "scores") details.scores = { problem: problems.at(-1) };
    }
  }
  if (problems.length > 0) details.problems = [...((details as Details).problems ?? []), ...problems];
  return details;
}
