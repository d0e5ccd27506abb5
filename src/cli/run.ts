import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { TensorInfo } from "../api/model/info.ts";
import { bytesOf } from "../api/tensor/arrays.ts";
import type { TypedArray } from "../api/tensor/dtype.ts";
import { writeNpy } from "../api/tensor/npy.ts";
import type { Value } from "../api/tensor/packed.ts";
import { type Scalar, toPlain } from "../api/tensor/plain.ts";
import { showShape } from "../api/tensor/shape.ts";
import { Tensor } from "../api/tensor/tensor.ts";
import { invalid, messageOf, show } from "../base/error.ts";
import { fileStemOf } from "../base/file-name.ts";
import { type Command, type FlagValues, numberFlag, table, UsageError } from "./command.ts";
import { assign, INPUT_FLAGS, readInputs } from "./inputs.ts";
import { describePlacement, MODEL_FLAGS, MODEL_OPERANDS, withModel } from "./model.ts";

const PREVIEW_LENGTH = 6;
const MOST_PRINTED = 2 ** 24;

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
  const taken = new Set([...files.values()].map((file) => resolve(file).toLowerCase()));
  if (taken.size < files.size) throw new UsageError("--output gives two outputs the same file");
  const folder = flags["out-dir"] as string | undefined;
  for (const info of outputs) {
    if (folder === undefined || files.has(info)) continue;
    let stem = fileStemOf(info.name);
    const fileOf = () => join(folder, stem + (info.kind || info.optional ? ".json" : ".npy"));
    while (taken.has(resolve(fileOf()).toLowerCase())) stem += `_${info.index}`;
    taken.add(resolve(fileOf()).toLowerCase());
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

function save(value: Value, file: string): void {
  try {
    const content = encode(value, file);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, content);
  } catch (error) {
    throw invalid(`Cannot write ${file}: ${messageOf(error)}`);
  }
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
      for (const [{ name }, file] of files) save(results[name], file);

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
