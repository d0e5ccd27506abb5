// Prints what 100,000 runs with a growing state add to the memory of a process, on the backend that is named.
import { shim } from "../../../src/ffi/shim.ts";
import { Interpreter, Tensor } from "../../../src/mod.ts";
import { sleep } from "../../support/expect.ts";
import { accumulator, cacheAndSum } from "../../support/models.ts";
import { allocatedBytes } from "../../support/probe.ts";

const config = { backend: process.argv[2], state: "auto", threads: 1 };
const model = await Interpreter.open(cacheAndSum(), config);
const feeds = [Tensor.alloc("float32", [1, 8, 2]), [0n]];
const levels = [];
for (const count of [20_000, 100_000]) {
  for (let turn = 0; turn < count; turn++) {
    if (turn % 50 === 0) await model.resetState();
    if (turn % 200 === 20) await model.setState("past", await model.getState("past"));
    await model[turn % 10 ? "runSync" : "run"](feeds);
  }
  globalThis.gc();
  await sleep(50);
  levels.push([allocatedBytes(), process.memoryUsage().rss]);
}
await model.close();
const [allocated, resident] = levels[1].map((level, at) => level - levels[0][at]);

// With its arena, ONNX Runtime would keep what is released.
const large = await Interpreter.open(accumulator(4_000_000), { ...config, onnx: { arena: false } });
large.getInput("x");
const before = allocatedBytes();
for (const _ of [1, 2, 3]) large.invokeSync();
await large.resetState();
const heldAfterReset = allocatedBytes() - before;
await large.close();
console.log(JSON.stringify({ allocated, resident, heldAfterReset, blocks: shim().tenon_live_blocks() }));
