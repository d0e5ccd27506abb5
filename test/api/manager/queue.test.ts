import assert from "node:assert/strict";
import { sleep, tenonError } from "../../support/expect.ts";
import { answerOf, ids, lookUp, openBlocked, openOne } from "../../support/managers.ts";
import { counter, counting, FOREVER } from "../../support/models.ts";
import { runProgram } from "../../support/process.ts";
import { test } from "../../support/test.ts";

test("the queue holds 2048 requests and refuses the next", async () => {
  await using blocked = await openBlocked();
  const { manager, unblock } = blocked;
  const x = new Float32Array(1);
  const answers = Array.from({ length: 2048 }, (_, index) => manager.process(counting(1, x.fill(index))));
  await assert.rejects(manager.process(counting(1)), tenonError("QUEUE_FULL", "2048", "waitForRoom"));
  const { queued, running, refused } = manager.statistics();
  assert.deepEqual({ queued, running, refused }, { queued: 2048, running: 1, refused: 1 });
  await unblock();
  assert.deepEqual(
    (await Promise.all(answers)).map(({ y }) => y.data[0]),
    answers.map((_, index) => index + 1),
  );

  const { queueTime, runTime, batchSizes, ...counters } = manager.statistics();
  const none = { queued: 0, running: 0, superseded: 0, timedOut: 0, failed: 0, releases: 0 };
  assert.deepEqual(counters, { ...none, completed: 2048, refused: 1, aborted: 1, loads: 1 });
  assert.deepEqual([batchSizes, queueTime.count, runTime.count], [{ 1: 2049 }, 2049, 2048]);
  for (const { p50, p90, p99, max } of [queueTime, runTime])
    assert.ok(p50 > 0 && p50 <= p90 && p90 <= p99 && p99 <= max);
  assert.ok(queueTime.p50 > 100 * runTime.p50, "the last 1024 each waited for over 1024 runs");
});

test("the higher priority goes first, and equals keep their order", async () => {
  await using blocked = await openBlocked();
  const order = [];
  const priorities = [0, 5, -1, 5, undefined, 2.5];
  const all = priorities.map((priority, at) =>
    blocked.manager.process(counting(1), { priority }).then(() => order.push(at)),
  );
  await blocked.unblock();
  await Promise.all(all);
  assert.deepEqual(order, [1, 3, 5, 0, 4, 2]);
});

test("a timeout or an abort ends a request, queued or running, and frees its place", async () => {
  await using manager = await openOne(counter(), { queueLimit: 2 });
  const [running, queued] = [new AbortController(), new AbortController()];
  const first = manager.process(counting(FOREVER), { signal: running.signal });
  const second = manager.process(counting(FOREVER), { signal: queued.signal });
  await assert.rejects(manager.process(counting(1), { timeout: 5 }), tenonError("TIMEOUT", "5 ms"));
  queued.abort("queued");
  await assert.rejects(second, (reason) => reason === "queued");
  await assert.rejects(manager.process(counting(1), { signal: queued.signal }), (reason) => reason === "queued");
  assert.throws(() => manager.processSync(counting(1)), tenonError("BUSY"));
  running.abort("running");
  await assert.rejects(first, (reason) => reason === "running");
  assert.deepEqual(await answerOf(manager.processSync(counting(2))), [2]);
  assert.throws(() => manager.processSync(counting(FOREVER), { timeout: 5 }), tenonError("TIMEOUT"));
  await assert.rejects(manager.process(counting(FOREVER), { timeout: 5 }), tenonError("TIMEOUT"));
  assert.deepEqual(await answerOf(manager.process(counting(3))), [3]);
  const { aborted, timedOut, completed, failed } = manager.statistics();
  assert.deepEqual({ aborted, timedOut, completed, failed }, { aborted: 3, timedOut: 3, completed: 2, failed: 1 });
});

test("producers that wait for room are never refused", async () => {
  await using manager = await openOne(lookUp(), { queueLimit: 3 });
  async function produce(first) {
    const answers = [];
    for (let id = first; id < first + 40; id++) {
      await manager.waitForRoom();
      answers.push(manager.process(ids(id), { timeout: 60_000 }));
      assert.ok(manager.statistics().queued <= 3);
    }
    assert.deepEqual(
      (await Promise.all(answers)).map(({ y }) => y.data[0] - first),
      [...answers.keys()],
    );
  }
  await Promise.all([0, 100, 200, 300, 400, 500].map(produce));
  // A place that is not taken goes to the next.
  await Promise.all(Array.from({ length: 10 }, () => manager.waitForRoom("m")));
});

test("waiting for room ends with a timeout, an abort or closing", async () => {
  await using blocked = await openBlocked({ queueLimit: 1 });
  const { manager } = blocked;
  const queued = assert.rejects(manager.process(counting(1)), tenonError("CLOSED"));
  await assert.rejects(manager.waitForRoom("m", { timeout: 2 }), tenonError("TIMEOUT"));
  const stopper = new AbortController();
  const [aborted, closed] = [manager.waitForRoom("m", { signal: stopper.signal }), manager.waitForRoom()];
  stopper.abort("enough");
  await assert.rejects(aborted, (reason) => reason === "enough");
  let hasClosed = false;
  const closing = manager.close().then(() => (hasClosed = true));
  await Promise.all([queued, assert.rejects(closed, tenonError("CLOSED"))]);
  await sleep(10);
  assert.equal(hasClosed, false, "it waits for what is running");
  await Promise.all([blocked.unblock(), closing]);
});

test("with latestOnly, a newer frame takes the place of the one that waits, unless it is bad", async () => {
  await using blocked = await openBlocked({ latestOnly: true });
  const frames = [1, 2, 3].map((steps) => blocked.manager.process(counting(steps)));
  const outcomes = Promise.allSettled([...frames, blocked.manager.process({})]);
  await blocked.unblock();
  assert.deepEqual(
    (await outcomes).map(({ value, reason }) => value?.y.data[0] ?? reason.code),
    ["SUPERSEDED", "SUPERSEDED", 3, "INVALID_ARGUMENT"],
  );
  assert.equal(blocked.manager.statistics().superseded, 2);
});

test("instances run at the same time, and a borrowed tensor can be closed meanwhile", async () => {
  await using blocked = await openBlocked({ instances: 2 });
  const feeds = [counting(4), counting(5)];
  const answers = feeds.map((feed) => answerOf(blocked.manager.process(feed)));
  for (const { steps } of feeds) steps.close();
  assert.deepEqual(await Promise.all(answers), [[4], [5]]);
  assert.deepEqual(await answerOf(blocked.manager.processSync(counting(6))), [6]);
  assert.equal(blocked.manager.statistics().running, 1);
});

test("a backend's failures reach their requests, and are not printed as well", async () => {
  assert.equal(await runProgram("test/api/manager/manager.program.ts", ["failures"]), "50");
});
