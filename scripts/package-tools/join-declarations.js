// usage: node join-declarations.js FROM TO NAME…
// Joins the declarations that tsc made into one file for each entry point, and a few that those share.
import { join } from "node:path";
import { rollup } from "rollup";
import { dts } from "rollup-plugin-dts";

/** In a namespace of its own making, the plugin would lose types such as `ort.InferenceSession.SessionOptions`. */
const keepNamespace = {
  name: "keep-namespace",
  transform: (code) => code.replace(/^import \* as ort from .*/m, 'import * as ort from "tenon/onnxruntime";'),
};

const allowNoFastCheck = {
  name: "allow-no-fast-check",
  renderChunk: (code) => code.replace(/^import .* from 'fast-check';/m, "// @ts-ignore: It is optional.\n$&"),
};

const [from, to, ...names] = process.argv.slice(2);
const bundle = await rollup({
  input: Object.fromEntries(names.map((name) => [name, join(from, `${name}.d.ts`)])),
  external: [/^node:/, /^tenon\//, "fast-check"],
  plugins: [keepNamespace, dts(), allowNoFastCheck],
  onwarn(warning) {
    if (warning.code === "UNRESOLVED_IMPORT") throw new Error(warning.message);
  },
});
await bundle.write({
  dir: to,
  chunkFileNames: ({ name }) => `shared/${name.replace(/\.d$/, "")}.d.ts`,
  minifyInternalExports: false,
  banner: "// `npm run format` generates this file from src/.",
});
