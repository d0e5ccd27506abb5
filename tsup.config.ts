import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import type { Plugin } from "esbuild";
import { defineConfig, type Options } from "tsup";
import { buildParts, findLayout, importingParts, readModule, restoreRequire } from "./scripts/parts.ts";

const [MAIN, CLIENT] = [resolve("src/mod.ts"), resolve("src/client.ts")];
const entry = {
  mod: "src/mod.ts",
  vision: "src/vision.ts",
  text: "src/text.ts",
  graph: "src/graph.ts",
  onnxruntime: "src/onnxruntime.ts",
  "onnxruntime-register": "src/onnxruntime-register.ts",
  server: "src/server.ts",
  client: "src/client.ts",
  testing: "src/testing.ts",
  cli: "src/cli/main.ts",
};

/**
 * esbuild makes a chunk for each set of entry points that share code, and Node takes most of a millisecond over each.
 * So every entry point but the client, dynamic ones too, imports all of `tenon`, which then needs only a few.
 */
const fewChunks: Plugin = {
  name: "few-chunks",
  setup(build) {
    const entries = new Set<string>();
    build.onResolve({ filter: /\.ts$/ }, ({ kind, path, resolveDir }) => {
      if (kind === "entry-point" || kind === "dynamic-import") entries.add(resolve(resolveDir, path));
      return undefined;
    });
    build.onLoad({ filter: /\.ts$/ }, ({ path }) => {
      const importsMain = entries.has(path) && path !== CLIENT;
      const ending = path === MAIN ? 'import "lender";' : importsMain ? `import ${JSON.stringify(MAIN)};` : "";
      return { loader: "ts", contents: `${readModule(path)}\n${ending}` };
    });
  },
};

export default defineConfig(async (): Promise<Options> => {
  const layout = await findLayout(Object.values(entry));
  return {
    entry,
    format: "esm",
    // The entry points must share one Tensor and one TenonError.
    splitting: true,
    esbuildPlugins: [importingParts(layout), fewChunks],
    plugins: [{ name: "restore-require", renderChunk: (code) => ({ code: restoreRequire(code) }) }],
    async onSuccess() {
      for (const [path, code] of await buildParts(layout)) writeFileSync(path, code);
    },
    // Unlike other dependencies, an optional one would be bundled.
    external: ["sharp"],
    target: "node20",
    clean: true,
    silent: true,
    // Deno needs the prefix.
    removeNodeProtocol: false,
  };
});
