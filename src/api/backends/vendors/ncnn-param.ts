// Reads an ncnn .param file, which ncnn itself barely checks, and writes it again in a form that is safe to run.
import { invalid, show, TenonError } from "../../../base/error.ts";
import { splitStructure } from "./structure-text.ts";

interface Layer {
  readonly type: string;
  readonly name: string;
  readonly inputs: readonly string[];
  readonly outputs: readonly string[];
  /** Each is "ID=VALUE". */
  readonly settings: readonly string[];
}

export interface ParamPort {
  readonly name: string;
  /** What ncnn calls it in the rewritten file. */
  readonly blob: string;
  /** That an input's first convolution takes; 0 if unknown. */
  readonly channels: number;
  /** That its first inner product takes; 0 if unknown. */
  readonly features: number;
  readonly dtype: "float32" | "int32";
}

export interface Param {
  readonly text: string;
  readonly inputs: readonly ParamPort[];
  readonly outputs: readonly ParamPort[];
}

const MAGIC = "7767517";
/** ncnn reads names into 256 bytes, and we may add a suffix. */
const LONGEST_NAME_BYTES = 240;
/** Layers whose outputs have their input's shape, or at least its channels. */
const KEEPS_SHAPE = /^(Split|Noop|ReLU|Clip|Sigmoid|TanH|Swish|HardSwish|UnaryOp|Dropout)$/;
const KEEPS_CHANNELS = new RegExp(`${KEEPS_SHAPE.source}|^(Pooling|Interp)$`);

function damaged(reason: string, line?: number): TenonError {
  return new TenonError("INVALID_MODEL", line ? `line ${line} ${reason}` : reason);
}

/** An array's id runs down from -23300, and its length comes before its values. */
function isSetting(text: string): boolean {
  const length = /^-23[3-9]\d\d=(\d+)(?:,|$)/.exec(text)?.[1];
  return length ? Number(length) < text.split(",").length : /^\d{1,3}=./s.test(text);
}

function readLayer(text: string, line: number, made: Set<string>): Layer {
  const pieces = text.split(/(\s+)/);
  const [type, name, inputCount, outputCount, ...rest] = pieces.filter((_, at) => at % 2 === 0);
  const [ins, outs] = [Number(inputCount), Number(outputCount)];
  if (!/^\d+ \d+$/.test(`${inputCount} ${outputCount}`) || rest.length < ins + outs)
    throw damaged("is not a whole layer: a type, a name, two counts and that many blobs", line);
  const tail = pieces.slice(2 * (4 + ins + outs)).join("");
  const layer = {
    type,
    name,
    inputs: rest.slice(0, ins),
    outputs: rest.slice(ins, ins + outs),
    // Only a setting's text may be quoted, with spaces in it.
    settings: tail.match(/\d+="[^"]*"|\S+/g) ?? [],
  };
  const long = [type, name, ...layer.outputs].find((word) => Buffer.byteLength(word) > LONGEST_NAME_BYTES);
  if (long) throw damaged(`has a name of over ${LONGEST_NAME_BYTES} bytes`, line);
  const odd = layer.settings.find((setting) => !isSetting(setting));
  if (odd) throw damaged(`has ${show(odd)} where a setting such as 0=1 belongs`, line);
  const unmade = layer.inputs.find((blob) => !made.has(blob));
  if (unmade) throw damaged(`reads the blob ${show(unmade)}, which no layer before it makes`, line);
  for (const blob of layer.outputs) {
    if (made.has(blob)) throw damaged(`makes the blob ${show(blob)} a second time`, line);
    made.add(blob);
  }
  return layer;
}

function readLayers(text: string): Layer[] {
  const lines = splitStructure(text, /\r\n?|\n/, "lines").map((content, index) => ({
    content: content.trim(),
    number: index + 1,
  }));
  const [magic, counts, ...rest] = lines.filter(({ content }) => content !== "");
  if (magic?.content !== MAGIC || text.includes("\0"))
    throw damaged(`it is not an ncnn .param file, which is text that starts with ${MAGIC}`);
  const stated = Number(/^(\d+)\s+\d+$/.exec(counts?.content ?? "")?.[1]);
  if (!stated) throw damaged("it does not say how many layers and blobs it has");
  const made = new Set<string>();
  const layers = rest.map(({ content, number }) => readLayer(content, number, made));
  if (layers.length !== stated)
    throw damaged(
      `it says that it has ${stated} layers, and has ${layers.length}${layers.length < stated ? ", so it is truncated" : ""}`,
    );
  return layers;
}

