// How items move through a graph.
import assert from "node:assert/strict";
import { PassThrough } from "node:stream";
import fc from "fast-check";
import { algorithms, EngineGraph, nodes, splitFrames } from "../../../src/graph.ts";
import { ModelManager, Tensor } from "../../../src/mod.ts";
import { invalid, PROPERTY, sleep, tenonError } from "../../support/expect.ts";
import { ids, lookUp, until } from "../../support/managers.ts";
import { negate, sumAndDifference } from "../../support/models.ts";
import { test } from "../../support/test.ts";

const chain = (...engines) =>
  EngineGraph.open({
    engines: engines.map((engine, at) => ({
      name: `e${at}`,
      ...(typeof engine === "function" ? { node: engine } : engine),
    })),
  });
const valuesOf = async (results) =>
  (await Array.fromAsync(results)).map(({ ok, value, error }) => (ok ? value : error));
const upTo = (length) => Array.from({ length }, (_, index) => index);
const untilAborted = (_, { signal }) =>
  new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));

function endless() {
  const source = { read: 0, hasEnded: false };
  source.items = (async function* () {
    try {
      while (true) yield source.read++;
    } finally {
      source.hasEnded = true;
    }
  })();
  return source;
}

test("any graph, with any delays, drops and failures, gives each item its own result in order", async () => {
  const engine = fc.record({
    feeders: fc.uniqueArray(fc.nat(5), { maxLength: 3 }),
    instances: fc.integer({ min: 1, max: 3 }),
    queueSize: fc.integer({ min: 1, max: 2 }),
    priority: fc.nat(2),
    drops: fc.nat(30),
    fails: fc.nat(30),
    isSync: fc.boolean(),
  });
  const property = fc.asyncProperty(
    fc.array(engine, { minLength: 1, maxLength: 7, size: "max" }),
    fc.scheduler(),
    async (plans, scheduler) => {
      const feedersOf = (at) => plans[at].feeders.filter((other) => other < at).sort();
      const compute = (at, input, index) => {
        if (plans[at].fails === index) throw `${index} failed`;
        return plans[at].drops === index ? undefined : `${at}(${input})`;
      };
      const busy = plans.map(() => 0);
      const engines = plans.map(({ instances, queueSize, priority, isSync }, at) => {
        async function slowly(input, { requestId }) {
          assert.ok(++busy[at] <= instances);
          await scheduler.schedule(Promise.resolve());
          busy[at]--;
          return compute(at, input, requestId);
        }
        const node = isSync ? (input, { requestId }) => compute(at, input, requestId) : slowly;
        return { name: `e${at}`, instances, queueSize, priority, node };
      });
      const connections = plans.flatMap((_, at) => feedersOf(at).map((from) => ({ from: `e${from}`, to: `e${at}` })));
      function expected(index) {
        const values = [];
        try {
          for (const at of plans.keys()) {
            const inputs = feedersOf(at).map((from) => values[from]);
            const isSkipped = inputs.length > 0 && inputs.every((input) => input === undefined);
            values.push(isSkipped ? undefined : compute(at, inputs.length > 0 ? inputs : index, index));
          }
        } catch (error) {
          return error;
        }
        const ends = engines
          .map(({ name }, at) => [name, values[at]])
          .filter(([name]) => !connections.some(({ from }) => from === name));
        return ends.length === 1 ? ends[0][1] : Object.fromEntries(ends);
      }
      const graph = await EngineGraph.open({ engines, connections });
      const results = await scheduler.waitFor(valuesOf(graph.run(upTo(12))).finally(() => graph.close()));
      assert.deepEqual([results, busy], [upTo(12).map(expected), plans.map(() => 0)]);
    },
  );
  await fc.assert(property, { ...PROPERTY, numRuns: 150 });
});

test("an error names its engine and spares the other items, and the context goes along", async () => {
  await using graph = await chain(
    (value, { context }) => (context.half = value / 2),
    (half) => (half === 1 ? Promise.reject("two") : half),
  );
  const results = await Array.fromAsync(graph.run([0, 2, 4], { context: { camera: 1 } }));
  assert.deepEqual(results.slice(1), [
    { index: 1, context: { camera: 1, half: 1 }, ok: false, error: "two", engine: "e1" },
    { index: 2, context: { camera: 1, half: 2 }, ok: true, value: 2 },
  ]);
  await assert.rejects(graph.process(2), (error) => error === "two");
  assert.deepEqual(
    await Promise.all(upTo(50).map((value) => graph.process(4 * value))),
    upTo(50).map((value) => 2 * value),
  );
  await assert.rejects(graph.run(new Uint8Array(2)).next(), invalid("process takes one item"));
});

