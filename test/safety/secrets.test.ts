// Plants a secret in each place of the API that takes one, and searches all that is thrown, logged or served.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { hasServices } from "../../src/ffi/platforms.ts";
import { EngineGraph } from "../../src/graph.ts";
import { encryptModel, Interpreter, Model, ModelManager } from "../../src/mod.ts";
import { InferenceSession } from "../../src/onnxruntime.ts";
import { createHandler } from "../../src/server.ts";
import { Classifier } from "../../src/vision.ts";
import { assertTensor, invalid, tenonError } from "../support/expect.ts";
import { recorded } from "../support/log.ts";
import { fixture, negate } from "../support/models.ts";
import { folderWith } from "../support/process.ts";
import {
  assertDiscreet,
  BASIC,
  errorsOf,
  FIRST_HALF,
  SECOND_HALF,
  SECRET,
  serveFiles,
  withBoth,
  withPassword,
  withSignature,
} from "../support/secrets.ts";
import { freePort, listenWith, openHandler } from "../support/servers.ts";
import { test, testWith } from "../support/test.ts";

const MODEL = negate(1);

/** Each action must fail, with no trace of the secret in its error or in the log. */
async function sweep(actions) {
  let errors = {};
  const log = await recorded("info", async () => (errors = await errorsOf(actions)));
  assertDiscreet({ ...errors, log });
  return errors;
}

const each = (values, action) =>
  Object.fromEntries(Object.entries(values).map(([name, value]) => [name, () => action(value)]));

async function assertNegates(source, config) {
  await using model = await Interpreter.open(source, config);
  assertTensor((await model.run([[2]])).y, [1], [-2]);
}

test("the search finds a secret in a message, a cause, a hidden field and a header", () => {
  const hidden = Object.defineProperty(new Error("no"), "input", { value: FIRST_HALF });
  for (const value of [new Error(SECRET), new Error("no", { cause: hidden }), { deep: [{ header: BASIC }] }])
    assert.throws(() => assertDiscreet({ value }), /The secret shows/);
});

test("a model's URL with a password opens, and only its own origin is sent that", async () => {
  using other = await listenWith(() => new Response(MODEL));
  using server = await serveFiles({ "m.onnx": MODEL });
  await assertNegates(withBoth(`${server.url}/m.onnx`));
  assert.deepEqual([server.seen[0].path, server.seen[0].headers.authorization], [withSignature("/m.onnx"), BASIC]);

  await assertNegates(withPassword(`${server.url}/moved?to=/m.onnx`));
  assert.equal(server.seen.at(-1).headers.authorization, BASIC);
  await assertNegates(withPassword(`${server.url}/moved?sig=${SECRET}&to=${other.url}/m.onnx`));
  assertDiscreet({ "the other origin": other.seen });

  // Escapes stand for bytes, which need not be UTF-8, and a lone "%" for itself.
  for (const [written, sent] of [
    ["t%C3%B6k%40n", "t\xc3\xb6k@n:"],
    ["me:100%:é%ff", "me:100%:\xc3\xa9\xff"],
    [":only", ":only"],
  ]) {
    await assertNegates(other.url.replace("//", `//${written}@`));
    assert.equal(other.seen.at(-1).headers.authorization, `Basic ${btoa(sent)}`);
  }
});

testWith(["ncnn"], "the weights beside a model's URL are fetched with its password, which stays secret", async () => {
  const read = (name) => readFileSync(fixture(`branches/model.ncnn.${name}`));
  using server = await serveFiles({ "m.param": read("param"), "m.bin": read("bin"), "alone.param": read("param") });
  await (await Interpreter.open(withBoth(`${server.url}/m.param`))).close();
  const { alone } = await sweep({ alone: () => Interpreter.open(withBoth(`${server.url}/alone.param`)) });
  assert.match(alone.message, /alone\.bin.*404/);
});

test("a model's URL keeps its secrets, however the fetch fails", async () => {
  using server = await serveFiles({ "junk.onnx": "junk", "empty.onnx": "" });
  const closed = `http://127.0.0.1:${await freePort()}`;
  const urls = {
    ...Object.fromEntries(
      ["absent", "reset", "cut", "gzip", "loop", "echo", "junk.onnx", "empty.onnx"].map((name) => [
        name,
        `${server.url}/${name}`,
      ]),
    ),
    closed,
    "no TLS": server.url.replace("http", "https"),
    "bad port": "http://127.0.0.1:99999/m.onnx",
    "bad scheme": "s3://bucket/m.onnx",
    "file with a host": "file://127.0.0.1/m.onnx",
    "one slash": "http:/127.0.0.1:99999/m.onnx",
    "leading space": ` ${closed}/m.onnx`,
  };
  const errors = await sweep(each(urls, (url) => Interpreter.open(withBoth(url))));
  tenonError("INVALID_MODEL", `Cannot read ${server.url}/absent: the server answered 404`)(errors.absent);
  tenonError("INVALID_MODEL", closed, /refused|connect/i)(errors.closed);
  await sweep(each(urls, (url) => Interpreter.open(withSignature(url))));

  const movedTo = (target) => `${server.url}/moved?to=${encodeURIComponent(target)}`;
  const others = {
    "signed target": movedTo(withSignature(closed)),
    "target with a password": movedTo(withPassword(closed)),
    "bad target": movedTo(withBoth("http://127.0.0.1:99999/")),
    fragment: `${closed}/m.onnx#${SECRET}`,
    "token as the user": closed.replace("//", `//${SECRET}@`),
    "slash in the password": closed.replace("//", `//me:${FIRST_HALF}/${SECOND_HALF}@`),
    "as an object": new URL(withBoth(closed)),
  };
  await sweep(each(others, (url) => Interpreter.open(url)));
});

