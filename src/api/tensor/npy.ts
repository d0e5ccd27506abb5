// NumPy's .npy files, versions 1 to 3.
import { invalid, show, TenonError } from "../../base/error.ts";
import { bytesOf } from "./arrays.ts";
import { ARRAY_TYPES, type DType, type TypedArray } from "./dtype.ts";
import { checkShape, checkSize, countElements, type Dims, showShape } from "./shape.ts";
import { Tensor } from "./tensor.ts";

const MAGIC = "\x93NUMPY";
const LONGEST_HEADER = 65536;

const CODES: Readonly<Partial<Record<DType, string>>> = {
  float16: "f2",
  float32: "f4",
  float64: "f8",
  int8: "i1",
  int16: "i2",
  int32: "i4",
  int64: "i8",
  uint8: "u1",
  uint16: "u2",
  uint32: "u4",
  uint64: "u8",
  bool: "b1",
};

interface Header {
  readonly dtype: DType;
  /** "U" and "S" are text of four bytes and of one to a character. */
  readonly code: string;
  readonly itemSize: number;
  readonly bigEndian: boolean;
  readonly columnMajor: boolean;
  readonly dims: Dims;
  readonly dataStart: number;
}

function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}

export function isNpy(bytes: Uint8Array): boolean {
  return asBuffer(bytes).toString("latin1", 0, MAGIC.length) === MAGIC;
}

function readHeader(file: Buffer, label: string): Header {
  if (!isNpy(file) || file.length < 12) throw invalid(`${label} is not a .npy file`);
  if (file[6] < 1 || file[6] > 3)
    throw new TenonError("UNSUPPORTED", `${label} is a .npy file of version ${file[6]}; 1 to 3 are read`);
  const [start, length] = file[6] === 1 ? [10, file.readUInt16LE(8)] : [12, file.readUInt32LE(8)];
  if (length > LONGEST_HEADER)
    throw new TenonError("LIMIT_EXCEEDED", `${label} has a header of ${length} bytes; the limit is ${LONGEST_HEADER}`);
  if (start + length > file.length) throw invalid(`${label} is truncated inside its header`);
  const text = file
    .toString("latin1", start, start + length)
    .replaceAll('"', "'")
    .replace(/\s/g, "");

  const descr = /'descr':'([^']*)'/.exec(text)?.[1];
  const order = /'fortran_order':(True|False)/.exec(text)?.[1];
  const shape = /'shape':\(([\dL,]*)\)/.exec(text)?.[1];
  if (!order || shape === undefined) throw invalid(`${label} has a damaged header: ${show(text)}`);
  const [, endian, code, size] = /^([<>|=]?)([a-zA-Z])(\d+)$/.exec(descr ?? "") ?? [];
  const dtype =
    code === "U" || code === "S"
      ? "string"
      : (Object.keys(CODES) as DType[]).find((name) => CODES[name] === code + size);
  // Text of no width would make millions of strings of a header alone. NumPy gives empty strings a width of 1.
  if (!dtype || Number(size) === 0)
    throw new TenonError(
      "UNSUPPORTED",
      `${label} holds ${descr ? show(descr) : "records"}; numbers, booleans and text are read`,
    );
  const dims = checkShape(
    shape
      .split(",")
      .filter(Boolean)
      .map((dim) => Number.parseInt(dim, 10)),
    `The shape in ${label}`,
  );
  const itemSize = Number(size) * (code === "U" ? 4 : 1);
  return {
    dtype,
    code,
    itemSize,
    bigEndian: endian === ">",
    columnMajor: order === "True",
    dims,
    dataStart: start + length,
  };
}

function toRowMajor(body: Buffer, { dims, itemSize }: Header): Buffer {
  const rows = Buffer.alloc(body.length);
  for (let item = 0, count = countElements(dims); item < count; item++) {
    let source = 0;
    for (let axis = dims.length - 1, rest = item; axis >= 0; rest = Math.floor(rest / dims[axis--])) {
      source = source * dims[axis] + (rest % dims[axis]);
    }
    body.copy(rows, item * itemSize, source * itemSize, (source + 1) * itemSize);
  }
  return rows;
}

function toLittleEndian(body: Buffer, unit: number): Buffer {
  const copy = Buffer.from(body);
  return unit === 2 ? copy.swap16() : unit === 4 ? copy.swap32() : unit === 8 ? copy.swap64() : copy;
}

function readText(item: Buffer, code: string, label: string): string {
  let end = item.length;
  while (end > 0 && item[end - 1] === 0) end--;
  try {
    if (code === "S") return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(item.subarray(0, end));
    return Array.from({ length: Math.ceil(end / 4) }, (_, at) => String.fromCodePoint(item.readUInt32LE(at * 4))).join(
      "",
    );
  } catch {
    throw invalid(`${label} holds bytes that are not text`);
  }
}

/** `label` names the file in messages. */
export function readNpy(bytes: Uint8Array, label: string): Tensor {
  const header = readHeader(asBuffer(bytes), label);
  const { dtype, dims, itemSize, code } = header;
  const count = countElements(dims);
  checkSize(dtype, count, dims);
  let body = asBuffer(bytes).subarray(header.dataStart);
  if (body.length !== count * itemSize) {
    throw invalid(
      `${label} should have ${count * itemSize} bytes of ${dtype} data for ${showShape(dims)}, but has ${body.length}`,
    );
  }
  if (header.columnMajor) body = toRowMajor(body, header);
  if (header.bigEndian && code !== "S") body = toLittleEndian(body, code === "U" ? 4 : itemSize);

  const tensor = Tensor.alloc(dtype, dims);
  if (dtype !== "string") bytesOf(tensor.data as TypedArray).set(body);
  else
    for (let item = 0; item < count; item++)
      tensor.data[item] = readText(body.subarray(item * itemSize, (item + 1) * itemSize), code, label);
  return tensor;
}

function encodeBody({ dtype, data }: Tensor): [descr: string, body: Uint8Array] {
  if (dtype === "string") {
    const texts = (data as string[]).map((text) => Array.from(text, (character) => character.codePointAt(0) as number));
    const width = texts.reduce((widest, text) => Math.max(widest, text.length), 1);
    checkSize("uint32", texts.length * width, [texts.length, width]);
    const body = new Uint32Array(texts.length * width);
    for (const [index, text] of texts.entries()) body.set(text, index * width);
    return [`<U${width}`, bytesOf(body)];
  }
  // NumPy has no bfloat16, and float32 holds each value exactly.
  if (dtype === "bfloat16") return ["<f4", bytesOf(Uint32Array.from(data as Uint16Array, (bits) => bits << 16))];
  return [(ARRAY_TYPES[dtype].BYTES_PER_ELEMENT === 1 ? "|" : "<") + CODES[dtype], bytesOf(data as TypedArray)];
}

export function writeNpy(tensor: Tensor): Uint8Array {
  const { shape } = tensor;
  const [descr, body] = encodeBody(tensor.layout === "NC4HW4" ? tensor.toLayout("NCHW") : tensor);
  const fields = `{'descr': '${descr}', 'fortran_order': False, 'shape': (${shape.join(", ")}${shape.length === 1 ? "," : ""}), }`;
  const size = Math.ceil((10 + fields.length + 1) / 64) * 64;
  const header = Buffer.from(`${`${MAGIC}\x01\0\0\0${fields}`.padEnd(size - 1)}\n`, "latin1");
  header.writeUInt16LE(size - 10, 8);
  return Buffer.concat([header, body]);
}
