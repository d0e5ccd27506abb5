// Small models for the tests, as bytes.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { writeModel } from "../../examples/support/onnx-writer.ts";
import { inMemory } from "../../src/api/model/source.ts";
import { outlineOf } from "../../src/api/model/weights.ts";
import { runTaskSync } from "../../src/base/task.ts";
import { Tensor } from "../../src/mod.ts";

export { writeModel };

export const fixture = (name) => join(import.meta.dirname, "../fixtures", name);
export const branchesFiles = (...names) => names.map((name) => fixture(`branches/${name}`));
export const forkFile = (name) => fixture(`fork/${name}`);
export const floatsOf = (name) => new Float32Array(new Uint8Array(readFileSync(fixture(name))).buffer);

export const node = (op, inputs, outputs, attributes, domain) => ({ op, inputs, outputs, attributes, domain });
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