test("so it does wherever a model's URL goes, and where one is given by mistake", async () => {
  using server = await serveFiles({ "m.onnx": MODEL });
  const [good, bad] = [withBoth(`${server.url}/m.onnx`), withBoth(`${server.url}/reset`)];
  await sweep({
    sync: () => Interpreter.openSync(good),
    second: () => Interpreter.open([good, bad]),
    "needless second": () => Interpreter.open([good, good], { backend: "tflite" }),
    external: () => Interpreter.open(new Model(good, { externalData: { "w.bin": bad } })),
    remote: () => Interpreter.open(bad, { implementation: "remote" }),
    "wrong shape": () => Interpreter.open(new Model(good, { inputs: { z: { shape: [1] } } })),
    tune: () => Interpreter.tune(bad, [[1]]),
    encrypt: () => encryptModel(bad, { key: SECRET }),
    session: () => InferenceSession.create(bad),
    classifier: () => Classifier.open(good),
    manager: () => ModelManager.open([{ name: "m", path: bad }]),
    subPath: () => ModelManager.open([{ name: "m", path: good, subPath: bad }]),
    subPaths: () => ModelManager.open([{ name: "m", path: good, subPath: [bad, bad] }]),
    "as a name": () => ModelManager.open([{ name: good }]),
    "as a description": () => ModelManager.open([good]),
    graph: () =>
      EngineGraph.open(`engines { id: 1 name: "e" oper { name: "ModelManager" mode_desc { path: "${bad}" } } }`),
    "as a graph": () => EngineGraph.open(good),
    "as a graph's path": () => EngineGraph.open(withPassword(`${server.url}/graph.config`)),
  });

  const log = await recorded("info", async () => {
    await using model = await Interpreter.open(good);
    await using server = await openHandler({ m: { path: good } });
    const answers = await Promise.all(
      ["/v2/models/m", "/metrics"].map(async (path) => (await server.call(path)).text()),
    );
    const { placement, metadata, config, graphs } = model;
    const facts = { placement, metadata, config, graphs, described: server.manager.describe() };
    assertDiscreet({ model, source: new Model(good), manager: server.manager, answers, ...facts });
  });
  assertDiscreet({ log });
});

test("a client's URL and headers, and a server's token, stay secret", async () => {
  using server = await serveFiles({});
  using echo = await listenWith(({ url, headers }) => Response.json([url, ...headers], { status: 400 }));
  const [modelOn, closed] = [(url) => `${url}/v2/models/m`, `http://127.0.0.1:${await freePort()}`];
  const urls = {
    closed,
    echo: echo.url,
    reset: `${server.url}/reset`,
    gzip: `${server.url}/gzip`,
    loop: `${server.url}/loop`,
  };
  await sweep(each(urls, (url) => Interpreter.connect(withSignature(modelOn(url)))));
  const headers = {
    bearer: { authorization: `Bearer ${SECRET}` },
    basic: { authorization: BASIC },
    key: { "x-api-key": SECRET },
    quoted: { cookie: `id="${SECRET}"` },
    "two lines": { authorization: `${SECRET}\nb` },
    "as a name": { [`Bearer ${SECRET}`]: "" },
    "as text": `Authorization: Bearer ${SECRET}`,
  };
  await sweep(each(headers, (given) => Interpreter.connect(modelOn(echo.url), { headers: given })));

  await using ours = await openHandler({ m: MODEL }, { token: SECRET });
  await sweep({
    password: () => Interpreter.connect(withPassword(modelOn(closed))),
    "no model": () => Interpreter.connect(withSignature(closed)),
    "token as options": () => Interpreter.connect(modelOn(closed), SECRET),
    "token as the handler's options": () => createHandler(ours.manager, SECRET),
    "token with a space": () => createHandler(ours.manager, { token: `Bearer ${SECRET}` }),
    "token in a list": () => createHandler(ours.manager, { token: [SECRET] }),
  });
  using listener = await listenWith(ours.handler.fetch);
  const client = await Interpreter.connect(withSignature(modelOn(listener.url)), { headers: headers.bearer });
  const refused = await ours.call("/v2", { headers: { authorization: `Bearer ${FIRST_HALF}` } });
  const metrics = await (await ours.call(withSignature("/metrics"), { headers: headers.bearer })).text();
  assertDiscreet({
    client,
    placement: client.placement,
    handler: ours.handler,
    refused: await refused.text(),
    metrics,
  });
});

