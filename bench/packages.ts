// Where a measuring program finds Tenon and its peer. Importing this loads neither.
import { createRequire } from "node:module";

interface Entries {
  mod: typeof import("../src/mod.ts");
  graph: typeof import("../src/graph.ts");
  vision: typeof import("../src/vision.ts");
  text: typeof import("../src/text.ts");
  onnxruntime: typeof import("../src/onnxruntime.ts");
  "onnxruntime-register": unknown;
}

/** Both onnxruntime-node and the drop-in have this interface. */
export type Runtime = Entries["onnxruntime"];

const require = createRequire(import.meta.url);

/** Imports one of Tenon's entry points, as a checkout resolves it on this host. */
export function importTenon<Name extends keyof Entries>(name: Name): Promise<Entries[Name]> {
  return import("Bun" in globalThis ? `../src/${name}.ts` : `../dist/${name}.js`);
}

export const requirePeer = (): Runtime => require("onnxruntime-node");

/** The folder of onnxruntime-node's own library, which Tenon is given too. */
export const peerLibrary = (): string =>
  require
    .resolve("onnxruntime-node/package.json")
    .replace(/package.json$/, `bin/napi-v6/${process.platform}/${process.arch}`);
