// What the parts of the benchmark share: running programs, and printing a measure beside its goal.
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Host, root } from "../scripts/hosts.ts";
import { commandIn } from "../src/base/execute.ts";
import { assetFolder } from "../test/support/assets.ts";
import type { Samples } from "./rounds.ts";

export const scratch: string = mkdtempSync(join(tmpdir(), "tenon-bench-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));

export function output([command, ...args]: string[], cwd = root): string {
  return execFileSync(command, args, { cwd, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });
}

/** Runs one of the `measure` programs, which prints its result as JSON. */
export function measured<T = Samples>(host: Host, program: string, ...args: string[]): T {
  return JSON.parse(output([...host.run, `bench/${program}.ts`, ...args]));
}

/** Returns the library's path. */
export function compileLoop(backend: string): string {
  const library = join(scratch, `${backend}.so`);
  output([...commandIn("CC", "cc"), "-O2", "-shared", "-fPIC", `bench/loops/${backend}.c`, "-o", library, "-ldl"]);
  return library;
}

/** A Python with NumPy and these packages, but not their own dependencies. */
export function pythonWith(name: string, packages: readonly string[]): string {
  const folder = assetFolder(name);
  if (!existsSync(join(folder, "bin/f2py"))) {
    output(["python3", "-m", "venv", folder]);
    output([join(folder, "bin/pip"), "install", "--no-deps", "--only-binary=:all:", ...packages, "numpy==2.4.6"]);
  }
  return join(folder, "bin/python");
}

/** Those that the command line names, or else all. */
export function chosen<T extends string>(all: T[]): T[] {
  const named = all.filter((name) => process.argv.includes(name));
  return named.length > 0 ? named : all;
}

export const ROUNDS_WORD: RegExp = /^rounds=([1-9]\d*)$/;

/** The command line's `rounds=N`, or else the usual number. */
export function roundsOr(usual: number): number {
  return Number(process.argv.map((word) => word.match(ROUNDS_WORD)?.[1]).find(Boolean) ?? usual);
}

export function report(work: string, figure: string, goal?: [text: string, met: boolean]): void {
  console.log(
    `  ${work.padEnd(30)}${figure.padEnd(56)}${goal ? `${goal[1] ? "met   " : "MISSED"} ${goal[0]}` : ""}`.trimEnd(),
  );
}