test("an encryption key stays secret, in each form and place", async () => {
  const sealed = await encryptModel(MODEL, { key: SECRET });
  const folder = folderWith({ "m.enc": sealed });
  const path = join(folder, "m.enc");
  const keys = {
    wrong: `${SECRET}!`,
    long: SECRET.repeat(1e5),
    list: [SECRET],
    boxed: Object(SECRET),
    symbol: Symbol(SECRET),
  };
  await sweep(each(keys, (key) => Interpreter.open(sealed, { key })));
  await sweep(each({ list: keys.list, long: keys.long }, (key) => ModelManager.open([{ name: "m", path, key }])));
  const engines = (model, items = []) => ({
    engines: [{ name: "e", models: [{ name: "m", path, ...model }], config: { items } }],
  });
  await sweep({
    "as the config": () => Interpreter.open(sealed, SECRET),
    "as encryptModel's options": () => encryptModel(MODEL, SECRET),
    misspelt: () => Interpreter.open(sealed, { kye: SECRET }),
    subKey: () => Interpreter.open(sealed, { key: SECRET, subKey: SECRET }),
    "another backend": () => Interpreter.open(sealed, { key: SECRET, backend: "tflite" }),
    "plain model": () => Interpreter.open(MODEL, { key: SECRET }),
    "in an item": () => ModelManager.open([{ name: "m", path, items: [{ name: "key", value: keys.wrong }] }]),
    "in a misspelt item": () => ModelManager.open([{ name: "m", path, items: [{ name: "kye", value: SECRET }] }]),
    "in a graph": () => EngineGraph.open(engines({ key: keys.wrong })),
    "two sub_keys": () => EngineGraph.open(engines({ sub_key: [SECRET, "b"] })),
    passcode: () => EngineGraph.open(engines({}, [{ name: "passcode", value: keys.wrong }])),
  });

  const log = await recorded("info", async () => {
    await using model = await Interpreter.open(path, {
      key: SECRET,
      implementation: hasServices() ? "remote" : "local",
    });
    await using manager = await ModelManager.open([{ name: "m", path, key: SECRET }]);
    await using graph = await EngineGraph.open(engines({ key: SECRET }));
    const { pid } = model.placement;
    const service =
      process.platform === "linux" &&
      ["cmdline", "environ"].map((file) => readFileSync(`/proc/${pid}/${file}`, "latin1"));
    const facts = { config: model.config, described: manager.describe(), picture: graph.toMermaid() };
    assertDiscreet({ model, manager, graph, service, ...facts });
  });
  assertDiscreet({ log });
});

/** Every text that one slip makes of this one: a character lost, or a stray one added, anywhere but within the secret. */
function slipsOf(text, strays) {
  return Array.from(text).flatMap((_, at) => {
    const [before, after] = [text.slice(0, at), text.slice(at)];
    return [before, before + after.slice(1), ...strays.map((stray) => before + stray + after)];
  });
}

test("no slip in a graph's config shows its keys", () => {
  const url = withBoth("https://127.0.0.1/m.onnx");
  const text = `graphs { engines { id: 1 engine_name: "e"
    ai_model { name: "m" path: "${url}" key: "${SECRET}"
      sub_key:
        ["${SECRET}"]
      size: 1
      sub_path: '${url}' }
    ai_config { items { name: "passcode" value: "${SECRET}" } items {
      name: "key"
      value: "${SECRET}"
    } } } }`;
  const json = JSON.stringify(EngineGraph.parseAll(text)[0], null, 1);
  const strays = ['"', "\\", "\n", "{", "”"];
  const configs = [text, text.replace(/\s+/g, " "), json].flatMap((config) => [
    ...slipsOf(config, strays),
    config.replaceAll(`"${SECRET}"`, SECRET),
    config.replaceAll(`"${SECRET}"`, `9${SECRET}`),
    config.replaceAll(`"${SECRET}"`, `-9${SECRET}`),
    config.replace(/"?key"?:/, ""),
  ]);
  const messages = new Set();
  for (const config of configs) {
    try {
      EngineGraph.parseAll(config);
    } catch (error) {
      assert.equal(error.cause, undefined);
      messages.add(error.message);
    }
  }
  assert.ok(messages.size > 100);
  assertDiscreet({ ...[...messages] });

  const parse = (config) => () => EngineGraph.parseAll(config);
  assert.throws(
    parse(text.replace(`key: "${SECRET}"`, `key: ${SECRET}`)),
    invalid("line 2: key must be a string in quotes"),
  );
  assert.throws(
    parse(text.replace("size: 1", "size: big")),
    invalid('line 5: size must be a whole number (int32), got "big"'),
  );
  assert.throws(parse(`{\n "key": ${SECRET} }`), invalid("not valid JSON", "line 2, column 9"));
});
