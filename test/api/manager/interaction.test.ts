// A request's answer never depends on who shares its batch.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { encryptModel, Interpreter, Tensor } from "../../../src/mod.ts";
import { assets } from "../../support/assets.ts";
import { recorded } from "../../support/log.ts";
import { answerOf, openOne } from "../../support/managers.ts";
import { float, negate, node, writeModel } from "../../support/models.ts";
import { test, testWith } from "../../support/test.ts";

const scalar = (dtype, data) => ({ dtype, shape: [], data });
const modelOf = (nodes, weights) =>
  writeModel({ inputs: { x: float("n", 2) }, outputs: { y: float("n", 2) }, nodes, weights });

const QUANTISED = modelOf([
  node("DynamicQuantizeLinear", ["x"], ["q", "scale", "zero"]),
  node("DequantizeLinear", ["q", "scale", "zero"], ["y"]),
]);
/** Each row gets a thousandth of what `op` makes of the batch, which alone could pass for rounding. */
const slightly = (op, inputs, weights) =>
  modelOf([node(op, inputs, ["all"]), node("Mul", ["all", "part"], ["some"]), node("Add", ["x", "some"], ["y"])], {
    part: scalar("float32", Float32Array.of(1e-3)),
    ...weights,
  });
const INTERACTING = {
  "a softmax across the batch": modelOf([node("Softmax", ["x"], ["y"], { axis: 0 })]),
  "a little of the batch's maximum": slightly("ReduceMax", ["x"]),
  "a little of the rows before": slightly("CumSum", ["x", "axis"], { axis: scalar("int32", Int32Array.of(0)) }),
};

const rows = (count, start) => [
  Tensor.from(
    Array.from({ length: 2 * count }, (_, at) => start + 0.37 * at),
    [count, 2],
  ),
];
const BATCHING = { batching: { maxBatch: 16 } };
const together = (manager, requests) => Promise.all(requests.map((feeds) => answerOf(manager.process(feeds))));

/** Gives why the manager stopped merging, which its log must say too. */
async function assertAnswersAsAlone(data, batches, config = {}) {
  await using single = await Interpreter.open(data, config);
  let description = {};
  const records = await recorded("warning", async () => {
    await using manager = await openOne(data, BATCHING, config);
    for (const requests of batches) {
      const alone = requests.map((feeds) => [...single.runSync(feeds).y.data]);
      assert.deepEqual(await together(manager, requests), alone);
    }
    description = manager.describe();
  });
  assert.deepEqual([description.maxBatch, records.length], [1, 1]);
  assert.ok(records[0].message.includes(description.whyNotMerged));
  return description.whyNotMerged;
}

test("a dynamically quantised model is known as it loads, and is merged only if that is accepted", async () => {
  assert.match(await assertAnswersAsAlone(QUANTISED, []), /dynamically quantised/);
  await using manager = await openOne(QUANTISED, { batching: { maxBatch: 16, inexact: true } });
  const [merged] = await together(manager, [rows(1, 1), rows(1, 50)]);
  assert.notDeepEqual(merged, await answerOf(manager.process(rows(1, 1))));
  assert.deepEqual([manager.describe().maxBatch, manager.describe().whyNotMerged], [16, undefined]);
});

const EQUAL = Array(3).fill(rows(1, 1));
const DIFFERENT = [1, 4, 2].map((start) => rows(1, start));

for (const [name, data] of Object.entries(INTERACTING)) {
  test(`${name} is found out before any answer is wrong`, async () => {
    assert.match(await assertAnswersAsAlone(data, [DIFFERENT, DIFFERENT]), /"y" changed by/);
  });
}

test("so is dynamic quantisation that the file hides, after any number of equal requests and in uneven ones", async () => {
  const key = "correct horse battery staple";
  const data = await encryptModel(QUANTISED, { key });
  for (const last of [DIFFERENT, [rows(2, 1), rows(1, 3), rows(3, 2)]])
    assert.match(await assertAnswersAsAlone(data, [...Array(20).fill(EQUAL), last, last], { key }), /"y" changed/);
});

testWith(["openvino"], "so is a model on another backend", async () => {
  const data = INTERACTING["a little of the batch's maximum"];
  assert.match(await assertAnswersAsAlone(data, [DIFFERENT], { backend: "openvino" }), /"y" changed/);
});

test("a model whose rows are independent goes on merging, even if requests are given up as it is checked", async () => {
  await using manager = await openOne(negate("n", 2), BATCHING);
  for (let turns = 0; turns < 40; turns++) {
    const stopper = new AbortController();
    const requests = [1, 2, 3].map((start) => rows(1, start + turns));
    const dropped = manager.process(rows(1, 9), { signal: stopper.signal }).catch(() => {});
    const answers = together(manager, requests);
    for (let turn = 0; turn < turns; turn++) await null;
    stopper.abort();
    assert.deepEqual(
      await answers,
      requests.map(([x]) => [...x.data].map((value) => -value)),
    );
    await dropped;
  }
  assert.deepEqual([manager.describe().maxBatch, manager.describe().whyNotMerged], [16, undefined]);
});

const sentence = (seed) => {
  const of = (make) => Tensor.from(Array.from({ length: 8 }, make), [1, 8], { dtype: "int64" });
  return {
    input_ids: of((_, at) => 2000 + 97 * seed + 13 * at),
    attention_mask: of(() => 1),
    token_type_ids: of(() => 0),
  };
};

testWith(
  ["miniLm", "miniLmQuantized"],
  "MiniLM is merged in float32, and not in int8, even when encrypted",
  async () => {
    const key = "correct horse battery staple";
    const int8 = readFileSync(assets.miniLmQuantized);
    const cases = [
      [readFileSync(assets.miniLm), undefined, 16],
      [int8, undefined, 1],
      [await encryptModel(int8, { key }), key, 1],
    ];
    for (const [data, key, maxBatch] of cases) {
      await recorded("error", async () => {
        await using manager = await openOne(data, { ...BATCHING, key, threads: 1 });
        const embed = async (seed) => (await manager.process(sentence(seed))).last_hidden_state.data;
        const [merged] = await Promise.all([0, 1, 2, 3].map(embed));
        assert.deepEqual([manager.describe().maxBatch, merged], [maxBatch, await embed(0)]);
      });
    }
  },
);
