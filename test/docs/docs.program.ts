// Runs the examples of the pages that it is given, and has `tenon` parse their command lines. As each ends, it adds a
// line of JSON to a report: `{ id, error? }`.
import assert from "node:assert/strict";
import { appendFileSync } from "node:fs";
import { inspect } from "node:util";
import { readSettings } from "../../src/cli/label-classify/settings.ts";
import { isPresent } from "../support/assets.ts";
import { isChosen } from "../support/test.ts";
import { runExample } from "./example.ts";
import { commandsOf, examplesOf } from "./pages.ts";

const PATIENCE_MS = 60_000;

const [report, ...pages] = process.argv.slice(2);
let [dropped, commandCount] = [[], 0];
process.on("unhandledRejection", (error) => dropped.push(error));
process.stdout.setMaxListeners(0);

/** With --help, a command checks its flags and does nothing. Each URL is a new instance of the module. */
async function parseCommand(words) {
  const args = words[0] === "tenon" ? words.slice(1) : words;
  if (args[0] === "label_classify") return readSettings(args.slice(1));
  const [complaints, { write }] = [[], process.stderr];
  process.argv.splice(2, Number.POSITIVE_INFINITY, ...args, "--help");
  process.stderr.write = (text) => complaints.push(text);
  await import(`../../src/cli/main.ts?${commandCount++}`);
  process.stderr.write = write;
  assert.ok(process.exitCode === 0, complaints.join("\n"));
}

async function attempt(id, action) {
  dropped = [];
  // With no timer pending, Deno can also take an import that throws for a deadlock.
  const { promise: tooLate, reject } = Promise.withResolvers();
  const timer = setTimeout(() => reject(new Error(`It did not end within ${PATIENCE_MS} ms`)), PATIENCE_MS);
  await Promise.race([action(), tooLate]).catch((error) => dropped.unshift(error));
  clearTimeout(timer);
  appendFileSync(report, `${JSON.stringify({ id, error: dropped.length > 0 ? inspect(dropped[0]) : undefined })}\n`);
}

for (const page of pages) {
  for (const { id, words } of commandsOf(page)) await attempt(id, () => parseCommand(words));
  for (const example of (await examplesOf(page)).examples)
    if (isChosen(example.needs) && example.needs.every(isPresent)) await attempt(example.id, () => runExample(example));
}
// An example may leave a server listening.
process.exit(0);