function settingOf({ settings }: Layer, id: number): number | undefined {
  const text = settings.find((setting) => setting.startsWith(`${id}=`));
  return text === undefined ? undefined : Number(text.slice(text.indexOf("=") + 1));
}

type Readers = ReadonlyMap<string, readonly Layer[]>;

/** The layers that get an input with its shape unchanged, or changed only as `passes` allows. */
function* firstReaders(input: string, readers: Readers, passes: RegExp): Generator<Layer> {
  const blobs = [input];
  for (const blob of blobs) {
    for (const layer of readers.get(blob) ?? []) {
      if (layer.inputs.length !== 1) continue;
      if (!passes.test(layer.type)) yield layer;
      else for (const output of layer.outputs) blobs.push(output);
    }
  }
}

/** Whether it is one, as a C int. */
const isCount = (value: number): boolean => value >= 0 && value === (value | 0);

/** With other channels than its weights have, a convolution reads outside them. */
function channelsOf(input: string, readers: Readers): number {
  for (const layer of firstReaders(input, readers, KEEPS_CHANNELS)) {
    if (!/^Convolution(DepthWise)?$/.test(layer.type)) continue;
    const [outputs = 0, width = 0, height = width, weights = 0, groups = 1] = [0, 1, 11, 6, 7].map((id) =>
      settingOf(layer, id),
    );
    const channels = (weights * groups) / (outputs * width * height);
    if (isCount(channels)) return channels;
  }
  return 0;
}

/** So does an inner product with another number of values. */
function featuresOf(input: string, readers: Readers): number {
  const layer = [...firstReaders(input, readers, KEEPS_SHAPE)].find(({ type }) => type === "InnerProduct");
  const features = layer ? (settingOf(layer, 2) ?? 0) / (settingOf(layer, 0) ?? 0) : 0;
  return isCount(features) ? features : 0;
}

/** ncnn frees a blob after its first use, so each use, a result's included, needs a copy from a Split layer. */
function splitShared(layers: readonly Layer[], readers: Readers, results: Map<string, string>): Layer[] {
  const taken = new Set(layers.flatMap(({ outputs }) => outputs));
  let serial = 0;
  function newName(): string {
    while (taken.has(`split.${++serial}`));
    return `split.${serial}`;
  }
  const copies = new Map<string, Iterator<string, undefined>>();
  return layers.flatMap((layer) => {
    const inputs = layer.inputs.map((blob) => copies.get(blob)?.next().value ?? blob);
    const splits = layer.outputs.flatMap((blob) => {
      const uses = readers.get(blob) ?? [];
      if (uses.length + Number(results.has(blob)) < 2) return [];
      const outputs = uses.map(newName);
      copies.set(blob, outputs.values());
      if (results.has(blob)) results.set(blob, outputs[outputs.push(newName()) - 1]);
      return [{ type: "Split", name: newName(), inputs: [blob], outputs, settings: [] }];
    });
    return [{ ...layer, inputs }, ...splits];
  });
}

/** `wanted` names the blobs to give as outputs; by default, those that no layer reads. */
export function readParam(text: string, wanted: readonly string[] | undefined): Param {
  const layers = readLayers(text);
  const readers = new Map<string, Layer[]>(layers.flatMap(({ outputs }) => outputs.map((blob) => [blob, []])));
  for (const layer of layers) for (const blob of layer.inputs) readers.get(blob)?.push(layer);
  const unknown = wanted?.find((blob) => !readers.has(blob));
  if (unknown) throw invalid(`ncnn.outputs has ${show(unknown)}, which is not one of its blobs`);

  const inputs = layers
    .flatMap(({ type, outputs }) => (type === "Input" ? outputs : []))
    .map((name): ParamPort => {
      const dtype = readers.get(name)?.some(({ type }) => type === "Embed") ? "int32" : "float32";
      return { name, blob: name, channels: channelsOf(name, readers), features: featuresOf(name, readers), dtype };
    });
  const ends = [...readers].flatMap(([blob, uses]) => (uses.length === 0 ? [blob] : []));
  const results = new Map((wanted ?? ends).map((blob) => [blob, blob]));
  const safe = splitShared(layers, readers, results);
  const lines = safe.map(({ type, name, inputs, outputs, settings }) =>
    [type, name, inputs.length, outputs.length, ...inputs, ...outputs, ...settings].join(" "),
  );
  const blobCount = safe.reduce((count, { outputs }) => count + outputs.length, 0);
  return {
    text: [MAGIC, `${safe.length} ${blobCount}`, ...lines, ""].join("\n"),
    inputs,
    outputs: [...results].map(([name, blob]) => ({ name, blob, channels: 0, features: 0, dtype: "float32" })),
  };
}
