// Runs the `branches` network with each config in turn, and says what became of it.

import { ROWS } from "../../../conformance/rows.ts";
import { assertRuns } from "../../../support/branches.ts";

const [name, ...configs] = process.argv.slice(2);
for (const config of configs) {
  try {
    const { placement, device } = await assertRuns(ROWS[name], undefined, JSON.parse(config));
    console.log(placement.version.slice(0, 4), device.name);
  } catch (error) {
    console.log(error.code, error.message.replaceAll("\n", " "));
  }
}
