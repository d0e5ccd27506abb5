// The values that one tensor's elements may take: how to draw them, and which are simpler than which.
import type { Random } from "fast-check";
import { checkChoice } from "../../base/check.ts";
import { invalid, show } from "../../base/error.ts";
import type { DType } from "../tensor/dtype.ts";
import { bitsToHalf, halfToBits } from "../tensor/half.ts";
import { integerRange, type Scalar } from "../tensor/plain.ts";

const SPECIALS = ["nan", "infinity", "subnormal", "limits"] as const;

/** A kind of awkward value. "limits" is a type's least and greatest values, and −0. */
export type Special = (typeof SPECIALS)[number];

/** What a generated tensor's elements may be. */
export interface ValueOptions {
  /** The least value. It is included, and is cut to what the dtype holds. */
  min?: number | bigint;
  /** The greatest value, in the same way. */
  max?: number | bigint;
  /** Awkward values to mix in, whatever the range, where the dtype has them. `true` is all. */
  special?: boolean | readonly Special[];
}

export const VALUE_OPTIONS: readonly string[] = ["min", "max", "special"];

export type Range = readonly [least: number, most: number];

export interface Domain<T = Scalar> {
  readonly simplest: T;
  /** Ways to draw a value. One tensor is drawn in one way. */
  readonly styles: readonly ((random: Random) => T)[];
  readonly specials: readonly T[];
  /** Each is simpler than the value; the simplest come first. */
  simpler(value: T): T[];
  /** With at most this many decimals, if the domain has such a value near it. */
  rounded?(value: T, decimals: number): T;
  /** Writes a value as JavaScript. */
  show(value: T): string;
}

export const pick = <T>(random: Random, choices: readonly T[]): T => choices[random.nextInt(0, choices.length - 1)];

/** It has 53 random bits, and is below 1. */
const fraction = (random: Random): number =>
  random.nextInt(0, 2 ** 26 - 1) * 2 ** -26 + random.nextInt(0, 2 ** 27 - 1) * 2 ** -53;

interface FloatType {
  round(value: number): number;
  readonly largest: number;
  readonly leastNormal: number;
  readonly least: number;
}

function floatType(round: FloatType["round"], fractionBits: number, bias: number): FloatType {
  const [step, leastNormal] = [2 ** -fractionBits, 2 ** (1 - bias)];
  return { round, largest: (2 - step) * 2 ** bias, leastNormal, least: leastNormal * step };
}

const FLOATS: Partial<Record<DType, FloatType>> = {
  float64: floatType((value) => value, 52, 1023),
  float32: floatType(Math.fround, 23, 127),
  float16: floatType((value) => bitsToHalf("float16", halfToBits("float16", value)), 10, 15),
  bfloat16: floatType((value) => bitsToHalf("bfloat16", halfToBits("bfloat16", value)), 7, 127),
};

export const isFloat = (dtype: DType): boolean => dtype in FLOATS;

/** The fewest digits that give the value back in its dtype. */
export function showValue(value: Scalar, dtype: DType): string {
  const round = FLOATS[dtype]?.round;
  if (!round || typeof value !== "number" || !Number.isFinite(value)) return show(value);
  if (Object.is(value, -0)) return "-0";
  if (Number.isInteger(value) && Math.abs(value) < 1e7) return String(value);
  for (let digits = 1; ; digits++) {
    const short = Number(value.toPrecision(digits));
    if (round(short) === value || digits === 17) return String(short);
  }
}

function floatDomain(dtype: DType, [min, max]: Range, wanted: readonly Special[]): Domain<number> | undefined {
  const { round, largest, leastNormal, least: smallest } = FLOATS[dtype] as FloatType;
  const [least, most] = [Math.max(min, -largest), Math.min(max, largest)];
  const holds = (value: number) => value >= least && value <= most && (value === 0 || Math.abs(value) >= leastNormal);
  const between = (share: number) => least * (1 - share) + most * share;
  const [near, whole] = least > 0 ? [least, Math.ceil(least)] : [most, Math.floor(most)];
  const simplest = [0, whole, near, between(0.5)].map(round).find(holds);
  if (simplest === undefined) return undefined;
  const kept = (value: number, otherwise = simplest) => (holds((value = round(value) + 0)) ? value : otherwise);
  const rounded = (value: number, decimals: number) => kept(Number(value.toFixed(decimals)), value);
  const uniform = (random: Random) => kept(between(fraction(random)));
  const decimalsOf = (value: number) =>
    [0, 1, 2, 3, 4, 5].find((count) => kept(Number(value.toFixed(count)), Number.NaN) === value) ?? 6;
  const awkward: Record<Special, number[]> = {
    nan: [Number.NaN],
    infinity: [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY],
    subnormal: [smallest, -smallest, leastNormal - smallest],
    limits: [largest, -largest, -0],
  };
  return {
    simplest,
    styles: [
      uniform,
      uniform,
      uniform,
      (random) => rounded(uniform(random), 1),
      (random) => kept(simplest + (uniform(random) - simplest) * 2 ** -random.nextInt(0, 16)),
      (random) => kept(pick(random, [least, most])),
    ],
    specials: wanted.flatMap((kind) => awkward[kind]),
    rounded,
    simpler(value) {
      if (!Number.isFinite(value)) return [];
      const decimals = decimalsOf(value);
      const shorter = Array.from({ length: decimals }, (_, count) => rounded(value, count));
      const gap = value - simplest;
      const shares = Array.from({ length: 12 }, (_, at) => 1 - 2 ** -(at + 1));
      const closer = [Math.sign(gap) * Math.sqrt(Math.abs(gap)), ...shares.map((share) => gap * share)]
        .map((rest) => kept(Number((simplest + rest).toFixed(decimals)), value))
        .filter((other) => Math.abs(other - simplest) < Math.abs(gap));
      return [...new Set([...shorter, ...closer])].filter((other) => other !== value && other !== simplest);
    },
    show: (value) => showValue(value, dtype),
  };
}

