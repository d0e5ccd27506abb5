// Makes this many runs, by every path, checks each answer, and requires that nothing grows meanwhile.
import assert from "node:assert/strict";
import { Aipp, Interpreter, ModelManager, Tensor } from "../../src/mod.ts";
import { assertNoLeaks } from "../../src/testing.ts";
import { negate } from "../support/models.ts";

/** A leak of one small allocation in ten runs is over this. */
const BYTES_PER_RUN = 1;
const WIDTH = 4;

const bytes = negate("n", WIDTH);
await using local = await Interpreter.open(bytes, { threads: 1 });
await using remote = await Interpreter.open(bytes, { threads: 1, implementation: "remote" });
await using camera = await Interpreter.open(negate(1, 1, 1, WIDTH), { threads: 1, aipp: new Aipp({ format: "GRAY" }) });
await using manager = await ModelManager.open([{ name: "net", data: bytes, instances: 2, batching: { maxBatch: 4 } }]);

let runs = 0;

/** Each run has a value of its own, and the shape keeps changing. Now and then a tensor is large enough to be pooled. */
async function check(run) {
  const value = ++runs % 251;
  const x = Tensor.alloc("float32", [runs % 997 === 0 ? 5000 : 1 + ((runs >> 4) % 3), WIDTH]);
  x.data.fill(value);
  const y = await run(x, value);
  assert.ok(y.data.at(0) === -value && y.data.at(-1) === -value, `a run of ${value} gave ${y.data.at(0)}`);
}

const bound = (model, invoke) => async (x) => {
  model.setInput(0, x);
  await model[invoke]();
  return model.getOutput(0);
};
const closing = (x, { y }) => {
  x.close();
  return y;
};

const PATHS = [
  ...[local, remote].flatMap((model) => [
    (x) => model.runSync([x]).y,
    async (x) => closing(x, await model.run([x])),
    bound(model, "invokeSync"),
    bound(model, "invoke"),
  ]),
  // A limit takes the run off this thread.
  async (x) => (await local.run([x], { timeout: 60_000 })).y,
  async (x) =>
    (await local.run([x], { signal: new AbortController().signal, into: { y: Tensor.alloc("float32", x.shape) } })).y,
  async (_, value) => (await camera.run([new Uint8Array(WIDTH).fill(value)])).y,
];
const CLIENTS = 5;
const RUNS_PER_ROUND = PATHS.length + CLIENTS;

async function round() {
  for (const path of PATHS) await check(path);
  await Promise.all(Array.from({ length: CLIENTS }, () => check(async (x) => (await manager.process({ x })).y)));
}

const rounds = Math.ceil(Number(process.argv[2]) / RUNS_PER_ROUND);
// A short soak is mostly the host's warming up.
await assertNoLeaks(round, {
  rounds,
  bytesPerRound: Math.ceil(Math.max(BYTES_PER_RUN * RUNS_PER_ROUND, 1e6 / rounds)),
});
console.log(`${runs} runs, with ${Math.round(process.memoryUsage().rss / 1e6)} MB resident at the end`);
