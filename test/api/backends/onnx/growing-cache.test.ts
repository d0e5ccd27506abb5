// With GroupQueryAttention, past and present are one buffer.
import assert from "node:assert/strict";
import fc from "fast-check";
import { Interpreter, Tensor } from "../../../../src/mod.ts";
import { repeats, SEED } from "../../../support/effort.ts";
import { tenonError } from "../../../support/expect.ts";
import { recorded } from "../../../support/log.ts";
import { openOne } from "../../../support/managers.ts";
import { float, node, writeModel } from "../../../support/models.ts";
import { allocatedBytes } from "../../../support/probe.ts";
import { REMOTE, testOnLinux } from "../../../support/remote.ts";
import { seeded } from "../../../support/state.ts";
import { test } from "../../../support/test.ts";

const [KEY, VALUE] = ["key", "value"].map((part) => `past_key_values.0.${part}`);
const VOCABULARY = 7;
/** The rotary tables end here, which is sooner than a buffer does. */
const LONGEST = 200;

const integers = (values, shape = [values.length]) => ({
  dtype: "int64",
  shape,
  data: BigInt64Array.from(values, BigInt),
});
const floats = (shape, seed) => ({ dtype: "float32", shape, data: seeded(shape, seed).data.map((value) => value / 5) });

/** One layer, whose result is the row `at` of its attention. So a row that it lacks fails once the cache is written. */
function decoder({ head = 16, extraNodes = [], extraOutputs = {} } = {}) {
  const ids = (...shape) => ({ dtype: "int64", shape });
  const cache = (length) => float("batch_size", 1, length, head);
  return writeModel({
    inputs: {
      input_ids: ids("batch_size", "sequence_length"),
      attention_mask: ids("batch_size", "total_sequence_length"),
      at: ids(1),
      [KEY]: cache("past_sequence_length"),
      [VALUE]: cache("past_sequence_length"),
    },
    outputs: {
      y: float("batch_size", 1, 2 * head),
      "present.0.key": cache("total_sequence_length"),
      "present.0.value": cache("total_sequence_length"),
      ...extraOutputs,
    },
    nodes: [
      node("ReduceSum", ["attention_mask", "ones"], ["counts"], { keepdims: 0 }),
      node("Sub", ["counts", "ones"], ["lasts"]),
      node("Cast", ["lasts"], ["lengths"], { to: 6 }),
      node("Shape", ["attention_mask"], ["shape"]),
      node("Gather", ["shape", "one"], ["width"]),
      node("Cast", ["width"], ["total"], { to: 6 }),
      node("Gather", ["table", "input_ids"], ["packed"]),
      node(
        "GroupQueryAttention",
        ["packed", "", "", KEY, VALUE, "lengths", "total", "cos", "sin"],
        ["attended", "present.0.key", "present.0.value"],
        { num_heads: 2, kv_num_heads: 1, do_rotary: 1 },
        "com.microsoft",
      ),
      node("Gather", ["attended", "at"], ["y"], { axis: 1 }),
      ...extraNodes,
    ],
    weights: {
      ones: integers([1]),
      one: integers([1], []),
      table: floats([VOCABULARY, 4 * head], 0),
      cos: floats([LONGEST, 8], 1),
      sin: floats([LONGEST, 8], 2),
    },
  });
}

/** With `isPadded`, the last row of the batch has lost its last token but one. */
function feedsFor({ past, added, batch = 1, seed = 0, isPadded = false, at = -1n }) {
  const tokens = Array.from({ length: batch * added }, (_, index) => BigInt((seed + 3 * index) % VOCABULARY));
  const mask = Tensor.alloc("int64", [batch, past + added]);
  mask.data.fill(1n);
  if (isPadded) mask.data[mask.data.length - 2] = 0n;
  return { input_ids: Tensor.from(tokens, [batch, added]), attention_mask: mask, at: [at] };
}

const plain = ({ shape, data }) => [[...shape], [...data]];
const emptyCache = (batch) =>
  Object.fromEntries([KEY, VALUE].map((name) => [name, Tensor.alloc("float32", [batch, 1, 0, 16])]));
const cacheOf = (results) => ({ [KEY]: results["present.0.key"], [VALUE]: results["present.0.value"] });

const step = fc.record({
  call: fc.constantFrom(...Array(5).fill("run"), "runSync", "invoke", "get", "set", "reset"),
  mishap: fc.constantFrom(...Array(5).fill(""), "failure", "abort", "padding"),
  added: fc.constantFrom(1, 1, 1, 2, 30, 70),
  seed: fc.nat(VOCABULARY),
});

async function perform(model, call, feeds, options) {
  if (call !== "invoke") return (await model[call](feeds, options)).y;
  for (const [name, feed] of Object.entries(feeds)) model.setInput(name, feed);
  await model.invoke(options);
  return model.getOutput("y");
}

