import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { TensorInfo } from "../api/model/info.ts";
import { sourcesOf, takeInventory } from "../api/model/inventory.ts";
import { partsOf, toModel } from "../api/model/model.ts";
import { bytesOf } from "../api/tensor/arrays.ts";
import type { TypedArray } from "../api/tensor/dtype.ts";
import { isNpy, writeNpy } from "../api/tensor/npy.ts";
import type { Value } from "../api/tensor/packed.ts";
import { type Scalar, toPlain } from "../api/tensor/plain.ts";
import { showShape } from "../api/tensor/shape.ts";
import { Tensor } from "../api/tensor/tensor.ts";
import { invalid, show } from "../base/error.ts";
import { fileStemOf } from "../base/file-name.ts";
import { runTask } from "../base/task.ts";
import { type Command, type FlagValues, numberFlag, table, UsageError } from "./command.ts";
import { assign, INPUT_FLAGS, readInputs } from "./inputs.ts";
import { describePlacement, MODEL_FLAGS, MODEL_OPERANDS, sourceOf, withModel } from "./model.ts";
import { destinationOf, type Existing, FORCE_FLAG, isModelKeyOrLibrary, Saver } from "./saving.ts";

const PREVIEW_LENGTH = 6;
const MOST_PRINTED = 2 ** 24;
const SHORTEST_KEY = 16;

/** What JSON cannot hold exactly becomes a string. */
function scalarToJson(value: Scalar): unknown {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  return typeof value === "number" && !Number.isFinite(value) ? String(value) : value;
}

function valueToJson(value: Value): unknown {
  if (value instanceof Tensor) {
    if (value.elementCount > MOST_PRINTED)
      throw invalid(`An output has over ${MOST_PRINTED} values, too many for JSON; save it with --out-dir`);
    return { dtype: value.dtype, shape: value.shape, data: toPlain(value.data, value.dtype).map(scalarToJson) };
  }
  if (value instanceof Map) return Object.fromEntries([...value].map(([key, entry]) => [key, scalarToJson(entry)]));
  return value && (value as Value[]).map(valueToJson);
}

function preview(value: Value): string {
  if (!(value instanceof Tensor)) return JSON.stringify(valueToJson(value)).replace(/^(.{70}).+/s, "$1…");
  const first = toPlain(value.data, value.dtype, PREVIEW_LENGTH).map((scalar) => {
    if (typeof scalar === "string") return show(scalar);
    return typeof scalar === "number" && !Number.isInteger(scalar) ? Number(scalar.toPrecision(5)) : scalar;
  });
  return first.join(", ") + (value.elementCount > PREVIEW_LENGTH ? ", …" : "");
}

/** An output's name is the model's text, so it never replaces another's file. */
function chooseFiles(outputs: readonly TensorInfo[], flags: FlagValues): Map<TensorInfo, string> {
  const files = assign(outputs, flags, "output");
  const taken = new Set([...files.values()].map((file) => destinationOf(file).toLowerCase()));
  if (taken.size < files.size) throw new UsageError("--output gives two outputs the same file");
  const folder = flags["out-dir"] as string | undefined;
  for (const info of outputs) {
    if (folder === undefined || files.has(info)) continue;
    let stem = fileStemOf(info.name);
    const fileOf = () => join(folder, stem + (info.kind || info.optional ? ".json" : ".npy"));
    while (taken.has(destinationOf(fileOf()).toLowerCase())) stem += `_${info.index}`;
    taken.add(destinationOf(fileOf()).toLowerCase());
    files.set(info, fileOf());
  }
  return files;
}

function encode(value: Value, file: string): Uint8Array | string {
  if (/\.json$/i.test(file)) return `${JSON.stringify(valueToJson(value))}\n`;
  if (!(value instanceof Tensor)) throw new Error("only a .json file can hold a sequence, a map or an absent value");
  if (/\.npy$/i.test(file)) return writeNpy(value);
  if (value.dtype === "string") throw new Error("strings need a .npy or .json file");
  return bytesOf(value.data as TypedArray);
}

