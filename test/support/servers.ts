// Servers on loopback: ours, as a handler or a process, and the real peers. Each is disposable.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { ModelManager } from "../../src/mod.ts";
import { createHandler } from "../../src/server.ts";
import { assets } from "./assets.ts";
import { sleep } from "./expect.ts";
import { folderWith, root, runScript } from "./process.ts";

/** `models` are ONNX bytes or descriptions, by name. Nothing listens. */
export async function openHandler(models, options) {
  const manager = await ModelManager.open(
    Object.entries(models).map(([name, model]) => ({
      name,
      ...(model instanceof Uint8Array ? { data: model } : model),
    })),
  );
  const handler = createHandler(manager, options);
  const call = (path, init) => handler.fetch(new Request(`http://localhost${path}`, init));
  const post = (name, body, init) =>
    call(`/v2/models/${name}/infer`, { method: "POST", body: body.inputs ? JSON.stringify(body) : body, ...init });
  return { manager, handler, call, post, [Symbol.asyncDispose]: () => manager.close() };
}

/** Listens, and gives each request to `answer`. `seen` has them all. */
export async function listenWith(answer) {
  const seen = [];
  const server = createServer(async (incoming, outgoing) => {
    const pieces = [];
    for await (const piece of incoming) pieces.push(piece);
    const { method, url: path, headers } = incoming;
    const body = method === "POST" ? Buffer.concat(pieces) : undefined;
    seen.push({ method, path, headers, body });
    const gone = new AbortController();
    outgoing.on("close", () => gone.abort());
    const response = await answer(new Request(url + path, { method, headers, body, signal: gone.signal }), outgoing);
    if (response)
      outgoing.writeHead(response.status, [...response.headers].flat()).end(Buffer.from(await response.arrayBuffer()));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  return {
    url,
    seen,
    [Symbol.dispose]() {
      server.close();
      server.closeAllConnections();
    },
  };
}

/** For programs that cannot report a port of their own choice. */
export async function freePort() {
  using server = await listenWith(() => {});
  return Number(new URL(server.url).port);
}

/** Writes models' bytes to files, and returns the flags that name them. */
export function modelFlags(models) {
  const folder = folderWith(models);
  return Object.keys(models).flatMap((name) => ["--model", `${name}=${join(folder, name)}`]);
}

/** `tenon serve` on the host that is running the tests. */
export async function startTenon(args, env, prefix) {
  let child = null;
  const onStart = (started) => (child = started);
  const ended = runScript("src/cli/main.ts", ["serve", "--port", "0", ...args], { env, prefix, onStart });
  const announcement = await Promise.race([once(child.stdout, "data").then(([text]) => text), ended]);
  assert.equal(typeof announcement, "string", announcement.stderr);
  return {
    url: /http:[^\s"]+/.exec(announcement)[0],
    announcement,
    pid: child.pid,
    // After `child.kill`, Deno reports that signal as the cause of any exit.
    signal: (name) => process.kill(child.pid, name),
    ended,
    async [Symbol.asyncDispose]() {
      child.kill("SIGKILL");
      await ended;
    },
  };
}

/** Resolves once `readyUrl` answers 200. Disposing of it ends its process group. */
export async function startPeer([command, ...args], readyUrl, { cwd = root, env, signal = "SIGTERM" } = {}) {
  const child = spawn(command, args, {
    cwd,
    env: { ...process.env, ...env },
    stdio: ["ignore", "pipe", "pipe"],
    detached: true,
  });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
  const ended = once(child, "exit");
  const isRunning = () => child.exitCode === null && child.signalCode === null;
  const stop = async () => {
    if (isRunning()) process.kill(-child.pid, signal);
    await ended;
  };
  const isReady = async (response) => (await response.arrayBuffer()) && response.ok;
  const ask = () =>
    fetch(readyUrl, { signal: AbortSignal.timeout(2000) })
      .then(isReady)
      .catch(() => false);
  for (const deadline = Date.now() + 90_000; !(await ask()); await sleep(50)) {
    if (isRunning() && Date.now() < deadline) continue;
    await stop();
    assert.fail(`${command} did not start:\n${output}`);
  }
  return { url: new URL(readyUrl).origin, [Symbol.asyncDispose]: stop };
}

/** `models` are `{ data, ...its settings }` by name. */
export async function startMlserver(models, settings = {}) {
  const [port, grpcPort] = await Promise.all([freePort(), freePort()]);
  const own = { host: "127.0.0.1", http_port: port, grpc_port: grpcPort, debug: false, parallel_workers: 0 };
  const files = {
    "settings.json": JSON.stringify({ ...own, metrics_endpoint: null, gzip_enabled: false, ...settings }),
  };
  for (const [name, { data, version, ...more }] of Object.entries(models)) {
    const parameters = { uri: `${name}/model.onnx`, version };
    files[parameters.uri] = data;
    files[`${name}/model-settings.json`] = JSON.stringify({
      name,
      implementation: "mlserver_runtime.Onnx",
      parameters,
      ...more,
    });
  }
  const env = { PYTHONPATH: join(root, "test/support"), PYTHONDONTWRITEBYTECODE: "1", ORT_DISABLE_TELEMETRY: "1" };
  const command = [assets.protocolPeers, "-m", "mlserver.cli.main", "start", "."];
  // The server as a whole is "ready" before it has found its models.
  const server = await startPeer(command, `http://127.0.0.1:${port}/v2/models/${Object.keys(models)[0]}/ready`, {
    cwd: folderWith(files),
    env,
    // With workers, it can outlive a SIGTERM.
    signal: "SIGKILL",
  });
  for (const name of Object.keys(models))
    for (let tries = 0; tries < 200 && !(await fetch(`${server.url}/v2/models/${name}/ready`)).ok; tries++)
      await sleep(50);
  return server;
}
