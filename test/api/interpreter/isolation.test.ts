// A model whose vendor can crash gets a process of its own, unasked, and stays usable.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Interpreter, ModelManager, Tensor } from "../../../src/mod.ts";
import { ABORT, double, EXIT, SEGFAULT } from "../../support/double.ts";
import { assertTensor, tenonError } from "../../support/expect.ts";
import { recorded } from "../../support/log.ts";
import { until } from "../../support/managers.ts";
import { folderWith } from "../../support/process.ts";
import { holdingsOf, isAlive, testOnLinux } from "../../support/remote.ts";

const test = (name, body) => testOnLinux(`with the test double: ${name}`, () => recorded("fatal", body));
const fragile = () => double({ misbehaves: true, isFragile: true });
const feeds = (first) => [Tensor.from([first, 5], [2])];
const crashed = (...parts) => tenonError("BACKEND_FAILED", "crashed in this run", ...parts);
const assertRuns = async (model) => assertTensor((await model.run(feeds(-1))).y, [2], [-1, 5]);

test("a fragile model leaves this process, unless it is asked to stay", async () => {
  const [bytes, config] = fragile();
  await using moved = Interpreter.openSync(bytes, config);
  await using kept = await Interpreter.open(bytes, { ...config, implementation: "local" });
  await using sound = await Interpreter.open(...double());
  assert.deepEqual(
    [moved, kept, sound].map(({ placement }) => placement.pid === process.pid),
    [false, true, true],
  );
});

test("each kind of crash fails one run, by any call, and leaves nothing behind", async () => {
  await (await Interpreter.open(...fragile())).close();
  const before = holdingsOf(process.pid);
  const model = await Interpreter.open(...fragile());
  const calls = [
    (given) => model.run(given),
    (given) => model.runSync(given),
    (given) => model.runSync(given, { timeout: 60_000 }),
  ];
  const pids = new Set();
  for (const [how, words] of [
    [ABORT, "SIGABRT"],
    [SEGFAULT, "SIGSEGV"],
    [EXIT, "7"],
  ]) {
    for (const call of calls) {
      await assert.rejects(async () => call(feeds(how)), crashed(words, `told to do ${how}`));
      assertTensor((await call(feeds(-1))).y, [2], [-1, 5]);
      pids.add(model.placement.pid);
    }
  }
  assert.equal(pids.size, 9);
  await model.close();
  assert.deepEqual([...pids].filter(isAlive), []);
  await until(
    () => holdingsOf(process.pid).sockets <= before.sockets && holdingsOf(process.pid).shared <= before.shared,
  );
});

test("the runs that wait behind a crash go on, and the bound tensors keep their values", async () => {
  await using model = await Interpreter.open(...fragile());
  model.setInput(0, Tensor.from([-2, 3], [2]));
  const view = model.getInput(0);
  const outcomes = await Promise.allSettled([-1, ABORT, ABORT, -3].map((first) => model.run(feeds(first))));
  assert.deepEqual(
    outcomes.map(({ value, reason }) => value?.y.data[0] ?? reason.code),
    [-1, "BACKEND_FAILED", "BACKEND_FAILED", -3],
  );
  view.data[1] = 4;
  model.invokeSync();
  assertTensor(model.getOutput(0), [2], [-2, 4]);
});

test("a timeout, or a process that is killed while idle, leaves the model usable", async () => {
  await using model = await Interpreter.open(...fragile());
  const { pid } = model.placement;
  await assert.rejects(model.run(feeds(200), { timeout: 20 }), tenonError("TIMEOUT"));
  await assertRuns(model);
  assert.equal(model.placement.pid, pid);
  process.kill(pid, "SIGKILL");
  await model.run(feeds(-1)).catch(crashed("SIGKILL"));
  await assertRuns(model);
});

test("a model can be closed after a crash, and while it loads again", async () => {
  for (const restarts of [false, true]) {
    const model = await Interpreter.open(...fragile());
    await assert.rejects(model.run(feeds(ABORT)), crashed());
    await Promise.all([restarts && assertRuns(model), model.close()]);
    assert.equal(isAlive(model.placement.pid), false);
  }
});

test("a manager's other requests outlive one that crashes", async () => {
  const [data, config] = fragile();
  await using manager = await ModelManager.open([{ name: "m", data }], config);
  const outcomes = await Promise.allSettled([-1, SEGFAULT, -2].map((first) => manager.process(feeds(first))));
  assert.deepEqual(
    outcomes.map(({ value, reason }) => value?.y.data[0] ?? reason.code),
    [-1, "BACKEND_FAILED", -2],
  );
});

test("a model whose file is replaced loads again as it was", async () => {
  const [bytes, config] = fragile();
  const file = join(folderWith({ m: bytes }), "m");
  await using model = await Interpreter.open(file, config);
  writeFileSync(file, "DOUBLE0!");
  await assert.rejects(model.run(feeds(ABORT)), crashed());
  await assertRuns(model);
});
