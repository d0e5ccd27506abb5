// What is done while allocations fail. Each group has a process of its own, and between them they reach every
// allocation in the shim.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { checkStatus, cString, shim } from "../../src/ffi/shim.ts";
import { Aipp, Interpreter, ModelManager, Tensor } from "../../src/mod.ts";
import { InferenceSession } from "../../src/onnxruntime.ts";
import { echo } from "../api/backends/ascend/models.ts";
import { card } from "../api/backends/ascend/rows.ts";
import { nnrtDouble } from "../api/backends/nnrt/rows.ts";
import { assertExpected, CASES, feedsOf as feedsOfStep } from "../conformance/cases.ts";
import { configOf, inThisProcess, needsOf, ROWS } from "../conformance/rows.ts";
import { assertAnswer, assertAnswers, feedsFor, inNchw, nameIn, openBranches } from "../support/branches.ts";
import { compileLibrary } from "../support/compiler.ts";
import { assertTensor } from "../support/expect.ts";
import { noise } from "../support/kernels.ts";
import {
  addWeights,
  fixture,
  float,
  identity,
  negate,
  node,
  ramp,
  withUnusedWeight,
  writeModel,
} from "../support/models.ts";
import { assertSameResults, feedsOf, nnrt, openOn } from "../support/nnrt-delegate.ts";
import { folderWith } from "../support/process.ts";
import { REMOTE, startService } from "../support/remote.ts";
import { countOf, Net } from "../support/tflite-net.ts";

/** With a timeout, no run is done on this thread. */
const AS_JOB = { timeout: 600_000 };

const bothWays = (feeds, check, options) => [
  (model) => check(model.runSync(feeds, options), model),
  async (model) => check(await model.run(feeds, { ...options, ...AS_JOB }), model),
];

function branches(row, source) {
  const feeds = feedsFor(row);
  const probs = nameIn(row, "probs");
  const alone = (model) => assertAnswer(row, model, "probs", model.runSync(feeds, { outputs: [probs] })[probs]);
  async function invoke(model) {
    for (const [name, feed] of Object.entries(feeds)) model.setInput(name, feed);
    await model.invoke(AS_JOB);
    assertAnswer(row, model, "features", model.getOutput(nameIn(row, "features")));
  }
  return {
    open: () => openBranches(row, source),
    uses: [...bothWays(feeds, (results, model) => assertAnswers(row, model, results)), invoke, alone],
  };
}

/** From bytes, with a resize before each run. */
function fork(row) {
  const shapes = row.fixedShape
    ? [row.fixedShape]
    : (row.shapes?.slice(0, 2) ?? [
        [1, 3, 5, 5],
        [1, 4, 40, 40],
      ]);
  const runAt = (shape, at) => async (model) => {
    const [n, c, h, w] = shape;
    model.resizeInput("x", model.inputs[0].layout === "NHWC" ? [n, h, w, c] : shape);
    const x = Tensor.from(
      ramp(countOf(shape)).map((value) => value % 64),
      shape,
      { layout: "NCHW" },
    );
    const { twice } = at ? await model.run({ x }, AS_JOB) : model.runSync({ x });
    assertTensor(
      inNchw(twice),
      shape,
      x.data.map((value) => 2 * value),
    );
  };
  const source =
    typeof row.fork === "string" && !/\.(param|xml|pdmodel)$/.test(row.fork) ? readFileSync(row.fork) : row.fork;
  return { open: () => Interpreter.openSync(source, configOf(row)), uses: shapes.map(runAt) };
}

function twoInstances(row) {
  const feeds = feedsFor(row);
  return {
    open: () => ModelManager.open([{ name: "m", path: row.files[0], instances: 2 }], configOf(row)),
    uses: [async (manager) => assertAnswers(row, manager.describe("m"), await manager.process("m", feeds))],
  };
}

function* ofRow(row) {
  yield branches(row);
  if (row.fork) yield fork(row);
  if (row.sharesWeights) yield twoInstances(row);
}

function* packedValues(config) {
  const words = ["a", "", "long ".repeat(5000)];
  yield {
    open: () => Interpreter.open(identity({ dtype: "string", shape: ["n"] }), config),
    uses: bothWays([Tensor.from(words, [3])], ({ y }) => assertTensor(y, [3], words)),
  };
  const items = [ramp(3), ramp(500)].map((values) => Tensor.from(values, [values.length]));
  const plain = (tensors) => tensors.map(({ data }) => [...data]);
  yield {
    open: () => Interpreter.open(identity({ sequence: { dtype: "float32" } }), config),
    uses: bothWays([items], ({ y }) => assert.deepEqual(plain(y), plain(items))),
  };
}

