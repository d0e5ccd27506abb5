import assert from "node:assert/strict";
import { existsSync, readdirSync, truncateSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";

import { runScript, withEmptyCache } from "./support/process.ts";

test("the first opens fetch the pinned library once and say so; install then verifies and repairs it", async () => {
  const env = withEmptyCache({ TENON_OFFLINE: "" });
  const first = await runScript("test/programs/install.ts", ["open"], { env });
  assert.equal(first.code, 0, first.stderr);
  assert.match(
    first.stderr,
    /^\[tenon\] Fetching ONNX Runtime .*onnxruntime-node@1.31.1 \(MIT licence\).*TENON_OFFLINE=1[^\n]*\n$/,
  );
  const library = first.stdout.trim();
  assert.deepEqual(readdirSync(dirname(dirname(library))).length, 1);

  const install = async (extra) =>
    JSON.parse(
      (await runScript("src/cli/main.ts", ["install", "onnx", "--json"], { env: { ...env, ...extra } })).stdout,
    );
  assert.deepEqual(await install(), { backend: "onnx", version: "1.31.1", licence: "MIT", library, fetched: false });
  truncateSync(library, 1_000_000);
  assert.match((await install({ TENON_OFFLINE: "1" })).error.message, /TENON_OFFLINE/);
  const again = await runScript("test/programs/install.ts", ["openSync"], { env });
  assert.deepEqual([again.code, again.stdout.trim()], [0, library]);
  assert.equal((await install()).fetched, false);
});

test("a package with the wrong hash, or none at all, leaves nothing installed", async () => {
  for (const [mode, cause] of [
    ["wrong-hash", /SHA-256 [\da-f]{64}, not the pinned 0{64}/],
    ["wrong-wheel", /DO NOT MATCH THE HASHES|Hash mismatch/],
    ["no-version", /(npm|bun|deno)(.exe)? failed/],
  ]) {
    const env = withEmptyCache({ TENON_OFFLINE: "" });
    const { stdout } = await runScript("test/programs/install.ts", [mode], { env });
    assert.match(stdout, /^INSTALL_FAILED/);
    assert.match(stdout, cause);
    const backends = join(env.TENON_CACHE_DIR, "backends");
    assert.deepEqual(existsSync(backends) && readdirSync(backends), []);
  }
});
