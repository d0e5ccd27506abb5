// The awkward values of each dtype, and a model that gives each back.
import assert from "node:assert/strict";
import { DTYPES } from "../../src/api/tensor/dtype.ts";
import { integerRange, toPlain } from "../../src/api/tensor/plain.ts";
import { Tensor } from "../../src/mod.ts";
import { identity } from "./models.ts";

function valuesOf(dtype) {
  if (dtype === "string") return ["", "NaN", 'é😀"\\\n\0z', "12345678901234567890", "\ufeff[", "a"];
  if (dtype === "bool") return [true, false, false, true, true, true];
  if (dtype.includes("float")) return [0.1, -0, Number.NaN, Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY, -3e18];
  const [least, most] = integerRange(dtype);
  return [least, least + 1n, 0n, 1n, most - 2n, most];
}

/** A matrix, a scalar and an empty one. */
export const samplesOf = (dtype) => [
  Tensor.from(valuesOf(dtype), [2, 3], { dtype }),
  Tensor.from(valuesOf(dtype).slice(-1), [], { dtype }),
  Tensor.alloc(dtype, [2, 0]),
];

/** By dtype, for any shape. */
export const identities = () => Object.fromEntries(DTYPES.map((dtype) => [dtype, identity({ dtype })]));

export function assertSame(got, wanted) {
  const describe = ({ dtype, shape, data }) => ({ dtype, shape, values: toPlain(data, dtype) });
  assert.deepEqual(describe(got), describe(wanted));
}
