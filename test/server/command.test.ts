// `tenon serve` as a process, on the host's own HTTP server.
import assert from "node:assert/strict";
import { connect } from "node:net";
import { join } from "node:path";
import { Interpreter } from "../../src/mod.ts";
import { assertTensor, sleep, tenonError } from "../support/expect.ts";
import { counter, counting, FOREVER, negate, node, writeModel } from "../support/models.ts";
import { folderWith, runScript } from "../support/process.ts";
import { listenWith, modelFlags, startTenon } from "../support/servers.ts";
import { test } from "../support/test.ts";
import { losableModel } from "./outage.ts";
import { begin, post, textOf, untilServed } from "./sockets.ts";

test("it serves with its flags, and a client that disconnects cancels its request", async () => {
  const tokenFile = join(folderWith({ token: "\ufeffs3cret\r\n" }), "token");
  await using server = await startTenon([
    ...modelFlags({ counter: counter(), negate: negate("n") }),
    ...["--max-batch", "negate=3", "--max-delay", "negate=60000", "--queue-limit", "9", "--queue-limit", "counter=1"],
    ...["--model-version", "2", "--max-body-bytes", "6000000", "--token-file", tokenFile, "--drain-timeout", "5000"],
  ]);
  assert.match(server.announcement, /^Listening on http:\/\/127\.0\.0\.1:\d+\n {2}http.*\/v2\/models\/counter +onnx 1/);
  const headers = { authorization: "Bearer s3cret" };
  const open = (name) => Interpreter.connect(`${server.url}/v2/models/${name}/versions/2`, { headers });
  const metric = (pattern) => untilServed(`${server.url}/metrics`, pattern, headers);
  assert.equal((await fetch(`${server.url}/metrics`)).status, 401);

  const batched = await open("negate");
  const answers = await Promise.all([1, 2, 3].map((value) => batched.run([[value]])));
  for (const [at, { y }] of answers.entries()) assertTensor(y, [1], [-1 - at]);
  await metric(/batch_requests_count{model="negate"} 1\n/);
  assert.equal((await batched.run([new Float32Array(1e6).fill(2)])).y.data[999_999], -2);
  await assert.rejects(batched.run([new Float32Array(5e6)]), tenonError("LIMIT_EXCEEDED", "6000000"));
  const huge = begin(server.url, "/v2/models/negate/infer", { ...headers, "content-length": 3e9 });
  assert.match(await textOf(huge), /^413.*6000000/);

  const [model, stopper] = [await open("counter"), new AbortController()];
  const endless = () => model.run(counting(FOREVER), { signal: stopper.signal }).catch(({ name }) => name);
  const pending = [endless(), endless()];
  await metric(/queued{model="counter"} 1/);
  await assert.rejects(model.run(counting(1)), tenonError("QUEUE_FULL"));
  stopper.abort();
  assert.deepEqual(await Promise.all(pending), ["AbortError", "AbortError"]);
  await metric(/"counter",outcome="aborted"} 2/);
  assertTensor((await model.run(counting(3))).y, [1], [3]);
  const inputs = [
    { name: "steps", datatype: "INT64", shape: [], data: [FOREVER] },
    { name: "x", datatype: "FP32", shape: [1], data: [0] },
  ];
  // Hosts treat a body that comes with the headers differently from one that comes in pieces.
  for (const [at, padding] of [0, 1e6].entries()) {
    const hasty = post(server.url, "counter", JSON.stringify({ inputs }) + " ".repeat(padding), { headers });
    await metric(/running{model="counter"} 1/);
    hasty.socket.destroy();
    await metric(new RegExp(`status="499"} ${3 + at}\n`));
    await metric(/running{model="counter"} 0/);
  }
  const patient = post(
    server.url,
    "negate",
    JSON.stringify({ inputs: [{ ...inputs[1], data: [1] }] }) + " ".repeat(1e6),
    { headers },
  );
  await metric(/queued{model="negate"} 1/);
  await sleep(500);
  await Promise.all([2, 3].map((value) => batched.run([[value]])));
  assert.match(await textOf(patient), /^200/);

  const cut = begin(server.url, "/v2/models/negate/infer", { ...headers, "content-length": 5e6 });
  cut.socket.write(" ".repeat(1e5));
  await metric(/pending_bytes [1-9]/);
  cut.socket.destroy();
  await metric(/status="499"} 5\n/);
  await metric(/pending_bytes 0/);

  // Connections that have asked for nothing do not hold up the end.
  const idle = ["", "GET /v2 HT"].map((start) => {
    const socket = connect(Number(new URL(server.url).port), "127.0.0.1").on("error", () => {});
    socket.write(start);
    return socket;
  });
  await metric(/pending_bytes 0/);
  server.signal("SIGINT");
  const { code, stderr } = await server.ended;
  for (const socket of idle) socket.destroy();
  assert.deepEqual({ code, stderr }, { code: 0, stderr: "" });
});

