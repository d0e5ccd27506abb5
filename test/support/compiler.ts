import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { isWindows } from "../../src/base/system.ts";
import { ownCompiler } from "../../src/ffi/compile.ts";
import { folderWith } from "./process.ts";

/** Returns the path of the library. The compiler's complaints are in the error. */
export function compileLibrary(source, ...flags) {
  const [compiler, ...ownFlags] = ownCompiler("C");
  const library = join(folderWith(), isWindows ? "library.dll" : "library.so");
  execFileSync(compiler, [...ownFlags, "-shared", "-fPIC", source, ...flags, "-o", library], { stdio: "pipe" });
  return library;
}

export const compileText = (text, ...flags) =>
  compileLibrary(join(folderWith({ "source.c": text }), "source.c"), ...flags);
