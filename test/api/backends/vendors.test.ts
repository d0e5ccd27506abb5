// What is particular to Paddle, MindSpore, OpenVINO and TNN, and a real network on five backends.
import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { cleanProto } from "../../../src/api/backends/tnn/descriptor.ts";
import { bridgeMindSpore } from "../../../src/api/install/wrappers.ts";
import { platformName } from "../../../src/base/places.ts";
import { runTask } from "../../../src/base/task.ts";
import { Interpreter, Tensor } from "../../../src/mod.ts";
import { ROWS } from "../../conformance/rows.ts";
import { assets, testWith } from "../../support/assets.ts";
import { assertRuns, openBranches } from "../../support/branches.ts";
import { assertNear, assertTensor, invalid, tenonError } from "../../support/expect.ts";
import { addWeights, fixture, ramp } from "../../support/models.ts";
import { folderWith, runScript } from "../../support/process.ts";

for (const [backend, model] of Object.entries({
  onnx: "resnet",
  tflite: "resnetTflite",
  ncnn: "resnetNcnn",
  mnn: "resnetMnn",
  openvino: "resnet",
})) {
  testWith([backend, model, "labels"], `the classifier gives ResNet-18's published scores on ${backend}`, async () => {
    const { stdout, stderr } = await runScript("examples/classify.ts", [
      "--model",
      assets[model],
      "--backend",
      backend,
    ]);
    const best = [...stdout.matchAll(/^ {2}(\d\.\d+) .*\((\d+)\)$/gm)].slice(0, 3);
    assert.deepEqual(
      best.map(([, , index]) => index),
      ["834", "652", "465"],
      stderr,
    );
    assertNear(
      best.map(([, score]) => Number(score)),
      [0.3435, 0.2336, 0.0785],
      3e-4,
    );
    assert.ok(stdout.includes(` with ${backend} `));
  });
}

testWith(
  ["paddle"],
  "Paddle takes its options, its oldest file names and Paddle 3's format, and survives its own exceptions",
  async () => {
    const row = ROWS.paddle;
    await assertRuns(row, undefined, { paddle: { optimize: false, oneDnn: false } });
    await assert.rejects(
      openBranches(row, undefined, { paddle: { gpuIndex: 0 } }),
      tenonError("UNSUPPORTED", "off a GPU"),
    );
    const [__model__, __params__] = row.files.map((file) => readFileSync(file));
    await assertRuns(row, join(folderWith({ __model__, __params__ }), "__model__"));
    await using newest = await Interpreter.open(fixture("fork/inference.json"));
    assertTensor(newest.runSync([Tensor.from([-1, 3], [1, 1, 1, 2])]).fetch_name_1, [1, 1, 1, 2], [-2, 6]);

    await using model = await openBranches(row);
    const skip = Tensor.alloc("float32", [1, 6, 7, 9]);
    model.resizeInput("image", [1, 3, 40, 40]);
    assert.throws(
      () => model.runSync([Tensor.alloc("float32", [1, 3, 40, 40]), skip]),
      invalid(/Broadcast|dimension/i),
    );
    model.resizeInput("image", [1, 3, 13, 17]);
    assert.deepEqual(model.runSync([Tensor.alloc("float32", [1, 3, 13, 17]), skip]).probs.shape, [1, 10]);
  },
);

testWith(
  ["paddle-lite"],
  "Paddle Lite is never given what would abort it: another CPU's file, an unknown operator or a wrong shape",
  async () => {
    const row = ROWS["paddle-lite"];
    await assert.rejects(
      Interpreter.open(fixture("fork/arm.nb")),
      tenonError("UNSUPPORTED", "converted for Arm", "--valid_targets=x86"),
    );
    await assert.rejects(
      openBranches(row, undefined, { "paddle-lite": { powerMode: "low" } }),
      tenonError("UNSUPPORTED", "off an Arm CPU"),
    );
    const renamed = Buffer.from(readFileSync(row.files[0], "latin1").replaceAll("softmax\0", "softmix\0"), "latin1");
    await assert.rejects(Interpreter.open(renamed), tenonError("UNSUPPORTED", '"softmix"'));
    await using model = await openBranches(row, undefined, { "paddle-lite": { powerMode: "unbound" } });
    model.resizeInput("image", [1, 3, 40, 40]);
    const feeds = [Tensor.alloc("float32", [1, 3, 40, 40]), Tensor.alloc("float32", [1, 6, 7, 9])];
    assert.throws(() => model.runSync(feeds), invalid("[1, 6, 7, 9]"));
  },
);

testWith(["mindspore"], "MindSpore runs under OpenHarmony's prefix too", async () => {
  const installed = dirname((await assertRuns(ROWS.mindspore)).placement.library);
  const folder = join(folderWith(), "lib");
  mkdirSync(folder);
  for (const name of readdirSync(installed))
    if (name !== "libmindspore-lite.so") symlinkSync(join(installed, name), join(folder, name));
  await runTask(bridgeMindSpore({ platform: platformName(), folder, announce() {} }, "harmony", "OH_AI_"));
  assert.equal(
    (await assertRuns(ROWS.mindspore, undefined, { libraryPath: folder, mindspore: { affinity: "none" } })).placement
      .version,
    "harmony",
  );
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

test("a .tnnproto file is the same however it was saved, and what would crash TNN is refused", () => {
  const text = readFileSync(fixture("branches/model.tnnproto"), "utf8");
  assert.equal(cleanProto(text.replaceAll("\n", "  \r\n\r\n")), text);
  const faults = [
    ['"features probs ,"', '"features scores ,"', 'no layer makes its output "scores"'],
    ["Softmax n10 1 1 t9 probs 1", "Softmax n10 1 1 t9", "is not whole"],
    ['"11 ,"', '"12 ,"', "truncated"],
  ];
  for (const [before, after, cause] of faults)
    assert.throws(() => cleanProto(text.replace(before, after)), tenonError("INVALID_MODEL", cause));
});

testWith(["tnn"], "TNN is never given other channels than its weights have", async () => {
  await using model = await openBranches(ROWS.tnn);
  model.resizeInput("image", [1, 17, 13, 17]);
  const feeds = [Tensor.alloc("float32", [1, 17, 13, 17]), Tensor.alloc("float32", [1, 6, 7, 9])];
  assert.throws(() => model.runSync(feeds), invalid('"image" must have 3 channels'));
});

testWith(["mnn"], "the command resizes an input that the file fixes", async () => {
  const shapes = ["--shape", "image=2,3,13,17", "--shape", "skip=2,6,7,9"];
  const { stdout } = await runScript("src/cli/main.ts", [
    "bench",
    ROWS["MNN's wheel"].files[0],
    ...shapes,
    "--runs",
    "1",
    "--json",
  ]);
  assert.deepEqual(JSON.parse(stdout).inputs[0].shape, [2, 3, 13, 17]);
});

testWith(["openvino"], "OpenVINO is not left to look for a model's external data in the working directory", () =>
  assert.rejects(
    Interpreter.open(addWeights(ramp(300), "w.bin"), { backend: "openvino" }),
    tenonError("INVALID_MODEL", '"w.bin"', "by its path"),
  ),
);