test("a slow engine, and a reader that stops, each hold the input back", async () => {
  for (const node of [untilAborted, (value) => value]) {
    await using graph = await chain({ node: (value) => value, queueSize: 2 }, { node, queueSize: 3 });
    const [source, stopper] = [endless(), new AbortController()];
    const results = graph.run(source.items, { signal: stopper.signal });
    const first = results.next().catch(() => {});
    await sleep(20);
    assert.ok(source.read >= 7 && source.read <= 8, `${source.read} were read`);
    stopper.abort("enough");
    await first;
    await results.return();
    await until(() => source.hasEnded);
  }
});

test("results come while the input is silent, and leaving the loop ends the input and the items", async () => {
  let [isCancelled, signal] = [false];
  const inputs = new ReadableStream({
    start: (stream) => [1, 2].map((value) => stream.enqueue(value)),
    cancel: () => void (isCancelled = true),
  });
  await using graph = await chain({
    instances: 2,
    node: (value, call) => (value === 1 ? sleep(5).then(() => value) : untilAborted(value, ({ signal } = call))),
  });
  for await (const { value } of graph.run(inputs)) if (value === 1) break;
  await until(() => isCancelled);
  assert.equal(signal.aborted, true);
});

test("an input that fails ends the run, after the results before it", async () => {
  await using graph = await chain((frame) => [...frame]);
  const chunks = [Uint8Array.of(1), Uint8Array.of(2, 3, 4, 5, 6), new Uint8Array(), Uint8Array.of(7)];
  const values = [];
  await assert.rejects(async () => {
    for await (const { value } of graph.run(splitFrames(chunks, 2))) values.push(value);
  }, invalid("ended 1 bytes into a frame of 2"));
  assert.deepEqual(values, [
    [1, 2],
    [3, 4],
    [5, 6],
  ]);
});

test("it is a web stream's transform, which can be cancelled", async () => {
  await using graph = await chain(async (value) => 2 * value);
  const streamOf = ({ items }) =>
    new ReadableStream({
      pull: async (stream) => stream.enqueue((await items.next()).value),
      cancel: () => items.return(),
    });
  const source = endless();
  const reader = streamOf(source).pipeThrough(graph.stream()).getReader();
  for (const index of upTo(30)) assert.equal((await reader.read()).value.value, 2 * index);
  await reader.cancel("enough");
  await until(() => source.hasEnded);
  const finite = new Blob(["ab"])
    .stream()
    .pipeThrough(
      new TransformStream({ transform: (bytes, stream) => bytes.forEach((byte) => void stream.enqueue(byte)) }),
    );
  assert.deepEqual(await valuesOf(finite.pipeThrough(graph.stream())), [194, 196]);
});

test("closing drains what was accepted, and closes only the nodes that it created", async () => {
  const closed = [];
  const slow = (name) => ({ process: (value) => sleep(1).then(() => value), close: () => closed.push(name) });
  using _ = nodes.register("slow", () => slow("created"));
  const graph = await chain({ node: "slow" }, { node: slow("given") });
  const source = endless();
  const values = [];
  const reading = assert.rejects(
    async () => {
      for await (const { value } of graph.run(source.items)) values.push(value);
    },
    tenonError("CLOSED", "inputs"),
  );
  await until(() => source.read > 5);
  const single = graph.process("last");
  await graph.close();
  assert.deepEqual([await single, closed], ["last", ["created"]]);
  await reading;
  assert.ok(values.length >= source.read - 1);
  assert.deepEqual(values, upTo(values.length));
  await assert.rejects(graph.process(1), tenonError("CLOSED"));
  await graph.close();
  assert.deepEqual(closed, ["created"]);
});

test("an abort, a timeout, and closing with abort, reach the node and reject the item", async () => {
  const graph = await chain(untilAborted);
  await assert.rejects(graph.process(1, { timeout: 2 }), tenonError("TIMEOUT"));
  const outcomes = Promise.allSettled([
    valuesOf(graph.run(endless().items)),
    ...upTo(2100).map((value) => graph.process(value)),
  ]);
  await sleep(2);
  const draining = graph.close();
  await Promise.all([graph.close({ abort: true }), draining]);
  assert.deepEqual([...new Set((await outcomes).map(({ reason }) => reason.code))], ["CLOSED", "QUEUE_FULL"]);
});

