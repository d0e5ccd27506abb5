// Uses native memory in each way that a mirror could get wrong, under the double of Electron.
import assert from "node:assert/strict";
import { once } from "node:events";
import { isMainThread, parentPort, Worker } from "node:worker_threads";
import { host } from "../../src/ffi/shim.ts";
import { readUsage } from "../../src/ffi/usage.ts";
import { Interpreter, log } from "../../src/mod.ts";
import { assertTensor } from "../support/expect.ts";
import { until } from "../support/managers.ts";
import { counter, counting, FOREVER, negate, ramp } from "../support/models.ts";

const LENGTH = 100_000;

async function assertInvokes(model, value) {
  model.getInput(0).data.fill(value);
  await model.invoke();
  assert.deepEqual(model.getOutput(0).data.slice(), new Float32Array(LENGTH).fill(-value));
}

async function useBoundTensors(implementation) {
  const model = await Interpreter.open(negate(LENGTH), { implementation });
  await assertInvokes(model, 1);
  assert.equal((await model.run([ramp(LENGTH)])).y.data[LENGTH - 1], 1 - LENGTH);
  // V8 unmaps these pages, and the shim's stay.
  model.getInput(0).data.buffer.transfer(0);
  await assertInvokes(model, 2);
  const { data } = model.getOutput(0);
  assert.ok(data.buffer.resizable);
  await model.close();
  assert.equal(data.length, 0);
}

async function outliveWorker() {
  await using model = await Interpreter.open(negate(LENGTH), { implementation: "isolated" });
  await assertInvokes(model, 3);
  const { pid } = model.placement;
  process.kill(pid, "SIGKILL");
  await until(() => !isRunning(pid));
  // The first run may be the one that hears of the crash.
  await model.invoke().catch(() => model.invoke());
  assert.notEqual(model.placement.pid, pid);
  await assertInvokes(model, 4);
}

function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

if (isMainThread) {
  log.level = "fatal";
  assert.ok(host().mirror);
  for (const implementation of ["local", "remote"]) await useBoundTensors(implementation);
  await outliveWorker();

  const { files } = readUsage();
  await using model = await Interpreter.open(negate(1));
  assertTensor(model.runSync([[2]]).y, [1], [-2]);
  assert.ok(readUsage().files <= files, "a block keeps no descriptor");

  const worker = new Worker(new URL(import.meta.url));
  await once(worker, "message");
  await worker.terminate();
} else {
  const model = await Interpreter.open(counter(LENGTH));
  model.run(counting(FOREVER, ramp(LENGTH)));
  parentPort.postMessage("running");
}
