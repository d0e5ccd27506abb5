// For check-install.ts: runs the README's install line for each host in an empty folder, on a clone of the last commit.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { HOSTS, root } from "./hosts.ts";
import { addProgram, checkTypes, everyHost, runOn } from "./user-project.ts";
import { execute, scratch, shell } from "./user-shell.ts";

const [bun, deno] = HOSTS;
const CLONE_IN_README = "/path/to/tenon";

/** The README has a row for each host: its name, its install line, and the command that gets the samples. */
function linesFor(host: string, clone: string): string[][] {
  const readme = readFileSync(join(root, "README.md"), "utf8");
  const row = new RegExp(`^\\| A ${host} project +\\| \`(.+?)\` +\\| \`(.+?) samples\` +\\|`, "m").exec(readme);
  assert.ok(row, `The README has no install line for ${host}`);
  return row.slice(1).map((line) => line.split(" ").map((word) => word.replace(CLONE_IN_README, clone)));
}

/** Returns a PATH that has Bun and Deno too. */
function pathWithHosts(): string {
  const folder = join(scratch, "hosts");
  mkdirSync(folder);
  for (const [name, { run }] of Object.entries({ bun, bunx: bun, deno })) symlinkSync(run[0], join(folder, name));
  return folder + delimiter + shell.PATH;
}

/** `noCompiler` is an environment in which nothing can be compiled. */
export function checkReadmeLines(noCompiler: Record<string, string>): void {
  const clone = join(scratch, "clone");
  execute(scratch, ["git", "clone", root, clone]);
  const env = { PATH: pathWithHosts() };

  function install(host: string): string {
    const [line, command] = linesFor(host, clone);
    const folder = join(scratch, `the README's line for ${host}`);
    mkdirSync(folder);
    execute(folder, line, env);
    addProgram(folder);
    assert.match(execute(folder, [...command, "info", "branches/model.onnx"], env).stdout, /probs/);
    return folder;
  }

  const byNpm = install("Node");
  runOn(everyHost, byNpm, noCompiler);
  const byBun = install("Bun");
  runOn([bun], byBun);
  for (const folder of [byNpm, byBun]) checkTypes(folder);
  const byDeno = install("Deno");
  runOn([deno], byDeno, {}, "tenon/cli");
  // tsc cannot follow Deno's links.
  execute(byDeno, [deno.run[0], "check", "types.mts"]);
  console.log("ok: each host's command and types");
}
