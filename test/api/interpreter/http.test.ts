// `Interpreter.connect` over loopback: to our handler, and to mocks of servers that say less or go wrong.
import assert from "node:assert/strict";
import { inspect } from "node:util";
import fc from "fast-check";
import { castInJavaScript } from "../../../src/api/tensor/cast.ts";
import { ARRAY_TYPES, DTYPES } from "../../../src/api/tensor/dtype.ts";
import { Aipp, Interpreter, Tensor } from "../../../src/mod.ts";
import { assertTensor, invalid, PROPERTY, tenonError } from "../../support/expect.ts";
import { until } from "../../support/managers.ts";
import {
  counter,
  counting,
  FOREVER,
  fixture,
  float,
  floatsOf,
  identity,
  negate,
  node,
  sumAndDifference,
  writeModel,
} from "../../support/models.ts";
import { assertSame, identities, samplesOf } from "../../support/samples.ts";
import { freePort, listenWith, openHandler } from "../../support/servers.ts";
import { test, testWith } from "../../support/test.ts";

/** Without `isBinary`, the server lists no extension. */
async function serve(models, { isBinary = true, ...options } = {}) {
  const { manager, handler } = await openHandler(models, options);
  const server = await listenWith((request) =>
    isBinary || !request.url.endsWith("/v2") ? handler.fetch(request) : Response.json({}),
  );
  return {
    ...server,
    manager,
    connect: (name, more) => Interpreter.connect(`${server.url}/v2/models/${name}`, more),
    async [Symbol.asyncDispose]() {
      server[Symbol.dispose]();
      await manager.close();
    },
  };
}

/** A server with this metadata, whose inferences `answer` gives. */
async function mock(metadata, answer) {
  const server = await listenWith((request, outgoing) =>
    request.method === "GET" ? Response.json(metadata) : answer(request, outgoing),
  );
  return { ...server, connect: (more) => Interpreter.connect(`${server.url}/v2/models/m`, more) };
}

const vector = (...values) => Tensor.from(values, [values.length]);
const output = (name, datatype, shape, data) => ({ name, datatype, shape, data });

test("every dtype comes back as it went, as a matrix, a scalar or empty, in both encodings", async () => {
  for (const isBinary of [true, false]) {
    await using server = await serve(identities(), { isBinary });
    for (const dtype of DTYPES) {
      await using model = await server.connect(dtype);
      assert.deepEqual(model.inputs, [{ index: 0, name: "x", dtype }]);
      for (const x of samplesOf(dtype)) assertSame((await model.run({ x })).y, x);
      assert.equal("inference-header-content-length" in server.seen.at(-1).headers, isBinary);
    }
  }
});

test("KServe gets binary data from the version that first took it, and JSON before", async () => {
  for (const [version, isBinary] of Object.entries({
    "0.9.0": false,
    "0.13.1": false,
    "0.14.0": true,
    "1.2.0": true,
  })) {
    using server = await mock({ name: "kserve", version }, () => Response.json({ outputs: [] }));
    await (await server.connect()).run({ x: vector(1) });
    assert.equal("inference-header-content-length" in server.seen.at(-1).headers, isBinary, version);
  }
});

test("it is an Interpreter, with the same feeds, options and checks", async () => {
  await using server = await serve({ pair: { data: sumAndDifference("n", 2), version: "3" } });
  const model = await server.connect("pair/versions/3/infer");
  assert.ok(model instanceof Interpreter);
  const { backend, version, accelerator } = server.manager.describe().placement;
  const url = `${server.url}/v2/models/pair/versions/3`;
  assert.deepEqual(model.placement, { backend, version, accelerator, library: "", pid: 0, url });
  assert.deepEqual(model.metadata, server.manager.describe().metadata);
  assert.deepEqual(model.outputs[1], { index: 1, name: "difference", dtype: "float32", shape: [-1, 2] });

  const a = Float32Array.of(5, 7);
  const pending = model.run({ a, b: [1, 2] });
  a.fill(0);
  const results = await pending;
  assert.deepEqual([Object.getPrototypeOf(results), results.sum.address % 512n], [null, 0n]);
  assertTensor(results.difference, [1, 2], [4, 5]);
  const sum = Tensor.alloc("float32", [1, 2]);
  const chosen = await model.run([a, results.sum], { outputs: [0], into: { sum } });
  assert.deepEqual([Object.keys(chosen), chosen.sum === sum], [["sum"], true]);
  assertTensor(sum, [1, 2], [6, 9]);

  assert.equal(server.seen.at(-1).headers["accept-encoding"], "identity");
  const sent = server.seen.length;
  await assert.rejects(model.run({ a }), invalid('"b" is missing'));
  await assert.rejects(model.run({ a, b: new Int32Array(2) }), invalid("takes float32"));
  await assert.rejects(model.run({ a, b: vector(1, 2) }), invalid("must have the shape [any, 2]"));
  await assert.rejects(model.run([a, a], { outputs: ["product"] }), invalid("no output"));
  await assert.rejects(model.run([a, a], { timeOut: 1 }), invalid("no option"));
  assert.equal(server.seen.length, sent);
  await assert.rejects(model.run([a, [1, 2, 3, 4]], { into: { sum } }), invalid("its tensor in into has [1, 2]"));
  for (const call of [() => model.runSync([a, a]), () => model.invokeSync(), () => model.devices])
    assert.throws(call, tenonError("UNSUPPORTED", "server"));
  await assert.rejects(server.connect("pair/versions/4"), tenonError("INVALID_MODEL", 'no version "4"'));

  const last = model.run([a, a]);
  const closing = model.close();
  await assert.rejects(model.run([a, a]), tenonError("CLOSED"));
  await closing;
  assertTensor((await Promise.race([last, "unsettled"])).sum, [1, 2], [0, 0]);
});

