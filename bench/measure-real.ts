// Runs on one host: one contender on one real model, written as a user would. Each call wraps its inputs in new tensors
// and reads every result, and nothing is ever closed.
import type { Config, Tensor } from "../src/mod.ts";
import { importTenon, peerLibrary, type Runtime, requirePeer } from "./packages.ts";
import { type Input, REAL_MODELS } from "./real-models.ts";
import { type Program, takeTurns } from "./take-turns.ts";

export interface RealJob {
  model: string;
  path: string;
  /** `run` feeds a state by hand, as the peer must. `tune` takes no turns, and prints what `Interpreter.tune` finds. */
  way: "peer" | "dropIn" | "run" | "state" | "tune";
  /** The peer and the drop-in take only `threads` from this. */
  config: Config;
}

interface Result {
  readonly data: ArrayLike<unknown>;
}

const job: RealJob = JSON.parse(process.argv[2]);
const { inputs: makeInputs, state } = REAL_MODELS[job.model];
const inputs = Object.entries(makeInputs());

/** `keptState` is given if the library feeds the state back itself. */
function programOf<Feed>(
  wrap: (input: Input) => Feed,
  run: (feeds: Record<string, Feed>) => Promise<Record<string, Result>>,
  keptState?: () => Promise<Result>,
): Program {
  const fresh = inputs.filter(([name]) => name !== state?.input);
  let fedBack = state && !keptState ? wrap(Object.fromEntries(inputs)[state.input]) : undefined;
  let results: Record<string, Result> = {};
  return {
    async call() {
      const feeds: Record<string, Feed> = {};
      for (const [name, input] of fresh) feeds[name] = wrap(input);
      if (state && fedBack) feeds[state.input] = fedBack;
      results = await run(feeds);
      if (state && fedBack) fedBack = results[state.output] as Feed;
      for (const name in results)
        if (name !== state?.output && Number.isNaN(results[name].data[0])) throw new Error(`${name} is not a number`);
    },
    async answer() {
      const all = state && keptState ? { ...results, [state.output]: await keptState() } : results;
      return Object.keys(all)
        .sort()
        .flatMap((name) => Array.from(all[name].data, Number));
    },
  };
}

async function onSession({ InferenceSession, Tensor }: Runtime, options = {}): Promise<Program> {
  const { threads } = job.config;
  const session = await InferenceSession.create(job.path, {
    ...(threads && { intraOpNumThreads: threads }),
    ...options,
  });
  return programOf(
    ({ type, data, dims }) => new Tensor(type, data, dims),
    (feeds) => session.run(feeds),
  );
}

async function onInterpreter(): Promise<Program> {
  const { Interpreter, Tensor } = await importTenon("mod");
  const kept = job.way === "state" ? state : undefined;
  const model = await Interpreter.open(job.path, {
    ...job.config,
    ...((job.config.backend ?? "onnx") === "onnx" && { libraryPath: peerLibrary() }),
    ...(kept && { state: { [kept.input]: kept.output } }),
  });
  return programOf<Tensor>(
    ({ data, dims }) => Tensor.wrap(data, dims),
    (feeds) => model.run(feeds),
    kept && (() => model.getState(kept.input)),
  );
}

if (job.way === "tune") {
  const { Interpreter, Tensor } = await importTenon("mod");
  const feeds = Object.fromEntries(inputs.map(([name, { data, dims }]) => [name, Tensor.wrap(data, dims)]));
  console.log(JSON.stringify(await Interpreter.tune(job.path, feeds)));
} else if (job.way === "peer") {
  await takeTurns(await onSession(requirePeer()));
} else if (job.way === "dropIn") {
  await takeTurns(await onSession(await importTenon("onnxruntime"), { tenon: { libraryPath: peerLibrary() } }));
} else {
  await takeTurns(await onInterpreter());
}
