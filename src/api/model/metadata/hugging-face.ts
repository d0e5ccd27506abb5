// The config.json and preprocessor_config.json of a model from Hugging Face, as transformers and timm write them.
import { isRecord } from "../../../base/check.ts";
import { show } from "../../../base/error.ts";
import type { GraphInfo, ImageMetadata } from "../info.ts";
import { readImageProcessor, tidy } from "./image-processor.ts";
import { hasAxis, takesSize } from "./shapes.ts";
import { attempt, type Statement } from "./statement.ts";
import { labelsOf, normalizationOf, numberOf, sideOf } from "./values.ts";

type Config = Readonly<Record<string, unknown>>;

const [CONFIG, PREPROCESSOR] = ["config.json beside the model", "preprocessor_config.json beside the model"];
/** Many programs have a config.json. One with none of these keys is not Hugging Face's. */
const OWN_KEYS = /"(id2label|architectures|model_type|pretrained_cfg|num_classes)"/;
const TASKS: readonly [RegExp, string][] = [
  [/For(Image|Sequence|Audio)Classification/, "classify"],
  [/ForObjectDetection/, "detect"],
  [/ForSemanticSegmentation/, "semantic"],
];

function parseConfig(text: string): Config {
  let config: unknown;
  try {
    config = JSON.parse(text);
  } catch {
    throw new Error("it is not valid JSON");
  }
  if (!isRecord(config)) throw new Error(`it is ${show(config)}, not an object`);
  return config;
}

/** Before `pretrained_cfg`, timm had those keys at the top. */
function timmPartOf(config: Config): Config | undefined {
  if (isRecord(config.pretrained_cfg)) return config.pretrained_cfg;
  return config.architecture && config.input_size ? config : undefined;
}

function timmSizeOf(size: unknown): { width: number; height: number } {
  const [, height, width] = Array.isArray(size) ? size : [];
  return { width: sideOf(width, "the input's width"), height: sideOf(height, "the input's height") };
}

function readTimm(settings: Config, graph: GraphInfo): ImageMetadata {
  const { input_size, test_input_size, crop_pct, test_crop_pct, crop_mode, interpolation } = settings;
  const given = normalizationOf(settings.mean, settings.std);
  const levels = [given.mean, given.std].map((values) => values.map((value) => tidy(value * 255)));
  const { mean, std } = normalizationOf(levels[0], levels[1]);
  // Some models are evaluated at a larger size than they were trained at, and may be exported at either.
  const isForTest = Boolean(test_input_size) && !takesSize(graph, timmSizeOf(input_size));
  const fraction = numberOf((isForTest ? test_crop_pct : undefined) ?? crop_pct ?? 0.875, "crop_pct");
  if (!(fraction > 0)) throw new Error(`crop_pct is ${fraction}`);
  const fit = crop_mode === "border" ? "letterbox" : crop_mode === "squash" ? "stretch" : "crop";
  return {
    ...{ source: CONFIG, mean, std, channelOrder: "RGB" },
    ...timmSizeOf(isForTest ? test_input_size : input_size),
    fit,
    fraction: fit === "crop" && fraction < 1 ? fraction : undefined,
    window: fit === "stretch" && fraction < 1 ? fraction : undefined,
    filter: interpolation === "bilinear" ? "antialias" : "bicubic",
    paddingLevel: fit === "letterbox" ? Math.min(Math.max(Math.round(mean[0]), 0), 255) : undefined,
  };
}

/** Transformers names the classes LABEL_0 and so on where nobody has. */
function labelsIn({ id2label, label_names, label_descriptions }: Config): string[] | undefined {
  const given = id2label ?? label_names ?? undefined;
  if (given === undefined) return undefined;
  const descriptions = isRecord(label_descriptions) ? label_descriptions : {};
  const labels = labelsOf(given).map((label) =>
    typeof descriptions[label] === "string" ? descriptions[label] : label,
  );
  return labels.every((label, at) => label === `LABEL_${at}`) ? undefined : labels;
}

/** It gives undefined if the graph cannot have the config's classes. */
function readClasses(config: Config, { outputs, ...rest }: GraphInfo): Statement | undefined {
  const [architecture] = Array.isArray(config.architectures) ? config.architectures : [];
  const named = TASKS.find(([pattern]) => typeof architecture === "string" && pattern.test(architecture))?.[1];
  const task = named ?? (timmPartOf(config) && "classify");
  const labels = labelsIn(config);
  const count = labels?.length ?? config.num_classes;
  // An open axis of hidden states is no axis of classes.
  const scoring = outputs.filter(({ name, shape }) => name === "logits" || !shape?.slice(1, -1).includes(-1));
  const has = (length: number) => hasAxis({ ...rest, outputs: scoring }, length);
  // DETR has one more class, for no object.
  if (typeof count === "number" && count > 0 && !has(count) && !(task === "detect" && has(count + 1))) return undefined;
  const isMultiLabel = config.problem_type === "multi_label_classification";
  return { task: count === 0 ? undefined : task, labels, scores: isMultiLabel ? { multiLabel: true } : undefined };
}

/** Takes the text of each file, or "". Files that do not fit the graph are about another model, and say nothing. */
export function readHuggingFace(configText: string, preprocessorText: string, graph: GraphInfo): Statement[] {
  let config: Config = {};
  let fitsClasses = true;
  const classes = attempt(CONFIG, () => {
    if (OWN_KEYS.test(configText)) config = parseConfig(configText);
    const said = readClasses(config, graph);
    fitsClasses = said !== undefined;
    return said ?? {};
  });
  const timm = timmPartOf(config);
  const pictures = [
    timm && attempt(CONFIG, () => ({ image: readTimm(timm, graph) })),
    preprocessorText
      ? attempt(PREPROCESSOR, () => ({
          image: readImageProcessor(parseConfig(preprocessorText), config.model_type, PREPROCESSOR),
        }))
      : undefined,
  ].filter((said) => said !== undefined);
  const fitsSize = ({ image }: Statement) => !image || takesSize(graph, image);
  // Only transformers gives an input this name. Its exporter may drop the classifier, or take another size.
  if (graph.inputs.some(({ name }) => name === "pixel_values")) {
    const resized = (said: Statement) => ({ ...said, image: { ...said.image, width: undefined, height: undefined } });
    return [classes, ...pictures.map((said) => (fitsSize(said) ? said : resized(said)))];
  }
  return fitsClasses && pictures.every(fitsSize) ? [classes, ...pictures] : [];
}
