// Ends the process in one of several states. The second argument varies the moment.
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";
import { Interpreter } from "../../src/mod.ts";
import { sleep } from "../support/expect.ts";
import { chain, counter, counting, FOREVER, negate, ramp } from "../support/models.ts";

const [ending, round] = isMainThread ? process.argv.slice(2) : [workerData];
const open = (bytes) => Interpreter.open(bytes, { threads: 2 });

async function exitSoon() {
  await sleep(Number(round) * 0.7);
  process.exit(0);
}

function inWorker(task) {
  const worker = new Worker(new URL(import.meta.url), { workerData: task });
  return new Promise((resolve) => worker.once("message", resolve)).then(exitSoon);
}

const endings = {
  async open() {
    const models = [await open(negate(2)), Interpreter.openSync(negate(2))];
    await models[0].run([ramp(2)]);
    models[1].getInput(0);
  },
  async running() {
    (await open(counter(50_000))).run(counting(FOREVER, ramp(50_000)));
    await exitSoon();
  },
  async finishing() {
    const model = await open(counter());
    for (let call = 0; call < 5000; call++) model.run(counting(30));
    await exitSoon();
  },
  async loading() {
    await open(negate(2));
    open(chain(5000));
    await exitSoon();
  },
  async "first-load"() {
    open(chain(5000));
    await exitSoon();
  },
  async closing() {
    (await open(chain(500))).close();
    process.exit(0);
  },
  async rejected() {
    const model = await open(counter());
    await model.run(counting(FOREVER), { timeout: 5 }).catch(() => {});
    await model.run(counting(1), { timeout: 1e9 });
    await open(Uint8Array.of(8, 8, 0x12, 99)).catch(() => {});
    await Interpreter.open(negate(2), { libraryPath: "/no/such/library" }).catch(() => {});
  },
  "worker-running": () => inWorker("run"),
  "worker-blocking": () => inWorker("block"),
  "worker-loading": () => inWorker("load"),
  "wait-idle": () => open(negate(2)).then(() => setInterval(() => {}, 1000)),
  "wait-running": async () => void (await open(counter())).run(counting(FOREVER)),
  unawaited: async () => void (await open(counter())).run(counting(100_000)).then(({ y }) => console.log(y.data[0])),

  async run() {
    (await open(counter())).run(counting(FOREVER));
    parentPort.postMessage("started");
  },
  async block() {
    const model = await open(counter());
    parentPort.postMessage("started");
    for (;;) model.runSync(counting(5000));
  },
  async load() {
    parentPort.postMessage("started");
    for (;;) await (await open(chain(2000))).close();
  },
};

if (isMainThread && process.env.HANDLE_SIGINT) process.on("SIGINT", () => process.exit(130));
const waits = ending.startsWith("wait");
if (isMainThread && !waits) console.log("ready");
await endings[ending]();
if (waits) console.log("ready");
