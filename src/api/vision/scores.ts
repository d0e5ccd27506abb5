// A classifier's scores: probabilities from logits, and the best classes.
import { between, checkFields, checkInteger, mapList } from "../../base/check.ts";
import { invalid, show } from "../../base/error.ts";
import { checkAttached, dtypeOfKind, kindOf } from "../tensor/arrays.ts";
import type { TypedArray } from "../tensor/dtype.ts";
import { Tensor } from "../tensor/tensor.ts";
import { asTensor, type Floats, floatsOf, itemOf, toFloats } from "./numbers.ts";

/**
 * A score for each class. A Tensor may have any numeric dtype. Its classes are its channels if it has a layout or the
 * shape [n, classes, 1, 1], and otherwise they are on its last axis.
 */
export type Scores = Tensor | TypedArray | readonly number[];

/** A class and its score. */
export interface ClassScore {
  classIndex: number;
  score: number;
  /** Present if the classes have names. */
  label?: string;
}

/** Each run of `classes` values is one item's, or one pixel's. */
interface Rows {
  values: Floats;
  classes: number;
  /** A Tensor's values are those of this one, which is it or its copy in NHWC. */
  tensor?: Tensor;
}

const isChannelFirst = (tensor?: Tensor): boolean => tensor?.layout === "NCHW" || tensor?.layout === "NC4HW4";

function readRows(scores: unknown, what: string): Rows {
  const given = asTensor(scores);
  if (given) {
    const tensor = isChannelFirst(given) ? given.toLayout("NHWC") : given;
    const sizes = tensor.shape.slice(1).filter((size) => size !== 1);
    // A pooled map has only its classes left, whatever layout a converter has marked it with.
    const classes = (tensor.shape.length === 4 && sizes.length === 1 ? sizes[0] : tensor.shape.at(-1)) ?? 1;
    return { values: floatsOf(tensor, `${what}'s scores`), classes, tensor };
  }
  const kind = kindOf(scores);
  const refuse = (): never => {
    throw invalid(`${what} takes a Tensor, a typed array or a flat array of numbers, got ${show(scores)}`);
  };
  if (!kind && !Array.isArray(scores)) refuse();
  if (kind) checkAttached(scores as TypedArray, `The array that ${what} got`);
  const readScore = (score: unknown) => (typeof score === "number" ? score : refuse());
  const values = kind
    ? toFloats(scores as TypedArray, dtypeOfKind(kind))
    : new Float64Array(mapList(scores as unknown[], `${what}'s scores`, readScore));
  return { values, classes: values.length };
}

export const sigmoid = (logit: number): number => 1 / (1 + Math.exp(-logit));

function softmaxRow(logits: Floats, probabilities: Float32Array): void {
  let highest = Number.NEGATIVE_INFINITY;
  for (let at = 0; at < logits.length; at++) highest = Math.max(highest, logits[at]);
  let total = 0;
  for (let at = 0; at < logits.length; at++) {
    // Infinity − Infinity would be NaN.
    probabilities[at] = logits[at] === highest ? 1 : Math.exp(logits[at] - highest);
    total += probabilities[at];
  }
  for (let at = 0; at < logits.length; at++) probabilities[at] /= total;
}

/**
 * Turns logits into probabilities, for each item of a batch and each pixel of a map. A Tensor gives a float32 Tensor of
 * the same shape, and an array a `Float32Array`. No logit overflows, but a NaN makes all of its item NaN.
 *
 * @throws `INVALID_ARGUMENT` if the scores are not numbers.
 * @example
 * ```ts
 * import { softmax } from "tenon/vision";
 *
 * softmax([0, 0]); // [0.5, 0.5]
 * ```
 */
export function softmax(scores: Tensor): Tensor<"float32">;
export function softmax(scores: TypedArray | readonly number[]): Float32Array;
export function softmax(scores: Scores): Tensor<"float32"> | Float32Array;
export function softmax(scores: Scores): Tensor<"float32"> | Float32Array {
  const { values, classes, tensor } = readRows(scores, "softmax");
  const result = tensor && Tensor.alloc("float32", tensor.shape, { layout: tensor.layout });
  const probabilities = result?.data ?? new Float32Array(values.length);
  for (let start = 0; start < values.length; start += classes)
    softmaxRow(values.subarray(start, start + classes), probabilities.subarray(start, start + classes));
  return (isChannelFirst(asTensor(scores)) ? result?.toLayout("NCHW") : result) ?? probabilities;
}

/** Sorts the highest score first, and NaN last. */
export function byScore({ score: a }: { score: number }, { score: b }: { score: number }): number {
  return a > b ? -1 : a < b ? 1 : Number(Number.isNaN(a)) - Number(Number.isNaN(b));
}

/**
 * Gives the `k` best classes, best first. Ties keep their order, and NaN ranks last.
 *
 * @throws `INVALID_ARGUMENT` if the scores are not numbers, or are a batch and no `item` is chosen.
 * @example
 * ```ts
 * import { topK } from "tenon/vision";
 *
 * topK([0.1, 0.7, 0.2], 1); // [{ classIndex: 1, score: 0.7 }]
 * ```
 */
export function topK(scores: Scores, k = 5, options?: { item?: number }): ClassScore[] {
  checkInteger(k, 1, Number.MAX_SAFE_INTEGER, "topK's k");
  const { item } = checkFields<{ item?: number }>(options, "topK", { item: between(0, 2 ** 32) });
  const { values, classes } = readRows(scores, "topK");
  if (classes === 0) return [];
  const row = itemOf(values, values.length / classes, item, "topK");

  // Cutting the list back to k now and then gives a bar that most of the later scores fail.
  const best: ClassScore[] = [];
  let bar = Number.NaN;
  for (let classIndex = 0; classIndex < classes; classIndex++) {
    if (row[classIndex] <= bar) continue;
    if (best.push({ classIndex, score: row[classIndex] }) < 2 * k) continue;
    best.sort(byScore).length = k;
    bar = best[k - 1].score;
  }
  return best.sort(byScore).slice(0, k);
}
