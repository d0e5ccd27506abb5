// Runs commands as a user's shell would: without this project's own tools.
import assert from "node:assert/strict";
import { type SpawnSyncReturns, spawnSync } from "node:child_process";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";

export const scratch: string = realpathSync(mkdtempSync(join(tmpdir(), "tenon-install-")));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

export const shell: NodeJS.ProcessEnv = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_(package|lifecycle|config_local_prefix)/.test(name)),
  ),
  NO_COLOR: "1",
  PATH: process.env.PATH?.split(delimiter)
    .filter((folder) => !folder.includes("node_modules"))
    .join(delimiter),
};

export function attempt(cwd: string, [command, ...args]: readonly string[], env = {}): SpawnSyncReturns<string> {
  return spawnSync(command, args, {
    cwd,
    encoding: "utf8",
    timeout: 600_000,
    maxBuffer: 1 << 28,
    env: { ...shell, ...env },
  });
}

/** It must succeed. */
export function execute(cwd: string, command: readonly string[], env = {}): { stdout: string; stderr: string } {
  const result = attempt(cwd, command, env);
  assert.equal(
    result.status,
    0,
    `${command.join(" ")} failed in ${cwd}:\n${result.error ?? ""}${result.stdout}${result.stderr}`,
  );
  return result;
}
