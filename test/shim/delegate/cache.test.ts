// The config's `cacheFolder` with the NNRt delegate, over the test double of NNRt.
import assert from "node:assert/strict";
import { ROWS } from "../../api/backends/tflite/rows.ts";
import { assertAnswers, feedsFor, openBranches } from "../../support/branches.ts";
import { watched } from "../../support/doubles/kit.ts";
import { nnrt, nnrtDouble } from "../../support/nnrt-delegate.ts";
import { folderWith } from "../../support/process.ts";
import { testWith } from "../../support/test.ts";

const row = ROWS["LiteRT 2.4"];
const test = (name, body) => testWith(["tflite"], `with the test double of NNRt: ${name}`, body);

/** Gives what the cache had, where the model ran, and whether NNRt took it from its cache. */
async function outcome(cacheFolder, settings = {}) {
  const placement = {};
  const counts = await watched(nnrtDouble(), settings, async () => {
    const config = { cacheFolder, delegates: [nnrt({}, { fallback: true })] };
    await using model = await openBranches(row, undefined, config);
    assertAnswers(row, model, await model.run(feedsFor(row)));
    Object.assign(placement, model.placement);
  });
  return [placement.cache, placement.accelerator, counts.cache_hits > 0];
}

test("the config's cacheFolder keeps the delegate's partitions", async () => {
  const cacheFolder = folderWith();
  assert.deepEqual(await outcome(cacheFolder), ["miss", "npu", false]);
  assert.deepEqual(await outcome(cacheFolder), ["hit", "npu", true]);
});

test("a device that keeps no cache still takes the model", async () => {
  assert.deepEqual(await outcome(folderWith(), { lacks_hints: 1 }), ["miss", "npu", false]);
});
