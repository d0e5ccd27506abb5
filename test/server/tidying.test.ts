// When a server collects its garbage. chaos.test.ts shows that a real one gives its memory back.
import assert from "node:assert/strict";
import { Tidier } from "../../src/server/tidying.ts";
import { MEGABYTE } from "../support/spikes.ts";
import { test } from "../support/test.ts";

/** Each period is the megabytes that clients held, those that are resident, and whether the process was idle. */
function collectionsAfter(...periods) {
  const tidier = new Tidier(100 * MEGABYTE);
  return periods.map(([peak, resident, isIdle = false]) =>
    tidier.collectionAfter({ peakBytes: peak * MEGABYTE, residentBytes: resident * MEGABYTE, isIdle }),
  );
}

test("a server that is busy with small requests is never paused, and is tidied gently once it is idle", () => {
  assert.deepEqual(collectionsAfter([0.1, 200], [0.1, 250], [0, 250, true]), [undefined, undefined, "gentle"]);
});

test("collections follow a spike even while small requests go on, and end when the memory is back", () => {
  const periods = [
    [300, 600],
    [0.1, 600],
    [0.1, 300],
    [0.1, 110],
    [0.1, 200],
  ];
  assert.deepEqual(collectionsAfter(...periods), [undefined, "forced", "forced", undefined, undefined]);
});

test("memory that no collection frees is taken to be in use", () => {
  const collections = collectionsAfter([300, 600], ...Array(20).fill([0, 600, true]));
  assert.deepEqual(collections.filter(Boolean), Array(8).fill("forced"));
});
