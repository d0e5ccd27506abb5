// `tenon service`.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { chmodSync, existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { HOSTS } from "../../../scripts/hosts.ts";
import { Interpreter, Tensor } from "../../../src/mod.ts";
import { checksFor } from "../../conformance/checks.ts";
import { ROWS } from "../../conformance/rows.ts";
import { ABORT, double } from "../../support/double.ts";
import { assertTensor, sleep, tenonError } from "../../support/expect.ts";
import { recorded } from "../../support/log.ts";
import { until } from "../../support/managers.ts";
import { counter, counting, FOREVER, negate, ramp } from "../../support/models.ts";
import { folderWith, runProgram, runScript } from "../../support/process.ts";
import {
  holdingsOf,
  isAlive,
  parentOf,
  signal,
  startService,
  tenon,
  testOnLinux,
  testOnOneLinuxHost,
} from "../../support/remote.ts";
import { testUnless } from "../../support/test.ts";

const full = (...parts) => tenonError("LIMIT_EXCEEDED", "All remote model slots are in use", ...parts);
const assertNegates = (model) => assertTensor(model.runSync([Float32Array.of(2)]).y, [1], [-2]);

function openDouble(service, options) {
  const [bytes, config] = double(options);
  return Interpreter.open(bytes, { ...config, ...service.config });
}

testOnOneLinuxHost("ONNX Runtime conforms in a shared service, with FUSED_RUN and in steps", async () => {
  for (const flags of [[], ["--stepwise"]]) {
    await using service = await startService(flags);
    const row = { ...ROWS.onnx, config: service.config };
    for (const [, check] of checksFor(row)) await check(row);
  }
});

testOnLinux("a shared service's workers take large tensors and aborts, with FUSED_RUN and in steps", async () => {
  for (const flags of [[], ["--stepwise"]]) {
    await using service = await startService(flags);
    await using model = await Interpreter.open(negate("n"), service.config);
    assert.equal(parentOf(model.placement.pid), service.pid);
    assert.equal((await model.run([Tensor.from(ramp(99_999), [99_999])])).y.data[99_998], -99_998);
    await using slow = await Interpreter.open(counter(), service.config);
    await assert.rejects(slow.run(counting(FOREVER), { signal: AbortSignal.timeout(1) }), { name: "TimeoutError" });
    assertTensor((await slow.run(counting(2))).y, [1], [2]);
  }
});

testOnLinux("slots are limited, and one is free as soon as its model is closed, refused or dead", async () => {
  await using service = await startService(["--slots", "2"]);
  const open = (source = negate(1)) => Interpreter.open(source, service.config);
  const before = holdingsOf(service.pid);
  const first = await open();
  for (let turn = 0; turn < 5; turn++) {
    await assert.rejects(open(negate(1).subarray(0, 20)), tenonError("INVALID_MODEL"));
    await using second = await open();
    await assert.rejects(open(), full("has 2"));
    assert.throws(() => Interpreter.openSync(negate(1), service.config), full());
    assertNegates(second);
  }
  await recorded("fatal", async () => {
    await using crashing = await openDouble(service, { misbehaves: true });
    await assert.rejects(
      crashing.run([Tensor.from([ABORT], [1])]),
      tenonError("SERVICE_DIED", "SIGABRT", "told to do"),
    );
    await (await open()).close();
  });
  assertNegates(first);
  await first.close();
  await until(() => holdingsOf(service.pid).sockets <= before.sockets);
  assert.match((await service.stop()).stderr, /^tenon: process \d+ was ended by SIGABRT\n.*told to do 1\n$/s);
});

testOnLinux(
  "with the test double: a run that timed out ends before its slot is free, and a failed clean-up keeps its slot",
  async () => {
    await using service = await startService(["--slots", "1"]);
    await recorded("fatal", async () => {
      const slow = await openDouble(service, { misbehaves: true });
      const start = performance.now();
      await assert.rejects(slow.run([Tensor.from([500], [1])], { timeout: 50 }), tenonError("TIMEOUT"));
      const stuck = await openDouble(service, { failedDestroys: 9, misbehaves: true });
      assert.ok(performance.now() - start >= 500 && !isAlive(slow.placement.pid));
      await assert.rejects(stuck.run([Tensor.from([500], [1])], { timeout: 5 }), tenonError("TIMEOUT"));
      await Promise.all([slow.close(), assert.rejects(stuck.close(), tenonError("BACKEND_FAILED", "keeps its slot"))]);
      await assert.rejects(openDouble(service), full("clean-up failed", "restart"));
      assert.match((await service.stop()).stderr, /keeps its slot.*the device is stuck/);
      assert.ok(!isAlive(stuck.placement.pid));
    });
  },
);

