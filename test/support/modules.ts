// What each module imports and exports. Patterns are enough to tell, because the formatter gives the source one form.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { root } from "./process.ts";

const STATIC = /^(?:import|export) (type )?(?:([^;="]*?) from )?"(.*)";/gm;
const DYNAMIC = /(typeof )?\b(?:import|require(?=\("\.))\("([^"]*)"\)/g;
const DECLARED = /^export (?:async |abstract |declare )*(const|let|class|function\*?|type|interface) ([\w$]+)/gm;
const LISTED = /^export (?:type )?\{([^}]*)\}/gm;
const COMMENT = /(?<=^|\s)(?:\/\*[\s\S]*?\*\/|\/\/.*)/g;

/** Each is its name in the module that it comes from, and then any name that `as` gives it. */
const namesIn = (list) =>
  (list.match(/[^,\s][^,]*/g) ?? []).map((entry) =>
    entry
      .trim()
      .replace(/^type /, "")
      .split(" as "),
  );

/** `names` is undefined where the whole module is taken as one object. */
function importsIn(code, file) {
  const resolve = (name) => (name.startsWith(".") ? join(dirname(file), name) : name);
  return [
    ...Array.from(code.matchAll(STATIC), ([, isType, clause = "", name]) => ({
      from: resolve(name),
      kind: isType ? "type" : "static",
      names: clause.includes("*") ? undefined : namesIn(/\{(.*)\}/s.exec(clause)?.[1] ?? "").map(([own]) => own),
    })),
    ...Array.from(code.matchAll(DYNAMIC), ([, isType, name]) => ({
      from: resolve(name),
      kind: isType ? "type" : "dynamic",
    })),
  ];
}

function exportsIn(code) {
  return [
    ...Array.from(code.matchAll(DECLARED), ([, word, name]) => ({ name, isType: /type|interface/.test(word) })),
    ...[...code.matchAll(LISTED)].flatMap(([, list]) => namesIn(list).map((names) => ({ name: names.at(-1) }))),
  ];
}

/** From each file's text by its path, to its `code` with no comments, its `imports` and its `exports`. */
export function parseModules(texts) {
  return new Map(
    Object.entries(texts).map(([file, text]) => {
      const code = text.replace(COMMENT, "");
      return [file, { code, imports: importsIn(code, file), exports: exportsIn(code) }];
    }),
  );
}

function scriptsIn(folder) {
  return readdirSync(join(root, folder), { withFileTypes: true }).flatMap((entry) => {
    const path = `${folder}/${entry.name}`;
    if (entry.isDirectory()) return entry.name === "node_modules" ? [] : scriptsIn(path);
    return /\.[jt]s$/.test(path) ? [path] : [];
  });
}

/** Each path is a folder's or a file's, from the project's root. */
export function readModules(...paths) {
  const files = paths.flatMap((path) => (path.endsWith(".ts") ? path : scriptsIn(path)));
  return parseModules(Object.fromEntries(files.map((file) => [file, readFileSync(join(root, file), "utf8")])));
}
