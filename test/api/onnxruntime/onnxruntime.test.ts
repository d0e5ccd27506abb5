// What tenon/onnxruntime does that its peer does not. peers.test.ts has what they share.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { runInNewContext } from "node:vm";
import { encryptModel, log, Model, Tensor as Own } from "../../../src/mod.ts";
import ort, { env, InferenceSession, Tensor } from "../../../src/onnxruntime.ts";
import { SHAPES } from "../../support/branches.ts";
import { assertNear, invalid, sleep, tenonError } from "../../support/expect.ts";
import { recorded } from "../../support/log.ts";
import {
  addWeights,
  counter,
  FOREVER,
  fixture,
  float,
  floatsOf,
  identity,
  negate,
  node,
  ramp,
  withUnusedWeight,
  writeModel,
} from "../../support/models.ts";
import { folderWith, root } from "../../support/process.ts";
import { test, testWith } from "../../support/test.ts";

const floats = (...values) => new Tensor(Float32Array.from(values));
const counting = (steps) => ({ steps: new Tensor("int64", [steps], []), x: floats(0) });
const messagesOf = async (action) => (await recorded("warning", action)).map(({ message }) => message);

function traceIn(folder) {
  const text = readFileSync(join(folder, readdirSync(folder)[0]), "utf8");
  return text && JSON.parse(text).filter(({ name }) => name === "model_run").length;
}

/** With no steps, ONNX Runtime has to guess the shape of what a loop gathers. */
function warnsInEachRun() {
  const [count, flag, any] = [{ dtype: "int64", shape: [] }, { dtype: "bool", shape: [] }, { dtype: "float32" }];
  const body = {
    inputs: { index: count, go: flag },
    outputs: { again: flag, each: any },
    nodes: [node("Identity", ["go"], ["again"]), node("Neg", ["x"], ["each"])],
  };
  const nodes = [node("Loop", ["steps", ""], ["y"], { body: { graph: body } })];
  return writeModel({ inputs: { steps: count, x: any }, outputs: { y: any }, nodes });
}

for (const implementation of ["local", "remote"]) {
  const tenon = { implementation };

  test(`${implementation}: a signal or a timeout stops a run, timers fire meanwhile, and the next run works`, async () => {
    await using session = await InferenceSession.create(counter(), { tenon });
    assert.equal(session.placement.pid === process.pid, implementation === "local");
    const stopper = new AbortController();
    const endless = session.run(counting(FOREVER), ["y"], { signal: stopper.signal });
    const next = session.run(counting(3));
    await sleep(20);
    stopper.abort(new Error("enough"));
    await assert.rejects(endless, /enough/);
    assert.deepEqual((await next).y.data, Float32Array.of(3));
    await assert.rejects(session.run(counting(1), { signal: stopper.signal }), /enough/);
    await assert.rejects(session.run(counting(FOREVER), { timeout: 10 }), tenonError("TIMEOUT"));
  });

  test(`${implementation}: a profile ends at once, or after the pending runs, or with the session`, async () => {
    const folders = [folderWith(), folderWith(), folderWith()];
    const [idle, busy, released] = await Promise.all(
      folders.map((folder) =>
        InferenceSession.create(counter(), { tenon, enableProfiling: true, profileFilePrefix: `${folder}/` }),
      ),
    );
    await idle.run(counting(1));
    idle.endProfiling();
    assert.equal(traceIn(folders[0]), 1);
    const runs = [busy.run(counting(1)), busy.run(counting(2))];
    busy.endProfiling();
    await Promise.all([...runs, busy.run(counting(3))]);
    assert.equal(traceIn(folders[1]), 2);
    await released.run(counting(1));
    await Promise.all([idle, busy, released].map((session) => session.release()));
    assert.deepEqual(folders.map(traceIn), [1, 2, 1]);
  });

  test(`${implementation}: a run's tag and severity are that run's alone`, async () => {
    await using session = await InferenceSession.create(warnsInEachRun(), { tenon, logId: "mine" });
    const labels = await messagesOf(async () => {
      const all = [{ tag: "first" }, { logSeverityLevel: 3 }, {}, { tag: "last" }];
      await Promise.all(all.map((options) => session.run(counting(0), options)));
    });
    assert.deepEqual(
      labels.map((message) => message.split(" ")[0]),
      ["[mine:first]", "[mine]", "[mine:last]"],
    );
  });
}

