// Running the `branches` network in any format, and checking its answers.
import assert from "node:assert/strict";
import { Interpreter, Model, Tensor } from "../../src/mod.ts";
import { configOf } from "../conformance/rows.ts";
import { assertNear } from "./expect.ts";
import { floatsOf } from "./models.ts";

export const SHAPES = { image: [1, 3, 13, 17], skip: [1, 6, 7, 9], features: [1, 5, 7, 9], probs: [1, 10] };

export const nameIn = (row, name) => row.names?.[name] ?? name;

export function openBranches(row, source = row.files[0], config = {}) {
  const layout = { layout: "NHWC" };
  const declared = row.declaresNhwc ? { inputs: { image: layout, skip: layout }, outputs: { features: layout } } : {};
  return Interpreter.open(new Model(source, declared), configOf(row, config));
}

/** In NCHW, whatever the model takes. `change` makes other values of the reference ones. */
export function feedsFor(row, change = (value) => value) {
  const feed = (name) => Tensor.from(floatsOf(`branches/${name}.f32`).map(change), SHAPES[name], { layout: "NCHW" });
  return { [nameIn(row, "image")]: feed("image"), [nameIn(row, "skip")]: feed("skip") };
}

export const inNchw = (tensor) => (tensor.layout ? tensor.toLayout("NCHW") : tensor);

export function assertAnswer(row, model, name, tensor) {
  const { quantization } = model.outputs.find((output) => output.name === nameIn(row, name));
  const tolerance = (row.tolerance ?? 1e-5) + (row.steps ?? 0) * (quantization?.scale ?? 0);
  assert.deepEqual(inNchw(tensor).shape, SHAPES[name]);
  assertNear(inNchw(tensor).data, floatsOf(`branches/${name}${row.answers ?? ""}.f32`), tolerance);
}

export function assertAnswers(row, model, results) {
  for (const name of ["features", "probs"]) assertAnswer(row, model, name, results[nameIn(row, name)]);
}

export async function assertRuns(row, source, config) {
  await using model = await openBranches(row, source, config);
  assertAnswers(row, model, await model.run(feedsFor(row)));
  return model;
}