test("bound inputs stay set, and can be written through their views", async () => {
  await using server = await serve({ pair: sumAndDifference("n", "m") });
  const model = await server.connect("pair");
  assert.throws(() => model.getOutput("sum"), tenonError("INVALID_STATE"));
  assert.throws(() => model.getInput("a"), tenonError("INVALID_STATE", "resizeInput"));
  model.resizeInput("a", [1, 2]);
  const view = model.getInput("a");
  view.data.set([5, 7]);
  await assert.rejects(model.invoke(), tenonError("INVALID_STATE", '"b" is not set'));
  model.setInput(1, Tensor.from([1, 2], [1, 2]));
  const invoked = model.invoke();
  assert.throws(() => model.setInput("a", [0, 0]), tenonError("BUSY"));
  await invoked;
  assertTensor(model.getOutput("sum"), [1, 2], [6, 9]);
  model.setInput("a", [10, 20]);
  assertTensor(view, [1, 2], [10, 20]);
  await model.invoke();
  assertTensor(model.getOutput(1), [1, 2], [9, 18]);
  assert.throws(() => model.getOutput("product"), invalid("no output"));
  assert.equal(model.inputBinding("a").zeroCopy, false);
  await model.close();
  assert.ok(view.closed);
});

test("any name works, and so do strings in into, optional values and frames", async () => {
  const names = ["__proto__", 'é "\\/\n'];
  const odd = writeModel({
    inputs: { [names[0]]: float(1) },
    outputs: { [names[1]]: float(1) },
    nodes: [node("Neg", [names[0]], [names[1]])],
  });
  const [text, optional] = [identity({ dtype: "string" }), identity({ optional: float(1) })];
  await using server = await serve({ 模型: odd, text, optional, image: negate(1, 3, 2, 2) });
  assertTensor((await (await server.connect("模型")).run([[2]]))[names[1]], [1], [-2]);
  const y = Tensor.alloc("string", [1]);
  await (await server.connect("text")).run([vector("word")], { into: { y } });
  assert.deepEqual(y.data, ["word"]);
  assert.equal((await (await server.connect("optional")).run({})).y, null);

  const [frame, aipp] = [
    Uint8Array.from({ length: 48 }, (_, at) => at),
    new Aipp({ format: "RGB", width: 4, height: 4, resize: { width: 2, height: 2 } }),
  ];
  const wanted = server.manager.processSync("image", [frame], { aipp }).y;
  assertSame((await (await server.connect("image")).run([frame], { aipp })).y, wanted);
});

testWith(["tflite"], "a quantised model is FP32 to other clients, and to ours what it is locally", async () => {
  const path = fixture("branches/model.int8.tflite");
  await using server = await serve({ net: { path } });
  await using local = await Interpreter.open(path);
  await using model = await server.connect("net");
  const essentials = ({ name, dtype, shape, quantization }) => ({ name, dtype, shape, quantization });
  assert.deepEqual(
    [...model.inputs, ...model.outputs].map(essentials),
    [...local.inputs, ...local.outputs].map(essentials),
  );
  const feeds = Object.fromEntries(
    local.inputs.map(({ name }) => [name, floatsOf(`branches/${name.includes("skip") ? "skip" : "image"}.f32`)]),
  );
  for (const native of [false, local.outputs.map(({ name }) => name)]) {
    const [got, wanted] = [await model.run(feeds, { native }), local.runSync(feeds, { native })];
    for (const { name } of local.outputs) assertSame(got[name], wanted[name]);
  }

  const { inputs } = await (await fetch(model.placement.url)).json();
  assert.deepEqual([inputs[0].datatype, inputs[0].parameters.native_datatype], ["FP32", "INT8"]);
  const body = JSON.stringify({ inputs: inputs.map((info) => ({ ...info, data: [...feeds[info.name]] })) });
  const [{ name, data }] = (await (await fetch(`${model.placement.url}/infer`, { method: "POST", body })).json())
    .outputs;
  assert.deepEqual(data, [...local.runSync(feeds)[name].data]);
});

