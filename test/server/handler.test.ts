// The handler by itself, with requests written by hand.

import assert from "node:assert/strict";
import { deflateSync, gzipSync } from "node:zlib";
import { Hono } from "hono";
import { DATATYPES } from "../../src/api/protocol/values.ts";
import { createHandler } from "../../src/server.ts";
import { invalid, sleep } from "../support/expect.ts";
import { lookUp, until } from "../support/managers.ts";
import { counter, FOREVER, float, identity, negate, node, sumAndDifference, writeModel } from "../support/models.ts";
import { identities } from "../support/samples.ts";
import { openHandler } from "../support/servers.ts";
import { test } from "../support/test.ts";

const JSON_LENGTH = "inference-header-content-length";
const input = (name, datatype, shape, data, parameters) => ({ name, datatype, shape, data, parameters });
const x = (data, shape = [data.length]) => ({ inputs: [input("x", "FP32", shape, data)] });
const count = (steps, more) => ({
  inputs: [input("steps", "INT64", [], [steps]), input("x", "FP32", [1], [0])],
  ...more,
});
/** With `data` as it is written. */
const literal = (dtype, shape, data) =>
  `{"inputs":[{"name":"x","datatype":"${DATATYPES[dtype]}","shape":[${shape}],"data":${data}}]}`;

function binary(fields, bytes) {
  const head = Buffer.from(JSON.stringify(fields));
  return [Buffer.concat([head, new Uint8Array(bytes)]), { headers: { [JSON_LENGTH]: `${head.length}` } }];
}

async function answer(pending) {
  const response = await pending;
  const body = await response.json();
  assert.equal(response.status, 200, body.error);
  return body;
}

const dataOf = async (pending) => (await answer(pending)).outputs[0].data;

async function refused(pending, status, pattern) {
  const response = await pending;
  const text = await response.text();
  assert.equal(response.status, status, text);
  assert.match(JSON.parse(text).error, pattern);
  return response;
}

test("health, metadata and versions follow the manager, and a name is never a path", async () => {
  await using server = await openHandler({ modèle: { data: sumAndDifference("n", 2), version: "1/β" } });
  const { call, manager } = server;
  assert.deepEqual(await answer(call("/v2/health/live")), { live: true });
  assert.deepEqual(await answer(call("/v2/health/ready")), { ready: true });
  assert.equal((await answer(call("/v2/"))).name, "tenon");
  const { parameters, ...metadata } = await answer(call("/v2/models/modèle/versions/1%2Fβ"));
  const tensors = (...names) => names.map((name) => ({ name, datatype: "FP32", shape: [-1, 2] }));
  assert.deepEqual(metadata, {
    name: "modèle",
    versions: ["1/β"],
    platform: "onnx_onnxv1",
    inputs: tensors("a", "b"),
    outputs: tensors("sum", "difference"),
  });
  assert.deepEqual([parameters.backend, parameters.accelerator], ["onnx", "cpu"]);
  await refused(call("/v2/models/modèle/versions/2/ready"), 404, /its version is "1\/β"/);
  for (const name of ["..%2Ftest%2Ffixtures%2Fbranches%2Fmodel.onnx", "__proto__", "%ff", "later"])
    await refused(call(`/v2/models/${name}`), 404, /no model .* has "modèle"/);
  await refused(call("/v2/repository/models/later/load", { method: "POST" }), 404, /no POST/);
  assert.equal((await refused(call("/v2/models/modèle/infer"), 405, /takes POST/)).headers.get("allow"), "POST");

  await manager.load({ name: "later", data: negate(1) });
  await manager.idleRelease();
  assert.deepEqual(await answer(call("/v2/models/later/ready")), { name: "later", ready: true });
  assert.deepEqual(await answer(server.post("later", { ...x([2]), id: "7", outputs: null, parameters: null })), {
    model_name: "later",
    id: "7",
    outputs: [{ name: "y", datatype: "FP32", shape: [1], data: [-2] }],
  });
  await manager.close();
  assert.equal((await call("/v2/health/ready")).status, 503);
  await refused(server.post("later", x([2])), 503, /stopping/);
});

