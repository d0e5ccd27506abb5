// A manager whose models' services die. The crashes and hangs are those of a TEST DOUBLE.
import assert from "node:assert/strict";
import { log, Tensor } from "../../../src/mod.ts";
import { ABORT, double } from "../../support/double.ts";
import { tenonError } from "../../support/expect.ts";
import { recorded } from "../../support/log.ts";
import { answerOf, ids, lookUp, openOne, until } from "../../support/managers.ts";
import { counter, counting, FOREVER } from "../../support/models.ts";
import { REMOTE, startService, testOnLinux } from "../../support/remote.ts";
import { test } from "../../support/test.ts";

const one = (value) => [Tensor.from([value], [1])];
const died = (...parts) => tenonError("SERVICE_DIED", ...parts);
const pidIn = (manager) => manager.describe().placement.pid;

function listenTo(manager) {
  const heard = [];
  manager.setListener({ onServiceDied: (event) => heard.push(event) });
  return heard;
}

async function withDouble(action, options) {
  const [bytes, config] = double({ misbehaves: true });
  log.level = "error";
  try {
    await using manager = await openOne(bytes, options, { ...config, ...REMOTE });
    await action(manager, listenTo(manager));
  } finally {
    log.level = "warning";
  }
}

test("the listener hears of a service that dies while idle, and the model is loaded again", async () => {
  for (const options of [{}, { instances: 2, batching: { maxBatch: 4 } }]) {
    await using manager = await openOne(lookUp(), options, REMOTE);
    const [heard, pid] = [listenTo(manager), pidIn(manager)];
    process.kill(pid, "SIGKILL");
    await until(() => heard.length > 0);
    assert.deepEqual(await answerOf(manager.process(ids(2))), [2]);
    await until(() => manager.statistics().loads === 2);
    assert.deepEqual([heard.length, heard[0].model], [1, "m"]);
    died("SIGKILL", `${pid}`)(heard[0].error);
    assert.notEqual(pidIn(manager), pid);
  }
});

test("with the test double: a request that crashes fails alone and is not tried again", () =>
  withDouble(async (manager, heard) => {
    const [before, fatal, after] = [-1, ABORT, -2].map((value) => manager.process(one(value)));
    await assert.rejects(fatal, died("SIGABRT"));
    assert.deepEqual([await answerOf(before), await answerOf(after), heard.length], [[-1], [-2], 1]);

    for (const _ of [1, 2]) {
      assert.throws(() => manager.processSync(one(ABORT)), died("SIGABRT"));
      assert.deepEqual([...manager.processSync(one(-3)).y.data], [-3]);
    }
    await until(() => heard.length === 3);
  }));

test("with the test double: loads are spaced out while the service keeps dying, and closing does not wait for that", () =>
  withDouble(async (manager) => {
    const start = performance.now();
    for (let strike = 0; strike < 5; strike++) await assert.rejects(manager.process(one(ABORT)), died("SIGABRT"));
    assert.ok(performance.now() - start >= 100 + 200 + 400 - 10);
    assert.throws(() => manager.processSync(one(0)), died(/not loaded again for \d+ ms/, "SIGABRT"));
    const waiting = manager.process(one(0));
    await Promise.all([assert.rejects(waiting, tenonError("CLOSED")), manager.close()]);
  }));

test("with the test double: one instance's crash holds up neither the others nor its own replacement", () =>
  withDouble(
    async (manager, heard) => {
      let isSlowDone = false;
      const slow = manager.process(one(3000)).then(() => (isSlowDone = true));
      for (const loads of [2, 3]) {
        await assert.rejects(manager.process(one(ABORT)), died("SIGABRT"));
        assert.deepEqual([await answerOf(manager.process(one(-1))), manager.statistics().loads], [[-1], loads]);
      }
      assert.deepEqual([isSlowDone, heard.length], [false, 2]);
      await assert.rejects(manager.process(one(ABORT)), died("SIGABRT"));
      await Promise.all([slow, manager.close()]);
    },
    { instances: 2 },
  ));

test("a request's timeout stops the run and keeps the service", async () => {
  await using manager = await openOne(counter(), {}, REMOTE);
  await assert.rejects(manager.process(counting(FOREVER), { timeout: 30 }), tenonError("TIMEOUT"));
  assert.deepEqual([await answerOf(manager.process(counting(2))), manager.statistics().loads], [[2], 1]);
});

test("with the test double: a run that will not stop is ended, and the model loaded again", () =>
  withDouble(async (manager, heard) => {
    await assert.rejects(manager.process(one(600_000), { timeout: 30 }), tenonError("TIMEOUT"));
    assert.deepEqual(await answerOf(manager.process(one(-1))), [-1]);
    tenonError("TIMEOUT", "5000 ms")(heard[0].error);
  }));

testOnLinux("a manager outlasts a restart of its shared service", async () => {
  await using first = await startService();
  await using manager = await openOne(lookUp(), {}, first.config);
  const heard = listenTo(manager);
  await first.stop();
  await until(() => heard.length > 0);
  await assert.rejects(manager.process(ids(1)), died("Cannot reach"));
  await using _ = await startService([], { socket: first.socket });
  assert.deepEqual(await answerOf(manager.process(ids(3))), [3]);
  await manager.close();
});

testOnLinux("a model that cannot be loaded again is not ready, and recovers with no request", async () => {
  await using first = await startService();
  await using manager = await openOne(lookUp(), {}, first.config);
  await manager.idleRelease();
  assert.equal(manager.describe().ready, true);
  await manager.idleResume();
  const records = await recorded("warning", async () => {
    await first.stop();
    await until(() => !manager.describe().ready);
    await using _ = await startService([], { socket: first.socket });
    await until(() => manager.describe().ready);
    assert.deepEqual(await answerOf(manager.processSync(ids(3))), [3]);
    await manager.close();
  });
  const news = records.flatMap(({ message }) => /^"m" ([\w ]+)/.exec(message)?.[1] ?? []);
  assert.deepEqual([...new Set(news)], ["has lost its process", "is not ready", "is ready again"]);
});

test("with the test double: a process that dies while idle is logged and replaced, whether remote or isolated", async () => {
  const [bytes, config] = double({ misbehaves: true, isFragile: true });
  for (const options of [{}, { instances: 2 }, REMOTE]) {
    await using manager = await openOne(bytes, options, config);
    const pid = pidIn(manager);
    const records = await recorded("error", async () => {
      process.kill(pid, "SIGKILL");
      await until(() => manager.statistics().loads === 2);
    });
    assert.equal(records.filter(({ message }) => /^"m" has lost its process.*SIGKILL/.test(message)).length, 1);
    assert.deepEqual([manager.describe().ready, pidIn(manager) === pid], [true, false]);
    assert.deepEqual(await answerOf(manager.process(one(-1))), [-1]);
  }
});
