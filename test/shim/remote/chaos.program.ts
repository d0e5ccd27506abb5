// Opens, runs and closes remote models in several lanes until its stdin ends. Each call must be right, or fail as SERVICE_DIED.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { writeModel } from "../../../src/cli/samples/onnx-writer.ts";
import { Interpreter, Tensor } from "../../../src/mod.ts";

const [lanes, socket] = process.argv.slice(2);
const type = { dtype: "float32", shape: ["n"] };
const source = writeModel({
  inputs: { x: type },
  outputs: { y: type },
  nodes: [{ op: "Neg", inputs: ["x"], outputs: ["y"] }],
});
const counts = { right: 0, died: 0 };
let isWanted = true;
let serial = 0;

/** No two have the same values, so a stale answer is a wrong one. */
async function ask(model, way) {
  const value = ++serial;
  const length = 1 + ((value * 7919) % 9000);
  const x = Tensor.from(new Float32Array(length).fill(value), [length]);
  if (way === "invoke") {
    model.setInput(0, x);
    await model.invoke();
  }
  const y = way === "invoke" ? model.getOutput(0) : (await model[way]([x])).y;
  assert.ok(y.data.length === length && y.data.every((each) => each === -value));
  counts.right++;
}

async function lane(index) {
  const config = { implementation: "remote", threads: 1, remote: { socket: index % 2 ? socket : undefined } };
  while (isWanted) {
    try {
      await using model = await Interpreter.open(source, config);
      for (let turn = 0; turn < 4 + 3 * index && isWanted; turn++) {
        await Promise.all([ask(model, "run"), ask(model, "run")]);
        await ask(model, "invoke");
        if (index === 0) await ask(model, "runSync");
        await sleep(3 * lanes);
      }
    } catch (error) {
      if (error.code !== "SERVICE_DIED") throw error;
      counts.died++;
    }
  }
}

process.stdin.on("end", () => (isWanted = false)).resume();
console.log("started");
await Promise.all(Array.from({ length: Number(lanes) }, (_, index) => lane(index)));

const { holdingsOf } = await import("../../support/remote.ts");
await sleep(20);
console.log(JSON.stringify({ ...counts, ...holdingsOf(process.pid) }));