test("a signal or a timeout ends a run or a connect at once, and a full queue is QUEUE_FULL", async () => {
  await using server = await serve({ m: { data: counter(), queueLimit: 1 } });
  const model = await server.connect("m");
  const [stopper, reason] = [new AbortController(), { mine: true }];
  const aborted = model.run(counting(FOREVER), { signal: stopper.signal }).catch((error) => error);
  await until(() => server.manager.statistics().running === 1);
  const late = assert.rejects(model.run(counting(1), { timeout: 700 }), tenonError("TIMEOUT", "700 ms"));
  await until(() => server.manager.statistics().queued === 1);
  await assert.rejects(model.run(counting(1)), tenonError("QUEUE_FULL", "429", "is full"));
  await late;
  stopper.abort(reason);
  assert.equal(await aborted, reason);

  using silent = await listenWith(() => {});
  await assert.rejects(Interpreter.connect(`${silent.url}/v2/models/m`, { timeout: 20 }), tenonError("TIMEOUT"));
});

test("a server that describes nothing, or describes it wrongly, is taken at its answer", async () => {
  const outputs = [output("y", "INT64", [2, 1], [[1], [2]]), output("label", "BYTES", [1], ["cat"])];
  const unsound = [{ name: "x", datatype: "", shape: [] }];
  for (const metadata of [{}, { inputs: null, outputs: [] }, { inputs: unsound, outputs: [7] }]) {
    using server = await mock(metadata, () => Response.json({ outputs }));
    const model = await server.connect();
    assert.deepEqual([model.inputs, model.outputs, model.placement.accelerator], [[], [], "unknown"]);
    const y = Tensor.alloc("int64", [2, 1]);
    assert.deepEqual((await model.run({ x: vector(1.5) }, { into: { y } })).label.data, ["cat"]);
    assertTensor(y, [2, 1], [1n, 2n]);
    assert.deepEqual(JSON.parse(server.seen.at(-1).body), { inputs: [output("x", "FP32", [1], [1.5])] });
    assert.deepEqual(Object.keys(await model.run({ x: y }, { outputs: ["label"] })), ["label"]);
    await assert.rejects(model.run({ x: y }, { outputs: ["z"] }), tenonError("INVALID_RESPONSE", '"z" is not in it'));
    await assert.rejects(model.run({ x: new Float32Array(1) }), invalid("does not describe"));
    await assert.rejects(model.run([y]), invalid("needs a name"));
    model.setInput("x", y);
    model.getInput("x").data[0] = 9n;
    await model.invoke();
    assert.deepEqual([JSON.parse(server.seen.at(-1).body).inputs[0].data, model.getOutput(1).data], [[9, 2], ["cat"]]);
  }
  const vague = {
    inputs: [output("x", "FP32", [-1]), output("mask", "BOOL", ["2"])],
    outputs: [output("y", "FP32", [5])],
  };
  using server = await mock(vague, () => Response.json({ outputs }));
  const results = await (await server.connect()).run({ x: Tensor.alloc("float32", [2, 2]), mask: null });
  assertTensor(results.y, [2, 1], [1n, 2n]);
  assert.deepEqual(JSON.parse(server.seen.at(-1).body).inputs, [output("x", "FP32", [2, 2], [0, 0, 0, 0])]);
});

