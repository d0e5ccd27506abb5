import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { defineConfig, type Options } from "tsup";

const [MAIN, CLIENT] = [resolve("src/mod.ts"), resolve("src/client.ts")];
/** esbuild keeps those of a class's members, which every import would then read. The type declarations have them all. */
const DOC_COMMENT = /^ *\/\*\*[\s\S]*?\*\/\n/gm;

/**
 * esbuild makes a chunk for each set of entry points that share code, and Node takes most of a millisecond over each.
 * So every entry point but the client, dynamic ones too, imports all of `tenon`, which then needs only a few.
 */
const fewChunks: NonNullable<Options["esbuildPlugins"]>[number] = {
  name: "few-chunks",
  setup(build) {
    const entries = new Set<string>();
    build.onResolve({ filter: /\.ts$/ }, ({ kind, path, resolveDir }) => {
      if (kind === "entry-point" || kind === "dynamic-import") entries.add(resolve(resolveDir, path));
      return undefined;
    });
    build.onLoad({ filter: /\.ts$/ }, ({ path }) => {
      const code = readFileSync(path, "utf8").replace(DOC_COMMENT, "");
      const importsMain = entries.has(path) && path !== MAIN && path !== CLIENT;
      return { loader: "ts", contents: importsMain ? `${code}\nimport ${JSON.stringify(MAIN)};` : code };
    });
  },
};

export default defineConfig({
  entry: {
    mod: "src/mod.ts",
    vision: "src/vision.ts",
    graph: "src/graph.ts",
    onnxruntime: "src/onnxruntime.ts",
    "onnxruntime-register": "src/onnxruntime-register.ts",
    server: "src/server.ts",
    client: "src/client.ts",
    testing: "src/testing.ts",
    cli: "src/cli/main.ts",
  },
  format: "esm",
  // The entry points must share one Tensor and one TenonError.
  splitting: true,
  esbuildPlugins: [fewChunks],
  // Unlike other dependencies, an optional one would be bundled.
  external: ["sharp"],
  target: "node20",
  clean: true,
  silent: true,
  // Deno needs the prefix.
  removeNodeProtocol: false,
});
