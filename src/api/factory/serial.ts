// Tensors as bytes. No release may change the layout, which `serializeTensor` documents.

import { isRecord, required } from "../../base/check.ts";
import { about, invalid, messageOf, show, TenonError } from "../../base/error.ts";
import { checkTensorDescription, type TensorDescription } from "../descriptions/tensor.ts";
import { asBytes, bytesOf, kindOf } from "../tensor/arrays.ts";
import type { TypedArray } from "../tensor/dtype.ts";
import { storedLength } from "../tensor/layout.ts";
import { fillFromPlain } from "../tensor/plain.ts";
import { checkShape, showShape } from "../tensor/shape.ts";
import { contentsOf, type Tensor, tensorOf } from "../tensor/tensor.ts";
import { contentsFor } from "./tensor-types.ts";
import { type DescribedTensor, tensors } from "./tensors.ts";

const MAGIC = "TENONTSR";
const VERSION = 1;
const AT = { version: 8, descriptionSize: 12, dataSize: 16, description: 24 };
const LONGEST_DESCRIPTION = 1 << 20;

function checkDescriptionSize(size: number): void {
  if (size <= LONGEST_DESCRIPTION) return;
  throw new TenonError("LIMIT_EXCEEDED", `A description has at most ${LONGEST_DESCRIPTION} bytes, got ${size}`);
}

function descriptionOf(tensor: Tensor | DescribedTensor): TensorDescription {
  const contents = contentsOf(tensor);
  if (contents && !("description" in tensor))
    return { dtype: contents.dtype, shape: contents.dims, layout: contents.layout };
  if (!isRecord(tensor) || !isRecord((tensor as DescribedTensor).description))
    throw invalid(`serializeTensor takes a Tensor, or what the tensor factory made; got ${show(tensor)}`);
  const description = checkTensorDescription((tensor as DescribedTensor).description, "Its description");
  required(description.type, "Its description's type");
  return description;
}

/**
 * Gives a Tensor, or anything that `tensors` made, as bytes that every later release can read.
 *
 * Version 1 of the format is little-endian:
 *
 * | Offset | Bytes | Field |
 * | --- | --- | --- |
 * | 0 | 8 | `TENONTSR` |
 * | 8 | 4 | The version |
 * | 12 | 4 | The description's length |
 * | 16 | 8 | The data's length |
 * | 24 | | The description as JSON, and then the data. Strings are a JSON array |
 *
 * @throws `INVALID_ARGUMENT` if the value is neither of those.
 * @throws `LIMIT_EXCEEDED` if its description is over 1 MiB.
 * @example
 * ```ts
 * import { Tensor } from "tenon";
 * import { deserializeTensor, serializeTensor } from "tenon/graph";
 *
 * const bytes = serializeTensor(Tensor.from([1, 2], [2]));
 * deserializeTensor(bytes).shape; // [2]
 * ```
 */
export function serializeTensor(tensor: Tensor | DescribedTensor): Uint8Array {
  const description = descriptionOf(tensor);
  const data = contentsOf(tensor)?.data("The tensor") ?? tensor.data;
  const isText = description.dtype === "string" && contentsOf(tensor) && Array.isArray(data);
  if (!isText && !kindOf(data)) throw invalid(`A tensor's data must be a typed array, got ${show(data)}`);
  const other = isText ? (data as unknown[]).findIndex((text) => typeof text !== "string") : -1;
  if (other >= 0) throw invalid(`The string tensor has ${show((data as unknown[])[other])} at index ${other}`);
  const body = isText ? Buffer.from(JSON.stringify(data)) : bytesOf(data as TypedArray);
  const text = Buffer.from(JSON.stringify(description));
  checkDescriptionSize(text.length);
  const bytes = new Uint8Array(AT.description + text.length + body.length);
  const header = Buffer.from(bytes.buffer, 0, AT.description);
  header.write(MAGIC);
  header.writeUInt32LE(VERSION, AT.version);
  header.writeUInt32LE(text.length, AT.descriptionSize);
  header.writeBigUInt64LE(BigInt(body.length), AT.dataSize);
  bytes.set(text, AT.description);
  bytes.set(body, AT.description + text.length);
  return bytes;
}

function parseJson(bytes: Uint8Array, what: string): unknown {
  try {
    return JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(bytes));
  } catch (error) {
    throw invalid(`its ${what} cannot be read: ${messageOf(error)}`);
  }
}

function split(bytes: Uint8Array): [description: unknown, body: Uint8Array] {
  const header = Buffer.from(bytes.subarray(0, AT.description));
  if (header.length < AT.description || header.toString("latin1", 0, MAGIC.length) !== MAGIC)
    throw invalid(`it does not start with a header of ${AT.description} bytes and ${show(MAGIC)}`);
  const version = header.readUInt32LE(AT.version);
  if (version !== VERSION)
    throw new TenonError("UNSUPPORTED", `it is in version ${version} of the format, which needs a newer Tenon`);
  const end = AT.description + header.readUInt32LE(AT.descriptionSize);
  const size = BigInt(end) + header.readBigUInt64LE(AT.dataSize);
  if (size !== BigInt(bytes.length)) throw invalid(`it has ${bytes.length} bytes, and should have ${size}`);
  checkDescriptionSize(end - AT.description);
  return [parseJson(bytes.subarray(AT.description, end), "description"), bytes.subarray(end)];
}

function restore(description: TensorDescription, body: Uint8Array): Tensor | DescribedTensor {
  const { type, dtype, shape, layout } = description;
  if (type && dtype !== "string") return tensors.create(description, { buffer: body, own: true });
  const dims = checkShape(required(shape, "its shape"));
  if (dtype !== "string")
    return tensorOf(contentsFor(description, required(dtype, "its dtype"), dims, { bytes: body, own: true }));
  const strings = parseJson(body, "strings");
  if (!Array.isArray(strings) || strings.length !== storedLength(dims, layout))
    throw invalid(`its strings do not fill the shape ${showShape(dims)}`);
  const tensor = type
    ? tensors.create(description)
    : tensorOf(contentsFor(description, dtype, dims, { bytes: undefined, own: true }));
  fillFromPlain(tensor.data, dtype, strings, "The tensor");
  return tensor;
}

/**
 * Reads what `serializeTensor` wrote. The tensor has its own aligned copy of the data.
 *
 * @throws `INVALID_ARGUMENT` if the bytes are damaged, or are of a type of your own that is not registered.
 * @throws `UNSUPPORTED` if they are in a later version of the format.
 * @throws `LIMIT_EXCEEDED` if the description or the tensor is too large.
 * @example
 * ```ts
 * import { readFileSync } from "node:fs";
 * import { deserializeTensor } from "tenon/graph";
 *
 * const { dtype, shape, data } = deserializeTensor(readFileSync("features.bin"));
 * ```
 */
export function deserializeTensor<T extends Tensor | DescribedTensor = Tensor>(
  bytes: Uint8Array | ArrayBuffer,
): NoInfer<T> {
  const view = asBytes(bytes);
  if (!view) throw invalid(`deserializeTensor takes a Uint8Array or an ArrayBuffer, got ${show(bytes)}`);
  try {
    const [description, body] = split(view);
    return restore(checkTensorDescription(description, "its description"), body) as T;
  } catch (error) {
    throw about("Cannot read the serialised tensor", error);
  }
}
