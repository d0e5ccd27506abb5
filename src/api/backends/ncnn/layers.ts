// Reads and writes the text of an ncnn .param file, which ncnn itself barely checks.
import { show, TenonError } from "../../../base/error.ts";
import { splitStructure } from "../structure-text.ts";

export interface Layer {
  readonly type: string;
  readonly name: string;
  readonly inputs: readonly string[];
  readonly outputs: readonly string[];
  /** Each is "ID=VALUE". */
  readonly settings: readonly string[];
}

export const MAGIC = "7767517";
/** ncnn reads names into 256 bytes, and we may add a suffix. */
const LONGEST_NAME_BYTES = 240;

export function damaged(reason: string, line?: number): TenonError {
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

export function readLayers(text: string): Layer[] {
  const lines = splitStructure(text, /\r\n?|\n/, "lines").map((content, index) => ({
    content: content.trim(),
    number: index + 1,
  }));
  const [magic, counts, ...rest] = lines.filter(({ content }) => content !== "");
  if (magic?.content !== MAGIC || text.includes("\0"))
    throw damaged(`it is not an ncnn .param file, which is text that starts with ${MAGIC}`);
  const stated = Number(/^(\d+)\s+\d+$/.exec(counts?.content ?? "")?.[1]);
  if (!stated) throw damaged("it does not say how many layers and blobs it has");
  if (rest[0]?.content.startsWith("pnnx.Input"))
    throw new TenonError("UNSUPPORTED", "it is pnnx's own graph. Open the .ncnn.param file that pnnx writes beside it");
  const made = new Set<string>();
  const layers = rest.map(({ content, number }) => readLayer(content, number, made));
  if (layers.length !== stated)
    throw damaged(
      `it says that it has ${stated} layers, and has ${layers.length}${layers.length < stated ? ", so it is truncated" : ""}`,
    );
  return layers;
}

export function settingOf({ settings }: Layer, id: number): number | undefined {
  const text = settings.findLast((setting) => setting.startsWith(`${id}=`));
  return text === undefined ? undefined : Number(text.slice(text.indexOf("=") + 1));
}

export function withSetting(layer: Layer, id: number, value: number): Layer {
  if (settingOf(layer, id) === value) return layer;
  const others = layer.settings.filter((setting) => !setting.startsWith(`${id}=`));
  return { ...layer, settings: [...others, `${id}=${value}`] };
}

/** shim/backends/ncnn/graph.c relies on its single spaces. */
export function writeLayers(layers: readonly Layer[]): string {
  const lines = layers.map(({ type, name, inputs, outputs, settings }) =>
    [type, name, inputs.length, outputs.length, ...inputs, ...outputs, ...settings].join(" "),
  );
  const blobCount = layers.reduce((count, { outputs }) => count + outputs.length, 0);
  return [MAGIC, `${layers.length} ${blobCount}`, ...lines, ""].join("\n");
}
