import assert from "node:assert/strict";
import fc from "fast-check";
import { Aipp, Interpreter, Tensor } from "../../../src/mod.ts";
import { assertTensor, invalid, PROPERTY, sleep, tenonError } from "../../support/expect.ts";
import { recorded } from "../../support/log.ts";
import { answerOf, ids, lookUp, openOne } from "../../support/managers.ts";
import { counter, float, identity, negate, node, ramp, sumAndDifference, writeModel } from "../../support/models.ts";
import { test } from "../../support/test.ts";

const plain = (results) => Object.entries(results).map(([name, { shape, data }]) => [name, shape, [...data]]);

test("batched results equal single ones, for any mixture of rows, shapes and options", async () => {
  const data = sumAndDifference("n", "length");
  await using single = await Interpreter.open(data);
  const request = fc.record({
    rows: fc.integer({ min: 1, max: 4 }),
    length: fc.integer({ min: 0, max: 2 }),
    outputs: fc.constantFrom(undefined, ["sum"], ["difference"], []),
    priority: fc.integer({ min: 0, max: 2 }),
    usesInto: fc.boolean(),
  });
  const batching = fc.record({
    maxBatch: fc.integer({ min: 1, max: 12 }),
    steps: fc.constantFrom(undefined, [4], [8, 2, 5]),
  });
  let merged = 0;
  const property = fc.asyncProperty(
    batching,
    fc.array(request, { maxLength: 30, size: "max" }),
    async (batching, requests) => {
      await using manager = await openOne(data, { batching, instances: 2 });
      const checks = requests.map(async ({ rows, length, outputs, priority, usesInto }, at) => {
        const feeds = [100 * at, at].map((start) => Tensor.from(ramp(rows * length, start), [rows, length]));
        const into = usesInto && !outputs ? manager.createOutputs("m", feeds) : undefined;
        const expected = plain(single.runSync(feeds, { outputs }));
        const results = await manager.process(feeds, { outputs, priority, into });
        assert.deepEqual([plain(results), plain(into ?? results)], [expected, expected]);
      });
      await Promise.all(checks);
      if (Object.keys(manager.statistics().batchSizes).some((size) => size > 1)) merged++;
    },
  );
  await fc.assert(property, { ...PROPERTY, numRuns: 80 });
  assert.ok(merged > 40, `only ${merged} cases merged anything`);
});

test("requests made together are merged up to maxBatch, and only with those of their shape", async () => {
  await using manager = await openOne(negate("n", "length"), { batching: { maxBatch: 4 } });
  const shapes = [...Array(9).fill([1, 2]), [1, 3], [1, 3], [6, 2]];
  await Promise.all(shapes.map((shape) => manager.process([Tensor.alloc("float32", shape)])));
  assert.deepEqual(manager.statistics().batchSizes, { 1: 2, 2: 1, 4: 2 });
});

test("a request waits up to maxDelay for others, and a whole batch does not wait", async () => {
  await using patient = await openOne(negate("n", "length"), { batching: { maxBatch: 2, maxDelay: 600_000 } });
  const ofLength = (length) => patient.process([Tensor.from(ramp(length, 1), [1, length])]);
  const [lonely, early] = [assert.rejects(ofLength(1), tenonError("CLOSED")), ofLength(2)];
  await sleep(10);
  assert.equal(patient.statistics().queued, 2);
  assert.deepEqual(await Promise.all([early, ofLength(2)].map(answerOf)), [
    [-1, -2],
    [-1, -2],
  ]);
  await Promise.all([patient.close(), lonely]);

  await using manager = await openOne(lookUp(), { batching: { maxBatch: 8, maxDelay: 30 } });
  for (const id of [1, 2]) assert.deepEqual(await answerOf(manager.process(ids(id))), [id]);
  assert.ok(manager.statistics().queueTime.p50 >= 25);
});

test("a fixed batch is padded, with rows that the model can take", async () => {
  const data = writeModel({
    inputs: { ids: { dtype: "int32", shape: [4] } },
    outputs: { y: { dtype: "int32", shape: [4] } },
    nodes: [node("Div", ["sixty", "ids"], ["y"])],
    weights: { sixty: { dtype: "int32", shape: [], data: Int32Array.of(60) } },
  });
  await using manager = await openOne(data, { batching: { maxBatch: 16 } });
  const answers = [ids(1), [[2, 3]], ids(4, 5), ids(6)].map((feeds) => answerOf(manager.process(feeds)));
  assert.deepEqual(await Promise.all(answers), [[60], [30, 20], [15, 12], [10]]);
  assert.deepEqual([manager.statistics().batchSizes, manager.describe().maxBatch], [{ 2: 2 }, 4]);
  assertTensor(manager.processSync(ids(10)).y, [1], [6]);
  await assert.rejects(manager.process(ids(1, 2, 3, 4, 5)), invalid("from 1 to 4", "[5]"));
});

