// Prints the megabytes that a spike of large batches added, and those that were left while small requests went on.
import assert from "node:assert/strict";
import { SPIKE } from "../../../src/base/spike.ts";
import { Tensor } from "../../../src/mod.ts";
import { openOne } from "../../support/managers.ts";
import { negate } from "../../support/models.ts";
import { megabytesOf, settled } from "../../support/spikes.ts";

const [LENGTH, REQUESTS, GOAL] = [1_000_000, 24, 50];
SPIKE.periodMs = 100;

await using manager = await openOne(negate("n", "length"), { instances: 2, batching: { maxBatch: 8 } });

function send(length) {
  const x = Tensor.alloc("float32", [1, length]);
  const requests = Array.from({ length: REQUESTS }, async (_, at) => {
    x.data[0] = at + 1;
    assert.equal((await manager.process([x])).y.data[0], -(at + 1));
  });
  return Promise.all(requests);
}

for (let round = 0; round < 20; round++) await send(4);
const before = megabytesOf("VmRSS", process.pid);
const grown = () => megabytesOf("VmRSS", process.pid) - before;
await send(LENGTH);
const peak = grown();
const left = await settled(grown, GOAL, () => send(4));
console.log(JSON.stringify({ peak, left, goal: GOAL, releases: manager.statistics().releases }));