test("JSON data keeps every value, flat or nested, and what would change is refused", async () => {
  await using server = await openHandler(identities());
  const post = (dtype, shape, data) => server.post(dtype, literal(dtype, shape, data));
  for (const [dtype, shape, sent, wanted = sent] of [
    ["int64", [3], "[-9223372036854775808,9007199254740993,9223372036854775807]"],
    ["uint64", [2], '["18446744073709551615", 2.0]', "[18446744073709551615,2]"],
    ["float32", [5], '[NaN, -Infinity, "Infinity", null, -0]', '["NaN","-Infinity","Infinity","NaN",-0.0]'],
    ["float64", [3], "[0.12345678901234568,10000000000000000000000,5e-324]", "[0.12345678901234568,1e+22,5e-324]"],
    ["float16", [2], "[1.5,70000]", '[1.5,"Infinity"]'],
    ["bfloat16", [1], "[257]", "[256]"],
    ["bool", [3], "[true,0,1]", "[true,false,true]"],
    ["string", [3], '["NaN \\" [[","1234567890123456789","\\\\"]'],
    ["int8", [2, 1, 3], "[[[1,2,3]],[[4,5,6]]]", "[1,2,3,4,5,6]"],
    ["int8", [1, 2, 3], "[[1,2,3],[4,5,6]]", "[1,2,3,4,5,6]"],
    ["int8", [2, 0], "[[],[]]", "[]"],
    ["int8", [], "5", "[5]"],
  ]) {
    const text = await (await post(dtype, shape, sent)).text();
    assert.ok(text.endsWith(`"shape":[${shape}],"data":${wanted}}]}`), text);
    JSON.parse(text);
  }
  for (const [dtype, shape, sent, pattern] of [
    ["int64", [1], "[9223372036854775808]", /to 9223372036854775807/],
    ["int64", [1], "[1e18]", /whole numbers/],
    ["uint8", [2], "[1,256]", /256 at index 1/],
    ["int32", [1], "[1.5]", /whole numbers/],
    ["int32", [1], "[null]", /got null/],
    ["float32", [1], '["1.5"]', /takes numbers/],
    ["float32", [3], "[1,2]", /holds 3 values, got 2/],
    ["float32", [2, 3], "[[1,2],[3,4],[5,6]]", /nested otherwise/],
    ["float32", [2, 2], "[[1,2,3],[4]]", /nested otherwise/],
    ["float32", [-1], "[1]", /from 0 up/],
    ["float32", [1], "[1,]", /not JSON/],
    ["string", [1], '["\\ud800"]', /surrogate/],
  ])
    await refused(post(dtype, shape, sent), 400, pattern);
  await refused(server.post("int8", literal("uint8", [1], "[1]")), 400, /takes int8, got a uint8/);
  assert.deepEqual(await dataOf(server.post("int8", `\ufeff${literal("int8", [1], "[1]")}\r\n`)), [1]);
});

