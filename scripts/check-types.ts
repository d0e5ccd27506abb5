// Type-checks bench/, scripts/ and examples/. They import helpers from test/, which has no annotations, so errors that
// lie there are passed over. The edge app is Deno's own, so `deno check` has it.
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { packageFolder } from "../src/base/places.ts";

const cwd = packageFolder();
const flags = ["--project", "tsconfig.programs.json", "--pretty", "false"];
const { stdout, stderr, status, error } = spawnSync(join(cwd, "node_modules", ".bin", "tsc"), flags, {
  cwd,
  encoding: "utf8",
  maxBuffer: 2 ** 26,
});
if (error) throw error;
// A diagnostic's further lines are indented.
const diagnostics = stdout.split(/^(?=\S)/m).filter(Boolean);
const ours = diagnostics.filter((diagnostic) => !diagnostic.startsWith("test/"));
process.stderr.write(ours.join("") + stderr);
if (ours.length > 0 || (status !== 0 && diagnostics.length === 0)) process.exitCode = 1;
