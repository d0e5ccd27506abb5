// The differential check of two interpreters.
import { AssertionError } from "node:assert";
import { readCancellation } from "../../base/cancellation.ts";
import { checkInteger, checkOptions, checkPath, ifGiven } from "../../base/check.ts";
import { invalid, show } from "../../base/error.ts";
import { Interpreter } from "../interpreter/interpreter.ts";
import { bridgeBetween, type Model } from "./bridge.ts";
import { checkTolerance, findMismatches, TOLERANCE_OPTIONS, type Tolerance } from "./closeness.ts";
import { fastCheck } from "./fast-check.ts";
import { FEEDS_OPTIONS, type FeedsOptions } from "./feeds.ts";
import { type Disagreement, newSeed, searchForDisagreement } from "./search.ts";

/** Options of `findDisagreement` and `assertAgree`. Those of `feeds` are in the reference's terms. */
export interface AgreementOptions extends FeedsOptions, Tolerance {
  /** How many inputs to try. This and `seed` default to fast-check's global settings, or else to 100 and a new one. */
  numRuns?: number;
  seed?: number;
  /** Each run may take this many milliseconds. */
  timeout?: number;
  /** Where a failing input gets a folder of its own; the system's temporary directory by default. */
  folder?: string;
}

const OPTIONS = [...FEEDS_OPTIONS, ...TOLERANCE_OPTIONS, "numRuns", "seed", "timeout", "folder"];

/** Runs both on generated inputs until their outputs are not close, or only one fails. Undefined if that never happens. */
export async function findDisagreement(
  model: Model,
  reference: Model,
  options?: AgreementOptions,
): Promise<Disagreement | undefined> {
  for (const side of [model, reference])
    if (!(side instanceof Interpreter)) throw invalid(`Only open Interpreters can be compared, got ${show(side)}`);
  const given: AgreementOptions = { ...checkOptions(options, OPTIONS, "findDisagreement") };
  const usual = fastCheck().readConfigureGlobal();
  const allowance = checkTolerance(given);
  readCancellation(undefined, given.timeout);
  return await searchForDisagreement({
    model,
    reference,
    bridge: bridgeBetween(model, reference),
    feeds: given,
    compare: (got, wanted) => findMismatches(got, wanted, allowance),
    numRuns: checkInteger(given.numRuns ?? usual.numRuns ?? 100, 1, Number.MAX_SAFE_INTEGER, "numRuns"),
    seed: checkInteger(given.seed ?? usual.seed ?? newSeed(), Number.MIN_SAFE_INTEGER, Number.MAX_SAFE_INTEGER, "seed"),
    timeout: given.timeout,
    folder: ifGiven(given.folder, (value) => checkPath(value, "folder")),
  });
}

/**
 * Throws an AssertionError with what `findDisagreement` finds: the shrunk input, its .npy files and the seed.
 *
 * @example
 * await assertAgree(await Interpreter.open("model.tflite"), await Interpreter.open("model.onnx"));
 */
export async function assertAgree(model: Model, reference: Model, options?: AgreementOptions): Promise<void> {
  const found = await findDisagreement(model, reference, options);
  if (found) throw new AssertionError({ message: found.message });
}
