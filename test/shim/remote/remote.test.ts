// implementation: "remote", with private services. Crashes and hangs are those of a TEST DOUBLE unless a vendor is named.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Aipp, Interpreter, Tensor } from "../../../src/mod.ts";
import { ROWS } from "../../conformance/rows.ts";
import { assets } from "../../support/assets.ts";
import { assertAnswers, assertRuns, feedsFor, openBranches } from "../../support/branches.ts";
import { compileText } from "../../support/compiler.ts";
import { ABORT, double, EXIT, SEGFAULT } from "../../support/double.ts";
import { assertTensor, invalid, sleep, tenonError } from "../../support/expect.ts";
import { recorded } from "../../support/log.ts";
import { until } from "../../support/managers.ts";
import {
  counter,
  counting,
  FOREVER,
  float,
  identity,
  negate,
  node,
  ramp,
  withUnusedWeight,
  writeModel,
} from "../../support/models.ts";
import { runProgram } from "../../support/process.ts";
import {
  exists,
  holdingsOf,
  isAlive,
  librariesOf,
  parentOf,
  REMOTE,
  signal,
  testOnLinux,
} from "../../support/remote.ts";
import { test, testWith } from "../../support/test.ts";

const open = (source, config) => Interpreter.open(source, { ...REMOTE, ...config });
const one = (value) => [Tensor.from([value], [1])];
const died = (...parts) => tenonError("SERVICE_DIED", ...parts);

async function openDouble(options, more) {
  const [bytes, config] = double({ misbehaves: true, ...options });
  let model = null;
  await recorded("fatal", async () => (model = await open(bytes, { ...config, ...more })));
  return model;
}

function assertUnusable(model, check) {
  const calls = [
    () => model.runSync(one(0)),
    () => model.invokeSync(),
    () => model.getInput(0),
    () => model.getOutput(0),
  ];
  for (const call of calls) assert.throws(call, check);
  return assert.rejects(model.run(one(0)), check);
}

test("every way to open and to run gives the answer, from another process", async () => {
  const staged = Interpreter.build(negate(3), REMOTE);
  await staged.init();
  assert.equal(staged.devices.at(-1).accelerator, "cpu");
  staged.loadSync();
  for (const model of [await open(negate(3)), Interpreter.openSync(negate(3), REMOTE), staged]) {
    assert.notEqual(model.placement.pid, process.pid);
    for (let turn = 1; turn < 30; turn++) {
      const [x, y] = [ramp(3, turn), ramp(3, turn).map((value) => -value)];
      assertTensor((await model.run([x])).y, [3], y);
      assertTensor(model.runSync([x], turn % 2 ? { timeout: 60_000 } : {}).y, [3], y);
      model.getInput(0).data.set(x);
      await (turn % 3 ? model.invoke() : model.invokeSync());
      assertTensor(model.getOutput(0), [3], y);
    }
    await model.close();
    assert.throws(() => model.invokeSync(), tenonError("CLOSED"));
  }
});

test("shapes change from run to run, from empty to larger than any before", async () => {
  await using model = await open(negate("n", 2));
  for (const rows of [1, 0, 300_000, 2, 300_000, 0, 700_000]) {
    const x = Tensor.from(ramp(2 * rows, 1), [rows, 2]);
    model.setInput(0, x);
    await model.invoke();
    for (const y of [model.getOutput(0), model.runSync([x]).y, (await model.run([x])).y])
      assert.ok(y.shape.join() === x.shape.join() && y.data.every((value, at) => value === -1 - at));
  }
});

test("strings, sequences and frames cross", async () => {
  await using words = await open(identity({ dtype: "string", shape: ["n"] }));
  for (const texts of [["", "模型 😀"], [], ["long ".repeat(50_000)]])
    assertTensor((await words.run([Tensor.from(texts, [texts.length], { dtype: "string" })])).y, [texts.length], texts);

  await using pair = await open(
    writeModel({
      inputs: { x: float(2) },
      outputs: { y: { sequence: float(2) } },
      nodes: [node("SequenceConstruct", ["x", "x"], ["y"])],
    }),
  );
  assert.deepEqual(
    pair.runSync([ramp(2)]).y.map(({ data }) => [...data]),
    [
      [0, 1],
      [0, 1],
    ],
  );

  const aipp = new Aipp({ format: "RGB", width: 40, height: 30, resize: { width: 8, height: 6 } });
  await using camera = await open(identity(float(1, 3, 6, 8)), { aipp });
  const frame = Uint8Array.from({ length: 3600 }, (_, at) => at * 7);
  for (const { y } of [camera.runSync([frame]), await camera.run([frame])])
    assertTensor(y, [1, 3, 6, 8], aipp.apply(frame).data);
});

