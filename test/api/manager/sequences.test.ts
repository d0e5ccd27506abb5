// A state for each sequence, over one loaded model.
import assert from "node:assert/strict";
import fc from "fast-check";
import { Interpreter, ModelManager, Tensor } from "../../../src/mod.ts";
import { CASES, feedsOf } from "../../conformance/cases.ts";
import { repeats, SEED } from "../../support/effort.ts";
import { invalid, sleep, tenonError } from "../../support/expect.ts";
import { recorded } from "../../support/log.ts";
import { answerOf, openOne, until } from "../../support/managers.ts";
import { accumulator, cacheAndSum, counter, counting, FOREVER, negate } from "../../support/models.ts";
import { REMOTE, testOnLinux } from "../../support/remote.ts";
import { measureState, seeded } from "../../support/state.ts";
import { test, testWith } from "../../support/test.ts";

const quietly = (name, body) => test(name, () => recorded("fatal", body));
const lost = (...parts) => tenonError("INVALID_STATE", ...parts);

/** `add` gives the total of a sequence's requests, each of which adds 1. */
async function openSums(options, config) {
  const manager = await openOne(accumulator(1), { state: "auto", ...options }, config);
  const add = async (sequence, more) => -(await answerOf(manager.process({ x: [1] }, { sequence, ...more })))[0];
  return { manager, add, [Symbol.asyncDispose]: () => manager.close() };
}

const request = fc.record({
  sequence: fc.constantFrom(undefined, 1, 2, "1", 2n ** 60n),
  mark: fc.constantFrom("", "", "", "", "", "", "sequenceStart", "sequenceEnd"),
  mishap: fc.constantFrom("", "", "", "", "abort", "late abort", "failure"),
  how: fc.constantFrom("at once", "at once", "at once", "awaited", "blocking"),
  priority: fc.nat(2),
  seed: fc.nat(20),
});

const feedsFor = ({ seed, mishap }) => ({
  x: seeded([1, 1 + (seed % 3), 2], seed),
  at: [mishap === "failure" ? 1n << 40n : BigInt(-(seed % 2))],
});

async function send(manager, step) {
  const { sequence, mark, mishap, how, priority } = step;
  const stop = new AbortController();
  const options = { sequence, priority, ...(mark && sequence && { [mark]: true }) };
  if (how === "blocking") return manager.processSync(feedsFor(step), options);
  const answer = manager.process(feedsFor(step), mishap ? { ...options, signal: stop.signal } : options);
  if (mishap === "abort") stop.abort("enough");
  if (mishap === "late abort") setImmediate(() => stop.abort("enough"));
  return answer;
}

async function assertKeepsSequences(options) {
  await using manager = await openOne(cacheAndSum(), { state: "auto", ...options });
  await using byHand = await Interpreter.open(cacheAndSum());
  const fresh = { past: Tensor.alloc("float32", [1, 0, 2]), h: Tensor.alloc("float32", [1, 1, 2]) };
  // The states carry over from one case to the next, and so does this record of them.
  const states = new Map();
  const property = fc.asyncProperty(fc.array(request, { minLength: 10, maxLength: 40 }), async (steps) => {
    const outcomes = [];
    for (const step of steps) {
      if (step.how === "blocking") await Promise.all(outcomes);
      outcomes.push(Promise.allSettled([send(manager, step)]).then(([outcome]) => outcome));
      if (step.how === "awaited") await outcomes.at(-1);
    }
    for (const [at, { status, value, reason }] of (await Promise.all(outcomes)).entries()) {
      const { sequence, mark, mishap } = steps[at];
      // A run that was given up may still be stopping.
      if (reason?.code === "BUSY" && steps[at].how === "blocking") continue;
      if (mark === "sequenceStart") states.delete(sequence);
      if (mishap === "failure") assert.equal(reason?.code, "INVALID_ARGUMENT");
      else if (status === "rejected") assert.ok(mishap.endsWith("abort") && reason === "enough", reason);
      else {
        const { y, present, hn } = byHand.runSync({ ...feedsFor(steps[at]), ...(states.get(sequence) ?? fresh) });
        assert.deepEqual([...value.y.data], [...y.data]);
        if (sequence) states.set(sequence, { past: present, h: hn });
      }
      if (mark === "sequenceEnd") states.delete(sequence);
    }
  });
  await fc.assert(property, { seed: SEED, numRuns: repeats(30), endOnFailure: true });
}

