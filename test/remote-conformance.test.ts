// The conformance suite, with each model in a private service.
import { testWith } from "./support/assets.ts";
import { checksFor } from "./support/conformance.ts";
import { REMOTE } from "./support/remote.ts";
import { needsOf, ROWS } from "./support/rows.ts";

for (const [name, local] of Object.entries(ROWS)) {
  const row = { ...local, config: { ...local.config, ...REMOTE } };
  for (const [title, check] of checksFor(row)) testWith(needsOf(row), `remote ${name} ${title}`, () => check(row));
}