test("each run has the size of a step", async () => {
  const sizeOfRun = writeModel({
    inputs: { ids: { dtype: "int32", shape: ["n"] } },
    outputs: { y: { dtype: "int64", shape: ["n"] } },
    nodes: [node("Shape", ["ids"], ["n"]), node("Expand", ["n", "n"], ["y"])],
  });
  await using manager = await openOne(sizeOfRun, { batching: { maxBatch: 8, steps: [1, 4, 8], inexact: true } });
  for (const [count, size] of [
    [1, 1n],
    [2, 4n],
    [4, 4n],
    [5, 8n],
  ]) {
    const answers = await Promise.all(Array.from({ length: count }, () => answerOf(manager.process(ids(0)))));
    assert.deepEqual(answers, Array(count).fill([size]));
  }
});

test("a bad request fails alone", async () => {
  await using manager = await openOne(lookUp(), { batching: { maxBatch: 16 } });
  const [detached, stopper] = [ids(3), new AbortController()];
  const outcomes = Promise.allSettled([
    manager.process(ids(0)),
    manager.process(ids(5000)),
    manager.process(ids(2), { into: { y: Tensor.alloc("float32", [2]) } }),
    manager.process(detached),
    manager.process(ids(4, 5)),
    manager.process(ids(6), { signal: stopper.signal }),
    manager.process(ids(7)),
  ]);
  detached.ids.data.buffer.transfer();
  await null;
  stopper.abort({ code: "ABORTED" });
  assert.deepEqual(
    (await outcomes).map(({ value, reason }) => reason?.code ?? [...value.y.data]),
    [[0], "INVALID_ARGUMENT", "INVALID_ARGUMENT", [3], [4, 5], "ABORTED", [7]],
  );
  assert.deepEqual([manager.statistics().batchSizes, manager.describe().maxBatch], [{ 7: 1 }, 16]);
});

test("a model whose outputs cannot be split is answered singly, with a warning", async () => {
  const sum = writeModel({
    inputs: { x: float("n") },
    outputs: { y: float(1) },
    nodes: [node("ReduceSum", ["x"], ["y"])],
  });
  await using manager = await openOne(sum, { batching: { maxBatch: 8 } });
  const records = await recorded("warning", async () => {
    assert.deepEqual(await Promise.all([1, 2, 3].map((x) => answerOf(manager.process([[x]])))), [[1], [2], [3]]);
  });
  assert.match(records[0].message, /merges at most 1 row\. .*cannot be split/);
  assert.equal(manager.describe().maxBatch, 1);
});

test("batching that a model cannot have is refused as it loads", async () => {
  const cases = [
    [negate(1, 3), "fixed at 1"],
    [negate(4, 3), "fixed at 4", [2, 4]],
    [counter(), "a scalar"],
    [identity({ dtype: "string", shape: ["n"] }), "not plain numbers"],
  ];
  for (const [data, reason, steps] of cases)
    await assert.rejects(openOne(data, { batching: { maxBatch: 4, steps } }), tenonError("UNSUPPORTED", '"m"', reason));
});

test("frames are batched, each with its own Aipp", async () => {
  const aipp = new Aipp({ format: "NV12", width: 12, height: 8, csc: { to: "RGB" }, resize: { width: 5, height: 3 } });
  const aipps = [
    aipp,
    aipp.with({ crop: { x: 2, width: 6 }, mean: 9 }),
    aipp.with({ items: [{}, { crop: { y: 2 } }] }),
    aipp.with({ format: "NV21" }),
  ];
  const frames = aipps.map((_, at) => Uint8Array.from({ length: 144 }, (_, index) => index * (7 + at)));
  await using manager = await openOne(identity(float("n", 3, 3, 5)), { aipp, batching: { maxBatch: 6, steps: [6] } });
  const results = await Promise.all(frames.map((frame, at) => manager.process([frame], at ? { aipp: aipps[at] } : {})));
  for (const [at, { y }] of results.entries()) {
    const expected = aipps[at].apply(frames[at]);
    assertTensor(y, [...expected.shape], expected.data);
  }
  assert.deepEqual(manager.statistics().batchSizes, { 1: 1, 3: 1 });
});

test("a model whose outputs have the batch on another axis cannot be batched", async () => {
  const nodes = [node("Transpose", ["x"], ["y"])];
  for (const [width, y] of [
    [2, float(2, "other")],
    [1, float(1, "n")],
  ]) {
    const model = writeModel({ inputs: { x: float("n", width) }, outputs: { y }, nodes });
    await assert.rejects(openOne(model, { batching: { maxBatch: 2 } }), tenonError("UNSUPPORTED", '"y"', "first axis"));
  }
});
