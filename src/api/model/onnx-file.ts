// Reads what Tenon needs of an ONNX file: its external files and its ports. Weights are skipped, not read.
import type { ReadAt } from "../../base/pieces.ts";
import { pause, type Task } from "../../base/task.ts";

export interface OnnxPort {
  name: string;
  /** ONNX's number for it; 0 for what is not a tensor. */
  elementType: number;
  /** A size, or the name of an open dimension, which may be empty. */
  shape?: (number | string)[];
}

export interface OnnxNode {
  op: string;
  domain: string;
  readonly inputs: string[];
  readonly outputs: string[];
  /** These are only their names. */
  readonly attributes: string[];
  /** Whether it is in a function, or in the graph of another node's attribute. */
  readonly isInner: boolean;
}

export interface OnnxOutline {
  /** It has these only if they were asked for. */
  nodes?: OnnxNode[];
  graphName: string;
  /** Without those that are weights. */
  inputs: OnnxPort[];
  outputs: OnnxPort[];
  /** The names are spelt as in the model. */
  readonly externalFiles: Set<string>;
  /** Whether any tensor but the main graph's weights is in one of them. */
  hasInnerExternalData: boolean;
  /** The bytes of the largest tensor that is in one of them. */
  largestExternalTensor: number;
  /** Whether any stored tensor or port is in float16. */
  hasFloat16: boolean;
  /** Any stored tensor with 3 or 4 axes may be a convolution's filter. These are the sizes of their second axes. */
  readonly filterChannels: Set<number>;
}

/** By message and field number, the messages that can lead to a tensor or describe a port. */
const CHILDREN = {
  model: { 7: "mainGraph", 25: "function" },
  mainGraph: { 1: "node", 5: "weight", 11: "input", 12: "output", 15: "sparse" },
  graph: { 1: "node", 5: "tensor", 15: "sparse" },
  function: { 7: "node" },
  node: { 5: "attribute" },
  attribute: { 5: "tensor", 6: "graph", 10: "tensor", 11: "graph", 22: "sparse" },
  sparse: { 1: "tensor", 2: "tensor" },
  weight: { 13: "externalEntry" },
  tensor: { 13: "externalEntry" },
  externalEntry: {},
  input: { 2: "type" },
  output: { 2: "type" },
  type: { 1: "tensorType" },
  tensorType: { 2: "shape" },
  shape: { 1: "dimension" },
  dimension: {},
} as const;
type Message = keyof typeof CHILDREN;

const isTensor = (message: Message): boolean => message === "weight" || message === "tensor";

const WINDOW_BYTES = 16 * 1024;
const LONGEST_TEXT = 4096;
/** This many sizes show that a tensor is no filter. */
const MOST_DIMS = 5;
/** Protobuf's own limit. */
const DEEPEST = 100;
/** They take about half a millisecond. A new window counts as this many fields. */
const [FIELDS_IN_A_TURN, FIELDS_FOR_A_WINDOW] = [4000, 200];
const FLOAT16 = 10;
const [VARINT, DELIMITED] = [0, 2];
const FIXED_SIZES: Readonly<Record<number, number>> = { 1: 8, 5: 4 };

/** Reads a protobuf file forwards. */
export class Cursor {
  at = 0;
  /** Grows with the time that reading has taken. */
  effort = 0;
  readonly #read: ReadAt;
  #window: Uint8Array = new Uint8Array(0);
  #start = 0;

  constructor(read: ReadAt) {
    this.#read = read;
  }

  /** NaN if it is malformed. Those above 2^53, such as negative ones, are not exact. */
  varint(): number {
    this.#reach(10);
    for (let value = 0, scale = 1; scale < 2 ** 70; scale *= 128) {
      const byte = this.#window[this.at++ - this.#start] ?? Number.NaN;
      value += (byte % 128) * scale;
      if (!(byte >= 128)) return value;
    }
    return Number.NaN;
  }

  /** It does not move the cursor. */
  text(length: number): string {
    if (length > LONGEST_TEXT) return "";
    this.#reach(length);
    return new TextDecoder().decode(this.#window.subarray(this.at - this.#start, this.at - this.#start + length));
  }

  #reach(length: number): void {
    if (this.at + length <= this.#start + this.#window.length) return;
    this.#window = this.#read((this.#start = this.at), WINDOW_BYTES);
    this.effort += FIELDS_FOR_A_WINDOW;
  }
}

class Collector {
  readonly outline: OnnxOutline = {
    graphName: "",
    inputs: [],
    outputs: [],
    externalFiles: new Set(),
    hasInnerExternalData: false,
    largestExternalTensor: 0,
    hasFloat16: false,
    filterChannels: new Set(),
  };
  readonly weights = new Set<string>();
  #port: OnnxPort = { name: "", elementType: 0 };
  /** The key and the value of an external entry, by field number. */
  #entry: string[] = [];
  /** These are the first few sizes of the tensor that is being read. */
  #dims: number[] = [];
  /** The last is the node that is being read, and the others are around it. */
  readonly #openNodes: OnnxNode[] = [];

