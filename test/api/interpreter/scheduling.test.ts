import assert from "node:assert/strict";
import timers from "node:timers";
import fc from "fast-check";
import { Interpreter, ModelManager, Tensor } from "../../../src/mod.ts";
import { assertTensor, invalid, PROPERTY, sleep, tenonError } from "../../support/expect.ts";
import { chain, counter, counting, FOREVER, negate, ramp } from "../../support/models.ts";
import { test } from "../../support/test.ts";

async function ticksDuring(work) {
  let ticks = 0;
  const timer = setInterval(() => ticks++, 1);
  await work().finally(() => clearInterval(timer));
  return ticks;
}

const answer = async (running) => (await running).y.data[0];

/** After these runs the scheduler expects a short one, and polls for it. */
async function runOften(model, feeds) {
  for (let call = 0; call < 200; call++) await model.run(feeds);
}

test("timers keep firing through a long run and a long load, and sync and async agree", async () => {
  await using model = await Interpreter.open(counter());
  assert.ok((await ticksDuring(async () => assert.equal(await answer(model.run(counting(100_000))), 100_000))) > 10);
  assert.equal(model.runSync(counting(100_000)).y.data[0], 100_000);

  const slow = Interpreter.build(chain(5000));
  await slow.init();
  assert.ok((await ticksDuring(() => slow.load())) > 10);
  await slow.close();
});

test("timers fire during 10,000 tiny runs, awaited in turn or all at once", async () => {
  await using model = await Interpreter.open(negate(1));
  const x = [ramp(1)];
  const inTurn = async () => {
    for (let call = 0; call < 10_000; call++) await model.run(x);
  };
  await inTurn();
  await runOften(model, x);
  assert.ok((await ticksDuring(inTurn)) >= 3);
  assert.ok((await ticksDuring(() => Promise.all(Array.from({ length: 10_000 }, () => model.run(x))))) >= 3);
});

test("1,000 overlapping runs on several models each get their own answer, in order", async () => {
  const lengths = [2, 2, 20_000];
  const models = await Promise.all(lengths.map((length) => Interpreter.open(negate(length))));
  const reused = lengths.map((length) => new Float32Array(length));
  const order = lengths.map(() => []);
  const runs = Array.from({ length: 1000 }, async (_, call) => {
    const which = call % 3;
    const { y } = await models[which].run([reused[which].fill(call + 1)]);
    order[which].push(call);
    assert.ok(y.data.every((value) => value === -call - 1));
  });
  await Promise.all(runs);
  for (const calls of order)
    assert.deepEqual(
      calls,
      calls.toSorted((a, b) => a - b),
    );
  await Promise.all(models.map((model) => model.close()));
});

test("aborting one queued and one running job leaves their neighbours and the next run alone", async () => {
  await using model = await Interpreter.open(counter());
  const [running, queued] = [new AbortController(), new AbortController()];
  const reason = new Error("enough");
  const runs = [
    assert.rejects(model.run(counting(FOREVER), { signal: running.signal }), (error) => error === reason),
    answer(model.run(counting(1))),
    assert.rejects(model.run(counting(FOREVER), { signal: queued.signal }), { name: "AbortError" }),
    answer(model.run(counting(2))),
  ];
  await sleep(20);
  queued.abort();
  await runs[2];
  running.abort(reason);
  assert.deepEqual(await Promise.all(runs), [undefined, 1, undefined, 2]);
  await assert.rejects(model.run(counting(1), { signal: running.signal }), (error) => error === reason);
  assert.throws(
    () => model.runSync(counting(1), { signal: running.signal }),
    (error) => error === reason,
  );
  assert.equal(await answer(model.run(counting(3), { signal: new AbortController().signal })), 3);
});

