// Small models for the tests, as bytes.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { inMemory } from "../../src/api/model/source.ts";
import { outlineOf } from "../../src/api/model/weights.ts";
import { runTaskSync } from "../../src/base/task.ts";
import { writeModel } from "../../src/cli/samples/onnx-writer.ts";
import { Tensor } from "../../src/mod.ts";

export { writeModel };

export const fixture = (name) => join(import.meta.dirname, "../fixtures", name);
export const branchesFiles = (...names) => names.map((name) => fixture(`branches/${name}`));
export const forkFile = (name) => fixture(`fork/${name}`);
export const floatsOf = (name) => new Float32Array(new Uint8Array(readFileSync(fixture(name))).buffer);

export const node = (op, inputs, outputs, attributes, domain) => ({ op, inputs, outputs, attributes, domain });
/** y is the row `at` of a value. Its name lets a test keep it on the CPU, since a GPU takes any index. */
export const pickRow = (from, axis) => ({ ...node("Gather", [from, "at"], ["y"], { axis }), name: "pick" });
export const float = (...shape) => ({ dtype: "float32", shape });

/** y = op(x) */
export const unary = (op, type, outputType = type) =>
  writeModel({ inputs: { x: type }, outputs: { y: outputType }, nodes: [node(op, ["x"], ["y"])] });
export const identity = (type) => unary("Identity", type);
export const negate = (...shape) => unary("Neg", float(...shape));

/** sum = a + b, difference = a − b */
export const sumAndDifference = (...shape) =>
  writeModel({
    inputs: { a: float(...shape), b: float(...shape) },
    outputs: { sum: float(...shape), difference: float(...shape) },
    nodes: [node("Add", ["a", "b"], ["sum"]), node("Sub", ["a", "b"], ["difference"])],
  });

/** y = x + steps, one at a time: the data decides how long a run takes. */
export function counter(length = 1) {
  const body = {
    name: "step",
    inputs: { index: { dtype: "int64", shape: [] }, go: { dtype: "bool", shape: [] }, before: float(length) },
    outputs: { again: { dtype: "bool", shape: [] }, after: float(length) },
    nodes: [node("Identity", ["go"], ["again"]), node("Add", ["before", "one"], ["after"])],
  };
  return writeModel({
    inputs: { steps: { dtype: "int64", shape: [] }, x: float(length) },
    outputs: { y: float(length) },
    nodes: [node("Loop", ["steps", "", "x"], ["y"], { body: { graph: body } })],
    weights: { one: { dtype: "float32", shape: [], data: Float32Array.of(1) } },
  });
}

/** More steps than any test will wait for. */
export const FOREVER = 2 ** 50;
export const counting = (steps, x = new Float32Array(1)) => ({
  steps: Tensor.from([steps], [], { dtype: "int64" }),
  x,
});

/** y = the sum of a vector's weights and x. With `location`, the weights are in that file. */
export function addWeights(weights, location) {
  const data = location ? { location, offset: 0, length: weights.byteLength } : weights;
  return writeModel({
    inputs: { x: float(weights.length) },
    outputs: { y: float(weights.length) },
    nodes: [node("Add", ["x", "w"], ["y"])],
    weights: { w: { dtype: "float32", shape: [weights.length], data } },
  });
}

/** The files that an ONNX model names, given the model in pieces. */
export const externalFilesIn = (...pieces) => [
  ...(runTaskSync(outlineOf(inMemory("a.onnx", pieces), { namesItsFiles: true }))?.externalFiles ?? []),
];

/** A chain of this many nodes, which takes a while to load. */
export function chain(length) {
  const name = (index) => (index === 0 ? "x" : index === length ? "y" : `t${index}`);
  const nodes = Array.from({ length }, (_, index) => node(index % 2 ? "Sin" : "Cos", [name(index)], [name(index + 1)]));
  return writeModel({ inputs: { x: float(1) }, outputs: { y: float(1) }, nodes });
}

export const ramp = (length, start = 0) => Float32Array.from({ length }, (_, index) => start + index);

/** ONNX Runtime warns, by name, as it removes the weight. */
export function withUnusedWeight(name) {
  const weights = { [name]: { dtype: "float32", shape: [1], data: ramp(1) } };
  return writeModel({ inputs: { x: float(1) }, outputs: { y: float(1) }, nodes: [node("Neg", ["x"], ["y"])], weights });
}

/** next_state = state + x, and y = −next_state */
export const accumulator = (...shape) =>
  writeModel({
    inputs: { state: float(...shape), x: float(...shape) },
    outputs: { next_state: float(...shape), y: float(...shape) },
    nodes: [node("Add", ["state", "x"], ["next_state"]), node("Neg", ["next_state"], ["y"])],
  });

/**
 * A cache that grows by x in each run, beside a state of one shape. Its result is the cache's row at `at`, so an index
 * that is too large fails the run. With no `names`, its open axes have none.
 */
export function cacheAndSum(names = ["batch", "sequence", "past_sequence", "total_sequence"]) {
  const [batch = -1, length = -1, past = -1, total = -1] = names;
  return writeModel({
    inputs: {
      past: float(batch, past, 2),
      x: float(batch, length, 2),
      h: float(batch, 1, 2),
      at: { dtype: "int64", shape: [1] },
    },
    outputs: { present: float(batch, total, 2), y: float(batch, 1, 2), hn: float(batch, 1, 2) },
    nodes: [
      node("Concat", ["past", "x"], ["present"], { axis: 1 }),
      pickRow("present", 1),
      node("Add", ["h", "y"], ["hn"]),
    ],
  });
}

/** It has inputs and outputs of several dtypes and kinds, and an input with a default value. */
export const mixed = () =>
  writeModel({
    inputs: {
      x: float("n", 2),
      "ids:0": { dtype: "int64", shape: ["n"] },
      word: { dtype: "string", shape: [] },
      gain: float(),
    },
    outputs: {
      y: float("n", 2),
      same: { dtype: "int64", shape: ["n"] },
      echo: { dtype: "string", shape: [] },
      scores: { sequence: { key: "int64", value: { dtype: "float32" } } },
    },
    nodes: [
      node("Mul", ["x", "gain"], ["y"]),
      node("Identity", ["ids:0"], ["same"]),
      node("Identity", ["word"], ["echo"]),
      node("ZipMap", ["y"], ["scores"], { classlabels_int64s: [3, 7] }, "ai.onnx.ml"),
    ],
    weights: { gain: { dtype: "float32", shape: [], data: Float32Array.of(2) } },
  });
