// What mean, min and varReci do to each type of output, and the refusal of those that it cannot hold.
import { invalid } from "../../base/error.ts";
import type { DType } from "../tensor/dtype.ts";
import type { Quantization } from "../tensor/quantize.ts";
import type { AippItem, AippOptions, PerChannel } from "./options.ts";

const NEUTRAL = { mean: 0, min: 0, varReci: 1 } as const;
type Term = keyof typeof NEUTRAL;
const TERMS = Object.keys(NEUTRAL) as Term[];

/** A normalisation must keep more of the 256 levels than this. Centring on the wrong end keeps 128, give or take one. */
const TOO_FEW_LEVELS = 129;

const valueFor = (given: PerChannel | undefined, channel: number) =>
  typeof given === "object" ? given[channel] : given;

function changesLevels(item: AippItem, term: Term): boolean {
  return [0, 1, 2].some((channel) => (valueFor(item[term], channel) ?? NEUTRAL[term]) !== NEUTRAL[term]);
}

/** Ascend cannot tell a mean of 0 from none, and its int8 is the level less that. */
export function isNormalised(item: AippItem, { ascendRules }: AippOptions, isQuantized: boolean): boolean {
  if (!ascendRules) return TERMS.some((term) => item[term] !== undefined);
  return !isQuantized || TERMS.some((term) => changesLevels(item, term));
}

/** Without a quantisation, uint8 is the level and int8 the level less the mean. This names a term that is then lost. */
export function findLostTerm(items: readonly AippItem[], dtype: DType): Term | undefined {
  const lost = dtype === "uint8" ? TERMS : dtype === "int8" ? TERMS.slice(1) : [];
  return lost.find((term) => items.some((item) => changesLevels(item, term)));
}

const showRange = (ends: number[]) =>
  ends
    .toSorted((a, b) => a - b)
    .map((end) => Number(end.toPrecision(4)))
    .join(" to ");

function checkSaturation(item: AippItem, dtype: DType, { scale, zeroPoint }: Quantization, channels: number): void {
  const size = dtype.endsWith("8") ? 2 ** 8 : 2 ** 16;
  const least = dtype.startsWith("u") ? 0 : -size / 2;
  const held = [least, least + size - 1].map((stored) => (stored - zeroPoint) * scale);
  for (let channel = 0; channel < channels; channel++) {
    const [mean, min, factor] = TERMS.map((term) => valueFor(item[term], channel) ?? NEUTRAL[term]);
    const [first, last] = [held[0] - scale / 2, held[1] + scale / 2]
      .map((value) => value / factor + mean + min)
      .sort((a, b) => a - b);
    const kept = Math.max(Math.min(Math.floor(last), 255) - Math.max(Math.ceil(first), 0) + 1, 0);
    if (kept > TOO_FEW_LEVELS) continue;
    const made = [0, 255].map((level) => (level - mean - min) * factor);
    const otherwise = size === 2 ** 8 ? ", or leave out all three to spread the levels over its whole range" : "";
    throw invalid(
      `The Aipp's values run from ${showRange(made)}, but the ${dtype} input holds only ${showRange(held)}, so ${256 - kept} of the 256 levels would saturate. Give the model's own mean, min and varReci${otherwise}`,
    );
  }
}

export function checkNormalisation(
  options: AippOptions,
  items: readonly AippItem[],
  { dtype, quantization }: { dtype: DType; quantization?: Quantization | undefined },
  channels: number,
): void {
  if (!quantization) {
    if (options.ascendRules) return;
    const lost = findLostTerm(items, dtype);
    if (lost)
      throw invalid(
        `${lost} has no effect on ${dtype} that is not quantised, which gets each level ${dtype === "int8" ? "less the mean" : "as it is"}. Leave it out: a model with such an input normalises the pixels itself`,
      );
    if (dtype !== "int8") return;
  }
  for (const item of items)
    if (!dtype.endsWith("8") || isNormalised(item, options, quantization !== undefined))
      checkSaturation(item, dtype, quantization ?? { scale: 1, zeroPoint: 0 }, channels);
}