testOnLinux("a busy client keeps its slot, a stopped one loses it, and either side can be any host", async () => {
  await using service = await startService();
  const stopped = runScript("test/shim/remote/remote.program.ts", ["holds", service.socket], {
    onStart: ({ pid, stdout }) =>
      stdout.once("data", async (worker) => {
        await sleep(600);
        signal(pid, "SIGSTOP");
        await until(() => !isAlive(Number(worker))).finally(() => signal(pid, "SIGCONT"));
      }),
  });
  const others = HOSTS.map((host) =>
    runScript("test/shim/remote/remote.program.ts", ["busy", service.socket], { host }),
  );
  assert.deepEqual(
    await Promise.all(others),
    HOSTS.map(() => ({ code: 0, stdout: "-1 false\n", stderr: "" })),
  );
  const { code, stdout, stderr } = await stopped;
  assert.deepEqual([code, stderr, isAlive(Number(stdout))], [0, "", false]);
});

testOnLinux(
  "stopping or killing it fails its clients' calls, ends its workers, and lets another take its socket",
  async () => {
    const socket = join(folderWith(), "s");
    for (const [name, words] of [
      ["SIGKILL", "when it is killed"],
      ["SIGINT", "stopped by SIGINT"],
    ]) {
      await using service = await startService([], { socket });
      await using model = await Interpreter.open(counter(), service.config);
      const endless = model.run(counting(FOREVER));
      signal(service.pid, name);
      await assert.rejects(endless, tenonError("SERVICE_DIED", words));
      await service.ending;
      await until(() => !isAlive(model.placement.pid));
      assert.equal(existsSync(socket), name === "SIGKILL");
    }
  },
);

testOnLinux("one that is stopped is given up, and one whose socket was replaced leaves the new one alone", async () => {
  await using first = await startService();
  await using model = await Interpreter.open(negate(1), first.config);
  rmSync(first.socket);
  await using second = await startService([], { socket: first.socket });
  signal(first.pid, "SIGSTOP");
  await assert.rejects(
    until(() => !model.getInput(0)),
    tenonError("SERVICE_DIED", "heartbeats"),
  );
  signal(first.pid, "SIGCONT");
  await first.stop();
  await using other = await Interpreter.open(negate(1), second.config);
  assert.deepEqual([parentOf(other.placement.pid), isAlive(model.placement.pid)], [second.pid, false]);
});

testOnOneLinuxHost("it has a default socket, and takes over neither a live one nor a file", async () => {
  const folder = folderWith({ notes: "mine" });
  await using _ = await startService([], { socket: join(folder, "tenon.sock") });
  const refusals = [
    [[], 1, /tenon.sock: something listens there/],
    [["--socket", join(folder, "notes")], 1, /not a socket/],
    [["--socket", join(folder, "no/s")], 1, /No such file/],
    [["--slots", "2000"], 2, /at most 1024/],
  ];
  for (const [flags, status, words] of refusals) {
    const { code, stderr } = await tenon(["service", ...flags], { env: { XDG_RUNTIME_DIR: folder } });
    assert.deepEqual([code, words.test(stderr)], [status, true], stderr);
  }
  assert.equal(readFileSync(join(folder, "notes"), "utf8"), "mine");
});

testOnLinux("a client finds the default socket", async () => {
  const folder = folderWith();
  await using service = await startService([], { socket: join(folder, "tenon.sock") });
  assert.equal(
    await runProgram("test/shim/remote/remote.program.ts", ["default"], { env: { XDG_RUNTIME_DIR: folder } }),
    `${service.pid}`,
  );
});

testUnless(
  process.getuid() !== 0 && "needs root",
  "only its owner can use it, even if the socket is opened up",
  async () => {
    await using service = await startService();
    assert.equal(statSync(service.socket).mode & 0o777, 0o600);
    for (const path of [service.socket, dirname(service.socket)]) chmodSync(path, 0o777);
    const stranger = `import os, socket; os.setuid(65534); s = socket.socket(socket.AF_UNIX); s.connect("s"); print(s.recv(999)[40:].decode())`;
    const { stdout } = spawnSync("python3", ["-c", stranger], { cwd: dirname(service.socket), encoding: "utf8" });
    assert.equal(stdout, "The service belongs to another user\n");
  },
);