async function assertGrowsAsByHand(config) {
  await using model = await Interpreter.open(decoder(), { ...config, state: "auto" });
  await using byHand = await Interpreter.open(decoder(), config);
  const property = fc.asyncProperty(
    fc.constantFrom(1, 1, 2),
    fc.array(step, { minLength: 20, maxLength: 40 }),
    async (batch, steps) => {
      await model.resetState();
      let cache = emptyCache(batch);
      for (const { call, mishap, seed, added: wanted } of steps) {
        const past = cache[KEY].shape[2];
        if (call === "reset" || past === LONGEST) {
          await model.resetState();
          cache = emptyCache(batch);
        } else if (call === "set") for (const name of [KEY, VALUE]) await model.setState(name, cache[name]);
        else if (call === "get") {
          for (const name of past ? [KEY, VALUE] : [])
            assert.deepEqual(plain(await model.getState(name)), plain(cache[name]));
        } else {
          // The operator takes several tokens for a batch only as its first prompt.
          const added = past > 0 && batch > 1 ? 1 : Math.min(wanted, LONGEST - past);
          const isPadded = mishap === "padding" && past > 1 && added === 1;
          const feeds = feedsFor({ past, added, batch, seed, isPadded, at: mishap === "failure" ? 999n : -1n });
          const stop = new AbortController();
          const running = perform(model, call, feeds, { signal: stop.signal });
          if (mishap === "failure") await assert.rejects(running, tenonError("INVALID_ARGUMENT"));
          else if (mishap === "abort" && call !== "runSync") {
            stop.abort("enough");
            await assert.rejects(running, /enough/);
          } else {
            const results = byHand.runSync({ ...feeds, ...cache });
            assert.deepEqual(plain(await running), plain(results.y));
            cache = cacheOf(results);
          }
        }
      }
    },
  );
  await recorded("fatal", () => fc.assert(property, { seed: SEED, numRuns: repeats(30) }));
}

test("a cache that grows in place is what would be fed by hand, through failures, aborts and padding", () =>
  assertGrowsAsByHand({}));

testOnLinux("so it is in a service", () => assertGrowsAsByHand(REMOTE));

test("each of a manager's sequences grows a buffer of its own", async () => {
  await using manager = await openOne(decoder(), { state: "auto" });
  await using byHand = await Interpreter.open(decoder());
  const caches = [1, 1, 1].map(emptyCache);
  for (let turn = 0; turn < 120; turn++) {
    const sequence = turn % 3;
    const feeds = feedsFor({ past: caches[sequence][KEY].shape[2], added: 1 + sequence, seed: turn });
    const results = byHand.runSync({ ...feeds, ...caches[sequence] });
    assert.deepEqual(plain((await manager.process(feeds, { sequence })).y), plain(results.y));
    caches[sequence] = cacheOf(results);
  }
});

/** Gives the memory that a state of 150 tokens takes, as a multiple of its size. */
async function copiesOf(options) {
  const head = 8192;
  await using model = await Interpreter.open(decoder({ ...options, head }), { state: "auto", onnx: { arena: false } });
  const before = allocatedBytes();
  for (let past = 0; past < 150; past += 10) await model.run(feedsFor({ past, added: 10 }), { outputs: [] });
  return (allocatedBytes() - before) / (2 * 150 * head * 4);
}

testOnLinux(
  "the cache takes one buffer, unless another node reads it, whose result is then the true length",
  async () => {
    const shared = await copiesOf({});
    assert.ok(shared > 1 && shared < 1.5, String(shared));
    const inBranch = (name) => {
      const branch = {
        inputs: {},
        outputs: { inner: { dtype: "int64", shape: [4] } },
        nodes: [node("Shape", [name], ["inner"])],
      };
      const branches = { then_branch: { graph: branch }, else_branch: { graph: branch } };
      return [node("Cast", ["at"], ["any"], { to: 9 }), node("If", ["any"], ["seen"], branches)];
    };
    for (const [length, extraNodes] of [
      [4, [node("Shape", [KEY], ["seen"])]],
      [5, [node("Shape", ["present.0.value"], ["seen"])]],
      [4, inBranch(VALUE)],
    ]) {
      const options = { extraNodes, extraOutputs: { seen: { dtype: "int64", shape: [4] } } };
      const apart = await copiesOf(options);
      assert.ok(apart > 1.8, String(apart));
      await using model = await Interpreter.open(decoder(options), { state: "auto" });
      const lengths = [0, 1, 2, 3, 4].map((past) => model.runSync(feedsFor({ past, added: 1 })).seen.data[2]);
      assert.equal(lengths[4], BigInt(length));
    }
  },
);
