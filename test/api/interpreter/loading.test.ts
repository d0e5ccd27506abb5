import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import fc from "fast-check";
import { Interpreter, log, Model, TenonError, Tensor } from "../../../src/mod.ts";
import { assertTensor, invalid, PROPERTY, tenonError } from "../../support/expect.ts";
import { addWeights, externalFilesIn, fixture, float, negate, node, ramp, writeModel } from "../../support/models.ts";
import { folderWith } from "../../support/process.ts";
import { test } from "../../support/test.ts";

const weights = ramp(300, 10);
const weightBytes = new Uint8Array(weights.buffer);

async function assertAddsWeights(source) {
  for (const open of [Interpreter.open, Interpreter.openSync]) {
    await using model = await open(source);
    assertTensor(model.runSync([new Float32Array(300)]).y, [300], weights);
  }
}

test("a model opens from a path, a file URL or bytes, whatever its name", async () => {
  const bytes = addWeights(weights);
  const folder = folderWith({ "模型 😀/a b.onnx": bytes, "wrong.tflite": bytes, "wrong.ort": bytes, bare: bytes });
  const path = join(folder, "模型 😀/a b.onnx");
  const padded = Buffer.concat([Buffer.alloc(3, 255), bytes, Buffer.alloc(5, 255)]);
  const shared = new Uint8Array(new SharedArrayBuffer(bytes.length));
  shared.set(bytes);
  const resizable = new Uint8Array(new ArrayBuffer(bytes.length, { maxByteLength: 1e6 }));
  resizable.set(bytes);
  const inMemory = [
    padded.subarray(3, -5),
    new DataView(padded.buffer, padded.byteOffset + 3, bytes.length),
    new Uint8Array(bytes).buffer,
    shared,
    resizable,
  ];
  const misnamed = ["wrong.tflite", "wrong.ort", "bare"].map((name) => join(folder, name));
  for (const source of [path, pathToFileURL(path), pathToFileURL(path).href, new Model(path), ...inMemory, ...misnamed])
    await assertAddsWeights(source);
});

test("an http URL is fetched, and its secrets stay out of messages, and closing ends a download", async () => {
  const large = ramp(500_000);
  const { promise: stalled, resolve: onStalled } = Promise.withResolvers();
  const server = createServer((request, response) => {
    if (request.url.startsWith("/model")) response.end(addWeights(large));
    else if (request.url.startsWith("/cut"))
      response.writeHead(200, { "content-length": 1000 }).write("\b\b", () => response.destroy());
    else if (request.url.startsWith("/stalled")) response.writeHead(200).write("\b\b", () => onStalled());
    else response.writeHead(404, "Not Found").end();
  });
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  const base = `http://127.0.0.1:${server.address().port}`;
  try {
    await using model = await Interpreter.open(`${base}/model?version=2`);
    assert.deepEqual(model.runSync([new Float32Array(500_000)]).y.data, large);
    await assert.rejects(
      Interpreter.open(new URL(`${base}/gone.onnx?token=secret`)),
      tenonError("INVALID_MODEL", /gone.onnx: .*404/),
    );
    await assert.rejects(Interpreter.open(`${base}/cut.onnx`), tenonError("INVALID_MODEL", "Cannot read"));
    assert.throws(() => Interpreter.openSync(`${base}/model`), tenonError("UNSUPPORTED", "Interpreter.open"));
    const waiting = Interpreter.build(`${base}/stalled.onnx`);
    await Promise.all([assert.rejects(waiting.load(), tenonError("CLOSED")), stalled.then(() => waiting.close())]);
  } finally {
    server.closeAllConnections();
    server.close();
  }
});