for (const instances of [1, 3])
  quietly(`on ${instances} instances, each sequence has what would be fed by hand, under any order of requests`, () =>
    assertKeepsSequences({ instances }),
  );

testOnLinux("so it has in a service", () => recorded("fatal", () => assertKeepsSequences({ ...REMOTE, instances: 2 })));

quietly(
  "a sequence's requests run in order whatever their priority, and a higher one passes other sequences",
  async () => {
    await using sums = await openSums();
    const order = [];
    const add = (sequence, priority) => sums.add(sequence, { priority }).then((total) => order.push(sequence + total));
    await Promise.all([add("a", 0), add("a", 0), add("a", 9), add("b", 1), add("c", 5)]);
    assert.deepEqual(order, ["a1", "c1", "b1", "a2", "a3"]);
  },
);

quietly("sequences spread over the instances, so that a long run holds up only its own", async () => {
  await using manager = await openOne(counter(), { state: { x: "y" }, instances: 2 });
  const count = (sequence, steps, more) => manager.process({ steps: counting(steps).steps }, { sequence, ...more });
  for (const sequence of ["slow", "quick"]) await count(sequence, 1);
  const stop = new AbortController();
  const [endless, behind] = [count("slow", FOREVER, { signal: stop.signal }), count("slow", 1)];
  await count("quick", 1);
  assert.throws(() => manager.processSync({ steps: counting(1).steps }, { sequence: "slow" }), tenonError("BUSY"));
  assert.equal(manager.statistics().queued, 1);
  stop.abort("enough");
  await Promise.all([assert.rejects(endless, /enough/), behind]);
  assert.equal(manager.describe().sharesWeights, true);
});

quietly("past maxSequences a new one is refused, and those that are open or end at once are not", async () => {
  await using sums = await openSums({ maxSequences: 2 });
  assert.deepEqual([await sums.add("a"), await sums.add("b")], [1, 1]);
  await assert.rejects(sums.add("c"), tenonError("LIMIT_EXCEEDED", "2 sequences", "maxSequences"));
  assert.deepEqual([await sums.add(undefined), await sums.add("a", { sequenceStart: true })], [1, 1]);
  const ending = [sums.add("b", { sequenceEnd: true }), sums.add("c", { sequenceEnd: true }), sums.add("b")];
  assert.deepEqual(await Promise.all(ending), [2, 1, 1]);
});

quietly("an idle sequence expires, and is refused until it is started again or ended", async () => {
  await using sums = await openSums({ maxSequenceIdleTime: 300, maxSequences: 3 });
  for (const sequence of ["a", "b"]) await sums.add(sequence);
  // A request that waits or runs keeps its sequence open, however slow the machine is.
  let [total, last] = [0, sums.add("busy")];
  for (const end = performance.now() + 700; performance.now() < end; total++) [last] = [sums.add("busy"), await last];
  assert.equal(await last, total + 1);
  await sleep(20);
  for (const _ of [1, 2]) await assert.rejects(sums.add("a"), lost('Sequence "a"', "300 ms", "maxSequenceIdleTime"));
  assert.equal(await sums.add("a", { sequenceStart: true }), 1);
  await assert.rejects(sums.add("b", { sequenceEnd: true }), lost('Sequence "b"'));
  assert.equal(await sums.add("b"), 1);
});

quietly("an open sequence keeps its model loaded, and one that is released or replaced says so", async () => {
  await using sums = await openSums({ maxIdleTime: 200 });
  const { manager, add } = sums;
  await add("a");
  await sleep(500);
  assert.equal(await add("a", { sequenceEnd: true }), 2);
  await until(() => !manager.describe().loaded);

  const replace = () => manager.replace({ name: "m", data: accumulator(1), state: "auto" });
  for (const [why, change] of Object.entries({ released: () => manager.idleRelease(), replaced: replace })) {
    await add(why);
    const [waiting] = await Promise.all([Promise.all([add(why), add(why)]), change()]);
    assert.deepEqual(waiting, [2, 3]);
    await assert.rejects(add(why), lost(`was ${why}`));
  }
});

