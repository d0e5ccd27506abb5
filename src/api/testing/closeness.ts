// Compares values element by element, and says where they differ most.
import { AssertionError } from "node:assert";
import { checkOptions, checkText, ifGiven, isRecord } from "../../base/check.ts";
import { invalid, show } from "../../base/error.ts";
import { dtypeOfKind, kindOf } from "../tensor/arrays.ts";
import type { DType, TypedArray } from "../tensor/dtype.ts";
import { isMap, type Value } from "../tensor/packed.ts";
import { type Scalar, toPlain } from "../tensor/plain.ts";
import { type Dims, sameDims, showShape } from "../tensor/shape.ts";
import { contentsOf, type Tensor } from "../tensor/tensor.ts";
import { showValue } from "./domain.ts";
import { coordinatesOf } from "./sample.ts";

/**
 * A value is close if it is within `absolute + relative × |expected|`. If you give only one of the two, the other is 0.
 * If you give neither, the coarser dtype decides:
 *
 * | dtype | `absolute` | `relative` |
 * | - | - | - |
 * | bfloat16 | 0.01 | 0.02 |
 * | float16 | 0.001 | 0.004 |
 * | float32, plain numbers | 1e-5 | 1e-4 |
 * | float64 | 1e-12 | 1e-9 |
 * | Any other | 0 | 0 |
 */
export interface Tolerance {
  absolute?: number;
  relative?: number;
}

/** What `assertClose` compares: a model's values, arrays of numbers, or records of those, as `run` gives. */
export type Comparable = Value | TypedArray | Scalar | readonly Comparable[] | { readonly [name: string]: Comparable };

export interface Mismatch {
  readonly message: string;
  /** The worst element's distance; infinite for anything that has none. */
  readonly gap: number;
}

type Allowance = Required<Tolerance>;

/** The coarsest first. Whole numbers must be equal. */
const USUAL: readonly (readonly [DType, Allowance])[] = [
  ["bfloat16", { absolute: 1e-2, relative: 2e-2 }],
  ["float16", { absolute: 1e-3, relative: 4e-3 }],
  ["float32", { absolute: 1e-5, relative: 1e-4 }],
  ["float64", { absolute: 1e-12, relative: 1e-9 }],
];

export const TOLERANCE_OPTIONS: readonly string[] = ["absolute", "relative"];

export function checkTolerance({ absolute, relative }: Tolerance): Allowance | undefined {
  if (absolute === undefined && relative === undefined) return undefined;
  const check = (value: unknown, what: string) => {
    if (typeof value === "number" && value >= 0 && Number.isFinite(value)) return value;
    throw invalid(`${what} must be a finite number from 0 up, got ${show(value)}`);
  };
  return { absolute: check(absolute ?? 0, "absolute"), relative: check(relative ?? 0, "relative") };
}

interface Elements {
  readonly values: readonly Scalar[];
  /** Plain values have no dtype. */
  readonly dtype?: DType;
  /** A bare array has no dims. */
  readonly dims?: Dims;
}

const isScalar = (value: unknown): value is Scalar => ["number", "bigint", "boolean", "string"].includes(typeof value);

/** A tensor is read in the other's layout, if both have one, and never with padding. */
function elementsOf(value: unknown, other?: unknown): Elements | undefined {
  if (contentsOf(value)) {
    const own = (value as Tensor).layout;
    const layout = own && (contentsOf(other)?.layout ?? own);
    const wanted = layout === "NC4HW4" ? "NCHW" : layout;
    const { data, dtype, shape } = wanted && wanted !== own ? (value as Tensor).toLayout(wanted) : (value as Tensor);
    return { values: toPlain(data, dtype), dtype, dims: shape };
  }
  const kind = kindOf(value);
  if (kind) return { values: Array.from(value as ArrayLike<Scalar>), dtype: dtypeOfKind(kind) };
  if (isScalar(value)) return { values: [value] };
  return Array.isArray(value) && value.every(isScalar) ? { values: value } : undefined;
}

function gapOf(actual: Scalar, expected: Scalar): number {
  if (actual === expected || Object.is(actual, expected)) return 0;
  if (typeof actual === "string" || typeof expected === "string") return Number.POSITIVE_INFINITY;
  const isWhole = (value: Scalar) => typeof value !== "number" || Number.isInteger(value);
  const isWide = (typeof actual === "bigint" || typeof expected === "bigint") && isWhole(actual) && isWhole(expected);
  const gap = Math.abs(isWide ? Number(BigInt(actual) - BigInt(expected)) : Number(actual) - Number(expected));
  return Number.isNaN(gap) ? Number.POSITIVE_INFINITY : gap;
}

const differs = (message: string): Mismatch => ({ message, gap: Number.POSITIVE_INFINITY });

function usualAllowance({ dtype: own }: Elements, { dtype: other }: Elements): Allowance {
  const dtypes = own || other ? [own, other] : ["float32"];
  return USUAL.find(([dtype]) => dtypes.includes(dtype))?.[1] ?? { absolute: 0, relative: 0 };
}