test("after SIGTERM, what was accepted is answered whole", async () => {
  await using server = await startTenon([...modelFlags({ m: negate("n") }), "--json"]);
  const rebound = begin(server.url, "/v2/models/m/infer", { host: "page.test", "content-length": 0 });
  assert.match(await textOf(rebound), /^403.*--allow-host/);

  // The answer is too large for the socket's buffers, so it is still being sent when the handler is done.
  const data = Array(1e6).fill(0.1);
  const body = JSON.stringify({ inputs: [{ name: "x", datatype: "FP32", shape: [data.length], data }] });
  const slow = post(server.url, "m", body);
  await untilServed(`${server.url}/metrics`, /outcome="completed"} 1/);
  server.signal("SIGTERM");
  assert.equal(JSON.parse((await slow.reply(50)).body).outputs[0].data.length, data.length);
  const { code, stdout, stderr } = await server.ended;
  assert.deepEqual([code, stdout.split("\n")[1], stderr], [0, '{"stopped":true}', ""]);
});

test("SIGTERM turns readiness false, and refuses new requests while a run ends", async () => {
  await using server = await startTenon(modelFlags({ m: counter() }));
  const [model, stopper] = [await Interpreter.connect(`${server.url}/v2/models/m`), new AbortController()];
  const running = model.run(counting(FOREVER), { signal: stopper.signal }).catch(({ name }) => name);
  await untilServed(`${server.url}/metrics`, /running{model="m"} 1/);
  server.signal("SIGTERM");
  await untilServed(`${server.url}/v2/health/ready`, /false/);
  await assert.rejects(model.run(counting(1)), tenonError("UNAVAILABLE", "stopping"));
  stopper.abort();
  assert.deepEqual([await running, (await server.ended).code], ["AbortError", 0]);
});

test("a signal that a launcher repeats at once leaves the drain alone, and a later one cuts it off", async () => {
  await using server = await startTenon(modelFlags({ m: counter() }));
  const model = await Interpreter.connect(`${server.url}/v2/models/m`);
  const lost = assert.rejects(model.run(counting(FOREVER)), tenonError("UNAVAILABLE"));
  await untilServed(`${server.url}/metrics`, /running{model="m"} 1/);
  // Two of one kind could be delivered as one.
  server.signal("SIGINT");
  server.signal("SIGTERM");
  await untilServed(`${server.url}/v2/health/ready`, /false/);
  await sleep(600);
  await untilServed(`${server.url}/metrics`, /running{model="m"} 1/);
  server.signal("SIGINT");
  await lost;
  const { code, stderr } = await server.ended;
  assert.deepEqual([code, /A second signal came/.test(stderr)], [1, true]);
});

test("a drain that takes too long is cut off", async () => {
  await using server = await startTenon([...modelFlags({ m: counter() }), "--drain-timeout", "50"], {
    TENON_TOKEN: "t",
  });
  const headers = { authorization: "Bearer t" };
  const model = await Interpreter.connect(`${server.url}/v2/models/m`, { headers });
  const lost = assert.rejects(model.run(counting(FOREVER)), tenonError("UNAVAILABLE"));
  await untilServed(`${server.url}/metrics`, /running{model="m"} 1/, headers);
  server.signal("SIGTERM");
  await lost;
  const { code, stderr } = await server.ended;
  assert.deepEqual([code, /Draining took over 50 ms/.test(stderr)], [1, true]);
});

test("a server that cannot start says why", async () => {
  using taken = await listenWith(() => {});
  const model = modelFlags({ m: negate(1) });
  for (const [args, wanted, pattern, env] of [
    [["--model", "m.onnx"], 2, /NAME=PATH/],
    [[...model, "--instances", "n=2"], 2, /"n", which no --model/],
    [[...model, "--inputs", "{x}"], 2, /--inputs must be JSON/],
    [[...model, "--inputs", '{"x":{"dtype":"int8"}}'], 1, /int8/],
    [[...model, "--port", new URL(taken.url).port], 1, /Cannot listen on port/],
    [model, 1, /token must be/, { TENON_TOKEN: "" }],
  ]) {
    const { code, stderr } = await runScript("src/cli/main.ts", ["serve", "--port", "0", ...args], { env });
    assert.deepEqual([code, pattern.test(stderr)], [wanted, true], stderr);
  }
});

