import assert from "node:assert/strict";
import { assets } from "../support/assets.ts";
import { repeats } from "../support/effort.ts";
import { repeat, runProgram, runScript } from "../support/process.ts";
import { test, testWith } from "../support/test.ts";

const ENDINGS = [
  "open",
  "running",
  "finishing",
  "loading",
  "first-load",
  "closing",
  "rejected",
  "worker-running",
  "worker-blocking",
  "worker-loading",
];

test(`${repeats(100)} processes end with models open, loading or running: code 0, and nothing on stderr`, () =>
  repeat(repeats(100), async (round) =>
    assert.equal(
      await runProgram("test/ffi/exit.program.ts", [ENDINGS[round % ENDINGS.length], String(round)]),
      "ready",
    ),
  ));

testWith(["oldestOnnx"], "the same holds on ONNX Runtime 1.17", () =>
  repeat(ENDINGS.length, async (round) => {
    const options = { env: { TENON_BACKEND_LIBRARY_DIR: assets.oldestOnnx } };
    assert.equal(await runProgram("test/ffi/exit.program.ts", [ENDINGS[round], String(round)], options), "ready");
  }),
);

test("Ctrl+C ends a process quietly, idle or mid-run, with or without a handler", async () => {
  for (const ending of ["wait-idle", "wait-running"]) {
    for (const [handler, expected] of [
      ["", "SIGINT"],
      ["1", 130],
    ]) {
      const options = { env: { HANDLE_SIGINT: handler }, onOutput: (child) => process.kill(child.pid, "SIGINT") };
      const { code, stderr } = await runScript("test/ffi/exit.program.ts", [ending, "0"], options);
      assert.deepEqual({ code, stderr }, { code: expected, stderr: "" });
    }
  }
});

test("a pending run keeps the process alive until it has its answer", async () => {
  assert.equal(await runProgram("test/ffi/exit.program.ts", ["unawaited", "0"]), "ready\n100000");
});
