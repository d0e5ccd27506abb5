// Outputs that stay in native memory must pass for ordinary tensors.
import assert from "node:assert/strict";
import { inspect } from "node:util";
import { InferenceSession, Tensor } from "../../../src/onnxruntime.ts";
import { invalid, tenonError } from "../../support/expect.ts";
import { recorded } from "../../support/log.ts";
import { counter, FOREVER, negate, ramp } from "../../support/models.ts";
import { runProgram } from "../../support/process.ts";
import { REMOTE, signal, testOnLinux } from "../../support/remote.ts";
import { test } from "../../support/test.ts";
import { cacheOf, DECODERS, emptyCache, feedsFor, KEY } from "./caches.ts";
import { assertKeepsEachStep, isLazy, plain } from "./steps.ts";

const LARGE = 100_000;
const ONE_THREAD = { intraOpNumThreads: 1 };
const negated = (values) => values.map((value) => -value);

for (const [kind, decoder] of Object.entries(DECODERS))
  test(`a cache that is ${kind} keeps the values of each step, whatever is done with it`, () =>
    assertKeepsEachStep(decoder, ONE_THREAD));

test("large outputs are lazy and small ones are not, going by the last run where the shape is open", async () => {
  const lazyAt = async (session, length) => isLazy((await session.run({ x: new Tensor(ramp(length)) })).y);
  await using open = await InferenceSession.create(negate(-1));
  const seen = [];
  for (const length of [9, 9, LARGE, LARGE, 9, 9]) seen.push(await lazyAt(open, length));
  assert.deepEqual(seen, [false, false, false, true, true, false]);
  for (const length of [9, LARGE]) {
    await using fixed = await InferenceSession.create(negate(length));
    assert.equal(await lazyAt(fixed, length), length === LARGE);
  }
});

test("a lazy tensor shows its data to every way of looking", async () => {
  await using session = await InferenceSession.create(negate(LARGE));
  const x = new Tensor(ramp(LARGE, 1));
  const wanted = new Tensor(negated(x.data));
  const ways = {
    data: (y) => y.data,
    cpuData: (y) => y.cpuData,
    getData: (y) => y.getData(),
    reshape: (y) => y.reshape([2, LARGE / 2]).data,
    clone: (y) => structuredClone(y).cpuData,
    spread: (y) => ({ ...y }).cpuData,
    frozen: (y) => Object.freeze(y).data,
    proxy: (y) => new Proxy(y, {}).data,
  };
  // All are made first, since the outputs that follow a read are not lazy.
  const unread = await Promise.all(Array.from({ length: 10 }, async () => (await session.run({ x })).y));
  const target = new Tensor(new Float32Array(LARGE));
  await session.run({ x }, { y: target });
  assert.equal(target.data[LARGE - 1], -LARGE);
  for (const [way, look] of Object.entries(ways)) {
    const y = unread.pop();
    assert.deepEqual([y instanceof Tensor, y.location, y.size, y.dims, isLazy(y)], [true, "cpu", LARGE, [LARGE], true]);
    const data = await look(y);
    assert.deepEqual(Buffer.from(data.buffer).compare(Buffer.from(wanted.data.buffer)), 0, way);
    assert.equal(data === y.data, way !== "clone", way);
  }
  assert.match(inspect(unread.pop()), /-1,\s+-2,\s+-3/);
  const y = unread.pop();
  assert.ok(isLazy(y));
  y.dispose();
  assert.deepEqual([y.location, y.cpuData], ["none", undefined]);
  assert.throws(() => y.data, tenonError("CLOSED"));
  await assert.rejects(session.run({ x: y }), tenonError("CLOSED", "disposed"));
});

test("an output that is always read is seldom lazy, and is lazy again once it no longer is", async () => {
  await using session = await InferenceSession.create(negate(LARGE), ONE_THREAD);
  const x = new Tensor(ramp(LARGE));
  const lazyRuns = [];
  for (let turn = 0; turn < 140; turn++) {
    const { y } = await session.run({ x });
    if (isLazy(y)) lazyRuns.push(turn);
    if (turn < 100) assert.equal(y.data[1], -1);
  }
  assert.deepEqual([lazyRuns.slice(0, 3), lazyRuns.length], [[0, 65, 130], 12]);
});

test("a cache stays lazy when its cpuData is looked at, but not when the tensor is copied", async () => {
  await using session = await InferenceSession.create(DECODERS.concatenated());
  const { [KEY]: key } = cacheOf(await session.run({ ...feedsFor(emptyCache()), ...emptyCache() }));
  assert.deepEqual([key.cpuData, isLazy(key)], [undefined, true]);
  assert.deepEqual(structuredClone(key).cpuData, key.data);
  assert.equal(key.cpuData, key.data);
});

test("a lazy tensor is fed as it now is, and checked like any other", async () => {
  await using session = await InferenceSession.create(negate(-1, -1));
  const next = async (x = new Tensor(ramp(LARGE), [1, LARGE])) => (await session.run({ x })).y;
  await next();
  const [fed, squeezed, replaced, wrong] = [await next(), await next(), await next(), await next()];
  assert.deepEqual([(await next(fed)).data[7], isLazy(fed), fed.data[7]], [7, true, -7]);
  squeezed.dims = [LARGE / 2, 2];
  assert.deepEqual((await next(squeezed)).dims, [LARGE / 2, 2]);
  replaced.cpuData = ramp(LARGE, 5);
  assert.equal((await next(replaced)).data[0], -5);
  wrong.dims = [LARGE];
  await assert.rejects(next(wrong), invalid("shape"));
});

test("a lazy tensor is read at once during a run, and after its session is released", async () => {
  const session = await InferenceSession.create(counter(LARGE), ONE_THREAD);
  const feeds = (steps) => ({ steps: new Tensor("int64", [steps], []), x: new Tensor(ramp(LARGE)) });
  const [{ y: first }, { y: second }] = await Promise.all([session.run(feeds(1)), session.run(feeds(2))]);
  const stop = new AbortController();
  const endless = session.run({ ...feeds(FOREVER), x: first }, { signal: stop.signal });
  assert.deepEqual([isLazy(first), first.data[5]], [true, 6]);
  stop.abort("enough");
  await assert.rejects(endless, /enough/);
  await session.run(feeds(1));
  const last = session.run(feeds(3));
  await session.release();
  assert.deepEqual([isLazy(second), second.data[5], (await last).y.data[5]], [true, 7, 8]);
});

testOnLinux("an output from another process outlives that process", async () => {
  const session = await InferenceSession.create(DECODERS.concatenated(), { tenon: REMOTE });
  await using local = await InferenceSession.create(DECODERS.concatenated());
  const feeds = { ...feedsFor(emptyCache()), ...emptyCache() };
  const { [KEY]: key } = cacheOf(await session.run(feeds));
  await recorded("fatal", async () => {
    signal(session.placement.pid, "SIGKILL");
    await assert.rejects(session.run(feeds), tenonError("SERVICE_DIED"));
    await session.release();
  });
  assert.deepEqual(plain(key), plain(cacheOf(await local.run(feeds))[KEY]));
});

testOnLinux("memory stays bounded though nothing is disposed, and a cache is never copied out", async () => {
  const found = JSON.parse(await runProgram("test/api/onnxruntime/lazy-memory.program.ts"));
  const text = JSON.stringify(found);
  // These are multiples of the last cache's size. Copies of all 150 would take 75.
  assert.ok(found["extended in place"] < 1.6 && found.concatenated < 2.3, text);
  // These are megabytes, of 400 that were made.
  assert.ok(found.unread < 40 && found.fedBack < 40 && found.sequences < 40, text);
});
