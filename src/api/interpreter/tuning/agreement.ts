// Says whether two backends gave the same answer, for tuning and for `tenon bench --all`.

import type { Value } from "../../tensor/packed.ts";
import { toPlain } from "../../tensor/plain.ts";
import { sameDims } from "../../tensor/shape.ts";
import { Tensor } from "../../tensor/tensor.ts";

export const DEFAULT_TOLERANCE = 1e-3;
/** Quantised kernels round differently, and the steps add up through a network. */
const QUANTISED_STEPS = 4;

/** Whether a trial gave the outputs of the file's usual backend. */
export interface Agreement {
  readonly agrees: boolean;
  /** This is the largest difference in the output that agrees least. It is infinite if a shape or a type differs. */
  readonly difference: number;
  /** The name of the output that agrees least. */
  readonly output?: string;
}

export interface Comparison {
  readonly output: string;
  readonly wanted: Value;
  /** It is undefined if the other backend has no such output. */
  readonly got: Value | undefined;
  /** A quantised output's values are this far apart. It is 0 for any other. */
  readonly step: number;
}

/** Floats may differ a little. Anything else, such as a class's index or a map's key, must be equal. */
interface Elements {
  readonly values: ArrayLike<unknown>;
  readonly areFloats: boolean;
}

/** Gives undefined unless the two values have the same structure, types and shapes. */
function pairElements(wanted: Value, got: Value | undefined): [Elements, Elements][] | undefined {
  if (wanted instanceof Tensor) {
    if (!(got instanceof Tensor) || got.dtype !== wanted.dtype || !sameDims(got.shape, wanted.shape)) return undefined;
    const elementsOf = ({ data, dtype }: Tensor): Elements => ({
      values: dtype.endsWith("float16") ? toPlain(data, dtype) : data,
      areFloats: dtype.includes("float"),
    });
    return [[elementsOf(wanted), elementsOf(got)]];
  }
  if (wanted instanceof Map) {
    if (!(got instanceof Map) || got.size !== wanted.size) return undefined;
    const [left, right] = [[...wanted.values()], [...wanted.keys()].map((key) => got.get(key))];
    const areFloats = typeof left[0] === "number";
    return [
      [
        { values: left, areFloats },
        { values: right, areFloats },
      ],
    ];
  }
  if (!Array.isArray(wanted)) return got === null ? [] : undefined;
  if (!Array.isArray(got) || got.length !== wanted.length) return undefined;
  const pairs = wanted.map((each, at) => pairElements(each, got[at]));
  return pairs.includes(undefined) ? undefined : pairs.flatMap((each) => each ?? []);
}

function compare({ output, wanted, got, step }: Comparison, tolerance: number): Agreement {
  const pairs = pairElements(wanted, got);
  let [agrees, difference] = pairs ? [true, 0] : [false, Number.POSITIVE_INFINITY];
  for (const [{ values: left, areFloats }, { values: right }] of pairs ?? []) {
    let [largestGap, magnitude] = [0, 0];
    for (let at = 0; at < left.length; at++) {
      const value = Number(left[at]);
      if (Number.isFinite(value)) magnitude = Math.max(magnitude, Math.abs(value));
      if (Object.is(left[at], right[at])) continue;
      const gap = Math.abs(value - Number(right[at]));
      // Two texts or two huge integers can differ and yet be one number.
      largestGap = Math.max(largestGap, Number.isNaN(gap) ? Number.POSITIVE_INFINITY : areFloats ? gap : gap || 1);
    }
    agrees &&= largestGap <= Math.max(areFloats || step ? tolerance * magnitude : 0, QUANTISED_STEPS * step);
    difference = Math.max(difference, largestGap);
  }
  return { agrees, difference, output };
}

/** An output of floats agrees if it is within `tolerance` times its largest value. */
export function agreementOf(comparisons: readonly Comparison[], tolerance: number): Agreement {
  const each = comparisons.map((comparison) => compare(comparison, tolerance));
  each.sort((a, b) => Number(a.agrees) - Number(b.agrees) || b.difference - a.difference);
  return each[0] ?? { agrees: true, difference: 0 };
}
