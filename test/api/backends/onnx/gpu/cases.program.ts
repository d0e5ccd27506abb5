// Runs one case of gpu.test.ts, in a process whose Vulkan is vulkan.c. It prints what the case gives, as JSON.
import assert from "node:assert/strict";
import { readFileSync, truncateSync } from "node:fs";
import { Interpreter, Tensor } from "../../../../../src/mod.ts";
import { InferenceSession } from "../../../../../src/onnxruntime.ts";
import { decoder, feedsFor } from "../../../../support/attention.ts";
import { openOne } from "../../../../support/managers.ts";
import { cacheAndSum, float, node, ramp, writeModel } from "../../../../support/models.ts";
import { REMOTE } from "../../../../support/remote.ts";
import { assertKeepsState, seeded } from "../../../../support/state.ts";
import * as dropIn from "../../../onnxruntime/caches.ts";
import { assertKeepsEachStep, isLazy } from "../../../onnxruntime/steps.ts";
import { assertGrowsAsByHand, cacheOf, emptyCache } from "../growth.ts";

const withOptions = (options) => ({ onnx: { providers: [{ name: "webgpu", options }] } });
const GPU = withOptions({ forceCpuNodeNames: "pick" });
const DROP_IN = { executionProviders: [{ name: "webgpu", forceCpuNodeNames: ["pick"] }] };

/** Gives the size of the largest copy between buffers that the action makes. */
async function largestCopy(action) {
  truncateSync(process.env.VULKAN_COPIES);
  await action();
  return Math.max(...readFileSync(process.env.VULKAN_COPIES, "utf8").split("\n").map(Number));
}

async function times(count, action) {
  for (let turn = 0; turn < count; turn++) await action(turn);
}

/** next_state = state + x, where x is one number. */
const adding = (length) =>
  writeModel({
    inputs: { state: float(length), x: float(1) },
    outputs: { next_state: float(length), y: float(1) },
    nodes: [node("Add", ["state", "x"], ["next_state"]), node("ReduceMax", ["next_state"], ["y"])],
  });

const growing = (config) => ({
  open: (more) => Interpreter.open(cacheAndSum(), { ...config, ...more }),
  pairs: { past: "present", h: "hn" },
  shapes: { past: [1, 0, 2], h: [1, 1, 2] },
  feeds: (seed) => ({ x: seeded([1, 1 + (seed % 3), 2], seed), at: [BigInt(-(seed % 2))] }),
  badFeeds: { x: seeded([1, 1, 2], 0), at: [1n << 40n] },
});

async function convolve(isFed) {
  const [x, w] = [seeded([1, 6, 4], 0), seeded([8, 6, 3], 1)];
  const file = writeModel({
    inputs: { x: float(1, 6, 4), ...(isFed && { w: float(8, 6, 3) }) },
    outputs: { y: float(1, 8, 2) },
    nodes: [node("Conv", ["x", "w"], ["y"])],
    weights: isFed ? {} : { w: { ...float(8, 6, 3), data: w.data } },
  });
  const results = [];
  for (const config of [{}, GPU, withOptions({ preferredLayout: "NHWC" })]) {
    await using model = await Interpreter.open(file, config);
    results.push(String(model.runSync(isFed ? [x, w] : [x]).y.data));
  }
  return { byDefault: results[1] === results[0], vendorsLayout: results[2] === results[0] };
}

