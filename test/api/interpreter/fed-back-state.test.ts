// The config's `state`. The conformance suite has its property for each backend.
import assert from "node:assert/strict";
import { join } from "node:path";
import { Interpreter, Model, ModelManager, Tensor } from "../../../src/mod.ts";
import { assets } from "../../support/assets.ts";
import { ABORT, double } from "../../support/double.ts";
import { assertTensor, invalid, tenonError } from "../../support/expect.ts";
import { recorded } from "../../support/log.ts";
import { until } from "../../support/managers.ts";
import { accumulator, cacheAndSum, counter, counting, FOREVER, float, node, writeModel } from "../../support/models.ts";
import { isAlive, REMOTE, startService, testOnLinux } from "../../support/remote.ts";
import { listenWith, openHandler } from "../../support/servers.ts";
import { assertKeepsState, measureState, seeded } from "../../support/state.ts";
import { test, testOf, testOnOneHostOf, testWith } from "../../support/test.ts";
import { OP, OPTIONS, writeTflite } from "../../support/tflite-writer.ts";

const AUTO = { state: "auto" };
const namesOf = (infos) => infos.map(({ index, name }) => `${index} ${name}`);

/** Each output is the input in its place, or else the first. A port that is only a name is two floats. */
function passing(inputs, outputs, weights) {
  const typed = (ports) => (Array.isArray(ports) ? Object.fromEntries(ports.map((name) => [name, float(2)])) : ports);
  const names = Object.keys(typed(inputs));
  const nodes = Object.keys(typed(outputs)).map((name, at) => node("Identity", [names[at] ?? names[0]], [name]));
  return writeModel({ inputs: typed(inputs), outputs: typed(outputs), nodes, weights });
}

const growing = (config, names) => ({
  open: (more) => Interpreter.open(cacheAndSum(names), { ...config, ...more }),
  pairs: { past: "present", h: "hn" },
  shapes: { past: [1, 0, 2], h: [1, 1, 2] },
  // The longer ones outgrow any buffer that a port has at first.
  feeds: (seed) => ({ x: seeded([1, seed > 47 ? 3000 : 1 + (seed % 3), 2], seed), at: [BigInt(-(seed % 2))] }),
  // OpenVINO gives zeros for an index that is too large.
  badFeeds: config.backend ? undefined : { x: seeded([1, 1, 2], 0), at: [1n << 40n] },
});

test("a cache that grows is what would be fed by hand, under any order of calls", () =>
  assertKeepsState(growing({}), 100));

testWith(["oldestOnnx"], "so it is on the oldest ONNX Runtime", () =>
  assertKeepsState(growing({ libraryPath: assets.oldestOnnx })),
);

testWith(["openvino"], "so it is where the core keeps the values", () =>
  assertKeepsState(growing({ backend: "openvino" })),
);

test("so it is in a private service, and in a shared one whose runs are in steps", async () => {
  await assertKeepsState(growing(REMOTE));
  await using service = await startService(["--stepwise"]);
  await assertKeepsState(growing(service.config));
});

test("a state is not fed or returned, and the other ports are numbered without it", async () => {
  await using model = await Interpreter.open(accumulator(2), AUTO);
  assert.deepEqual([model.inputs, model.outputs, model.stateInputs].map(namesOf), [["0 x"], ["0 y"], ["0 state"]]);
  assert.equal(model.stateful, true);
  assertTensor(await model.getState(0), [2], [0, 0]);
  assert.deepEqual(Object.keys(await model.run([[1, 2]])), ["y"]);
  model.setInput(0, [1, 2]);
  model.invokeSync();
  assertTensor(model.getOutput(0), [2], [-2, -4]);
  assert.deepEqual(Object.keys(model.runSync({ x: [1, 2] }, { outputs: [] })), []);
  for (const call of [
    () => model.runSync({ x: [1, 2], state: [0, 0] }),
    () => model.runSync({ x: [1, 2] }, { outputs: ["next_state"] }),
    () => model.setInput("state", [0, 0]),
    () => model.getOutput("next_state"),
  ])
    assert.throws(call, invalid("is state", "getState"));
  assertTensor(await model.getState("state"), [2], [3, 6]);
});

