// Small networks whose answers follow from a picture's colours.
import sharp from "sharp";
import { float, node, writeModel } from "./models.ts";

const weight = (shape, values) => ({ dtype: "float32", shape, data: Float32Array.from(values) });

/** Its scores are the means of its input's channels. */
export function meanColour(input, axes, metadata) {
  const nodes = [node("Cast", ["x"], ["real"], { to: 1 }), node("ReduceMean", ["real"], ["y"], { axes, keepdims: 0 })];
  return writeModel({ inputs: { x: input }, outputs: { y: { dtype: "float32" } }, nodes }, metadata);
}

/** Its outputs are these tensors, whatever the picture. */
export function constantOutputs(input, tensors, metadata) {
  const entries = Object.entries(tensors);
  const graph = {
    inputs: { x: input },
    outputs: Object.fromEntries(entries.map(([name, { shape }]) => [name, float(...shape)])),
    nodes: entries.map(([name]) => node("Identity", [`${name}.values`], [name])),
    weights: Object.fromEntries(entries.map(([name, { shape, data }]) => [`${name}.values`, weight(shape, data)])),
  };
  return writeModel(graph, metadata);
}

/** Gives the keys that Ultralytics' exports have. */
export function ultralyticsKeys(task, names, [height, width], others = {}) {
  const listed = names.map((name, index) => `${index}: '${name}'`).join(", ");
  const imgsz = `[${height}, ${width}]`;
  return { author: "Ultralytics", version: "8.3.0", stride: "32", task, imgsz, names: `{${listed}}`, ...others };
}

/**
 * A detector with each version's output: a box for each 8×8 cell of a 64×64 input. The cell's mean red and mean blue,
 * less its green, are the scores of two classes. With `masks`, the prototypes are those two differences at every 4 pixels.
 */
export function colourDetector({ version = 8, fractions = false, masks = false }, metadata) {
  const cells = Array.from({ length: 64 }, (_, cell) => cell);
  const boxes = [(cell) => (cell % 8) * 8 + 4, (cell) => (cell >> 3) * 8 + 4, () => 8, () => 8]
    .flatMap((field) => cells.map(field))
    .map((value) => (fractions ? value / 64 : value));
  const leading = version === 5 ? [...boxes, ...cells.map(() => 1)] : boxes;
  const fields = leading.length / 64 + (masks ? 4 : 2);
  const graph = {
    inputs: { images: float(1, 3, 64, 64) },
    outputs: { output0: version === 5 ? float(1, 64, fields) : float(1, fields, 64) },
    nodes: [
      node("Conv", ["images", "mix"], ["colours"]),
      node("Relu", ["colours"], ["shares"]),
      node("AveragePool", ["shares"], ["grid"], { kernel_shape: [8, 8], strides: [8, 8] }),
      node("Reshape", ["grid", "flat"], ["scores"]),
      node("Concat", ["leading", "scores", ...(masks ? ["scores"] : [])], ["table"], { axis: 1 }),
      node("Transpose", ["table"], ["output0"], { perm: version === 5 ? [0, 2, 1] : [0, 1, 2] }),
    ],
    weights: {
      mix: weight([2, 3, 1, 1], [1, -1, 0, 0, -1, 1]),
      flat: { dtype: "int64", shape: [3], data: BigInt64Array.of(1n, 2n, 64n) },
      leading: weight([1, leading.length / 64, 64], leading),
    },
  };
  if (masks) {
    graph.outputs.output1 = float(1, 2, 16, 16);
    graph.weights.half = weight([1], [0.5]);
    graph.nodes.push(
      node("AveragePool", ["shares"], ["fine"], { kernel_shape: [4, 4], strides: [4, 4] }),
      node("Sub", ["fine", "half"], ["output1"]),
    );
  }
  return writeModel(graph, metadata);
}

/** Gives a black PNG with a rectangle for each [colour, left, top, width, height]. */
export function sceneOf(width, height, ...rectangles) {
  const layers = rectangles.map(([background, left, top, across, down]) => ({
    input: { create: { width: across, height: down, channels: 3, background } },
    left,
    top,
  }));
  return sharp({ create: { width, height, channels: 3, background: "black" } })
    .composite(layers)
    .png()
    .toBuffer();
}
