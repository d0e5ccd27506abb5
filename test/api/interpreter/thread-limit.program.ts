// Opens and runs a model under a limit on threads, and prints what each step gave.

import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { Interpreter, log } from "../../../src/mod.ts";
import { ROWS } from "../../conformance/rows.ts";
import { assertAnswers, feedsFor, openBranches } from "../../support/branches.ts";

const [mode, name] = process.argv.slice(2);
const row = ROWS[name];
const outcomeOf = (promise) =>
  promise.then(
    () => "ok",
    ({ code, message }) => `${code} ${message}`,
  );

/** The limit leaves room for so many more threads than this process has. Its user has no other process. */
function leaveRoomFor(count) {
  const limit = readdirSync("/proc/self/task").length + count;
  // For pipes, Deno would start threads once the limit is set.
  execFileSync("prlimit", [`--pid=${process.pid}`, `--nproc=${limit}:`], { stdio: "inherit" });
}

async function runBothWays(threads) {
  await using model = await openBranches(row, undefined, { threads });
  assertAnswers(row, model, await model.run(feedsFor(row)));
  assertAnswers(row, model, model.runSync(feedsFor(row)));
}

const MODES = {
  async many() {
    leaveRoomFor(24);
    const outcomes = [await outcomeOf(runBothWays(64))];
    outcomes.push(...(await Promise.all([1, 2, 3].map(() => outcomeOf(runBothWays(12))))));
    return [...outcomes, await outcomeOf(runBothWays(1))];
  },

  async default() {
    const warnings = [];
    log.toCallback(({ message }) => warnings.push(message));
    leaveRoomFor(3);
    return [await outcomeOf(runBothWays(undefined)), ...warnings];
  },

  /** A host needs threads of its own to load code or to read a file without blocking, so neither comes late. */
  async none() {
    const open = async (implementation) => Interpreter.openSync(row.files[0], { threads: 1, implementation });
    await (await open("remote")).close();
    const model = await open("local");
    leaveRoomFor(-3);
    return [await outcomeOf(model.run(feedsFor(row))), await outcomeOf(open("remote"))];
  },
};

// The host starts its own pools first, since it ends if it cannot.
await runBothWays(1);
globalThis.gc();
await new Promise((resolve) => setTimeout(resolve, 50));
console.log(JSON.stringify(await MODES[mode]()));