test("a model with a thousand inputs loads and runs, and one with over 4 MiB of names is refused", async () => {
  const sumOf = (names) =>
    writeModel({
      inputs: Object.fromEntries(names.map((name) => [name, float(1)])),
      outputs: { y: float(1) },
      nodes: [node("Sum", names, ["y"])],
    });
  const names = (length) => Array.from({ length: 1000 }, (_, at) => `${at}`.padEnd(length, "x"));
  await using wide = await open(sumOf(names(3000)));
  assertTensor((await wide.run(wide.inputs.map(() => Float32Array.of(2)))).y, [1], [2000]);
  await assert.rejects(open(sumOf(names(4200))), tenonError("LIMIT_EXCEEDED", "at most 4194304"));
  await assert.rejects(
    open(negate(1), { onnx: { config: { key: "x".repeat(300_000) } } }),
    tenonError("LIMIT_EXCEEDED", "262144"),
  );
});

test("a vendor's errors and logs arrive as they do in this process, and leave the model usable", async () => {
  const [local, remote] = [{}, REMOTE].map((config) =>
    Interpreter.open(negate(1).subarray(0, 20), config).catch((error) => error),
  );
  assert.deepEqual([(await remote).code, (await remote).message], [(await local).code, (await local).message]);
  const records = await recorded("warning", async () => (await open(withUnusedWeight("spare"))).close());
  assert.match(records.find(({ source }) => source === "onnx").message, /spare/);

  await using model = await open(counter());
  const stop = new AbortController();
  const endless = model.run(counting(FOREVER), { signal: stop.signal });
  const queued = model.run(counting(1), { timeout: 20 });
  await assert.rejects(queued, tenonError("TIMEOUT"));
  stop.abort("enough");
  await assert.rejects(endless, (reason) => reason === "enough");
  assertTensor((await model.run(counting(3))).y, [1], [3]);
});

test("options are checked", async () => {
  await assert.rejects(Interpreter.open(negate(1), { remote: {} }), invalid('implementation: "remote"'));
  await assert.rejects(open(negate(1), { remote: { timeout: 0 } }), invalid("remote.timeout"));
  await assert.rejects(open(negate(1), { remote: { socket: `/${"s".repeat(200)}` } }), invalid("103 bytes"));
  await assert.rejects(
    open(negate(1), { remote: { socket: "/no/such/socket" } }),
    died("/no/such/socket", "tenon service"),
  );
});

test("with the test double: a crash fails pending and later calls with its signal and last words, and nothing else", async () => {
  await using bystander = await openDouble();
  for (const [how, ending] of [
    [ABORT, "SIGABRT"],
    [SEGFAULT, "SIGSEGV"],
    [EXIT, "status 7"],
  ]) {
    const check = died(ending, `the double is told to do ${how}`);
    await using model = await openDouble();
    const runs = [0, how, 0].map((value) => model.run(one(value)));
    await Promise.all([runs[0], assert.rejects(runs[1], check), assert.rejects(runs[2], check)]);
    await assertUnusable(model, check);
    await using blocking = await openDouble();
    assert.throws(() => blocking.runSync(one(how)), check);
  }
  assertTensor(bystander.runSync(one(-4)).y, [1], [-4]);
});

testWith(["paddle-lite"], "a file that makes Paddle Lite abort is an error, and the next opens", async () => {
  const row = { ...ROWS["paddle-lite"], config: REMOTE };
  const damaged = Buffer.from(readFileSync(row.files[0], "latin1").replaceAll("strides", "stridez"), "latin1");
  await assert.rejects(openBranches(row, damaged), died("Cannot load", "SIGABRT", "No attributes called strides"));
  await assertRuns(row);
});

test("with the test double: any timeout makes the interpreter unusable, and the late reply reaches nobody", async () => {
  const timedOut = tenonError("TIMEOUT");
  const ways = [
    [(model) => assert.rejects(model.run(one(1000), { timeout: 30 }), timedOut)],
    [(model) => assert.throws(() => model.runSync(one(1000), { timeout: 30 }), timedOut)],
    [
      (model) => {
        model.setInput(0, one(60_000)[0]);
        return assert.rejects(model.invoke({ timeout: 30 }), timedOut);
      },
    ],
    [(model) => assert.rejects(model.run(one(60_000)), tenonError("TIMEOUT", "remote.timeout")), { timeout: 1500 }],
    [
      async (model) => {
        await assert.rejects(model.run(one(60_000), { signal: AbortSignal.timeout(20) }), { name: "TimeoutError" });
        await assert.rejects(model.run(one(0), { timeout: 30 }), timedOut);
      },
    ],
  ];
  const models = [];
  for (const [, remote] of ways) models.push(await openDouble({}, { remote }));
  await Promise.all(
    ways.map(async ([timeOut], at) => {
      const model = models[at];
      await timeOut(model);
      for (const wait of [1100, 0])
        await Promise.all([assertUnusable(model, tenonError("TIMEOUT", "unusable")), sleep(wait)]);
      await model.close();
      assert.throws(() => process.kill(model.placement.pid, 0), { code: "ESRCH" });
    }),
  );
});

