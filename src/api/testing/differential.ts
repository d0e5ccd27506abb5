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

/** Options of `findDisagreement` and `assertAgree`. Those of `feeds` use the reference's names and shapes. */
export interface AgreementOptions extends FeedsOptions, Tolerance {
  /** How many inputs to try. The default is fast-check's global setting, or else 100. */
  numRuns?: number;
  /** Chooses the inputs. The default is fast-check's global setting, or else a new seed. */
  seed?: number;
  /** Each run may take this many milliseconds. */
  timeout?: number;
  /** A finding's files go to a new folder in this one. The default is the system's temporary folder. */
  folder?: string;
}

const OPTIONS = [...FEEDS_OPTIONS, ...TOLERANCE_OPTIONS, "numRuns", "seed", "timeout", "folder"];

/**
 * Runs two open interpreters on generated inputs, until an output is missing or not close, or only one of them fails.
 * It gives undefined if that never happens.
 *
 * Their tensors are paired as `tenon verify` pairs them, but only by what the models declare. If only `model` is
 * quantised, the values keep to what it can hold. A stateful model is reset before each input, and an input that both
 * refuse is skipped.
 *
 * The input is shrunk for as long as it keeps half of the first difference. One that killed a remote model is not
 * shrunk.
 *
 * @throws `INVALID_ARGUMENT` if the models' inputs or outputs cannot be paired, or both refuse every input.
 * @throws `UNSUPPORTED` if fast-check is not installed.
 * @example
 * ```ts
 * await using int8 = await Interpreter.open("model.int8.tflite");
 * const found = await findDisagreement(int8, model, { absolute: 0.2 });
 * console.log(found?.message);
 * ```
 */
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
 * Checks that `findDisagreement` finds nothing.
 *
 * @throws `AssertionError` with the finding's message.
 * @throws Whatever `findDisagreement` throws.
 * @example
 * ```ts
 * await using converted = await Interpreter.open("model.tflite");
 * await assertAgree(converted, model);
 * ```
 */
export async function assertAgree(model: Model, reference: Model, options?: AgreementOptions): Promise<void> {
  const found = await findDisagreement(model, reference, options);
  if (found) throw new AssertionError({ message: found.message });
}
