// A message that cannot be written is lost, and nothing else is.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Interpreter } from "../../src/mod.ts";
import { negate, ramp, withUnusedWeight } from "../support/models.ts";
import { folderWith, runScript } from "../support/process.ts";
import { testUnless } from "../support/test.ts";

const redirected = (setUp) => ["bash", "-c", `${setUp}; exec "$@"`, "bash"];
const BREAKAGES = {
  "is full": (streams) => redirected(`exec ${streams}>/dev/full`),
  "has no reader": (streams) => redirected(`exec ${streams}> >(:); wait $!`),
};
const test = (name, body) => testUnless(!existsSync("/dev/full") && "needs /dev/full", name, body);

test("a sink that fails, at once or later, hands its message to stderr", async () => {
  const { code, stderr } = await runScript("test/base/broken-stderr.program.ts");
  assert.equal(code, 0, stderr);
  assert.match(stderr, /The log failed \(ENOSPC.*'unused'/);
  assert.match(stderr, /The log failed \(the disk is full\).*'unused'/);
});

for (const [problem, broken] of Object.entries(BREAKAGES)) {
  test(`a program and its Worker go on logging when stderr ${problem}`, async () => {
    const { code, stdout } = await runScript("test/base/broken-stderr.program.ts", [], { prefix: broken("2") });
    assert.deepEqual([code, stdout], [0, "alive\n"]);
  });

  test(`a command keeps its answer and its exit code when stderr ${problem}`, async () => {
    const cwd = folderWith({ "m.onnx": withUnusedWeight("unused"), x: new Uint8Array(4) });
    const cases = [
      ["run m.onnx -i x --verbose --json", 0, /"outputs"/],
      ["run m.onnx --json", 2, /"USAGE"/],
      ["bundle rknn --json", 0, /"folder"/],
    ];
    for (const [line, expected, answer] of cases) {
      const { code, stdout } = await runScript("src/cli/main.ts", line.split(" "), { cwd, prefix: broken("2") });
      assert.deepEqual([code, answer.test(stdout)], [expected, true], line);
    }
  });

  test(`a service starts, and outlives a crash that it logs, when its output ${problem}`, async () => {
    const socket = join(folderWith(), "s");
    let pid = 0;
    let hasEnded = false;
    const options = { prefix: broken("&"), onStart: (child) => (pid = child.pid) };
    const ending = runScript("src/cli/main.ts", ["service", "--socket", socket], options).finally(
      () => (hasEnded = true),
    );
    const open = () => Interpreter.open(negate(1), { implementation: "remote", remote: { socket } });
    try {
      // The socket's file is there a moment before the service listens.
      const openOnceReady = () =>
        open().catch((error) =>
          hasEnded || !/Cannot reach/.test(error.message) ? Promise.reject(error) : sleep(10).then(openOnceReady),
        );
      await using doomed = await openOnceReady();
      process.kill(doomed.placement.pid, "SIGKILL");
      await assert.rejects(doomed.run([ramp(1)]));
      await using next = await open();
      assert.equal((await next.run([ramp(1, 3)])).y.data[0], -3);
    } finally {
      if (!hasEnded) process.kill(pid, "SIGTERM");
    }
    assert.equal((await ending).code, 0);
  });
}
