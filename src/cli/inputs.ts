// A model's inputs from files: .npy, or raw little-endian data of the input's own type.
import { readFileSync, statSync } from "node:fs";
import type { Interpreter } from "../api/interpreter/interpreter.ts";
import { isQuantized, type TensorInfo } from "../api/model/info.ts";
import { bytesOf } from "../api/tensor/arrays.ts";
import { ARRAY_TYPES, type TypedArray } from "../api/tensor/dtype.ts";
import { isNpy, readNpy } from "../api/tensor/npy.ts";
import { toPlain } from "../api/tensor/plain.ts";
import { countElements, type Dims, sameDims, showShape } from "../api/tensor/shape.ts";
import { Tensor } from "../api/tensor/tensor.ts";
import { fileProblemOf, invalid, messageOf, show, showAll, TenonError } from "../base/error.ts";
import { withSlashes } from "../base/system.ts";
import { type Flag, type FlagValues, UsageError } from "./command.ts";

/** The most that every host reads in one piece. */
const LARGEST_FILE = 2 ** 31 - 1;

export const INPUT_FLAGS: Readonly<Record<string, Flag>> = {
  input: {
    value: "[NAME=]FILE",
    short: "i",
    repeats: true,
    help: "an input, as .npy or raw data; in order if unnamed",
  },
  shape: {
    value: "[NAME=]D,D,…",
    short: "s",
    repeats: true,
    help: "the shape of a dynamic input that has no .npy file, or a new one for a fixed input",
  },
};

/** Reads a repeated NAME=VALUE flag. Entries with no name go to the remaining tensors that need one, in order. */
export function assign(
  infos: readonly TensorInfo[],
  flags: FlagValues,
  flag: string,
  needs = (_: TensorInfo) => true,
): Map<TensorInfo, string> {
  const assigned = new Map<TensorInfo, string>();
  const unnamed: string[] = [];
  const names = showAll(infos.map(({ name }) => name));
  for (const entry of (flags[flag] as string[] | undefined) ?? []) {
    // Names and paths may both contain "=".
    const [info] = infos
      .filter(({ name }) => entry.startsWith(`${name}=`))
      .sort((a, b) => b.name.length - a.name.length);
    if (!info && /^[^/]*=/.test(withSlashes(entry))) throw new UsageError(`--${flag} ${entry} names none of ${names}`);
    if (info && assigned.has(info)) throw new UsageError(`--${flag} gives ${show(info.name)} twice`);
    if (info) assigned.set(info, entry.slice(info.name.length + 1));
    else unnamed.push(entry);
  }
  const remaining = infos.filter((info) => !assigned.has(info) && needs(info));
  if (unnamed.length > remaining.length)
    throw new UsageError(`--${flag} is given more often than it is needed for ${names}`);
  for (const [index, entry] of unnamed.entries()) assigned.set(remaining[index], entry);
  return assigned;
}

function parseShape(text: string): Dims {
  const list = text.replace(/^\s*[[(]|,?\s*[\])]\s*$/g, "").trim();
  if (list === "") return [];
  const dims = list.split(/\s*[,x×]\s*/);
  if (dims.every((dim) => /^\d+$/.test(dim))) return dims.map(Number);
  throw new UsageError(`--shape must be whole numbers such as 1,3,224,224; got "${text}"`);
}

/** A pipe can be read only once, and a command can feed several interpreters. */
const piped = new Map<string, Buffer>();

function readFile(file: string): Buffer {
  try {
    const status = statSync(file);
    const { size } = status;
    if (size > LARGEST_FILE)
      throw new TenonError("LIMIT_EXCEEDED", `${file} has ${size} bytes, and the limit is ${LARGEST_FILE}`);
    const bytes = piped.get(file) ?? readFileSync(file);
    if (!status.isFile()) piped.set(file, bytes);
    return bytes;
  } catch (error) {
    if (error instanceof TenonError) throw error;
    throw invalid(`Cannot read ${file}: ${fileProblemOf(error)}`);
  }
}

