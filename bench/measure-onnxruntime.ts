// Runs on one host: times the tiny model on onnxruntime-node and on tenon/onnxruntime, in turns and on one library.
import { TINY_SHAPE } from "./models.ts";
import { importTenon, peerLibrary, type Runtime, requirePeer } from "./packages.ts";
import { type Contender, type Plan, timeInTurns } from "./rounds.ts";

export interface Job extends Plan {
  model: string;
}

const job: Job = JSON.parse(process.argv[2]);
const [ours, peer] = [await importTenon("onnxruntime"), requirePeer()];
const sessions: { release(): Promise<void> }[] = [];

async function contenderOn({ InferenceSession, Tensor }: Runtime, options = {}): Promise<Contender> {
  const session = await InferenceSession.create(job.model, { intraOpNumThreads: 1, ...options });
  sessions.push(session);
  const values = Float32Array.from({ length: TINY_SHAPE.reduce((a, b) => a * b) }, (_, at) => Math.cos(at));
  const feeds = { x: new Tensor("float32", values, TINY_SHAPE) };
  const [output] = session.outputNames;
  return async (calls) => {
    let first: unknown;
    for (let call = 0; call < calls; call++) first = (await session.run(feeds))[output].data[0];
    return first;
  };
}

const contenders = {
  tenon: await contenderOn(ours, { tenon: { libraryPath: peerLibrary() } }),
  peer: await contenderOn(peer),
};
const samples = await timeInTurns(contenders, job);
for (const session of sessions) await session.release();
console.log(JSON.stringify(samples));
