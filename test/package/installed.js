// A user's program, for scripts/check-install.ts. It also covers what Node 20 does differently.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import {
  Aipp,
  encryptModel,
  getModelInfo,
  Interpreter,
  ModelManager,
  registerBackend,
  TenonError,
  Tensor,
} from "tenon";
import { Interpreter as Client } from "tenon/client";
import { deserializeTensor, EngineGraph, serializeTensor } from "tenon/graph";
import ort from "tenon/onnxruntime";
import "tenon/onnxruntime/register";
import { createHandler } from "tenon/server";
import { assertClose } from "tenon/testing";
import { generate } from "tenon/text";
import { parseLabels, readImage, softmax, topK } from "tenon/vision";

const floats = (name) => new Float32Array(new Uint8Array(readFileSync(`branches/${name}.f32`)).buffer);
const model = await Interpreter.open("branches/model.onnx");
const feeds = { image: floats("image"), skip: Tensor.from(floats("skip"), [1, 6, 7, 9]) };
for (const [name, feed] of Object.entries(feeds)) model.setInput(name, feed);
await model.invoke();
const view = model.getOutput("probs").data;
for (const data of [view, model.runSync(feeds).probs.data, (await model.run(feeds)).probs.data])
  assertClose(data, floats("probs"));
await assert.rejects(model.run({}), TenonError);
await model.close();
assert.equal(view.length, 0);

const opening = Interpreter.open("branches/model.onnx", { implementation: "remote" });
if (process.platform === "win32") await assert.rejects(opening, { code: "UNSUPPORTED" });
else {
  const remote = await opening;
  const answers = [remote.runSync(feeds), await remote.run(feeds)].map(({ probs }) => probs.data[0]);
  assert.ok(answers.every((value) => Math.abs(value - floats("probs")[0]) < 1e-5));
  process.kill(remote.placement.pid, "SIGKILL");
  await assert.rejects(remote.run(feeds), { code: "SERVICE_DIED" });
  await remote.close();
}

const large = Tensor.alloc("float32", [100_000]);
const { data, address } = large;
large.close();
assert.deepEqual([data.length, address % 512n, Tensor.alloc("float32", [100_000]).address], [0, 0n, address]);
const half = Tensor.from([1.5], [1], { dtype: "float16" }).data;
assert.equal(new Uint16Array(half.buffer, half.byteOffset, 1)[0], 0x3e00);

// The entry points share their classes.
const probabilities = softmax(Tensor.from([0, 9], [1, 2]));
assert.ok(probabilities instanceof Tensor);
assert.equal(parseLabels("names: [cat, dog]")[topK(probabilities)[0].classIndex], "dog");
assert.throws(() => parseLabels(""), TenonError);
assert.equal((await readImage("photo.jpg")).format, "RGB");

// These load their code on first use, which must throw the program's own TenonError.
const aipp = Aipp.parse(
  "aipp_op { aipp_mode: static input_format: RGB888_U8 src_image_size_w: 1 src_image_size_h: 1 }",
);
assert.deepEqual([...aipp.apply(Uint8Array.of(1, 2, 3)).data], [1, 2, 3]);
for (const misuse of [() => new Aipp({}), () => Aipp.fromBlock(new Uint8Array(1)), () => registerBackend({})])
  assert.throws(misuse, TenonError);
await assert.rejects(Interpreter.open("branches/model.onnx", { rknn: { colour: 1 } }), TenonError);
const encrypted = await encryptModel("branches/model.onnx", { key: "k" });
assert.equal((await getModelInfo(encrypted, { key: "k" })).format, "onnx");
const manager = await ModelManager.open([{ name: "net", data: encrypted, key: "k", instances: 2 }]);
const engines = [manager, (results) => serializeTensor(results.probs)].map((node) => ({ name: "step", node }));
const graph = await EngineGraph.open({ engines });
const restored = deserializeTensor(await graph.process(feeds));
assert.ok(restored instanceof Tensor);
assert.deepEqual(restored.data, manager.processSync(feeds).probs.data);
await graph.close();

const handler = createHandler(manager);
globalThis.fetch = (url, init) => handler.fetch(new Request(url, init));
for (const entry of [Interpreter, Client]) {
  const served = await (await entry.connect("http://localhost/v2/models/net")).run(feeds);
  assert.ok(served.probs instanceof Tensor);
  assert.deepEqual(served.probs.data, restored.data);
}
await manager.close();

const decoder = await Interpreter.open("decoder.onnx", { state: "auto" });
const written = [];
for await (const id of generate(decoder, [3, 1], { maxTokens: 3, topK: 1 })) written.push(id);
assert.deepEqual(written, [7, 29, 22]);
await decoder.close();

const { InferenceSession } = createRequire(import.meta.url)("onnxruntime-node");
assert.equal(InferenceSession, ort.InferenceSession);
const session = await InferenceSession.create("branches/model.onnx");
const tensors = session.inputMetadata.map(({ name, shape }) => [name, new ort.Tensor(floats(name), shape)]);
assert.deepEqual((await session.run(Object.fromEntries(tensors))).probs.data, restored.data);
await assert.rejects(session.run({}), TenonError);
await session.release();

console.log(model.placement.library);