test("binary tensors start anywhere, mix with JSON ones, and must account for every byte", async () => {
  await using server = await openHandler({ pair: sumAndDifference(2), string: identity({ dtype: "string" }) });
  const sized = (name, datatype, shape, size) => input(name, datatype, shape, undefined, { binary_data_size: size });
  const inputs = [input("a", "FP32", [2], [5, 7]), sized("b", "FP32", [2], 8)];
  const outputs = [{ name: "sum", parameters: { binary_data: false } }, { name: "difference" }];
  const bytes = Float32Array.of(1, 2).buffer;
  for (const id of ["", "a", "ab", "abc"]) {
    const response = await server.post(
      "pair",
      ...binary({ id, inputs, outputs, parameters: { binary_data_output: true } }, bytes),
    );
    const [body, length] = [await response.arrayBuffer(), Number(response.headers.get(JSON_LENGTH))];
    assert.deepEqual(JSON.parse(new TextDecoder().decode(body.slice(0, length))).outputs, [
      { name: "sum", datatype: "FP32", shape: [2], data: [6, 9] },
      { name: "difference", datatype: "FP32", shape: [2], parameters: { binary_data_size: 8 } },
    ]);
    assert.deepEqual([...new Float32Array(body.slice(length))], [4, 5]);
  }
  await refused(server.post("pair", ...binary({ inputs }, 7)), 400, /7 bytes are left/);
  await refused(server.post("pair", ...binary({ inputs }, 9)), 400, /1 bytes that no/);
  await refused(
    server.post("pair", ...binary({ inputs: [sized("b", "FP32", [2], 4)] }, 4)),
    400,
    /takes 8 bytes, got 4/,
  );
  await refused(server.post("pair", { inputs }, { headers: { [JSON_LENGTH]: "999" } }), 400, /must be from 1 to/);
  await refused(server.post("pair", { inputs: [inputs[0], inputs[0]] }), 400, /"a" is given twice/);
  const strings = (...data) =>
    server.post("string", ...binary({ inputs: [sized("x", "BYTES", [1], data.length)] }, data));
  assert.deepEqual(await dataOf(strings(1, 0, 0, 0, 65)), ["A"]);
  await refused(strings(255, 255, 255, 255, 65), 400, /ends inside the string/);
  await refused(strings(1, 0, 0, 0, 65, 66), 400, /1 bytes after/);
  await refused(strings(1, 0, 0, 0, 255), 400, /not UTF-8/);
});

test("sequences are left out, and optional values may be", async () => {
  const mixed = writeModel({
    inputs: { x: float(1) },
    outputs: { all: { sequence: { dtype: "float32" } }, y: float(1) },
    nodes: [node("SequenceConstruct", ["x"], ["all"]), node("Neg", ["x"], ["y"])],
  });
  const [sequence, optional] = [identity({ sequence: float(1) }), identity({ optional: float(1) })];
  await using server = await openHandler({ mixed, sequence, optional });
  assert.equal((await answer(server.call("/v2/models/mixed"))).outputs.length, 1);
  assert.deepEqual(await dataOf(server.post("mixed", x([1]))), [-1]);
  await refused(server.post("mixed", { ...x([1]), outputs: [{ name: "all" }] }), 400, /is a sequence/);
  await refused(server.post("sequence", x([1])), 400, /is a sequence/);
  assert.deepEqual((await answer(server.post("optional", { inputs: [] }))).outputs, []);
  assert.deepEqual(await dataOf(server.post("optional", x([3]))), [3]);
});

