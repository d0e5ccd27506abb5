// Generated tensors as plain data. Tensors that name the same dimension get, and keep, the same size for it.
import type { Random } from "fast-check";
import { TenonError } from "../../base/error.ts";
import type { DType } from "../tensor/dtype.ts";
import type { Layout } from "../tensor/layout.ts";
import type { Scalar } from "../tensor/plain.ts";
import { countElements, type Dims } from "../tensor/shape.ts";
import { Tensor } from "../tensor/tensor.ts";
import { type Domain, pick } from "./domain.ts";

/** Open dimensions are cut until a sample is within the first. */
const USUAL_ELEMENTS = 2 ** 22;
const MOST_ELEMENTS = 2 ** 25;

/** Its size is the sum of these numbers and named dimensions. */
export type Axis = readonly (number | string)[];

/** What a group of tensors of one kind, usually one tensor, may be. */
export interface Pattern {
  readonly dtype: DType;
  readonly layout?: Layout | undefined;
  readonly axes: readonly Axis[];
  /** Axes may be dropped down to this many. */
  readonly leastRank?: number;
  readonly domain: Domain;
  readonly count?: readonly [least: number, most: number];
}

/** The sizes that each named dimension may have, in rising order. */
export type Choices = ReadonlyMap<string, readonly number[]>;
export type Sizes = ReadonlyMap<string, number>;

/** One tensor. Its values are in row-major order, with no padding. */
export interface Draft {
  /** The index of its pattern. */
  readonly group: number;
  readonly pattern: Pattern;
  readonly dims: Dims;
  readonly values: readonly Scalar[];
}

export interface Sample {
  readonly choices: Choices;
  readonly sizes: Sizes;
  readonly drafts: readonly Draft[];
  /** Where shrinking goes on from, and how many candidates it took to get here. */
  readonly progress?: { readonly move: number; readonly tried: number };
}

export function dimsOf({ axes }: Pattern, sizes: Sizes): Dims {
  const sizeOf = (term: number | string) => (typeof term === "number" ? term : (sizes.get(term) as number));
  return axes.map((terms) => terms.reduce<number>((sum, term) => sum + sizeOf(term), 0));
}

function drawSizes(random: Random, patterns: readonly Pattern[], choices: Choices): Sizes {
  const places = new Map([...choices].map(([name, sizes]) => [name, random.nextInt(0, sizes.length - 1)]));
  for (;;) {
    const sizes = new Map([...places].map(([name, place]) => [name, choices.get(name)?.[place] as number]));
    const total = patterns.reduce((sum, pattern) => sum + countElements(dimsOf(pattern, sizes)), 0);
    const cuttable = [...places].filter(([, place]) => place > 0);
    if (total <= USUAL_ELEMENTS || (cuttable.length === 0 && total <= MOST_ELEMENTS)) return sizes;
    if (cuttable.length === 0)
      throw new TenonError("LIMIT_EXCEEDED", `At most ${MOST_ELEMENTS} values are generated at once, not ${total}`);
    const [name, place] = pick(random, cuttable);
    places.set(name, place >> 1);
  }
}

function drawValues(random: Random, { styles, specials }: Domain, length: number): Scalar[] {
  const draw = pick(random, styles);
  const values = Array.from({ length }, () => draw(random));
  if (specials.length === 0 || length === 0) return values;
  // Few, since one NaN can hide what all the other values would show.
  for (let left = pick(random, [0, 1, 1, 2, Math.ceil(length / 4)]); left > 0; left--)
    values[random.nextInt(0, length - 1)] = pick(random, specials);
  return values;
}

export function drawSample(random: Random, patterns: readonly Pattern[], choices: Choices): Sample {
  const sizes = drawSizes(random, patterns, choices);
  const drafts = patterns.flatMap((pattern, group) => {
    const [dims, length] = [dimsOf(pattern, sizes), pattern.count ? random.nextInt(...pattern.count) : 1];
    const draw = () => ({ group, pattern, dims, values: drawValues(random, pattern.domain, countElements(dims)) });
    return Array.from({ length }, draw);
  });
  return { choices, sizes, drafts };
}

export function buildTensor({ pattern: { dtype, layout }, dims, values }: Draft): Tensor {
  const isPadded = layout === "NC4HW4";
  const tensor = Tensor.from(values, dims, { dtype, layout: isPadded ? "NCHW" : layout });
  return isPadded ? tensor.toLayout(layout) : tensor;
}

export function coordinatesOf(index: number, dims: Dims): number[] {
  const coordinates: number[] = [];
  for (let axis = dims.length - 1; axis >= 0; index = Math.floor(index / dims[axis--]))
    coordinates[axis] = index % dims[axis];
  return coordinates;
}

/** The indices of the values that are not the domain's simplest. */
export function notableIn({ pattern, values }: Draft): number[] {
  const indices: number[] = [];
  for (let at = 0; at < values.length; at++) if (!Object.is(values[at], pattern.domain.simplest)) indices.push(at);
  return indices;
}