test("a timeout stops the backend, in all four calls, and a sync call works straight after", async () => {
  await using model = await Interpreter.open(counter());
  for (const [name, feed] of Object.entries(counting(FOREVER))) model.setInput(name, feed);
  const options = { timeout: 20 };
  const calls = [
    () => model.run(counting(FOREVER), options),
    () => model.runSync(counting(FOREVER), options),
    () => model.invoke(options),
    () => model.invokeSync(options),
  ];
  for (const call of calls) {
    await assert.rejects(async () => call(), tenonError("TIMEOUT", "20 ms"));
    assert.equal(model.runSync(counting(4), { timeout: 60_000 }).y.data[0], 4);
  }
});

test("a timeout counts from the call, so it also ends a run that is still queued", async () => {
  await using model = await Interpreter.open(counter());
  const blocker = new AbortController();
  const first = assert.rejects(model.run(counting(FOREVER), { signal: blocker.signal }));
  await assert.rejects(model.run(counting(1), { timeout: 10 }), tenonError("TIMEOUT"));
  blocker.abort();
  await first;
});

test("a model that has been quick can still be stopped when its data makes it slow", async () => {
  await using model = await Interpreter.open(counter());
  await runOften(model, counting(0));
  await assert.rejects(model.run(counting(FOREVER), { timeout: 10 }), tenonError("TIMEOUT"));
});

test("a sync call during an async one is BUSY, however short the run", async () => {
  await using model = await Interpreter.open(negate(1));
  model.setInput(0, ramp(1));
  for (let call = 1; call < 200; call++) {
    if (call % 50 === 0) await runOften(model, [ramp(1)]);
    const running = model.run([ramp(1, call)]);
    assert.throws(() => model.runSync([ramp(1)]), tenonError("BUSY", "runSync"));
    assert.throws(() => model.invokeSync(), tenonError("BUSY", "invokeSync"));
    assert.equal(await answer(running), -call);
  }
});

test("a queued run has read a Tensor that is closed or detached meanwhile, and reports a detached into", async () => {
  const length = 50_000;
  await using model = await Interpreter.open(counter(length));
  const tensor = () => Tensor.from(ramp(length), [length]);
  const [running, closed, detached, into, bare] = [tensor(), tensor(), tensor(), tensor(), ramp(length)];
  const runs = [
    model.run(counting(200, running)),
    model.run(counting(1, closed)),
    model.run(counting(2, bare)),
    model.run(counting(3, detached)),
    assert.rejects(model.run(counting(4, tensor()), { into: { y: into } }), invalid('"y"', "detached")),
  ];
  closed.close();
  tensor().data.fill(-1);
  for (const array of [running.data, detached.data, into.data, bare]) array.buffer.transfer(0);
  const results = await Promise.all(runs);
  for (const [index, steps] of [200, 1, 2, 3].entries()) assertTensor(results[index].y, [length], ramp(length, steps));
});

test("detaching the bound views during an invoke does not disturb it", async () => {
  await using model = await Interpreter.open(counter(50_000));
  for (const [name, feed] of Object.entries(counting(1000, ramp(50_000)))) model.setInput(name, feed);
  model.invokeSync();
  const views = [model.getInput("x").data, model.getOutput("y").data];
  const invoking = model.invoke();
  for (const view of views) view.buffer.transfer(0);
  await invoking;
  assertTensor(model.getOutput("y"), [50_000], ramp(50_000, 1000));
});

test("any mix of runs, aborts, pauses and a close settles every run once, with its own answer", async () => {
  const action = fc.oneof(
    { weight: 6, arbitrary: fc.record({ steps: fc.constantFrom(0, 1, 5, 300, FOREVER), abortable: fc.boolean() }) },
    { weight: 3, arbitrary: fc.record({ abort: fc.nat(20) }) },
    { weight: 3, arbitrary: fc.constant("pause") },
    { weight: 1, arbitrary: fc.constant("close") },
  );
  const bytes = counter();
  const property = fc.asyncProperty(fc.array(action, { maxLength: 30, size: "max" }), async (actions) => {
    const model = await Interpreter.open(bytes, { threads: 1 });
    const [controllers, runs] = [[], []];
    for (const [index, step] of actions.entries()) {
      if (step === "pause") await new Promise(setImmediate);
      else if (step === "close") model.close();
      else if ("abort" in step) controllers[step.abort % controllers.length]?.abort();
      else {
        const controller = step.abortable || step.steps === FOREVER ? new AbortController() : undefined;
        if (controller) controllers.push(controller);
        const onAnswer = (value) => assert.equal(value, index * 1000 + step.steps);
        const onError = (error) =>
          assert.ok(error === controller?.signal.reason || (model.closed && error.code === "CLOSED"), error);
        runs.push(
          answer(model.run(counting(step.steps, ramp(1, index * 1000)), { signal: controller?.signal })).then(
            onAnswer,
            onError,
          ),
        );
      }
    }
    for (const controller of controllers) controller.abort();
    await Promise.all(runs);
    await model.close();
  });
  await fc.assert(property, PROPERTY);
});

