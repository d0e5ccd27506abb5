// The shape of src/, as docs/architecture.md describes it.
import assert from "node:assert/strict";
import BUILT_IN from "../src/api/backends/list.ts";
import { parseModules, readModules } from "./support/modules.ts";
import { test } from "./support/test.ts";

/** Each may import from those before it. */
const LAYERS = ["base", "ffi", "api", "server", "cli"];
/** The same holds for the folders of src/api/, and for their types too. */
const API_FOLDERS = [
  "tensor",
  "labels",
  "model",
  "protocol",
  "install",
  "backends",
  "delegates",
  "interpreter",
  "image",
  "vision",
  "descriptions",
  "manager",
  "factory",
  "graph",
  "text",
  "testing",
  "onnxruntime",
];
const HOST_PROBE =
  /\b(?:Bun|Deno)(?:\??\.\w|" in\b)|typeof (?:Bun|Deno)\b|\.(?:Bun|Deno)\b|\bversions\??\.(?:bun|deno|node)\b|\buserAgent\b/;

const MAY_PROBE = [
  // Deno may not read the file that says which C library it has, and base/ is below ffi/.
  "src/base/places.ts",
  // It names the system on import, when Deno's `process` must not be touched.
  "src/base/system.ts",
  // Bun 1.2 can replace a package only through a plugin of its own.
  "src/api/onnxruntime/substitute.ts",
];
const MAY_BE_UNUSED = [
  // It mirrors the shim's header.
  "src/ffi/abi.ts: COPIED",
];

/** The drop-in is ONNX Runtime's, label_classify is the NNRt delegate's sample, and OpenVINO reads Paddle's files. */
const MADE_FOR = {
  onnx: "src/api/onnxruntime/",
  nnrt: "src/cli/label-classify/",
  paddle: "src/api/backends/openvino/",
};
const BACKENDS = BUILT_IN.map(({ name }) => name);

const project = readModules("src", "test", "scripts", "bench", "examples", "tsup.config.ts");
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

const folderOf = (file) => /^src\/api\/([^/]+)\//.exec(file)?.[1];

const backendOf = (file) => /^src\/api\/backends\/([^/]+)\//.exec(file)?.[1];

/** A folder that is not in the list may be imported by no other. */
function backwardImports(modules) {
  const rankOf = (folder) => (API_FOLDERS.includes(folder) ? API_FOLDERS.indexOf(folder) : Infinity);
  const isBackward = (from, to) => from && to && from !== to && rankOf(to) >= rankOf(from);
  return sourceOf(modules).flatMap(([file, { imports }]) =>
    imports.filter(({ from }) => isBackward(folderOf(file), folderOf(from))).map(({ from }) => `${file} → ${from}`),
  );
}

function mutableExports(modules) {
  return sourceOf(modules).flatMap(([file, { code }]) => (/^export let /m.test(code) ? [file] : []));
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

test("imports run one way: cli, server, api, ffi, base", () => {
  assert.deepEqual(upwardImports(project), []);
});

test("imports run one way between the folders of src/api/", () => {
  assert.deepEqual(backwardImports(project), []);
});

test("no file exports a variable", () => {
  assert.deepEqual(mutableExports(project), []);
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
  assert.deepEqual(outside, ["src/ffi/abi.ts"], "that file has only constants");
  const main = [...loadedBy(project, "src/mod.ts")];
  assert.deepEqual(
    [
      main.includes("src/ffi/shim.ts"),
      main.filter((path) => /hono|interpreter\/http|api\/protocol|src\/server/.test(path)),
    ],
    [true, []],
  );
});

test("each entry point that loads the shim gives tensors their native code, even when it is imported alone", () => {
  const loads = (entry, file) => loadedBy(project, entry).has(file);
  const native = [...project.keys()].filter((file) => isEntry(file) && loads(file, "src/ffi/shim.ts"));
  assert.ok(native.includes("src/onnxruntime-register.ts"));
  assert.deepEqual(
    native.filter((entry) => !loads(entry, "src/api/tensor/with-shim.ts")),
    [],
  );
});

test("tenon loads only each backend's formats, and no Aipp, remote session, installer or cipher", () => {
  const main = [...loadedBy(project, "src/mod.ts")];
  const inBackends = main.filter((path) => backendOf(path));
  assert.deepEqual(inBackends.toSorted(), BACKENDS.map((name) => `src/api/backends/${name}/mod.ts`).sort());
  const onDemand =
    /image\/(?!aipp|target)|remote-session|isolated-session|ffi\/link|api\/install|model\/(container|encrypt\.|metadata\/(?!gather|statement))|js-yaml/;
  assert.deepEqual(
    main.filter((path) => onDemand.test(path)),
    [],
  );
  assert.ok(!loadedBy(project, "src/client.ts").has("src/base/on-demand.ts"), "a browser has no require");
});

test("one list imports the backends' folders, apart from the features that are made for one backend", () => {
  const crossings = sourceOf(project).flatMap(([file, { imports }]) =>
    imports.flatMap(({ from }) => (backendOf(from) && backendOf(from) !== backendOf(file) ? [[file, from]] : [])),
  );
  const isAllowed = ([file, from]) => file === "src/api/backends/list.ts" || file.startsWith(MADE_FOR[backendOf(from)]);
  assert.deepEqual(
    crossings.filter((crossing) => !isAllowed(crossing)),
    [],
  );
  assert.ok(crossings.length >= BACKENDS.length);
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

test("an import against the order of the folders is found, even of a type, and so is an exported variable", () => {
  const faulty = parseModules({
    "src/api/interpreter/native/a.ts": 'import type { B } from "../../image/b.ts";\nimport "../../tensor/c.ts";',
    "src/api/image/b.ts": 'import "../interpreter/native/a.ts";\nexport let b;',
    "src/api/tensor/c.ts": 'await import("../unlisted/d.ts");',
    "src/api/unlisted/d.ts": 'import "../graph/e.ts";',
  });
  assert.deepEqual(backwardImports(faulty), [
    "src/api/interpreter/native/a.ts → src/api/image/b.ts",
    "src/api/tensor/c.ts → src/api/unlisted/d.ts",
  ]);
  assert.deepEqual(mutableExports(faulty), ["src/api/image/b.ts"]);
});
