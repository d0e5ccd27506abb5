// Runs a model here and in a Worker, and prints for each what it gave, which FFI it used and the warnings that it saw.
import { once } from "node:events";
import { setImmediate } from "node:timers/promises";
import { isMainThread, parentPort, Worker } from "node:worker_threads";
import { Interpreter } from "../../src/mod.ts";
import { negate } from "../support/models.ts";

async function observe() {
  const warnings = [];
  process.on("warning", ({ name, message }) => name === "ExperimentalWarning" && warnings.push(message));
  const { emitWarning } = process;
  process.emitWarning("FFI of my own, before", "ExperimentalWarning");
  const model = Interpreter.openSync(negate(1));
  process.emitWarning("FFI of my own, after", "ExperimentalWarning");
  const [y] = model.runSync({ x: [3] }).y.data;
  await setImmediate();
  const loadsFfiRs = process.report.getReport().sharedObjects.some((file) => file.includes("ffi-rs"));
  return { y, warnings, isRestored: process.emitWarning === emitWarning, loadsFfiRs };
}

if (isMainThread) {
  // The Worker goes first, so that the shim must outlast the only thread that has opened it.
  const worker = new Worker(new URL(import.meta.url));
  const [[inWorker]] = await Promise.all([once(worker, "message"), once(worker, "exit")]);
  console.log(JSON.stringify([inWorker, await observe()]));
} else parentPort.postMessage(await observe());
