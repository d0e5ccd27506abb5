// Prints the size of the pool that ONNX Runtime was told to make by default.
import assert from "node:assert/strict";
import { Interpreter, log } from "../../../src/mod.ts";
import { negate, ramp } from "../../support/models.ts";

let text = "";
log.level = "info";
log.toCallback(({ level, message }) => (level === "info" ? (text += message) : console.error(message)));
await using model = await Interpreter.open(negate(2));
assert.deepEqual([...(await model.run([ramp(2, 1)])).y.data], [-1, -2]);
console.log(/thread_pool_size: \d+/.exec(text)[0]);
