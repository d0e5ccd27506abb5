// `tenon verify --search`: the differential check of tenon/testing, by verify's pairing and its measure of error.
import type { Interpreter } from "../api/interpreter/interpreter.ts";
import { sameDims, showShape } from "../api/tensor/shape.ts";
import type { Tensor } from "../api/tensor/tensor.ts";
import type { Bridge } from "../api/testing/bridge.ts";
import type { Disagreement } from "../api/testing/search.ts";
import { show } from "../base/error.ts";
import { errorsOf } from "./agreement.ts";
import { type Flag, type FlagValues, numberFlag, UsageError } from "./command.ts";
import { assign } from "./inputs.ts";

export const SEARCH_FLAGS: Readonly<Record<string, Flag>> = {
  search: {
    value: "N",
    help: "also try N generated inputs, and shrink and save one that differs; it needs fast-check",
  },
  seed: { value: "N", help: "repeat an earlier search" },
  range: { value: "MIN,MAX", help: "of the search's real values (what a quantised input holds, or else -1,1)" },
  "out-dir": { value: "DIR", help: "where the search saves its input (the temporary directory)" },
};

interface Settings {
  readonly runs: number;
  readonly seed: number | undefined;
  readonly range: { min?: number; max?: number };
  readonly folder: string | undefined;
}

export interface Searched {
  readonly text: string;
  readonly json: { runs: number; seed: number; disagreement?: Omit<Disagreement, "feeds" | "seed"> };
}

function parseRange(text: string): Settings["range"] {
  const [min, max, ...more] = text.split(",").map((end) => (end.trim() === "" ? Number.NaN : Number(end)));
  if (more.length === 0 && Number.isFinite(min) && Number.isFinite(max) && min <= max) return { min, max };
  throw new UsageError(`--range must be two rising numbers such as 0,255; got "${text}"`);
}

/** Undefined if no search is asked for. */
export function searchSettings(flags: FlagValues): Settings | undefined {
  const runs = numberFlag(flags, "search", "whole");
  const { seed, range, "out-dir": folder } = flags as Record<string, string | undefined>;
  if (!runs) {
    const stray = Object.keys(SEARCH_FLAGS).find((name) => flags[name] !== undefined);
    if (stray) throw new UsageError(`--${stray} needs --search N`);
    return undefined;
  }
  if (seed !== undefined && !/^-?\d{1,15}$/.test(seed))
    throw new UsageError(`--seed must be a whole number, got "${seed}"`);
  return {
    runs,
    seed: seed === undefined ? undefined : Number(seed),
    range: range === undefined ? {} : parseRange(range),
    folder,
  };
}

function compare(got: Tensor, wanted: Tensor, name: string, tolerance: number) {
  if (!sameDims(got.shape, wanted.shape)) {
    const message = `${show(name)} has the shape ${showShape(got.shape)}, and the reference's ${showShape(wanted.shape)}`;
    return [{ message, gap: Number.POSITIVE_INFINITY }];
  }
  const { relativeError, maxError } = errorsOf(got, wanted);
  const message = `${show(name)} has a relative error of ${relativeError.toPrecision(3)}, and a max error of ${maxError.toPrecision(3)}`;
  return relativeError <= tolerance
    ? []
    : [{ message, gap: Number.isNaN(maxError) ? Number.POSITIVE_INFINITY : maxError }];
}

/** `tensors` are the reference's inputs in the first comparison. Their shapes stay, and so do those from files. */
export async function search(
  [model, reference]: readonly Interpreter[],
  { bridge, tensors, tolerance }: { bridge: Bridge; tensors: readonly (Tensor | null)[]; tolerance: number },
  flags: FlagValues,
  settings: Settings,
): Promise<Searched> {
  // The search is imported only now, because it loads fast-check.
  const { newSeed, searchForDisagreement } = await import("../api/testing/search.ts");
  const fromFiles = [...assign(reference.inputs, flags, "input").keys()];
  const inputs = reference.inputs.flatMap((info, at) => (tensors[at] ? [{ ...info, shape: tensors[at].shape }] : []));
  if (fromFiles.length === inputs.length)
    throw new UsageError("--search has no input to generate, since --input gives all");
  const [{ runs, range, folder }, seed] = [settings, settings.seed ?? newSeed()];
  const found = await searchForDisagreement({
    model,
    reference: {
      inputs,
      outputs: reference.outputs,
      run: reference.run.bind(reference),
      stateful: reference.stateful,
      resetState: () => reference.resetState(),
    },
    bridge,
    feeds: {
      ...range,
      inputs: Object.fromEntries(fromFiles.map(({ name, index }) => [name, tensors[index] as Tensor])),
    },
    compare: (got, wanted) =>
      Object.keys(got).flatMap((name) => compare(got[name] as Tensor, wanted[name] as Tensor, name, tolerance)),
    numRuns: runs,
    seed,
    folder,
  });
  if (!found) return { text: `They also agree on ${runs} generated inputs, of seed ${seed}.`, json: { runs, seed } };
  const { message, files } = found;
  return { text: message, json: { runs, seed, disagreement: { message, files, runs: found.runs } } };
}
