// Builds and registers double.c, a TEST DOUBLE of a backend.
import { join } from "node:path";
import { registerBackend } from "../../src/api/backends/registry.ts";
import { compileLibrary } from "./compiler.ts";

const module = compileLibrary(join(import.meta.dirname, "double.c"));

registerBackend({
  name: "double",
  title: "The test double",
  module,
  libraryPattern: /^$/,
  systemNames: [],
  installedFolders: () => [],
  checkOptions: () => undefined,
  plan: ({ accelerator, devices: [device] }) => [
    ...(accelerator ? [{ device: { ...device, name: "broken" }, options: [["refuse", "no driver"]] }] : []),
    { device, options: [] },
  ],
});

/** The arguments of Interpreter.open or build. */
export function double({ failedDestroys = 0, refuses = false, graph } = {}) {
  return [
    new TextEncoder().encode(`DOUBLE${failedDestroys}${refuses ? "!" : ""}`),
    { backend: "double", libraryPath: module, graph },
  ];
}
