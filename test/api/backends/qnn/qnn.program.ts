// Runs the `branches` network with each config in turn, and says what became of it. A config's `file` is only opened.

import { Interpreter } from "../../../../src/mod.ts";
import { ROWS } from "../../../conformance/rows.ts";
import { assertRuns } from "../../../support/branches.ts";

const [name, ...configs] = process.argv.slice(2);
for (const config of configs) {
  try {
    const { file, ...rest } = JSON.parse(config);
    const { placement, device } = await (file ? Interpreter.open(file, rest) : assertRuns(ROWS[name], undefined, rest));
    console.log(placement.version.slice(0, 4), device.name);
  } catch (error) {
    console.log(error.code, error.message.replaceAll("\n", " "));
  }
}