test("a run whose results cannot be given, or that times out, leaves the state as it was", async () => {
  await using sums = await Interpreter.open(accumulator("n"), AUTO);
  await sums.run([[1, 2]]);
  await assert.rejects(sums.run([[1, 2]], { into: { y: Tensor.alloc("float32", [3]) } }), invalid("into"));
  assertTensor(await sums.getState(0), [2], [1, 2]);

  await using model = await Interpreter.open(counter(), { state: { x: "y" } });
  await model.run([counting(3).steps]);
  await recorded("fatal", async () => {
    await assert.rejects(model.run([counting(FOREVER).steps], { timeout: 20 }), tenonError("TIMEOUT"));
    assert.throws(() => model.runSync([counting(FOREVER).steps], { timeout: 20 }), tenonError("TIMEOUT"));
  });
  await model.run([counting(2).steps]);
  assertTensor(await model.getState("x"), [1], [5]);
});

test("setState has read its value by the time it returns, and getState gives a copy", async () => {
  await using model = await Interpreter.open(accumulator(2), AUTO);
  const value = Tensor.from([5, 6], [2]);
  const calls = [model.run([[1, 1]]), model.getState(0), model.setState(0, value), model.getState(0)];
  value.data.fill(99);
  const [, before, , after] = await Promise.all(calls);
  assertTensor(before, [2], [1, 1]);
  assertTensor(after, [2], [5, 6]);
  after.data.fill(99);
  assertTensor(model.runSync([[1, 1]]).y, [2], [-6, -7]);
});

test("getState and setState refuse a wrong name or value, a model with no state and a closed one", async () => {
  const model = await Interpreter.open(accumulator(2), AUTO);
  await assert.rejects(model.getState("x"), invalid('no state "x"', '"state"'));
  await assert.rejects(model.setState("next_state", [1, 2]), invalid('no state "next_state"'));
  for (const value of [[1], Tensor.alloc("int32", [2]), Tensor.alloc("float32", [1, 2]), null, undefined])
    await assert.rejects(model.setState("state", value), invalid('"state"'));
  assertTensor(await model.getState("state"), [2], [0, 0]);
  await model.close();
  await using stateless = await Interpreter.open(accumulator(2), { state: {} });
  assert.deepEqual([stateless.stateful, stateless.stateInputs], [false, []]);
  for (const call of ["getState", "setState"]) {
    await assert.rejects(model[call]("state", [1, 2]), tenonError("CLOSED"));
    await assert.rejects(stateless[call]("state", [1, 2]), invalid("no state"));
  }
});

test("an open batch follows the feeds of each sequence's first run, with or without names", async () => {
  for (const names of [undefined, []]) {
    await using model = await Interpreter.open(cacheAndSum(names), AUTO);
    const shapes = () => Promise.all(["past", "h"].map(async (name) => String((await model.getState(name)).shape)));
    for (const batch of [3, 1, 2]) {
      assert.deepEqual(await shapes(), ["1,0,2", "1,1,2"]);
      for (const _ of [1, 2]) await model.run([seeded([batch, 4, 2], 0), [0n]]);
      assert.deepEqual(await shapes(), [`${batch},8,2`, `${batch},1,2`]);
      await model.resetState();
    }
  }
});

test("an open axis that does not grow takes the output's size, and is refused if nothing tells it", async () => {
  const open = (width) =>
    Interpreter.open(passing({ past: float("past_length", "width") }, { present: float("length", width) }), AUTO);
  await using known = await open(3);
  assert.deepEqual((await known.getState("past")).shape, [0, 3]);
  await using unknown = await open("width");
  await assert.rejects(unknown.run([]), invalid('"past"', "axis 1", "setState"));
  await assert.rejects(unknown.setState("past", [1, 2, 3]), { code: "INVALID_ARGUMENT", message: /give it a Tensor$/ });
  await unknown.setState("past", Tensor.alloc("float32", [0, 5]));
  await unknown.run([]);
});

