// Sweeps one of the groups in scenarios.ts. scripts/sanitize.ts runs it.
import assert from "node:assert/strict";
import { watched } from "../support/doubles/kit.ts";
import { recorded } from "../support/log.ts";
import { GROUPS } from "./scenarios.ts";
import { hasLeaks, sweep, tally } from "./sweep.ts";

const { scenarios, double } = GROUPS[process.argv[2]];

async function sweepAll() {
  for await (const scenario of scenarios()) await sweep(scenario);
}

await recorded("fatal", () => (double ? watched(double(), {}, sweepAll) : sweepAll()));
assert.ok(tally.failures > 0, "No allocation failed, so this is not the sanitised shim");
console.log(`${tally.failures} failures`);
process.exitCode = hasLeaks() || tally.unclear > 0 ? 1 : 0;
