// `tenon serve` as a process, on the host's own HTTP server.
import assert from "node:assert/strict";
import { once } from "node:events";
import { connect } from "node:net";
import { join } from "node:path";
import { Interpreter, Tensor } from "../../src/mod.ts";
import { assertTensor, sleep, tenonError } from "../support/expect.ts";
import { counter, counting, FOREVER, negate } from "../support/models.ts";
import { folderWith, runScript } from "../support/process.ts";
import { listenWith, modelFlags, startTenon } from "../support/servers.ts";
import { test } from "../support/test.ts";

async function untilServed(url, pattern, headers) {
  for (let tries = 0; !pattern.test(await (await fetch(url, { headers })).text()); tries++) {
    assert.ok(tries < 2000, `${url} never gave ${pattern}`);
    await sleep(10);
  }
}

/** Sends the start of a request. `reply` is all that has come back once it matches `last`. */
async function begin(url, path, headers, last = /}$/) {
  const socket = connect(Number(new URL(url).port), "127.0.0.1").setEncoding("utf8");
  await once(socket, "connect");
  const lines = Object.entries({ host: "localhost", ...headers }).map(([name, value]) => `${name}: ${value}\r\n`);
  socket.write(`POST ${path} HTTP/1.1\r\n${lines.join("")}\r\n`);
  let text = "";
  const reply = new Promise((resolve) => {
    socket.on("data", (more) => {
      text += more;
      if (last.test(more)) resolve(text);
    });
    socket.on("error", () => {}).on("close", () => resolve(text));
  });
  return { socket, reply: reply.finally(() => socket.destroy()) };
}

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
  const huge = await begin(server.url, "/v2/models/negate/infer", { ...headers, "content-length": 3e9 });
  assert.match(await huge.reply, /^HTTP\/1.1 413.*6000000/s);

  const [model, stopper] = [await open("counter"), new AbortController()];
  const endless = () => model.run(counting(FOREVER), { signal: stopper.signal }).catch(({ name }) => name);
  const pending = [endless(), endless()];
  await metric(/queued{model="counter"} 1/);
  await assert.rejects(model.run(counting(1)), tenonError("QUEUE_FULL"));
  stopper.abort();
  assert.deepEqual(await Promise.all(pending), ["AbortError", "AbortError"]);
  await metric(/"counter",outcome="aborted"} 2/);
  assertTensor((await model.run(counting(3))).y, [1], [3]);

  const cut = await begin(server.url, "/v2/models/negate/infer", { ...headers, "content-length": 5e6 });
  cut.socket.write(" ".repeat(1e5));
  await metric(/pending_bytes [1-9]/);
  cut.socket.destroy();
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

test("SIGTERM turns readiness false, and what was accepted is answered whole", async () => {
  await using server = await startTenon([...modelFlags({ m: negate("n") }), "--json"]);
  const [{ url }] = JSON.parse(server.announcement).models;
  const model = await Interpreter.connect(url);
  const rebound = await begin(server.url, "/v2/models/m/infer", { host: "page.test", "content-length": 0 });
  assert.match(await rebound.reply, /^HTTP\/1.1 403.*--allow-host/s);

  // The answer is too large for the socket's buffers, so it is still being sent when the handler is done.
  const data = Array(1e6).fill(0.1);
  const body = JSON.stringify({ inputs: [{ name: "x", datatype: "FP32", shape: [data.length], data }] });
  const slow = await begin(server.url, "/v2/models/m/infer", { "content-length": body.length }, /^$/);
  slow.socket.write(body.slice(0, 1e5));
  await untilServed(`${server.url}/metrics`, /pending_bytes [1-9]/);
  server.signal("SIGTERM");
  await untilServed(`${server.url}/v2/health/ready`, /false/);
  await assert.rejects(model.run([Tensor.from([1], [1])]), tenonError("UNAVAILABLE", "stopping"));
  slow.socket.write(body.slice(1e5));
  await once(slow.socket, "data");
  slow.socket.pause();
  await sleep(200);
  slow.socket.resume();
  const reply = await slow.reply;
  assert.equal(JSON.parse(reply.slice(reply.indexOf("{"))).outputs[0].data.length, data.length);
  const { code, stdout, stderr } = await server.ended;
  assert.deepEqual([code, stdout.split("\n")[1], stderr], [0, '{"stopped":true}', ""]);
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
    [[...model, "--port", new URL(taken.url).port], 1, /Cannot listen on port/],
    [model, 1, /token must be/, { TENON_TOKEN: "" }],
  ]) {
    const { code, stderr } = await runScript("src/cli/main.ts", ["serve", "--port", "0", ...args], { env });
    assert.deepEqual([code, pattern.test(stderr)], [wanted, true], stderr);
  }
});

test("with remote models it outlives a model's process", async () => {
  await using server = await startTenon([
    ...modelFlags({ counter: counter() }),
    "--implementation",
    "remote",
    "--json",
  ]);
  const { url, placement } = JSON.parse(server.announcement).models[0];
  const running = () => untilServed(`${server.url}/metrics`, /running{model="counter"} 1/);
  await using model = await Interpreter.connect(url);
  const doomed = assert.rejects(model.run(counting(FOREVER)), tenonError("SERVICE_DIED", "SIGKILL"));
  await running();
  process.kill(placement.pid, "SIGKILL");
  await doomed;
  assertTensor((await model.run(counting(3))).y, [1], [3]);
  server.signal("SIGINT");
  assert.equal((await server.ended).code, 0);
});