test("a declared batch leaves the other open axis to grow", async () => {
  const declared = new Model(cacheAndSum([]), { inputs: { past: { shape: [2, -1, 2] } } });
  await using model = await Interpreter.open(declared, AUTO);
  await model.run([seeded([2, 3, 2], 0), [0n]]);
  assert.deepEqual((await model.getState("past")).shape, [2, 3, 2]);
});

test("an axis that seemed to be the batch's and grows is refused, until it is given a first value", async () => {
  const nodes = [node("Concat", ["cache", "x"], ["new_cache"], { axis: 0 })];
  const file = writeModel({ inputs: { x: float(-1), cache: float(-1) }, outputs: { new_cache: float(-1) }, nodes });
  await using model = await Interpreter.open(file, AUTO);
  await assert.rejects(model.run([[1, 2]]), invalid("started as [2]", "became [4]", "setState"));
  await model.setState("cache", Tensor.alloc("float32", [0]));
  for (const x of [[1, 2], [3]]) await model.run([x]);
  assertTensor(await model.getState("cache"), [3], [1, 2, 3]);
});

test("a result that its input could not take fails the run that made it", async () => {
  const declared = new Model(cacheAndSum(), { inputs: { past: { shape: [1, 2, 2] } } });
  await using model = await Interpreter.open(declared, AUTO);
  await assert.rejects(model.run([seeded([1, 1, 2], 0), [0n]]), invalid('"past"', "[1, 3, 2]"));
  assertTensor(await model.getState("h"), [1, 1, 2], [0, 0]);
});

test("an encoder's cache outlasts the runs that give it empty, and no other state does", async () => {
  const [length, encoder] = [float("length"), "past_key_values.0.encoder.key"];
  const file = writeModel({
    inputs: { x: length, [encoder]: length, past_rest: length },
    outputs: { "present.0.encoder.key": length, present_rest: length },
    nodes: ["present.0.encoder.key", "present_rest"].map((name) => node("Neg", ["x"], [name])),
  });
  await using model = await Interpreter.open(file, AUTO);
  for (const x of [[1, 2], [], [], []]) await model.run([Tensor.from(x, [x.length], { dtype: "float32" })]);
  assertTensor(await model.getState(encoder), [2], [-1, -2]);
  assertTensor(await model.getState("past_rest"), [0], []);
});

test("an output that is an input or a weight is kept apart from it", async () => {
  const file = writeModel({
    inputs: { x: float(2), before: float(2), bias: float(2) },
    outputs: { x: float(2), w: float(2), y: float(2) },
    nodes: [node("Add", ["before", "bias"], ["y"])],
    weights: { w: { dtype: "float32", shape: [2], data: Float32Array.of(10, 20) } },
  });
  await using model = await Interpreter.open(file, { state: { before: "x", bias: "w" } });
  const answers = [1, 2, 3].map((x) => [...model.runSync([[x, x]]).y.data]);
  assert.deepEqual(answers.flat(), [0, 0, 11, 21, 12, 22]);
});

test("an input with a default value can be state, and the other defaults still apply", async () => {
  const weight = { dtype: "float32", shape: [1], data: Float32Array.of(2) };
  const file = writeModel({
    inputs: { x: float(1), total: float(1), gain: float(1) },
    outputs: { sum: float(1) },
    nodes: [node("Mul", ["x", "gain"], ["scaled"]), node("Add", ["total", "scaled"], ["sum"])],
    weights: { total: weight, gain: weight },
  });
  await using model = await Interpreter.open(file, { state: { total: "sum" } });
  assert.deepEqual(namesOf(model.defaultInputs), ["1 gain"]);
  await model.run({ x: [1] });
  await model.run({ x: [1], gain: [5] });
  await assert.rejects(model.setState("total", null), invalid("needs a value"));
  assertTensor(await model.getState("total"), [1], [7]);
});