test("a missing, empty, truncated or foreign file names the cause, and the next open works", async () => {
  const whole = readFileSync(fixture("branches/model.onnx"));
  const files = {
    "empty.onnx": ["", "INVALID_MODEL", "empty"],
    "cut.onnx": [whole.subarray(0, 1000), "INVALID_MODEL", "truncated"],
    "future.onnx": [Buffer.concat([Buffer.of(8, 99), whole.subarray(2)]), "INVALID_MODEL", "newer than"],
    "text.onnx": ["just some words", "INVALID_MODEL", "not an ONNX model"],
    "text.txt": ["just some words", "INVALID_MODEL", "no model format"],
    "pointer.onnx": ["version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "INVALID_MODEL", "git lfs pull"],
    "page.onnx": ["\n<!DOCTYPE html><html>", "INVALID_MODEL", "web page"],
    "checkpoint.pt": ["PK\x03\x04rest", "INVALID_MODEL", "PyTorch"],
    "weights.safetensors": ['\x02\0\0\0\0\0\0\0{"a"', "INVALID_MODEL", "no graph"],
    "other.onnx": ["IMOD".padEnd(300, "\0"), "INVALID_MODEL", "its header counts 0"],
    "unknown-op.onnx": [
      writeModel({ inputs: { x: float(1) }, outputs: { y: float(1) }, nodes: [node("Frob", ["x"], ["y"])] }),
      "UNSUPPORTED",
      "Frob",
    ],
  };
  const folder = folderWith(Object.fromEntries(Object.entries(files).map(([name, [content]]) => [name, content])));
  const cases = [
    ...Object.entries(files),
    ["missing.onnx", [null, "INVALID_MODEL", "no such file"]],
    ["", [null, "INVALID_MODEL", "folder"]],
  ];
  for (const [name, [, code, cause]] of cases) {
    const path = join(folder, name);
    await assert.rejects(Interpreter.open(path), tenonError(code, path, cause));
    assert.throws(() => Interpreter.openSync(path), tenonError(code, path, cause));
  }
  await assert.rejects(Interpreter.open(new Uint8Array(0)), tenonError("INVALID_MODEL", "empty"));
  await assert.rejects(
    Interpreter.open(join(folder, "other.onnx"), { backend: "onnx" }),
    tenonError("INVALID_MODEL", "Ascend", "does not read"),
  );
  await assertAddsWeights(addWeights(weights));
});

test("a model cut short anywhere is a TenonError", () => {
  log.toCallback(() => {});
  for (const [file, stride] of [
    ["model.onnx", 7],
    ["model.ort", 61],
  ]) {
    const whole = readFileSync(fixture(`branches/${file}`));
    for (let length = 1; length < whole.length - 8; length += stride) {
      assert.throws(() => Interpreter.openSync(whole.subarray(0, length), { backend: "onnx", threads: 1 }), TenonError);
    }
  }
  log.toStderr();
});

test("bytes that are detached while they load give an error", async () => {
  const bytes = new Uint8Array(addWeights(ramp(1_000_000)));
  const opening = Interpreter.open(bytes);
  bytes.buffer.transfer(0);
  await assert.rejects(opening, tenonError("INVALID_MODEL", "detached"));
  await assert.rejects(Interpreter.open(bytes), TenonError);
});

test("a load that failed can be tried again once the cause is gone", async () => {
  const folder = folderWith({ "model.onnx": addWeights(weights, "w.bin") });
  await using model = Interpreter.build(join(folder, "model.onnx"));
  await assert.rejects(model.load(), tenonError("INVALID_MODEL", "w.bin"));
  writeFileSync(join(folder, "w.bin"), weightBytes);
  await model.load();
  assertTensor(model.runSync([new Float32Array(300)]).y, [300], weights);
});

test("external data is found beside the model, or given by name or as a pair, from files or memory", async () => {
  const name = "权重 😀.data";
  const bytes = addWeights(weights, name);
  const beside = folderWith({ "目录/model.onnx": bytes, [`目录/${name}`]: weightBytes });
  const apart = folderWith({ "model.onnx": bytes, "renamed.bin": weightBytes });
  const [path, renamed] = [join(apart, "model.onnx"), join(apart, "renamed.bin")];
  await assertAddsWeights(join(beside, "目录/model.onnx"));
  for (const structure of [bytes, path]) {
    for (const data of [weightBytes, renamed]) {
      await assertAddsWeights(new Model(structure, { externalData: { [name]: data } }));
      await assertAddsWeights([structure, data]);
    }
  }
});

test("external data that is truncated or not wanted is an error", async () => {
  const bytes = addWeights(weights, "w.bin");
  const short = weightBytes.subarray(0, 1000);
  const folder = folderWith({ "model.onnx": bytes, "w.bin": short });
  for (const source of [join(folder, "model.onnx"), [bytes, short], bytes])
    await assert.rejects(Interpreter.open(source), tenonError("INVALID_MODEL"));
  await assert.rejects(Interpreter.open([negate(1), weightBytes]), invalid("no external data"));
});

test("a model in memory never takes its external data from the working directory", async () => {
  const before = process.cwd();
  const name = `${"long".repeat(40)}.bin`;
  process.chdir(folderWith({ "w.bin": weightBytes, [name]: weightBytes }));
  try {
    for (const location of ["w.bin", name]) {
      await assert.rejects(
        Interpreter.open(addWeights(weights, location)),
        tenonError("INVALID_MODEL", location, "externalData"),
      );
    }
    // Protobuf allows an entry's value before its key.
    const swapped = Buffer.from(addWeights(weights, "w.bin"))
      .toString("latin1")
      .replace("\n\blocation\x12\x05w.bin", "\x12\x05w.bin\n\blocation");
    await assert.rejects(Interpreter.open(Buffer.from(swapped, "latin1")), tenonError("INVALID_MODEL", "externalData"));
  } finally {
    process.chdir(before);
  }
  const graph = { inputs: { x: float(1) }, outputs: { y: float(1) }, nodes: [node("Neg", ["x"], ["y"])] };
  await using model = await Interpreter.open(writeModel(graph, { location: "Paris" }));
  assert.equal(model.metadata.custom.location, "Paris");
});

test("the names of external data are found however the model is cut into pieces", () => {
  const cuts = fc.array(fc.oneof(fc.nat(30), fc.nat(9000)), { maxLength: 20 });
  const property = fc.property(
    fc.integer({ min: 1, max: 3000 }),
    fc.nat(9000),
    cuts,
    (nameLength, padding, lengths) => {
      const location = "w".repeat(nameLength);
      const weight = (data) => ({ dtype: "float32", shape: [padding], data });
      const weights = { before: weight(ramp(padding)), w: weight({ location }), after: weight(ramp(padding)) };
      const bytes = writeModel({ inputs: {}, outputs: {}, nodes: [], weights });
      let at = 0;
      const pieces = [...lengths, bytes.length].map((length) => bytes.subarray(at, (at += length)));
      assert.deepEqual(externalFilesIn(...pieces), [location]);
    },
  );
  fc.assert(property, PROPERTY);
});

test("a Model makes its paths absolute, and refuses what is not a source", () => {
  const pair = new Model(["net.param", "weights/net.bin"]);
  assert.deepEqual([pair.path, pair.weightsPath], [resolve("net.param"), resolve("weights/net.bin")]);
  assert.deepEqual([new Model("a.onnx").weightsPath, new Model(negate(1)).path], [undefined, undefined]);
  for (const source of [undefined, 5, {}, "", "a\0b", ["a"], ["a", "b", "c"], "ftp://example/a.onnx"])
    assert.throws(() => new Model(source), invalid());
  assert.throws(() => new Model("a", { inputs: [{ shape: [-2] }] }), invalid("-2"));
});

test("declared shapes and types narrow the model's, and are enforced", async () => {
  const declare = (options) => Interpreter.open(new Model(negate("n", 2), options));
  await using model = await declare({
    inputs: [{ shape: [3, -1], dtype: "float32" }],
    outputs: { y: { shape: [3, 2] } },
  });
  assert.deepEqual(
    [model.inputs[0].shape, model.graphs[0].outputs[0].shape],
    [
      [3, 2],
      [3, 2],
    ],
  );
  assert.deepEqual(model.runSync([ramp(6)]).y.shape, [3, 2]);
  assert.throws(() => model.runSync([Tensor.alloc("float32", [4, 2])]), invalid("[3, 2]", "[4, 2]"));

  await using outputOnly = await declare({ outputs: [{ shape: [3, 2] }] });
  assert.throws(() => outputOnly.runSync([Tensor.alloc("float32", [4, 2])]), invalid('Output "y"', "[3, 2]", "[4, 2]"));

  await assert.rejects(declare({ inputs: [{ shape: [3, 5] }] }), invalid("[3, 5]", "[-1, 2]"));
  await assert.rejects(declare({ inputs: [{ shape: [3] }] }), invalid("[3]", "[-1, 2]"));
  await assert.rejects(declare({ inputs: [{ dtype: "int8" }] }), invalid("int8", "float32"));
  await assert.rejects(declare({ inputs: [{}, {}] }), invalid("2 inputs", "has 1"));
  await assert.rejects(declare({ outputs: { z: {} } }), invalid('no output "z"'));
});

test("a model describes its tensors, graph, metadata and placement", async () => {
  const graph = {
    name: "网",
    inputs: { x: float("batch", 2) },
    outputs: { y: float("batch", 2) },
    nodes: [node("Neg", ["x"], ["y"])],
  };
  const custom = Object.fromEntries([
    ["labels", '["a",\n"b\\"]'],
    ["__proto__", "x".repeat(20_000)],
  ]);
  await using model = await Interpreter.open(writeModel(graph, custom));
  const inputs = [{ index: 0, name: "x", dtype: "float32", shape: [-1, 2], dimNames: ["batch", ""] }];
  assert.deepEqual(model.graphs, [{ name: "网", inputs, outputs: [{ ...inputs[0], name: "y" }] }]);
  assert.deepEqual(model.metadata, { producer: "tenon", custom });
  const { library, ...placement } = model.placement;
  assert.deepEqual(placement, { backend: "onnx", version: "1.31.1", accelerator: "cpu", pid: process.pid });
  assert.match(library, /^(\/.*lib|[A-Z]:\\.*)onnxruntime/);
  assert.throws(() => model.inputs[0].shape.push(1), TypeError);
});