/** The second output is an input, so that the core keeps it where ONNX Runtime hands over the first. */
function* fedBack() {
  const nodes = [node("Add", ["sum", "last"], ["next"]), node("Neg", ["x"], ["y"])];
  const any = float("n");
  const file = writeModel({ inputs: { sum: any, last: any, x: any }, outputs: { next: any, x: any, y: any }, nodes });
  async function runThrice(model) {
    await model.resetState();
    for (const x of [1, 2, 3]) await model.run([[x]], AS_JOB);
    assertTensor(await model.getState("sum"), [1], [3]);
  }
  yield { open: () => Interpreter.open(file, { state: { sum: "next", last: "x" } }), uses: [runThrice] };
}

function* frames() {
  const [frame, shape] = [noise(64 * 72, 1), [1, 3, 13, 17]];
  const uses = [[], ["antialias"], ["bilinear", { angle: 1 }], ["bicubic", { angle: 1 }]].flatMap(([filter, crop]) => {
    const resize = { width: 17, height: 13, filter };
    const aipp = new Aipp({ format: "NV12", width: 64, height: 48, csc: { to: "RGB" }, crop, resize, mean: 128 });
    const { data } = aipp.apply(frame);
    return [
      () => assertTensor(aipp.apply(frame), shape, data),
      ...bothWays([frame], ({ y }) => assertTensor(y, shape, data), { aipp }),
    ];
  });
  yield { open: () => Interpreter.open(identity(float(...shape))), uses };
}

function* logs() {
  yield {
    open: () =>
      InferenceSession.create(withUnusedWeight("spare"), { logId: "mine" }).then((session) => ({
        close: () => session.release(),
      })),
    uses: [],
  };
}

/** `config` must give what the CPU does, at each size. */
async function sameAsCpu(library, net, output, config, sizes) {
  const bytes = net.write(output);
  await using plain = await openOn(library, bytes);
  const uses = sizes.map((size) => {
    const feeds = feedsOf(net, size);
    const wanted = plain.runSync(feeds, { native: true });
    return (model) => assertSameResults([output], model.runSync(feeds, { native: true }), wanted);
  });
  return { open: () => openOn(library, bytes, config), uses };
}

async function* delegated(library) {
  for (const dtype of ["float32", "int8"]) {
    const net = new Net(dtype);
    const convolved = net.convolution(net.input([-1, 4, 4, 3]), { size: [3, 3], channels: 2 });
    const pooled = net.mean(net.convolution(convolved, { size: [3, 3], multiplier: 2 }), [1], true);
    const output = net.dense(net.flatten(pooled, 16), { channels: 3, hasBias: false });
    const options = dtype === "int8" ? { cacheFolder: folderWith(), cacheToken: "m" } : { dynamicDimensions: true };
    yield await sameAsCpu(library, net, output, { delegates: [nnrt(options)] }, [1, 3]);
  }
}

function* recompiling() {
  const x = Tensor.from([1, 2, 3], [3]);
  function runResized(model) {
    model.resizeInput("x", x.shape);
    assertTensor(model.runSync([x]).y, x.shape, [-1, -2, -3]);
  }
  yield { open: () => Interpreter.open(negate(2), { backend: "openvino" }), uses: [runResized] };
  yield {
    open: () => Interpreter.open(readFileSync(fixture("branches/model.tflite")), { backend: "openvino" }),
    uses: [],
  };
}

/** A conformance case's steps, but for those that it refuses. */
function* ofCases(...names) {
  for (const testCase of CASES.filter(({ name }) => names.includes(name))) {
    const uses = testCase.steps
      .filter(({ refused }) => !refused)
      .map((step) => async (model) => {
        await model.resetState();
        const results = model.runSync(feedsOfStep(step));
        if (!testCase.stateful) assertExpected(step, model, results, testCase.tolerance);
      });
    yield { open: () => Interpreter.open(testCase.path, { backend: testCase.backend, ...testCase.config }), uses };
  }
}

function* externalData() {
  const folder = folderWith({ "m.onnx": addWeights(ramp(4), "w.bin"), "w.bin": ramp(4) });
  yield { open: () => Interpreter.open(join(folder, "m.onnx")), uses: [] };
}

