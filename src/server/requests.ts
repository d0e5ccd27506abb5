// Reads an inference request from its body, in each of its forms: short, long, and raw.
import type { ManagedModel } from "../api/manager/manager.ts";
import { isQuantized } from "../api/model/info.ts";
import { parseJson } from "../api/protocol/json.ts";
import {
  concatenate,
  entriesOf,
  type Fields,
  type NamedTensor,
  parametersOf,
  readMessage,
} from "../api/protocol/message.ts";
import { DATATYPES, dtypeOf, elementSize, fromBinary, fromJson } from "../api/protocol/values.ts";
import { bytesOf } from "../api/tensor/arrays.ts";
import { ARRAY_TYPES, type DType, type TensorData, type TypedArray } from "../api/tensor/dtype.ts";
import { checkShape, countElements, type Dims, showShape } from "../api/tensor/shape.ts";
import { isRecord } from "../base/check.ts";
import { invalid, show, TenonError } from "../base/error.ts";
import { checkUnread, JSON_PIECE, type LongArray, splitJson } from "./long-json.ts";
import { nextTurn } from "./slices.ts";

export interface InferenceRequest {
  readonly fields: Fields;
  /** They may be views of the body. */
  readonly tensors: readonly NamedTensor[];
}

export interface Reading {
  readonly maxTensorBytes: number;
  readonly signal: AbortSignal;
  /** Is called before so many more bytes are allocated, and throws if they may not be. */
  reserve(bytes: number): void;
}

/** Strings are converted one by one, so only their number bounds the time that they take. */
const MAX_STRINGS = 2 ** 16;

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

const labelOf = (name: string): string => `Input ${show(name)}`;

function checkTensorBytes(what: string, size: number, limit: number): void {
  if (!(size <= limit))
    throw new TenonError("LIMIT_EXCEEDED", `${what} takes ${size} bytes, and the limit is ${limit}`);
}

function checkStringCount(entries: readonly Fields[]): void {
  const shapes = entries.filter(({ datatype }) => datatype === DATATYPES.string).map(({ shape }) => checkShape(shape));
  const count = shapes.reduce((total, dims) => total + countElements(dims), 0);
  if (count > MAX_STRINGS)
    throw new TenonError("LIMIT_EXCEEDED", `The request has ${count} strings, and the limit is ${MAX_STRINGS}`);
}

/** As for a short array, each level of nesting must be one of the shape's axes, or several in a row. */
function checkNesting({ lengths, isRegular }: LongArray, dims: Dims, what: string): void {
  const runningCounts = (axes: Dims) => axes.map((_, axis) => countElements(axes.slice(0, axis + 1)));
  const splits = [1, ...runningCounts(dims)];
  if (!isRegular || runningCounts(lengths.slice(0, -1)).some((count) => !splits.includes(count)))
    throw invalid(`${what} has data that is nested otherwise than its shape ${showShape(dims)}`);
}

async function readLongArray(
  json: Uint8Array,
  array: LongArray,
  { name, dtype, dims }: Omit<NamedTensor, "data">,
  reading: Reading,
): Promise<TensorData> {
  const [what, count] = [labelOf(name), countElements(dims)];
  const checkCount = (got: number): void => {
    if (got !== count)
      throw invalid(`${what} has the shape ${showShape(dims)}, which holds ${count} values, got ${got}`);
  };
  checkNesting(array, dims, what);
  checkCount(countElements(array.lengths));
  reading.reserve(count * elementSize(dtype));
  const data = (dtype === "string" ? [] : new ARRAY_TYPES[dtype](count)) as TensorData;
  let filled = 0;
  for (const values of array.pieces(json)) {
    const part = fromJson(values, dtype, [values.length], filled > 0 ? `${what}, from index ${filled} on,` : what);
    if (filled + part.length > count) checkCount(filled + part.length);
    if (Array.isArray(data)) for (const text of part as string[]) data.push(text);
    else bytesOf(data as TypedArray).set(bytesOf(part as TypedArray), filled * elementSize(dtype));
    filled += part.length;
    await nextTurn();
    if (reading.signal.aborted) throw reading.signal.reason;
  }
  checkCount(filled);
  return data;
}

