// Prints what 10,000 sequences that end and 10,000 that expire add to the memory of a process. Each has 32 KB of state.
import { ModelManager, Tensor } from "../../../src/mod.ts";
import { sleep } from "../../support/expect.ts";
import { cacheAndSum } from "../../support/models.ts";
import { allocatedBytes } from "../../support/probe.ts";

// With its arena, ONNX Runtime would keep whatever the busiest moment needed.
const config = { state: "auto", threads: 1, maxSequenceIdleTime: 5, maxSequences: 100_000, onnx: { arena: false } };
await using manager = await ModelManager.open([{ name: "m", data: cacheAndSum() }], config);
const feeds = [Tensor.alloc("float32", [1, 4000, 2]), [0n]];
const levels = [];
let id = 0;
for (const count of [5_000, 10_000]) {
  for (let turn = 0; turn < count; turn++) {
    const [ending, expiring] = [id++, id++];
    await Promise.all([
      manager.process(feeds, { sequence: ending }),
      manager.process(feeds, { sequence: expiring }),
      manager.process(feeds, { sequence: ending, sequenceEnd: true }),
    ]);
  }
  await sleep(400);
  globalThis.gc();
  await sleep(50);
  levels.push([allocatedBytes(), process.memoryUsage().rss]);
}
const [allocated, resident] = levels[1].map((level, at) => level - levels[0][at]);
console.log(JSON.stringify({ allocated, resident }));
