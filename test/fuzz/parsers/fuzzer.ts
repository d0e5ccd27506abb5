// Feeds a parser its own valid samples with a few edits, and judges what comes of each.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import fc from "fast-check";
import { TenonError } from "../../../src/mod.ts";
import { repeats, SEED } from "../../support/effort.ts";
import { fixture } from "../../support/models.ts";
import { editOf, mutate } from "./mutations.ts";

const LONGEST_MESSAGE = 2500;
/** Of fewer inputs, the share that is read depends too much on the seed. */
const FEWEST_TO_JUDGE = 400;
/** The words of a JavaScript engine's own errors, and of a value that was printed by mistake. */
const SLIPS =
  /Cannot read propert|is not a function|is not iterable|is not an object \(|call stack|out of range|outside (the|buffer) bounds|Out of bounds|Invalid (typed )?array length|\[object Object\]/;

export const saved = (...names) => names.map((name) => readFileSync(fixture(name)));

export function assertUsefulMessage(message) {
  assert.ok(message.length > 10 && message.length <= LONGEST_MESSAGE, `${message.length}: ${message.slice(0, 300)}`);
  assert.doesNotMatch(message, SLIPS);
}

/** What `action` gives, or undefined if it is refused as it should be. */
export async function unlessRefused(codes, action, hasOwnWords = true) {
  try {
    return { value: await action() };
  } catch (error) {
    if (!(error instanceof TenonError)) throw error;
    assert.ok(codes.includes(error.code), `${error.code}: ${error.message}`);
    if (hasOwnWords) assertUsefulMessage(error.message);
    return undefined;
  }
}

/** `size` counts the bytes or the items that were made of `input`. */
export function assertInProportion(size, input, factor = 8) {
  assert.ok(size <= factor * input.length + 1024, `${input.length} bytes became ${size}`);
}

const quote = (bytes) => JSON.stringify(bytes.toString("latin1", 0, 3000)) + (bytes.length > 3000 ? "…" : "");

/**
 * - `samples`: each is bytes or text, or `{ parts }` and whatever else `read` needs.
 * - `join(parts, sample)`: frames the parts, with true lengths and checksums, so that an edit to a part gets past those.
 * - `read(input, sample, parts)`: the parser, which may refuse with one of `codes`.
 * - `check(value, input, sample)`: throws unless the value is sound.
 * - `hasOwnWords`: false if a refusal can be in the words of the input.
 * - `accepts`: the least share of edited inputs that must be read, which shows that the fuzzer gets inside.
 */
async function fuzz(target) {
  const { samples: given, forms, tokens = [], join, read, check, codes, hasOwnWords, runs, accepts = 0.03 } = target;
  const samples = given.map((sample) => ({
    ...(sample.parts && sample),
    parts: (sample.parts ?? [sample]).map((part) => Buffer.from(part)),
  }));
  const frame = join ?? (([only]) => only);

  function build([sample, other, edits]) {
    const parts = [...sample.parts];
    // With a frame, one edit in eight is to the whole.
    const isOuter = ({ part }) => join && part % 8 === 7;
    for (const edit of edits.filter((edit) => !isOuter(edit))) {
      const at = (edit.part >> 3) % parts.length;
      parts[at] = mutate(parts[at], edit, other.parts[at % other.parts.length], tokens);
    }
    const outer = (whole, edit) => mutate(whole, edit, frame(other.parts, other), tokens);
    return { parts, input: edits.filter(isOuter).reduce(outer, frame(parts, sample)) };
  }

  const originals = new Map(samples.map((sample) => [sample, frame(sample.parts, sample)]));
  for (const [sample, input] of originals) await check(await read(Buffer.from(input), sample), input, sample);

  const counts = { edited: 0, accepted: 0 };
  const anySample = fc.noBias(fc.nat(samples.length - 1)).map((at) => samples[at]);
  const edits = fc.oneof(...[1, 2, 6].map((maxLength) => fc.array(editOf(forms), { minLength: 1, maxLength })));
  const cases = fc.tuple(anySample, anySample, edits);
  const property = fc.asyncProperty(cases, async (chosen) => {
    const [{ input }, [sample]] = [build(chosen), chosen];
    if (input.equals(originals.get(sample))) return;
    counts.edited++;
    const outcome = await unlessRefused(codes, () => read(Buffer.from(input), sample), hasOwnWords);
    if (!outcome) return;
    counts.accepted++;
    await check(outcome.value, input, sample);
  });
  const { failed, counterexample, errorInstance } = await fc.check(property, { seed: SEED, numRuns: repeats(runs) });
  if (failed) {
    const [[sample, , edits]] = counterexample;
    const { input } = build(counterexample[0]);
    const how = `Sample ${samples.indexOf(sample)} after ${JSON.stringify(edits)}`;
    assert.fail(`TENON_TEST_SEED=${SEED}: ${errorInstance?.stack}\n${how} is, in Latin-1, ${quote(input)}`);
  }
  const isEnough = counts.edited < FEWEST_TO_JUDGE || counts.accepted >= accepts * counts.edited;
  assert.ok(isEnough, `only ${counts.accepted} of ${counts.edited} edited inputs were read`);
}

/** Makes a test's body, which builds the target, fuzzes it and disposes of it. */
export const fuzzing = (targetOf) => async () => {
  const target = await targetOf();
  try {
    await fuzz(target);
  } finally {
    await target[Symbol.asyncDispose]?.();
  }
};