/** Only a MindIR model with such a folder beside it is loaded by its path. */
function* splitMindIr() {
  const row = ROWS["mindspore, MindIR"];
  const folder = folderWith({ "m.mindir": readFileSync(row.files[0]), "m_variables/data_0": "" });
  yield { open: () => openBranches(row, join(folder, "m.mindir")), uses: [] };
}

function* environment() {
  let count = 0;
  const set = () => checkStatus(shim().tenon_set_environment(cString("TENON_TEST_COUNT"), cString(String(++count))));
  yield { open: () => ({ close() {} }), uses: [set, set] };
}

function* ascendModels() {
  const x = Tensor.from(ramp(2), [2]);
  const open = (source, config) => () => Interpreter.open(source, { libraryPath: card(), ...config });
  yield {
    open: open(echo({ shape: [-1] }, { dims: [[1], [2]] })),
    uses: bothWays([x], ({ y }) => assertTensor(y, [2], x.data)),
  };
  const shape = [1, 3, 2, 2];
  yield {
    open: open(echo({ shape, aipp: { inputFormat: "RGB888_U8" } })),
    uses: bothWays([new Uint8Array(12).fill(7)], ({ y }) => assertTensor(y, shape, Array(12).fill(7))),
  };
}

/** The backend is a double, since a vendor's library would be loaded again for each failure. */
async function* served(config) {
  const { double } = await import("../support/double.ts");
  const [source, own] = double();
  const x = Tensor.from(ramp(9000), [9000]);
  yield {
    open: () => Interpreter.open(source, { ...own, ...config }),
    uses: bothWays([x], ({ y }) => assertTensor(y, [9000], x.data)),
  };
}

/** Another format, type or build of the library, which reaches no line that the first does not. Only for long runs. */
const isVariant = (row) => !("fork" in row) || (row.library && row.library !== "classicTflite") || row.steps;

const rowGroup = (row) => ({
  needs: needsOf(row),
  isVariant: isVariant(row),
  double: row.double,
  scenarios: () => ofRow(inThisProcess(row)),
});

export const GROUPS = {
  ...Object.fromEntries(Object.entries(ROWS).map(([name, row]) => [name, rowGroup(row)])),
  "strings and sequences": { needs: ["onnx"], scenarios: packedValues },
  frames: { needs: ["onnx"], scenarios: frames },
  state: { needs: ["onnx"], scenarios: fedBack },
  logs: { needs: ["onnx"], scenarios: logs },
  "kinds of TFLite model": {
    needs: ["tflite"],
    scenarios: () => ofCases("tflite-strings", "tflite-resource-variables", "tflite-per-channel", "tflite-empty-input"),
  },
  "the NNRt delegate in LiteRT": {
    needs: ["tflite", "onnx"],
    double: nnrtDouble,
    scenarios: () => delegated("tflite"),
  },
  "the NNRt delegate in classic TFLite": {
    needs: ["classicTflite", "onnx"],
    isVariant: true,
    double: nnrtDouble,
    scenarios: () => delegated("classicTflite"),
  },
  "QNN's clocks": {
    needs: ["qnn"],
    scenarios: () => [branches({ ...ROWS["QNN's HTP emulator"], config: { qnn: { performanceMode: "balanced" } } })],
  },
  "QNN's scales for each channel": {
    needs: ["qnn"],
    scenarios() {
      const library = compileLibrary(join(import.meta.dirname, "../api/backends/qnn/model.c"), "-DPER_AXIS");
      return [{ open: () => Interpreter.open(library, { qnn: { allowNativeCode: true } }), uses: [] }];
    },
  },
  "Ascend's gears and AIPP": { needs: ["onnx"], double: card, scenarios: ascendModels },
  "OpenVINO's resizing": { needs: ["openvino"], scenarios: recompiling },
  "OpenVINO's strings and state": {
    needs: ["openvino"],
    scenarios: () => ofCases("openvino-strings", "openvino-state-kinds", "openvino-tflite-per-channel"),
  },
  "MindSpore's files on disk": { needs: ["mindspore"], scenarios: splitMindIr },
  "external data": { needs: ["onnx"], scenarios: externalData },
  "the environment": { needs: [], scenarios: environment },
  "a private service": { needs: [], scenarios: () => served(REMOTE) },
  "a shared service": {
    needs: [],
    async *scenarios() {
      await using service = await startService();
      yield* served(service.config);
    },
  },
};
