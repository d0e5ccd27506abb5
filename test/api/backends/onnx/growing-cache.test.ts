// With GroupQueryAttention, past and present are one buffer.
import assert from "node:assert/strict";
import { Interpreter } from "../../../../src/mod.ts";
import { decoder, feedsFor, KEY, READERS } from "../../../support/attention.ts";
import { openOne } from "../../../support/managers.ts";
import { REMOTE, testOnLinux } from "../../../support/remote.ts";
import { measureState } from "../../../support/state.ts";
import { test } from "../../../support/test.ts";
import { assertGrowsAsByHand, cacheOf, emptyCache, plain } from "./growth.ts";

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

test("another node that reads the cache sees its true length", async () => {
  for (const reader of READERS) {
    await using model = await Interpreter.open(decoder({ reader }), { state: "auto" });
    for (const past of [0, 1, 2, 3, 4])
      assert.equal(
        model.runSync(feedsFor({ past, added: 1 })).seen.data[2],
        BigInt(reader.seesPresent ? past + 1 : past),
      );
  }
});

testOnLinux("the cache takes one buffer, and two values if another node reads it", async () => {
  const [shared, ...apart] = await measureState("caches");
  assert.ok(shared > 1 && shared < 1.5 && apart.every((copies) => copies > 1.8), String([shared, ...apart]));
});
