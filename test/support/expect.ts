import assert from "node:assert/strict";
import { assertClose } from "../../src/api/testing/closeness.ts";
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

export const assertNear = (got, wanted, absolute, relative = 0) => assertClose(got, wanted, { absolute, relative });

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export const PROPERTY = { seed: SEED, numRuns: 200 };
