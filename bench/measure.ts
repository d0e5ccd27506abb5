// Runs on one host: times Tenon, onnxruntime-node and a C loop in turns, in one process and on one library.
import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { bindLoop } from "./loop.ts";
import { peerLibrary } from "./packages.ts";
import { type Contender, type Plan, tenon, timeInTurns } from "./rounds.ts";

export interface Job extends Plan {
  model: string;
  loop: string;
  /** Whether to watch a timer during runs and loads too. */
  gaps: boolean;
}

const { Interpreter, Tensor } = tenon;
const require = createRequire(import.meta.url);
const job: Job = JSON.parse(process.argv[2]);
const sleep = (milliseconds: number) => new Promise((resolve) => setTimeout(resolve, milliseconds));

async function longestGap(work: () => Promise<unknown>): Promise<number> {
  let longest = 0;
  let last = performance.now();
  const timer = setInterval(() => {
    const now = performance.now();
    longest = Math.max(longest, now - last);
    last = now;
  }, 1);
  await work();
  await sleep(2);
  clearInterval(timer);
  return longest;
}

const open = () => Interpreter.open(job.model, { threads: 1, libraryPath: peerLibrary() });
let opened: Awaited<ReturnType<typeof open>> | undefined;
const firstLoad = await longestGap(async () => (opened = await open()));
const model = opened as NonNullable<typeof opened>;
const [{ name: inputName, shape = [] }] = model.inputs;
const [{ name: outputName }] = model.outputs;
const values = Float32Array.from({ length: shape.reduce((a, b) => a * b) }, (_, index) => Math.cos(index));
const feeds = { [inputName]: Tensor.from(values, shape) };
model.setInput(0, values);

const ort = require("onnxruntime-node");
const openPeer = () => ort.InferenceSession.create(job.model, { intraOpNumThreads: 1, interOpNumThreads: 1 });
const session = await openPeer();
const peerFeeds = { [inputName]: new ort.Tensor("float32", values, shape) };

const loop = bindLoop(job.loop);
loop.open(model.placement.library, job.model, values);

const contenders: Record<string, Contender> = {
  c: (calls) => loop.run(calls),
  invokeSync(calls) {
    for (let call = 0; call < calls; call++) model.invokeSync();
    return model.getOutput(0).data[0];
  },
  runSync(calls) {
    let first: unknown;
    for (let call = 0; call < calls; call++) first = model.runSync(feeds)[outputName].data[0];
    return first;
  },
  async invoke(calls) {
    for (let call = 0; call < calls; call++) await model.invoke();
    return model.getOutput(0).data[0];
  },
  async run(calls) {
    let first: unknown;
    for (let call = 0; call < calls; call++) first = (await model.run(feeds))[outputName].data[0];
    return first;
  },
  async peer(calls) {
    let first: unknown;
    for (let call = 0; call < calls; call++) first = (await session.run(peerFeeds))[outputName].data[0];
    return first;
  },
};

const samples = await timeInTurns(contenders, job);

if (job.gaps) {
  const activities: Record<string, () => Promise<unknown>> = {
    // The machine's own floor: this process is idle, and an unrelated one keeps a processor busy.
    gapIdle: () => sleep(200),
    gapRuns: async () => contenders.run(5),
    gapLoad: async () => (await open()).close(),
    gapPeerRuns: async () => contenders.peer(5),
    gapPeerLoad: async () => (await openPeer()).release(),
  };
  samples.gapFirstLoad = [firstLoad];
  for (let round = 0; round < 10; round++) {
    for (const [name, activity] of Object.entries(activities)) {
      const busy = name === "gapIdle" ? spawn("sh", ["-c", "while :; do :; done"], { stdio: "ignore" }) : undefined;
      await sleep(20);
      (samples[name] ??= []).push(await longestGap(activity));
      busy?.kill();
    }
  }
}

await model.close();
await session.release();
loop.close();
console.log(JSON.stringify(samples));
