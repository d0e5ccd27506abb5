// Random graphs on each backend, against ONNX Runtime. random-graphs/main.ts runs more, and keeps those that fail.
import assert from "node:assert/strict";
import { repeats, SEED } from "../support/effort.ts";
import { folderWith } from "../support/process.ts";
import { test, testOf } from "../support/test.ts";
import { compareSeeds, summarise } from "./random-graphs/compare.ts";
import { generate, listing, writeOnnx } from "./random-graphs/generate.ts";
import { assetsOf, TARGETS } from "./random-graphs/targets.ts";

/** More effort adds no graphs, since the fuzzer has to convert each round's anew. */
const COUNT = Math.min(repeats(24), 24);
/** Times a thousand, so that the fuzzer's rounds, whose seeds follow one another, share no graph. */
const SEEDS = Array.from({ length: COUNT }, (_, at) => SEED * 1000 + at);
/** With fewer than this share agreeing, a converter or a vendor has broken, and the comparison shows little. */
const LEAST_AGREEING = 0.25;

test("a seed always gives the same graph and feeds", () => {
  const made = (seed) => [Buffer.from(writeOnnx(generate(seed))).toString("base64"), generate(seed).runs];
  assert.deepEqual(made(SEED), made(SEED));
  assert.notDeepEqual(made(SEED), made(SEED + 1));
});

for (const [name, target] of Object.entries(TARGETS)) {
  const needs = [target.backend, ...assetsOf(target)];
  testOf(
    target.backend,
    needs,
    `random graphs on ${name} match ONNX Runtime, or else the vendor's own binding`,
    async () => {
      const results = await compareSeeds(target, SEEDS, folderWith());
      const summary = `Of ${COUNT} random graphs on ${name}, ${summarise(results)}.`;
      console.log(`Note: ${summary}`);
      const faults = results
        .filter(({ verdict }) => verdict === "fault")
        .map(({ graph, reason }) => {
          const command = `node test/conformance/random-graphs/main.ts ${name} --from ${graph.seed} --seeds 1`;
          return `${reason}\n${listing(graph)}\nTo keep its files: ${command}`;
        });
      assert.equal(faults.length, 0, faults.join("\n\n"));
      assert.ok(results.filter(({ verdict }) => verdict === "agrees").length >= LEAST_AGREEING * COUNT, summary);
    },
  );
}
