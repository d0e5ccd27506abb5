// Strings, sequences, maps and optional values, to and from the packed form that shim/packed.h describes.
// Every platform that Tenon runs on is little-endian.
import { LONGEST_LIST, lengthOfList } from "../../base/check.ts";
import { invalid, show, TenonError } from "../../base/error.ts";
import { MAP, MAX_RANK, NOTHING, SEQUENCE, TENSOR } from "../../ffi/abi.ts";
import { bytesOf } from "./arrays.ts";
import { Contents } from "./contents.ts";
import { ARRAY_TYPES, DTYPES, type DType, type TypedArray } from "./dtype.ts";
import { fillFromPlain, type Scalar, toPlain } from "./plain.ts";
import { countElements, MAX_TENSOR_BYTES } from "./shape.ts";
import { contentsOf, type Tensor, tensorOf } from "./tensor.ts";

/**
 * Anything that a model takes or gives. Most values are Tensors. A sequence is an array of Tensors or of Maps, a map
 * has strings or bigints as its keys, and an absent optional value is null.
 */
export type Value = Tensor | readonly Value[] | ReadonlyMap<bigint | string, Scalar> | null;

/** These are the types of the innermost values, and of the keys of any maps. */
interface InnerTypes {
  readonly dtype: DType;
  readonly keyDtype?: DType;
}

const DEEPEST_NESTING = 8;

export function isMap(value: unknown): value is ReadonlyMap<unknown, unknown> {
  const isTagged = Object.prototype.toString.call(value) === "[object Map]";
  return isTagged && typeof (value as Iterable<unknown>)[Symbol.iterator] === "function";
}

function paddingAfter(size: number): number {
  return -size & 7;
}

function createBytes(size: number, what: string): Uint8Array {
  if (size <= MAX_TENSOR_BYTES) return new Uint8Array(size);
  throw new TenonError("LIMIT_EXCEEDED", `${what} takes ${size} bytes, and the limit is ${MAX_TENSOR_BYTES}`);
}

function utf8Length(text: string): number {
  let length = text.length;
  for (let at = 0; at < text.length; at++) {
    const unit = text.charCodeAt(at);
    if (unit >= 0x80) length += unit < 0x800 || (unit & 0xf800) === 0xd800 ? 1 : 2;
  }
  return length;
}

/** Each is four bytes of length and then its UTF-8, as in the Open Inference Protocol too. */
export function packStrings(source: readonly unknown[], count: number, what: string): Uint8Array {
  const strings: string[] = [];
  let size = 0;
  for (let index = 0; index < count; index++) {
    const text = source[index];
    if (typeof text !== "string") throw invalid(`${what} takes strings, got ${show(text)} at index ${index}`);
    if (!text.isWellFormed())
      throw invalid(`${what} has half of a surrogate pair at index ${index}, which UTF-8 cannot hold`);
    strings.push(text);
    size += 4 + utf8Length(text);
  }
  const bytes = createBytes(size, what);
  const view = new DataView(bytes.buffer);
  const encoder = new TextEncoder();
  let at = 0;
  for (const text of strings) {
    const { written } = encoder.encodeInto(text, bytes.subarray(at + 4));
    view.setUint32(at, written, true);
    at += 4 + written;
  }
  return bytes;
}

function header(kind: number, count: number): Uint8Array {
  return bytesOf(Uint32Array.of(kind, count));
}

function packTensor(contents: Contents, what: string, parts: Uint8Array[]): void {
  const { dtype, dims, length } =
    contents.layout === "NC4HW4" ? (contents = contents.toLayout("NCHW", what)) : contents;
  const data = contents.data(what);
  const body = dtype === "string" ? packStrings(data as string[], length, what) : bytesOf(data as TypedArray).slice();
  const fields = BigInt64Array.from([...dims, DTYPES.indexOf(dtype), body.length], BigInt);
  parts.push(header(TENSOR, dims.length), bytesOf(fields), body, new Uint8Array(paddingAfter(body.length)));
}

function listOf(values: unknown[], dtype: DType, what: string): Contents {
  const contents = Contents.allocate(dtype, [values.length], undefined, false);
  fillFromPlain(contents.data(what), dtype, values, what);
  return contents;
}

