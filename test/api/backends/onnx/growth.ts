// The property that a cache which grows in place is what a caller would have fed by hand.
import assert from "node:assert/strict";
import fc from "fast-check";
import { Interpreter, Tensor } from "../../../../src/mod.ts";
import { decoder, feedsFor, KEY, LONGEST, VALUE, VOCABULARY } from "../../../support/attention.ts";
import { repeats, SEED } from "../../../support/effort.ts";
import { tenonError } from "../../../support/expect.ts";
import { recorded } from "../../../support/log.ts";

export const plain = ({ shape, data }) => [[...shape], [...data]];
export const emptyCache = (batch) =>
  Object.fromEntries([KEY, VALUE].map((name) => [name, Tensor.alloc("float32", [batch, 1, 0, 16])]));
export const cacheOf = (results) => ({ [KEY]: results["present.0.key"], [VALUE]: results["present.0.value"] });

const step = fc.record({
  call: fc.constantFrom(...Array(5).fill("run"), "runSync", "invoke", "get", "set", "reset"),
  mishap: fc.constantFrom(...Array(5).fill(""), "failure", "abort", "padding"),
  added: fc.constantFrom(1, 1, 1, 2, 30, 70),
  seed: fc.nat(VOCABULARY),
});

async function perform(model, call, feeds, options) {
  if (call !== "invoke") return (await model[call](feeds, options)).y;
  for (const [name, feed] of Object.entries(feeds)) model.setInput(name, feed);
  await model.invoke(options);
  return model.getOutput("y");
}

export async function assertGrowsAsByHand(config, numRuns = 30) {
  await using model = await Interpreter.open(decoder(), { ...config, state: "auto" });
  await using byHand = await Interpreter.open(decoder(), config);
  const property = fc.asyncProperty(
    fc.constantFrom(1, 1, 2),
    fc.array(step, { minLength: 20, maxLength: 40 }),
    async (batch, steps) => {
      await model.resetState();
      let cache = emptyCache(batch);
      for (const { call, mishap, seed, added: wanted } of steps) {
        const past = cache[KEY].shape[2];
        if (call === "reset" || past === LONGEST) {
          await model.resetState();
          cache = emptyCache(batch);
        } else if (call === "set") for (const name of [KEY, VALUE]) await model.setState(name, cache[name]);
        else if (call === "get") {
          for (const name of past ? [KEY, VALUE] : [])
            assert.deepEqual(plain(await model.getState(name)), plain(cache[name]));
        } else {
          // The operator takes several tokens for a batch only as its first prompt.
          const added = past > 0 && batch > 1 ? 1 : Math.min(wanted, LONGEST - past);
          const isPadded = mishap === "padding" && past > 1 && added === 1;
          const feeds = feedsFor({ past, added, batch, seed, isPadded, at: mishap === "failure" ? 999n : -1n });
          const stop = new AbortController();
          const running = perform(model, call, feeds, { signal: stop.signal });
          if (mishap === "failure") await assert.rejects(running, tenonError("INVALID_ARGUMENT"));
          else if (mishap === "abort" && call !== "runSync") {
            stop.abort("enough");
            await assert.rejects(running, /enough/);
          } else {
            const results = byHand.runSync({ ...feeds, ...cache });
            assert.deepEqual(plain(await running), plain(results.y));
            cache = cacheOf(results);
          }
        }
      }
    },
  );
  await recorded("fatal", () => fc.assert(property, { seed: SEED, numRuns: repeats(numRuns) }));
}