test("with the test double: nothing waits for ever behind a run that was aborted and will not stop", async () => {
  const hang = (model, signal) => assert.rejects(model.run(one(600_000), { signal }), (reason) => reason === "enough");
  const [first, second, stop] = [await openDouble(), await openDouble(), new AbortController()];
  const stuck = Interpreter.build(negate(1), {
    ...REMOTE,
    libraryPath: compileText("#include <unistd.h>\n__attribute__((constructor)) void hang(void) { pause(); }"),
  });
  const pending = [
    hang(first, stop.signal),
    hang(second, stop.signal),
    assert.rejects(stuck.init(), tenonError("CLOSED")),
  ];
  await sleep(100);
  pending.push(first.close(), stuck.close());
  stop.abort("enough");
  assert.throws(() => second.runSync(one(0), { timeout: 30 }), tenonError("TIMEOUT"));
  await assertUnusable(second, tenonError("TIMEOUT", "unusable"));
  await Promise.all([...pending, second.close()]);
});

test("time that passes while this thread is busy costs no model", async () => {
  const beBusy = (milliseconds) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds);
  await using model = Interpreter.build(negate(1), { ...REMOTE, remote: { timeout: 1000 } });
  await model.init();
  const loading = model.load();
  for (let turn = 0; turn < 2; turn++) await new Promise((resolve) => setImmediate(resolve));
  beBusy(1100);
  await loading;
  const late = model.run(one(1), { timeout: 20 }).catch(tenonError("TIMEOUT"));
  beBusy(500);
  await late;
  assertTensor((await model.run(one(2))).y, [1], [-2]);
});

testOnLinux("with the test double: a failed clean-up says so, and can be tried again", async () => {
  const model = await openDouble({ failedDestroys: 1 });
  await assert.rejects(model.close(), tenonError("BACKEND_FAILED", "the device is stuck", "keeps its slot"));
  assert.ok(isAlive(model.placement.pid));
  await model.close();
  assert.ok(!exists(model.placement.pid));
});

testOnLinux("closing, or killing or stopping either process, leaves no process, socket or shared memory", async () => {
  await (await open(negate(1))).close();
  await sleep(50);
  const before = holdingsOf(process.pid);
  const endings = [
    [],
    ["worker", "SIGKILL", "was ended by SIGKILL"],
    ["worker", "SIGUSR1", "was ended by SIGUSR1"],
    ["worker", "SIGSTOP", "SIGSTOP"],
    ["service", "SIGKILL", "was ended by SIGKILL"],
    ["service", "SIGSTOP", "heartbeats"],
  ];
  await Promise.all(
    endings.map(async ([victim, name, words]) => {
      const model = await open(counter());
      const pids = { worker: model.placement.pid, service: parentOf(model.placement.pid) };
      assert.ok(holdingsOf(process.pid).shared > 0);
      if (victim) {
        const endless = model.run(counting(FOREVER));
        await sleep(5);
        signal(pids[victim], name);
        await assert.rejects(endless, died(words));
      }
      await model.close();
      assert.ok(!exists(pids.service));
      await until(() => !isAlive(pids.worker));
    }),
  );
  for (const kind of ["sockets", "shared"]) await until(() => holdingsOf(process.pid)[kind] <= before[kind]);
});

testOnLinux("a private service ends with its parent, its Worker or its interpreter, and keeps none alive", async () => {
  for (const mode of ["forgets", "exits", "worker", "dropped"]) {
    const pids = JSON.parse(await runProgram("test/shim/remote/remote.program.ts", [mode]));
    await until(() => !pids.some(isAlive));
  }
});

testOnLinux(
  "the vendor's library is never loaded here, and a long synchronous task or Ctrl-C loses no model",
  async () => {
    assert.equal(await runProgram("test/shim/remote/remote.program.ts", ["busy"]), "-1 false");
  },
);

testWith(["qnn", "qnnCpu", "oldestOnnx"], "two versions of QNN, and of ONNX Runtime, run side by side", async () => {
  const rows = [ROWS["QNN's HTP emulator"], ROWS["QNN's CPU"], ROWS.onnx, { ...ROWS.onnx, library: "oldestOnnx" }];
  const models = await Promise.all(rows.map((row) => openBranches(row, undefined, REMOTE)));
  assert.equal(new Set(models.map(({ placement }) => placement.version)).size, 4);
  assert.ok(librariesOf(models[3].placement.pid).includes(assets.oldestOnnx));
  for (const [at, row] of rows.entries()) assertAnswers(row, models[at], await models[at].run(feedsFor(row)));
  await Promise.all(models.map((model) => model.close()));
});
