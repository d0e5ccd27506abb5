// Looks for an input on which two models differ, and shrinks it.
import { codeOf, invalid, messageOf } from "../../base/error.ts";
import type { Feed } from "../interpreter/reader.ts";
import type { TensorInfo } from "../model/info.ts";
import type { Value } from "../tensor/packed.ts";
import { type Bridge, feedsAcross, type Model, resultsAcross } from "./bridge.ts";
import { describeMismatches, type Mismatch } from "./closeness.ts";
import { fastCheck } from "./fast-check.ts";
import { type FeedsOptions, feedsFor, quantisedRange } from "./feeds.ts";
import { closedBy } from "./pairing.ts";
import { saveFeeds } from "./save.ts";

/** An input on which two models differ. */
export interface Disagreement {
  /** The shrunk input, with the reference's names and shapes. */
  readonly feeds: Readonly<Record<string, Feed>>;
  /** The same `seed` and options find it again. */
  readonly seed: number;
  /** How many inputs it took to find. */
  readonly runs: number;
  /** The `.npy` file of each input that is a tensor, by the input's name. */
  readonly files: Readonly<Record<string, string>>;
  /** The message has all of the above, and says how the outputs differ. */
  readonly message: string;
}

type Results = Record<string, Value>;

export interface Search {
  readonly model: Model;
  readonly reference: Model;
  readonly bridge: Bridge;
  readonly feeds: FeedsOptions;
  /** Both are in the reference's terms. */
  compare(got: Results, wanted: Results): Mismatch[];
  readonly numRuns: number;
  readonly seed: number;
  readonly timeout?: number | undefined;
  readonly folder?: string | undefined;
}

export const newSeed = (): number => Math.floor(Math.random() * 2 ** 31);

/** These tell of how the search was used, and nothing of the input. */
const MISUSE = ["CLOSED", "BUSY", "INVALID_STATE", "UNAUTHORIZED", "UNAVAILABLE"];
/** After these a remote model fails whatever it is given, so nothing can be learnt by shrinking. */
const FATAL = ["SERVICE_DIED", "TIMEOUT"];

/** The reference's inputs, narrowed to what the model takes too. */
function feedsOfBoth({ model, reference, bridge, feeds }: Search) {
  const pairs = reference.inputs.map(({ name }) => bridge.inputs.findIndex((pair) => pair.reference === name));
  const inputs = reference.inputs.map((info, at): TensorInfo => {
    const [own, pair] = [model.inputs[pairs[at]], bridge.inputs[pairs[at]]];
    return own && !own.kind ? { ...info, shape: closedBy(own, info.shape, pair.arrangement) } : info;
  });
  return feedsFor(
    inputs,
    feeds,
    pairs.map((at) => model.inputs[at] && quantisedRange(model.inputs[at])),
  );
}

async function attempt(model: Model, feeds: Record<string, Feed> | Feed[], timeout: number | undefined) {
  try {
    if (model.stateful) await model.resetState();
    return { results: await model.run<Results>(feeds, { timeout }) };
  } catch (error) {
    if (MISUSE.includes(codeOf(error) ?? "")) throw error;
    return { error, isFatal: FATAL.includes(codeOf(error) ?? "") };
  }
}

interface Trial {
  readonly mismatches: readonly Mismatch[];
  readonly isFatal?: boolean | undefined;
  /** The reference's error, if both refused the input. */
  readonly refusal?: unknown;
}

async function tryBoth(search: Search, feeds: Record<string, Feed>): Promise<Trial> {
  const { model, reference, bridge, timeout } = search;
  const wanted = await attempt(reference, feeds, timeout);
  const got = await attempt(model, feedsAcross(bridge, model, feeds), timeout);
  if (got.results && wanted.results)
    return { mismatches: search.compare(resultsAcross(bridge, got.results, wanted.results), wanted.results) };
  const isFatal = got.isFatal || wanted.isFatal;
  if (!got.results && !wanted.results && !isFatal) return { mismatches: [], refusal: wanted.error };
  const failed = Object.entries({ model: got, reference: wanted }).filter(([, side]) => !side.results);
  const mismatches = failed.map(([name, { error }]) => ({
    message: `the ${name} failed: ${messageOf(error)}`,
    gap: Number.POSITIVE_INFINITY,
  }));
  return { mismatches, isFatal };
}

interface Findings {
  /** How many inputs were tried, up to the first that differs. */
  runs: number;
  first?: Trial;
  /** The smallest input so far that differs. */
  last?: Trial & { readonly feeds: Record<string, Feed> };
  refusal?: unknown;
  misuse?: unknown;
  hasCompared?: boolean;
}

const worstGap = ({ mismatches }: Trial): number => Math.max(...mismatches.map(({ gap }) => gap));

export async function searchForDisagreement(search: Search): Promise<Disagreement | undefined> {
  const [fc, { numRuns, seed }] = [fastCheck(), search];
  const found: Findings = { runs: 0 };
  const property = fc.asyncProperty(feedsOfBoth(search), async (feeds) => {
    if (found.last?.isFatal || found.misuse) return true;
    if (!found.first) found.runs++;
    const trial = await tryBoth(search, feeds).catch((error): Trial => {
      found.misuse = error;
      return { mismatches: [] };
    });
    found.refusal ??= trial.refusal;
    found.hasCompared ||= !trial.refusal;
    // Shrinking would otherwise end at a difference that is barely over the tolerance, which convinces nobody.
    if (trial.mismatches.length === 0 || (found.first && worstGap(trial) < worstGap(found.first) / 2)) return true;
    found.first ??= trial;
    found.last = { ...trial, feeds };
    return false;
  });
  // fast-check 5 has no `check`, so the property keeps what it finds, and fast-check's own report is dropped.
  await fc.assert(property, { numRuns, seed }).catch((error) => {
    if (!found.last) throw error;
  });
  if (found.misuse) throw found.misuse;
  if (!found.last) {
    if (found.hasCompared) return undefined;
    const advice = "Narrow their shapes or values with the options";
    throw invalid(`Both models refused all ${numRuns} generated inputs. ${advice}. ${messageOf(found.refusal)}`);
  }
  const [{ feeds }, { runs }] = [found.last, found];
  const { files, lines } = saveFeeds(feeds, search.folder);
  const message = [
    `The model differs from the reference, at input ${runs} of seed ${seed}:`,
    describeMismatches(found.last.mismatches),
    `${found.last.isFatal ? "The input" : "The shrunk input"} is ${fc.stringify(feeds)}`,
    ...lines,
  ].join("\n");
  return { feeds, seed, runs, files, message };
}
