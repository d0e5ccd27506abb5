// Models as people have them: in folders, in bundles, and with weights that failed to download.
import assert from "node:assert/strict";
import { readFileSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { Interpreter, Model, ModelManager } from "../../../src/mod.ts";
import { ROWS } from "../../conformance/rows.ts";
import { assets } from "../../support/assets.ts";
import { assertRuns } from "../../support/branches.ts";
import { assertTensor, tenonError } from "../../support/expect.ts";
import { addWeights, fixture, float, negate, node, ramp, writeModel } from "../../support/models.ts";
import { folderWith } from "../../support/process.ts";
import { test, testWith } from "../../support/test.ts";

const refused = (...parts) => tenonError("INVALID_MODEL", ...parts);
const [read, bytesOf] = [(name) => readFileSync(fixture(name)), ({ buffer }) => new Uint8Array(buffer)];
const renamed = (row, ...names) => Object.fromEntries(names.map((name, at) => [name, readFileSync(row.files[at])]));
const CLUTTER = { "metadata.yaml": "task: detect\n", "config.json": "{}", LICENSE: "none", "._model.onnx": "junk" };

const EXPORTS = [
  ["ncnn", "model.ncnn.param", "model.ncnn.bin"],
  ["openvino", "yolo11n.xml", "yolo11n.bin"],
  ["paddle", "inference.pdmodel", "inference.pdiparams"],
  ["paddle", "inference_model/model.pdmodel", "inference_model/model.pdiparams"],
  ["paddle", "__model__", "__params__"],
  ["onnx", "onnx/model.onnx"],
];
for (const [backend, ...names] of EXPORTS) {
  testWith([backend], `a folder that holds ${names[0]} opens, and a manager serves it`, async () => {
    const folder = folderWith({ ...CLUTTER, "notes.xml": "<notes/>", ...renamed(ROWS[backend], ...names) });
    await assertRuns(ROWS[backend], folder);
    await using manager = await ModelManager.open([{ name: "m", path: folder }]);
    assert.equal(manager.describe().placement.backend, backend);
  });
}

testWith(["paddle"], "of a Paddle program that is saved in both forms, a folder opens the JSON", async () => {
  const files = {
    "inference.json": read("fork/inference.json"),
    "inference.pdiparams": read("fork/inference.pdiparams"),
  };
  await using model = await Interpreter.open(
    folderWith({ ...files, "inference.pdmodel": read("branches/model.pdmodel") }),
  );
  assert.equal(model.inputs[0].name, "x");
});

test("a folder with several models lists them unless the backend decides, and one with none says so", async () => {
  const folder = folderWith({ "a.onnx": negate(1), "b.mnn": read("branches/model.mnn"), "old/c.onnx": negate(2) });
  await assert.rejects(Interpreter.open(folder), refused(folder, 'several models ("a.onnx", "b.mnn")'));
  await using model = Interpreter.openSync(folder, { backend: "onnx" });
  assert.deepEqual(model.inputs[0].shape, [1]);
  await assert.rejects(Interpreter.open(folderWith(CLUTTER)), refused("holds no model"));
});

function zipOf(names) {
  const headerOf = (kind, size, nameLengthAt, name) => {
    const header = Buffer.alloc(size);
    header.write(kind);
    header.writeUInt16LE(name.length, nameLengthAt);
    return Buffer.concat([header, Buffer.from(name)]);
  };
  const entries = names.flatMap((name) => [headerOf("PK\x03\x04", 30, 26, name), Buffer.alloc(50_000)]);
  return Buffer.concat([Buffer.alloc(2), ...entries, ...names.map((name) => headerOf("PK\x01\x02", 46, 28, name))]);
}

test("a MediaPipe task is named as a bundle, with its models listed", async () => {
  const bytes = zipOf(["detector.tflite", "geometry.binarypb", "landmarks.tflite"]);
  for (const source of [bytes, join(folderWith({ "face.task": bytes }), "face.task")])
    await assert.rejects(Interpreter.open(source), refused("task bundle", '"detector.tflite", "landmarks.tflite"'));
});

const padded = (text) => text.padEnd(20_000);
const FAILED_DOWNLOADS = [
  [padded("version https://git-lfs.github.com/spec/v1\noid sha256:00\n"), "git lfs pull"],
  [padded("\n\n<!DOCTYPE html>\n<html>"), "web page"],
  [padded("<!-- a mirror -->\n<html>"), "web page"],
  [padded('<?xml version="1.0"?>\n<Error><Code>AccessDenied</Code>'), "web page"],
];
const PAIRS = [
  ["mnn", "m.mnn", read("branches/external.mnn"), "m.mnn.weight"],
  ["onnx", "m.onnx", addWeights(ramp(4), "m.data"), "m.data"],
  ["openvino", "m.onnx", addWeights(ramp(4), "m.data"), "m.data"],
  ...["ncnn", "tnn", "paddle", "openvino"].map((backend) => {
    const [first, second] = ROWS[backend].files;
    return [backend, basename(first), readFileSync(first), basename(second)];
  }),
];
for (const [backend, first, bytes, second] of PAIRS) {
  testWith([backend], `on ${backend}, a failed download in place of ${second} is named`, async () => {
    for (const [text, advice] of FAILED_DOWNLOADS) {
      const folder = folderWith({ [first]: bytes, [second]: text });
      await assert.rejects(Interpreter.open(join(folder, first), { backend }), refused(second, advice));
      await assert.rejects(Interpreter.open([bytes, Buffer.from(text)], { backend }), refused(advice));
    }
  });
}

const WEIGHTS = ramp(100_000);
const external = {
  dtype: "float32",
  shape: [WEIGHTS.length],
  data: { location: "w.bin", offset: 0, length: WEIGHTS.byteLength },
};
const vector = float(WEIGHTS.length);
const branch = (name) => ({
  graph: {
    name,
    inputs: {},
    outputs: { [name]: vector },
    nodes: [node("Add", ["x", "w"], [name])],
    weights: { w: external },
  },
});
const WITH_EXTERNAL_DATA = {
  "its main graph": addWeights(WEIGHTS, "w.bin"),
  "a branch": writeModel({
    inputs: { x: vector },
    outputs: { y: vector },
    nodes: [
      node("ReduceMax", ["x"], ["most"]),
      node("Cast", ["most"], ["flag"], { to: 9 }),
      node("If", ["flag"], ["y"], { then_branch: branch("a"), else_branch: branch("b") }),
    ],
  }),
};
for (const [where, bytes] of Object.entries(WITH_EXTERNAL_DATA)) {
  for (const library of ["onnx", "oldestOnnx"]) {
    testWith(
      [library],
      `on ${library}, an open model with external data in ${where} does not depend on the file`,
      async () => {
        const folder = folderWith({ "m.onnx": bytes, "w.bin": bytesOf(WEIGHTS) });
        const config = assets[library] && { libraryPath: assets[library], implementation: "remote" };
        await using model = await Interpreter.open(join(folder, "m.onnx"), config);
        const zeros = new Float32Array(WEIGHTS.length);
        for (const change of [(file) => writeFileSync(file, bytesOf(zeros)), truncateSync]) {
          change(join(folder, "w.bin"));
          assertTensor(model.runSync([zeros]).y, [WEIGHTS.length], WEIGHTS);
        }
      },
    );
  }
}

test("onnx.mapWeights reads external data from its file", async () => {
  const folder = folderWith({ "m.onnx": addWeights(WEIGHTS, "w.bin"), "w.bin": bytesOf(WEIGHTS) });
  await using model = await Interpreter.open(join(folder, "m.onnx"), { onnx: { mapWeights: true } });
  const zeros = new Float32Array(WEIGHTS.length);
  assertTensor(model.runSync([zeros]).y, [WEIGHTS.length], WEIGHTS);
  writeFileSync(join(folder, "w.bin"), bytesOf(zeros), { flag: "r+" });
  assertTensor(model.runSync([zeros]).y, [WEIGHTS.length], zeros);
});

test("external data may be linked as in Hugging Face's cache, but may not lie outside the model's folder", async () => {
  const weights = ramp(4);
  const folder = folderWith({
    "blobs/1": addWeights(weights, "w.bin"),
    "blobs/2": bytesOf(weights),
    "snapshot/README": "",
    "linked/m.onnx": addWeights(weights, "w.bin"),
    "above/m.onnx": addWeights(weights, "../blobs/2"),
  });
  symlinkSync("../blobs/1", join(folder, "snapshot/m.onnx"));
  for (const name of ["snapshot", "linked"]) symlinkSync("../blobs/2", join(folder, name, "w.bin"));
  await using model = await Interpreter.open(join(folder, "snapshot/m.onnx"));
  assertTensor(model.runSync([new Float32Array(4)]).y, [4], weights);
  for (const name of ["linked", "above"])
    await assert.rejects(Interpreter.open(join(folder, name, "m.onnx")), refused("not in its folder"));
  const given = new Model(join(folder, "linked/m.onnx"), { externalData: { "w.bin": join(folder, "blobs/2") } });
  await (await Interpreter.open(given)).close();
});

test("a repository's name without hf:// is told how to name a model on Hugging Face", async () => {
  for (const name of ["me/net-L6-v2", "me/net2.5-0.5B"])
    await assert.rejects(Interpreter.open(name), refused("there is no such file", "hf://OWNER/NAME/FILE"));
  await assert.rejects(Interpreter.open("me/net.onnx"), { message: /there is no such file$/ });
});
