// The ONNX models that the benchmark writes for itself.
import { type Node, type Weight, writeModel } from "../src/cli/samples/onnx-writer.ts";

/** Each layer's values are near the mean of the last one's. */
function weightsOf(shape: number[], fanIn: number): Weight {
  const length = shape.reduce((a, b) => a * b);
  return { dtype: "float32", shape, data: Float32Array.from({ length }, (_, at) => (1 + Math.cos(at)) / fanIn) };
}

/** From x to y: layers of one operator, each followed by a ReLU. */
function chain(shape: (number | string)[], depth: number, layer: Pick<Node, "op" | "attributes">, weight: Weight) {
  const nodes = Array.from({ length: depth }, (_, at): Node[] => [
    { ...layer, inputs: [at ? `h${at}` : "x", `w${at}`], outputs: [`z${at}`] },
    { op: "Relu", inputs: [`z${at}`], outputs: [at === depth - 1 ? "y" : `h${at + 1}`] },
  ]);
  const type = { dtype: "float32" as const, shape };
  const weights = Object.fromEntries(nodes.map((_, at) => [`w${at}`, weight]));
  return writeModel({ inputs: { x: type }, outputs: { y: type }, nodes: nodes.flat(), weights });
}

export const TINY_SHAPE = [3, 4, 5];
export const ROW_SHAPE = [1, 1024];
export const MAP_SHAPE = [1, 32, 56, 56];

export function reluModel(...shape: number[]): Uint8Array {
  const type = { dtype: "float32" as const, shape };
  return writeModel({
    inputs: { x: type },
    outputs: { y: type },
    nodes: [{ op: "Relu", inputs: ["x"], outputs: ["y"] }],
  });
}

export function tinyModel(): Uint8Array {
  return reluModel(...TINY_SHAPE);
}

/** It reads only its input's last value, so that a run is short however large that is. */
export function glanceModel(length: number): Uint8Array {
  return writeModel({
    inputs: { x: { dtype: "float32", shape: [length] } },
    outputs: { y: { dtype: "float32", shape: [1] } },
    nodes: [{ op: "Gather", inputs: ["x", "last"], outputs: ["y"] }],
    weights: { last: { dtype: "int32", shape: [1], data: Int32Array.of(length - 1) } },
  });
}

/** It gains from batching: a run reads 17 MB of weights, whether for one row or for many. */
export function denseModel(): Uint8Array {
  const [, width] = ROW_SHAPE;
  return chain(["rows", width], 4, { op: "MatMul" }, weightsOf([width, width], width));
}

export const SMALL_WIDTH = 64;

/** The size of a model of tabular data: a run takes a few microseconds. */
export function smallModel(): Uint8Array {
  return chain(["rows", SMALL_WIDTH], 3, { op: "MatMul" }, weightsOf([SMALL_WIDTH, SMALL_WIDTH], SMALL_WIDTH));
}

/** Its output can be its input. */
export function convolutionModel(): Uint8Array {
  const [, channels] = MAP_SHAPE;
  const layer = { op: "Conv", attributes: { pads: [1, 1, 1, 1] } };
  return chain(MAP_SHAPE, 8, layer, weightsOf([channels, channels, 3, 3], 9 * channels));
}