testOnLinux("an instance whose process dies loses its own sequences, and no others", () =>
  recorded("fatal", async () => {
    await using sums = await openSums({ ...REMOTE, instances: 2 });
    const deaths = [];
    sums.manager.setListener({ onServiceDied: (event) => deaths.push(event) });
    for (const sequence of ["a", "b"]) await sums.add(sequence);
    process.kill(sums.manager.describe().placement.pid, "SIGKILL");
    const [running, behind] = await Promise.allSettled([sums.add("a"), sums.add("a")]);
    assert.deepEqual([running.reason?.code, behind.reason?.code, deaths.length], ["SERVICE_DIED", "INVALID_STATE", 1]);
    await assert.rejects(sums.add("a"), lost("has died"));
    assert.deepEqual([await sums.add("b"), await sums.add("a", { sequenceStart: true })], [2, 1]);
  }),
);

quietly("wrong options are refused, and leave every sequence as it was", async () => {
  await using sums = await openSums();
  await sums.add(7);
  for (const sequence of [null, "", "x".repeat(257), 1.5, Number.NaN, 2n ** 64n, {}])
    await assert.rejects(sums.add(sequence), invalid("sequence must be"));
  await assert.rejects(sums.add(7, { sequenceEnd: 1 }), invalid("sequenceEnd"));
  await assert.rejects(sums.add(undefined, { sequenceEnd: true }), invalid("sequence's id"));
  await assert.rejects(sums.add(8, { sequenceStart: false }), lost("Sequence 8 is not open"));
  await assert.rejects(sums.manager.process({}, { sequence: 7, sequenceEnd: true }), invalid("missing"));
  assert.equal(await sums.add(7n, { sequenceStart: false }), 2);

  await using stateless = await openOne(negate(1));
  await assert.rejects(stateless.process([[1]], { sequence: 1 }), invalid("has no state"));
  await using latest = await openSums({ latestOnly: true });
  await assert.rejects(latest.add(1), tenonError("UNSUPPORTED", "latestOnly"));
  for (const wrong of [{ maxSequences: 0 }, { maxSequenceIdleTime: -1 }])
    await assert.rejects(openSums(wrong), invalid(...Object.keys(wrong)));
});

for (const { name, backend, path, config, steps } of CASES.filter(({ name }) =>
  /^(tflite-svdf-state|openvino-state-reset)$/.test(name),
))
  testWith([backend], `where the vendor holds the state, as in ${name}, each sequence has an instance`, () =>
    recorded("fatal", async () => {
      const feeds = feedsOf(steps[0]);
      const valuesOf = (results) => Object.values(results).map(({ data }) => [...data]);
      await using model = await Interpreter.open(path, { backend, ...config });
      const expected = [0, 1, 2].map(() => valuesOf(model.runSync(feeds)));
      assert.notDeepEqual(expected[0], expected[1]);

      await using manager = await ModelManager.open([{ name: "m", path, backend, ...config, instances: 2 }]);
      const turnOf = async (sequence, more) => {
        const values = JSON.stringify(valuesOf(await manager.process(feeds, { sequence, ...more })));
        return expected.findIndex((each) => JSON.stringify(each) === values);
      };
      const all = (...sequences) => Promise.all(sequences.map((sequence) => turnOf(sequence)));
      assert.deepEqual(await all("a", undefined, undefined, undefined, "a", "b", "b"), [0, 0, 0, 0, 1, 0, 1]);
      for (const sequence of ["c", undefined])
        await assert.rejects(turnOf(sequence), tenonError("LIMIT_EXCEEDED", "raise instances"));
      const last = [turnOf("a", { sequenceEnd: true }), turnOf("c"), turnOf("b", { sequenceStart: true }), turnOf("c")];
      assert.deepEqual(await Promise.all(last), [2, 0, 0, 1]);
    }),
  );

testOnLinux("a state's memory goes once its sequence has expired, with no further request", async () => {
  assert.deepEqual(await measureState("expiry"), [6, 0]);
});

testOnLinux("memory is flat over 10,000 sequences that end, and 10,000 that expire", async () => {
  const report = await measureState("sequences", 10_000);
  assert.ok(report.allocated < 3e6 && report.resident < 80e6, JSON.stringify(report));
});

quietly("however many sequences are lost at once, none starts afresh unnoticed", async () => {
  await using sums = await openSums({ maxSequences: 10_050, queueLimit: 10_050 });
  await Promise.all(Array.from({ length: 10_050 }, (_, id) => sums.add(id)));
  await sums.manager.idleRelease();
  await assert.rejects(sums.add(0), lost("released"));
});
