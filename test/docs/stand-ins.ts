// Tiny models and frames, which stand in for those that the examples name.
import { dirname } from "node:path";
import { float, node, writeModel } from "../support/models.ts";
import { Net } from "../support/tflite-net.ts";

/** Its output is the mean of each channel of `image`, which is NCHW. */
export const classifier = (shape = [1, 3, 224, 224], output = "probs") =>
  writeModel({
    inputs: { image: float(...shape) },
    outputs: { [output]: float(...shape.slice(0, 2)) },
    nodes: [node("ReduceMean", ["image"], [output], { axes: [2, 3], keepdims: 0 })],
  });

/** Its one input is an NHWC image of 8×8. */
export function tfliteModel() {
  const net = new Net();
  return net.write(net.convolution(net.input([1, 8, 8, 3]), { size: [1, 1], channels: 2 }));
}

export const greyNv12 = (width, height) => new Uint8Array(width * height * 1.5).fill(128);

/** An environment in which the search finds only this TEST DOUBLE. */
export const only = (library) => ({ TENON_BACKEND_LIBRARY_DIR: dirname(library) });

/** after = before + x, and y is the same. */
export const sums = () =>
  writeModel({
    inputs: { before: float(2), x: float(2) },
    outputs: { after: float(2), y: float(2) },
    nodes: [node("Add", ["before", "x"], ["after"]), node("Identity", ["after"], ["y"])],
  });

/** It takes token ids of any batch and length. */
export const encoder = () =>
  writeModel({
    inputs: { ids: { dtype: "int64", shape: ["batch", "length"] } },
    outputs: { vectors: float("batch", "length") },
    nodes: [node("Gather", ["table", "ids"], ["vectors"])],
    weights: { table: { dtype: "float32", shape: [1000], data: new Float32Array(1000) } },
  });
