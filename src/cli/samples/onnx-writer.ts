// Writes ONNX models, for the samples, the tests and the benchmark.
import type { DType } from "../../api/tensor/dtype.ts";

/** ONNX's numbers for the element types. */
export const ELEMENT_TYPES: Record<DType, number> = {
  float32: 1,
  uint8: 2,
  int8: 3,
  uint16: 4,
  int16: 5,
  int32: 6,
  int64: 7,
  string: 8,
  bool: 9,
  float16: 10,
  float64: 11,
  uint32: 12,
  uint64: 13,
  bfloat16: 16,
};

/** A named dimension is dynamic, and a tensor with no shape has any rank. A number is a raw element type. */
export type ValueType =
  | { dtype: DType | number; shape?: (number | string)[] }
  | { sequence: ValueType }
  | { optional: ValueType }
  | { key: DType; value: ValueType };

export interface Weight {
  dtype: DType;
  shape: number[];
  /** The bytes, or where they are kept. */
  data: ArrayBufferView | { location: string; offset: number; length: number };
}

/** A whole number is an integer, any other a float, and a Float32Array a list of floats. */
export type Attribute = number | string | number[] | string[] | Float32Array | { graph: Graph };

export interface Node {
  name?: string;
  op: string;
  inputs: string[];
  outputs: string[];
  attributes?: Record<string, Attribute>;
  domain?: string;
}

export interface Graph {
  name?: string;
  inputs: Record<string, ValueType>;
  outputs: Record<string, ValueType>;
  nodes: Node[];
  weights?: Record<string, Weight>;
}

type Pieces = Uint8Array[];

function varint(value: number): Uint8Array {
  const bytes: number[] = [];
  for (let rest = BigInt.asUintN(64, BigInt(value)); ; rest >>= 7n) {
    if (rest < 0x80n) return Uint8Array.of(...bytes, Number(rest));
    bytes.push(Number(rest & 0x7fn) | 0x80);
  }
}

/** One protobuf field: an integer, text, bytes or a message. */
function field(number: number, value: number | string | ArrayBufferView | Pieces): Pieces {
  if (typeof value === "number") return [varint(number * 8), varint(value)];
  if (typeof value === "string") return field(number, Buffer.from(value));
  const pieces = Array.isArray(value) ? value : [new Uint8Array(value.buffer, value.byteOffset, value.byteLength)];
  return [varint(number * 8 + 2), varint(pieces.reduce((size, piece) => size + piece.length, 0)), ...pieces];
}

function repeated<T>(number: number, items: Iterable<T>, write: (item: T) => number | string | Pieces): Pieces {
  return [...items].flatMap((item) => field(number, write(item)));
}

const itself = <T>(item: T): T => item;
const keyAndValue = ([key, value]: [string, unknown]): Pieces => [...field(1, key), ...field(2, String(value))];

function writeType(type: ValueType): Pieces {
  if ("sequence" in type) return field(4, field(1, writeType(type.sequence)));
  if ("optional" in type) return field(9, field(1, writeType(type.optional)));
  if ("key" in type) return field(5, [...field(1, ELEMENT_TYPES[type.key]), ...field(2, writeType(type.value))]);
  const shape =
    type.shape &&
    field(
      2,
      repeated(1, type.shape, (dim) => field(typeof dim === "string" ? 2 : 1, dim)),
    );
  return field(1, [
    ...field(1, typeof type.dtype === "number" ? type.dtype : ELEMENT_TYPES[type.dtype]),
    ...(shape ?? []),
  ]);
}

function writeWeight([name, { dtype, shape, data }]: [string, Weight]): Pieces {
  const content = ArrayBuffer.isView(data)
    ? field(9, data)
    : [...repeated(13, Object.entries(data), keyAndValue), ...field(14, 1)];
  return [...repeated(1, shape, itself), ...field(2, ELEMENT_TYPES[dtype]), ...field(8, name), ...content];
}

function writeAttribute([name, value]: [string, Attribute]): Pieces {
  const typed = (kind: number, content: Pieces) => [...field(1, name), ...content, ...field(20, kind)];
  if (typeof value === "number") {
    const asFloat = [varint(2 * 8 + 5), new Uint8Array(Float32Array.of(value).buffer)];
    return Number.isInteger(value) ? typed(2, field(3, value)) : typed(1, asFloat);
  }
  if (typeof value === "string") return typed(3, field(4, value));
  if (value instanceof Float32Array) return typed(6, field(7, value));
  if (!Array.isArray(value)) return typed(5, field(6, writeGraph(value.graph)));
  return typeof value[0] === "string"
    ? typed(8, repeated(9, value as string[], itself))
    : typed(7, repeated(8, value as number[], itself));
}

function writeNode({ name, op, inputs, outputs, attributes = {}, domain = "" }: Node): Pieces {
  return [
    ...repeated(1, inputs, itself),
    ...repeated(2, outputs, itself),
    ...(name ? field(3, name) : []),
    ...field(4, op),
    ...repeated(5, Object.entries(attributes), writeAttribute),
    ...field(7, domain),
  ];
}

function writeGraph({ name = "main", inputs, outputs, nodes, weights = {} }: Graph): Pieces {
  const writePort = ([port, type]: [string, ValueType]) => [...field(1, port), ...field(2, writeType(type))];
  return [
    ...repeated(1, nodes, writeNode),
    ...field(2, name),
    ...repeated(5, Object.entries(weights), writeWeight),
    ...repeated(11, Object.entries(inputs), writePort),
    ...repeated(12, Object.entries(outputs), writePort),
  ];
}

/** The bytes of an .onnx file, of IR version 8 and opset 17. */
export function writeModel(graph: Graph, metadata: Record<string, string> = {}): Uint8Array {
  return Buffer.concat([
    ...field(1, 8),
    ...field(2, "tenon"),
    ...field(7, writeGraph(graph)),
    ...repeated(8, Object.entries({ "": 17, "ai.onnx.ml": 3 }), ([domain, version]) => [
      ...field(1, domain),
      ...field(2, version),
    ]),
    ...repeated(14, Object.entries(metadata), keyAndValue),
  ]);
}
