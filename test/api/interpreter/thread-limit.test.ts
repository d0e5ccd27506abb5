// Under a limit on threads, a load works or names the limit. The limit does not bind root, so each child is another user.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { cacheFolder } from "../../../src/base/places.ts";
import { runTask } from "../../../src/base/task.ts";
import { findLauncher, shim } from "../../../src/ffi/shim.ts";
import { needsOf, ROWS } from "../../conformance/rows.ts";
import { assertRuns } from "../../support/branches.ts";
import { root, runProgram } from "../../support/process.ts";
import { testOf, testOnOneHostOf, testUnless } from "../../support/test.ts";

/** Each runner has a user of its own, since the limit counts all of a user's threads. */
const USER = 1_000_000 + process.pid;
const AS_USER = ["setpriv", `--reuid=${USER}`, `--regid=${USER}`, "--clear-groups"];
const canRun =
  spawnSync(AS_USER[0], [...AS_USER.slice(1), "test", "-r", root, "-a", "-x", process.execPath]).status === 0;
const CANNOT = !canRun && "needs root, setpriv and a checkout that others can read";

const NAMES_LIMIT = /limit on threads is reached \(`ulimit -u` is \d+, and the control group's pids\.max \w+\)/;

/** The user gets a cache of its own, with links to the shim and the backend that this process has built and found. */
async function outcomesOf(mode, name) {
  const { library } = (await assertRuns(ROWS[name])).placement;
  const shimFolder = dirname(/\S+\/libtenon\.so/.exec(readFileSync("/proc/self/maps", "utf8"))[0]);
  // The runner's own temporary folder is closed to other users.
  const home = mkdtempSync("/tmp/tenon-");
  using _ = { [Symbol.dispose]: () => rmSync(home, { recursive: true }) };
  for (const path of [shimFolder, await runTask(findLauncher()), library]) {
    const folder = relative(cacheFolder(), path).split("/").slice(0, 2).join("/");
    if (folder.startsWith("..")) continue;
    mkdirSync(dirname(join(home, folder)), { recursive: true });
    execFileSync("sh", [
      "-c",
      'cp -RlT "$0" "$1" 2>&- || cp -RT "$0" "$1"',
      join(cacheFolder(), folder),
      join(home, folder),
    ]);
  }
  execFileSync("find", [home, "-type", "d", "-exec", "chown", String(USER), "{}", "+"]);
  const env = {
    HOME: home,
    TMPDIR: home,
    XDG_CACHE_HOME: home,
    DENO_DIR: home,
    TENON_CACHE_DIR: home,
    TENON_OFFLINE: "1",
  };
  const program = "test/api/interpreter/thread-limit.program.ts";
  return JSON.parse(await runProgram(program, [mode, name], { prefix: AS_USER, env, cwd: home }));
}

const takesThreads = (row) => row.fork && !row.double && !row.library && !row.refusesThreads;
const names = Object.keys(ROWS).filter((name) => takesThreads(ROWS[name]));
const onnx = names.find((name) => ROWS[name].backend === "onnx");

for (const name of CANNOT ? [] : names)
  (name === onnx ? testOf : testOnOneHostOf)(
    ROWS[name].backend,
    needsOf(ROWS[name]),
    `${name} works or names the limit, alone or beside other loads`,
    async () => {
      const outcomes = await outcomesOf("many", name);
      // Services that load at once can each find the same room, and OpenMP then ends the later one with its own words.
      const hasLostRace = (outcome, at) => at > 0 && ROWS[name].isFragile && /resources for OMP thread/.test(outcome);
      for (const outcome of outcomes.filter((outcome, at) => !hasLostRace(outcome, at)))
        assert.ok(outcome === "ok" || (outcome.startsWith("LIMIT_EXCEEDED") && NAMES_LIMIT.test(outcome)), outcome);
      assert.equal(outcomes.at(-1), "ok");
      if (name === onnx) assert.match(outcomes[0], /needs 63 more threads/);
    },
  );

testUnless(CANNOT, "a model that was given no count of threads makes do with one", async () => {
  const [outcome, ...warnings] = await outcomesOf("default", onnx);
  assert.equal(outcome, "ok");
  if (shim().tenon_usable_cpus() > 1) assert.match(warnings.join(), NAMES_LIMIT);
});

testUnless(CANNOT, "a session or a service that gets no thread names the limit", async () => {
  for (const outcome of await outcomesOf("none", onnx)) assert.match(outcome, NAMES_LIMIT);
});