test('"auto" pairs the usual names, and leaves the doubtful ones to be fed', async () => {
  const usual = Object.entries({
    "past_key_values.0.key": "present.0.key",
    "past_key_values.1.value": "present_key_values.1.value",
    past_key_self_0: "present_key_self_0",
    state: "stateN",
    h: "hn",
    c0: "cn",
    h_0: "h_n",
    c: "new_c",
    cached_key_0: "new_cached_key_0",
    in_cache0: "out_cache0",
    lstm_state_in: "lstm_state_out",
    conv_cache: "conv_cache_out",
  });
  const doubtful = Object.entries({
    audio_in: "audio_out",
    token: "next_token",
    hidden_states: "hidden_states_out",
    statement: "new_statement",
    pasta: "presenta",
    "past_key_values.0.encoder.key": "logits",
    x: "xn",
  });
  for (const pairs of [usual.filter(([input]) => input !== "c0"), usual.filter(([input]) => input !== "c")]) {
    const all = [...doubtful, ...pairs];
    await using model = await Interpreter.open(passing(...[0, 1].map((side) => all.map((pair) => pair[side]))), AUTO);
    for (const [at, [input]] of pairs.entries()) await model.setState(input, [at, at]);
    await model.run(doubtful.map(() => [-1, -1]));
    for (const [at, [input]] of pairs.entries()) assertTensor(await model.getState(input), [2], [at, at]);
    assert.deepEqual(
      model.inputs.map(({ name }, at) => [name, model.outputs[at].name]),
      doubtful,
    );
  }
});

test("wrong names, types and shapes in state are refused as the model loads", async () => {
  const int32 = { dtype: "int32", shape: [2] };
  const text = { dtype: "string", shape: [2] };
  const ports = (a, b) => passing({ a, b }, { c: a, d: b });
  for (const [file, state, ...parts] of [
    [accumulator(2), "all", 'must be "auto" or an object'],
    [accumulator(2), ["state"], 'must be "auto" or an object'],
    [accumulator(2), new Map([["state", "y"]]), 'must be "auto" or an object'],
    [accumulator(2), { state: 0 }, "state.state must be"],
    [accumulator(2), { stat: "y" }, 'no input "stat"'],
    [accumulator(2), { next_state: "state" }, 'no input "next_state"'],
    [accumulator(2), { state: "z" }, 'no output "z"'],
    [accumulator(2), { state: "y", x: "y" }, 'Output "y" is in two pairs'],
    [passing(["a"], ["b"]), "auto", '"a"', '"b"', "name them"],
    [passing(["h"], ["hn", "new_h"]), "auto", '"hn", "new_h"'],
    [passing(["h", "h0"], ["hn"]), "auto", 'Output "hn" is in two pairs'],
    [passing({ x: int32, h: float(2) }, { hn: int32 }), "auto", "int32", "float32"],
    [ports(float(2), int32), { a: "d" }, "int32", "float32"],
    [ports(float(2), float(3)), { a: "d" }, "[3]", "[2]"],
    [ports(float(-1), float(-1, 1)), { a: "d" }, "[-1, 1]", "[-1]"],
    [ports(text, float(2)), { a: "c" }, "plain tensor"],
    [ports({ dtype: "float32" }, float(2)), { a: "c" }, "no shape", "declare"],
  ])
    await assert.rejects(async () => Interpreter.open(file, { state }), invalid(...parts));
});

testWith(["tflite"], "a quantised state starts as real zeros, and is converted if its two scales differ", async () => {
  const [stored, other] = [0.5, 0.25].map((scale) => ({ shape: [2], dtype: "int8", scale, zeroPoint: -7 }));
  const file = writeTflite({
    key: "sums",
    tensors: { total: stored, x: stored, sum: stored, finer: other },
    inputs: ["total", "x"],
    outputs: ["sum", "finer"],
    nodes: ["sum", "finer"].map((output) => [OP.ADD, ["total", "x"], [output], OPTIONS.add]),
  });
  const open = (more) => Interpreter.open(file, more);
  const feeds = (seed) => ({ x: seeded([2], seed) });
  await assertKeepsState({ open, pairs: { total: "finer" }, shapes: { total: [2] }, feeds });
  await using model = await Interpreter.open(file, { state: { total: "sum" } });
  for (const _ of [1, 2]) {
    assertTensor(await model.getState("total"), [2], [0, 0]);
    for (const turn of [1, 2]) assertTensor(model.runSync([[1, -2]]).finer, [2], [turn, -2 * turn]);
    assertTensor(await model.getState("total"), [2], [2, -4]);
    await model.setState("total", [0.5, 3]);
    assertTensor(model.runSync([[1, 1]]).finer, [2], [1.5, 4]);
    await model.resetState();
  }
});

