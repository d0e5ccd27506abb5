// What is particular to OpenVINO: names, state, types, its readers' errors, and what it does with files.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { describeUncompiled } from "../../../../src/cli/uncompiled.ts";
import { Interpreter, Tensor } from "../../../../src/mod.ts";
import { ROWS } from "../../../conformance/rows.ts";
import { assertAnswers, assertRuns, feedsFor, openBranches } from "../../../support/branches.ts";
import { assertTensor, invalid, tenonError } from "../../../support/expect.ts";
import { addWeights, fixture, float, negate, node, ramp, writeModel } from "../../../support/models.ts";
import { folderWith, runScript } from "../../../support/process.ts";
import { testWith } from "../../../support/test.ts";

const test = (name, body) => testWith(["openvino"], name, body);
const open = (source, config) => Interpreter.open(source, { backend: "openvino", ...config });
const caseFile = (kind, name = "model.xml") => fixture(`cases/openvino-${kind}/${name}`);
const zeros = (...shape) => Tensor.alloc("float32", shape);
const namesOf = (ports) => ports.map(({ name, aliases = [] }) => [name, ...aliases.toSorted()]);

/** A case's IR in memory, with a change to its text. */
const edited = (kind, from, to) => [
  Buffer.from(readFileSync(caseFile(kind), "utf8").replaceAll(from, to)),
  readFileSync(caseFile(kind, "model.bin")),
];

test("a tensor answers to each of its names, and a real one comes before a generated one", async () => {
  const long = "z".repeat(40);
  for (const [names, wanted] of [
    ["17,pixel_values", ["pixel_values", "17"]],
    [`Parameter_1,3.1,${long}`, [long, "3.1", "Parameter_1"]],
    ["b,a", ["a", "b"]],
    ["9,17", ["17", "9"]],
  ]) {
    await using model = await open(edited("alias-names", "17,pixel_values", names));
    assert.deepEqual(namesOf(model.inputs), [wanted]);
    for (const name of wanted) assertTensor(model.runSync({ [name]: [-1, 2, 3] }).logits, [1, 3], [0, 2, 3]);
  }
});

test("an ONNX model's ports have the file's names first", async () => {
  await using model = await open(caseFile("onnx-names", "model.onnx"));
  assert.deepEqual(namesOf(model.inputs), [["x", "a"]]);
  assert.deepEqual(namesOf(model.outputs), [["x"], ["a", "a_1"], ["z"], ["b", "b_3"], ["same"]]);
});

test("an output that is a large input is a copy, even if its twin is not asked for", async () => {
  const x = Tensor.from(ramp(30_000), [10_000, 3]);
  await using model = await open(caseFile("shared-outputs-open"));
  const { name } = model.outputs[4];
  const results = model.runSync([x], { outputs: [name] });
  x.data.fill(0);
  assertTensor(results[name], x.shape, ramp(30_000));

  await using fixed = await open(caseFile("shared-outputs-fixed"));
  const second = fixed.outputs[3].name;
  assertTensor(fixed.runSync([ramp(6, 1)], { outputs: [second] })[second], [2, 3], [-1, -2, -3, -4, -5, -6]);
});

test("a failed run is an error on one thread too, and a good one follows it", async () => {
  for (const config of [{ threads: 1 }, { threads: 1, openvino: { properties: { NUM_STREAMS: 1 } } }]) {
    await using model = await open(caseFile("wrong-shapes"), config);
    for (const _ of [1, 2]) {
      assert.throws(() => model.runSync([zeros(1, 2, 4, 4), zeros(1, 2, 2, 2)]), invalid("channel"));
      assertTensor(Object.values(model.runSync([zeros(1, 3, 3, 3), zeros(1, 2, 1, 1)]))[0], [1, 2, 1, 1], [0, 0]);
    }
    assert.throws(() => model.runSync([zeros(5, 3, 3, 3), zeros(5, 2, 1, 1)]), invalid('"y"', "at most 4", "got 5"));
  }
});

test("a dimension keeps its bounds when another is resized", async () => {
  for (const bounds of ["2..4", "2.."]) {
    await using model = await open(edited("shared-outputs-open", '"?,3"', `"${bounds},3"`));
    model.resizeInput(0, [2, 1]);
    assert.deepEqual(model.runSync([zeros(4, 1)]).x.shape, [4, 1]);
    assert.throws(() => model.runSync([zeros(1, 1)]), invalid("at least 2"));
  }
});

