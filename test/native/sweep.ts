// Fails each of the shim's allocations in turn, through faults.c, in a process that scripts/sanitize.ts started.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { host, shim } from "../../src/ffi/shim.ts";
import { TenonError } from "../../src/mod.ts";
import { EFFORT, SEED } from "../support/effort.ts";
import { sleep } from "../support/expect.ts";
import { holdingsOf, servicesMarked } from "../support/remote.ts";
import { lineOf } from "./sites.ts";

const faults = host().open(process.env.TENON_TEST_FAULTS_LIBRARY, {
  faults_arm: { parameters: ["i32", "i32"], result: "i32" },
  faults_disarm: { parameters: [], result: "i32" },
  faults_forget: { parameters: [], result: "i32" },
  faults_find_leaks: { parameters: [], result: "i32" },
});

const [RESTING, ARMED, STARVING] = [0, 1, 2];
const IS_LONG = EFFORT > 1;
/** How many turns of a loop that allocates get a failure each. */
const MOST_REPEATS = IS_LONG ? 1000 : 2;
const NAMES_THE_CAUSE = /memory|Too many open files|Resource temporarily unavailable|limit on threads/i;
const CODES = ["OUT_OF_MEMORY", "LIMIT_EXCEEDED", "SERVICE_DIED"];

export const tally = { failures: 0, unclear: 0 };

function lastSite() {
  const [library, offset] = readFileSync(process.env.TENON_TEST_FAULT_SITES, "utf8").split("\n").at(-2).split("\t");
  return lineOf(library, offset);
}

const isClear = (error) =>
  error instanceof TenonError && CODES.includes(error.code) && NAMES_THE_CAUSE.test(error.message);

/** A service can meet a failure in a message that has no reply, which only the next request shows. */
let mayDieLate = false;

/** Runs `action` with the next allocation failing. It must work, or say why not. Returns whether one failed. */
async function attempt(action, afterFailure = ARMED) {
  faults.faults_arm(MOST_REPEATS, afterFailure);
  const [{ reason, status }] = await Promise.allSettled([(async () => action())()]);
  const hasFailed = faults.faults_disarm() > 0;
  if (!hasFailed && status === "rejected") {
    if (!mayDieLate || reason.code !== "SERVICE_DIED") throw new Error("No allocation failed", { cause: reason });
    mayDieLate = false;
  }
  mayDieLate ||= hasFailed;
  if (status === "rejected" && !isClear(reason)) {
    console.error(`When ${lastSite()} fails: ${reason.code}: ${reason.message}`);
    tally.unclear++;
  }
  tally.failures += Number(hasFailed);
  return hasFailed || status === "rejected";
}

/**
 * Tries each step again on the same model, until it has nothing left to fail. It stays armed, so that a failure
 * which is survived hides no allocation that a process makes only once. A service may die of one.
 */
async function persist({ open, uses }) {
  let model = null;
  const reopen = async () => {
    await model?.close();
    model = null;
    model = await open();
  };
  while (await attempt(reopen));
  for (const use of uses) {
    let hasDied = false;
    const tryUse = async () => {
      try {
        await use(model);
      } catch (error) {
        hasDied = error.code === "SERVICE_DIED";
        throw error;
      }
    };
    while (await attempt(tryUse)) {
      if (hasDied) await reopen();
      hasDied = false;
    }
  }
  while (await attempt(() => model.close()));
}

/** Closes the model at the first error, and starts again. */
async function giveUp({ open, uses }, afterFailure) {
  let model = null;
  const live = async () => {
    model = await open();
    for (const use of uses) await use(model);
    await model.close();
  };
  for (let hasFailed = true; hasFailed; model = null) {
    hasFailed = await attempt(live, afterFailure);
    await model?.close();
  }
}

const holdings = () => ({
  sessions: shim().tenon_live_sessions(),
  blocks: shim().tenon_live_blocks(),
  services: servicesMarked(process.env.TENON_TEST_FAULTS).length,
  ...holdingsOf(process.pid),
});

/** Models close in the background. */
async function eventually(read, wanted) {
  for (let turn = 0; ; turn++) {
    try {
      return assert.deepEqual(read(), wanted);
    } catch (error) {
      if (turn === 2000) throw error;
      await sleep(10);
    }
  }
}

/** `open` gives something to close, and each of `uses` checks its own answers. */
export async function sweep(scenario) {
  await persist(scenario);
  // What could not be released is tried again along with the next.
  await (await scenario.open()).close();
  await eventually(() => [shim().tenon_live_sessions(), shim().tenon_live_blocks(), holdings().shared], [0, 0, 0]);
  const before = holdings();
  for (const afterFailure of IS_LONG ? [RESTING, STARVING] : [SEED % 2 ? RESTING : STARVING]) {
    faults.faults_forget();
    await giveUp(scenario, afterFailure);
  }
  // `before` may count what was still closing, such as the sockets that a link's thread holds until it ends.
  await eventually(() => Object.entries(holdings()).filter(([name, count]) => count > before[name]), []);
}

export const hasLeaks = () => faults.faults_find_leaks() !== 0;
