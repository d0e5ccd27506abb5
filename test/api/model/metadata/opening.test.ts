// Metadata reaches a program by every way of opening a model, on the real backends.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { readDetails } from "../../../../src/api/protocol/details.ts";
import { encryptModel, getModelInfo, Interpreter } from "../../../../src/mod.ts";
import { element, KEYS, KEYS_AS_YAML, PETS, tfliteClassifier, withArchive } from "../../../support/metadata.ts";
import { fixture, float, forkFile, node, writeModel } from "../../../support/models.ts";
import { folderWith } from "../../../support/process.ts";
import { REMOTE, tenon } from "../../../support/remote.ts";
import { listenWith, openHandler } from "../../../support/servers.ts";
import { test, testWith } from "../../../support/test.ts";

const files = [
  ["labels.txt", "axisLabels"],
  ["curves.txt", "calibration"],
];
const DESCRIBED = {
  name: "Pets",
  inputs: [{ image: {}, mean: [1], std: [2] }],
  outputs: [{ files, calibration: [2, 0.5] }],
};
const TFLITE = withArchive(
  tfliteClassifier(DESCRIBED),
  { "labels.txt": PETS.join("\n"), "curves.txt": "1,2,3\n\n1,2,3,0.5" },
  { isDeflated: true },
);
const onnxWith = (keys) =>
  writeModel(
    { inputs: { x: float(1, 3, 1, 1) }, outputs: { y: float(1, 3) }, nodes: [node("Flatten", ["x"], ["y"])] },
    keys,
  );
const CONFIGS = {
  "config.json": JSON.stringify({ model_type: "vit", id2label: PETS }),
  "preprocessor_config.json": '{ "size": 1 }',
};

async function metadataOf(opening) {
  const model = await opening;
  await model.close();
  return model.metadata;
}

async function assertSameEveryWay(folder, name, wanted) {
  const [path, key] = [join(folder, name), "a key"];
  const { manager, handler } = await openHandler({ m: { path } });
  using server = await listenWith((request) => handler.fetch(request));
  const ways = {
    folder: () => metadataOf(Interpreter.open(folder)),
    blocking: () => metadataOf(Interpreter.openSync(path)),
    remote: () => metadataOf(Interpreter.open(path, process.platform === "linux" ? REMOTE : {})),
    info: async () => (await getModelInfo(path)).metadata,
    manager: () => manager.describe("m").metadata,
    server: () => metadataOf(Interpreter.connect(`${server.url}/v2/models/m`)),
    async encrypted() {
      const sealed = folderWith({ ...CONFIGS, [`${name}.enc`]: await encryptModel(path, { key }) });
      const { labels, image } = await metadataOf(Interpreter.open(join(sealed, `${name}.enc`), { key }));
      return { ...wanted, labels, image };
    },
  };
  try {
    for (const [way, read] of Object.entries(ways)) assert.deepEqual(await read(), wanted, way);
  } finally {
    await manager.close();
  }
}

testWith(["tflite"], "a TFLite model says the same by every way of opening it", async () => {
  const wanted = await metadataOf(Interpreter.open(TFLITE));
  assert.deepEqual([wanted.name, wanted.labels, wanted.scores.calibration.classes.length], ["Pets", PETS, 3]);
  const folder = folderWith({ "pets.tflite": TFLITE, ...CONFIGS });
  const { image } = await metadataOf(Interpreter.open(folder));
  assert.deepEqual(image, { ...wanted.image, width: 1, height: 1, fit: "stretch", filter: "antialias" });
  await assertSameEveryWay(folder, "pets.tflite", { ...wanted, image });
});

testWith(["onnx"], "the configs beside a model say the same by every way of opening it", async () => {
  const folder = folderWith({ "onnx/model.onnx": onnxWith({}), ...CONFIGS });
  const wanted = await metadataOf(Interpreter.open(join(folder, "onnx/model.onnx")));
  assert.deepEqual([wanted.labels, wanted.image.mean], [PETS, [127.5]]);
  await assertSameEveryWay(folder, "onnx/model.onnx", wanted);
});

testWith(["onnx", "tflite", "openvino"], "a file says the same whichever backend runs it", async () => {
  for (const bytes of [TFLITE, onnxWith({ ...KEYS, task: "classify", note: "é".repeat(5000) })]) {
    const wanted = await metadataOf(Interpreter.open(bytes));
    assert.deepEqual(wanted.labels, PETS);
    assert.deepEqual(await metadataOf(Interpreter.open(bytes, { backend: "openvino" })), wanted);
  }
});

testWith(["openvino"], "an IR's rt_info is read", async () => {
  const info = element("model_info", { labels: "a b", scale_values: 255 });
  const xml = readFileSync(forkFile("model.xml"), "utf8").replace(/<\/rt_info>\s*<\/net>/, `${info}$&`);
  const { labels, image } = await metadataOf(Interpreter.open([Buffer.from(xml), forkFile("model.bin")]));
  assert.deepEqual([labels, image.std], [["a", "b"], [255]]);
});

testWith(["ncnn"], "an export's folder has its metadata.yaml read", async () => {
  const parts = ["model.ncnn.param", "model.ncnn.bin"].map((name) => [name, readFileSync(fixture(`branches/${name}`))]);
  const folder = folderWith({ ...Object.fromEntries(parts), "metadata.yaml": KEYS_AS_YAML });
  const { labels, custom } = await metadataOf(Interpreter.open(folder));
  assert.deepEqual([labels, custom], [PETS, KEYS]);
});

testWith(["tflite"], "a model whose archive is cut short still runs", async () => {
  await using model = await Interpreter.open(TFLITE.subarray(0, -10));
  assert.match(model.metadata.problems[0], /"labels.txt" in the model's file: it is not packed with the model/);
  const { scores } = await model.run({ image: Float32Array.of(1, 2, 3) });
  assert.deepEqual([...scores.data], [1, 2, 3]);
});

testWith(["onnx"], "tenon info shows it briefly, with any problem", async () => {
  const names = JSON.stringify(["\x1b[2Jcat", ...Array.from({ length: 999 }, (_, at) => `kind ${at}`)]);
  const folder = folderWith({ "a.onnx": onnxWith({ ...KEYS, names, imgsz: "[0]" }) });
  const { stdout } = await tenon(["info", folder]);
  for (const line of [
    /^labels +1000: "\\u001b\[2Jcat", "kind 0", "kind 1", "kind 2", …$/m,
    /^picture +RGB, letterbox \(level 114\), bilinear$/m,
    /^normalisation +\(level − 0\) \/ 255, from the file's Ultralytics metadata$/m,
    /^problem +Cannot read "imgsz"/m,
  ])
    assert.match(stdout, line);
  assert.ok(stdout.length < 1500);
});

test("a part of a server's metadata that has another form is left out and named, and an unknown field is passed over", () => {
  const parameters = {
    model_labels: '["a", 1]',
    model_image: '{"width": 4, "novel": 1}',
    model_boxes: "{",
    model_scores: "[]",
  };
  const { problems, ...rest } = readDetails(parameters);
  assert.deepEqual(rest, { image: { width: 4 }, scores: { problem: problems[2] } });
  assert.deepEqual(
    problems.map((problem) => /model_\w+/.exec(problem)[0]),
    ["model_labels", "model_boxes", "model_scores"],
  );
});