test("a scalar stays one when another input is resized", async () => {
  const ports = { inputs: { x: float(2), k: float() }, outputs: { y: float(2), minus: float() } };
  await using model = await open(
    writeModel({ ...ports, nodes: [node("Mul", ["x", "k"], ["y"]), node("Neg", ["k"], ["minus"])] }),
  );
  model.resizeInput("x", [3]);
  const { y, minus } = model.runSync({ x: [1, 2, 3], k: Tensor.from([2], []) });
  assertTensor(y, [3], [2, 4, 6]);
  assertTensor(minus, [], [-2]);
});

test("state is fresh after an aborted run and a reset", async () => {
  await using model = await open(caseFile("state-kinds"));
  const x = Tensor.from([1, 2], [1, 2]);
  const answer = () => Object.values(model.runSync([x])).map(({ data }) => [...data]);
  const first = answer();
  assert.notDeepEqual(answer(), first);
  const stopped = new AbortController();
  const run = model.run([zeros(2_000_000, 2)], { signal: stopped.signal });
  stopped.abort();
  await assert.rejects(run);
  await model.resetState();
  assert.deepEqual(answer(), first);
});

test("a run with open shapes can be stopped, and leaves none of its sizes to the next", async () => {
  const squares = Array.from({ length: 100 }, (_, at) => node("MatMul", [at ? `t${at - 1}` : "x", "x"], [`t${at}`]));
  const source = writeModel({ inputs: { x: float("n", "n") }, outputs: { t99: float("n", "n") }, nodes: squares });
  await using model = await open(source, { threads: 1 });
  const swap = Tensor.from([0, 1, 1, 0], [2, 2]);
  assertTensor((await model.run([swap])).t99, [2, 2], swap.data);
  await assert.rejects(model.run([zeros(1000, 1000)], { timeout: 100 }), tenonError("TIMEOUT"));
  assertTensor((await model.run([swap])).t99, [2, 2], swap.data);
});

test("a quantised TFLite model has the file's scales, from disk and from memory", async () => {
  const [row, path] = [ROWS["openvino, TFLite"], fixture("branches/model.int8.tflite")];
  for (const source of [path, readFileSync(path)]) {
    await using model = await openBranches(row, source);
    for (const port of [...model.inputs, ...model.outputs]) assert.ok(port.quantization.scale > 0, port.name);
    const total = model.runSync(feedsFor(row)).probs.data.reduce((sum, value) => sum + value);
    assert.ok(Math.abs(total - 1) < 0.03, `the probabilities add up to ${total}`);
  }
});

test("a TFLite model in memory leaves nothing in the temporary folder", async () => {
  const TMPDIR = folderWith({ "model.lite": readFileSync(fixture("branches/model.tflite")) });
  const info = (env) =>
    runScript("src/cli/main.ts", ["info", join(TMPDIR, "model.lite"), "--backend", "openvino"], { env });
  assert.match((await info({ TMPDIR })).stdout, /features/);
  assert.deepEqual(
    readdirSync(TMPDIR).filter((name) => name.startsWith("tenon-")),
    [],
  );
});

for (const name of ["openvino", "openvino, TFLite", "openvino, Paddle"])
  test(`${name}: a loaded model does not depend on its files, even to compile again`, async () => {
    const row = ROWS[name];
    const folder = folderWith(Object.fromEntries(row.files.map((file) => [basename(file), readFileSync(file)])));
    const cacheFolder = folderWith();
    const load = () => openBranches(row, join(folder, basename(row.files[0])), { openvino: { cacheFolder } });
    await (await load()).close();
    await using model = await load();
    for (const place of [folder, cacheFolder])
      for (const file of readdirSync(place)) if (!file.startsWith(".")) writeFileSync(join(place, file), "");
    assertAnswers(row, model, model.runSync(feedsFor(row)));
    const batch = (size) =>
      model.inputs.map(({ index, shape }) => {
        model.resizeInput(index, shape.with(0, size));
        return zeros(...shape.with(0, size));
      });
    await model.run(batch(2));
    batch(1);
    assertAnswers(row, model, model.runSync(feedsFor(row)));
  });

