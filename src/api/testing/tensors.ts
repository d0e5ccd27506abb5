// Arbitraries for shapes and single tensors.
import type { Arbitrary } from "fast-check";
import { checkInteger, checkOptions, ifGiven, listOf } from "../../base/check.ts";
import { invalid } from "../../base/error.ts";
import { MAX_RANK } from "../../ffi/abi.ts";
import { checkDType, DTYPES, type DType } from "../tensor/dtype.ts";
import { checkLayout, checkLayoutName, LAYOUTS, type Layout } from "../tensor/layout.ts";
import { checkShape } from "../tensor/shape.ts";
import type { Tensor } from "../tensor/tensor.ts";
import { domainOf, pick, VALUE_OPTIONS, type ValueOptions } from "./domain.ts";
import { arbitraryOf, fastCheck } from "./fast-check.ts";
import { printTensor } from "./print.ts";
import { buildTensor, drawSample, type Sample } from "./sample.ts";
import { shrinkSample } from "./shrink.ts";

const LARGEST_OPEN_SIZE = 2 ** 20;

/** The sizes that an open dimension may have. */
export interface SizeOptions {
  /** The default is 1. 0 allows empty tensors. */
  minSize?: number;
  /** The default is `minSize` + 4. */
  maxSize?: number;
}

/** Options of `shapes`. */
export interface ShapeOptions extends SizeOptions {
  /** The fewest axes. The default is 0. */
  minRank?: number;
  /** The most axes. The default is 4. */
  maxRank?: number;
}

/** Options of `tensors`. Values are from −100 to 100 by default. */
export interface TensorsOptions<D extends DType = DType> extends ShapeOptions, ValueOptions {
  /** One dtype, a list to draw from, or "any". The default is "float32". */
  dtype?: D | readonly D[] | "any";
  /** The shape, in which -1 is an open axis. */
  shape?: readonly number[];
  /** One layout, a list to draw from, or "any". The tensors then have four axes. The default is no layout. */
  layout?: Layout | readonly Layout[] | "any";
}

export const SIZE_OPTIONS: readonly string[] = ["minSize", "maxSize"];
const SHAPE_OPTIONS = [...SIZE_OPTIONS, "minRank", "maxRank"];

export function sizesOf({ minSize, maxSize }: SizeOptions, what: string): number[] {
  const least = checkInteger(minSize ?? (maxSize === 0 ? 0 : 1), 0, LARGEST_OPEN_SIZE, `${what}: minSize`);
  const most = checkInteger(
    maxSize ?? Math.min(least + 4, LARGEST_OPEN_SIZE),
    least,
    LARGEST_OPEN_SIZE,
    `${what}: maxSize`,
  );
  return Array.from({ length: most - least + 1 }, (_, at) => least + at);
}

function ranksOf({ minRank = 0, maxRank }: ShapeOptions, what: string): [least: number, most: number] {
  const least = checkInteger(minRank, 0, MAX_RANK, `${what}: minRank`);
  return [least, checkInteger(maxRank ?? Math.max(least, 4), least, MAX_RANK, `${what}: maxRank`)];
}

/**
 * Makes a fast-check arbitrary for shapes, which shrink to few and short axes.
 *
 * @throws `UNSUPPORTED` if fast-check is not installed.
 * @example
 * ```ts
 * await fc.assert(fc.property(shapes({ maxRank: 3 }), (shape) => Tensor.alloc("int8", shape).shape.length <= 3));
 * ```
 */
export function shapes(options?: ShapeOptions): Arbitrary<number[]> {
  const given: ShapeOptions = checkOptions(options, SHAPE_OPTIONS, "shapes");
  const [sizes, [minLength, maxLength], fc] = [sizesOf(given, "shapes"), ranksOf(given, "shapes"), fastCheck()];
  return fc.array(fc.integer({ min: sizes[0], max: sizes.at(-1) }), { minLength, maxLength, size: "max" });
}

/** One, several, or "any" of `all`. */
export function choicesOf<T>(
  value: unknown,
  all: readonly T[],
  check: (value: unknown) => T,
  what: string,
): readonly T[] {
  if (value === "any") return all;
  return Array.isArray(value) ? listOf(check)(value, what) : [check(value)];
}

/**
 * Makes a fast-check arbitrary for tensors. Each run of a property gets tensors of its own, which it may change or
 * close. A failing case shrinks to few elements, most of them zero, in at most 2,000 runs.
 *
 * Open axes are cut until a case has about four million values. Drawing one of over 2^25 throws `LIMIT_EXCEEDED`.
 *
 * @throws `INVALID_ARGUMENT` if the options contradict each other.
 * @throws `UNSUPPORTED` if fast-check is not installed.
 * @example
 * ```ts
 * await fc.assert(fc.property(tensors({ shape: [-1, 3], special: true }), (x) => assertClose(x.cast("float64"), x)));
 * ```
 */
export function tensors<const D extends DType = "float32">(
  options?: TensorsOptions<D> & { dtype?: D | readonly D[] },
): Arbitrary<Tensor<D>>;
export function tensors(options: TensorsOptions): Arbitrary<Tensor>;
export function tensors(options?: TensorsOptions): Arbitrary<Tensor> {
  const what = "tensors";
  const given: TensorsOptions = checkOptions(
    options,
    ["dtype", "shape", "layout", ...SHAPE_OPTIONS, ...VALUE_OPTIONS],
    what,
  );
  const types = choicesOf(given.dtype ?? "float32", DTYPES, checkDType, "dtype").map((dtype) => ({
    dtype,
    domain: domainOf(dtype, given, [-100, 100], what),
  }));
  const layouts = ifGiven(given.layout, (value) => choicesOf(value, LAYOUTS, checkLayoutName, "layout"));
  const shape = ifGiven(given.shape, (value) => checkShape(value, "shape", -1)) ?? (layouts && [-1, -1, -1, -1]);
  if (shape && (given.minRank ?? given.maxRank) !== undefined)
    throw invalid(`${what} takes minRank and maxRank only with no shape and no layout`);
  if (shape && layouts) checkLayout(layouts[0], shape);
  const [sizes, ranks] = [sizesOf(given, what), ranksOf(given, what)];
  return arbitraryOf<Sample, Tensor>({
    generate(random) {
      const dims = shape ?? Array<number>(random.nextInt(...ranks)).fill(-1);
      const axes = dims.map((dim, axis) => [dim === -1 ? String(axis) : dim]);
      const layout = layouts && pick(random, layouts);
      const choices = new Map(dims.flatMap((dim, axis) => (dim === -1 ? [[String(axis), sizes]] : [])));
      return drawSample(
        random,
        [{ ...pick(random, types), layout, axes, leastRank: shape?.length ?? ranks[0] }],
        choices,
      );
    },
    shrink: shrinkSample,
    build: ({ drafts }) => buildTensor(drafts[0]),
    print: ({ drafts }) => printTensor(drafts[0]),
  });
}
