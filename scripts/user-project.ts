// For the install check: a user's files, and running them in a folder that has Tenon.
import assert from "node:assert/strict";
import { copyFileSync, cpSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { checksumDecoder } from "../test/api/text/decoders.ts";
import { ALL_HOSTS, root } from "./hosts.ts";
import { execute } from "./user-shell.ts";

interface Runner {
  readonly name: string;
  readonly run: readonly string[];
}

export const node20: Runner = { name: "node 20", run: [process.env.NODE_20 ?? "node"] };
export const everyHost: readonly Runner[] = [...ALL_HOSTS, node20];

export function addProgram(folder: string): void {
  cpSync(join(root, "test/fixtures/branches"), join(folder, "branches"), { recursive: true });
  writeFileSync(join(folder, "decoder.onnx"), checksumDecoder());
  copyFileSync(join(root, "test/package/installed.js"), join(folder, "main.mjs"));
  copyFileSync(join(root, "test/package/installed-types.program.ts"), join(folder, "types.mts"));
  copyFileSync(join(root, "docs/pictures/hopper.jpg"), join(folder, "photo.jpg"));
}

/** Runs the program and the command on each host, and returns the library that each used. */
export function runOn(
  hosts: readonly Runner[],
  folder: string,
  env = {},
  command = "node_modules/tenon/bin/tenon.js",
): string[] {
  return hosts.map(({ name, run }) => {
    const { stdout, stderr } = execute(folder, [...run, "main.mjs"], { TENON_OFFLINE: "1", ...env });
    assert.equal(stderr, "");
    assert.match(execute(folder, [...run, command, "info", "branches/model.onnx"], env).stdout, /probs/);
    console.log(`ok: ${basename(folder)}, on ${name}`);
    return stdout.trim();
  });
}

export function checkTypes(folder: string): void {
  const options = ["--strict", "--noEmit", "--module", "nodenext", "--target", "es2022"];
  execute(folder, [join(root, "node_modules/.bin/tsc"), ...options, "types.mts"]);
}