test("each request to a manager or a server starts fresh, and none is batched", async () => {
  const description = { data: accumulator("n", 2), ...AUTO };
  await using served = await openHandler({ m: { ...description, instances: 2 } });
  using server = await listenWith(served.handler.fetch);
  await using client = await Interpreter.connect(`${server.url}/v2/models/m`);
  assert.deepEqual([served.manager.describe().stateful, namesOf(client.inputs)], [true, ["0 x"]]);
  const calls = [(x) => served.manager.process({ x }), (x) => client.run({ x })];
  const feeds = Array.from({ length: 18 }, (_, turn) => seeded([1 + (turn % 2), 2], turn));
  for (const [turn, { y }] of (await Promise.all(feeds.map((x, turn) => calls[(turn >> 1) % 2](x)))).entries())
    assertTensor(
      y,
      feeds[turn].shape,
      feeds[turn].data.map((value) => -value),
    );
  for (const call of ["getState", "setState"]) await assert.rejects(client[call]("state"), tenonError("UNSUPPORTED"));
  await assert.rejects(
    ModelManager.open([{ name: "m", ...description, batching: { maxBatch: 4 } }]),
    tenonError("UNSUPPORTED", "cannot be batched", "holds state"),
  );
});

testOnLinux("with the test double: an isolated model keeps what would be fed by hand", () => {
  const [bytes, config] = double({ isFragile: true });
  const open = (more) => Interpreter.open(new Model(bytes, { inputs: { x: { shape: [2] } } }), { ...config, ...more });
  return recorded("fatal", () => assertKeepsState({ open, pairs: { x: "y" }, shapes: { x: [2] } }, 10));
});

testOnLinux("with the test double: a crash loses the state, and nothing goes on until a reset", () =>
  recorded("fatal", async () => {
    const [bytes, config] = double({ misbehaves: true, isFragile: true });
    const declared = new Model(bytes, { inputs: { x: { shape: [2] } } });
    await using model = await Interpreter.open(declared, { ...config, state: { x: "y" } });
    const crashes = [
      async () => {
        await model.setState("x", [ABORT, 0]);
        await assert.rejects(model.run([]), tenonError("BACKEND_FAILED", "crashed"));
      },
      async () => {
        const { pid } = model.placement;
        process.kill(pid, "SIGKILL");
        await until(() => !isAlive(pid));
        await assert.rejects(model.run([]), /crashed/);
      },
    ];
    for (const crash of crashes) {
      await model.setState("x", [-1, 5]);
      await model.run([]);
      assertTensor(await model.getState("x"), [2], [-1, 5]);
      await crash();
      for (const call of [() => model.run([]), () => model.getState("x"), () => model.setState("x", [0, 0])])
        await assert.rejects(call, tenonError("INVALID_STATE", "lost", "resetState"));
      await model.resetState();
      await model.run([]);
      assertTensor(await model.getState("x"), [2], [0, 0]);
    }
  }),
);

testWith(["zooOnnx"], "Silero VAD gives what it does when its state is fed by hand", () =>
  assertKeepsState(
    {
      open: (more) => Interpreter.open(join(assets.zooOnnx, "onnx/silero_vad.onnx"), more.state && AUTO),
      pairs: { state: "stateN" },
      shapes: { state: [2, 1, 128] },
      feeds: (seed) => ({ input: seeded([1, 576], seed), sr: Tensor.from([16_000n], []) }),
    },
    5,
  ),
);

// OpenVINO's values are kept by the core, and its runs take longer.
for (const [backend, count] of Object.entries({ onnx: 100_000, openvino: 25_000 }))
  (backend === "onnx" ? testOf : testOnOneHostOf)(
    backend,
    [backend],
    `on ${backend}, memory is flat over ${count} stateful runs`,
    async () => {
      const report = await measureState("runs", backend, count);
      assert.ok(report.allocated < 1.5e6 && report.resident < 80e6 && report.blocks === 0, JSON.stringify(report));
    },
  );