test("feeds are read by the time run returns, queued or not, and results never change", async () => {
  await using session = await InferenceSession.create(negate("n"));
  for (const length of [2, 20_000, 100_000, 2]) {
    const x = new Tensor(new Float32Array(length));
    const runs = Array.from({ length: 12 }, (_, at) => {
      x.data.fill(at + 1);
      return session.run({ x });
    });
    structuredClone(x.data.buffer, { transfer: [x.data.buffer] });
    for (const [at, { y }] of (await Promise.all(runs)).entries()) {
      assert.ok(y.data.every((value) => value === -at - 1));
      assert.equal(y.data.buffer.byteLength, 4 * length);
    }
    await assert.rejects(session.run({ x }), invalid('"x"', "got 0"));
  }
});

test("a disposed tensor, one on a GPU and a preallocated one that is detached meanwhile are errors", async () => {
  await using session = await InferenceSession.create(negate(1));
  const [x, y] = [floats(1), floats(0)];
  const run = session.run({ x }, { y });
  structuredClone(y.data.buffer, { transfer: [y.data.buffer] });
  await assert.rejects(run, invalid('"y"', "detached"));
  x.dispose();
  await assert.rejects(session.run({ x }), tenonError("CLOSED", '"x"'));
  const onGpu = { type: "float32", dims: [1], location: "gpu-buffer" };
  await assert.rejects(session.run({ x: onGpu }), tenonError("UNSUPPORTED", "getData"));
});

test("release waits for the run under way, rejects those behind it, and may be repeated", async () => {
  const session = await InferenceSession.create(counter());
  const [running, queued] = [session.run(counting(5000)), session.run(counting(1))];
  await Promise.all([session.release(), assert.rejects(queued, tenonError("CLOSED"))]);
  assert.deepEqual((await running).y.data, Float32Array.of(5000));
  await session.release();
  await assert.rejects(session.run(counting(1)), tenonError("CLOSED"));
});

test("it passes what the peer cannot: Float16Arrays, bfloat16, NULs, other realms' arrays, sequences and any name", async () => {
  async function echo(type, x) {
    await using session = await InferenceSession.create(identity(type));
    return (await session.run({ x })).y;
  }
  const foreign = new Tensor(runInNewContext("Int16Array.of(-7)"));
  assert.deepEqual((await echo({ dtype: "int16" }, foreign)).data, Int16Array.of(-7));
  assert.deepEqual((await echo({ dtype: "float16" }, new Tensor(Float16Array.of(1.5)))).data, Float16Array.of(1.5));
  assert.deepEqual((await echo({ dtype: "bfloat16" }, new Tensor("bfloat16", [1]))).data, Uint16Array.of(0x3f80));
  assert.deepEqual((await echo({ dtype: "string" }, new Tensor(["a\0b"]))).data, ["a\0b"]);
  const list = await echo({ sequence: float("n") }, [floats(1), floats(2, 3)]);
  assert.deepEqual(list, [floats(1), floats(2, 3)]);
  assert.equal(list[1].data.buffer.byteLength, 8);
  assert.deepEqual(await echo({ optional: float(1) }, floats(4)), floats(4));

  const ports = { inputs: { x: float(1) }, outputs: { ["__proto__"]: float(1) } };
  await using session = await InferenceSession.create(
    writeModel({ ...ports, nodes: [node("Neg", ["x"], ["__proto__"])] }),
  );
  assert.deepEqual(Object.entries(await session.run({ x: floats(1) })), [["__proto__", floats(-1)]]);
});