test("after many short runs, a long one leaves the event loop free, here, remotely and in a manager", async () => {
  await using local = await Interpreter.open(counter());
  await using remote = await Interpreter.open(counter(), { implementation: "remote" });
  await using manager = await ModelManager.open([{ name: "counter", data: counter() }]);
  for (const model of [local, remote, { run: (feeds) => manager.process(feeds) }]) {
    await runOften(model, counting(0));
    assert.ok((await ticksDuring(() => model.run(counting(100_000)))) > 10);
  }
});

test("a run ends however the loop is tied up: by fake timers, or by work after the call", async () => {
  await using model = await Interpreter.open(counter());
  const real = timers.setImmediate;
  for (const steps of [0, 20, 200, 5000]) {
    await runOften(model, counting(0));
    const running = model.run(counting(steps));
    for (const end = performance.now() + 2; performance.now() < end; );
    assert.equal(await answer(running), steps);
  }
  await runOften(model, counting(0));
  timers.setImmediate = () => {};
  try {
    for (let call = 0; call < 300; call++) assert.equal(await answer(model.run(counting(call))), call);
  } finally {
    timers.setImmediate = real;
  }
});

test("a model that is left alone uses no processor, and nor does waiting for a long run", async () => {
  await using model = await Interpreter.open(counter(), { threads: 1 });
  const shareDuring = async (work) => {
    const [cpu, start] = [process.cpuUsage(), performance.now()];
    await work();
    const { user, system } = process.cpuUsage(cpu);
    return (user + system) / 1000 / (performance.now() - start);
  };
  await runOften(model, counting(0));
  // The host's compiler and collector work on for a moment.
  await sleep(200);
  assert.ok((await shareDuring(() => sleep(500))) < 0.25);
  await runOften(model, counting(0));
  const endless = () => assert.rejects(model.run(counting(FOREVER), { timeout: 500 }), tenonError("TIMEOUT"));
  assert.ok((await shareDuring(endless)) < 1.3);
});

// It comes last, since its clock can leave the scheduler with a time in the future.
test("many busy models share one slice of the event loop, and do not each get their own", async () => {
  const models = await Promise.all(Array.from({ length: 30 }, () => Interpreter.open(negate(1), { threads: 1 })));
  // Each run counts as 0.1 ms on a made-up clock, so that the machine's load does not matter.
  let [runs, runsAtLastTurn, most, isDone] = [0, 0, 0, false];
  const [{ now }, start] = [performance, performance.now()];
  performance.now = () => start + 0.1 * runs;
  try {
    const loops = models.map(async (model) => {
      for (; !isDone; runs++) await model.run([ramp(1)]);
    });
    for (let turn = 0; turn < 2000 || runs < 2000; turn++) {
      await new Promise(setImmediate);
      [most, runsAtLastTurn] = [Math.max(most, runs - runsAtLastTurn), runs];
    }
    isDone = true;
    await Promise.all(loops);
  } finally {
    performance.now = now;
  }
  await Promise.all(models.map((model) => model.close()));
  // Each model can finish a run as the loop wakes, one as it polls, and one as the slice ends.
  assert.ok(most <= 3 * models.length + 20, `${most} runs in one turn`);
});
