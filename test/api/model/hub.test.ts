// Models by name, against a double of the hub. test/examples has those that come from the real one.
import assert from "node:assert/strict";
import fs, { existsSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { getHFHubCachePath, scanCacheDir } from "@huggingface/hub";
import { hubCache } from "../../../src/api/model/hub/settings.ts";
import { isWindows } from "../../../src/base/system.ts";
import { unclosedCount } from "../../../src/ffi/session-resources.ts";
import { EngineGraph } from "../../../src/graph.ts";
import {
  downloadFile,
  encryptModel,
  getModelInfo,
  Interpreter,
  Model,
  ModelManager,
  TenonError,
  Tensor,
} from "../../../src/mod.ts";
import { InferenceSession, Tensor as OrtTensor } from "../../../src/onnxruntime.ts";
import { generate } from "../../../src/text.ts";
import { Classifier } from "../../../src/vision.ts";
import { invalid, sleep, tenonError } from "../../support/expect.ts";
import { serveHub, sha256Of, withVariables } from "../../support/hub.ts";
import { recorded } from "../../support/log.ts";
import { addWeights, fixture, float, forkFile, ramp } from "../../support/models.ts";
import { meanColour } from "../../support/picture-models.ts";
import { folderWith, runScript } from "../../support/process.ts";
import { assertDiscreet, BASIC, errorsOf, SECRET, withPassword } from "../../support/secrets.ts";
import { listenWith } from "../../support/servers.ts";
import { test, testWith } from "../../support/test.ts";
import { checksumDecoder, checksumTokens } from "../text/decoders.ts";

const NAME = "hf://me/net/model.onnx";
const feeds = { x: new Float32Array(4) };
/** Its first output is `start`. */
const adding = (start) => ({ "model.onnx": addWeights(ramp(4, start)) });
const split = (start, folder = "", location = "w.data") => ({
  [`${folder}model.onnx`]: addWeights(ramp(4, start), location),
  [folder + location.replace("./", "")]: new Uint8Array(ramp(4, start).buffer),
});
const tenon = (args, options) => runScript("src/cli/main.ts", args, options);

async function answerOf(source = NAME, options = {}, open = Interpreter.open) {
  await using model = await open(source, options);
  return (await model.run(feeds)).y.data[0];
}

/** Sends half of the weights and then nothing. The promise gives a way to send the rest. */
const stall = (hub) =>
  new Promise((resolve) => {
    hub.send = (file, bytes, outgoing) => {
      if (file !== "w.data") return false;
      hub.send = undefined;
      outgoing.writeHead(200, { "content-length": bytes.length });
      outgoing.write(bytes.subarray(0, 8), () => resolve(() => outgoing.end(bytes.subarray(8))));
      return true;
    };
  });

async function until(isSo) {
  while (!isSo()) await sleep(5);
}

test("a model comes with its external data and configs, and with nothing else", async () => {
  const wanted = { ...split(3, "onnx/", "./data/w 1%.bin"), "config.json": "{}", "generation_config.json": "{ }" };
  const others = { "onnx/model_q4.onnx": "x", "model.safetensors": "x", "a.json": "{}", "b.json": "{}" };
  using hub = await serveHub({ ...others, ...wanted });
  assert.equal(await answerOf("hf://me/net/onnx/model.onnx"), 3);
  assert.equal(await answerOf(new URL("hf://me/net/onnx/model.onnx")), 3);
  assert.deepEqual([hub.fetched.sort(), hub.cached()], Array(2).fill(Object.keys(wanted).sort()));
});

for (const [backend, first, second] of [
  ["openvino", "model.xml", "model.bin"],
  ["ncnn", "model.ncnn.param", "model.ncnn.bin"],
  ["mnn", "external.mnn", "external.mnn.weight"],
  ["paddle", "model.pdmodel", "model.pdiparams"],
])
  testWith([backend], `${first} comes with ${second}`, async () => {
    const files = [first, second].map((name) => [name, readFileSync(fixture(`branches/${name}`))]);
    using hub = await serveHub(Object.fromEntries(files));
    const { size } = await getModelInfo(`hf://me/net/${first}`, { backend });
    assert.deepEqual([hub.fetched, size], [[first, second], files[0][1].length + files[1][1].length]);
  });

testWith(["paddle"], "a Paddle model comes with its file for each weight", async () => {
  const [program, two] = ["model.pdmodel", "model.pdiparams"].map((name) => readFileSync(forkFile(name)));
  using hub = await serveHub({ "net/__model__": program, "net/two": two, "net/other": "x" });
  const answers = [];
  for (const source of ["hf://me/net/net/__model__", forkFile("model.pdmodel")]) {
    await using model = await Interpreter.open(source, { backend: "paddle" });
    answers.push(JSON.stringify(await model.run([Tensor.from([-1, 3], [1, 1, 1, 2])])));
  }
  assert.deepEqual([answers[0], hub.fetched], [answers[1], ["net/__model__", "net/two"]]);
});

// Only the fetching is checked, since MindSpore splits no model that is small enough to be a fixture.
test("a MindIR graph comes with its folder of variables, and is not in the cache without them", async () => {
  const wanted = { "big_graph.mindir": "x", "big_variables/data_0": "0", "big_variables/data_1": "1" };
  using hub = await serveHub({ ...wanted, "other_variables/data_0": "x" });
  const name = `hf://me/net@${hub.commit}/big_graph.mindir`;
  hub.unlisted = "big_variables";
  await assert.rejects(downloadFile(name), tenonError("UNAVAILABLE", "503"));
  hub.unlisted = undefined;
  await downloadFile(name);
  assert.deepEqual(hub.fetched, Object.keys(wanted));
});

test("a name can be either file of a pair, or external data, and what is given is not fetched again", async () => {
  using hub = await serveHub({ ...split(1), "other.data": split(7)["w.data"] });
  const other = "hf://me/net/other.data";
  assert.equal(await answerOf([NAME, other]), 7);
  assert.equal(await answerOf(new Model(NAME, { externalData: { "w.data": other } })), 7);
  assert.equal(await answerOf([split(1)["model.onnx"], other]), 7);
  assert.deepEqual(hub.fetched, ["model.onnx", "other.data"]);
});

test("external data outside the model's folder is not fetched", async () => {
  using hub = await serveHub({ "onnx/model.onnx": addWeights(ramp(4), "../w.data"), "w.data": split(1)["w.data"] });
  await assert.rejects(answerOf("hf://me/net/onnx/model.onnx"), tenonError("INVALID_MODEL", "not in its folder"));
  assert.deepEqual(hub.fetched, ["onnx/model.onnx"]);
});

test("every call that takes a model takes a name", async () => {
  const key = new Uint8Array(32).fill(1);
  using _ = await serveHub({ ...split(5), "model.enc": await encryptModel(adding(6)["model.onnx"], { key }) });
  await using staged = Interpreter.build(NAME);
  await staged.load();
  await using manager = await ModelManager.open([{ name: "net", path: NAME }]);
  await using graph = await EngineGraph.open({
    engines: [{ name: "net", models: [{ name: "net", path: NAME }] }],
  });
  const session = await InferenceSession.create(NAME);
  const results = [
    await staged.run(feeds),
    await manager.process("net", feeds),
    await graph.process(feeds),
    await session.run({ x: new OrtTensor(feeds.x) }),
  ];
  assert.deepEqual(
    results.map(({ y }) => y.data[0]),
    [5, 5, 5, 5],
  );
  await session.release();
  assert.equal((await getModelInfo(NAME)).name, "model");
  const { config } = await Interpreter.tune(NAME, feeds, { seconds: 0, config: { backend: "onnx", threads: 1 } });
  assert.equal(await answerOf(NAME, config), 5);
  assert.equal(await answerOf(await encryptModel(NAME, { key }), { key }), 5);
  assert.equal(await answerOf("hf://me/net/model.enc", { key }), 6);
});

const PICTURE_CONFIGS = {
  "config.json": JSON.stringify({ id2label: { 0: "red", 1: "green", 2: "blue" } }),
  "preprocessor_config.json": JSON.stringify({ do_normalize: true, image_mean: [0, 0, 0], image_std: [1, 1, 1] }),
};

test("a Classifier gets its labels and normalisation from the repository, unless they may be another model's", async () => {
  const model = meanColour(float(1, 3, 4, 4), [2, 3]);
  using _ = await serveHub({ ...PICTURE_CONFIGS, "onnx/model.onnx": model, "cats.onnx": model, "dogs.onnx": model });
  const files = new Set();
  await using classifier = await Classifier.open("hf://me/net/onnx/model.onnx", {
    onProgress: ({ file }) => files.add(file),
  });
  const [best] = await classifier.classify({ data: Uint8Array.of(0, 255, 0), width: 1, height: 1, format: "RGB" });
  assert.deepEqual([best.label, files.size], ["green", 3]);
  assert.equal((await getModelInfo("hf://me/net/cats.onnx")).metadata.labels, undefined);
});

test("labels can be named too, in a call and in a command", async () => {
  using _ = await serveHub({ "model.onnx": meanColour(float(1, 3, 4, 4), [2, 3]), "labels.txt": "r\ng\nb\n" });
  const [labels, files] = ["hf://me/net/labels.txt", new Set()];
  const options = { labels, preset: "imagenet", onProgress: ({ file }) => files.add(file) };
  await using classifier = await Classifier.open(NAME, options);
  assert.deepEqual(
    [classifier.labels, [...files]],
    [
      ["r", "g", "b"],
      [labels, NAME],
    ],
  );
  const { stderr } = await tenon(["classify", NAME, "a.png", "--labels", "hf://me/net/absent.txt"]);
  assert.match(stderr, /the repository has no file "absent.txt"/);
});

test("generate stops at the token of the commit that was opened, and asks the hub nothing", async () => {
  const written = checksumTokens([1, 2], 6);
  const files = (stop) => ({
    "onnx/model.onnx": checksumDecoder({ mostTokens: 128 }),
    "generation_config.json": `{"eos_token_id":${stop}}`,
  });
  using hub = await serveHub(files(written[3]));
  await using model = await Interpreter.open("hf://me/net/onnx/model.onnx", { state: "auto" });
  hub.push(files(written[0]));
  await downloadFile("hf://me/net/onnx/model.onnx");
  hub.seen.length = 0;
  assert.deepEqual(await Array.fromAsync(generate(model, [1, 2], { maxTokens: 6 })), written.slice(0, 3));
  assert.deepEqual(hub.seen, []);
});

test("a branch is followed, only what changed is fetched, and a commit needs no request", async () => {
  using hub = await serveHub(split(1));
  assert.equal(await answerOf(), 1);
  hub.push(split(2));
  hub.push(adding(3), "refs/pr/4");
  hub.push(adding(4), "try/this");
  hub.fetched.length = 0;
  assert.equal(await answerOf(), 2);
  if (!isWindows) assert.deepEqual(hub.fetched, ["w.data"]);
  assert.equal(await answerOf("hf://me/net@refs/pr/4/model.onnx"), 3);
  assert.equal(await answerOf("hf://me/net@try%2Fthis/model.onnx"), 4);
  hub.seen.length = 0;
  assert.equal(await answerOf(`hf://me/net@${hub.commit}/model.onnx`), 1);
  assert.deepEqual(hub.seen, []);
});

test("offline, and in a blocking call, a cached model opens with no request and another is refused", async () => {
  using hub = await serveHub(split(1));
  const offline = async () => {
    using _ = withVariables({ HF_HUB_OFFLINE: "1" });
    return await answerOf();
  };
  await assert.rejects(offline(), tenonError("UNAVAILABLE", NAME, "HF_HUB_OFFLINE"));
  assert.throws(() => Interpreter.openSync(NAME), tenonError("UNSUPPORTED", NAME, "use Interpreter.open"));
  assert.deepEqual(hub.seen, []);
  await downloadFile(NAME);
  hub.seen.length = 0;
  assert.deepEqual([await offline(), await answerOf(NAME, {}, Interpreter.openSync), hub.seen], [1, 1, []]);
});

test("a cached model opens if the hub is down or silent, and with a warning if it refuses", async () => {
  using hub = await serveHub(split(1));
  hub.isDown = true;
  await assert.rejects(answerOf(), tenonError("UNAVAILABLE", NAME, hub.url));
  hub.isDown = false;
  await downloadFile(NAME);
  const records = await recorded("warning", async () => {
    hub.isDown = true;
    assert.equal(await answerOf(), 1);
    Object.assign(hub, { isDown: false, token: "hf_other" });
    assert.equal(await answerOf(), 1);
    using silent = await listenWith(() => {});
    using _ = withVariables({ HF_ENDPOINT: silent.url, HF_HUB_ETAG_TIMEOUT: "0.05" });
    assert.equal(await answerOf(), 1);
  });
  assert.equal(records.length, 1);
  assert.match(records[0].message, /only in the cache.*private/);
});

test("a cached model still opens offline after another file has moved its branch", async () => {
  using hub = await serveHub(split(1));
  await downloadFile(NAME);
  const newer = hub.push({ ...split(2), "notes.json": "{}" });
  await downloadFile("hf://me/net/notes.json");
  assert.equal(await answerOf(NAME, {}, Interpreter.openSync), 1);
  assert.equal(readFileSync(join(hub.folder, "refs/main"), "utf8"), newer);
  assert.equal(await answerOf(), 2);
  assert.equal(await answerOf(NAME, {}, Interpreter.openSync), 2);
});

test("another file in the cache is no reason to stop waiting for the hub", async () => {
  using hub = await serveHub({ ...split(1), "notes.json": "{}" });
  await downloadFile("hf://me/net/notes.json");
  hub.isDown = true;
  const records = await recorded("info", () => assert.rejects(answerOf(), tenonError("UNAVAILABLE", hub.url)));
  assert.deepEqual(records, []);
});

test("a listing that fails never leaves a model without its configs or its weights", async () => {
  const files = (start) => ({ ...split(start, "onnx/", "data/w.bin"), "config.json": "{}" });
  using hub = await serveHub(files(1));
  const [name, pinned] = ["", `@${hub.commit}`].map((revision) => `hf://me/net${revision}/onnx/model.onnx`);
  hub.unlisted = "";
  await assert.rejects(answerOf(name), tenonError("UNAVAILABLE", "503"));
  assert.throws(() => Interpreter.openSync(pinned), tenonError("UNSUPPORTED", "not all in the cache"));
  hub.unlisted = undefined;
  assert.equal(await answerOf(name), 1);
  hub.push(files(2));
  hub.unlisted = "onnx/data";
  await assert.rejects(answerOf(name), tenonError("UNAVAILABLE", "503"));
  assert.equal(await answerOf(name, {}, Interpreter.openSync), 1);
});

test("weights can be mapped from the cache, where each file is a link", async () => {
  using _ = await serveHub(split(4, "onnx/", "data/w.bin"));
  assert.equal(await answerOf("hf://me/net/onnx/model.onnx", { onnx: { mapWeights: true } }), 4);
});

testWith(["openvino"], "OpenVINO, which refuses links, gets an ONNX model's weights from the cache too", async () => {
  using hub = await serveHub(split(4, "onnx/", "data/w.bin"));
  const options = { backend: "openvino", cacheFolder: join(hub.home, "compiled") };
  for (const cache of ["miss", "hit"]) {
    await using model = await Interpreter.open("hf://me/net/onnx/model.onnx", options);
    assert.deepEqual([(await model.run(feeds)).y.data[0], model.placement.cache], [4, cache]);
  }
});

test("the cache is Hugging Face's own: its library reads ours, and we read one that has no listings", async () => {
  using hub = await serveHub({ ...split(1), "config.json": "{}" });
  const path = await downloadFile(NAME);
  const { repos, warnings } = await scanCacheDir();
  const [{ commitOid, refs, files }] = repos[0].revisions;
  assert.deepEqual([warnings, commitOid, refs, files.length], [[], hub.commit, ["main"], 3]);
  assert.ok(files.some((file) => file.path === path));
  rmSync(join(hub.folder, "listings"), { recursive: true });
  hub.isDown = true;
  assert.equal(await answerOf(), 1);

  for (const variable of ["XDG_CACHE_HOME", "HUGGINGFACE_HUB_CACHE", "HF_HUB_CACHE", "UNRELATED"]) {
    using _ = withVariables({ HF_HOME: undefined, [variable]: hub.folder });
    assert.equal(hubCache(), getHFHubCachePath(), variable);
  }
});

test("what is missing is named", async () => {
  using _ = await serveHub({ "onnx/model.onnx": "x", "README.md": "x" });
  for (const [name, ...parts] of [
    ["hf://me/other/model.onnx", "no such repository", "HF_TOKEN"],
    ["hf://me/net@v9/model.onnx", 'no revision "v9"'],
    [`hf://me/net@${"a".repeat(40)}/onnx/model.onnx`, "no revision"],
    ["hf://me/net/model.onnx", 'no file "model.onnx"', /include "onnx\/model.onnx"$/],
    ["hf://me/net/other/model.onnx", 'no file "other/model.onnx"'],
    ["hf://me/net/onnx", /include "onnx\/model.onnx"$/],
    ["hf://me/net", "name a file", '"onnx/model.onnx"'],
  ])
    await assert.rejects(answerOf(name), tenonError("INVALID_MODEL", `Cannot fetch ${name}:`, ...parts));
});

test("a repository that has only a checkpoint says that it has nothing to run", async () => {
  using _ = await serveHub({ "model.safetensors": "x" });
  await assert.rejects(answerOf("hf://me/net"), tenonError("INVALID_MODEL", "no model that Tenon runs", "ONNX"));
});

test("a name that is malformed, or would lead out of the cache, is refused at once", async () => {
  const names = ["", "me", "me//a", "../net/a", "me/a--b/c", "me/net@/a", "me/net@../a", "datasets/me/net/a"];
  for (const name of [...names, ...["../a", "%2e%2e/a", "a\\b", "C:a", "a//b", "a%00"].map((file) => `me/net/${file}`)])
    assert.throws(() => new Model(`hf://${name}`), invalid("Cannot use"), name);
  assert.throws(() => new Model(`hf://me/net/${"%".repeat(400)}`), invalid("1024 characters, with its escapes"));
  await assert.rejects(downloadFile("model.onnx"), invalid("hf://OWNER/NAME/FILE"));
});

test("a gated model says where to ask, and is checked once there is a token", async () => {
  using hub = Object.assign(await serveHub(adding(1)), { token: "hf_mine", isGated: true });
  await assert.rejects(answerOf(), tenonError("UNAUTHORIZED", "gated", `${hub.url}/me/net`, "HF_TOKEN"));
  writeFileSync(join(hub.home, "token"), "\ufeffhf_mine\r\n", "utf16le");
  hub.send = (_, bytes, outgoing) => outgoing.end(Buffer.alloc(bytes.length));
  await assert.rejects(answerOf(), tenonError("INVALID_RESPONSE", "damaged"));
  hub.send = undefined;
  assert.equal(await answerOf(), 1);
});

test("the token goes to the hub alone: not to where a file is redirected, nor to a list's next page", async () => {
  using hub = await serveHub({ a: "", b: "", c: "", d: "", ...split(1) });
  Object.assign(hub, { token: SECRET, nextPages: hub.store.url });
  using _ = withVariables({ HF_TOKEN: SECRET });
  assert.equal(await answerOf(), 1);
  assert.deepEqual(
    hub.store.seen.map(({ path }) => path.split("/").at(-2).length > 4),
    [false, true, true],
  );
  assertDiscreet({ store: hub.store.seen });
});

test("no message has the token or a mirror's password, even if the server repeats them", async () => {
  using hub = await serveHub();
  using echo = await listenWith(({ url, headers }) => {
    const words = `Not for ${headers.get("authorization")}`;
    return new Response(words, url.includes("/text/") ? {} : { status: 403, headers: { "x-error-message": words } });
  });
  const withThese = (variables) => async () => {
    using _ = withVariables({ HF_TOKEN: SECRET, ...variables });
    await answerOf();
  };
  const errors = await errorsOf({
    token: withThese({ HF_ENDPOINT: echo.url }),
    notJson: withThese({ HF_ENDPOINT: `${echo.url}/text/` }),
    password: withThese({ HF_ENDPOINT: withPassword(echo.url) }),
    badEndpoint: withThese({ HF_ENDPOINT: withPassword(hub.url).replace("http://", "") }),
    badToken: withThese({ HF_TOKEN: `${SECRET}\n${SECRET}` }),
  });
  assertDiscreet(errors);
  assert.match(errors.token.message, /403 \(Not for \[hidden]/);
  assert.equal(echo.seen.at(-1).headers.authorization, BASIC);
});

test("JSON that is not what a hub sends is named as that", async () => {
  using hub = await serveHub();
  for (const [answers, code, cause] of [
    [[null], "UNAVAILABLE", "not what a hub sends"],
    [[{ sha: hub.commit }, [null]], "UNAVAILABLE", "not what a hub sends"],
    [[{ sha: [hub.commit] }], "INVALID_RESPONSE", "names no commit"],
  ]) {
    using other = await listenWith(() => Response.json(answers.shift()));
    using _ = withVariables({ HF_ENDPOINT: other.url });
    await assert.rejects(downloadFile(NAME), tenonError(code, cause));
  }
});

for (const [fault, code, send] of [
  [
    "is cut off",
    "UNAVAILABLE",
    (bytes, to) => to.writeHead(200, { "content-length": 16 }).write(bytes.subarray(0, 8), () => to.destroy()),
  ],
  ["ends early", "UNAVAILABLE", (bytes, to) => to.end(bytes.subarray(0, 8))],
  ["ends in zeros", "INVALID_RESPONSE", (bytes, to) => to.end(Buffer.from(bytes).fill(0, 8))],
  ["is too long", "INVALID_RESPONSE", (bytes, to) => to.end(Buffer.concat([bytes, bytes]))],
  ["is refused", "UNAVAILABLE", (_, to) => to.writeHead(503).end()],
])
  test(`a download that ${fault} leaves nothing, and the last whole commit stays in use`, async () => {
    using hub = await serveHub(split(1));
    await downloadFile(NAME);
    hub.push(split(2));
    hub.send = (file, bytes, outgoing) => {
      if (file === "w.data") send(bytes, outgoing);
      return file === "w.data";
    };
    await assert.rejects(answerOf(), tenonError(code, NAME));
    assert.deepEqual(hub.cached(), ["model.onnx", "model.onnx", "w.data"]);
    assert.equal(await answerOf(NAME, {}, Interpreter.openSync), 1);
    hub.send = undefined;
    assert.equal(await answerOf(), 2);
  });

test("a download that stalls is given up", async () => {
  using hub = await serveHub(split(1));
  using _ = withVariables({ HF_HUB_DOWNLOAD_TIMEOUT: "0.1" });
  stall(hub);
  await assert.rejects(downloadFile("hf://me/net/w.data"), tenonError("UNAVAILABLE", "sent nothing for 0.1 s"));
});

test("a cached file that has shrunk or gone is fetched again, and never done without", async () => {
  using hub = await serveHub({ ...split(1), "config.json": "{}" });
  const path = await downloadFile(NAME);
  for (const spoil of [() => truncateSync(join(path, "../w.data"), 8), () => rmSync(join(path, "../config.json"))]) {
    spoil();
    assert.throws(() => Interpreter.openSync(NAME), tenonError("UNSUPPORTED", "not all in the cache"));
    assert.equal(await answerOf(), 1);
  }
  assert.deepEqual(hub.cached(), ["config.json", "model.onnx", "w.data"]);
});

test("a signal stops a download with its reason, and another open that waited for it goes on", async () => {
  using hub = await serveHub(split(1));
  const [stalled, stopper, reason] = [stall(hub), new AbortController(), new Error("enough")];
  const stopped = assert.rejects(answerOf(NAME, { signal: stopper.signal }), (error) => error === reason);
  await stalled;
  const other = answerOf();
  await until(() => hub.seen.filter(({ path }) => path.includes("/revision/")).length === 2);
  stopper.abort(reason);
  await stopped;
  assert.equal(await other, 1);
  assert.deepEqual(hub.cached(), ["model.onnx", "w.data"]);
});

test("a manager and a graph report their downloads, and a signal stops them with its reason", async () => {
  using hub = await serveHub(split(1));
  const models = [{ name: "net", path: NAME }];
  await using manager = await ModelManager.open([{ name: "net", data: adding(9)["model.onnx"] }]);
  for (const open of [
    (options) => ModelManager.open(models, options),
    (options) => manager.load({ name: "other", path: NAME }, options),
    (options) => manager.replace(models[0], options),
    (options) => EngineGraph.open({ engines: [{ name: "net", models }] }, options),
  ]) {
    // A TenonError is the kind of reason that would be reworded.
    const [stopper, reason, files] = [new AbortController(), new TenonError("TIMEOUT", "too slow"), []];
    const stalled = stall(hub);
    const opening = open({ signal: stopper.signal, onProgress: ({ file }) => files.push(file) });
    await stalled;
    await until(() => files.includes("hf://me/net/w.data"));
    stopper.abort(reason);
    await assert.rejects(opening, (error) => error === reason);
    await assert.rejects(open({ signal: stopper.signal }), (error) => error === reason);
    await assert.rejects(open({ onProgress: 1 }), invalid("onProgress"));
  }
  assert.deepEqual([manager.names, (await manager.process(feeds)).y.data[0]], [["net"], 9]);

  const [stopper, stalled] = [new AbortController(), stall(hub)];
  const [first, waiting] = [manager.replace(models[0]), manager.replace(models[0], { signal: stopper.signal })];
  const finish = await stalled;
  stopper.abort();
  await assert.rejects(waiting, { name: "AbortError" });
  finish();
  await first;
  assert.equal((await manager.process(feeds)).y.data[0], 1);
});

test("an abort at any step of a manager's load leaves nothing loaded", async () => {
  await using manager = await ModelManager.open([]);
  const before = unclosedCount();
  for (let steps = 0; manager.names.length === 0; steps++) {
    assert.equal(unclosedCount(), before);
    const stopper = new AbortController();
    const loading = manager.load({ name: "net", data: adding(2)["model.onnx"] }, { signal: stopper.signal });
    const ended = loading.catch((error) => assert.equal(error, "enough"));
    for (let step = 0; step < steps ** 2; step++) await new Promise(setImmediate);
    stopper.abort("enough");
    await ended;
  }
  assert.equal((await manager.process(feeds)).y.data[0], 2);
});

test("opens at the same time fetch each file once, and report it from 0 to its size", async () => {
  using hub = await serveHub(split(1));
  const reports = [];
  const onProgress = (progress) => reports.push(progress);
  assert.deepEqual(await Promise.all([1, 2, 3].map(() => answerOf(NAME, { onProgress }))), [1, 1, 1]);
  assert.deepEqual(hub.fetched, ["model.onnx", "w.data"]);
  const file = "hf://me/net/w.data";
  const ofWeights = reports.filter((report) => report.file === file);
  assert.deepEqual(
    [ofWeights[0], ofWeights.at(-1)],
    [0, 16].map((loaded) => ({ file, loaded, total: 16 })),
  );
});

test("two processes can fetch one file, and what a killed one left never loads and is cleared away", async () => {
  using hub = await serveHub(split(1));
  const command = ["info", NAME, "--implementation", "local"];
  const children = [];
  const killed = tenon(command, { onStart: (child) => children.push(child) });
  await stall(hub);
  await until(() => hub.cached().includes("partial"));
  children[0].kill("SIGKILL");
  await killed;
  assert.throws(() => Interpreter.openSync(`hf://me/net@${hub.commit}/model.onnx`), tenonError("UNSUPPORTED"));

  const slow = tenon(command);
  const finish = await stall(hub);
  assert.equal(await answerOf(), 1);
  finish();
  assert.equal((await slow).code, 0);
  assert.deepEqual([await answerOf(), hub.cached()], [1, ["model.onnx", "w.data"]]);
});

test("where links are refused, each file is kept once", async () => {
  using hub = await serveHub(split(1));
  const { symlinkSync } = fs;
  fs.symlinkSync = () => assert.fail("EPERM");
  try {
    assert.equal(await answerOf(), 1);
  } finally {
    fs.symlinkSync = symlinkSync;
  }
  assert.deepEqual([hub.cached(), fs.readdirSync(join(hub.folder, "blobs"))], [["model.onnx", "w.data"], []]);
});

test("a cache that cannot be written says what to set", async () => {
  using _ = await serveHub(adding(1));
  using __ = withVariables({ HF_HOME: join(folderWith({ file: "" }), "file") });
  await assert.rejects(answerOf(), tenonError("UNSUPPORTED", "HF_HOME"));
});

test("sha256 checks what the cache has", async () => {
  const files = split(1);
  using _ = await serveHub(files);
  const open = () => answerOf(new Model(NAME, { sha256: Object.values(files).map(sha256Of) }));
  assert.equal(await open(), 1);
  writeFileSync(await downloadFile("hf://me/net/w.data"), new Uint8Array(16));
  await assert.rejects(open(), tenonError("INVALID_MODEL", "w.data", "SHA-256"));
});

test("a command shows a bar on stderr as it fetches, and writes nothing of its own to the cache", async () => {
  using hub = await serveHub({ "model.onnx": addWeights(ramp(300_000)) });
  const { code, stdout, stderr } = await tenon(["info", NAME, "--json"]);
  assert.deepEqual([code, JSON.parse(stdout).placement.backend], [0, "onnx"]);
  assert.match(stderr, /^░{24} 0\.0 of 1\.2 MB {2}hf:\S+\n.*█{24} 1\.2 of 1\.2 MB {2}hf:\/\/me\/net\/model\.onnx\n$/s);
  const refused = await tenon(["encrypt", NAME, "--key", "ab".repeat(32)]);
  assert.match(refused.stderr, /^tenon: .*needs --output/m);
  assert.ok(!existsSync(join(hub.folder, "snapshots", hub.commit, "model.onnx.enc")));
});
