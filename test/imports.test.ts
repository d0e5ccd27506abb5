// The shape of src/, as docs/architecture.md describes it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { parseModules, readModules } from "./support/modules.ts";

/** Each may import from those before it. */
const LAYERS = ["base", "ffi", "api", "service", "cli"];
const HOST_PROBE =
  /\b(?:Bun|Deno)(?:\??\.\w|" in\b)|typeof (?:Bun|Deno)\b|\.(?:Bun|Deno)\b|\bversions\??\.(?:bun|deno|node)\b|\buserAgent\b/;

/** Deno may not read the file that says which C library it has, and base/ is below ffi/. */
const MAY_PROBE = ["src/base/places.ts"];
const MAY_BE_UNUSED = [
  // It mirrors the shim's header.
  "src/ffi/abi.ts: COPIED",
];

const project = readModules("src", "test", "scripts", "bench", "examples");
const isEntry = (file) => /^src\/(?:[^/]+|cli\/main\.ts)$/.test(file);
const without = (found, allowed) => found.filter((each) => !allowed.includes(each));
const sourceOf = (modules) => [...modules].filter(([file]) => file.startsWith("src/"));

/** The public entries, in src/ itself, are above every layer. */
function layerOf(file) {
  const layer = LAYERS.indexOf(file.split("/")[1]);
  return layer < 0 ? LAYERS.length : layer;
}

function upwardImports(modules) {
  return sourceOf(modules).flatMap(([file, { imports }]) =>
    imports
      .filter(({ from }) => (from.startsWith("src/") ? layerOf(from) > layerOf(file) : modules.has(from)))
      .map(({ from }) => `${file} → ${from}`),
  );
}

/** What a file loads, directly or not, before it starts to run. */
function loadedBy(modules, file, found = new Set()) {
  for (const { from, kind } of modules.get(file)?.imports ?? [])
    if (kind === "static" && !found.has(from)) loadedBy(modules, from, found.add(from));
  return found;
}

function filesInCycles(modules) {
  return sourceOf(modules).flatMap(([file]) => (loadedBy(modules, file).has(file) ? [file] : []));
}

function hostProbes(modules) {
  return sourceOf(modules).flatMap(([file, { code }]) =>
    !file.startsWith("src/ffi/") && HOST_PROBE.test(code) ? [file] : [],
  );
}

const countOf = (name, code) => code.split(new RegExp(`\\b${name}\\b`)).length - 1;

/** A type also counts as used where its own file names it, as a function's signature does. */
function unusedExports(modules) {
  const importsOf = Map.groupBy(
    [...modules].flatMap(([by, { imports }]) => imports.map((each) => ({ ...each, by }))),
    ({ from }) => from,
  );
  return [...modules].flatMap(([file, { code, exports }]) => {
    if (isEntry(file) || file.startsWith("test/")) return [];
    const imports = importsOf.get(file);
    // Outside src/, a file that exports nothing is a program.
    if (!imports) return file.startsWith("src/") || exports.length > 0 ? [file] : [];
    const isUsed = ({ name, isType }) =>
      imports.some(({ names, by }) => names?.includes(name) ?? (isEntry(by) || countOf(name, modules.get(by).code))) ||
      (isType && countOf(name, code) > 1);
    return exports.filter((each) => !isUsed(each)).map(({ name }) => `${file}: ${name}`);
  });
}

test("imports run one way: cli, service, api, ffi, base", () => {
  assert.deepEqual(upwardImports(project), []);
});

test("no file loads itself through others", () => {
  assert.deepEqual(filesInCycles(project), []);
});

test("only src/ffi/ finds out which host it is on", () => {
  assert.deepEqual(without(hostProbes(project), MAY_PROBE), []);
});

test("every file and every export is used, or is public", () => {
  assert.deepEqual(without(unusedExports(project), MAY_BE_UNUSED), []);
});

test("tenon/client imports no FFI and no package, and tenon neither the client nor the server", () => {
  const outside = [...loadedBy(project, "src/client.ts")].filter((path) => !/^src\/(api|base)\//.test(path));
  assert.deepEqual(outside.sort(), ["src/ffi/abi.ts", "src/ffi/adapter.ts"], "these two are only constants");
  const main = [...loadedBy(project, "src/mod.ts")];
  assert.deepEqual(
    [main.includes("src/ffi/shim.ts"), main.filter((path) => /hono|api\/(client|protocol)|service\/http/.test(path))],
    [true, []],
  );
});

test("each of those faults is found, and what only looks like one is not", () => {
  const faulty = parseModules({
    "src/mod.ts": 'export { type Kind, a as first } from "./api/a.ts";\nexport const open = 1;',
    "src/api/a.ts": `import {\n  type B,\n} from "./b.ts";\nexport const a = await import("../cli/c.ts");\nexport type Kind = B;`,
    "src/api/b.ts": `import "./a.ts";\nexport type B = Inner;\nexport type Inner = 1;\nexport type Lost = 2; // Lost`,
    "src/cli/c.ts": 'import type { D } from "../base/d.ts";\nimport "../../scripts/e.ts";\n// Deno.env',
    "src/base/d.ts": 'import type * as C from "../cli/c.ts";\nexport function* spare() {}\nprocess.versions.bun;',
    "src/ffi/f.ts": '"Deno" in globalThis;',
    "scripts/e.ts": "",
  });
  assert.deepEqual(upwardImports(faulty), [
    "src/api/a.ts → src/cli/c.ts",
    "src/cli/c.ts → scripts/e.ts",
    "src/base/d.ts → src/cli/c.ts",
  ]);
  assert.deepEqual(filesInCycles(faulty), ["src/api/a.ts", "src/api/b.ts"]);
  assert.deepEqual(hostProbes(faulty), ["src/base/d.ts"]);
  assert.deepEqual(unusedExports(faulty), ["src/api/b.ts: Lost", "src/base/d.ts: spare", "src/ffi/f.ts"]);
});