test("a failure has a stable code and the server's words, and is sent once", async () => {
  let answer = null;
  using server = await mock({}, (_, outgoing) => answer(outgoing));
  const model = await server.connect();
  const failing = (status, body) => () =>
    new Response(typeof body === "string" ? body : JSON.stringify(body), { status });
  for (const [given, code, words] of [
    [failing(400, { error: "no such input" }), "INVALID_ARGUMENT", "answered 400: no such input"],
    [failing(422, { detail: [{ msg: "field required" }] }), "INVALID_ARGUMENT", "field required"],
    [failing(403, ""), "UNAUTHORIZED", "403"],
    [failing(404, "null"), "INVALID_MODEL", "404"],
    [failing(413, "too large"), "LIMIT_EXCEEDED", "too large"],
    [failing(500, { error: "it died", code: "SERVICE_DIED" }), "SERVICE_DIED", "it died"],
    [failing(500, { error: "e".repeat(1e6), code: "CLOSED" }), "BACKEND_FAILED", /^.{2000,2200}$/],
    [failing(502, "<html><title>502 Bad Gateway</title></html>"), "UNAVAILABLE", /: 502 Bad Gateway$/],
    [failing(503, { error: "busy" }), "UNAVAILABLE", "busy"],
    [failing(504, "slow"), "TIMEOUT", "slow"],
    [failing(200, "<html>"), "INVALID_RESPONSE", "not JSON"],
    [failing(200, { outputs: [output("y", "FP32", [1e9], [1])] }), "INVALID_RESPONSE", "got 1"],
    [(outgoing) => void outgoing.destroy(), "UNAVAILABLE", "No answer"],
  ]) {
    answer = given;
    const before = server.seen.length;
    await assert.rejects(model.run({ x: vector(1) }), tenonError(code, words));
    assert.equal(server.seen.length, before + 1, `${words}`);
  }
  const unused = `http://127.0.0.1:${await freePort()}`;
  await assert.rejects(Interpreter.connect(`${unused}/v2/models/m`), tenonError("UNAVAILABLE", unused));
  for (const url of [unused, `${unused}/v2/models/`, "localhost:8000/v2/models/m", 7])
    await assert.rejects(Interpreter.connect(url), invalid("/v2/models/NAME"));
});

test("a token is in no message, and follows no redirect", async () => {
  const secret = "tok3n-of-mine";
  const headers = { Authorization: `Bearer ${secret}` };
  const isDiscreet = (code, words) => (error) => tenonError(code, words)(error) && !inspect(error).includes(secret);
  await using ours = await serve({ m: negate(1) }, { token: secret });
  assertTensor((await (await ours.connect("m", { headers: new Headers(headers) })).run([[1]])).y, [1], [-1]);
  await assert.rejects(ours.connect("m"), tenonError("UNAUTHORIZED", "Bearer"));
  await assert.rejects(
    ours.connect("m", { headers: { a: `${secret}\nb` } }),
    isDiscreet("INVALID_ARGUMENT", "one line"),
  );
  await assert.rejects(ours.connect("m", { headers: { a: undefined } }), invalid("headers"));
  const withPassword = `${ours.url.replace("//", `//me:${secret}@`)}/v2/models/m`;
  await assert.rejects(Interpreter.connect(withPassword), isDiscreet("INVALID_ARGUMENT", "in headers"));

  using echo = await listenWith(
    ({ url, headers }) => new Response(`${url} ${headers.get("authorization")}`, { status: 401 }),
  );
  const echoed = `${echo.url}/prefix/v2/models/m`;
  await assert.rejects(Interpreter.connect(echoed, { headers }), isDiscreet("UNAUTHORIZED", "[hidden]"));
  await assert.rejects(Interpreter.connect(`${echoed}?key=${secret}`), isDiscreet("UNAUTHORIZED", "[hidden]"));
  assert.equal(echo.seen.at(-1).path, `/prefix/v2/models/m?key=${secret}`);

  using mover = await mock({}, () => new Response("", { status: 307, headers: { location: echoed } }));
  await assert.rejects((await mover.connect({ headers })).run({}), isDiscreet("INVALID_RESPONSE", echoed));
  assert.equal(echo.seen.length, 2);
});

test("a scale that would lose every value is passed over, and the input travels as floats", async () => {
  for (const scale of ["0", "1e999"]) {
    const parameters = `{"native_datatype":"INT8","scale":${scale},"zero_point":1}`;
    const body = `{"inputs":[{"name":"x","datatype":"FP32","shape":[1],"parameters":${parameters}}]}`;
    using server = await listenWith(() => new Response(body));
    await using model = await Interpreter.connect(`${server.url}/v2/models/m`);
    assert.deepEqual(model.inputs, [{ index: 0, name: "x", dtype: "float32", shape: [1] }]);
  }
});

test("without the shim, a cast gives the same values", () => {
  const dtypes = fc.constantFrom(...DTYPES.filter((dtype) => dtype !== "string"));
  // Rounding these to a double first would make them ties for float32 and bfloat16.
  const nearTies = [2n ** 60n + 2n ** 36n + 1n, 2n ** 60n + 2n ** 52n + 1n, -(2n ** 60n) - 2n ** 36n - 1n];
  const property = fc.property(
    dtypes,
    dtypes,
    fc.uint8Array({ minLength: 256, maxLength: 256 }),
    (from, dtype, bytes) => {
      const data = new ARRAY_TYPES[from](bytes.slice().buffer);
      if (from === "int64") data.set(nearTies);
      const [source, result] = [Tensor.wrap(data, [data.length], { dtype: from }), Tensor.alloc(dtype, [data.length])];
      castInJavaScript(data, from, result.data, dtype);
      assertSame(result, source.cast(dtype));
    },
  );
  fc.assert(property, { ...PROPERTY, numRuns: 1000 });
});