  enter(message: Message, parent: Message): void {
    if (message === "node" && this.outline.nodes) {
      const node = { op: "", domain: "", inputs: [], outputs: [], attributes: [], isInner: parent !== "mainGraph" };
      this.outline.nodes.push(node);
      this.#openNodes.push(node);
    }
    if (message === "externalEntry" && parent !== "weight") this.outline.hasInnerExternalData = true;
    if (message === "input" || message === "output")
      this.outline[`${message}s`].push((this.#port = { name: "", elementType: 0 }));
    else if (isTensor(message)) this.#dims = [];
    else if (message === "externalEntry") this.#entry = [];
    else if (message === "shape") this.#port.shape = [];
    else if (message === "dimension") this.#port.shape?.push("");
  }

  leave(message: Message): void {
    if (message === "node") this.#openNodes.pop();
    else if (isTensor(message) && [3, 4].includes(this.#dims.length)) this.outline.filterChannels.add(this.#dims[1]);
  }

  number(message: Message, field: number, value: number): void {
    const isElementType = message === "tensorType" ? field === 1 : isTensor(message) && field === 2;
    if (isElementType && value === FLOAT16) this.outline.hasFloat16 = true;
    if (message === "tensorType" && field === 1) this.#port.elementType = value;
    else if (message === "dimension" && field === 1 && Number.isSafeInteger(value)) this.#setDimension(value);
    else if (isTensor(message) && field === 1 && this.#dims.length < MOST_DIMS) this.#dims.push(value);
  }

  text(message: Message, field: number, cursor: Cursor, length: number): void {
    if (message === "externalEntry" && field <= 2) this.#addToEntry(field, cursor.text(length));
    else if (isTensor(message) && field === 1) this.#readPackedDims(cursor, length);
    else if (message === "weight" && field === 8) this.weights.add(cursor.text(length));
    else if (message === "mainGraph" && field === 2) this.outline.graphName = cursor.text(length);
    else if ((message === "input" || message === "output") && field === 1) this.#port.name = cursor.text(length);
    else if (message === "dimension" && field === 2) this.#setDimension(cursor.text(length));
    else if (this.#openNodes.length > 0) this.#addToNode(message, field, () => cursor.text(length));
  }

  #readPackedDims(cursor: Cursor, length: number): void {
    const start = cursor.at;
    while (cursor.at < start + length && this.#dims.length < MOST_DIMS) this.#dims.push(cursor.varint());
    cursor.at = start;
  }

  #addToNode(message: Message, field: number, read: () => string): void {
    const node = this.#openNodes.at(-1) as OnnxNode;
    if (message === "attribute" && field === 1) node.attributes.push(read());
    else if (message !== "node") return;
    else if (field === 1) node.inputs.push(read());
    else if (field === 2) node.outputs.push(read());
    else if (field === 4) node.op = read();
    else if (field === 7) node.domain = read();
  }

  #addToEntry(field: number, text: string): void {
    this.#entry[field] = text;
    const [, key, value] = this.#entry;
    if (key === "length" && Number(value) > this.outline.largestExternalTensor)
      this.outline.largestExternalTensor = Number(value);
    if (key === "location" && value && !value.includes("\0")) this.outline.externalFiles.add(value);
  }

  #setDimension(dim: number | string): void {
    this.#port.shape?.splice(-1, 1, dim);
  }
}

/** Undefined if the file is not well formed, which is the vendor's to report. */
export function* readOnnxOutline(read: ReadAt, size: number, withNodes = false): Task<OnnxOutline | undefined> {
  const [cursor, collector] = [new Cursor(read), new Collector()];
  if (withNodes) collector.outline.nodes = [];
  const open: { message: Message; end: number }[] = [{ message: "model", end: size }];
  while (open.length > 0) {
    const { message, end } = open[open.length - 1];
    if (cursor.at === end) {
      open.pop();
      collector.leave(message);
      continue;
    }
    const tag = cursor.varint();
    const [field, wireType] = [Math.floor(tag / 8), tag % 8];
    const value = wireType === VARINT || wireType === DELIMITED ? cursor.varint() : 0;
    const length = wireType === DELIMITED ? value : wireType === VARINT ? 0 : FIXED_SIZES[wireType];
    if (!(field > 0 && value >= 0 && cursor.at + length <= end) || open.length > DEEPEST) return undefined;
    const child = wireType === DELIMITED && (CHILDREN[message] as Record<number, Message>)[field];
    if (child) {
      open.push({ message: child, end: cursor.at + length });
      collector.enter(child, message);
    } else if (wireType === DELIMITED) collector.text(message, field, cursor, length);
    else collector.number(message, field, value);
    if (!child) cursor.at += length;
    if (++cursor.effort < FIELDS_IN_A_TURN) continue;
    cursor.effort = 0;
    yield* pause();
  }
  const { outline, weights } = collector;
  return { ...outline, inputs: outline.inputs.filter(({ name }) => !weights.has(name)) };
}
