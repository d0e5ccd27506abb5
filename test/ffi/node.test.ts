import assert from "node:assert/strict";
import { HOSTS, NODE_26 } from "../../scripts/hosts.ts";
import { hasUsableFfi } from "../../src/ffi/node.ts";
import { runProgram, runScript } from "../support/process.ts";
import { test, testWith } from "../support/test.ts";

const PERMISSIONS = "--permission --allow-fs-read=* --allow-worker";
const runWith = (flags) => runScript("test/ffi/node.program.ts", [], { host: NODE_26, env: { NODE_OPTIONS: flags } });

test("node:ffi is tried from Node 26.15 on", () => {
  const versions = ["20.16.0", "24.21.0", "26.2.0", "26.14.9", "26.15.0", "26.100.0", "27.0.0-nightly"];
  assert.deepEqual(versions.filter(hasUsableFfi), ["26.15.0", "26.100.0", "27.0.0-nightly"]);
});

for (const [flags, ffi] of [
  ["", "node:ffi"],
  ["--no-addons", "node:ffi"],
  [`${PERMISSIONS} --allow-ffi`, "node:ffi"],
  ["--no-experimental-ffi", "ffi-rs"],
  [`${PERMISSIONS} --allow-addons`, "ffi-rs"],
])
  testWith(
    ["node26"],
    `Node 26 with ${flags || "no flag"} uses ${ffi}, and warns only as the program does`,
    async () => {
      const { code, stdout, stderr } = await runWith(flags);
      assert.equal(code, 0, stderr);
      assert.doesNotMatch(stderr, /FFI is an experimental/);
      const warnings = ["FFI of my own, before", "FFI of my own, after"];
      const expected = { y: -3, warnings, isRestored: true, loadsFfiRs: ffi === "ffi-rs" };
      assert.deepEqual(JSON.parse(stdout), [expected, expected]);
    },
  );

testWith(["node26"], "Node 26 with neither permission names the one to give", async () => {
  const { code, stderr } = await runWith(PERMISSIONS);
  assert.equal(code, 1);
  assert.match(stderr, /Cannot call native code on node.*\n.*node:ffi: .*--allow-ffi.*\n.*ffi-rs: /);
});

for (const host of [HOSTS.find(({ name }) => name === "node"), NODE_26])
  testWith(host === NODE_26 ? ["node26"] : [], `with a double of Electron, ${host.name} runs models`, async () => {
    const env = { NODE_OPTIONS: `--import=${new URL("../support/electron.js", import.meta.url)}` };
    await runProgram("test/ffi/node.electron.program.ts", [], { host, env });
  });
