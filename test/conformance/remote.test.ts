// The conformance suite, with each model in a private service.

import { EFFORT } from "../support/effort.ts";
import { REMOTE } from "../support/remote.ts";
import { testOf } from "../support/test.ts";
import { checksFor } from "./checks.ts";
import { needsOf, ROWS } from "./rows.ts";

// Each load starts a process. Other versions and formats differ only inside the backend, and so need more effort.
const isFirstOfBackend = ([, { backend }], at, rows) => rows.findIndex(([, other]) => other.backend === backend) === at;
const rows = Object.entries(ROWS).filter(EFFORT > 1 ? Boolean : isFirstOfBackend);

for (const [name, local] of rows) {
  const row = { ...local, config: { ...local.config, ...REMOTE } };
  for (const [title, check] of checksFor(row))
    testOf(row.backend, needsOf(row), `remote ${name} ${title}`, () => check(row));
}