function packValue(value: unknown, types: InnerTypes, what: string, depth: number, parts: Uint8Array[]): void {
  const { dtype, keyDtype } = types;
  const contents = value instanceof Contents ? value : contentsOf(value);
  if (contents) {
    if (contents.dtype !== dtype) throw invalid(`${what} holds ${dtype} values, got a ${contents.dtype} tensor`);
    packTensor(contents.withCleanBools(what), what, parts);
  } else if (keyDtype && isMap(value)) {
    parts.push(header(MAP, 2));
    const map = new Map(value);
    packTensor(listOf([...map.keys()], keyDtype, `${what}: a key`), what, parts);
    packTensor(listOf([...map.values()], dtype, what), what, parts);
  } else if (Array.isArray(value) && depth < DEEPEST_NESTING) {
    const count = lengthOfList(value, what, LONGEST_LIST);
    parts.push(header(SEQUENCE, count));
    for (let index = 0; index < count; index++) packValue(value[index], types, what, depth + 1, parts);
  } else {
    throw invalid(`${what} takes ${keyDtype ? "Maps" : "Tensors"}, got ${show(value)}`);
  }
}

export function pack(value: unknown, types: InnerTypes, what: string): Uint8Array {
  const parts: Uint8Array[] = [];
  packValue(value, types, what, 0, parts);
  const bytes = createBytes(
    parts.reduce((total, part) => total + part.length, 0),
    what,
  );
  let at = 0;
  for (const part of parts) {
    bytes.set(part, at);
    at += part.length;
  }
  return bytes;
}

/** Fills all of `strings`, which must use up `body`. */
export function unpackStrings(body: Uint8Array, strings: string[], what: string): void {
  const view = new DataView(body.buffer, body.byteOffset, body.length);
  const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
  let at = 0;
  for (let index = 0; index < strings.length; index++) {
    const end = at + 4 + (at + 4 <= body.length ? view.getUint32(at, true) : 0);
    if (end > body.length) throw invalid(`${what} ends inside the string at index ${index}`);
    try {
      strings[index] = decoder.decode(body.subarray(at + 4, end));
    } catch (cause) {
      throw new TenonError("UNSUPPORTED", `${what} has bytes that are not UTF-8 text at index ${index}`, { cause });
    }
    at = end;
  }
  if (at < body.length) throw invalid(`${what} has ${body.length - at} bytes after its ${strings.length} strings`);
}

/** The result shares no memory with `bytes`, which a service can have damaged. */
export function unpack(bytes: Uint8Array, what: string): Value {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  let at = 0;
  function check(isSound: boolean): void {
    if (!isSound) throw new TenonError("BACKEND_FAILED", `${what} came from its backend damaged, at byte ${at}`);
  }
  function advance(size: number): number {
    check(size >= 0 && size <= bytes.length - at);
    return (at += size) - size;
  }
  const readWide = (): number => Number(view.getBigInt64(advance(8), true));

  function readTensor(rank: number): Tensor {
    check(rank <= MAX_RANK);
    const dims = Array.from({ length: rank }, readWide);
    const [dtype, size, count] = [DTYPES[readWide()], readWide(), countElements(dims)];
    check(dtype !== undefined && dims.every((dim) => dim >= 0 && Number.isSafeInteger(dim)));
    check(dtype === "string" ? size >= 4 * count : size === count * ARRAY_TYPES[dtype].BYTES_PER_ELEMENT);
    const body = bytes.subarray(advance(size), at);
    at += paddingAfter(size);
    const contents = Contents.allocate(dtype, dims, undefined, false);
    if (contents.dtype === "string") unpackStrings(body, contents.data(what) as string[], what);
    else bytesOf(contents.data(what) as TypedArray).set(body);
    return tensorOf(contents);
  }

  function readValue(depth: number): Value {
    const kind = view.getUint32(advance(4), true);
    const count = view.getUint32(advance(4), true);
    if (kind === NOTHING) return null;
    if (kind === TENSOR) return readTensor(count);
    check(depth <= DEEPEST_NESTING && count <= (bytes.length - at) / 8);
    const items = Array.from({ length: count }, () => readValue(depth + 1));
    if (kind === SEQUENCE) return items;
    check(kind === MAP && count === 2 && items.every((item) => contentsOf(item)));
    const [keys, values] = (items as Tensor[]).map((tensor) => toPlain(tensor.data, tensor.dtype));
    return new Map(keys.map((key, index) => [key as bigint | string, values[index]]));
  }

  return readValue(0);
}
