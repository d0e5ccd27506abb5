// Every row of every backend: the checks of checks.ts, and those that need a process of their own.
import assert from "node:assert/strict";
import { isWindows } from "../../src/base/system.ts";
import { hostName } from "../../src/ffi/shim.ts";
import { watched } from "../support/doubles/kit.ts";
import { repeats } from "../support/effort.ts";
import { repeat, runScript } from "../support/process.ts";
import { canUse, test, testOf, testOnOneHostOf } from "../support/test.ts";
import { checksFor, meetsHost } from "./checks.ts";
import { ALL_ROWS, FIRST_ROWS, needsOf, ROWS } from "./rows.ts";

/** glibc otherwise keeps a few ended threads, as chance has it, with their thread-local data. */
const STEADY_HEAP = { GLIBC_TUNABLES: "glibc.pthread.stack_cache_size=0:glibc.malloc.arena_max=2" };

/** Windows gives no count, and Wine's is of its own files, which come and go with the host's threads. */
const SPARE_FILES = isWindows ? Infinity : 2;

/** QNN's CPU threads race with the pinning that they are asked for, and now and then say so from their own threads. */
const QNN_PINNING = /^WARNING: Failed to set thread affinity for cpuset .*\n/gm;

/** LiteRT's DLL says this once, and exports nothing that turns it off. */
const XNNPACK_NOTICE = /^INFO: Created TensorFlow Lite XNNPACK delegate for CPU\.\r?\n/;

/** Runs a part of the suite that needs a process. The exit code must be 0, and stderr empty. Returns stdout. */
async function outputOf(args, options) {
  const { code, stdout, stderr } = await runScript("test/conformance/backend.program.ts", args, options);
  // MindSpore starts a shell as it loads, which complains if the process exits under it.
  const own = args[0] === "busy" ? stderr.replace(/^\w+: .*Broken pipe\n/gm, "") : stderr;
  assert.deepEqual(
    { code, stderr: (isWindows ? own.replace(XNNPACK_NOTICE, "") : own).replace(QNN_PINNING, "") },
    { code: 0, stderr: "" },
  );
  return stdout;
}

const quietly = async (...args) => assert.equal(await outputOf(args), "");

for (const [name, row] of Object.entries(ALL_ROWS)) {
  // Under Wine every host counts as a later one, so Bun stands in for the first.
  const isWholeOnThisHost = row.backend === "onnx" || (isWindows && hostName === "bun");
  const testRow = (title, body, isForHosts = false) => {
    const declare = name in FIRST_ROWS && (isWholeOnThisHost || isForHosts) ? testOf : testOnOneHostOf;
    declare(row.backend, needsOf(row), title, body);
  };
  if (row.needsOwnProcess) testRow(`${name} conforms, in a process of its own`, () => quietly("checks", name));
  else {
    const perform = (check) => (row.double ? watched(row.double(), {}, () => check(row)) : check(row));
    for (const [title, check] of checksFor(row)) testRow(`${name} ${title}`, () => perform(check), meetsHost(title));
  }

  const endsCleanly = () => repeat(2, (turn) => quietly(turn ? "busy" : "together", name));
  testRow(`${name} prints nothing and exits cleanly, idle or busy`, endsCleanly, true);

  const loads = repeats(row.loads ?? 200);
  testRow(
    `${name} ${row.leaksBytes ? "leaks no more than is known" : "keeps memory flat"} over ${loads} loads`,
    async () => {
      const report = await outputOf(["cycles", name], { env: STEADY_HEAP });
      const { allocated, resident, threads, files } = JSON.parse(report);
      // The hosts' own heaps and thread pools account for this much.
      const leaked = loads * (row.leaksBytes ?? 0) + (row.threadBytes ?? 0);
      assert.ok(
        allocated < 3e6 + leaked && resident < 40e6 + 5 * leaked && threads <= 4 && files <= SPARE_FILES,
        report,
      );
    },
  );
}

const together = Object.keys(ROWS).filter((name) => ROWS[name].fork && needsOf(ROWS[name]).every(canUse));
test("all the backends that are here run in one process, loaded in either order", () =>
  repeat(2, (turn) => quietly("together", ...(turn ? together.toReversed() : together))));
