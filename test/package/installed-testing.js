// A user's property tests, which scripts/check-install.ts runs with each major version of fast-check.
import assert from "node:assert/strict";
import * as fc from "fast-check";
import { Interpreter } from "tenon";
import { aipps, assertAgree, feeds, findDisagreement, frames, shapes, tensors } from "tenon/testing";

const RUNS = { numRuns: 20, seed: 1 };
const check = async (arbitrary, holds) => await fc.assert(fc.property(arbitrary, holds), RUNS);

await check(shapes(), (shape) => shape.length <= 4);
await check(tensors({ dtype: "any", shape: [-1, 3], special: true }), (tensor) => tensor.shape[1] === 3);
await check(tensors({ dtype: "bool", shape: [3] }), (tensor) => tensor.data.every((value) => value <= 1));
await check(
  aipps().chain((aipp) => fc.tuple(fc.constant(aipp), frames(aipp))),
  ([aipp, frame]) => aipp.apply(frame.data).batch === 1,
);

let smallest;
const isSmall = (tensor) => {
  if (tensor.data.every((value) => value < 50)) return true;
  smallest = [...tensor.data];
  return false;
};
await assert.rejects(check(tensors({ dtype: "int32", shape: [-1] }), isSmall), /Counterexample: .*int32/);
assert.deepEqual(smallest, [50]);

const [model, same, other] = await Promise.all([0, 1, 2].map(() => Interpreter.open("branches/model.onnx")));
await check(feeds(model), (inputs) => model.runSync(inputs).probs.data.length > 0);
await assertAgree(same, model, RUNS);
other.run = async (inputs) => {
  const results = other.runSync(inputs);
  results.probs.data[0] += 1;
  return results;
};
const found = await findDisagreement(other, model, { ...RUNS, folder: "." });
assert.equal(found.runs, 1);
assert.ok(
  found.feeds.image.data.every((value) => value === 0),
  found.message,
);
for (const each of [model, same, other]) await each.close();
console.log(fc.__version);
