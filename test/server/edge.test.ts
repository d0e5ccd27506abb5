// `tenon/client` where there is no FFI, and the edge example in a browser.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { HOSTS } from "../../scripts/hosts.ts";
import { assets } from "../support/assets.ts";
import { identity, sumAndDifference } from "../support/models.ts";
import { folderWith, root } from "../support/process.ts";
import { freePort, listenWith, openHandler, startPeer } from "../support/servers.ts";
import { test, testWith } from "../support/test.ts";

const [bun, deno, node] = HOSTS.map(({ run }) => run[0]);
const execute = async (command, ...args) => (await promisify(execFile)(command, args, { cwd: root })).stdout;
/** Playwright is made for Node, whichever host runs the test. */
const inChromium = async (...args) =>
  JSON.parse(await execute(node, "test/server/browser.program.ts", assets.chromium, ...args));

const CLIENT = "test/server/edge-client.js";
const MODELS = { pair: sumAndDifference("n", 2), string: identity({ dtype: "string" }) };
const WANTED = {
  sum: [[2048, 2], 6],
  text: ["é😀"],
  converted: [0, 24, 48, 72, 1],
  failures: ["UNSUPPORTED", "UNSUPPORTED"],
};

test("tenon/client runs on Deno with --allow-net alone", async () => {
  await using ours = await openHandler(MODELS);
  using server = await listenWith(ours.handler.fetch);
  assert.deepEqual(JSON.parse(await execute(deno, "run", "--allow-net=127.0.0.1", CLIENT, server.url)), WANTED);
});

testWith(["chromium"], "tenon/client runs in a browser, from a page that is allowed and from no other", async () => {
  const bundle = await execute(bun, "build", "--target=browser", CLIENT);
  const site = ({ url }) =>
    url.endsWith(".js")
      ? new Response(bundle, { headers: { "content-type": "text/javascript" } })
      : new Response("<!doctype html>", { headers: { "content-type": "text/html" } });
  using allowed = await listenWith(site);
  using other = await listenWith(site);
  await using ours = await openHandler(MODELS, { allowedOrigins: [allowed.url] });
  using server = await listenWith(ours.handler.fetch);
  assert.deepEqual(await inChromium("client", server.url, allowed.url, other.url), [WANTED, "UNAVAILABLE"]);
  assert.equal(
    server.seen.filter(({ method, headers }) => method === "POST" && headers.origin === other.url).length,
    1,
  );
  assert.equal(ours.manager.statistics("string").completed, 1, "the other page's post was not run");
});

testWith(
  ["chromium", "resnet", "labels"],
  "a photograph that is dropped on the edge app's page gets its labels",
  async () => {
    const port = await freePort();
    await using app = await startPeer(
      [node, "examples/edge/start.ts", "--port", `${port}`],
      `http://127.0.0.1:${port}/`,
    );
    const notes = join(folderWith({ "notes.txt": "no image" }), "notes.txt");
    const [dropped, chosen] = await inChromium("photograph", app.url, "docs/pictures/hopper.jpg", notes);
    assert.equal(dropped.labels.length, 5);
    assert.deepEqual(
      dropped.labels
        .slice(0, 2)
        .map((text) => text.replace(/\s*\d\d\.\d%$/, ""))
        .sort(),
      ["military uniform", "suit, suit of clothes"],
    );
    assert.deepEqual(chosen, { status: "notes.txt is not an image that this browser can read", labels: [] });
  },
);