test("a body past a limit is refused before it is read, inflated or parsed", async () => {
  await using server = await openHandler({ m: negate("n") }, { maxBodyBytes: 2e6, maxTensorBytes: 4000 });
  let pulled = 0;
  const endless = () =>
    new ReadableStream({ pull: (stream) => stream.enqueue(new Uint8Array(1e5).fill(32, 0, ++pulled)) });
  await refused(
    server.post("m", endless(), { duplex: "half", headers: { "content-length": "2000001" } }),
    413,
    /2000000/,
  );
  assert.ok(pulled <= 2, `${pulled}`);
  await refused(server.post("m", endless(), { duplex: "half" }), 413, /2000000 bytes/);
  assert.ok(pulled < 30, `${pulled}`);
  assert.equal((await dataOf(server.post("m", x(Array(1000).fill(1))))).length, 1000);
  await refused(server.post("m", x([], [1001])), 413, /4004 bytes, and the limit is 4000/);
  await refused(server.post("m", x([], Array(16).fill(1e14))), 413, /limit is 4000/);
  await refused(server.post("m", x([1], Array(17).fill(1))), 413, /at most 16 dimensions/);
  await refused(server.post("m", "[".repeat(1e6)), 413, /32 levels/);
  await refused(server.post("m", "{},".repeat(1e5)), 413, /objects and keys/);

  const encoded = (encoding, body) => server.post("m", body, { headers: { "content-encoding": encoding } });
  assert.deepEqual(await dataOf(encoded("gzip", gzipSync(JSON.stringify(x([1]))))), [-1]);
  assert.deepEqual(await dataOf(encoded("Deflate", deflateSync(JSON.stringify(x([1]))))), [-1]);
  await refused(encoded("gzip", gzipSync(new Uint8Array(3e7))), 413, /2000000 bytes/);
  await refused(encoded("gzip", "plain"), 400, /not in gzip/);
  await refused(encoded("br", "plain"), 415, /gzip or deflate/);
  assert.match(await (await server.call("/metrics")).text(), /^tenon_http_pending_bytes 0$/m);

  await using roomy = await openHandler({ m: negate("n") });
  await refused(roomy.post("m", new Uint8Array(2 ** 24 + 1).fill(44)), 413, /must travel as binary/);
  await refused(
    roomy.post("m", literal("float32", [1], `[${"0,".repeat(2 ** 22 + 1)}0]`)),
    413,
    /4194304 values.*binary/,
  );
  await refused(roomy.post("m", literal("string", [1], `["${"a".repeat(2 ** 23)}"]`)), 413, /a value of more.*binary/);
  await refused(roomy.post("m", { ...x([1]), id: "a".repeat(2 ** 20) }), 413, /beside its inputs' data.*binary/);
  const strings = input("x", "BYTES", [2 ** 16 + 1], undefined, { binary_data_size: 2 ** 18 + 4 });
  await refused(roomy.post("m", ...binary({ inputs: [strings] }, 2 ** 18 + 4)), 413, /65537 strings/);
});

test("a full queue is 429, a timeout 504, and a request that is given up stops", async () => {
  await using server = await openHandler({ m: { data: counter(), queueLimit: 2 } }, { maxPendingBytes: 5000 });
  const statistics = () => server.manager.statistics();
  const stopper = new AbortController();
  const blocker = server.post("m", count(FOREVER), { signal: stopper.signal });
  await until(() => statistics().running === 1);
  await refused(server.post("m", count(1, { parameters: { timeout: 20_000 } })), 504, /20 ms/);
  await refused(server.post("m", count(1, { id: "i".repeat(5000) })), 429, /more than 5000 bytes/);
  const order = [];
  const waiting = [2, 1].map((priority) => dataOf(server.post("m", count(priority, { parameters: { priority } }))));
  for (const pending of waiting) pending.then(([steps]) => order.push(steps));
  await until(() => statistics().queued === 2);
  assert.equal((await refused(server.post("m", count(1)), 429, /queue/)).headers.get("retry-after"), "1");
  stopper.abort();
  await Promise.all([blocker, ...waiting]);
  assert.deepEqual(order, [1, 2]);
  const metrics = await (await server.call("/metrics")).text();
  for (const [outcome, value] of Object.entries({ completed: 2, refused: 1, timed_out: 1, aborted: 1, failed: 0 }))
    assert.ok(metrics.includes(`tenon_requests_total{model="m",outcome="${outcome}"} ${value}\n`), metrics);
  assert.ok(metrics.includes('tenon_http_responses_total{status="429"} 2\n'), metrics);

  const hasty = createHandler(server.manager, { timeout: 10 });
  const body = JSON.stringify(count(FOREVER, { parameters: { timeout: 1e12 } }));
  await refused(hasty.fetch(new Request("http://localhost/v2/models/m/infer", { method: "POST", body })), 504, /10 ms/);
});

test("a request whose client has gone is cancelled, however quick the ones before it were", async () => {
  await using server = await openHandler({ m: negate("n") });
  const statusOf = async (signal) => (await server.post("m", x([1]), { signal })).status;
  for (let call = 0; call < 50; call++) assert.equal(await statusOf(undefined), 200);
  assert.equal(await statusOf(AbortSignal.abort()), 499);
});

test("requests are batched, and a bad one fails alone", async () => {
  await using server = await openHandler({ m: { data: lookUp(100), batching: { maxBatch: 4, maxDelay: 60_000 } } });
  const post = (id) => server.post("m", { inputs: [input("ids", "INT32", [1], [id])] });
  const [bad, ...good] = [5000, 1, 2, 3].map(post);
  assert.deepEqual(await Promise.all(good.map(dataOf)), [[101], [102], [103]]);
  assert.match((await (await bad).json()).error, /5000/);
  assert.equal(server.manager.statistics().batchSizes[4], 1);
});

test("draining turns readiness false, then refuses, and waits for what was accepted", async () => {
  await using server = await openHandler({ m: negate(1) });
  let upload = null;
  const slow = server.post("m", new ReadableStream({ start: (stream) => (upload = stream) }), { duplex: "half" });
  let isDrained = false;
  const drained = server.handler.drain({ delay: 50 }).then(() => (isDrained = true));
  const duringDelay = server.post("m", x([1]));
  for (const path of ["health/ready", "models/m/ready"]) assert.equal((await server.call(`/v2/${path}`)).status, 503);
  assert.deepEqual(await dataOf(duringDelay), [-1]);
  await sleep(80);
  await refused(server.post("m", x([1])), 503, /stopping/);
  assert.deepEqual([isDrained, (await server.call("/v2/health/live")).status], [false, 200]);
  upload.enqueue(new TextEncoder().encode(JSON.stringify(x([4]))));
  upload.close();
  await drained;
  assert.deepEqual(await dataOf(slow), [-4]);
});

test("a token guards all but the probes", async () => {
  await using server = await openHandler({ m: negate(1) }, { token: "s3cret" });
  await answer(server.call("/v2/health/ready"));
  for (const path of ["/v2", "/metrics", "/v2/models/m", "/v2/models/absent/ready"])
    assert.equal((await refused(server.call(path), 401, /Bearer/)).headers.get("www-authenticate"), "Bearer");
  const post = (authorization) => server.post("m", x([1]), { headers: { authorization } });
  for (const wrong of ["Bearer s3cre", "Bearer s3crets3cret", "Bearer S3cret", "Basic s3cret", "s3cret"])
    await refused(post(wrong), 401, /^(?!.*3cre)/);
  assert.deepEqual(await dataOf(post("bearer s3cret")), [-1]);
  for (const token of ["", "two words"])
    assert.throws(() => createHandler(server.manager, { token }), invalid(/^The token must be one word[^"]*$/));
  assert.throws(() => createHandler(server.manager, { tokne: "t" }), invalid("no option"));
  assert.throws(() => createHandler({}), invalid("takes a ModelManager"));
});

test("a web page cannot use the server, by a form or by a name of its own, unless that is allowed", async () => {
  await using server = await openHandler({ m: negate(1) });
  const status = async (options, host, origin) => {
    const init = { method: "POST", body: JSON.stringify(x([1])), headers: origin ? { origin } : {} };
    const request = new Request(`http://${host}/v2/models/m/infer`, init);
    return (await createHandler(server.manager, options).fetch(request)).status;
  };
  const [named, any] = [{ allowedHosts: ["Box.test"] }, { allowedHosts: ["*"] }];
  const site = { allowedOrigins: ["https://site.test/"] };
  for (const [wanted, ...given] of [
    [200, {}, "127.0.0.1:8000"],
    [200, {}, "[::1]:8000"],
    [200, {}, "localhost:8000", "http://localhost:8000"],
    [403, {}, "localhost:8000", "http://localhost:3000"],
    [403, {}, "localhost:8000", "null"],
    [403, {}, "box.test:8000"],
    [403, {}, "localhost.box.test"],
    [403, {}, "127.0.0.1.box.test"],
    [200, named, "box.test:8000", "http://box.test:8000"],
    [200, any, "box.test"],
    [403, any, "box.test", "http://box.test"],
    [200, site, "localhost", "https://site.test"],
    [403, site, "localhost", "https://site.test.box.test"],
  ])
    assert.equal(await status(...given), wanted, JSON.stringify(given));
  assert.throws(() => createHandler(server.manager, { allowedOrigins: ["site.test"] }), invalid("not an origin"));
  assert.throws(() => createHandler(server.manager, { allowedHosts: ["box:80"] }), invalid("no port"));
});

test("it mounts in another app", async () => {
  await using server = await openHandler({ m: negate(1) });
  const app = new Hono().mount("/ml", server.handler.fetch);
  const init = { method: "POST", body: JSON.stringify(x([1])) };
  assert.deepEqual(await dataOf(app.request("/ml/v2/models/m/infer", init)), [-1]);
});
