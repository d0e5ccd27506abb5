import { defineConfig } from "tsup";

export default defineConfig({
  entry: { mod: "src/mod.ts", cli: "src/cli/main.ts" },
  format: "esm",
  target: "node20",
  clean: true,
  silent: true,
  // Deno needs the prefix.
  removeNodeProtocol: false,
});
