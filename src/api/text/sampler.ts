// Chooses the next token from a row of logits.
import { TenonError } from "../../base/error.ts";
import type { Floats } from "../vision/numbers.ts";
import { topK as bestOf, type ClassScore } from "../vision/scores.ts";

/** `temperature`, `topK` and `topP` apply in that order. With none of them, the likeliest token is always taken. */
export interface SamplingOptions {
  /**
   * Divides the logits before a draw. 0 takes the likeliest token. The default is 1 with `topK` or `topP`, or else 0.
   */
  temperature?: number;
  /** Draws from only this many of the likeliest tokens. */
  topK?: number;
  /** Draws from only the likeliest tokens that together have this share of the probability. */
  topP?: number;
  /** An integer from 0 to 2^32 − 1. The same seed and logits give the same draws on Bun, Deno and Node. */
  seed?: number;
}

/** Gives numbers in [0, 1). Each is a hash of a counter, so that seeds which are close give unrelated draws. */
function randomFrom(seed: number): () => number {
  let counter = seed;
  return () => {
    counter = (counter + 0x9e3779b9) | 0;
    let bits = Math.imul(counter ^ (counter >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };
}

function likeliestOf(logits: Floats): number {
  let best = 0;
  for (let id = 1; id < logits.length; id++) if (logits[id] > logits[best] || Number.isNaN(logits[id])) best = id;
  if (Number.isFinite(logits[best])) return best;
  throw new TenonError(
    "BACKEND_FAILED",
    `The model gave token ${best} the logit ${logits[best]}. A model that computes in float16 may have overflowed`,
  );
}

function sumOf(weights: Float64Array): number {
  let total = 0;
  for (let at = 0; at < weights.length; at++) total += weights[at];
  return total;
}

/** The likeliest tokens, with their weights, as far as `topK` and then `topP` allow. */
function shortlist(weights: Float64Array, topK: number, topP: number): ClassScore[] {
  const isCut = topK < weights.length;
  // The tokens under this weight have less than 1 − topP between them, so they need no sorting.
  const negligible = ((1 - topP) * sumOf(weights)) / weights.length;
  const count = isCut ? topK : weights.reduce((others, weight) => others + Number(weight >= negligible), 0);
  const best = bestOf(weights, Math.max(count, 1));
  let wanted = topP * (isCut ? best.reduce((total, { score }) => total + score, 0) : sumOf(weights));
  return best.slice(0, best.findIndex(({ score }) => (wanted -= score) <= 0) + 1 || best.length);
}

/** A weight of 0 is never drawn. */
function draw(weights: Float64Array, random: number): number {
  const target = random * sumOf(weights);
  let at = 0;
  for (let total = weights[0]; total <= target; total += weights[at]) at++;
  return at;
}

export function samplerFor({ temperature, topK, topP, seed }: SamplingOptions): (logits: Floats) => number {
  const divisor = temperature ?? (topK === undefined && topP === undefined ? 0 : 1);
  if (divisor === 0) return likeliestOf;
  const random = seed === undefined ? Math.random : randomFrom(seed);
  let weights = new Float64Array();
  return (logits) => {
    const highest = logits[likeliestOf(logits)];
    if (weights.length !== logits.length) weights = new Float64Array(logits.length);
    for (let id = 0; id < logits.length; id++) weights[id] = Math.exp((logits[id] - highest) / divisor);
    if ((topK ?? Infinity) >= logits.length && (topP ?? 1) === 1) return draw(weights, random());
    const best = shortlist(weights, topK ?? Infinity, topP ?? 1);
    const bestWeights = Float64Array.from(best, ({ score }) => score);
    return best[draw(bestWeights, random())].classIndex;
  };
}