test("shapes and types are declared for one model, or for all", async () => {
  const flags = ["--inputs", '{"x":{"shape":[-1,3]}}', "--inputs", 'b={"x":{"shape":[2,5],"dtype":"float32"}}'];
  const models = modelFlags({ a: negate("n", "m"), b: negate("n", "m") });
  await using server = await startTenon([...models, ...flags, "--outputs", 'b=[{"shape":[2,5]}]']);
  const [a, b] = await Promise.all(["a", "b"].map((name) => Interpreter.connect(`${server.url}/v2/models/${name}`)));
  assert.deepEqual([a.inputs[0].shape, b.inputs[0].shape, b.outputs[0].shape].flat(), [-1, 3, 2, 5, 2, 5]);
  const wide = { inputs: [{ name: "x", datatype: "FP32", shape: [1, 4], data: [1, 2, 3, 4] }] };
  assert.match(await textOf(post(server.url, "a", JSON.stringify(wide))), /^400.*\[1, 4]/);
});

test("a model whose answers depend on the batch is merged only if --inexact names it", async () => {
  const rows = { dtype: "float32", shape: ["n", 2] };
  const quantised = writeModel({
    inputs: { x: rows },
    outputs: { y: rows },
    nodes: [
      node("DynamicQuantizeLinear", ["x"], ["q", "scale", "zero"]),
      node("DequantizeLinear", ["q", "scale", "zero"], ["y"]),
    ],
  });
  await using server = await startTenon([
    ...modelFlags({ a: quantised, b: quantised }),
    "--max-batch",
    "4",
    "--inexact",
    "b",
  ]);
  server.signal("SIGINT");
  assert.deepEqual((await server.ended).stderr.match(/"[ab]"(?=.*--inexact)/g), ['"a"']);
});

test("by default it outlives a vendor's crash, and --implementation local opts out", async () => {
  const integers = { dtype: "int32", shape: [1] };
  const divide = writeModel({
    inputs: { a: integers, b: integers },
    outputs: { y: integers },
    nodes: [node("Div", ["a", "b"], ["y"])],
  });
  const flags = [...modelFlags({ divide }), "--json"];
  await using server = await startTenon(flags);
  const { url, placement } = JSON.parse(server.announcement).models[0];
  assert.notEqual(placement.pid, server.pid);
  await using model = await Interpreter.connect(url);
  // The quotient overflows, which only x86 traps.
  if (process.arch === "x64")
    await assert.rejects(model.run({ a: [-(2 ** 31)], b: [-1] }), tenonError("SERVICE_DIED", "500", "SIGFPE"));
  assertTensor((await model.run({ a: [6], b: [3] })).y, [1], [2]);

  await using local = await startTenon([...flags, "--implementation", "local"]);
  assert.equal(JSON.parse(local.announcement).models[0].placement.pid, local.pid);
});

test("a model whose process is killed and whose file is gone is not ready, until it recovers", async () => {
  const { file, env, lose, mend } = losableModel(counter());
  await using server = await startTenon(["--model", `m=${file}`, ...modelFlags({ other: negate(1) }), "--json"], env);
  const { url, placement } = JSON.parse(server.announcement).models[0];
  const statuses = () =>
    Promise.all(
      ["health/ready", "models/m/ready", "models/other/ready", "health/live"].map(async (path) => {
        const response = await fetch(`${server.url}/v2/${path}`);
        await response.text();
        return response.status;
      }),
    );
  await using model = await Interpreter.connect(url);
  const doomed = assert.rejects(model.run(counting(FOREVER)), tenonError("SERVICE_DIED", "503", "SIGKILL"));
  await untilServed(`${server.url}/metrics`, /running{model="m"} 1/);
  lose();
  process.kill(placement.pid, "SIGKILL");
  await doomed;
  await untilServed(`${url}/ready`, /false/);
  assert.deepEqual(await statuses(), [503, 503, 200, 200]);
  await assert.rejects(model.run(counting(3)), tenonError("UNAVAILABLE", "503"));
  const index = await fetch(`${server.url}/v2/repository/index`, { method: "POST", body: '{"ready":true}' });
  assert.deepEqual(await index.json(), [{ name: "other", state: "READY", reason: "" }]);

  mend();
  await untilServed(`${url}/ready`, /true/);
  assert.deepEqual(await statuses(), [200, 200, 200, 200]);
  assertTensor((await model.run(counting(3))).y, [1], [3]);
  server.signal("SIGINT");
  const { code, stderr } = await server.ended;
  assert.equal(code, 0);
  assert.match(stderr, /SIGKILL.*is not ready.*is ready again/s);
});