test("a source can generate its items, and a run can choose its source", async () => {
  const camera = (name) => ({
    name,
    *node(count = 2) {
      for (const index of upTo(count)) yield name + index;
    },
  });
  await using graph = await EngineGraph.open({
    engines: [camera("left"), camera("right"), { name: "upper", node: (text) => text.toUpperCase() }],
    connections: ["left", "right"].map((from) => ({ from, to: "upper", toPort: 0 })),
  });
  const runs = [graph.run(undefined, { source: "left" }), graph.run([1, 2], { source: "right" })];
  assert.deepEqual(await Promise.all(runs.map(valuesOf)), [
    ["LEFT0", "LEFT1"],
    ["RIGHT0", "RIGHT0", "RIGHT1"],
  ]);
  await assert.rejects(valuesOf(graph.run()), invalid("option source", '"left", "right"'));
  await assert.rejects(graph.process(1, { source: "upper" }), invalid("not a source"));
  await assert.rejects(chain(String, camera("late")), invalid("Only a source", '"late"'));
});

test("ports route an item, and the higher priority starts first", async () => {
  const started = [];
  const branch = (name, priority) => ({
    name,
    priority,
    node: (value, call) => started.push(name + call.priority) && value,
  });
  await using graph = await EngineGraph.open({
    priority: 10,
    engines: [{ name: "route", node: (value) => value }, branch("high", 2), branch("low", 1)],
    connections: [
      { from: "route", to: "high", fromPort: 1 },
      { from: "route", to: "low" },
    ],
  });
  assert.deepEqual([await graph.process(["a", "b"]), started], [{ high: "b", low: "a" }, ["high12", "low11"]]);
  assert.deepEqual(await graph.process([undefined, "b"]), { high: "b", low: undefined });
  await assert.rejects(graph.process("a"), invalid('"route"', "must return an array"));
});

test("a node is called in its mode, while it is valid, and gets its idle hooks", async () => {
  const calls = [];
  const node = {
    executionMode: "sync",
    maxIdleTime: 5,
    valid: true,
    isValid: () => node.valid,
    process: assert.fail,
    processSync: (value) => calls.push(value),
    idleRelease: () => sleep(5).then(() => calls.push("released")),
    idleResume: () => (calls.push("resumed") === 2 ? Promise.reject("no memory") : null),
    estimateMemory: () => 7,
  };
  await using graph = await chain({ node });
  await until(() => calls.length === 1);
  await assert.rejects(graph.process("lost"), (error) => error === "no memory");
  await graph.process("item");
  assert.deepEqual([calls, graph.estimateMemory()], [["released", "resumed", "resumed", "item"], 7]);
  node.valid = false;
  await assert.rejects(graph.process(1), tenonError("INVALID_STATE", '"e0"', "not valid"));
  await assert.rejects(chain({ node }), tenonError("INVALID_STATE"));
});

test("models fan out and join, in one manager or their own, and batch", async () => {
  await using shared = await ModelManager.open([
    { name: "hundreds", data: lookUp(100), batching: { maxBatch: 4, maxDelay: 60_000 } },
    { name: "negate", data: negate("n") },
  ]);
  await using graph = await EngineGraph.open({
    engines: [
      { name: "start", type: "source", next: ["a", "plain"] },
      { name: "a", node: shared, model: "hundreds", next: "both" },
      { name: "plain", models: [{ name: "m", data: lookUp() }], instances: 2, side: "host", next: "b" },
      { name: "b", node: shared, model: "negate", next: "both" },
      { name: "both", models: [{ name: "m", data: sumAndDifference("n") }], next: "read" },
      { name: "read", node: ({ sum, difference }) => [sum.data[0], difference.data[0]] },
    ],
  });
  const inputs = [ids(1), Tensor.from(Int32Array.of(2), [1]), Int32Array.of(3), [[4]]];
  assert.deepEqual(await valuesOf(graph.run(inputs)), [
    [100, 102],
    [100, 104],
    [100, 106],
    [100, 108],
  ]);
  assert.deepEqual(
    [shared.statistics("hundreds").batchSizes, graph.getNode("plain").describe().instances],
    [{ 4: 1 }, 2],
  );
  await graph.close();
  assert.deepEqual([shared.closed, graph.getNode("plain").closed], [false, true]);
});

test("a manager's full queue slows a graph down, and loses no item", async () => {
  await using graph = await chain({
    models: [{ name: "m", data: lookUp(), batching: { maxBatch: 32 }, queueLimit: 4 }],
  });
  const results = await valuesOf(graph.run(upTo(200).map((id) => ids(id))));
  assert.deepEqual(
    results.map(({ y }) => y?.data[0]),
    upTo(200),
  );
  assert.equal(graph.getNode("e0").statistics().refused, 0);
});

