import { DEFAULT_TOLERANCE } from "../api/interpreter/tuning/agreement.ts";
import { tune as findFastest, type Trial } from "../api/interpreter/tuning/tune.ts";
import { TOLERANCE_FLAG, verdictOf } from "./bench-all.ts";
import { type Command, numberFlag, printable, table } from "./command.ts";
import { INPUT_FLAGS, readInputs } from "./inputs.ts";
import { makeUpToTune } from "./made-up.ts";
import { configOf, isGuarded, MODEL_FLAGS, MODEL_OPERANDS, sourceOf, withModel } from "./model.ts";
import { showTime } from "./timing.ts";

function cellsOf(trial: Trial, isChosen: boolean): string[] {
  const { config, time, speedup, error } = trial;
  const { backend = "", threads = "default" } = config;
  const setUp = [backend, String(threads), backend in config ? "fixed" : "as in the file"];
  if (error) return [...setUp, "", "", error.code === "BACKEND_NOT_FOUND" ? "not installed" : "failed"];
  const speed = time === undefined ? ["", ""] : [showTime(time), `${speedup?.toFixed(2)}×`];
  return [...setUp, ...speed, `${verdictOf(trial)}${isChosen ? "; chosen" : ""}`];
}

export const tune: Command = {
  summary: "Find the backend, threads and shapes that run a model fastest",
  operands: MODEL_OPERANDS,
  flags: {
    seconds: { value: "S", help: "how long to time each trial (0.6)" },
    "open-shapes": { help: "try no config that is made for the inputs' shapes" },
    tolerance: TOLERANCE_FLAG,
    ...INPUT_FLAGS,
    ...MODEL_FLAGS,
  },
  async run(operands, flags) {
    const options = {
      config: configOf(flags),
      fixShapes: !flags["open-shapes"],
      tolerance: numberFlag(flags, "tolerance", "any") ?? DEFAULT_TOLERANCE,
      seconds: numberFlag(flags, "seconds", "any"),
    };
    const feeds = await withModel(operands, flags, async (model) => {
      const tensors = readInputs(model, flags, makeUpToTune);
      return new Map(model.inputs.map(({ name }, at) => [name, tensors[at]]));
    });
    const { config, chosen, trials } = await findFastest(
      sourceOf(operands),
      feeds,
      options,
      await isGuarded(options.config),
    );
    const rows = trials.map((trial) => cellsOf(trial, trial === chosen));
    const errors = trials.flatMap(({ config: { backend }, error }) =>
      error && error.code !== "BACKEND_NOT_FOUND" ? [`${backend}: ${printable(error.message)}`] : [],
    );
    const summary = table([["backend", "threads", "shapes", "a run", "speed", "outputs"], ...rows]);
    return {
      text: [summary, ...new Set(errors), `config: ${JSON.stringify(config)}`].join("\n\n"),
      json: { config, trials },
    };
  },
};
