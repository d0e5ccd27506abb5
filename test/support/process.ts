// Child processes of the host that is running the tests.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { root } from "../../scripts/hosts.ts";
import { cacheFolder } from "../../src/base/places.ts";
import { isWindows } from "../../src/base/system.ts";
import { hostName } from "../../src/ffi/shim.ts";
import { withoutWineNoise } from "../windows.ts";

export { root };

const HOST_FLAGS = {
  bun: ["--conditions=tenon-source", "--expose-gc"],
  deno: ["run", "--allow-all", "--quiet", `--config=${join(root, "deno.json")}`, "--v8-flags=--expose-gc"],
  node: ["--conditions=tenon-source", "--expose-gc"],
  node26: ["--conditions=tenon-source", "--expose-gc"],
};

/** Every command says this on Windows, which scripts/wine-check.ts checks. */
const UNGUARDED = /^.*The model runs in this process.* On Windows.*\n/gm;

const THIS_HOST = { name: hostName, run: [process.execPath] };

/** A new folder with these files in it. `npm test` removes it. */
export function folderWith(files = {}) {
  const folder = mkdtempSync(join(tmpdir(), "tenon-"));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** An environment whose cache has the shim and no backend, and which is offline unless `env` says otherwise. */
export function withEmptyCache(env) {
  const folder = folderWith();
  const shims = [join(cacheFolder(), "shim"), join(folder, "shim")];
  // Windows gives links only to some users.
  if (isWindows) cpSync(...shims, { recursive: true });
  else symlinkSync(...shims);
  return { TENON_CACHE_DIR: folder, TENON_OFFLINE: "1", ...env };
}

/** `onStart` gets the child at once, and `onOutput` when it first writes to stdout. A child that hangs is killed. */
export function runScript(
  script,
  args = [],
  { host = THIS_HOST, env = {}, cwd, prefix = [], input, keepsInput, onStart, onOutput, patience = 120_000 } = {},
) {
  const [command, ...rest] = [...prefix, host.run[0], ...HOST_FLAGS[host.name], join(root, script), ...args];
  const { INIT_CWD: _, NODE_TEST_CONTEXT: __, ...inherited } = process.env;
  const child = spawn(command, rest, {
    cwd,
    env: { ...inherited, NO_COLOR: "1", ...env },
    stdio: [input || keepsInput ? "pipe" : "ignore", "pipe", "pipe"],
  });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) child[name].setEncoding("utf8").on("data", (text) => (output[name] += text));
  if (input) child.stdin.end(input);
  onStart?.(child);
  if (onOutput) child.stdout.once("data", () => onOutput(child));
  const watchdog = setTimeout(() => child.kill("SIGKILL"), patience);
  return new Promise((resolve, reject) => {
    child.on("error", reject).on("close", (code, signal) => {
      clearTimeout(watchdog);
      resolve({ code: code ?? signal, ...output, stderr: withoutWineNoise(output.stderr).replace(UNGUARDED, "") });
    });
  });
}

/** Runs a script, requires exit code 0 and an empty stderr, and returns its stdout. */
export async function runProgram(script, args, options) {
  const { code, stdout, stderr } = await runScript(script, args, options);
  assert.deepEqual({ code, stderr }, { code: 0, stderr: "" }, `${script} ${args?.join(" ")} gave ${code}: ${stderr}`);
  return stdout.trim();
}

export async function repeat(times, action) {
  let next = 0;
  const lane = async () => {
    while (next < times) await action(next++);
  };
  await Promise.all([lane(), lane()]);
}
