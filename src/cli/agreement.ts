// Runs a converted model and its reference on the same inputs, and measures how far apart their outputs are.

import type { Interpreter } from "../api/interpreter/interpreter.ts";
import type { TensorInfo } from "../api/model/info.ts";
import { toPlain } from "../api/tensor/plain.ts";
import { showShape } from "../api/tensor/shape.ts";
import type { Tensor } from "../api/tensor/tensor.ts";
import {
  type Arrangement,
  arranged,
  arrangementsOf,
  closedBy,
  inTypeOf,
  mismatch,
  type Port,
  pairUp,
} from "../api/testing/pairing.ts";
import { invalid, show } from "../base/error.ts";
import type { FlagValues } from "./command.ts";
import { readInputs } from "./inputs.ts";
import { makeUpVaried } from "./made-up.ts";

interface Errors {
  readonly maxError: number;
  readonly meanError: number;
  /** The difference's length over the reference's. Unlike the cosine, it notices a wrong scale. */
  readonly relativeError: number;
  readonly cosine: number;
}

/** NaN if only one of the two has a finite number somewhere. */
export function errorsOf(got: Tensor, wanted: Tensor): Errors {
  const [left, right] = [got, wanted].map(({ data, dtype }) => toPlain(data, dtype).map(Number));
  const sums = { largest: 0, absolute: 0, squared: 0, product: 0, left: 0, right: 0 };
  for (const [index, value] of left.entries()) {
    if (!Number.isFinite(value) && Object.is(value, right[index])) continue;
    const gap = Math.abs(value - right[index]);
    sums.largest = Math.max(sums.largest, gap);
    sums.absolute += gap;
    sums.squared += gap * gap;
    sums.product += value * right[index];
    sums.left += value * value;
    sums.right += right[index] ** 2;
  }
  const isExact = sums.squared === 0;
  return {
    maxError: sums.largest,
    meanError: isExact ? 0 : sums.absolute / left.length,
    relativeError: isExact ? 0 : Math.sqrt(sums.squared / sums.right),
    cosine: isExact ? 1 : sums.product / Math.sqrt(sums.left * sums.right),
  };
}

interface Result extends Port {
  readonly tensor: Tensor;
}

interface Feed {
  readonly input: TensorInfo;
  readonly original: TensorInfo;
  readonly tensor: Tensor;
  readonly ways: Arrangement[];
}

const isComparable = ({ kind, dtype }: TensorInfo): boolean => !kind && dtype !== "string";

/** Sets the reference's inputs, and returns them and the model's. */
function feedReference(model: Interpreter, reference: Interpreter, flags: FlagValues): [(Tensor | null)[], Feed[]] {
  const originals = pairUp(model.inputs, reference.inputs);
  const tensors = readInputs(reference, flags, (info, dims) => {
    const own = model.inputs[originals.findIndex((original) => original?.index === info.index)];
    return makeUpVaried({ ...info, shape: own ? closedBy(own, info.shape) : info.shape }, dims);
  });
  for (const [index, tensor] of tensors.entries()) reference.setInput(index, tensor);
  const feeds = model.inputs.map((input, index) => {
    const original = originals[index];
    const tensor = original && tensors[original.index];
    if (!tensor)
      throw invalid(`The reference has no input like ${show(input.name)}, which is ${showShape(input.shape ?? [])}`);
    const ways = arrangementsOf(tensor.shape, input);
    if (ways.length === 0) throw mismatch(tensor.shape, input);
    return { input, original, tensor, ways };
  });
  return [tensors, feeds];
}

async function resultsOf(model: Interpreter): Promise<Result[]> {
  await model.resetState();
  model.invokeSync();
  return model.outputs.filter(isComparable).map(({ name, layout, index }) => {
    const tensor = model.getOutput(index);
    return { name, layout, shape: tensor.shape, tensor };
  });
}

/** The first that agrees, or else the nearest. */
function bestOf<Way, Outcome extends { relativeError: number }>(
  ways: readonly Way[],
  attempt: (way: Way) => Outcome,
  tolerance: number,
): Outcome | undefined {
  let best: Outcome | undefined;
  for (const way of ways) {
    const outcome = attempt(way);
    if (outcome.relativeError <= tolerance) return outcome;
    if (!best || outcome.relativeError < best.relativeError) best = outcome;
  }
  return best;
}

function compareOutputs(got: Result[], wanted: Result[], tolerance: number) {
  const compare = (own: Result, { tensor }: Result) =>
    bestOf(
      arrangementsOf(tensor.shape, own),
      (arrangement) => ({ arrangement, ...errorsOf(own.tensor, arranged(tensor, arrangement, own)) }),
      tolerance,
    );
  const agrees = (errors?: Errors) => !!errors && errors.relativeError <= tolerance;
  const originals = pairUp(got, wanted, (own, other) => agrees(compare(own, other)));
  const outputs = got.map((own, index) => {
    const original = originals[index];
    if (!original) throw invalid(`The reference has no output like ${show(own.name)}`);
    const errors = compare(own, original);
    if (!errors) throw mismatch(original.tensor.shape, own);
    return { name: own.name, reference: original.name, shape: own.tensor.shape, ...errors, agrees: agrees(errors) };
  });
  return { outputs, missing: wanted.filter((each) => !originals.includes(each)).map(({ name }) => name) };
}

/** Leaves both models with their inputs set. Inputs that fit in several layouts are tried in each, all together. */
export async function compareModels(model: Interpreter, reference: Interpreter, flags: FlagValues, tolerance: number) {
  const [tensors, feeds] = feedReference(model, reference, flags);
  const wanted = await resultsOf(reference);
  const feedModel = (arrangements: Arrangement[]) => {
    for (const [at, { input, tensor }] of feeds.entries())
      model.setInput(at, inTypeOf(arranged(tensor, arrangements[at], input), input));
  };
  const candidates = (["as it is", "channels last", "channels first"] as const).map((how) =>
    feeds.map(({ ways }) => (ways.includes(how) ? how : ways[0])),
  );
  const failures: unknown[] = [];
  const attempt = async (arrangements: Arrangement[]) => {
    try {
      feedModel(arrangements);
      const found = compareOutputs(await resultsOf(model), wanted, tolerance);
      const worst = Math.max(0, ...found.outputs.map(({ relativeError }) => relativeError));
      return {
        arrangements,
        found,
        relativeError: Number.isNaN(worst) ? Number.MAX_VALUE : Math.min(worst, Number.MAX_VALUE),
      };
    } catch (error) {
      // An input with open dimensions can fit in a layout that the model cannot run.
      failures.push(error);
      return { arrangements, relativeError: Number.POSITIVE_INFINITY };
    }
  };
  const outcomes: Awaited<ReturnType<typeof attempt>>[] = [];
  for (const arrangements of new Map(candidates.map((arrangements) => [String(arrangements), arrangements])).values())
    if (!outcomes.some(({ relativeError }) => relativeError <= tolerance)) outcomes.push(await attempt(arrangements));
  const best = bestOf(outcomes, (outcome) => outcome, tolerance);
  if (!best?.found) throw failures[0];
  feedModel(best.arrangements);
  const { outputs, missing } = best.found;
  return {
    agree: missing.length === 0 && outputs.every(({ agrees }) => agrees),
    inputs: feeds.map(({ input, original }, at) => ({
      name: input.name,
      reference: original.name,
      arrangement: best.arrangements[at],
    })),
    outputs,
    missing,
    uncompared: reference.outputs.filter((output) => !isComparable(output)).map(({ name }) => name),
    tensors,
  };
}
