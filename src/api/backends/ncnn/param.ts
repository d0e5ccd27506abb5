// Finds the inputs and outputs of an ncnn .param file, and writes it again in a form that is safe to run.
import { invalid, show } from "../../../base/error.ts";
import { type Layer, readLayers, writeLayers } from "./layers.ts";
import { replaceLayers } from "./replacements.ts";
import { castAtPorts, findIntegerBlobs, limitPrecision } from "./types.ts";

export interface ParamPort {
  readonly name: string;
  /** What ncnn calls it in the rewritten file. */
  readonly blob: string;
  readonly dtype: "float32" | "int32";
}

export interface Param {
  readonly text: string;
  readonly inputs: readonly ParamPort[];
  readonly outputs: readonly ParamPort[];
}

/** Gives names that no blob has. */
function namesBeside(layers: readonly Layer[]): () => string {
  const taken = new Set(layers.flatMap(({ outputs }) => outputs));
  let serial = 0;
  return () => {
    while (taken.has(`split.${++serial}`));
    return `split.${serial}`;
  };
}

function countUses(layers: readonly Layer[]): Map<string, number> {
  const uses = new Map(layers.flatMap(({ outputs }) => outputs.map((blob) => [blob, 0])));
  for (const { inputs } of layers) for (const blob of inputs) uses.set(blob, (uses.get(blob) ?? 0) + 1);
  return uses;
}

/** ncnn frees a blob after its first use, so each use, a result's included, needs a copy from a Split layer. */
function splitShared(layers: readonly Layer[], results: Map<string, string>): Layer[] {
  const [uses, newName] = [countUses(layers), namesBeside(layers)];
  const resultOf = new Map([...results].map(([name, blob]) => [blob, name]));
  const copies = new Map<string, Iterator<string, undefined>>();
  return layers.flatMap((layer) => {
    const inputs = layer.inputs.map((blob) => copies.get(blob)?.next().value ?? blob);
    const splits = layer.outputs.flatMap((blob) => {
      const length = uses.get(blob) ?? 0;
      const result = resultOf.get(blob);
      if (length + Number(result !== undefined) < 2) return [];
      const outputs = Array.from({ length }, newName);
      copies.set(blob, outputs.values());
      if (result !== undefined) results.set(result, outputs[outputs.push(newName()) - 1]);
      return [{ type: "Split", name: newName(), inputs: [blob], outputs, settings: [] }];
    });
    return [{ ...layer, inputs }, ...splits];
  });
}

/** `wanted` names the blobs to give as outputs; by default, those that no layer reads. */
export function readParam(text: string, wanted: readonly string[] | undefined): Param {
  const layers = readLayers(text);
  const uses = countUses(layers);
  const unknown = wanted?.find((blob) => !uses.has(blob));
  if (unknown) throw invalid(`ncnn.outputs has ${show(unknown)}, which is not one of its blobs`);

  const ends = [...uses].flatMap(([blob, count]) => (count === 0 ? [blob] : []));
  const results = new Map((wanted ?? ends).map((blob) => [blob, blob]));
  const safe = splitShared(castAtPorts(replaceLayers(layers), results, namesBeside(layers)), results);
  const integers = findIntegerBlobs(safe);
  const portOf = (name: string, blob: string): ParamPort => ({
    name,
    blob,
    dtype: integers.has(blob) ? "int32" : "float32",
  });
  return {
    text: writeLayers(safe.map((layer) => limitPrecision(layer, integers))),
    inputs: layers.flatMap(({ type, outputs }) => (type === "Input" ? outputs.map((name) => portOf(name, name)) : [])),
    outputs: [...results].map(([name, blob]) => portOf(name, blob)),
  };
}