const CASES = {
  async copies() {
    const found = {};
    const configs = {
      fixed: [1024, withOptions({})],
      open: ["n", GPU],
      remote: [1024, { ...GPU, ...REMOTE }],
      unsuited: [1024, withOptions({ enableGraphCapture: "0" })],
    };
    for (const [name, [length, config]] of Object.entries(configs)) {
      await using model = await Interpreter.open(adding(length), { ...config, state: "auto" });
      await model.setState("state", Tensor.from(ramp(1024), [1024]));
      await model.run([[0]]);
      const runs = await largestCopy(() =>
        times(5, async (turn) => assert.equal((await model.run([[1]])).y.data[0], 1024 + turn)),
      );
      const read = await largestCopy(async () => assert.deepEqual((await model.getState(0)).data, ramp(1024, 5)));
      found[name] = { runs, read };
    }
    return found;
  },

  async sequences() {
    await using manager = await openOne(adding(1024), { ...GPU, state: "auto" });
    const step = async (turn) => {
      const sequence = 1 + (turn % 3);
      const { y } = await manager.process({ x: [sequence] }, { sequence });
      assert.equal(y.data[0], sequence * (Math.floor(turn / 3) + 1));
    };
    await times(3, step);
    return await largestCopy(() => times(30, (turn) => step(3 + turn)));
  },

  async property() {
    await assertKeepsState(growing(GPU), 12);
    await assertKeepsState(growing({ ...GPU, ...REMOTE }), 4);
  },

  // The outputs are an input, a weight, a value that the CPU makes, and values that no node reads.
  async mixed() {
    const [long, short] = ["int64", "int32"].map((dtype) => ({ dtype, shape: [2] }));
    const file = writeModel({
      inputs: { x: float(2), a: float(2), b: float(2), c: long, d: short, e: float(2), f: float(2) },
      outputs: { x: float(2), w: float(2), c2: long, d2: short, e2: float(2), f2: float(2), f: float(2), y: float(2) },
      nodes: [
        node("Cast", ["x"], ["whole"], { to: 7 }),
        node("Add", ["c", "whole"], ["c2"]),
        node("Cast", ["x"], ["d2"], { to: 6 }),
        node("Neg", ["x"], ["e2"]),
        node("Add", ["f", "x"], ["f2"]),
        node("Add", ["a", "b"], ["y"]),
      ],
      weights: { w: { ...float(2), data: Float32Array.of(10, 20) } },
    });
    const pairs = { a: "x", b: "w", c: "c2", d: "d2", e: "e2", f: "f2" };
    const shapes = Object.fromEntries(Object.keys(pairs).map((name) => [name, [2]]));
    const open = (more) => Interpreter.open(file, { ...GPU, ...more });
    await assertKeepsState({ open, pairs, shapes, feeds: (seed) => ({ x: seeded([2], seed) }) }, 8);
  },

  /** Gives whether each config has the CPU's values, for a filter with 6 channels. */
  convolution: () => convolve(false),

  convolutionOfFedFilter: () => convolve(true),

  growth: () => assertGrowsAsByHand(GPU, 8),

  async steps() {
    for (const kind of Object.values(dropIn.DECODERS)) await assertKeepsEachStep(kind, DROP_IN, 5);
  },

  async readDuringRuns() {
    const file = dropIn.DECODERS["extended in place"]();
    await using session = await InferenceSession.create(file, DROP_IN);
    await using byHand = await InferenceSession.create(file, DROP_IN);
    let [cache, wanted] = [dropIn.emptyCache(), dropIn.emptyCache()];
    await times(80, async (seed) => {
      const feeds = dropIn.feedsFor(cache, { seed });
      const running = session.run({ ...feeds, ...cache });
      assert.equal(isLazy(cache[dropIn.KEY]), seed > 0);
      for (const name in cache) assert.deepEqual(cache[name].data, wanted[name].data);
      [cache, wanted] = (await Promise.all([running, byHand.run({ ...feeds, ...wanted })])).map(dropIn.cacheOf);
    });
  },

  /** The caches start with 100 tokens, and the two steps that make them are not measured. */
  async decoding() {
    const afterStart = async (step) => {
      await step(0, 100);
      await step(100, 1);
      return largestCopy(() => times(10, (turn) => step(101 + turn, 1)));
    };
    await using model = await Interpreter.open(decoder(), { ...GPU, state: "auto" });
    await using byHand = await Interpreter.open(decoder(), GPU);
    await using session = await InferenceSession.create(dropIn.DECODERS["extended in place"](), DROP_IN);
    let [cache, lazy] = [emptyCache(1), dropIn.emptyCache()];
    return {
      state: await afterStart((past, added) => model.run(feedsFor({ past, added }))),
      byHand: await afterStart(async (past, added) => {
        cache = cacheOf(await byHand.run({ ...feedsFor({ past, added }), ...cache }));
      }),
      dropIn: await afterStart(async (_, added) => {
        lazy = dropIn.cacheOf(await session.run({ ...dropIn.feedsFor(lazy, { added }), ...lazy }));
      }),
    };
  },
};

console.log(JSON.stringify((await CASES[process.argv[2]]()) ?? null));
