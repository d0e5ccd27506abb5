// With the default settings: causes one warning, and several errors that are thrown.
import assert from "node:assert/strict";
import { Interpreter, Tensor } from "../../src/mod.ts";
import { addWeights, counter, counting, FOREVER, ramp, sumAndDifference, withUnusedWeight } from "../support/models.ts";

await Interpreter.open(withUnusedWeight("unused"));
await assert.rejects(Interpreter.open(addWeights(ramp(300), "missing.bin")));
const adding = await Interpreter.open(sumAndDifference("n"));
await assert.rejects(adding.run([2, 3].map((length) => Tensor.alloc("float32", [length]))));

const slow = await Interpreter.open(counter());
const controller = new AbortController();
const runs = Array.from({ length: 50 }, () =>
  assert.rejects(slow.run(counting(FOREVER), { signal: controller.signal })),
);
setTimeout(() => controller.abort(), 20);
await Promise.all(runs);
await slow.close();
