// What an IR's XML says of its model, behind the graph. Only that end of the file is read.
import type { ReadAt } from "../../../base/pieces.ts";
import { pause, type Task } from "../../../base/task.ts";
import type { ImageMetadata } from "../../model/info.ts";
import { attemptTask, LARGEST_PART, type ModelFile, SETTING, type Statement } from "../../model/metadata/statement.ts";

const WINDOW_BYTES = 128 * 1024;
const MOST_SETTINGS = 1000;
const ENTITIES: Readonly<Record<string, string>> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" };
const ENTITY = /&(?:(amp|lt|gt|quot|apos)|#(\d{1,6}|x[\da-fA-F]{1,5}));/g;
/** Newer files have the second form for a name that cannot be a tag. */
const SETTING_TAG = /<(?:info\s+name="([^"<]*)"|([\w.-]+))\s+value="([^"<]*)"/g;

const bufferOf = ({ buffer, byteOffset, length }: Uint8Array) => Buffer.from(buffer, byteOffset, length);

/** Gives where the last `text` starts, if that is not before `least`. */
function* findLast({ read, size }: ModelFile, text: string, least = 0): Task<number | undefined> {
  for (let end = size; end > least; end -= WINDOW_BYTES) {
    const start = Math.max(end - WINDOW_BYTES, least);
    const at = bufferOf(read(start, end - start + text.length)).lastIndexOf(text);
    if (at >= 0) return start + at;
    yield* pause();
  }
  return undefined;
}

const textAt = (read: ReadAt, offset: number, length: number) => bufferOf(read(offset, length)).toString();

function decodeEntities(text: string): string {
  return text.replace(ENTITY, (_, name, number) => ENTITIES[name] ?? String.fromCodePoint(Number(`0${number}`)));
}

/** Gives the values under the first of these elements. */
function settingsUnder(xml: string, ...elements: string[]): Map<string, string> {
  const settings = new Map<string, string>();
  const element = elements.find((each) => xml.includes(`<${each}>`));
  if (!element) return settings;
  const start = xml.indexOf(`<${element}>`);
  for (const [, name, tag, value] of xml.slice(start, xml.indexOf(`</${element}>`, start)).matchAll(SETTING_TAG)) {
    settings.set(name ?? tag, decodeEntities(value));
    if (settings.size > MOST_SETTINGS) throw new Error(`its ${element} has more than ${MOST_SETTINGS} entries`);
  }
  return settings;
}

/** Model Optimizer compiles a mean, a scale and a reversal into the graph, and keeps a record of its arguments. */
function readConversion(settings: ReadonlyMap<string, string>): ImageMetadata | undefined {
  const hasLevels = ["mean_values", "scale_values", "scale"].some((key) => /\d/.test(settings.get(key) ?? ""));
  const isCompiledIn = hasLevels && settings.get("move_to_preprocess") !== "True";
  // Caffe's models take BGR, and the reversal is there to make others do so.
  const isBgr = (settings.get("reverse_input_channels") === "True") !== (settings.get("framework") === "caffe");
  const channelOrder = isBgr ? "BGR" : undefined;
  if (!isCompiledIn) return channelOrder && { channelOrder };
  return { source: "the file's record of Model Optimizer's arguments", mean: [0], std: [1], channelOrder };
}

/** The layers are searched only if an output has the shape that this one gives. */
function* readDetectionOutput(file: ModelFile): Task<Statement[]> {
  if (!file.graph.outputs.some(({ shape }) => shape?.length === 4 && shape[3] === 7)) return [];
  const at = yield* findLast(file, 'type="DetectionOutput"');
  if (at === undefined) return [];
  const [layer] = textAt(file.read, at, 4096).split("</layer>", 1);
  // The attribute describes the layer's priors. Those in pixels are divided by the input's size, if it states one.
  const isNormalized = /\snormalized="(1|true)"/i.test(layer) || Number(/\sinput_width="(\d+)"/.exec(layer)?.[1]) > 1;
  return [{ task: "detect", boxes: { layout: "detection-output", normalized: isNormalized || undefined } }];
}

function* readTail(file: ModelFile): Task<Statement[]> {
  const least = Math.max(file.size - LARGEST_PART, 0);
  const start = yield* findLast(file, "</edges>", least);
  if (start === undefined && least > 0) throw new Error(`it has more than ${LARGEST_PART} bytes`);
  const xml = start === undefined ? "" : textAt(file.read, start, file.size - start);
  const settings = [...settingsUnder(xml, "model_info")].map(([key, value]) => [SETTING + key, value]);
  const image = readConversion(settingsUnder(xml, "conversion_parameters", "cli_parameters"));
  return [...(settings.length > 0 ? [{ custom: Object.fromEntries(settings) }] : []), ...(image ? [{ image }] : [])];
}

export function* readIrMetadata(file: ModelFile): Task<Statement[]> {
  return [...(yield* attemptTask("the file's rt_info", () => readTail(file))), ...(yield* readDetectionOutput(file))];
}
