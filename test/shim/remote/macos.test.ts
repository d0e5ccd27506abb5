// What macOS needs of a service. These run on Linux, over a TEST DOUBLE of macOS's sockets (xnu.c).
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { Interpreter } from "../../../src/mod.ts";
import { compileLibrary } from "../../support/compiler.ts";
import { tenonError } from "../../support/expect.ts";
import { negate } from "../../support/models.ts";
import { folderWith, runProgram } from "../../support/process.ts";
import { REMOTE, signal, startService, testOnLinux } from "../../support/remote.ts";

let library = null;
const likeMacOs = () => ({ LD_PRELOAD: (library ??= compileLibrary(join(import.meta.dirname, "xnu.c"))) });
const commandOf = (pid) => readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0").slice(0, -1);

testOnLinux("with the double of macOS: a model opens, and its regions wait for room in a full socket", async () => {
  await using service = await startService([], { env: likeMacOs() });
  for (const args of [[], [service.socket]])
    await runProgram("test/shim/remote/macos.program.ts", args, {
      env: likeMacOs(),
      onStart: ({ stdout }) => stdout.once("data", (pid) => setTimeout(signal, 100, Number(pid), "SIGCONT")),
    });
});

testOnLinux("with the double of macOS: a service that is out of descriptors says so", async () => {
  for (const env of [{}, likeMacOs()]) {
    await using service = await startService([], { env });
    // One is left, for the control socket.
    const used = readdirSync(`/proc/${service.pid}/fd`).map(Number);
    const free = Array.from({ length: used.length + 1 }, (_, fd) => fd).find((fd) => !used.includes(fd));
    execFileSync("prlimit", [`--pid=${service.pid}`, `--nofile=${free + 1}:`]);
    await assert.rejects(Interpreter.open(negate(1), service.config), tenonError("LIMIT_EXCEEDED", "file descriptors"));
  }
});

testOnLinux("a worker is a program of its own, which refuses a service of another version", async () => {
  await using model = await Interpreter.open(negate(1), REMOTE);
  const [launcher, shim, role, version, ...rest] = commandOf(model.placement.pid);
  assert.equal(role, "worker");
  assert.throws(
    () => execFileSync(launcher, [shim, role, `${version}0`, ...rest], { stdio: "pipe" }),
    /another version.*Restart the service/,
  );
});

testOnLinux("a shared service whose program has been removed says so, and keeps its models", async () => {
  await using first = await Interpreter.open(negate(1), REMOTE);
  const [launcher, shim] = commandOf(first.placement.pid).map((file) => {
    const place = join("shim", basename(dirname(file)), basename(file));
    return { file, place };
  });
  const cache = folderWith({ [launcher.place]: "", [shim.place]: "" });
  for (const { file, place } of [launcher, shim]) copyFileSync(file, join(cache, place));
  await using service = await startService([], { env: { TENON_CACHE_DIR: cache } });
  await using model = await Interpreter.open(negate(1), service.config);
  rmSync(cache, { recursive: true });
  await assert.rejects(Interpreter.open(negate(1), service.config), tenonError("BACKEND_FAILED", "has been removed"));
  assert.equal(model.runSync([Float32Array.of(2)]).y.data[0], -2);
});
