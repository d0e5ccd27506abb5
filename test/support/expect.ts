import assert from "node:assert/strict";
import { TenonError } from "../../src/mod.ts";
import { SEED } from "./effort.ts";

/** For assert.throws and assert.rejects: a TenonError with this code, whose message has all of these parts. */
export function tenonError(code, ...parts) {
  return (error) => {
    assert.ok(error instanceof TenonError, `expected a TenonError, got ${error?.stack ?? error}`);
    assert.equal(error.code, code, `expected ${code}, got ${error.code}: ${error.message}`);
    for (const part of parts) {
      assert.ok(
        part instanceof RegExp ? part.test(error.message) : error.message.includes(part),
        `${part} is not in: ${error.message}`,
      );
    }
    return true;
  };
}

export const invalid = (...parts) => tenonError("INVALID_ARGUMENT", ...parts);

export function assertTensor(tensor, shape, values) {
  assert.deepEqual({ shape: [...tensor.shape], values: [...tensor.data] }, { shape, values: [...values] });
}

export function assertNear(got, wanted, absolute, relative = 0) {
  assert.equal(got.length, wanted.length);
  for (let index = 0; index < got.length; index++) {
    const [a, b] = [got[index], wanted[index]];
    const near = Object.is(a, b) || (Number.isFinite(b) && Math.abs(a - b) <= absolute + relative * Math.abs(b));
    if (!near) assert.fail(`element ${index} is ${a}, not ${b}`);
  }
}

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export const PROPERTY = { seed: SEED, numRuns: 200 };
