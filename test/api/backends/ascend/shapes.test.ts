// The Ascend backend's gears and open shapes, against a TEST DOUBLE.
import assert from "node:assert/strict";
import { Tensor } from "../../../../src/mod.ts";
import { assertTensor, invalid, tenonError } from "../../../support/expect.ts";
import { float, node, ramp, sumAndDifference, unary, writeModel } from "../../../support/models.ts";
import { echo, onBoth, onCard } from "./models.ts";
import { writeOm } from "./om-writer.ts";

const filled = (shape, start = 0) =>
  Tensor.from(
    ramp(
      shape.reduce((a, b) => a * b),
      start,
    ),
    shape,
  );
const batched = writeOm(sumAndDifference("n", 2), [{ shape: [-1, 2] }, { shape: [-1, 2] }], { batches: [8, 2, 4] });

onBoth("a batch runs in the smallest step that holds it, and the hidden input stays hidden", async (acl) => {
  await using model = await acl.open(batched);
  const open = { dtype: "float32", shape: [-1, 2], dimNames: ["batch", ""] };
  assert.deepEqual(
    model.inputs,
    ["a", "b"].map((name, index) => ({ index, name, ...open, batchSteps: [2, 4, 8] })),
  );
  assert.deepEqual(model.outputs[1], { index: 1, name: "difference", ...open });
  for (const [rows, step] of [
    [8, 8],
    [1, 2],
    [3, 4],
    [4, 4],
    [5, 8],
    [2, 2],
  ]) {
    const { sum, difference } = await model.run([filled([rows, 2], rows), filled([rows, 2])]);
    assertTensor(
      sum,
      [rows, 2],
      ramp(2 * rows).map((value) => 2 * value + rows),
    );
    assertTensor(difference, [rows, 2], new Array(2 * rows).fill(rows));
    assert.equal(acl.take(`runs with a batch of ${step}`), 1);
  }
  const run = (a, b) => () => model.runSync([filled([a, 2]), filled([b, 2])]);
  assert.throws(
    run(9, 9),
    invalid("not compiled for [9, 2] with [9, 2]", "[2, 2] with [2, 2]; [4, 2] with [4, 2]; [8, 2]"),
  );
  assert.throws(run(2, 4), invalid("[2, 2] with [4, 2]"));
  assert.throws(run(0, 0), invalid("[0, 2]"));
});

onCard("padding repeats the last row, and is refused where it could change a result", async (acl) => {
  const lookUp = writeModel({
    inputs: { id: { dtype: "int64", shape: ["n"] }, table: float(3) },
    outputs: { y: float("n") },
    nodes: [node("Gather", ["table", "id"], ["y"])],
  });
  await using model = await acl.open(writeOm(lookUp, [{ shape: [-1] }, { shape: [3] }], { batches: [1, 4] }));
  const ids = (...values) => Tensor.from(values, [values.length], { dtype: "int64" });
  assertTensor(model.runSync([ids(2, 0), [10, 20, 30]]).y, [2], [30, 10]);
  assert.equal(model.inputs[1].batchSteps, undefined);
  assert.throws(() => model.runSync([ids(7), [10, 20, 30]]), tenonError("BACKEND_FAILED", "507011", "EZ9999"));

  await using total = await acl.open(
    writeOm(unary("ReduceSum", float("n"), float(1)), [{ shape: [-1] }], { batches: [1, 4] }),
  );
  assertTensor(total.runSync([filled([4])]).y, [1], [6]);
  assert.throws(() => total.runSync([filled([3])]), invalid("[3], but for [1]; [4]", "cannot be padded"));
});