test("a context chooses among an engine's models, which batch, and leaves an engine with one alone", async () => {
  const models = [10, 20].map((base) => ({ name: `from${base}`, data: lookUp(base), batching: { maxBatch: 8 } }));
  await using graph = await chain({ models }, ({ y }) => y, { models: [{ name: "last", data: negate(1) }] });
  const results = await valuesOf(
    graph.run(
      upTo(32).map((id) => ids(id).ids),
      { context: { model_name: "from20" } },
    ),
  );
  assert.deepEqual(
    results.map(({ y }) => y?.data[0]),
    upTo(32).map((id) => -20 - id),
  );
  assert.ok(Object.keys(graph.getNode("e0").statistics("from20").batchSizes).some((size) => size > 1));
});

test("an engine's models come before an algorithm of its name, and a branch's drop reaches a model as a drop", async () => {
  using _ = algorithms.register("sum", () => "the algorithm");
  const models = [{ name: "m", data: sumAndDifference(1) }];
  await using graph = await EngineGraph.open({
    engines: [
      { name: "all", node: (value) => [value], next: "sum" },
      { name: "odd", node: (value) => (value % 2 ? [value] : undefined), next: "sum" },
      { name: "sum", models },
    ],
  });
  assert.deepEqual(
    (await valuesOf(graph.run([1, 2, 3]))).map((results) => results?.sum.data[0]),
    [2, undefined, 6],
  );
  await assert.rejects(chain({ node: "sum", models }), invalid("takes no models"));
});

test("a node is closed only once its generator has ended", async () => {
  const events = [];
  async function* generate(_, call) {
    try {
      yield 1;
      await untilAborted(_, call);
    } finally {
      await sleep(5);
      events.push("ended");
    }
  }
  using _ = nodes.register("camera", () => ({ generate, close: () => events.push("closed") }));
  const graph = await chain({ node: "camera" }, (value) => value);
  const results = graph.run();
  await results.next();
  await graph.close();
  assert.deepEqual(events, ["ended", "closed"]);
  await assert.rejects(results.next(), tenonError("CLOSED"));
});

test("leaving a run ends a silent stream, even behind splitFrames", async () => {
  await using graph = await chain((frame) => frame.length);
  let isCancelled = false;
  const web = new ReadableStream({
    start: (stream) => stream.enqueue(new Uint8Array(5)),
    cancel: () => (isCancelled = true),
  });
  const pipe = new PassThrough();
  pipe.write(new Uint8Array(5));
  for (const source of [web, pipe]) {
    const results = graph.run(splitFrames(source, 4));
    assert.equal((await results.next()).value.value, 4);
    await results.return();
  }
  await until(() => isCancelled && pipe.destroyed);
});

test("items that have timed out give up their places in the line", async () => {
  const { promise: gate, resolve: open } = Promise.withResolvers();
  await using graph = await chain((value) => gate.then(() => value));
  await Promise.allSettled(upTo(2100).map((value) => graph.process(value, { timeout: 1 })));
  const next = graph.process("next");
  open();
  assert.equal(await next, "next");
});

test("a source may fill its buffer again, unless it lends it", async () => {
  const tensor = Tensor.alloc("float32", [1]);
  const [bytes, floats] = [Buffer.alloc(1), new Float32Array(1)];
  const forms = [
    [bytes, bytes, (input) => input.readUInt8(0)],
    [tensor, tensor.data, (input) => input.data[0]],
    [{ floats, name: "n" }, floats, (input) => input.name && input.floats[0]],
    [[tensor], tensor.data, ([input]) => input.data[0]],
  ];
  for (const [input, memory, read] of forms) {
    const node = (value) => sleep(0).then(() => read(value));
    await using graph = await EngineGraph.open({ engines: [{ name: "slow", node }] });
    function* refill() {
      for (memory[0] = 1; memory[0] <= 3; memory[0]++) yield input;
    }
    assert.deepEqual(await valuesOf(graph.run(refill())), [1, 2, 3]);
    assert.deepEqual(await Promise.all(Array.from(refill(), (value) => graph.process(value))), [1, 2, 3]);
  }
  await using graph = await EngineGraph.open({ engines: [{ name: "same", node: (value) => value }] });
  assert.equal(await graph.process(tensor, { borrow: true }), tensor);
});