/** Raw data has no signature, so an earlier output is told by its size, and by not being anything else. */
function isRawOutput(existing: Existing, { shape = [-1] }: TensorInfo, value: Tensor): boolean {
  const { byteLength, BYTES_PER_ELEMENT } = value.data as TypedArray;
  const isSameSize = existing.size === byteLength;
  const step = shape.reduce((size, dim) => size * Math.abs(dim), BYTES_PER_ELEMENT);
  if (!isSameSize && (!shape.includes(-1) || existing.size % step !== 0)) return false;
  // By chance, a few values or a run of 8-bit ones can look like a key's text or a model's start.
  const trustsContent = !isSameSize || (existing.size >= SHORTEST_KEY && BYTES_PER_ELEMENT > 1);
  return !(trustsContent && /^[\t\n\r -~]+$/.test(existing.start)) && !isModelKeyOrLibrary(existing, trustsContent);
}

function isEarlierOutput(existing: Existing, file: string, info: TensorInfo, value: Value): boolean {
  if (/\.npy$/i.test(file)) return isNpy(Buffer.from(existing.start, "latin1"));
  if (!/\.json$/i.test(file)) return value instanceof Tensor && isRawOutput(existing, info, value);
  if (value instanceof Map) return /^\{[^\n]*\n?$/.test(existing.start) && !isModelKeyOrLibrary(existing, true);
  return /^(\{"dtype":"|\[[{\]]|null\n)/.test(existing.start);
}

/** An encrypted model's other files are inside it, and one that is fetched has none here. */
async function modelFilesOf(operands: string[], backend: string): Promise<(string | undefined)[]> {
  const parts = partsOf(toModel(sourceOf(operands)));
  if (!parts.files.every((file) => "path" in file)) return operands;
  const inventory = await runTask(takeInventory(parts, backend, new AbortController().signal)).catch(() => undefined);
  return inventory ? sourcesOf(inventory).map(({ path }) => path) : operands;
}

async function saveAll(saver: Saver, files: Map<TensorInfo, string>, results: Record<string, Value>): Promise<void> {
  for (const [info, file] of files) saver.check(file, (old) => isEarlierOutput(old, file, info, results[info.name]));
  for (const [{ name }, file] of files)
    await saver.save(file, (descriptor) => writeFileSync(descriptor, encode(results[name], file)));
}

export const run: Command = {
  summary: "Run a model once on inputs from files",
  operands: MODEL_OPERANDS,
  flags: {
    ...INPUT_FLAGS,
    output: {
      value: "[NAME=]FILE",
      short: "o",
      repeats: true,
      help: "save an output: .npy, .json, or raw for any other name",
    },
    "out-dir": { value: "DIR", help: "save the other outputs there, as NAME.npy" },
    force: FORCE_FLAG,
    timeout: { value: "MS", help: "stop the run after this long" },
    ...MODEL_FLAGS,
  },
  run: (operands, flags) =>
    withModel(operands, flags, async (model) => {
      const files = chooseFiles(model.outputs, flags);
      const feeds = readInputs(model, flags, ({ name }) => {
        throw new UsageError(`The input ${show(name)} is missing; add --input ${name}=FILE`);
      });
      const start = performance.now();
      const results = await model.run<Record<string, Value>>(feeds, { timeout: numberFlag(flags, "timeout", "any") });
      const milliseconds = performance.now() - start;
      if (files.size > 0) {
        const { backend, library } = model.placement;
        const read = [
          ...(await modelFilesOf(operands, backend)),
          library,
          ...assign(model.inputs, flags, "input").values(),
        ];
        await saveAll(new Saver(flags, read), files, results);
      }

      const outputs = model.outputs.map((info) => ({ ...info, value: results[info.name], file: files.get(info) }));
      const rows = outputs.map(({ name, dtype, kind, value, file }) => {
        const shape = value instanceof Tensor ? showShape(value.shape) : (kind ?? "absent");
        return [
          name,
          value instanceof Tensor ? value.dtype : dtype,
          shape,
          file === undefined ? preview(value) : `saved as ${file}`,
        ];
      });
      const describe = ({ name, value, file }: (typeof outputs)[number]) => {
        if (file !== undefined)
          return { name, ...(value instanceof Tensor && { dtype: value.dtype, shape: value.shape }), file };
        return value instanceof Tensor
          ? { name, ...(valueToJson(value) as object) }
          : { name, value: valueToJson(value) };
      };
      return {
        text: `${table(rows)}\n${milliseconds.toFixed(2)} ms with ${describePlacement(model)}`,
        json: flags.json && { placement: model.placement, milliseconds, outputs: outputs.map(describe) },
      };
    }),
};