function compareElements(actual: Elements, expected: Elements, allowance = usualAllowance(actual, expected)) {
  const { length } = expected.values;
  if (actual.dims && expected.dims && !sameDims(actual.dims, expected.dims))
    return differs(`the shape is ${showShape(actual.dims)}, and ${showShape(expected.dims)} was expected`);
  if (actual.values.length !== length)
    return differs(`there are ${actual.values.length} values, and ${length} were expected`);
  const allowedAt = (at: number) =>
    allowance.absolute + (allowance.relative * Math.abs(Number(expected.values[at])) || 0);
  let [count, worst, mostExcess] = [0, 0, 0];
  for (let at = 0; at < length; at++) {
    const gap = gapOf(actual.values[at], expected.values[at]);
    const excess = gap === 0 || !Number.isFinite(gap) ? gap : gap - allowedAt(at);
    if (excess > 0) count++;
    if (excess > mostExcess) [worst, mostExcess] = [at, excess];
  }
  if (count === 0) return undefined;
  const gap = gapOf(actual.values[worst], expected.values[worst]);
  const [got, wanted] = [actual, expected].map(({ values, dtype }) => showValue(values[worst], dtype ?? "float64"));
  const short = (value: number) => Number(value.toPrecision(3));
  const distance = Number.isFinite(gap) ? ` (off by ${short(gap)}, where ${short(allowedAt(worst))} is allowed)` : "";
  const place = showShape(coordinatesOf(worst, expected.dims ?? actual.dims ?? [length]));
  return {
    gap,
    message: `${count} of ${length} values ${count === 1 ? "differs" : "differ"}; the worst, at ${place}, is ${got} instead of ${wanted}${distance}`,
  };
}

/** What a sequence, a map or a record holds, by the name that a message gives it. */
function membersOf(value: unknown): Map<string, unknown> | undefined {
  if (elementsOf(value) && !(Array.isArray(value) && value.length === 0)) return undefined;
  if (isMap(value)) return new Map([...value].map(([key, member]) => [show(key), member]));
  if (Array.isArray(value)) return new Map(value.map((member, at) => [`item ${at}`, member]));
  if (isRecord(value) && !(value instanceof Promise))
    return new Map(Object.entries(value).map(([key, member]) => [show(key), member]));
  if (value === null) return undefined;
  throw invalid(`Only tensors, arrays, Maps, records and plain values can be compared, got ${show(value)}`);
}

/** One for each tensor that differs. */
export function findMismatches(
  actual: unknown,
  expected: unknown,
  allowance: Allowance | undefined,
  path: readonly string[] = [],
): Mismatch[] {
  const at = (found: Mismatch | undefined) =>
    found ? [{ ...found, message: [...path, found.message].join(": ") }] : [];
  if (path.length > 16) throw invalid("Values that are nested more than 16 deep cannot be compared");
  const [got, wanted] = [elementsOf(actual, expected), elementsOf(expected)];
  if (got && wanted) return at(compareElements(got, wanted, allowance));
  const [own, others] = [membersOf(actual), membersOf(expected)];
  if (!own || !others)
    return actual === expected ? [] : at(differs(`got ${show(actual)}, and ${show(expected)} was expected`));
  return [...new Set([...others.keys(), ...own.keys()])].flatMap((name) => {
    if (own.has(name) && others.has(name))
      return findMismatches(own.get(name), others.get(name), allowance, [...path, name]);
    return at(differs(`${name} ${own.has(name) ? "was not expected" : "is missing"}`));
  });
}

export function describeMismatches(mismatches: readonly Mismatch[]): string {
  const lines = mismatches.slice(0, 10).map(({ message }) => message);
  return [...lines, ...(mismatches.length > 10 ? [`and ${mismatches.length - 10} more`] : [])].join("\n");
}

/**
 * Checks that two values are close. NaN equals NaN. Two tensors need the same shape, after one is converted to the
 * other's layout, but their dtypes may differ. A `label` goes at the start of the message.
 *
 * @throws `AssertionError` of `node:assert`, which says how many values differ and which is furthest out.
 * @throws `INVALID_ARGUMENT` for a value that cannot be compared, such as a promise.
 * @example
 * ```ts
 * assertClose(await model.run({ image }), { probs: [0.25, 0.75] }, { absolute: 1e-3 });
 * ```
 */
export function assertClose(actual: Comparable, expected: Comparable, options?: Tolerance & { label?: string }): void {
  const given = checkOptions(options, [...TOLERANCE_OPTIONS, "label"], "assertClose");
  const label = ifGiven(given.label, (value) => [checkText(value, "label")]);
  const mismatches = findMismatches(actual, expected, checkTolerance(given), label);
  if (mismatches.length > 0)
    throw new AssertionError({ message: describeMismatches(mismatches), stackStartFn: assertClose });
}
