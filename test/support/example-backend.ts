// Builds the manual's example backend, with edits.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { compileLibrary } from "./compiler.ts";
import { folderWith, root } from "./process.ts";

const FILES = { "backend.h": "shim/backend.h", "support.h": "shim/support.h", "math.c": "examples/backend/math.c" };

/** Compiles the example after each edit, which is a file's name, a text in it and what takes its place. */
export function exampleWith(...edits) {
  const texts = Object.fromEntries(
    Object.entries(FILES).map(([name, file]) => [name, readFileSync(join(root, file), "utf8")]),
  );
  for (const [name, text, replacement] of edits) {
    assert.ok(texts[name].includes(text), `${name} has no ${text}`);
    texts[name] = texts[name].replaceAll(text, replacement);
  }
  return compileLibrary(join(folderWith(texts), "math.c"));
}
