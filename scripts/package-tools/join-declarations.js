// usage: node join-declarations.js FROM TO NAME…
// Joins the declarations that tsc made into one file for each entry point, and a few that those share.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { rollup } from "rollup";
import { dts } from "rollup-plugin-dts";

// TypeScript's default libraries lack the types of `using`.
const banner = '// `npm run format` generates this file from src/.\n/// <reference lib="esnext.disposable" />';

const allowNoFastCheck = {
  name: "allow-no-fast-check",
  renderChunk: (code) => code.replace(/^import .* from 'fast-check';/m, "// @ts-ignore: It is optional.\n$&"),
};

const [from, to, ...names] = process.argv.slice(2);
// In a namespace of its own making, the plugin would lose types such as `ort.InferenceSession.SessionOptions`.
// So it joins the module that the drop-in exports as a namespace, and the drop-in's own file stays as it is.
const { onnxruntime, ...input } = Object.fromEntries(names.map((name) => [name, join(from, `${name}.d.ts`)]));
const bundle = await rollup({
  input: { ...input, "shared/ort": join(from, "api/onnxruntime/mod.d.ts") },
  external: [/^node:/, "fast-check"],
  plugins: [dts(), allowNoFastCheck],
  onwarn(warning) {
    if (warning.code === "UNRESOLVED_IMPORT") throw new Error(warning.message);
  },
});
await bundle.write({
  dir: to,
  chunkFileNames: ({ name }) => `shared/${name.replace(/\.d$/, "")}.d.ts`,
  minifyInternalExports: false,
  banner,
});
const dropIn = readFileSync(onnxruntime, "utf8").replaceAll("./api/onnxruntime/mod.ts", "./shared/ort.js");
writeFileSync(join(to, "onnxruntime.d.ts"), `${banner}\n${dropIn}`);
