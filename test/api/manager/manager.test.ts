// Opening a manager, and what it tells of its models.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { shim } from "../../../src/ffi/shim.ts";
import { Aipp, Model, ModelManager, Tensor } from "../../../src/mod.ts";
import { double } from "../../support/double.ts";
import { assertTensor, invalid, tenonError } from "../../support/expect.ts";
import { recorded } from "../../support/log.ts";
import { answerOf, ids, lookUp, openOne, until } from "../../support/managers.ts";
import { addWeights, fixture, float, identity, negate, node, ramp, unary, writeModel } from "../../support/models.ts";
import { folderWith } from "../../support/process.ts";
import { test, testWith } from "../../support/test.ts";

test("models from paths, bytes, second files and Models are served by name", async () => {
  const weights = ramp(3, 10);
  const folder = folderWith({ "a.onnx": lookUp(100), "b.onnx": addWeights(weights, "w.bin"), "other.bin": weights });
  const bytes = lookUp(200);
  await using manager = await ModelManager.open([
    { name: "by_path.1", path: join(folder, "a.onnx"), version: "2.1", device: "CPU", type: 0, frequency: "low" },
    { name: "by-bytes", data: bytes, size: bytes.length, framework: "offline" },
    { name: "第二", path: join(folder, "b.onnx"), subPath: [join(folder, "other.bin")] },
    { name: "declared", path: new Model(lookUp(300), { inputs: { ids: { shape: [2] } } }) },
  ]);
  assert.deepEqual(manager.names, ["by_path.1", "by-bytes", "第二", "declared"]);
  assert.deepEqual(await answerOf(manager.process("by_path.1", ids(1, 2))), [101, 102]);
  assert.deepEqual(await answerOf(manager.processSync("by-bytes", [Int32Array.of(3, 4, 5)])), [203, 204, 205]);
  assert.deepEqual(await answerOf(manager.process([[1, 1, 1]], { context: { model_name: "第二" } })), [11, 12, 13]);
  await assert.rejects(manager.process("declared", ids(1)), invalid("must have the shape [2]"));
  const { version, placement, inputs, loaded } = manager.describe("by_path.1");
  assert.deepEqual([version, placement.accelerator, inputs[0].name, loaded], ["2.1", "cpu", "ids", true]);
  await assert.rejects(manager.process("nothing", []), invalid('no model "nothing"', '"by-bytes"'));
  await assert.rejects(manager.process(ids(1)), invalid("Name the model"));
  await assert.rejects(manager.process("declared", ids(1, 2), { priorty: 1 }), invalid('no option "priorty"'));
  await assert.rejects(manager.process("declared", ids(1, 2), { priority: Number.NaN }), invalid("priority"));
});

test("a bad description is refused by name", async () => {
  const data = lookUp();
  const cases = [
    [{ device: "IPU" }, tenonError("UNSUPPORTED", '"m"', "IPU")],
    [{ device: "mlu" }, tenonError("UNSUPPORTED", "MLU")],
    [{ framework: "caffe" }, tenonError("UNSUPPORTED", "caffe")],
    [{ framework: "TensorFlow" }, tenonError("UNSUPPORTED", "tensorflow")],
    [{ device: "npu" }, tenonError("UNSUPPORTED", '"m"', "npu")],
    [{ type: 1 }, tenonError("UNSUPPORTED", "type")],
    [{ device: "cpu", accelerator: "gpu" }, invalid("device", "accelerator")],
    [{ name: "a b" }, invalid("models[0].name", "letters")],
    [{ name: undefined }, invalid("name is missing")],
    [{ path: "m.onnx" }, invalid("not both")],
    [{ data: undefined }, invalid("needs a path or data")],
    [{ data: "m.onnx" }, invalid("data must be bytes")],
    [{ size: 3 }, invalid("size is 3")],
    [{ instance: 2 }, invalid('no option "instance"')],
    [{ instances: 0 }, invalid("instances")],
    [{ batching: {} }, invalid("maxBatch is missing")],
    [{ threads: -1 }, invalid('"m"', "threads")],
    [{ inputs: [{ name: "ids", dtype: "int64" }] }, invalid("declared as int64")],
    [{ items: [{ name: "queue_limit", value: "many" }] }, invalid("queueLimit", '"many"')],
  ];
  for (const [options, check] of cases) await assert.rejects(openOne(data, options), check);
  await assert.rejects(
    ModelManager.open([
      { name: "m", data },
      { name: "m", data },
    ]),
    invalid("Two models"),
  );
  await assert.rejects(ModelManager.open({ name: "m", data }), invalid("must be an array"));
  await assert.rejects(ModelManager.open([], { thread: 1 }), invalid('no option "thread"'));
});

