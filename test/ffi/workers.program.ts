// Uses Tenon from many Workers at once. The main thread leaves first use to them.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, readlinkSync } from "node:fs";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";
import { isLinux } from "../../src/base/system.ts";
import { Block } from "../../src/ffi/block.ts";
import { host, shim } from "../../src/ffi/shim.ts";
import { Interpreter } from "../../src/mod.ts";
import { sleep } from "../support/expect.ts";
import { counter, counting, FOREVER, negate, ramp } from "../support/models.ts";

const LENGTH = 50_000;
const start = (data) => new Worker(new URL(import.meta.url), { workerData: data });
const nextMessages = (workers) => Promise.all(workers.map(async (worker) => (await once(worker, "message"))[0]));

function countSockets() {
  const isSocket = (name) => {
    try {
      return readlinkSync(`/proc/self/fd/${name}`).startsWith("socket");
    } catch {
      // Another thread has closed it since it was listed.
      return false;
    }
  };
  return isLinux ? readdirSync("/proc/self/fd").filter(isSocket).length : 0;
}

const inMain = {
  async barrier() {
    const gate = new Int32Array(new SharedArrayBuffer(4));
    const workers = Array.from({ length: 16 }, (_, steps) => start({ task: "race", gate, steps }));
    await nextMessages(workers);
    const answers = nextMessages(workers);
    Atomics.store(gate, 0, 1);
    Atomics.notify(gate, 0);
    assert.deepEqual(await answers, [...workers.keys()]);
    return workers.length;
  },

  async terminate() {
    const sockets = countSockets();
    const doomed = ["run", "invoke", "block", "run", "invoke", "idle"].map((task) => start({ task }));
    const survivors = [1, 2].map(() => start({ task: "serve" }));
    await nextMessages([...doomed, ...survivors]);
    await Promise.all(doomed.map((worker) => worker.terminate()));
    const answers = nextMessages(survivors);
    for (const worker of survivors) worker.postMessage(7);
    assert.deepEqual(await answers, [7, 7]);
    await Promise.all(survivors.map((worker) => worker.terminate()));

    const left = () => [
      shim().tenon_live_sessions(),
      shim().tenon_live_blocks(),
      Math.max(countSockets() - sockets - 4, 0),
    ];
    for (let round = 0; round < 1000 && left().some(Boolean); round++) await sleep(10);
    // The host may have opened a few sockets of its own; eight Workers' pairs would be more.
    assert.deepEqual(left(), [0, 0, 0]);
    return "clean";
  },

  /** These Workers spend nearly all their time in calls. Half are terminated, and the exit stops the rest. */
  async calls() {
    const workers = Array.from({ length: 8 }, () => start({ task: "call" }));
    await nextMessages(workers);
    for (const worker of workers.slice(4)) await worker.terminate();
    process.exit(0);
  },

  /** This counts the blocks that a Worker got at addresses which no earlier one had left. */
  async addresses() {
    const seen = new Set();
    const fresh = { hidden: 0, exposed: 0 };
    for (const kind of Object.keys(fresh))
      for (let round = 0; round < 4; round++) {
        const worker = start({ task: "locate", kind });
        const [address] = await nextMessages([worker]);
        if (!seen.has(address)) fresh[kind]++;
        seen.add(address);
        await worker.terminate();
        while (shim().tenon_live_blocks() > 0) await sleep(5);
      }
    return JSON.stringify(fresh);
  },
};

const inWorker = {
  run: (model) => void model.run(counting(FOREVER, ramp(LENGTH))),
  invoke(model) {
    model.setInput("steps", counting(FOREVER).steps);
    model.getInput("x");
    model.invoke();
  },
  // It yields between runs, because Deno does not terminate a Worker that never does.
  block: (model) => setInterval(() => model.runSync(counting(1000, ramp(LENGTH)))),
  idle: () => setInterval(() => {}, 1000),
  serve: (model) =>
    parentPort.on("message", async (steps) =>
      parentPort.postMessage((await model.run(counting(steps, ramp(LENGTH)))).y.data[0]),
    ),
};

if (isMainThread) {
  console.log(String(await inMain[process.argv[2]]()));
} else if (workerData.task === "race") {
  const { gate, steps } = workerData;
  const bytes = counter();
  parentPort.postMessage("ready");
  Atomics.wait(gate, 0, 0);
  const model = await Interpreter[steps % 2 ? "open" : "openSync"](bytes, { threads: 1 });
  parentPort.postMessage((await model.run(counting(steps))).y.data[0]);
} else if (workerData.task === "call") {
  const [block, bytes] = [new Block(64), new Uint8Array(8)];
  setInterval(() => {
    for (const end = performance.now() + 50; performance.now() < end; ) {
      shim().tenon_block_write(block.handle, 0, bytes, bytes.length);
      host().addressOf(host().wrap(block.address, 64));
    }
  });
  parentPort.postMessage("started");
} else if (workerData.task === "locate") {
  const length = 1_500_000;
  const model = await Interpreter.open(negate(length), { threads: 1 });
  parentPort.postMessage(
    workerData.kind === "exposed" ? Number(model.getInput(0).address) : new Block(4 * length).address,
  );
  inWorker.idle();
} else {
  const model = await Interpreter.open(counter(LENGTH), { threads: 1 });
  inWorker[workerData.task](model);
  parentPort.postMessage("started");
}
