// `tenon bench --all`: every installed backend that reads a file, on the same inputs, against the first's answers.
import { checkConfig } from "../api/interpreter/config.ts";
import type { Interpreter } from "../api/interpreter/interpreter.ts";
import type { Placement } from "../api/interpreter/runner.ts";
import { type Agreement, agreementOf, DEFAULT_TOLERANCE } from "../api/interpreter/tuning/agreement.ts";
import { readersOf } from "../api/interpreter/tuning/tune.ts";
import { isQuantized } from "../api/model/info.ts";
import { partsOf, toModel } from "../api/model/model.ts";
import type { TypedArray } from "../api/tensor/dtype.ts";
import { Tensor } from "../api/tensor/tensor.ts";
import { show, TenonError } from "../base/error.ts";
import { type Flag, type FlagValues, numberFlag, type Outcome, printable, table, UsageError } from "./command.ts";
import { readInputs } from "./inputs.ts";
import { makeUpToTime } from "./made-up.ts";
import { configOf, describePlacement, withTimedModel } from "./model.ts";
import { showRate, showTime, type Timing, timerFor } from "./timing.ts";

export const TOLERANCE_FLAG: Flag = {
  value: "X",
  help: `how far outputs may differ, for each unit of their largest value (${DEFAULT_TOLERANCE})`,
};

export const ALL_FLAGS: Readonly<Record<string, Flag>> = {
  all: { help: "compare every installed backend that reads the file" },
  tolerance: TOLERANCE_FLAG,
};

/** The first backend's inputs and outputs, as it stores them. */
interface Reference {
  readonly inputs: ReadonlyMap<string, Tensor | null>;
  readonly outputs: ReadonlyMap<string, { readonly tensor: Tensor; readonly isQuantised: boolean }>;
}

type Row = { readonly backend: string } & (
  | ({ readonly placement: Placement; readonly where: string } & Timing & Agreement)
  | { readonly error: { readonly code: string; readonly message: string } }
);

function copyOf({ data, shape, dtype }: Tensor): Tensor {
  return Tensor.from(data as TypedArray, shape, { dtype });
}

function makeReference(model: Interpreter, flags: FlagValues): Reference {
  const feeds = readInputs(model, flags, makeUpToTime);
  for (const [index, feed] of feeds.entries()) model.setInput(index, feed);
  model.invokeSync();
  const tensors = model.outputs.filter(({ kind, optional }) => !kind && !optional);
  return {
    inputs: new Map(
      model.inputs.map((info) => [
        info.name,
        isQuantized(info) ? copyOf(model.getInput(info.index)) : feeds[info.index],
      ]),
    ),
    outputs: new Map(
      tensors.map((info) => [
        info.name,
        { tensor: copyOf(model.getOutput(info.name, { native: true })), isQuantised: isQuantized(info) },
      ]),
    ),
  };
}

/** Backends can name one tensor differently, as TFLite's signatures do; then its place decides. */
function keysIn(infos: readonly { name: string }[], names: Iterable<string>): (string | number)[] {
  const all = [...names];
  return all.every((name) => infos.some((info) => info.name === name)) ? all : [...all.keys()];
}

function agreementWith(model: Interpreter, { outputs }: Reference, tolerance: number): Agreement {
  const keys = keysIn(model.outputs, outputs.keys());
  const comparisons = [...outputs].map(([output, { tensor, isQuantised }], index) => ({
    output,
    wanted: tensor,
    got: model.getOutput(keys[index], { native: true }),
    step: Number(isQuantised),
  }));
  return agreementOf(comparisons, tolerance);
}

export function verdictOf({ agrees, difference, output }: Partial<Agreement>): string {
  const amount = `${difference?.toPrecision(2)} at most`;
  return agrees ? `agrees: ${amount}` : `DIFFERS: ${amount}, in ${show(output)}`;
}

function cellsOf(row: Row, isFirst: boolean): string[] {
  if ("error" in row)
    return [row.backend, "", "", "", row.error.code === "BACKEND_NOT_FOUND" ? "not installed" : "failed"];
  return [
    row.where,
    showTime(row.p50),
    showTime(row.p99),
    showRate(row.runsPerSecond),
    isFirst ? "the reference" : verdictOf(row),
  ];
}

function outcomeOf(rows: readonly Row[]): Outcome {
  const first = rows.find((row) => !("error" in row));
  const errors = rows.flatMap((row) =>
    "error" in row && row.error.code !== "BACKEND_NOT_FOUND" ? [`${row.backend}: ${printable(row.error.message)}`] : [],
  );
  const summary = table([
    ["backend", "p50", "p99", "runs a second", "outputs"],
    ...rows.map((row) => cellsOf(row, row === first)),
  ]);
  const agree = rows.every((row) => "error" in row || row.agrees);
  return {
    text: [summary, ...errors].join("\n\n"),
    json: { agree, backends: rows },
    failed: !agree || errors.length > 0,
  };
}

export async function benchAll(operands: string[], flags: FlagValues): Promise<Outcome> {
  if (flags.backend !== undefined || flags.library !== undefined)
    throw new UsageError("--all takes neither --backend nor --library");
  const [time, tolerance] = [timerFor(flags), numberFlag(flags, "tolerance", "any") ?? DEFAULT_TOLERANCE];
  const backends = await readersOf(partsOf(toModel(operands[0])), checkConfig(configOf(flags)));
  const rows: Row[] = [];
  const failures: TenonError[] = [];
  let reference: Reference | undefined;
  const feed = (model: Interpreter): void => {
    reference ??= makeReference(model, flags);
    const keys = keysIn(model.inputs, reference.inputs.keys());
    for (const [index, tensor] of [...reference.inputs.values()].entries()) {
      if (flags.shape && tensor) model.resizeInput(keys[index], tensor.shape);
      model.setInput(keys[index], tensor);
    }
  };
  for (const backend of backends) {
    try {
      await withTimedModel(operands, { ...flags, backend }, feed, async (model) => {
        const timing = time(model);
        if (model.stateful) {
          await model.resetState();
          model.invokeSync();
        }
        rows.push({
          backend,
          placement: model.placement,
          where: describePlacement(model),
          ...timing,
          ...agreementWith(model, reference as Reference, tolerance),
        });
      });
    } catch (error) {
      if (!(error instanceof TenonError)) throw error;
      failures.push(error);
      rows.push({ backend, error: { code: error.code, message: error.message } });
    }
  }
  if (!reference) throw failures[0];
  return outcomeOf(rows);
}