onCard("a manager's batching takes the model's steps", async (acl) => {
  // Without `inexact`, the runs that check a batch would be counted too.
  await using manager = await acl.manage({ data: batched, batching: { maxBatch: 100, inexact: true } });
  assert.equal(manager.describe().maxBatch, 8);
  const results = await Promise.all(
    Array.from({ length: 11 }, (_, at) =>
      manager.process([
        [at, 1],
        [10, 20],
      ]),
    ),
  );
  for (const [at, { sum }] of results.entries()) assertTensor(sum, [1, 2], [at + 10, 21]);
  assert.deepEqual(
    [8, 4, 2].map((step) => acl.take(`runs with a batch of ${step}`)),
    [1, 1, 0],
  );
  await assert.rejects(manager.process([filled([9, 2]), filled([9, 2])]), invalid("from 1 to 8"));
  await assert.rejects(
    acl.manage({ data: batched, batching: { maxBatch: 4, steps: [2, 3] } }),
    tenonError("UNSUPPORTED", "2, 4, 8", "has 3"),
  );

  await using plain = await acl.manage({ data: batched });
  assert.deepEqual(plain.createOutputs("m", plain.createInputs("m", { batch: 3 })).sum.shape, [3, 2]);
});

onBoth("a model with image sizes takes those, and no other", async (acl) => {
  await using model = await acl.open(
    echo(
      { shape: [1, -1, -1, 3], format: "NHWC" },
      {
        imageSizes: [
          [2, 3],
          [4, 3],
          [3, 2],
        ],
      },
    ),
  );
  assert.deepEqual(
    [model.inputs[0].layout, model.inputs[0].shape, model.outputs[0].shape],
    ["NHWC", [1, -1, -1, 3], [1, -1, -1, 3]],
  );
  for (const shape of [
    [1, 3, 2, 3],
    [1, 4, 3, 3],
    [1, 2, 3, 3],
  ])
    assertTensor(model.runSync([filled(shape)]).y, shape, filled(shape).data);
  assert.throws(
    () => model.runSync([filled([1, 3, 4, 3])]),
    invalid("[1, 3, 4, 3], but for [1, 2, 3, 3]; [1, 4, 3, 3]"),
  );
});

onCard("a model with gears of dims takes those, whichever inputs the compiler was told of", async (acl) => {
  const joined = writeModel({
    inputs: { scale: float(1), a: float(1, "p"), b: float("q", 1) },
    outputs: { y: float("q", "p") },
    nodes: [node("Add", ["a", "b"], ["sum"]), node("Mul", ["sum", "scale"], ["y"])],
  });
  const source = writeOm(joined, [{ shape: [1] }, { shape: [1, -1] }, { shape: [-1, 1] }], {
    dims: [
      [2, 3],
      [4, 5],
    ],
  });
  await using model = await acl.open(source);
  assertTensor(model.runSync([[2], filled([1, 2]), filled([3, 1], 10)]).y, [3, 2], [20, 22, 22, 24, 24, 26]);
  assert.deepEqual(model.runSync([[2], filled([1, 4]), filled([5, 1])]).y.shape, [5, 4]);
  assert.throws(() => model.runSync([[2], filled([1, 2]), filled([5, 1])]), invalid("[1] with [1, 2] with [5, 1]"));
  {
    using _ = acl.control.set({ unlistedInputs: 1 });
    await using partial = await acl.open(source);
    assert.deepEqual(partial.runSync([[2], filled([1, 2]), filled([3, 1])]).y.shape, [3, 2]);
  }
  using _ = acl.control.set({ listsBackwards: 1 });
  await assert.rejects(acl.open(source), tenonError("UNSUPPORTED", "--input_shape"));
});

onBoth("open shapes can grow, shrink and be empty, and the data can decide an output's", async (acl) => {
  for (const outputBytes of [0, 400]) {
    await using model = await acl.open(echo({ shape: [-1, 2] }, { open: true, outputBytes }));
    for (const rows of [1, 50, 0, 3]) assertTensor((await model.run([filled([rows, 2])])).y, [rows, 2], ramp(2 * rows));
    if (outputBytes) assert.throws(() => model.runSync([filled([51, 2])]), tenonError("BACKEND_FAILED", "more memory"));
  }
  const where = unary("NonZero", float(4), { dtype: "int64", shape: [1, "found"] });
  await using model = await acl.open(writeOm(where, [{ shape: [4] }], { open: true }));
  assertTensor(model.runSync([[0, 5, 0, 7]]).y, [1, 2], [1n, 3n]);
  assertTensor(model.runSync([[1, 0, 0, 0]]).y, [1, 1], [0n]);
});
