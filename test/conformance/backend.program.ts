// The parts of the conformance suite that need a process of their own. Only they may write to stdout.

import assert from "node:assert/strict";
import { shim } from "../../src/ffi/shim.ts";
import { readUsage } from "../../src/ffi/usage.ts";
import { assertAnswers, assertRuns, feedsFor, openBranches } from "../support/branches.ts";
import { repeats } from "../support/effort.ts";
import { sleep } from "../support/expect.ts";
import { allocatedBytes } from "../support/probe.ts";
import { checksFor } from "./checks.ts";
import { ALL_ROWS, inThisProcess } from "./rows.ts";

const [mode, ...names] = process.argv.slice(2);
const rows = names.map((name) => (mode === "checks" ? ALL_ROWS[name] : inThisProcess(ALL_ROWS[name])));
const [row] = rows;

async function levelAfter(cycles) {
  for (let cycle = 0; cycle < cycles; cycle++)
    await assertRuns(row, undefined, row.refusesThreads ? {} : { threads: 1 });
  globalThis.gc();
  await sleep(50);
  const { threads, files } = readUsage();
  return {
    allocated: allocatedBytes(),
    resident: process.memoryUsage().rss,
    threads,
    files,
  };
}

const MODES = {
  async checks() {
    for (const [, check] of checksFor(row)) await check(row);
  },

  async cycles() {
    const [before, after] = [await levelAfter(row.loads ? 10 : 30), await levelAfter(repeats(row.loads ?? 200))];
    // A thread that is still ending is counted, with its memory and its files, and a leak does not go away.
    for (const _ of [1, 2])
      for (const [key, level] of Object.entries(await levelAfter(1))) after[key] = Math.min(after[key], level);
    assert.deepEqual([shim().tenon_live_sessions(), shim().tenon_live_blocks()], [0, 0]);
    console.log(JSON.stringify(Object.fromEntries(Object.keys(before).map((key) => [key, after[key] - before[key]]))));
  },

  /** Ends with every model open, after a load that failed. */
  async together() {
    const models = [];
    for (const each of rows) {
      await assert.rejects(
        openBranches(each, each.files.length > 1 ? [each.files[0], new Uint8Array(9)] : new Uint8Array(9), {
          backend: each.backend,
        }),
      );
      // Vendors set themselves up in their first load, and not all expect two.
      models.push((await Promise.all([openBranches(each), openBranches(each)]))[0]);
    }
    await Promise.all(
      rows.map(async (each, index) => assertAnswers(each, models[index], await models[index].run(feedsFor(each)))),
    );
    for (const [index, each] of rows.entries())
      assertAnswers(each, models[index], models[index].runSync(feedsFor(each)));
    globalThis.kept = models;
  },

  /** Exits in the middle of runs and of a load. */
  async busy() {
    const [model, feeds] = [await openBranches(row), feedsFor(row)];
    for (let turn = 0; turn < 500; turn++) model.run(feeds, { timeout: 60_000 });
    openBranches(row);
    await sleep(5);
    process.exit(0);
  },
};

await MODES[mode]();