test("options come from the description, its items, the manager's config and its items, in that order", async () => {
  const item = (instances) => [
    { name: "instances", value: instances },
    { name: "label_path", value: "ignored" },
  ];
  const instancesWith = async (options, config) => {
    await using manager = await openOne(lookUp(), options, config);
    return manager.describe().instances;
  };
  assert.equal(await instancesWith({}, { items: item("2") }), 2);
  assert.equal(await instancesWith({}, { items: item("2"), instances: 3 }), 3);
  assert.equal(await instancesWith({ items: item(4) }, { instances: 3 }), 4);
  assert.equal(await instancesWith({ items: item(4), instances: 1 }, { instances: 3 }), 1);
  const dimensions = { name: "dimensions", subItems: [{ name: "n", value: "7" }] };
  await using manager = await openOne(lookUp(), { items: [{ name: "onnx", subItems: [dimensions] }] });
  assert.deepEqual(manager.describe().inputs[0].shape, [7]);
});

test("a misspelt item is an error that suggests the right name, and any other unknown one is a warning", async () => {
  const slips = {
    queue_limt: "queue_limit",
    queueLimt: "queue_limit",
    QUEUE_LIMIT: "queue_limit",
    "max-idle-time": "max_idle_time",
    instnaces: "instances",
    thread: "threads",
    pascode: "passcode",
  };
  for (const [name, meant] of Object.entries(slips)) {
    const items = [{ name, value: 1 }];
    await assert.rejects(openOne(lookUp(), { items }), invalid(`"${name}"; did you mean "${meant}"?`));
    await assert.rejects(openOne(lookUp(), {}, { items }), invalid(`"${name}"; did you mean "${meant}"?`));
  }
  const items = ["batch_size", "mode", "queueLimit", "model_path2", "colour"].map((name) => ({ name, value: 1 }));
  const records = await recorded("warning", async () => (await openOne(lookUp(), { items })).close());
  assert.deepEqual(
    records.map(({ message }) => /no item "(\w+)"/.exec(message)[1]),
    ["model_path2", "colour"],
  );
});

test("if one model fails to load, none stays loaded", async () => {
  const sessions = shim().tenon_live_sessions();
  const good = { name: "good", data: lookUp(), instances: 2 };
  for (const bad of [{ data: lookUp().subarray(0, 50) }, { path: "/no/such.onnx" }])
    await assert.rejects(
      ModelManager.open([good, { name: "bad", ...bad }]),
      tenonError("INVALID_MODEL", 'Model "bad"'),
    );
  await until(() => shim().tenon_live_sessions() <= sessions);
});

test("models are added and removed while it serves", async () => {
  await using manager = await ModelManager.open([]);
  assert.equal(manager.isValid(), false);
  await assert.rejects(manager.load({ name: "m", data: new Uint8Array(9) }), tenonError("INVALID_MODEL"));
  await manager.load({ name: "m", data: lookUp(5) });
  await assert.rejects(manager.load({ name: "m", data: lookUp() }), invalid("already"));
  assert.deepEqual([manager.isValid(), await answerOf(manager.process(ids(1)))], [true, [6]]);
  await manager.unload("m");
  assert.deepEqual(manager.names, []);
});

