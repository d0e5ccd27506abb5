// `main.ts TRAIL MODE SEED RUNS BACKEND…`, with --expose-gc. Each step is appended to the file TRAIL before it is
// taken. ../api.test.ts has the modes. A failure is shrunk, unless TENON_TEST_NO_SHRINK is set.
import assert from "node:assert/strict";
import { once } from "node:events";
import { openSync, writeSync } from "node:fs";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";
import fc from "fast-check";
import { log } from "../../../src/base/log.ts";
import { shim } from "../../../src/ffi/shim.ts";
import { sleep } from "../../support/expect.ts";
import { commandLists, RUN_TOUR, TOUR } from "./commands.ts";
import { netsOf } from "./nets.ts";
import { unusedNames } from "./surface.ts";
import { collectGarbage, World } from "./world.ts";

const [trailFile, mode, seedText, runs, ...backends] = isMainThread ? process.argv.slice(2) : workerData.args;
const seed = Number(seedText);
const trail = openSync(trailFile, "a");
const NETS = netsOf(backends, mode === "remote" ? "remote" : "local");

let world = null;
let steps = 0;
let failures = 0;
const backendsUsed = new Set();

function note(line) {
  writeSync(trail, `${isMainThread ? "" : `[Worker ${seed}] `}${line}\n`);
  if (++steps === workerData?.lastStep) parentPort.postMessage("now");
}

async function play(nets, commands) {
  note(`On ${fc.stringify(nets)}`);
  world = Object.assign(new World(nets, note), { batchedNet: NETS[0], collectsAtEachStep: mode === "collect" });
  try {
    await fc.asyncModelRun(() => ({ model: world, real: world }), commands);
    await world.end(false);
    for (const { real, isLoaded } of world.subjects.values()) if (isLoaded) backendsUsed.add(real.placement.backend);
  } catch (error) {
    note(`Failed: ${world.isOwn(error) ? "with an error of the caller's" : error.message}`);
    // Now, in case shrinking outlasts the watchdog.
    if (failures++ === 0) console.error("The first failure:", world.isOwn(error) || error.stack);
    parentPort?.postMessage(`A Worker failed: ${world.isOwn(error) || error.stack}`);
    await world.end(true).catch(() => {});
    throw world.isOwn(error) ? new Error("An error of the caller's was thrown at someone else") : error;
  }
}

function fuzz(numRuns) {
  const net = fc.noBias(fc.constantFrom(...NETS));
  const settings = {
    seed,
    numRuns,
    includeErrorInReport: true,
    endOnFailure: Boolean(process.env.TENON_TEST_NO_SHRINK),
  };
  return fc.assert(fc.asyncProperty(fc.tuple(net, net), commandLists, play), settings);
}

/** Each is terminated at some step of its own commands, while this thread goes on with others. */
async function fuzzBesideWorkers() {
  for (const [at, lastStep] of fc.sample(fc.integer({ min: 5, max: 150 }), { seed, numRuns: Number(runs) }).entries()) {
    const args = [trailFile, at % 3 === 2 ? "remote" : "local", seed + at + 1, 1e6, ...backends];
    const worker = new Worker(new URL(import.meta.url), { workerData: { args, lastStep } });
    const terminate = async ([message]) => {
      await worker.terminate();
      assert.equal(message, "now");
    };
    await Promise.all([once(worker, "message").then(terminate), fuzz(3)]);
  }
}

/** What was dropped goes with a collection, and what a Worker had goes with its thread. */
async function assertNothingIsLeft() {
  world = null;
  // An action's callback would keep its world, with the interpreters that it left for the collector.
  log.toCallback(() => {});
  const left = () => ({ sessions: shim().tenon_live_sessions(), blocks: shim().tenon_live_blocks() });
  for (let round = 0; round < 300 && Object.values(left()).some(Boolean); round++)
    await sleep(10 + round, collectGarbage());
  assert.deepEqual(left(), { sessions: 0, blocks: 0 });
}

function noteStray(error) {
  if (!world) throw error;
  world.faults.push(world.isOwn(error) ? new Error("An error of the caller's was left uncaught") : error);
}

process.on("uncaughtException", noteStray).on("unhandledRejection", noteStray);
try {
  if (mode === "tour") await play([NETS[0], NETS[0]], TOUR);
  else if (mode === "nets") for (const net of NETS) await play([net, net], RUN_TOUR);
  else if (mode === "workers") await fuzzBesideWorkers();
  else await fuzz(Number(runs));
  await assertNothingIsLeft();
  console.log(JSON.stringify({ steps, backends: [...backendsUsed], unused: unusedNames() }));
} catch (error) {
  console.error(error.message, error.cause?.stack ?? error.stack);
  if (isMainThread) process.exit(1);
}
