// Runs on one host: an invoke in this process against one in a private service.
import { glanceModel, reluModel } from "./models.ts";
import { type Contender, type Samples, tenon, timeInTurns } from "./rounds.ts";

const MODELS = { relu: reluModel, glance: glanceModel };

export interface RemoteJob {
  readonly model: keyof typeof MODELS;
  /** Of its input. */
  readonly bytes: number;
  readonly rounds: number;
  readonly calls: number;
}

async function measure({ model: kind, bytes, rounds, calls }: RemoteJob): Promise<Samples> {
  const contenders: Record<string, Contender> = {};
  for (const implementation of ["local", "remote"] as const) {
    const model = await tenon.Interpreter.open(MODELS[kind](bytes / 4), { implementation, threads: 1 });
    (model.getInput(0).data as Float32Array).fill(2);
    contenders[`${implementation} invokeSync`] = (count) => {
      for (let call = 0; call < count; call++) model.invokeSync();
      return model.getOutput(0).data[0];
    };
    contenders[`${implementation} invoke`] = async (count) => {
      for (let call = 0; call < count; call++) await model.invoke();
      return model.getOutput(0).data[0];
    };
  }
  return await timeInTurns(contenders, { rounds, calls, rest: 1 });
}

console.log(JSON.stringify(await measure(JSON.parse(process.argv[2]))));