/** NumPy saves float64 and int64 unless told otherwise. Floats round; whole numbers must fit. */
function converted(tensor: Tensor, info: TensorInfo, file: string): Tensor {
  const wanted = isQuantized(info) && tensor.dtype.startsWith("float") ? "float32" : info.dtype;
  if (tensor.dtype === wanted) return tensor;
  const values = toPlain(tensor.data, tensor.dtype).map((value) =>
    (typeof value === "bigint" && !wanted.endsWith("int64")) || typeof value === "boolean" ? Number(value) : value,
  );
  try {
    return Tensor.from(values, tensor.shape, { dtype: wanted });
  } catch (error) {
    throw invalid(`Cannot convert ${file} from ${tensor.dtype}: ${messageOf(error)}`);
  }
}

function fromRaw(bytes: Buffer, { name, dtype, shape }: TensorInfo, given: Dims | undefined, file: string): Tensor {
  if (dtype === "string") throw invalid(`${file} is not a .npy file, which the string input ${show(name)} needs`);
  const dims = given ?? shape;
  if (!dims || dims.includes(-1))
    throw new UsageError(`The raw file ${file} has no shape and ${show(name)} is dynamic; add --shape ${name}=D,D,…`);
  const size = countElements(dims) * ARRAY_TYPES[dtype].BYTES_PER_ELEMENT;
  if (bytes.length !== size)
    throw invalid(`${file} has ${bytes.length} bytes, but ${show(name)} as ${dtype} ${showShape(dims)} takes ${size}`);
  const tensor = Tensor.alloc(dtype, dims);
  bytesOf(tensor.data as TypedArray).set(bytes);
  return tensor;
}

function fromFile(file: string, info: TensorInfo, dims: Dims | undefined): Tensor {
  const bytes = readFile(file);
  if (!isNpy(bytes) && !/\.npy$/i.test(file)) return fromRaw(bytes, info, dims, file);
  const tensor = readNpy(bytes, file);
  if (dims && !sameDims(dims, tensor.shape))
    throw new UsageError(`--shape says ${showShape(dims)}, but ${file} has ${showShape(tensor.shape)}`);
  return converted(tensor, info, file);
}

function namedSizesOf(tensors: ReadonlyMap<TensorInfo, Tensor>): Map<string, number> {
  const sizes = new Map<string, number>();
  for (const [{ dimNames }, { shape }] of tensors)
    for (const [axis, size] of shape.entries()) if (dimNames?.[axis]) sizes.set(dimNames[axis], size);
  return sizes;
}

/** Axes that share a name share a size, so one `--shape` serves a model's ids, mask and positions. */
function withSizes(info: TensorInfo, sizes: ReadonlyMap<string, number>): TensorInfo {
  const shape = info.shape?.map((dim, axis) => (dim === -1 ? (sizes.get(info.dimNames?.[axis] ?? "") ?? -1) : dim));
  return { ...info, shape };
}

/** By input; one with a --shape is resized to it. `makeUp` gives the tensor of one that has no file. */
export function readInputs(
  model: Interpreter,
  flags: FlagValues,
  makeUp: (info: TensorInfo, dims: Dims | undefined) => Tensor,
): (Tensor | null)[] {
  const infos = model.inputs;
  const files = assign(infos, flags, "input");
  const shapes = assign(infos, flags, "shape", ({ shape }) => shape?.includes(-1) ?? true);
  const isFed = (info: TensorInfo): boolean => !info.optional || files.has(info);
  const given = new Map<TensorInfo, Tensor>();
  for (const info of infos.filter(isFed)) {
    const [file, shape] = [files.get(info), shapes.get(info)];
    if (info.kind)
      throw new TenonError(
        "UNSUPPORTED",
        `The input ${show(info.name)} is a ${info.kind}, which only a program can give`,
      );
    const dims = shape === undefined ? undefined : parseShape(shape);
    if (dims && info.dtype !== "string") model.resizeInput(info.index, dims);
    if (file !== undefined) given.set(info, fromFile(file, info, dims));
    else if (dims) given.set(info, makeUp(info, dims));
  }
  const sizes = namedSizesOf(given);
  return infos.map((info) => (isFed(info) ? (given.get(info) ?? makeUp(withSizes(info, sizes), undefined)) : null));
}
