// The public API under hostile but legal JavaScript, against a model of what it must answer. fuzz/api/ has the parts.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { repeats, SEED } from "../support/effort.ts";
import { folderWith, runScript } from "../support/process.ts";
import { canUse, test, testWith } from "../support/test.ts";

const PROGRAM = "test/fuzz/api/main.ts";
const OTHER_BACKENDS = ["tflite", "mnn"];
const BACKENDS = ["onnx", ...OTHER_BACKENDS];
const LAST_STEPS = 40;

/** What no action uses, and why. */
const EXCUSED = {
  "tenon:Interpreter.connect": "It needs a server, and gives C no pointers; http.test.ts has it",
  "tenon:Interpreter.tune": "It takes seconds, and only opens and runs models; tuning.test.ts has it",
  "tenon:registerBackend": "It cannot be undone, and needs a library to be compiled; external.test.ts has it",
};

/** In a process of its own, so that a crash or a hang is a failure that says where it was. */
async function fuzz(mode, seed, runs) {
  const trail = join(folderWith({ trail: "" }), "trail");
  const args = [trail, mode, String(seed), String(runs), ...BACKENDS.filter(canUse)];
  const { code, stdout, stderr } = await runScript(PROGRAM, args);
  if (code === 0) return JSON.parse(stdout);
  const steps = readFileSync(trail, "utf8").split("\n").slice(-LAST_STEPS).join("\n");
  assert.fail(`${PROGRAM} ${args.join(" ")} ended with ${code}, after:\n${steps}\n${stderr}`);
}

/** More effort is more processes, so that each ends long before its watchdog. */
async function fuzzInParts(mode, usualRuns) {
  for (let part = 0, rest = repeats(usualRuns); rest > 0; part++, rest -= usualRuns) {
    const { steps } = await fuzz(mode, (SEED + 1000 * part) | 0, Math.min(rest, usualRuns));
    assert.ok(steps > 0);
  }
}

test("every public export, method and accessor is used by an action, or is excused", async () => {
  assert.deepEqual((await fuzz("tour", 0, 1)).unused, Object.keys(EXCUSED));
});

test("any order of calls, with hostile arguments, gives right answers or clear errors", () =>
  fuzzInParts("local", 120));

test("so it does with the models in services", () => fuzzInParts("remote", 20));

test("so it does with a collection after each step", () => fuzzInParts("collect", 8));

test("so it does beside Workers that are terminated as they do the same", () => fuzzInParts("workers", 3));

testWith(OTHER_BACKENDS, "the calls are tried on LiteRT and MNN too", async () => {
  const { backends } = await fuzz("nets", 0, 1);
  assert.deepEqual(backends, BACKENDS);
});
