// The queue that the scheduler and the manager share.
import assert from "node:assert/strict";
import fc from "fast-check";
import { Queue } from "../../src/base/queue.ts";
import { cpuTimeOf } from "../support/cpu-time.ts";
import { PROPERTY } from "../support/expect.ts";
import { test } from "../support/test.ts";

test("the first value is always the oldest of the highest priority, whatever was added and removed", () => {
  const step = fc.oneof(
    { weight: 3, arbitrary: fc.record({ add: fc.oneof(fc.integer({ min: -9, max: 9 }), fc.constant(-0)) }) },
    fc.record({ remove: fc.nat() }),
    fc.constant({ remove: 0 }),
  );
  const property = fc.property(fc.array(step, { maxLength: 120, size: "max" }), (steps) => {
    const [queue, sorted] = [new Queue(), []];
    for (const [id, step] of [...steps, ...steps.map(() => ({ remove: 0 }))].entries()) {
      if ("add" in step) sorted.push({ id, priority: step.add, place: queue.add(id, step.add) });
      else if (sorted.length > 0) queue.remove(sorted.splice(step.remove % sorted.length, 1)[0].place);
      sorted.sort((a, b) => b.priority - a.priority || a.id - b.id);
      assert.deepEqual([queue.first, queue.size], [sorted[0]?.id, sorted.length]);
    }
  });
  fc.assert(property, { ...PROPERTY, numRuns: 300 });
});

test("a value's cost hardly depends on how many priorities are waiting", () => {
  const costAmong = (count) => {
    const queue = new Queue();
    for (let priority = 1; priority <= count; priority++) queue.add(priority, priority);
    return cpuTimeOf(() => {
      for (let call = 1; call <= 20_000; call++) queue.remove(queue.add(call, -call));
    });
  };
  const [few, many] = [costAmong(100), costAmong(200_000)];
  assert.ok(many < 20 * few + 20, `${many} ms among 200,000, and ${few} ms among 100`);
});
