// What any source can be opened with: `sha256`, `signal` and `onProgress`.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { encryptModel, getModelInfo, Interpreter, Model, ModelManager } from "../../../src/mod.ts";
import { InferenceSession } from "../../../src/onnxruntime.ts";
import { invalid, tenonError } from "../../support/expect.ts";
import { sha256Of } from "../../support/hub.ts";
import { recorded } from "../../support/log.ts";
import { addWeights, branchesFiles, ramp } from "../../support/models.ts";
import { folderWith } from "../../support/process.ts";
import { listenWith } from "../../support/servers.ts";
import { test, testWith } from "../../support/test.ts";

const WHOLE = addWeights(ramp(4, 1));
const [GRAPH, WEIGHTS] = [addWeights(ramp(4), "w.data"), new Uint8Array(ramp(4, 1).buffer)];
const ZEROED = WEIGHTS.slice().fill(0, 8);
const feeds = { x: new Float32Array(4) };
const mismatch = (...parts) => tenonError("INVALID_MODEL", "SHA-256", ...parts);

async function answerOf(source, options) {
  await using model = await Interpreter.open(source, options);
  return [...(await model.run(feeds)).y.data];
}

test("sha256 checks a path, a folder, bytes and a URL, which is fetched once", async () => {
  const folder = folderWith({ "m.onnx": WHOLE });
  using server = await listenWith(() => new Response(WHOLE));
  for (const source of [join(folder, "m.onnx"), folder, WHOLE, `${server.url}/m.onnx`]) {
    assert.deepEqual(await answerOf(new Model(source, { sha256: sha256Of(WHOLE).toUpperCase() })), [1, 2, 3, 4]);
    const wrong = new Model(source, { sha256: sha256Of(GRAPH) });
    await assert.rejects(answerOf(wrong), mismatch(sha256Of(WHOLE), sha256Of(GRAPH)));
  }
  assert.equal(server.seen.length, 2);
});

test("weights that end in zeros are refused, wherever they are and whichever call loads them", async () => {
  const sha256 = [GRAPH, WEIGHTS].map(sha256Of);
  const modelsWith = (weights) => [
    new Model(join(folderWith({ "m.onnx": GRAPH, "w.data": weights }), "m.onnx"), { sha256 }),
    new Model([GRAPH, weights], { sha256 }),
    new Model(GRAPH, { sha256, externalData: { "w.data": weights } }),
  ];
  for (const model of modelsWith(WEIGHTS)) assert.deepEqual(await answerOf(model), [1, 2, 3, 4]);
  for (const model of modelsWith(ZEROED))
    for (const load of [
      Interpreter.open,
      Interpreter.openSync,
      getModelInfo,
      InferenceSession.create,
      () => Interpreter.build(model).init(),
      () => Interpreter.tune(model, feeds),
      () => ModelManager.open([{ name: "m", path: model }]),
      () => encryptModel(model, { key: new Uint8Array(32).fill(1) }),
    ])
      await assert.rejects(async () => load(model), mismatch(sha256Of(ZEROED)));
});

test("a digest for only some of the files is refused, with their order", async () => {
  const file = join(folderWith({ "m.onnx": GRAPH, "w.data": WEIGHTS }), "m.onnx");
  const sha256 = sha256Of(GRAPH);
  const model = new Model(file, { sha256, externalData: { z: WEIGHTS, a: WEIGHTS } });
  await assert.rejects(answerOf(model), invalid('"m.onnx", "a", "w.data", "z". It has 1'));
  await assert.rejects(answerOf(new Model(GRAPH, { sha256 })), tenonError("INVALID_MODEL", '"w.data"'));
  for (const wrong of ["", "abc", `${sha256} `, [], [1], null])
    assert.throws(() => new Model(file, { sha256: wrong }), invalid("sha256"));
});

testWith(["openvino"], "a second file that is found beside the first is checked", async () => {
  const files = branchesFiles("model.xml", "model.bin");
  const [structure, weights] = files.map((file) => sha256Of(readFileSync(file)));
  await (await Interpreter.open(new Model(files[0], { sha256: [structure, weights] }))).close();
  await assert.rejects(answerOf(new Model(files[0], { sha256: [structure, structure] })), mismatch("model.bin"));
});

test("an encrypted model's digest is that of its file", async () => {
  const key = new Uint8Array(32).fill(1);
  const file = await encryptModel([GRAPH, WEIGHTS], { key });
  assert.deepEqual(await answerOf(new Model(file, { sha256: sha256Of(file) }), { key }), [1, 2, 3, 4]);
});

test("onProgress follows a URL to its end, whether or not its size is told, and shows no query", async () => {
  using server = await listenWith(({ url }) => {
    const body = url.includes("gzip") ? gzipSync(WHOLE) : WHOLE;
    const headers = { "content-length": body.length, ...(body !== WHOLE && { "content-encoding": "gzip" }) };
    return new Response(body, { headers });
  });
  for (const [name, total] of Object.entries({ plain: WHOLE.length, gzip: undefined })) {
    const [file, reports] = [`${server.url}/${name}.onnx`, []];
    await answerOf(`${file}?key=1`, { onProgress: (progress) => reports.push(progress) });
    const last = { file, loaded: WHOLE.length, total: WHOLE.length };
    assert.deepEqual([reports[0], reports.at(-1)], [{ file, loaded: 0, total }, last]);
  }
  const records = await recorded("error", () => answerOf(server.url, { onProgress: () => assert.fail("mine") }));
  assert.equal(records[0].message, "onProgress failed: mine");
});

test("a signal ends an open with its reason, and its download", async () => {
  const [stopper, reason, dropped] = [new AbortController(), new Error("enough"), Promise.withResolvers()];
  const { signal } = stopper;
  using server = await listenWith((_, outgoing) => void outgoing.on("close", dropped.resolve).write("start"));
  const onProgress = ({ loaded }) => loaded && stopper.abort(reason);
  await assert.rejects(answerOf(server.url, { signal, onProgress }), (error) => error === reason);
  await dropped.promise;
  for (const load of [Interpreter.open, Interpreter.openSync, getModelInfo])
    await assert.rejects(
      async () => load(WHOLE, { signal }),
      (error) => error === reason,
    );
});

test("an abort at any turn of a load either rejects or leaves a model that runs", async () => {
  for (let turns = 0, isOpen = false; !isOpen; turns += 1 + (turns >> 2)) {
    const stopper = new AbortController();
    const opening = Interpreter.open(WHOLE, { signal: stopper.signal }).catch((error) => assert.equal(error, "stop"));
    for (let turn = 0; turn < turns; turn++) await new Promise(setImmediate);
    stopper.abort("stop");
    await using model = await opening;
    isOpen = model !== undefined;
    if (model) assert.deepEqual([(await model.run(feeds)).y.data[0], model.context.config], [1, {}]);
  }
});

test("both options are checked", async () => {
  await assert.rejects(answerOf(WHOLE, { signal: 1 }), invalid("AbortSignal"));
  await assert.rejects(answerOf(WHOLE, { onProgress: true }), invalid("onProgress must be a function"));
  assert.throws(() => Interpreter.build(WHOLE, { signal: new AbortController().signal }), invalid("close()"));
});