test("created tensors are aligned, and fit process", async () => {
  await using manager = await ModelManager.open([
    { name: "open", data: negate("n", "length") },
    { name: "fixed", data: negate(2, 3) },
    { name: "unknown", data: unary("NonZero", float(4), { dtype: "int64", shape: [1, "count"] }) },
  ]);
  assert.deepEqual(
    manager.names.map((name) => manager.canPreallocateOutputs(name)),
    [true, true, false],
  );
  assert.throws(() => manager.createInputs("open"), invalid("[n, length]", "shapes"));
  assert.throws(() => manager.createInputs("fixed", { batch: 5 }), invalid("must have the shape"));
  assert.throws(() => manager.createOutputs("open"), invalid("give createOutputs the feeds"));
  assert.throws(() => manager.createOutputs("unknown"), tenonError("UNSUPPORTED", "only a run can tell"));
  for (const [name, options] of [["open", { shapes: { x: [2, 3] } }], ["fixed"]]) {
    const feeds = manager.createInputs(name, options);
    const into = manager.createOutputs(name, feeds);
    assert.deepEqual([feeds.x.address % 512n, into.y.address % 512n], [0n, 0n]);
    feeds.x.data.set(ramp(6, 1));
    assert.equal((await manager.process(name, feeds, { into })).y, into.y);
    assertTensor(into.y, [2, 3], [-1, -2, -3, -4, -5, -6]);
  }
});

test("dimensions are the document's", async () => {
  const data = writeModel({
    inputs: { data: float(1, 3, 4, 6) },
    outputs: { prob: float(1, 72), "split:1": { dtype: "int64", shape: [4] } },
    nodes: [node("Flatten", ["data"], ["prob"]), node("Shape", ["data"], ["split:1"])],
  });
  await using manager = await ModelManager.open([
    { name: "plain", data },
    { name: "batched", data: identity({ dtype: "float16", shape: ["n", 2, "h", 3, 5] }), batching: { maxBatch: 8 } },
  ]);
  assert.deepEqual(manager.getTensorDimensions("plain"), {
    inputs: [{ name: "data", tensorName: "data", n: 1, c: 3, h: 4, w: 6, dataType: 1, size: 288 }],
    outputs: [
      { name: "output_0_prob_0", tensorName: "prob", n: 1, c: 72, h: 1, w: 1, dataType: 1, size: 288 },
      { name: "output_1_split_1", tensorName: "split:1", n: 4, c: 1, h: 1, w: 1, dataType: 8, size: 32 },
    ],
  });
  const [{ n, c, h, w, dataType, size }] = manager.getTensorDimensions("batched").inputs;
  assert.deepEqual([n, c, h, w, dataType, size], [8, 2, -1, 15, 2, -1]);
});

test("under AIPP, an input's type is 3 and its size that of the frames, which createInputs makes", async () => {
  const frame = { width: 16, height: 8, resize: {} };
  const factors = { YUV400_U8: 1, YUV420SP_U8: 1.5, XRGB8888_U8: 4, RGB888_U8: 3 };
  for (const [format, factor] of Object.entries(factors)) {
    const channels = factor === 1 ? 1 : 3;
    await using manager = await openOne(identity(float(2, channels, 4, 6)), {
      aipp: { format, ...frame, ascendRules: true },
    });
    const size = 2 * 16 * 8 * factor;
    assert.deepEqual(manager.getTensorDimensions().inputs, [
      { name: "x", tensorName: "x", n: 2, c: channels, h: 4, w: 6, dataType: 3, size },
    ]);
    const feeds = manager.createInputs();
    assert.deepEqual([feeds.x.dtype, feeds.x.shape], ["uint8", [size]]);
    feeds.x.data.fill(9).fill(7, size / 2);
    const { y } = await manager.process(feeds, { into: manager.createOutputs() });
    assert.deepEqual([y.data[0], y.data.at(-1)], [9, 7]);
  }
});

test("dynamic AIPP comes with each request", async () => {
  await using manager = await openOne(identity(float(1, 1, 1, 2)), {
    aipp: new Aipp({ dynamic: true, maxFrameBytes: 4 }),
  });
  assert.equal(manager.getTensorDimensions().inputs[0].size, 4);
  const cropAt = (x) => new Aipp({ format: "GRAY", width: 4, height: 1, crop: { x, width: 2, height: 1 } });
  const frame = Uint8Array.of(1, 2, 3, 4);
  const answers = [0, 2].map((x) => answerOf(manager.process([frame], { aipp: cropAt(x) })));
  frame.fill(0);
  assert.deepEqual(await Promise.all(answers), [
    [1, 2],
    [3, 4],
  ]);
});

