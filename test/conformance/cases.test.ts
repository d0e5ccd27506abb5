// Each case, on every library of its backend. TENON_TEST_CASES picks those whose names have that text.

import { testOf } from "../support/test.ts";
import { assertCase, CASES } from "./cases.ts";
import { needsOf, ROWS } from "./rows.ts";

for (const testCase of CASES.filter(({ name }) => name.includes(process.env.TENON_TEST_CASES ?? ""))) {
  for (const [rowName, row] of Object.entries(ROWS)) {
    if (row.backend !== testCase.backend || !row.fork) continue;
    testOf(row.backend, needsOf(row), `${rowName} runs the case ${testCase.name}`, () => assertCase(testCase, rowName));
  }
}