type Whole = number | bigint;

function integerDomain(dtype: DType, min: Whole, max: Whole, wanted: readonly Special[]): Domain<Whole> | undefined {
  const extremes = integerRange(dtype);
  if (min > extremes[1] || max < extremes[0]) return undefined;
  const least = min < extremes[0] ? extremes[0] : BigInt(typeof min === "number" ? Math.ceil(min) : min);
  const most = max > extremes[1] ? extremes[1] : BigInt(typeof max === "number" ? Math.floor(max) : max);
  if (least > most) return undefined;
  const typed = dtype.endsWith("64") ? BigInt : Number;
  const simplest = least > 0n ? least : most < 0n ? most : 0n;
  const isSafe = [least, most, most - least].every((end) => Number.isSafeInteger(Number(end)));
  const [from, to] = [Number(least), Number(most)];
  const uniform = (random: Random) => typed(isSafe ? random.nextInt(from, to) : random.nextBigInt(least, most));
  return {
    simplest: typed(simplest),
    styles: [uniform, uniform, uniform, (random) => typed(pick(random, [least, most]))],
    specials: wanted.includes("limits") ? extremes.map((limit) => typed(limit)) : [],
    simpler(value) {
      const closer: bigint[] = [];
      for (let step = (BigInt(value) - simplest) / 2n; step !== 0n; step /= 2n) closer.push(BigInt(value) - step);
      return [least, most, ...closer]
        .filter((other, at) => other >= least && other <= most && (at > 1 || value < least || value > most))
        .map((other) => typed(other));
    },
    show,
  };
}

const BOOLS: Domain<boolean> = {
  simplest: false,
  styles: [(random) => random.nextInt(0, 1) === 1],
  specials: [],
  simpler: () => [],
  show,
};

/** Of each length in UTF-8, and what quoting gets wrong. */
const CHARACTERS = [...'abcXYZ019 "\\\né中😀'];

const STRINGS: Domain<string> = {
  simplest: "",
  styles: [(random) => Array.from({ length: random.nextInt(0, 8) }, () => pick(random, CHARACTERS)).join("")],
  specials: [],
  simpler(text) {
    const characters = [...text];
    if (characters.length < 2) return text === "a" || text === "" ? [] : ["a"];
    return characters.map((_, at) => characters.toSpliced(at, 1).join(""));
  },
  show,
};

function checkEnd(value: unknown, what: string): Whole | undefined {
  if (value === undefined || typeof value === "bigint" || (typeof value === "number" && !Number.isNaN(value)))
    return value;
  throw invalid(`${what} must be a number or a bigint, got ${show(value)}`);
}

function checkSpecials(value: unknown, what: string): readonly Special[] {
  if (value === undefined || typeof value === "boolean") return value ? SPECIALS : [];
  if (!Array.isArray(value)) throw invalid(`${what} must be true, false or an array, got ${show(value)}`);
  return value.map((kind) => checkChoice(kind, SPECIALS, what));
}

/** An end that is left out is that of `usual`, unless the other end has gone past it. */
export function domainOf(dtype: DType, options: ValueOptions, usual: Range, what: string): Domain {
  const wanted = checkSpecials(options.special, `${what}: special`);
  const [min, max] = [checkEnd(options.min, `${what}: min`), checkEnd(options.max, `${what}: max`)];
  if (dtype === "bool" || dtype === "string") return (dtype === "bool" ? BOOLS : STRINGS) as Domain;
  const width = usual[1] - usual[0];
  const leavesNone = (from: Whole, to: Whole) => (isFloat(dtype) ? from >= to : from > to);
  const least = min ?? (max !== undefined && leavesNone(usual[0], max) ? Number(max) - width : usual[0]);
  const most = max ?? (leavesNone(least, usual[1]) ? Number(least) + width : usual[1]);
  const domain = isFloat(dtype)
    ? floatDomain(dtype, [Number(least), Number(most)], wanted)
    : integerDomain(dtype, least, most, wanted);
  if (!domain) throw invalid(`${what}: ${dtype} has no value from ${least} to ${most}`);
  return domain as Domain;
}
