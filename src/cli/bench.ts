import type { Interpreter } from "../api/interpreter/interpreter.ts";
import { showShape } from "../api/tensor/shape.ts";
import type { Tensor } from "../api/tensor/tensor.ts";
import { ALL_FLAGS, benchAll } from "./bench-all.ts";
import { type Command, table, UsageError } from "./command.ts";
import { INPUT_FLAGS, readInputs } from "./inputs.ts";
import { makeUpToTime } from "./made-up.ts";
import { describePlacement, MODEL_FLAGS, MODEL_OPERANDS, withTimedModel } from "./model.ts";
import { showRate, showTime, TIMING_FLAGS, timerFor } from "./timing.ts";

export const bench: Command = {
  summary: "Time a model, or compare the backends that read it",
  operands: MODEL_OPERANDS,
  flags: { ...TIMING_FLAGS, ...ALL_FLAGS, ...INPUT_FLAGS, ...MODEL_FLAGS },
  run(operands, flags) {
    if (flags.all) return benchAll(operands, flags);
    if (flags.tolerance !== undefined) throw new UsageError("--tolerance needs --all");
    const time = timerFor(flags);
    let feeds: (Tensor | null)[] = [];
    const feed = (model: Interpreter): void => {
      feeds = readInputs(model, flags, makeUpToTime);
      for (const [index, tensor] of feeds.entries()) model.setInput(index, tensor);
    };
    return withTimedModel(operands, flags, feed, async (model) => {
      const timing = time(model);
      const inputs = model.inputs.map(({ name }, index) => ({ name, shape: feeds[index]?.shape }));
      const text = table([
        ["backend", describePlacement(model)],
        ...inputs.map(({ name, shape }) => ["input", `${name} ${shape ? showShape(shape) : "left out"}`]),
        ["runs", String(timing.runs)],
        ["p50", showTime(timing.p50)],
        ["p99", showTime(timing.p99)],
        ["runs a second", showRate(timing.runsPerSecond)],
      ]);
      return { text, json: { placement: model.placement, inputs, ...timing } };
    });
  },
};
