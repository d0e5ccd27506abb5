// Causes warnings in each way of logging, and then says that it has lived.
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { isMainThread, Worker } from "node:worker_threads";
import { Interpreter, log } from "../../src/mod.ts";
import { withUnusedWeight } from "../support/models.ts";

const sinks = [
  () => log.toStderr(),
  () => log.toFile("/dev/full", { stderr: true }),
  () => log.toCallback(() => Promise.reject(new Error("the disk is full"))),
];

if (isMainThread) await once(new Worker(new URL(import.meta.url)), "exit");
for (const choose of sinks) {
  choose();
  await (await Interpreter.open(withUnusedWeight("unused"))).close();
  await sleep(5);
}
if (isMainThread) console.log("alive");
