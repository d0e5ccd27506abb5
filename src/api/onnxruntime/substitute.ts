// Makes the CommonJS loader give our exports for onnxruntime-node, whoever asks and wherever that is installed, if at all.
import { modules } from "../../base/builtins.ts";
import { warnOnce } from "./complaints.ts";

const NAME = "onnxruntime-node";
const REGISTER = "tenon/onnxruntime/register";
const ITS_ENTRY = /[\\/]onnxruntime-node[\\/]dist[\\/]index\.js$/;
/** No such file is ever read. */
const STAND_IN = `/tenon/${NAME}.cjs`;

/** The part of the loader that all three hosts let a program replace. */
interface Loader {
  _resolveFilename(request: string, ...rest: unknown[]): string;
}

interface WithPlugins {
  Bun: {
    plugin(plugin: { name: string; setup(build: { module(name: string, load: () => object): void }): void }): void;
  };
}

/** An `import` finds the file for itself, and only then looks in the loader's cache. */
function filesThatImportsFind(require: NodeJS.Require): string[] {
  const seen = Object.keys(require.cache).filter((file) => ITS_ENTRY.test(file));
  try {
    return [...new Set([...seen, require.resolve(NAME)])];
  } catch {
    return seen;
  }
}

function tooLate(): string {
  const advice =
    "Bun" in globalThis
      ? `Bun loads an imported CommonJS package before any ES module, so start with \`bun --preload ${REGISTER}\``
      : "Make it the program's first import";
  return `${NAME} was loaded before ${REGISTER}, so whatever has it already does not use Tenon. ${advice}`;
}

export function substitute(exports: object): void {
  const { createRequire, Module } = modules();
  const require = createRequire(import.meta.url);
  if (require.cache[STAND_IN]) return;
  for (const file of [...filesThatImportsFind(require), STAND_IN]) {
    const module = (require.cache[file] ??= new Module(file));
    if (module.loaded) warnOnce(tooLate());
    Object.assign(module, { filename: file, loaded: true, exports });
  }
  const loader = Module as unknown as Loader;
  const resolve = loader._resolveFilename;
  let isToldWhoAsks = false;
  loader._resolveFilename = function (request, ...rest) {
    isToldWhoAsks ||= Boolean(rest[0]);
    return request === NAME || ITS_ENTRY.test(request) ? STAND_IN : resolve.call(this, request, ...rest);
  };
  require(NAME);
  if (isToldWhoAsks || !("Bun" in globalThis)) return;
  // Bun 1.2 does not tell a replacement which ES module asks, so every relative `require` in one would fail.
  loader._resolveFilename = resolve;
  const module = { loader: "object", exports: { ...exports, default: exports, __esModule: true } };
  (globalThis as unknown as WithPlugins).Bun.plugin({ name: NAME, setup: (build) => build.module(NAME, () => module) });
}
