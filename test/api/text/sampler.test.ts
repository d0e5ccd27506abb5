import assert from "node:assert/strict";
import fc from "fast-check";
import { samplerFor } from "../../../src/api/text/sampler.ts";
import { assertNear, PROPERTY, tenonError } from "../../support/expect.ts";
import { test } from "../../support/test.ts";

const LOGITS = Float32Array.from([0.1, 0.4, 0, 0.2, 0.3], Math.log);
const DRAWS = 20_000;

function sharesOf(draw) {
  const shares = Array(LOGITS.length).fill(0);
  for (let at = 0; at < DRAWS; at++) shares[draw(at)] += 1 / DRAWS;
  return shares;
}

test("the likeliest token is taken by default, and the first of a tie", () => {
  for (const options of [{}, { seed: 3 }, { temperature: 0, topK: 3 }, { topK: 1 }, { topP: 1e-9 }]) {
    const sample = samplerFor(options);
    assert.deepEqual([sample(LOGITS), sample(Float32Array.of(-5, -1, -1))], [1, 1], JSON.stringify(options));
  }
});

test("tokens are drawn as often as the temperature, then topK, then topP say", () => {
  for (const [options, weights] of [
    [{ temperature: 1 }, [1, 4, 0, 2, 3]],
    [{ temperature: 0.5 }, [1, 16, 0, 4, 9]],
    [{ temperature: 1e30 }, [1, 1, 0, 1, 1]],
    [{ temperature: 1e-320 }, [0, 1, 0, 0, 0]],
    [{ topK: 2 }, [0, 4, 0, 0, 3]],
    [{ topK: 99 }, [1, 4, 0, 2, 3]],
    [{ topP: 0.75 }, [0, 4, 0, 2, 3]],
    [{ topK: 3, topP: 0.75 }, [0, 4, 0, 0, 3]],
    [{ temperature: 0.5, topP: 0.75 }, [0, 16, 0, 0, 9]],
  ]) {
    const sample = samplerFor({ ...options, seed: 1 });
    const shares = sharesOf(() => sample(LOGITS));
    const total = weights.reduce((sum, weight) => sum + weight);
    const wanted = weights.map((weight) => weight / total);
    assertNear(shares, wanted, 0.015);
    assert.deepEqual(shares.map(Boolean), weights.map(Boolean), JSON.stringify(options));
  }
});

test("a seed repeats its draws, neighbouring seeds are unrelated, and no seed gives new draws", () => {
  const draws = (seed) =>
    Array(64)
      .fill(LOGITS)
      .map(samplerFor({ temperature: 1, seed }));
  assert.deepEqual(draws(0), draws(0));
  assert.notDeepEqual(draws(0), draws(1));
  assert.notDeepEqual(draws(undefined), draws(undefined));
  const firstDraws = sharesOf((seed) => samplerFor({ temperature: 1, seed })(LOGITS));
  assertNear(firstDraws, [0.1, 0.4, 0, 0.2, 0.3], 0.015);
});

test("topK and topP draw from exactly the tokens that a full sort keeps", () => {
  const logitsOf = fc.array(fc.integer({ min: -20, max: 20 }), { minLength: 1, maxLength: 12, size: "max" });
  const property = fc.property(logitsOf, fc.integer({ min: 1, max: 14 }), fc.nat(99), (tenths, topK, percent) => {
    // No share of equal tokens is exactly this, so rounding never decides.
    const topP = (percent + 0.123) / 100;
    const logits = Float32Array.from(tenths, (tenth) => tenth / 10);
    const ranked = [...logits.keys()].sort((a, b) => logits[b] - logits[a]).slice(0, topK);
    const massOf = (ids) => ids.reduce((sum, id) => sum + Math.exp(logits[id]), 0);
    const kept = ranked.filter((_, at) => massOf(ranked.slice(0, at)) < topP * massOf(ranked));
    const sample = samplerFor({ topK, topP, seed: 1 });
    const unseen = new Set(kept);
    for (let draw = 0; draw < 200 || (unseen.size > 0 && draw < 100_000); draw++) {
      const id = sample(logits);
      assert.ok(kept.includes(id));
      unseen.delete(id);
    }
    assert.equal(unseen.size, 0);
  });
  fc.assert(property, PROPERTY);
});

test("logits that are no distribution are an error", () => {
  for (const logits of [[Number.NaN, 1], [2, Number.NaN, 3], [1, Infinity], [-Infinity, -Infinity], []])
    for (const options of [{}, { temperature: 1 }, { topP: 0.5 }])
      assert.throws(() => samplerFor(options)(Float32Array.from(logits)), tenonError("BACKEND_FAILED", "logit"));
});
