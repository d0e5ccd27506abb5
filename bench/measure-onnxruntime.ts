// Runs on one host: times one program on onnxruntime-node and on tenon/onnxruntime, in turns and on one library.
import { importTenon, peerLibrary, type Runtime, requirePeer } from "./packages.ts";
import { type Contender, type Plan, timeInTurns } from "./rounds.ts";

export interface Job extends Plan {
  model: string;
  /** 0 is ONNX Runtime's default. */
  threads: number;
  /** Of a text model's one sentence. */
  tokens?: number;
}

const job: Job = JSON.parse(process.argv[2]);
const [ours, peer] = [await importTenon("onnxruntime"), requirePeer()];
const sessions: { release(): Promise<void> }[] = [];

async function contenderOn({ InferenceSession, Tensor }: Runtime, options = {}): Promise<Contender> {
  const session = await InferenceSession.create(job.model, { intraOpNumThreads: job.threads, ...options });
  sessions.push(session);
  const inputs = session.inputMetadata.flatMap((input) => (input.isTensor ? [input] : []));
  const feeds = Object.fromEntries(
    inputs.map(({ name, type, shape }) => {
      const dims = job.tokens ? [1, job.tokens] : (shape as number[]);
      const valueAt = (at: number) =>
        name === "input_ids" ? 1000 + at : job.tokens ? Number(name === "attention_mask") : Math.cos(at);
      const values = Array.from({ length: dims.reduce((a, b) => a * b) }, (_, at) => valueAt(at));
      return [name, new Tensor(type, values, dims)];
    }),
  );
  const [output] = session.outputNames;
  return async (calls) => {
    let first: unknown;
    for (let call = 0; call < calls; call++) first = (await session.run(feeds))[output].data[0];
    return first;
  };
}

const contenders = {
  tenon: await contenderOn(ours, { tenon: { libraryPath: peerLibrary } }),
  peer: await contenderOn(peer),
};
const samples = await timeInTurns(contenders, job);
for (const session of sessions) await session.release();
console.log(JSON.stringify(samples));