testWith(["tflite"], "a quantised model's tensors are float32 unless they are native", async () => {
  await using manager = await openOne(readFileSync(fixture("branches/model.int8.tflite")));
  for (const native of [false, true]) {
    const feeds = manager.createInputs("m", { native });
    const { probs } = await manager.process(feeds, { native, into: manager.createOutputs("m", feeds, { native }) });
    assert.deepEqual(
      [feeds.image.dtype, feeds.image.layout, probs.dtype],
      [native ? "int8" : "float32", "NHWC", feeds.image.dtype],
    );
  }
  const { c, h, w, dataType } = manager.getTensorDimensions().inputs.find(({ name }) => name === "image");
  assert.deepEqual([c, h, w, dataType], [3, 13, 17, 3]);
});

test("the listener hears of each request once, with its context and id, and so does the log", async () => {
  await using manager = await openOne(lookUp(), { queueLimit: 2 });
  const heard = [];
  manager.setListener({ onProcessDone: (done) => heard.push(done) });
  const context = { camera: "door\nbell" };
  const records = await recorded("info", async () => {
    manager.process(ids(1), { context, requestId: "first" });
    manager.process(ids(5000), { context, requestId: 2n ** 60n });
    manager.process(ids(3));
    manager.process(ids(4), { requestId: 44 });
    await until(() => heard.length === 4);
  });
  assert.deepEqual(
    heard.map(({ model, requestId, ok, outputs, error }) => [model, requestId, ok, outputs?.y.data[0] ?? error.code]),
    [
      ["m", 44, false, "QUEUE_FULL"],
      ["m", "first", true, 1],
      ["m", 2n ** 60n, false, "INVALID_ARGUMENT"],
      ["m", 1, true, 3],
    ],
  );
  assert.equal(heard[1].context, context);
  const about = (id) => records.find(({ request }) => request?.requestId === id);
  assert.match(about("first").message, /^Request "first" to "m" \(camera="door\\nbell"\) ran in/);
  assert.deepEqual(
    [about(2n ** 60n).level, about(2n ** 60n).request.context, about(44).level],
    ["error", context, "warning"],
  );

  manager.setListener({ onProcessDone: () => assert.fail("the listener's own fault") });
  const logged = await recorded("error", async (all) => {
    assert.deepEqual(await answerOf(manager.process(ids(7))), [7]);
    await until(() => all.length > 0);
  });
  assert.match(logged[0].message, /listener failed: the listener's own fault/);
  assert.throws(() => manager.setListener(() => {}), invalid("onProcessDone"));
  manager.setListener(null);
});

test("with the test double: close reports a failed clean-up, and retries it", async () => {
  const [data, config] = double({ failedDestroys: 1 });
  let manager = null;
  await recorded("error", async () => (manager = await openOne(data, config)));
  await assert.rejects(manager.close(), tenonError("BACKEND_FAILED", "close() again"));
  await assert.rejects(manager.process("m", [Tensor.alloc("float32", [1])]), tenonError("CLOSED"));
  await manager.close();
  assert.equal(manager.closed, true);
});

test("the only model's name can be left out before other arguments, or be undefined", async () => {
  await using manager = await openOne(lookUp(10));
  const feeds = manager.createInputs({ batch: 2 });
  const into = manager.createOutputs(feeds);
  await manager.waitForRoom({ timeout: 1000 });
  await manager.process(undefined, feeds, { into });
  assertTensor(into.y, [2], [10, 10]);
});

test("a listener hears even of a request that names no model that there is", async () => {
  const manager = await openOne(lookUp());
  const heard = [];
  manager.setListener({ onProcessDone: ({ model, requestId, error }) => heard.push([model, requestId, error.code]) });
  manager.process("m", ids(1), { context: 5, requestId: "a" });
  await manager.close();
  manager.process(ids(1), { requestId: "b" });
  await until(() => heard.length === 2);
  assert.deepEqual(heard, [
    ["m", "a", "INVALID_ARGUMENT"],
    ["", "b", "CLOSED"],
  ]);
});

test("setMaxIdleTime reaches a model that is still loading", async () => {
  await using manager = await ModelManager.open([]);
  const loading = manager.load({ name: "m", data: lookUp() });
  manager.setMaxIdleTime(1);
  await loading;
  await until(() => !manager.describe().loaded);
});
