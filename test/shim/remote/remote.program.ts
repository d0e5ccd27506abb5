// Clients of services, each in a process of its own.
import assert from "node:assert/strict";
import { once } from "node:events";
import { isMainThread, parentPort, Worker } from "node:worker_threads";
import { Interpreter } from "../../../src/mod.ts";
import { assertTensor, sleep } from "../../support/expect.ts";
import { until } from "../../support/managers.ts";
import { counter, counting, FOREVER, negate } from "../../support/models.ts";
import { isAlive, librariesOf, parentOf, REMOTE } from "../../support/remote.ts";

const [mode, socket] = isMainThread ? process.argv.slice(2) : ["inWorker"];
const open = (source) => Interpreter.open(source, { ...REMOTE, remote: { socket } });
const pidsOf = ({ placement: { pid } }) => [pid, parentOf(pid)];
const print = (value) => console.log(JSON.stringify(value));

async function openRunning() {
  const model = await open(counter());
  model.run(counting(FOREVER));
  return pidsOf(model);
}

const MODES = {
  forgets: async () => print(pidsOf((globalThis.kept = await open(negate(1))))),

  async exits() {
    print(await openRunning());
    process.exit(0);
  },

  inWorker: async () => parentPort.postMessage(await openRunning()),

  async worker() {
    const worker = new Worker(new URL(import.meta.url));
    const [pids] = await once(worker, "message");
    await worker.terminate();
    await until(() => !pids.some(isAlive));
    print(pids);
  },

  async dropped() {
    const pids = await (async () => pidsOf(await open(negate(1))))();
    await until(() => globalThis.gc() ?? !pids.some(isAlive));
    print(pids);
  },

  async busy() {
    await using model = await open(negate(1));
    if (!socket) for (const pid of pidsOf(model)) for (const name of ["SIGINT", "SIGTERM"]) process.kill(pid, name);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 3000);
    console.log(`${model.runSync([Float32Array.of(1)]).y.data} ${librariesOf(process.pid).includes("onnxruntime")}`);
  },

  async default() {
    await using model = await Interpreter.open(negate(1), { ...REMOTE, remote: { socket: true } });
    print(pidsOf(model)[1]);
  },

  /** Runs until its service has given it up. */
  async holds() {
    await using model = await open(negate(1));
    print(model.placement.pid);
    await assert.rejects(
      async () => {
        for (;;) await sleep(10, assertTensor((await model.run([Float32Array.of(1)])).y, [1], [-1]));
      },
      { code: "SERVICE_DIED", message: /sent no heartbeats/ },
    );
  },
};

await MODES[mode]();
