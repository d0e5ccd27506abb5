// Plants a secret in each flag and variable that takes one, and searches all that the commands and examples print.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { programOf } from "../../scripts/hosts.ts";
import { execute } from "../../src/base/execute.ts";
import { runTask } from "../../src/base/task.ts";
import { encryptModel, Interpreter } from "../../src/mod.ts";
import { assertTensor } from "../support/expect.ts";
import { negate } from "../support/models.ts";
import { folderWith, repeat, runScript, withEmptyCache } from "../support/process.ts";
import { assertDiscreet, errorsOf, SECRET, serveFiles, withBoth, withPassword } from "../support/secrets.ts";
import { startTenon } from "../support/servers.ts";
import { test } from "../support/test.ts";

const MODEL = negate(1);

/** Each row is an exit code, the arguments and any variables. */
async function sweep(rows, cwd, script = "src/cli/main.ts") {
  const printed = {};
  await repeat(rows.length, async (at) => {
    const [wanted, args, env] = rows[at];
    const { code, stdout, stderr } = await runScript(script, args, { cwd, env });
    assert.equal(code, wanted, `${args.join(" ")}: ${stderr}`);
    printed[`${at}, ${args[0]}`] = stdout + stderr;
  });
  assertDiscreet(printed);
}

test("no command prints the secrets of a model's URL", async () => {
  using server = await serveFiles({ "m.onnx": MODEL });
  const [good, bad] = [withBoth(`${server.url}/m.onnx`), withBoth(`${server.url}/reset`)];
  await sweep(
    [
      [0, ["info", good, "--verbose", "--json"]],
      [0, ["verify", good, "--against", good, "--runs", "1", "--json"]],
      [0, ["encrypt", good, "--key", SECRET, "-o", "m.enc", "--json"]],
      [1, ["run", good, bad, "--verbose", "--json"]],
      [1, ["classify", good, withBoth(`${server.url}/cat.jpg`), "--json"]],
      [2, ["info", good, good, good, "--json"]],
      [2, ["serve", "--model", good]],
      [2, [good]],
    ],
    folderWith(),
  );
});

test("no command prints a key or a token", async () => {
  const files = { "m.enc": await encryptModel(MODEL, { key: SECRET }), key: SECRET, token: `Bearer ${SECRET}` };
  await sweep(
    [
      [0, ["tune", "m.enc", "--key", SECRET, "--seconds", "0.01", "--verbose", "--json"]],
      [0, ["bench", "m.enc", "--config", `{"key":"${SECRET}"}`, "--runs", "1", "--verbose", "--json"]],
      [1, ["info", "m.enc", "--key", `${SECRET}!`, "--verbose", "--json"]],
      // A shell has taken the quotes.
      [2, ["info", "m.enc", "--config", `{"key":${SECRET}}`, "--json"]],
      [2, ["info", "m.enc", "--key", `-${SECRET}`]],
      [2, ["info", "m.enc", `--kye=${SECRET}`]],
      [2, [`--key=${SECRET}`, "info", "m.enc"]],
      [1, ["serve", "--port", "0", "--model", "m=m.enc", "--key-file", "key", "--token-file", "token"]],
    ],
    folderWith(files),
  );
});

test("tenon serve prints no secret as it starts, answers and stops", async () => {
  using origin = await serveFiles({ "m.enc": await encryptModel(MODEL, { key: SECRET }) });
  const flags = ["--model", `m=${withBoth(`${origin.url}/m.enc`)}`, "--key", SECRET, "--verbose"];
  await using server = await startTenon(flags, { TENON_TOKEN: SECRET });
  const headers = { authorization: `Bearer ${SECRET}` };
  const model = await Interpreter.connect(`${server.url}/v2/models/m?sig=${SECRET}`, { headers });
  assertTensor((await model.run([[1]])).y, [1], [-1]);
  const answers = {};
  for (const path of ["/v2", "/v2/models/m", "/v2/models/m/config", "/metrics", "/absent"])
    answers[path] = await (await fetch(`${server.url}${path}?sig=${SECRET}`, { headers })).text();
  answers.index = await (await fetch(`${server.url}/v2/repository/index`, { method: "POST", headers })).text();
  server.signal("SIGTERM");
  assertDiscreet({ ...answers, printed: await server.ended });
});

test("tenon install prints no credentials of a registry or a proxy", async () => {
  // It is the proxy too, and passes nothing on.
  const paths = [];
  const server = createServer(({ url }, outgoing) => {
    paths.push(url);
    outgoing.writeHead(403).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  using registry = { url: `http://127.0.0.1:${server.address().port}`, [Symbol.dispose]: () => server.close() };
  const through = (url, more) =>
    withEmptyCache({
      TENON_OFFLINE: "",
      ...{
        npm_config_registry: url,
        NPM_CONFIG_REGISTRY: url,
        BUN_CONFIG_REGISTRY: url,
        npm_config_fetch_retries: "0",
      },
      ...{ PIP_INDEX_URL: url, PIP_CONFIG_FILE: "/dev/null", PIP_FIND_LINKS: "", PIP_RETRIES: "0", PIP_NO_INPUT: "1" },
      // The clients' own caches may have the packages.
      ...{ npm_config_cache: folderWith(), BUN_INSTALL_CACHE_DIR: folderWith() },
      ...more,
    });
  const url = withPassword(`${registry.url}/`);
  const proxy = { http_proxy: url, HTTP_PROXY: url, no_proxy: "", NO_PROXY: "" };
  const rows = ["onnx", "tflite"].flatMap((backend) =>
    [through(url), through(registry.url, proxy)].map((env) => [1, ["install", backend, "--json"], env]),
  );
  await sweep(rows, folderWith());
  for (const name of ["onnxruntime-node", "ai-edge-litert"]) assert.ok(paths.some((path) => path.includes(name)));
});

test("the error of a client that fails, which becomes a cause, has no password that it printed", async () => {
  const env = { REGISTRY: withBoth("https://127.0.0.1/npm") };
  const failing = execute(
    [
      programOf("node"),
      "-e",
      "for (const say of [console.log, console.error]) say(process.env.REGISTRY); process.exit(1)",
    ],
    { env },
  );
  const { error } = await errorsOf({ error: () => runTask(failing) });
  assert.match(error.message, /127.0.0.1\/npm/);
  assertDiscreet({ error });
});

test("the examples print no password of a mirror of Hugging Face, and no token", async () => {
  using mirror = await serveFiles({});
  const env = withEmptyCache({ HF_ENDPOINT: withPassword(mirror.url), HF_TOKEN: SECRET });
  await sweep([[1, [], env]], folderWith(), "examples/disagree.ts");
});