test("a float16 cache grows from nothing when each output's whole buffer is fed back", async () => {
  const half = (length) => ({ dtype: "float16", shape: [1, length, 3] });
  const nodes = [node("Concat", ["past", "next"], ["present"], { axis: 1 })];
  await using session = await InferenceSession.create(
    writeModel({ inputs: { past: half("n"), next: half(1) }, outputs: { present: half("m") }, nodes }),
  );
  let past = new Tensor("float16", [], [1, 0, 3]);
  for (let step = 0; step < 40; step++) {
    const { present } = await session.run({ past, next: new Tensor("float16", [...ramp(3, 3 * step)], [1, 1, 3]) });
    past = new Tensor("float16", new Uint16Array(present.data.buffer), present.dims);
  }
  assert.deepEqual([...past.data], [...ramp(120)]);
});

test("each option that has no effect is warned about, once, and is in the guide", async () => {
  const forSession = {
    logVerbosityLevel: 2,
    preferredOutputLocation: { y: "gpu-buffer" },
    enableGraphCapture: true,
    profileFilePrefix: "p",
    intraOpThreads: 1,
  };
  const forRun = { logVerbosityLevel: 2, terminate: true, extra: {}, singal: 1 };
  const executionProviders = ["webgl", { name: "cpu", colour: "red" }];
  const messages = await messagesOf(async () => {
    env.trace = true;
    for (let round = 0; round < 2; round++) {
      await using session = await InferenceSession.create(negate(1), { ...forSession, executionProviders });
      assert.deepEqual(await session.run({ x: floats(1) }, { y: null, z: null }, forRun), { y: floats(-1) });
    }
    env.trace = undefined;
  });
  const named = (kind, options) => Object.keys(options).map((name) => `The ${kind} option ${name}`);
  const others = ["env.trace", 'The execution provider "webgl"', "The cpu provider's option colour", "The fetch z"];
  assert.deepEqual(
    messages.map((message) => message.split(" has no effect")[0]).sort(),
    [...named("session", forSession), ...named("run", forRun), ...others].sort(),
  );
  const guide = readFileSync(join(root, "docs/onnxruntime.md"), "utf8");
  const undocumented = Object.keys({ ...forSession, ...forRun }).filter((name) => !guide.includes(`\`${name}\``));
  assert.deepEqual(undocumented, ["intraOpThreads", "singal"]);
});

test("what cannot be honoured, and would change the answer or expose a model, is refused", async () => {
  const create = (options, model = negate(1)) => InferenceSession.create(model, options);
  await assert.rejects(create({ epContextDataRead: {} }), tenonError("UNSUPPORTED", "epContextDataRead"));
  await assert.rejects(create({ tenon: { thread: 1 } }), invalid('"thread"'));
  await assert.rejects(create({ tenon: { aipp: [] } }), tenonError("UNSUPPORTED", "aipp.apply"));
  const secret = await encryptModel(negate(1), { key: "k" });
  const optimizedModelFilePath = join(folderWith(), "plain.onnx");
  await assert.rejects(
    create({ tenon: { key: "k" }, optimizedModelFilePath }, secret),
    tenonError("UNSUPPORTED", "plain weights"),
  );
  await using session = await create({ tenon: { key: "k" } }, secret);
  await assert.rejects(
    session.run({ x: floats(1) }, { activeLoraAdapters: [{}] }),
    tenonError("UNSUPPORTED", "activeLoraAdapters"),
  );
});

test("a provider that cannot start gives way to the next, and the warning says why", async () => {
  const [warning, ...more] = await messagesOf(async () => {
    await using session = await InferenceSession.create(negate(1), {
      executionProviders: [{ name: "cuda", deviceId: 1 }, "dml", "cpu"],
    });
    assert.equal(session.placement.accelerator, "cpu");
  }).then((messages) => messages.filter((message) => message.includes("executionProviders")));
  assert.match(warning, /^Using cpu.*no "dml" provider.*CUDA provider cannot start/s);
  assert.deepEqual(more, []);
});

