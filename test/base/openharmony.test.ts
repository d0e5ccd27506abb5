import assert from "node:assert/strict";
import { NODE_26 } from "../../scripts/hosts.ts";
import { runProgram } from "../support/process.ts";
import { testWith } from "../support/test.ts";

testWith(["node26"], "with a double of its name, OpenHarmony counts as Linux with musl, and has NNRt", async () => {
  const found = await runProgram("test/base/openharmony.program.ts", [], { host: NODE_26 });
  assert.deepEqual(JSON.parse(found), { platform: `linux-${process.arch}-musl`, hasNnrt: true });
});
