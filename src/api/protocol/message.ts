// The body of an inference request or response: JSON, followed by the bytes of the tensors that are binary.
import { isRecord } from "../../base/check.ts";
import { invalid, show, TenonError } from "../../base/error.ts";
import type { DType, TensorData } from "../tensor/dtype.ts";
import { checkShape, checkSize, countElements, type Dims, showShape } from "../tensor/shape.ts";
import { MAX_VALUES, parseJson, tooManyValues } from "./json.ts";
import { DATATYPES, dtypeOf, elementSize, fromBinary, fromJson, toBinary, toJson } from "./values.ts";

/** The header that says where the JSON ends. */
export const JSON_LENGTH = "inference-header-content-length";
export const BINARY_EXTENSION = "binary_tensor_data";

export type Fields = Readonly<Record<string, unknown>>;
type List = "inputs" | "outputs";

export interface NamedTensor {
  readonly name: string;
  readonly dtype: DType;
  readonly dims: Dims;
  readonly data: TensorData;
}

export interface Encoded {
  readonly body: string | Uint8Array<ArrayBuffer>;
  readonly headers: Record<string, string>;
}

const NO_FIELDS: Fields = {};
const encoder = new TextEncoder();

const labelOf = (list: List, name: string): string => `${list === "inputs" ? "Input" : "Output"} ${show(name)}`;

/** Python's clients write null for what they leave out. */
export function parametersOf({ parameters }: Fields, what: string): Fields {
  if (parameters === undefined || parameters === null) return NO_FIELDS;
  if (isRecord(parameters)) return parameters;
  throw invalid(`${what} must have an object in "parameters", got ${show(parameters)}`);
}

/** Gives the entries of "inputs" or "outputs", each of which must have a name of its own. */
export function entriesOf(fields: Fields, list: List): (Fields & { name: string })[] {
  const entries = fields[list];
  if (!Array.isArray(entries)) throw invalid(`"${list}" must be an array, got ${show(entries)}`);
  const names = new Set<string>();
  for (const entry of entries) {
    if (!isRecord(entry) || typeof entry.name !== "string")
      throw invalid(`Each of "${list}" must be an object with a name, but the one at index ${names.size} is not`);
    if (names.has(entry.name)) throw invalid(`${labelOf(list, entry.name)} is given twice`);
    names.add(entry.name);
  }
  return entries;
}

function readType({ datatype, shape }: Fields, what: string, maxBytes: number): { dtype: DType; dims: Dims } {
  const dtype = dtypeOf(datatype);
  if (!dtype)
    throw invalid(`${what} needs a datatype among ${Object.values(DATATYPES).join(", ")}, got ${show(datatype)}`);
  const dims = checkShape(shape, `${what}'s shape`);
  const count = countElements(dims);
  const size = count * elementSize(dtype);
  if (!(size <= maxBytes))
    throw new TenonError(
      "LIMIT_EXCEEDED",
      `${what} is ${datatype} ${showShape(dims)}, which takes ${size} bytes, and the limit is ${maxBytes}`,
    );
  checkSize(dtype, count, dims);
  return { dtype, dims };
}

function jsonLengthOf(header: string | null, bodyLength: number): number {
  if (header === null) return bodyLength;
  const length = /^\d+$/.test(header) ? Number(header) : 0;
  if (length > 0 && length <= bodyLength) return length;
  throw invalid(
    `Inference-Header-Content-Length must be from 1 to the body's ${bodyLength} bytes, got ${show(header)}`,
  );
}

/** The tensors may be views of `body`. */
export function readMessage(
  body: Uint8Array,
  header: string | null,
  list: List,
  maxTensorBytes: number,
): { fields: Fields; tensors: NamedTensor[] } {
  let at = jsonLengthOf(header, body.length);
  const fields = parseJson(body.subarray(0, at));
  if (!isRecord(fields)) throw invalid(`The body must be an object with "${list}", got ${show(fields)}`);
  const tensors = entriesOf(fields, list).map((entry) => {
    const { name, data } = entry;
    const what = labelOf(list, name);
    const { dtype, dims } = readType(entry, what, maxTensorBytes);
    const size = parametersOf(entry, what).binary_data_size ?? undefined;
    if (size === undefined) return { name, dtype, dims, data: fromJson(data, dtype, dims, what) };
    if (data !== undefined && data !== null) throw invalid(`${what} has both data and a binary_data_size`);
    if (typeof size !== "number" || !Number.isInteger(size) || size < 0 || size > body.length - at)
      throw invalid(`${what} has a binary_data_size of ${show(size)}, but ${body.length - at} bytes are left`);
    if (size > maxTensorBytes)
      throw new TenonError("LIMIT_EXCEEDED", `${what} takes ${size} bytes, and the limit is ${maxTensorBytes}`);
    return { name, dtype, dims, data: fromBinary(body.subarray(at, (at += size)), dtype, dims, what) };
  });
  if (at < body.length) throw invalid(`The body ends in ${body.length - at} bytes that no binary_data_size claims`);
  return { fields, tensors };
}

/** The result shares no memory with the tensors. */
export function writeMessage(
  fields: Fields,
  list: List,
  tensors: readonly NamedTensor[],
  isBinary: (name: string) => boolean,
): Encoded {
  const parts: Uint8Array[] = [];
  let values = 0;
  const entries = tensors.map(({ name, dtype, dims, data }) => {
    const what = labelOf(list, name);
    const start = `{"name":${JSON.stringify(name)},"datatype":"${DATATYPES[dtype]}","shape":[${dims.join()}]`;
    if (isBinary(name)) {
      const bytes = toBinary(data, dtype, what);
      parts.push(bytes);
      return `${start},"parameters":{"binary_data_size":${bytes.length}}}`;
    }
    if ((values += data.length) > MAX_VALUES) throw tooManyValues();
    return `${start},"data":${toJson(data, dtype, what)}}`;
  });
  const others = JSON.stringify(fields).slice(1, -1);
  const json = `{${others}${others && ","}"${list}":[${entries.join()}]}`;
  if (parts.length === 0) return { body: json, headers: { "content-type": "application/json" } };

  // Spaces align the first tensor, which saves its reader a copy.
  const head = encoder.encode(json);
  const padding = new Uint8Array(-head.length & 7).fill(0x20);
  return {
    body: concatenate([head, padding, ...parts]),
    headers: { "content-type": "application/octet-stream", [JSON_LENGTH]: `${head.length + padding.length}` },
  };
}

export function concatenate(parts: readonly Uint8Array[]): Uint8Array<ArrayBuffer> {
  const whole = new Uint8Array(parts.reduce((total, part) => total + part.length, 0));
  let at = 0;
  for (const part of parts) {
    whole.set(part, at);
    at += part.length;
  }
  return whole;
}