test("an ONNX model does not depend on its external data, which must be whole", async () => {
  const weights = ramp(50_000);
  const folder = folderWith({ "model.onnx": addWeights(weights, "w.bin"), "w.bin": new Uint8Array(weights.buffer) });
  await using model = await open(join(folder, "model.onnx"));
  writeFileSync(join(folder, "w.bin"), new Uint8Array(8));
  assertTensor(model.runSync([zeros(50_000)]).y, [50_000], weights);
  model.resizeInput("x", [1]);
  assertTensor(model.runSync([zeros(1)]).y, [50_000], weights);
  await assert.rejects(open(join(folder, "model.onnx")), tenonError("INVALID_MODEL", "w.bin"));
});

test("what OpenVINO lacks is named, in each format", async () => {
  const swapped = (name, from, to) => Buffer.from(readFileSync(fixture(name), "latin1").replaceAll(from, to), "latin1");
  const custom = writeModel({ inputs: { x: float(2) }, outputs: { y: float(2) }, nodes: [node("Warp", ["x"], ["y"])] });
  for (const [source, ...parts] of [
    [edited("alias-names", '"ReLU"', '"Warp"'), "lacks the operator Warp"],
    [edited("alias-names", '"ReLU" version="opset1"', '"Warp" version="extension"'), "lacks the operator Warp"],
    [custom, "lacks the operator Warp"],
    [
      [
        swapped("branches/model.pdmodel", "\x07softmax", "\x07warping"),
        readFileSync(fixture("branches/model.pdiparams")),
      ],
      "lacks the operator warping",
    ],
    [fixture("cases/tflite-fused-lstm/model.tflite"), "TFLite's variables"],
    [edited("alias-names", 'version="11"', 'version="7"'), "version 7 of the IR"],
    [edited("narrow-types", 'element_type="i4"', 'element_type="u1"'), '"nibbles"', "element type u1"],
  ])
    await assert.rejects(open(source), tenonError("UNSUPPORTED", ...parts));
});

test("a model that cannot be compiled is still described", async () => {
  const [path, config] = [caseFile("state-reset"), { openvino: { properties: { NO_SUCH: 1 } } }];
  await assert.rejects(open(path, config), tenonError("UNSUPPORTED", "NO_SUCH"));
  const [{ inputs, stateful }] = await describeUncompiled(path, config);
  assert.deepEqual([inputs[0].name, inputs[0].shape, stateful], ["x", [1, 3], true]);
});

test("the last of many properties reaches OpenVINO", async () => {
  const properties = Object.fromEntries(Array.from({ length: 50 }, (_, index) => [`NO_SUCH_${99 - index}`, 1]));
  // It complains of the first in alphabetical order.
  await assert.rejects(open(negate(2), { openvino: { properties } }), tenonError("UNSUPPORTED", "NO_SUCH_50"));
});

testWith(
  ["openvino"],
  "OpenVINO keeps a Paddle model's names and order, takes its options and recompiles for a new fixed shape",
  async () => {
    const { inputs, outputs } = await assertRuns(ROWS["openvino, Paddle"]);
    assert.deepEqual(
      [...inputs, ...outputs].map(({ name }) => name),
      ["image", "skip", "features", "probs"],
    );
    const row = ROWS.openvino;
    const cacheFolder = folderWith();
    await assertRuns(row, undefined, {
      openvino: { device: "CPU", performance: "latency", cacheFolder, properties: { NUM_STREAMS: 1 } },
    });
    assert.notDeepEqual(readdirSync(cacheFolder), []);
    await assert.rejects(
      openBranches(row, undefined, { openvino: { properties: { NO_SUCH: 1 } } }),
      tenonError("UNSUPPORTED", "NO_SUCH"),
    );
    await assert.rejects(
      openBranches(row, undefined, { openvino: { device: "TPU" } }),
      tenonError("UNSUPPORTED", '"TPU"', '"CPU"'),
    );

    await using model = await openBranches(row);
    const zeros = (...shapes) =>
      shapes.map((shape, index) => model.resizeInput(index, shape) ?? Tensor.alloc("float32", shape));
    assert.throws(() => model.runSync(zeros([1, 3, 40, 40], [1, 6, 7, 9])), invalid(/shapes/i));
    for (const batch of [1, 3])
      assert.deepEqual(model.runSync(zeros([batch, 3, 13, 17], [batch, 6, 7, 9])).features.shape, [batch, 5, 7, 9]);
  },
);

testWith(["openvino"], "OpenVINO is not left to look for a model's external data in the working directory", () =>
  assert.rejects(
    Interpreter.open(addWeights(ramp(300), "w.bin"), { backend: "openvino" }),
    tenonError("INVALID_MODEL", '"w.bin"', "by its path"),
  ),
);
