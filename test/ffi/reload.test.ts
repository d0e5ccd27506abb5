import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { hostName } from "../../src/ffi/shim.ts";
import { folderWith } from "../support/process.ts";
import { testUnless } from "../support/test.ts";

const CANNOT = (hostName !== "bun" || process.platform !== "linux") && "needs Bun and Linux";

testUnless(
  CANNOT,
  "bun --hot releases the models that a reload drops, and keeps those that the program does",
  async () => {
    const program = join(import.meta.dirname, "reload.program.ts");
    const ENTRY = join(folderWith({ "main.ts": `import ${JSON.stringify(program)};` }), "main.ts");
    const options = { env: { ...process.env, ENTRY }, timeout: 100_000 };
    const { stdout } = await promisify(execFile)(process.execPath, ["--hot", "--no-clear-screen", ENTRY], options);
    const { answers, sessions, services, files } = JSON.parse(stdout);
    assert.deepEqual(answers, [-2, -2, -2, -2]);
    assert.ok(sessions <= 4 && services <= 4 && files <= 8, stdout);
  },
);
