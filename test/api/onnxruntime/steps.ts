// The property that a lazy cache keeps the values of each step, whatever is done with it.
import assert from "node:assert/strict";
import fc from "fast-check";
import { claimOf } from "../../../src/api/onnxruntime/tensor.ts";
import { InferenceSession, Tensor } from "../../../src/onnxruntime.ts";
import { repeats, SEED } from "../../support/effort.ts";
import { tenonError } from "../../support/expect.ts";
import { recorded } from "../../support/log.ts";
import { cacheOf, emptyCache, feedsFor, KEY, VALUE } from "./caches.ts";

export const isLazy = (tensor) => claimOf(tensor) !== undefined;
export const plain = ({ type, dims, data }) => ({ type, dims: [...dims], data: [...data] });
const copyOf = ({ type, dims, data }) => new Tensor(type, data.slice(), [...dims]);

const step = fc.record({
  call: fc.constantFrom(...Array(8).fill("run"), "twice", "other", "same", "read", "write", "dispose", "only"),
  mishap: fc.constantFrom(...Array(6).fill(""), "failure", "abort", "padding"),
  /** The step takes the cache that is this far from the newest. */
  age: fc.constantFrom(0, 0, 0, 0, 1, 2, 9),
  added: fc.constantFrom(1, 1, 1, 2, 40),
  seed: fc.nat(6),
});

/** Each session has these `settings`. */
export async function assertKeepsEachStep(decoder, settings, numRuns = 20) {
  await using other = await InferenceSession.create(decoder(), settings);
  await using byHand = await InferenceSession.create(decoder(), settings);
  let lazyFeeds = 0;
  const property = fc.asyncProperty(fc.array(step, { minLength: 15, maxLength: 30 }), async (steps) => {
    const session = await InferenceSession.create(decoder(), settings);
    /** Each entry has a cache, and copies of what it should hold. */
    const history = [[emptyCache(), emptyCache()]];

    async function run(on, [cache, wanted], options, { mishap, fetches } = {}) {
      const feeds = feedsFor(cache, options);
      const stop = new AbortController();
      const rest = [{ signal: stop.signal }];
      lazyFeeds += isLazy(cache[KEY]);
      const running = on.run({ ...feeds, ...cache }, ...(fetches ? [fetches, ...rest] : rest));
      if (mishap === "failure") return assert.rejects(running, tenonError("INVALID_ARGUMENT"));
      if (mishap === "abort") {
        stop.abort("enough");
        return assert.rejects(running, /enough/);
      }
      const [got, expected] = await Promise.all([running, byHand.run({ ...feeds, ...wanted })]);
      assert.deepEqual(plain(got.y), plain(expected.y));
      const { [KEY]: key, [VALUE]: value } = cacheOf(expected);
      if (!fetches) history.push([cacheOf(got), { [KEY]: copyOf(key), [VALUE]: copyOf(value) }]);
    }

    for (const { call, mishap, age, added, seed } of steps) {
      const at = Math.max(history.length - 1 - age, 0);
      const [cache, wanted] = history[at];
      const isPadded = mishap === "padding" && added === 1 && cache[KEY].dims[2] > 1;
      const options = { added, seed, isPadded, at: mishap === "failure" ? 9999 : -1 };
      const fine = { ...options, at: -1 };
      if (call === "run") await run(session, history[at], options, { mishap });
      else if (call === "only") await run(session, history[at], fine, { fetches: ["y", "present.0.key"] });
      else if (call === "other") await run(other, history[at], fine);
      else if (call === "twice")
        await Promise.all([0, 1].map((more) => run(session, history[at], { ...fine, seed: seed + more })));
      else if (call === "same") {
        const twins = history[at].map(({ [KEY]: key }) => ({ [KEY]: key, [VALUE]: key }));
        await run(session, twins, fine);
      } else if (call === "read") assert.deepEqual(plain(cache[VALUE]), plain(wanted[VALUE]));
      else if (call === "write") for (const { [KEY]: key } of history[at]) key.data.fill(seed / 8, 0, 5);
      else if (at > 0) {
        const running = run(session, history[at], fine);
        for (const tensor of Object.values(cache)) tensor.dispose();
        history.splice(at, 1);
        await running;
      }
    }
    const assertHolds = ([cache, wanted]) => {
      for (const name of [KEY, VALUE]) assert.deepEqual(plain(cache[name]), plain(wanted[name]));
    };
    history.filter((_, at) => at % 2).forEach(assertHolds);
    await session.release();
    history.forEach(assertHolds);
  });
  await recorded("fatal", () => fc.assert(property, { seed: SEED, numRuns: repeats(numRuns) }));
  assert.ok(lazyFeeds > numRuns, `only ${lazyFeeds} runs were fed a lazy cache`);
}
