// Having the host collect its garbage.
import assert from "node:assert/strict";
import { collectGarbage, tryCollecting } from "../../src/ffi/garbage.ts";
import { sleep } from "../support/expect.ts";
import { withShortPeriod } from "../support/spikes.ts";
import { test } from "../support/test.ts";

/** They are old, so only a full collection frees them. A host that scans the stack may keep a few. */
const kept = Array.from({ length: 80 }, () => ({}));
tryCollecting(true);
const someDropped = () => kept.splice(0, 10).map((object) => new WeakRef(object));
const countAlive = (references) => references.filter((reference) => reference.deref()).length;

test("every request is followed by a collection, although V8 can let pressure pass", () =>
  withShortPeriod(async () => {
    for (let round = 0; round < 8; round++) {
      const dropped = someDropped();
      await sleep(1);
      collectGarbage();
      for (let wait = 0; wait < 25; wait++) {
        await sleep(200);
        if (countAlive(dropped) < 5) break;
      }
      assert.ok(countAlive(dropped) < 5, `Nothing was collected in round ${round}`);
    }
  }));
