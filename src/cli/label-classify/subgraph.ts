// What label_classify prints of a .tflite file that an Interpreter does not say. The file has been loaded, so it is sound.
import { countElements } from "../../api/tensor/shape.ts";

/** The file's number for a type indexes TFLite's own number, and the type's size in bytes. */
const TYPES = [
  [1, 4],
  [10, 2],
  [2, 4],
  [3, 1],
  [4, 8],
  [5, 0],
  [6, 1],
  [7, 2],
  [8, 8],
  [9, 1],
  [11, 8],
];

export interface Subgraph {
  readonly tensors: readonly { name: string; bytes: number; type: number; scale: number; zeroPoint: number }[];
  /** Indices into `tensors`. */
  readonly inputs: readonly number[];
  readonly nodeCount: number;
}

export function readMainSubgraph(file: Buffer): Subgraph {
  const follow = (at: number) => at + file.readUInt32LE(at);
  /** Where a table's field is, by its place in the schema; 0 if either is absent. */
  function field(table: number, place: number): number {
    const layout = table && table - file.readInt32LE(table);
    const offset = table && 4 + 2 * place < file.readUInt16LE(layout) ? file.readUInt16LE(layout + 4 + 2 * place) : 0;
    return offset && table + offset;
  }
  function items(table: number, place: number, size = 4): number[] {
    const list = field(table, place) && follow(field(table, place));
    return Array.from({ length: list && file.readUInt32LE(list) }, (_, index) => list + 4 + size * index);
  }
  const numbers = (table: number, place: number) => items(table, place).map((at) => file.readInt32LE(at));
  const graph = follow(items(follow(0), 2)[0]);
  const tensors = items(graph, 0)
    .map(follow)
    .map((tensor) => {
      const [type = 0, size = 0] = TYPES[field(tensor, 1) && file[field(tensor, 1)]] ?? [];
      const quantization = field(tensor, 4) && follow(field(tensor, 4));
      const [scales, zeroPoints] = [items(quantization, 2), items(quantization, 3, 8)];
      return {
        name: Buffer.from(items(tensor, 3, 1).map((at) => file[at])).toString(),
        bytes: size * countElements(numbers(tensor, 0)),
        type,
        scale: scales.length === 1 ? file.readFloatLE(scales[0]) : 0,
        zeroPoint: zeroPoints.length === 1 ? file.readInt32LE(zeroPoints[0]) : 0,
      };
    });
  return { tensors, inputs: numbers(graph, 1), nodeCount: items(graph, 3).length };
}
