// The conformance suite, with each model in a private service.

import { EFFORT } from "../support/effort.ts";
import { REMOTE } from "../support/remote.ts";
import { testOf } from "../support/test.ts";
import { checksFor } from "./checks.ts";
import { FIRST_ROWS, needsOf, ROWS } from "./rows.ts";

// Each load starts a process, so the other rows need more effort.
for (const [name, local] of Object.entries(EFFORT > 1 ? ROWS : FIRST_ROWS)) {
  const row = { ...local, config: { ...local.config, ...REMOTE } };
  // conformance.test.ts already has a fragile row's models in services.
  for (const [title, check] of checksFor(row).slice(0, row.isFragile && EFFORT <= 1 ? 1 : undefined))
    testOf(row.backend, needsOf(row), `remote ${name} ${title}`, () => check(row));
}