test("session options reach ONNX Runtime, and the option tenon wins over them", async () => {
  const options = {
    intraOpNumThreads: 3,
    interOpNumThreads: 2,
    executionMode: "parallel",
    graphOptimizationLevel: "extended",
    enableCpuMemArena: false,
    enableMemPattern: false,
    freeDimensionOverrides: { n: 4 },
    extra: { session: { intra_op: { allow_spinning: false } } },
    logSeverityLevel: 1,
    tenon: { onnx: { optimization: "basic", config: { "session.inter_op.allow_spinning": 0 } } },
  };
  const said = await messagesOf(async () => {
    await using session = await InferenceSession.create(negate("n"), options);
    assert.deepEqual([session.inputMetadata[0].shape, log.level], [[4], "info"]);
  });
  const wanted = [/execution_mode:1/, /graph_optimization_level:1/, /enable_cpu_mem_arena:0/, /enable_mem_pattern:0/];
  const pools = [/intra_op_param:[^}]*thread_pool_size: 3/, /inter_op_param:[^}]*thread_pool_size: 2/];
  for (const pattern of [...wanted, ...pools, /intra_op.allow_spinning: 0/, /inter_op.allow_spinning: 0/])
    assert.match(said.join("\n"), pattern);
});

test("env.logLevel is the severity of a session that gives none", async () => {
  const load = (name, options) =>
    InferenceSession.create(withUnusedWeight(name), options).then((session) => session.release());
  const messages = await messagesOf(async () => {
    ort.env.logLevel = "error";
    await load("quiet");
    await load("loud", { logSeverityLevel: 2 });
    ort.env.logLevel = "warning";
  });
  assert.deepEqual(
    messages.map((message) => /quiet|loud/.exec(message)?.[0]),
    ["loud"],
  );
});

test("external data can be bytes, a Blob, a path or part of a Model", async () => {
  const [model, weights] = [addWeights(ramp(2), "w.bin"), ramp(2, 7)];
  const file = join(folderWith({ other: weights }), "other");
  const ways = [
    ...[weights.buffer, new Blob([weights]), file].map((data) => [model, { externalData: [{ path: "w.bin", data }] }]),
    [new Model(model, { externalData: { "w.bin": weights } })],
    [[model, file]],
  ];
  for (const given of ways) {
    await using session = await InferenceSession.create(...given);
    assert.deepEqual(await session.run({ x: floats(1, 1) }), { y: floats(8, 9) });
  }
});

const branches = (name) => new Tensor(floatsOf(`branches/${name}.f32`), SHAPES[name]);

testWith(["ncnn"], "another backend's file runs, and ONNX Runtime's options are then warned about", async () => {
  const messages = await messagesOf(async () => {
    const options = { intraOpNumThreads: 1, executionProviders: ["cpu"], enableProfiling: true };
    await using session = await InferenceSession.create(fixture("branches/model.ncnn.param"), options);
    assert.equal(session.placement.backend, "ncnn");
    const { out1 } = await session.run({ in0: branches("image"), in1: branches("skip") }, { tag: "mine" });
    assertNear(out1.data, floatsOf("branches/probs.f32"), 1e-5);
    session.endProfiling();
  });
  assert.deepEqual(
    messages.map((message) => /option (\w+) has no effect.* ncnn runs/.exec(message)?.[1]),
    ["enableProfiling", "tag"],
  );
});

testWith(["tflite"], "a quantised file takes and gives float32", async () => {
  await using session = await InferenceSession.create(fixture("branches/model.int8.tflite"));
  const feeds = session.inputMetadata.map(({ name, type, shape }) => {
    const { data } = Own.from(branches(name).data, SHAPES[name]).toLayout("NHWC");
    return [name, new Tensor(type, data, shape)];
  });
  const { probs } = await session.run(Object.fromEntries(feeds));
  assert.deepEqual([probs.type, probs.data.buffer.byteLength], ["float32", 40]);
  assertNear(probs.data, floatsOf("branches/probs.int8.f32"), 0.005);
});
