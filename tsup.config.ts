import { defineConfig } from "tsup";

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
  // Unlike other dependencies, an optional one would be bundled.
  external: ["sharp"],
  target: "node20",
  clean: true,
  silent: true,
  // Deno needs the prefix.
  removeNodeProtocol: false,
});
