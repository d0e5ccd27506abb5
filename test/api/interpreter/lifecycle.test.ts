import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Interpreter, log, Model, Tensor, version } from "../../../src/mod.ts";
import { double } from "../../support/double.ts";
import { repeats } from "../../support/effort.ts";
import { assertTensor, sleep, tenonError } from "../../support/expect.ts";
import { recorded } from "../../support/log.ts";
import { chain, counter, counting, negate, ramp } from "../../support/models.ts";
import { root, runProgram } from "../../support/process.ts";
import { test } from "../../support/test.ts";

const quietly = (action) => recorded("warning", action);

function permutations(items) {
  if (items.length === 0) return [[]];
  return items.flatMap((item, index) => permutations(items.toSpliced(index, 1)).map((rest) => [item, ...rest]));
}

test("the stages can be taken one at a time, sync or async", async () => {
  for (const suffix of ["", "Sync"]) {
    const model = new Model(negate(1));
    const interpreter = Interpreter.build(model, { threads: 1 });
    assert.deepEqual([interpreter.context.model === model, interpreter.context.config], [true, { threads: 1 }]);
    assert.throws(() => interpreter.devices, tenonError("INVALID_STATE", "init()"));
    await interpreter[`init${suffix}`]();
    assert.ok(interpreter.devices.some(({ name, accelerator }) => name === "cpu" && accelerator === "cpu"));
    assert.throws(() => interpreter.inputs, tenonError("INVALID_STATE", "load()"));
    await assert.rejects(interpreter.run([ramp(1)]), tenonError("INVALID_STATE", "load()"));
    await interpreter[`load${suffix}`]();
    await interpreter[`load${suffix}`]();
    assertTensor(interpreter.runSync([ramp(1, 2)]).y, [1], [-2]);
    await interpreter.close();
    await assert.rejects(interpreter.load(), tenonError("CLOSED"));
    assert.equal(interpreter.inputs[0].name, "x");
  }
});

test("closing at any moment of init and load ends cleanly", async () => {
  const bytes = chain(3000);
  await Interpreter.build(bytes).close();
  for (const turns of [0, 1, 2, 3, 5, 20, 200]) {
    const model = Interpreter.build(bytes);
    const loading = model.load().then(() => false, tenonError("CLOSED"));
    assert.throws(() => model.loadSync(), tenonError("BUSY"));
    for (let turn = 0; turn < turns; turn++) await new Promise(setImmediate);
    const [, wasStopped] = await Promise.all([model.close(), loading]);
    // A fast machine may have finished by the later moments.
    assert.ok(wasStopped || turns > 5);
  }
});

test("close waits for the running job, rejects the queued ones and refuses new work", async () => {
  const model = await Interpreter.open(counter());
  const events = [];
  const running = model.run(counting(50_000)).then(({ y }) => events.push(y.data[0]));
  const queued = [model.run(counting(1)), model.invoke()].map((call) => assert.rejects(call, tenonError("CLOSED")));
  const closing = model.close().then(() => events.push("closed"));
  assert.equal(model.closed, true);
  await assert.rejects(model.run(counting(1)), tenonError("CLOSED"));
  await assert.rejects(model.invoke(), tenonError("CLOSED"));
  for (const call of ["runSync", "invokeSync", "setInput", "getInput", "getOutput", "resizeInput"]) {
    assert.throws(() => model[call](0), tenonError("CLOSED"));
  }
  await Promise.all([running, ...queued, closing, model.close()]);
  assert.deepEqual(events, [50_000, "closed"]);
});

test("every order of closing works, twice each, and a result outlives the rest", async () => {
  const bytes = negate(20_000);
  for (const order of permutations(["model", "input", "result", "inputView", "outputView"])) {
    const model = await Interpreter.open(bytes, { threads: 1 });
    const input = Tensor.from(ramp(20_000), [20_000]);
    model.setInput(0, input);
    model.invokeSync();
    const things = {
      model,
      input,
      result: model.runSync([input]).y,
      inputView: model.getInput(0),
      outputView: model.getOutput(0),
    };
    const pending = model.run([input]);
    for (const name of order) {
      await Promise.all([things[name].close(), things[name].close()]);
      if (!things.result.closed) assert.equal(things.result.data[19_999], -19_999);
    }
    assert.equal((await pending).y.data[19_999], -19_999);
  }
});

test("a run straight after a load, with a close straight after that, gives its answer", async () => {
  const bytes = negate(1);
  for (let round = 1; round <= 100; round++) {
    using model = await Interpreter.open(bytes);
    const running = model.run([ramp(1, round)]);
    model[Symbol.dispose]();
    assertTensor((await running).y, [1], [-round]);
  }
});

test(`${repeats(200)} loads and closes leave no handle or thread behind, and no more memory than plain C does`, async () => {
  const { sessions, blocks, tenon, c } = JSON.parse(await runProgram("test/support/memory.program.ts", ["cycles"]));
  assert.deepEqual({ sessions, blocks }, { sessions: 0, blocks: 0 });
  assert.ok(tenon.threads < 10, `${tenon.threads} more threads`);
  // Each cycle loads 4 MB, and the allowance is for the host's own heap.
  assert.ok(tenon.megabytes < Math.max(c.megabytes, 0) + 64, `${tenon.megabytes} MB more, against C's ${c.megabytes}`);
});

test("an interpreter that is dropped unclosed is released, but not while a view or a run needs it", async () => {
  assert.equal(await runProgram("test/support/memory.program.ts", ["dropped-models"]), "released");
});

test("with the test double: a failed clean-up is never a success, and can be retried", () =>
  quietly(async () => {
    const model = await Interpreter.open(...double({ failedDestroys: 2 }));
    for (const _ of [1, 2]) {
      await assert.rejects(model.close(), tenonError("BACKEND_FAILED", "the device is stuck", "again"));
      assert.throws(() => model.runSync([Tensor.alloc("float32", [1])]), tenonError("CLOSED"));
    }
    await model.close();
    await model.close();
  }));

test("with the test double: `using` logs a failed clean-up, and `await using` throws it", () =>
  quietly(async (records) => {
    const [first, second] = [1, 2].map(() => Interpreter.openSync(...double({ failedDestroys: 1 })));
    first[Symbol.dispose]();
    while (!records.some(({ message }) => message.includes("did not release"))) await sleep(1);
    assert.match(log.last("error"), /the device is stuck/);
    await assert.rejects(second[Symbol.asyncDispose](), tenonError("BACKEND_FAILED"));
    await Promise.all([first.close(), second.close()]);
  }));

test("with the test double: what a failed load cannot clean up is left for close", () =>
  quietly(async () => {
    const model = Interpreter.build(...double({ refuses: true, failedDestroys: 2 }));
    await assert.rejects(model.load(), tenonError("INVALID_MODEL", "the double refuses"));
    await assert.rejects(model.load(), tenonError("CLOSED"));
    await assert.rejects(model.close(), tenonError("BACKEND_FAILED"));
    await model.close();
  }));

test("the version is the package's", () => {
  assert.equal(version, JSON.parse(readFileSync(join(root, "package.json"), "utf8")).version);
});
