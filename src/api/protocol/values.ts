// A tensor's elements, to and from the protocol's two forms: a JSON array, and little-endian bytes.
import { invalid, show } from "../../base/error.ts";
import { bytesOf } from "../tensor/arrays.ts";
import { ARRAY_TYPES, DTYPES, type DType, type TensorData, type TypedArray } from "../tensor/dtype.ts";
import { packStrings, unpackStrings } from "../tensor/packed.ts";
import { fillFromPlain, toPlain } from "../tensor/plain.ts";
import { countElements, type Dims, showShape } from "../tensor/shape.ts";

export const DATATYPES: Readonly<Record<DType, string>> = {
  float32: "FP32",
  float64: "FP64",
  float16: "FP16",
  bfloat16: "BF16",
  int8: "INT8",
  int16: "INT16",
  int32: "INT32",
  int64: "INT64",
  uint8: "UINT8",
  uint16: "UINT16",
  uint32: "UINT32",
  uint64: "UINT64",
  bool: "BOOL",
  string: "BYTES",
};

export function dtypeOf(datatype: unknown): DType | undefined {
  return DTYPES.find((dtype) => DATATYPES[dtype] === datatype);
}

/** For a string, the least that it takes as binary data. */
export function elementSize(dtype: DType): number {
  return dtype === "string" ? 4 : ARRAY_TYPES[dtype].BYTES_PER_ELEMENT;
}

function createData(dtype: DType, count: number): TensorData {
  return (dtype === "string" ? new Array(count).fill("") : new ARRAY_TYPES[dtype](count)) as TensorData;
}

/** Each level of nesting must be one of the shape's axes, or several in a row, so that a transposed array is refused. */
function flatten(data: unknown[], dims: Dims, what: string): unknown[] {
  const splits = dims.map((_, axis) => countElements(dims.slice(0, axis + 1)));
  let level = data;
  while (Array.isArray(level[0])) {
    const { length } = level[0];
    const isRegular = level.every((row) => Array.isArray(row) && row.length === length);
    if (!isRegular || !(level.length === 1 || splits.includes(level.length)))
      throw invalid(`${what} has data that is nested otherwise than its shape ${showShape(dims)}`);
    const next: unknown[] = [];
    for (const row of level as unknown[][]) for (const value of row) next.push(value);
    level = next;
  }
  return level;
}

/** Turns the strings that stand for numbers back, in place. Python's servers write NaN as null. */
function revive(values: unknown[], dtype: DType): void {
  const [isFloat, isWide] = [dtype.includes("float"), dtype.endsWith("int64")];
  if (!isFloat && !isWide) return;
  for (let index = 0; index < values.length; index++) {
    const value = values[index];
    if (value === null && isFloat) values[index] = Number.NaN;
    else if (typeof value !== "string") continue;
    else if (isFloat && /^(NaN|-?Infinity|-?\d{16,400})$/.test(value)) values[index] = Number(value);
    else if (isWide && /^-?\d{1,20}$/.test(value)) values[index] = BigInt(value);
  }
}

/** Nothing is allocated for values that are not there. */
export function fromJson(data: unknown, dtype: DType, dims: Dims, what: string): TensorData {
  const count = countElements(dims);
  if (!Array.isArray(data) && (count !== 1 || typeof data === "object" || data === undefined))
    throw invalid(`${what} needs an array in "data", or a binary_data_size, got ${show(data)}`);
  const values = Array.isArray(data) ? flatten(data, dims, what) : [data];
  if (values.length !== count)
    throw invalid(`${what} has the shape ${showShape(dims)}, which holds ${count} values, got ${values.length}`);
  revive(values, dtype);
  const filled = createData(dtype, count);
  fillFromPlain(filled, dtype, values, what);
  return filled;
}

/** Numbers are a view of `bytes` where they happen to be aligned. */
export function fromBinary(bytes: Uint8Array, dtype: DType, dims: Dims, what: string): TensorData {
  const [count, size] = [countElements(dims), elementSize(dtype)];
  if (dtype === "string" ? bytes.length < count * size : bytes.length !== count * size) {
    const wanted = `${dtype === "string" ? "at least " : ""}${count * size} bytes`;
    throw invalid(`${what} is ${DATATYPES[dtype]} ${showShape(dims)}, which takes ${wanted}, got ${bytes.length}`);
  }
  if (dtype !== "string") {
    const aligned = bytes.byteOffset % size === 0 ? bytes : new Uint8Array(bytes);
    return new ARRAY_TYPES[dtype](aligned.buffer, aligned.byteOffset, count) as TensorData;
  }
  const strings = createData(dtype, count) as string[];
  unpackStrings(bytes, strings, what);
  return strings;
}

export function toBinary(data: TensorData, dtype: DType, what: string): Uint8Array {
  return dtype === "string" ? packStrings(data as string[], data.length, what) : bytesOf(data as TypedArray);
}

const isOrdinary = (value: number): boolean => Number.isFinite(value) && !Object.is(value, -0);

/** JSON has no NaN or infinities, so they are strings, which NumPy reads back too. */
function floatToJson(value: number): string {
  return isOrdinary(value) ? `${value}` : value === 0 ? "-0.0" : `"${value}"`;
}

/** A flat array, with every value exact. */
export function toJson(data: TensorData, dtype: DType, what: string): string {
  if (dtype === "string") {
    const strings = createData(dtype, data.length);
    fillFromPlain(strings, dtype, data as string[], what);
    return JSON.stringify(strings);
  }
  if (dtype === "bool") return JSON.stringify(toPlain(data, dtype));
  if (!dtype.includes("float")) return `[${data.join()}]`;
  const isHalf = dtype.endsWith("16");
  const values = (isHalf ? toPlain(data, dtype) : new Array(data.length)) as number[];
  if (!isHalf) for (let index = 0; index < values.length; index++) values[index] = data[index] as number;
  return values.every(isOrdinary) ? JSON.stringify(values) : `[${values.map(floatToJson).join()}]`;
}
