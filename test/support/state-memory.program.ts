// Measures the memory that state takes, and prints that as JSON. The first argument names the measurement.
// It is a program because on Deno and Node, malloc also counts the arrays that have yet to be collected.
import { shim } from "../../src/ffi/shim.ts";
import { Interpreter, ModelManager, Tensor } from "../../src/mod.ts";
import { decoder, feedsFor, READERS } from "./attention.ts";
import { sleep } from "./expect.ts";
import { accumulator, cacheAndSum, float, node, writeModel } from "./models.ts";
import { allocatedBytes } from "./probe.ts";

/** With its arena, ONNX Runtime would keep whatever the busiest moment needed. */
const AUTO = { state: "auto", threads: 1, onnx: { arena: false } };
/** A quiet model frees its released states well within this. */
const QUIET_MS = 400;

async function settledBytes() {
  for (const _ of [1, 2]) {
    globalThis.gc();
    await sleep(50);
  }
  return allocatedBytes();
}

/** Gives what `count` calls of `step` add, after a fifth as many. */
async function growthOver(count, step) {
  const levels = [];
  for (const turns of [count / 5, count]) {
    for (let turn = 0; turn < turns; turn++) await step(turn);
    await sleep(QUIET_MS);
    levels.push([await settledBytes(), process.memoryUsage().rss]);
  }
  const [allocated, resident] = levels[1].map((level, at) => level - levels[0][at]);
  return { allocated, resident };
}

const MEASUREMENTS = {
  async runs(backend, count) {
    const model = await Interpreter.open(cacheAndSum(), { ...AUTO, backend });
    const feeds = [Tensor.alloc("float32", [1, 8, 2]), [0n]];
    const growth = await growthOver(Number(count), async (turn) => {
      if (turn % 100 === 0) await model.resetState();
      if (turn % 500 === 20) await model.setState("past", await model.getState("past"));
      await model[turn % 50 ? "runSync" : "run"](feeds);
    });
    await model.close();
    return { ...growth, blocks: shim().tenon_live_blocks() };
  },

  /** It gives how many values' memory a state of an open shape takes, after some runs and after a reset. */
  async copies() {
    const length = 4_000_000;
    const nodes = [node("Add", ["state", "x"], ["new_state"])];
    const file = writeModel({
      inputs: { state: float("n"), x: float("n") },
      outputs: { new_state: float("n") },
      nodes,
    });
    await using model = await Interpreter.open(file, AUTO);
    const x = Tensor.alloc("float32", [length]);
    const before = await settledBytes();
    const copies = async () => Math.abs(Math.round(((await settledBytes()) - before) / (4 * length)));
    for (const _ of [1, 2, 3]) await model.run({ x });
    const running = await copies();
    await model.resetState();
    const afterReset = await copies();
    // This keeps the feed from being collected between the measurements.
    x.close();
    return [running, afterReset];
  },

  /** It gives the same for a cache of 150 tokens, alone and then with each of the other readers. */
  async caches() {
    const [head, copies] = [8192, []];
    for (const reader of [undefined, ...READERS]) {
      await using model = await Interpreter.open(decoder({ head, reader }), AUTO);
      const before = await settledBytes();
      for (let past = 0; past < 150; past += 10) await model.run(feedsFor({ past, added: 10 }), { outputs: [] });
      copies.push(((await settledBytes()) - before) / (2 * 150 * head * 4));
    }
    return copies;
  },

  /** Each turn has a sequence that ends and one that expires, with 8 KB of state each. */
  async sequences(count) {
    const config = { ...AUTO, maxSequenceIdleTime: 5, maxSequences: 100_000 };
    await using manager = await ModelManager.open([{ name: "m", data: cacheAndSum() }], config);
    const feeds = [Tensor.alloc("float32", [1, 1000, 2]), [0n]];
    let id = 0;
    return await growthOver(Number(count), () => {
      const [ending, expiring] = [id++, id++];
      const options = [{ sequence: ending }, { sequence: expiring }, { sequence: ending, sequenceEnd: true }];
      return Promise.all(options.map((each) => manager.process(feeds, each)));
    });
  },

  /** It gives how many states' memory six sequences take, while they are open and once they have expired. */
  async expiry() {
    const [length, maxSequenceIdleTime] = [2_000_000, 500];
    const config = { ...AUTO, maxSequenceIdleTime };
    await using manager = await ModelManager.open([{ name: "m", data: accumulator(length) }], config);
    const x = Tensor.alloc("float32", [length]);
    const add = (sequence) => manager.processSync({ x }, { sequence, outputs: [] });
    const before = await settledBytes();
    const states = (bytes) => Math.abs(Math.round((bytes - before) / (4 * length)));
    for (const sequence of [1, 2, 3, 4, 5, 6]) add(sequence);
    const open = states(allocatedBytes());
    await sleep(maxSequenceIdleTime);
    for (let turn = 0; turn < 50 && states(await settledBytes()) > 0; turn++) await sleep(QUIET_MS);
    const expired = states(allocatedBytes());
    x.close();
    return [open, expired];
  },
};

const [name, ...args] = process.argv.slice(2);
console.log(JSON.stringify(await MEASUREMENTS[name](...args)));
