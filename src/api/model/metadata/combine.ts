// Makes one description of a model from all that speaks of it.
import type { Task } from "../../../base/task.ts";
import type { GraphInfo, ImageMetadata, ModelMetadata } from "../info.ts";
import { readBeside } from "./beside.ts";
import type { Configs, Subject } from "./gather.ts";
import { readModelApi } from "./model-api.ts";
import { attempt, checkPartSize, type Statement } from "./statement.ts";
import { readUltralytics } from "./ultralytics.ts";
import { parseLabelText } from "./values.ts";

/** Each field comes from the first record that has it. There is no record where none has any. */
function firstOfEach<T extends object>(records: readonly (Partial<T> | undefined)[]): T | undefined {
  const fields = new Map<string, unknown>();
  for (const [key, value] of records.flatMap((record) => Object.entries(record ?? {})))
    if (value !== undefined && !fields.has(key)) fields.set(key, value);
  return fields.size > 0 ? (Object.fromEntries(fields) as T) : undefined;
}

/** A normalisation comes whole from one source, and so does a way to resize. */
function combineImages(images: readonly ImageMetadata[], { inputs }: GraphInfo): ImageMetadata | undefined {
  const { source, takesPixels, mean, std, channelOrder } = images.find((image) => image.source) ?? {};
  const { fit, fraction, window, filter, paddingLevel } = images.find((image) => image.fit) ?? {};
  // Bytes with no quantisation cannot hold normalised values, so the graph must make those itself.
  const hasPlainBytes = inputs.length === 1 && inputs[0].dtype === "uint8" && !inputs[0].quantization;
  return firstOfEach<ImageMetadata>([
    source && (takesPixels || hasPlainBytes) ? { source, takesPixels: true } : { source, mean, std },
    { channelOrder },
    ...images.map(({ channelOrder, width, height }) => ({ channelOrder, width, height })),
    { fit, fraction, window, filter, paddingLevel },
  ]);
}

/** OpenVINO's lists hold no spaces, so exporters write "traffic_light" in the file and "traffic light" beside it. */
function areAlike(labels: readonly string[], others: readonly string[]): boolean {
  const isAlike = (label: string, at: number) => label === others[at] || label === others[at].replaceAll(" ", "_");
  return labels.length === others.length && labels.every(isAlike);
}

function merge(statements: readonly Statement[], graph: GraphInfo): ModelMetadata {
  const all = <Key extends keyof Statement>(key: Key) =>
    statements.map((statement) => statement[key]).filter((value) => value !== undefined);
  const [lists, problems] = [all("labels"), all("problems").flat()];
  return firstOfEach<ModelMetadata>([
    ...statements.map(({ labels, image, boxes, scores, problems, custom, ...texts }) => texts),
    {
      labels: lists.findLast((others) => areAlike(lists[0], others)) ?? lists[0],
      image: combineImages(all("image"), graph),
      boxes: firstOfEach(all("boxes")),
      scores: firstOfEach(all("scores")),
      problems: problems.length > 0 ? problems : undefined,
      custom: firstOfEach<ModelMetadata["custom"]>(all("custom")) ?? {},
    },
  ]) as ModelMetadata;
}

/** Other exporters use the key `names` alone, and for labels in any form. */
function readNames({ names }: ModelMetadata["custom"]): Statement {
  if (!names) return {};
  return attempt('the file\'s entry "names"', () => {
    checkPartSize(names.length);
    return { labels: parseLabelText(names) };
  });
}

/** What is in the file wins over what is beside it. */
export function* combine(
  reported: ModelMetadata,
  inFile: readonly Statement[],
  configs: Configs | undefined,
  subject: Subject,
): Task<ModelMetadata> {
  const { graph, format } = subject;
  const { custom } = merge([reported, ...inFile], graph);
  const ofKeys = readUltralytics(custom, graph, format.id, "the file's Ultralytics metadata");
  // Model API's settings are for a model as Model Optimizer left it, so they come before that one's record.
  const own = [
    ...readModelApi(custom, graph),
    ...inFile,
    reported,
    ...ofKeys,
    ofKeys.length === 0 ? readNames(custom) : {},
  ];
  const ownLabels = own.find(({ labels }) => labels)?.labels;
  const isAboutAnother = ({ labels }: Statement) => labels && ownLabels && !areAlike(ownLabels, labels);
  // Ultralytics' keys leave nothing for a config to add.
  const beside = configs && ofKeys.length === 0 ? yield* readBeside(configs, subject) : [];
  return merge([...own, ...beside.filter((group) => !group.some(isAboutAnother)).flat()], graph);
}
