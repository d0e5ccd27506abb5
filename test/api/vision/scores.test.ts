import assert from "node:assert/strict";
import fc from "fast-check";
import { Tensor } from "../../../src/mod.ts";
import { softmax, topK } from "../../../src/vision.ts";
import { assertNear, invalid, PROPERTY, tenonError } from "../../support/expect.ts";
import { test } from "../../support/test.ts";

const indices = (best) => best.map(({ classIndex }) => classIndex);
/** Of 1, 2 and 3. */
const PROBABILITIES = [0.0900306, 0.2447285, 0.665241];

test("softmax and topK read every real dtype, typed arrays and plain numbers", () => {
  const dtypes = ["float32", "float64", "float16", "bfloat16", "int8", "int16", "int32", "int64", "uint8", "uint64"];
  const tensors = dtypes.map((dtype) => Tensor.from([1, 2, 3], [1, 3], { dtype }));
  for (const tensor of tensors) {
    const result = softmax(tensor);
    assert.deepEqual([result.dtype, result.shape], ["float32", [1, 3]]);
    assertNear(result.data, PROBABILITIES, 1e-6);
  }
  const arrays = [[1, 2, 3], Float32Array.of(1, 2, 3), Uint16Array.of(1, 2, 3), BigInt64Array.of(1n, 2n, 3n)];
  for (const array of arrays) assertNear(softmax(array), PROBABILITIES, 1e-6);
  for (const scores of [...tensors, ...arrays]) assert.deepEqual(topK(scores, 1), [{ classIndex: 2, score: 3 }]);
  assert.deepEqual([...tensors[0].data], [1, 2, 3]);
});

test("softmax survives large and infinite logits, and keeps a NaN to its own item", () => {
  assertNear(softmax([10001, 10002, 10003]), PROBABILITIES, 1e-6);
  assertNear(softmax([-10003, -10002, -10001]), PROBABILITIES, 1e-6);
  assertNear(softmax([Infinity, 0, Infinity, -Infinity]), [0.5, 0, 0.5, 0], 0);
  assertNear(softmax(Tensor.from([1, NaN, 7, 7], [2, 2])).data, [NaN, NaN, 0.5, 0.5], 0);
  assert.deepEqual([softmax([]).length, topK([])], [0, []]);
});

test("classes are on the last axis, or on the channels of a pooled map in any layout", () => {
  const pooled = Tensor.from([1, 2, 3, 3, 2, 1], [2, 3, 1, 1]);
  for (const scores of [Tensor.from(pooled.data, [2, 3]), pooled, pooled.toLayout("NC4HW4"), pooled.toLayout("NHWC")]) {
    assertNear(softmax(scores).data, [...PROBABILITIES, ...PROBABILITIES.toReversed()], 1e-6);
    assert.deepEqual(indices(topK(scores, 5, { item: 1 })), [0, 1, 2]);
    assert.throws(() => topK(scores), invalid("batch of 2", "item"));
    assert.throws(() => topK(scores, 1, { item: 2 }), invalid("0 to 1"));
  }
});

test("a map with a layout is normalised over its classes at each pixel", () => {
  const map = Tensor.from([1, 3, 2, 2, 3, 1], [1, 3, 1, 2], { layout: "NCHW" });
  const wanted = PROBABILITIES.flatMap((probability, at) => [probability, PROBABILITIES[2 - at]]);
  for (const layout of ["NCHW", "NC4HW4", "NHWC"]) {
    const result = softmax(map.toLayout(layout));
    assert.equal(result.layout, layout === "NHWC" ? "NHWC" : "NCHW");
    assertNear(result.toLayout("NCHW").data, wanted, 1e-6);
    assert.equal(topK(map.toLayout(layout), 1, { item: 1 })[0].classIndex, 0);
  }
  assertNear(softmax(Tensor.from([1, 2, 3], [1, 3, 1, 1], { layout: "NHWC" })).data, PROBABILITIES, 1e-6);
});

test("topK is a stable sort with NaN last", () => {
  const score = fc.oneof(fc.integer({ min: -3, max: 3 }), fc.constantFrom(NaN, Infinity, -Infinity), fc.double());
  const property = fc.property(fc.array(score, { maxLength: 80, size: "max" }), fc.nat(20), (scores, extra) => {
    const all = [...scores.keys()];
    const sorted = all.filter((at) => !Number.isNaN(scores[at])).sort((a, b) => scores[b] - scores[a] || a - b);
    const wanted = [...sorted, ...all.filter((at) => Number.isNaN(scores[at]))];
    assert.deepEqual(indices(topK(scores, extra + 1)), wanted.slice(0, extra + 1));
  });
  fc.assert(property, PROPERTY);
});

test("what is not scores is refused", () => {
  for (const scores of [undefined, "12", [[1, 2]], { probs: [1] }])
    assert.throws(() => softmax(scores), invalid("softmax takes a Tensor"));
  assert.throws(() => topK(Tensor.from(["a"], [1])), invalid("string Tensor"));
  assert.throws(() => topK([1], 0), invalid("k must be"));
  assert.throws(() => topK([1], 1, { labels: [] }), invalid('no option "labels"'));
  const closed = Tensor.from([1], [1]);
  closed.close();
  assert.throws(() => softmax(closed), tenonError("CLOSED"));
});
