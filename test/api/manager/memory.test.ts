// Releasing, resuming and replacing models.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { ModelManager } from "../../../src/mod.ts";
import { invalid, sleep, tenonError } from "../../support/expect.ts";
import { answerOf, ids, lookUp, openBlocked, openOne, until } from "../../support/managers.ts";
import { counting } from "../../support/models.ts";
import { folderWith, runProgram } from "../../support/process.ts";
import { test, testUnless } from "../../support/test.ts";

const loadedIn = (manager) => manager.names.filter((name) => manager.describe(name).loaded);

test("an idle model is released, and the next request of either kind resumes it", async () => {
  const data = lookUp(10);
  await using manager = await openOne(data, { maxIdleTime: 5 });
  data.fill(0);
  for (const call of ["process", "processSync"]) {
    await until(() => !manager.describe().loaded);
    assert.equal(manager.getTensorDimensions().inputs[0].name, "ids");
    assert.deepEqual(await answerOf(manager[call](ids(1))), [11]);
  }
  manager.setMaxIdleTime(Number.POSITIVE_INFINITY);
  await sleep(30);
  const { loads, releases } = manager.statistics();
  assert.deepEqual([loads - releases, loads >= 3], [1, true]);
  await manager.idleRelease();
  assert.deepEqual(loadedIn(manager), []);
  await manager.idleResume("m");
  assert.deepEqual(loadedIn(manager), ["m"]);
});

test("the idle time is 60 s by default, and its timer keeps no process alive", async () => {
  assert.equal(await runProgram("test/api/manager/manager.program.ts", ["idle"]), "true false");
});

test("a model is not released while it works", async () => {
  await using blocked = await openBlocked({ maxIdleTime: 50 });
  await sleep(80);
  assert.deepEqual(loadedIn(blocked.manager), ["m"]);
  await blocked.unblock();
  await until(() => !blocked.manager.describe().loaded);
});

test("a model that was fetched resumes without its server", async () => {
  const server = createServer((_, response) => response.setHeader("connection", "close").end(lookUp(20)));
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const path = `http://127.0.0.1:${server.address().port}/m.onnx`;
  await using manager = await ModelManager.open([{ name: "m", path, instances: 2 }]).finally(() => server.close());
  await manager.idleRelease();
  assert.deepEqual(await answerOf(manager.processSync(ids(1))), [21]);
});

const three = () => ["a", "b", "c"].map((name, at) => ({ name, data: lookUp(100 * at), memory: 10 }));

test("the budget releases the least recently used model", async () => {
  await using manager = await ModelManager.open(three(), { memoryBudget: 25 });
  assert.deepEqual([loadedIn(manager), manager.estimateMemory()], [["b", "c"], 30]);
  await manager.process("b", ids(0));
  assert.deepEqual([await answerOf(manager.process("a", ids(1))), loadedIn(manager)], [[1], ["a", "b"]]);
  assert.deepEqual([await answerOf(manager.processSync("c", ids(1))), loadedIn(manager)], [[201], ["a", "c"]]);
  await assert.rejects(
    manager.load({ name: "big", data: lookUp(), memory: 26 }),
    tenonError("LIMIT_EXCEEDED", "26", "25"),
  );
  assert.deepEqual(loadedIn(manager), ["a", "c"]);
});

test("models that are all busy take turns within the budget", async () => {
  await using manager = await ModelManager.open(three(), { memoryBudget: 10 });
  async function client(name, at) {
    for (let id = 0; id < 15; id++) {
      assert.deepEqual(await answerOf(manager.process(name, ids(id))), [100 * at + id]);
      assert.ok(loadedIn(manager).length <= 1);
    }
  }
  await Promise.all([...manager.names.map(client), ...manager.names.map(client)]);
});

test("the estimate counts the files, shared or not, and the tensors", async () => {
  const data = lookUp(0, { first: 25, size: 100_000 });
  const path = join(folderWith({ "m.onnx": data }), "m.onnx");
  await using manager = await ModelManager.open([
    { name: "file", path, instances: 3 },
    { name: "bytes", data },
  ]);
  assert.equal(manager.estimateMemory("file"), data.length + 3 * 200);
  assert.equal(manager.estimateMemory("bytes"), 2 * data.length + 200);
});

testUnless(
  process.platform !== "linux" && "needs Linux",
  "instances share their weights, and a release gives them back",
  async () => {
    const { one, four, released } = JSON.parse(await runProgram("test/api/manager/manager.program.ts", ["weights"]));
    assert.ok(one > 30 && one < 70 && four < one + 15 && released < one - 25, JSON.stringify({ one, four, released }));
  },
);

test("replacing under load loses no request, and each is answered by the version that took it", async () => {
  await using manager = await openOne(lookUp(0), { version: "0", batching: { maxBatch: 4, maxDelay: 1 } });
  let isReplacing = true;
  async function client(_, id) {
    const versions = new Set();
    while (isReplacing || !versions.has("3")) {
      const { version } = manager.describe();
      assert.deepEqual(await answerOf(manager.process(ids(id))), [1000 * version + id]);
      versions.add(version);
    }
    return versions.size;
  }
  const clients = Promise.all(Array.from({ length: 10 }, client));
  await manager.replace({ name: "m", data: lookUp(1000), version: 1, instances: 2 });
  await assert.rejects(
    manager.replace({ name: "m", data: lookUp().subarray(0, 99), version: 9 }),
    tenonError("INVALID_MODEL"),
  );
  await Promise.all([2, 3].map((version) => manager.replace({ name: "m", data: lookUp(1000 * version), version })));
  isReplacing = false;
  assert.ok((await clients).every((count) => count >= 2));
  assert.equal(manager.statistics().failed, 0);
  await assert.rejects(manager.replace({ name: "other", data: lookUp() }), invalid('no model "other"'));
});

test("the old version answers its queue although the new has other inputs", async () => {
  await using blocked = await openBlocked();
  const { manager } = blocked;
  const queued = manager.process(counting(7));
  const replaced = manager.replace({ name: "m", data: lookUp(), version: "new" });
  await until(() => manager.describe().version === "new");
  assert.deepEqual(await answerOf(manager.process(ids(2))), [2]);
  await Promise.all([blocked.unblock(), replaced]);
  assert.deepEqual(await answerOf(queued), [7]);
});

test("a failed replacement of the same file leaves the old model serving, even within a budget for one", async () => {
  const path = join(folderWith({ "m.onnx": lookUp(10) }), "m.onnx");
  await using manager = await ModelManager.open([{ name: "m", path, memory: 10 }], { memoryBudget: 10 });
  writeFileSync(path, lookUp().subarray(0, 99));
  await assert.rejects(manager.replace({ name: "m", path, memory: 10 }), tenonError("INVALID_MODEL"));
  assert.deepEqual(await answerOf(manager.process(ids(1))), [11]);
});

testUnless(
  process.platform !== "linux" && "needs Linux",
  "the memory of a spike of large batches comes back",
  async () => {
    const report = await runProgram("test/api/manager/spike.program.ts");
    const { peak, left, goal, releases } = JSON.parse(report);
    assert.ok(peak > 2 * goal && left <= goal && releases === 0, report);
  },
);