async function readLongRequest(json: Uint8Array, binary: Uint8Array, reading: Reading): Promise<InferenceRequest> {
  const { rest: fields, arrays } = await splitJson(json);
  if (!isRecord(fields)) throw invalid(`The body must be an object with "inputs", got ${show(fields)}`);
  const entries = entriesOf(fields, "inputs");
  checkStringCount(entries);
  const tensors: NamedTensor[] = [];
  const others: Fields[] = [];
  for (const entry of entries) {
    const { name, data, datatype, shape } = entry;
    const [what, dtype] = [labelOf(name), dtypeOf(datatype)];
    if (!dtype || data === undefined || data === null) {
      others.push(entry);
      continue;
    }
    if ((parametersOf(entry, what).binary_data_size ?? null) !== null)
      throw invalid(`${what} has both data and a binary_data_size`);
    const [dims, array] = [checkShape(shape, `${what}'s shape`), arrays.get(data)];
    checkTensorBytes(what, countElements(dims) * elementSize(dtype), reading.maxTensorBytes);
    const values = array
      ? await readLongArray(json, array, { name, dtype, dims }, reading)
      : fromJson(data, dtype, dims, what);
    arrays.delete(data);
    tensors.push({ name, dtype, dims, data: values });
  }
  // The other inputs are binary, or wrong. They are read as a short request of their own.
  const head = encoder.encode(JSON.stringify({ inputs: others }));
  reading.reserve(binary.length);
  const short = readMessage(concatenate([head, binary]), `${head.length}`, "inputs", reading.maxTensorBytes);
  checkUnread(json, [...arrays.values()]);
  return { fields, tensors: [...tensors, ...short.tensors] };
}

/** `header` says where the JSON ends. Only a long JSON part gives a promise. */
export function readRequest(
  body: Uint8Array,
  header: string | null,
  reading: Reading,
): InferenceRequest | Promise<InferenceRequest> {
  const length = header === null ? body.length : /^\d+$/.test(header) ? Number(header) : 0;
  const isInside = length > 0 && length <= body.length;
  if (isInside && length > JSON_PIECE) return readLongRequest(body.subarray(0, length), body.subarray(length), reading);
  if (isInside && body.length > MAX_STRINGS * elementSize("string")) {
    const fields = parseJson(body.subarray(0, length));
    if (isRecord(fields)) checkStringCount(entriesOf(fields, "inputs"));
  }
  return readMessage(body, header, "inputs", reading.maxTensorBytes);
}

/** Fills the one open axis from the number of values. An open first axis beside that is a batch of one. */
function fitShape(shape: Dims, dtype: DType, byteLength: number, what: string): Dims {
  const isOpen = (dim: number) => dim === -1;
  const dims = shape.filter(isOpen).length > 1 && isOpen(shape[0]) ? shape.with(0, 1) : shape;
  const refuse = (problem: string) => invalid(`${what} is ${DATATYPES[dtype]} ${showShape(shape)}, ${problem}`);
  if (dims.filter(isOpen).length > 1) throw refuse("whose open axes a raw request cannot tell; send its shape in JSON");
  if (!dims.some(isOpen)) return dims;
  const step = -countElements(dims) * elementSize(dtype);
  if (byteLength % step !== 0) throw refuse(`which takes a multiple of ${step} bytes, got ${byteLength}`);
  return dims.with(dims.indexOf(-1), byteLength / step);
}

function decodeString(body: Uint8Array, what: string): string {
  try {
    return decoder.decode(body);
  } catch {
    throw invalid(`${what} takes text, and the body is not UTF-8`);
  }
}

/** A raw request has no JSON: its body is the data of the model's only input, and every output is binary. */
export function readRawRequest(body: Uint8Array, model: ManagedModel, maxTensorBytes: number): InferenceRequest {
  const inputs = model.inputs.length === 1 ? model.inputs : model.inputs.filter(({ optional }) => !optional);
  if (inputs.length !== 1)
    throw invalid(`A raw request feeds one input, and model ${show(model.name)} has ${model.inputs.length}`);
  const [{ name, shape, dtype: stored }] = inputs;
  const [what, dtype] = [labelOf(name), isQuantized(inputs[0]) ? "float32" : stored];
  if (!shape) throw invalid(`${what} has no known shape, which a raw request needs; declare one, or send it in JSON`);
  checkTensorBytes(what, body.length, maxTensorBytes);
  const fields = { parameters: { binary_data_output: true } };
  if (dtype === "string")
    return { fields, tensors: [{ name, dtype, dims: shape.map(() => 1), data: [decodeString(body, what)] }] };
  const dims = fitShape(model.maxBatch > 1 ? shape.with(0, -1) : shape, dtype, body.length, what);
  return { fields, tensors: [{ name, dtype, dims, data: fromBinary(body, dtype, dims, what) }] };
}
