import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { commandIn } from "../../src/base/execute.ts";
import { folderWith } from "./process.ts";

/** Returns the path of the library. The compiler's complaints are in the error. */
export function compileLibrary(source, ...flags) {
  const [compiler, ...ownFlags] = commandIn("CC", "cc");
  const library = join(folderWith(), "library.so");
  execFileSync(compiler, [...ownFlags, "-shared", "-fPIC", source, ...flags, "-o", library], { stdio: "pipe" });
  return library;
}

export const compileText = (text, ...flags) =>
  compileLibrary(join(folderWith({ "source.c": text }), "source.c"), ...flags);
