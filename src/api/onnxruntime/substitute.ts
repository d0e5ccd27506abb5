// Makes `require` give our exports for onnxruntime-node, whoever asks and wherever that is installed, if at all.
import { modules } from "../../base/builtins.ts";
import { warnOnce } from "./complaints.ts";

const NAME = "onnxruntime-node";
const ITS_ENTRY = /[\\/]onnxruntime-node[\\/]dist[\\/]index\.js$/;

/** The part of the CommonJS loader that all three hosts let a program replace. */
interface Loader {
  _resolveFilename(request: string, ...rest: unknown[]): string;
}

export function substitute(exports: object): void {
  const { createRequire, Module } = modules();
  const { cache } = createRequire(import.meta.url);
  for (const file of Object.keys(cache).filter((name) => ITS_ENTRY.test(name))) {
    if (cache[file]?.loaded)
      warnOnce(`${NAME} was loaded before tenon/onnxruntime/register, which should be the first import`);
  }
  const id = `/tenon/${NAME}.cjs`;
  cache[id] = Object.assign(new Module(id), { filename: id, loaded: true, exports });
  const loader = Module as unknown as Loader;
  const resolve = loader._resolveFilename;
  loader._resolveFilename = function (request, ...rest) {
    return request === NAME ? id : resolve.call(this, request, ...rest);
  };
}
