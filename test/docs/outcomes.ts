// Runs pages' examples and command lines in one child process.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { folderWith, runScript } from "../support/process.ts";

/** Gives how the process ended, and its `outcomes`, each of which is `{ id, error? }`. */
export async function runPages(pages) {
  const report = join(folderWith({ report: "" }), "report");
  // Each example has a limit of its own. This one is just within a test's, since a busy machine can need minutes.
  const ending = await runScript("test/docs/docs.program.ts", [report, ...pages], { patience: 280_000 });
  const lines = readFileSync(report, "utf8").split("\n").filter(Boolean);
  return { ...ending, outcomes: lines.map((line) => JSON.parse(line)) };
}
