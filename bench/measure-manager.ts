// Runs on one host: one measure of the manager or the graph, which the first argument names.
import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import type { Results, ServingOptions } from "../src/mod.ts";
import { convolutionModel, denseModel, MAP_SHAPE, ROW_SHAPE, TINY_SHAPE, tinyModel } from "./models.ts";
import { peerLibrary } from "./packages.ts";
import { type Contender, type Samples, tenon, tenonGraph, timeInTurns } from "./rounds.ts";

const { Interpreter, ModelManager, Tensor } = tenon;
const CLIENTS = 64;
const OVERLOAD = { factor: 10, seconds: 60 };
/** A batch adds its products in another order. */
const TOLERANCE = 1e-4;

const serve = (data: Uint8Array, options: ServingOptions) =>
  ModelManager.open([{ name: "model", data, libraryPath: peerLibrary(), ...options }]);
/** Otherwise two sessions' idle threads would spin against each other. */
const onnx = { config: { "session.force_spinning_stop": 1 } };
const open = (data: Uint8Array, threads: number) =>
  Interpreter.open(data, { threads, onnx, libraryPath: peerLibrary() });

function feedsOf(shape: number[]) {
  const values = Float32Array.from({ length: shape.reduce((a, b) => a * b) }, (_, at) => 1 + Math.cos(at));
  return { x: Tensor.from(values, shape) };
}

/** They share the calls, and each makes its next when its last is answered. */
function clients(count: number, request: () => Promise<Results> | Results): Contender {
  return async (calls) => {
    let first: unknown;
    let left = calls;
    const client = async () => {
      while (left-- > 0) first = (await request()).y.data[0];
    };
    await Promise.all(Array.from({ length: count }, client));
    return first;
  };
}

async function overhead(): Promise<Samples> {
  await using model = await open(tinyModel(), 1);
  await using manager = await serve(tinyModel(), { threads: 1 });
  const feeds = feedsOf(TINY_SHAPE);
  const contenders = { run: clients(1, () => model.run(feeds)), process: clients(1, () => manager.process(feeds)) };
  return await timeInTurns(contenders, { rounds: 60, calls: 5000 });
}

async function depth(): Promise<Samples> {
  await using manager = await serve(tinyModel(), { threads: 1 });
  const feeds = feedsOf(TINY_SHAPE);
  let count = 0;
  const request = () => manager.process(feeds, { priority: count++ % 4 });
  // One more than wait, since one runs.
  return await timeInTurns({ few: clients(21, request), many: clients(2001, request) }, { rounds: 30, calls: 40_000 });
}

/** `threads` is for both sides. The ceiling is the peer's run of a batch that is whole already. */
async function batching(threads: number): Promise<Samples> {
  const ort = createRequire(import.meta.url)("onnxruntime-node");
  const [data, feeds] = [denseModel(), feedsOf(ROW_SHAPE)];
  const row = { x: new ort.Tensor("float32", feeds.x.data, ROW_SHAPE) };
  const rows = Float32Array.from({ length: CLIENTS * ROW_SHAPE[1] }, (_, at) => feeds.x.data[at % ROW_SHAPE[1]]);
  const batch = { x: new ort.Tensor("float32", rows, [CLIENTS, ROW_SHAPE[1]]) };
  const session = await ort.InferenceSession.create(data, { intraOpNumThreads: threads, interOpNumThreads: 1 });
  await using manager = await serve(data, { threads, batching: { maxBatch: CLIENTS } });
  const contenders: Record<string, Contender> = {
    peer: clients(CLIENTS, () => session.run(row)),
    ceiling: (calls) => clients(1, () => session.run(batch))(calls / CLIENTS),
    tenon: clients(CLIENTS, () => manager.process(feeds)),
  };
  return await timeInTurns(contenders, { rounds: 25, calls: 20 * CLIENTS, rest: 150 }, TOLERANCE);
}

async function pipeline(): Promise<Samples> {
  const [data, feeds] = [convolutionModel(), feedsOf(MAP_SHAPE)];
  const inSequence = async (threads: number) => {
    const [first, second] = [await open(data, threads), await open(data, threads)];
    return clients(1, () => second.runSync({ x: first.runSync(feeds).y }));
  };
  await using graph = await tenonGraph.EngineGraph.open({
    engines: ["first", "second"].map((name) => ({
      name,
      models: [{ name, data, threads: 1, libraryPath: peerLibrary() }],
    })),
  });
  const contenders: Record<string, Contender> = {
    sequence: await inSequence(1),
    wideSequence: await inSequence(2),
    async graph(calls) {
      let first: unknown;
      for await (const { value } of graph.run(Array(calls).fill(feeds))) first = value.y.data[0];
      return first;
    },
  };
  return await timeInTurns(contenders, { rounds: 20, calls: 50 }, TOLERANCE);
}

/** Requests arrive by the clock, whatever becomes of them, and each has a tensor of its own. */
async function overload(): Promise<Samples> {
  await using manager = await serve(denseModel(), { threads: 1 });
  const row = feedsOf(ROW_SHAPE).x.data;
  const request = () => manager.process({ x: Tensor.from(row, ROW_SHAPE) });
  const { alone } = await timeInTurns({ alone: clients(8, request) }, { rounds: 1, calls: 1000 });
  const megabytes: number[] = [];
  const start = performance.now();
  for (let sent = 0, time = 0; time < OVERLOAD.seconds * 1000; time = performance.now() - start) {
    for (; sent < (OVERLOAD.factor * time) / alone[0]; sent++) request().catch(() => {});
    if (time >= megabytes.length * 100) megabytes.push(process.memoryUsage().rss / 1e6);
    await sleep(1);
  }
  const { completed, refused } = manager.statistics();
  return { megabytes, requests: [completed, refused] };
}

const MEASURES = { overhead, depth, batching, pipeline, overload };
export type Measure = keyof typeof MEASURES;
console.log(JSON.stringify(await MEASURES[process.argv[2] as Measure](Number(process.argv[3]))));
