// Builds and registers double.c, a TEST DOUBLE of a backend.
import { join } from "node:path";
import { addBackend } from "../../src/api/backends/registry.ts";
import { compileLibrary } from "./compiler.ts";

const module = compileLibrary(join(import.meta.dirname, "double.c"));

addBackend({
  name: "double",
  title: "The test double",
  module,
  formats: [{ id: "double", title: "a test double" }],
  checkOptions: () => undefined,
  plan: ({ accelerator, devices: [device] }) => ({
    inMemory: [true],
    attempts: [
      ...(accelerator ? [{ device: { ...device, name: "broken" }, options: [["refuse", "no driver"]] }] : []),
      { device, options: [] },
    ],
  }),
});

/** What a double that misbehaves does with these values. A larger one is milliseconds that it cannot be stopped for. */
export const [ABORT, SEGFAULT, EXIT] = [1, 2, 3];

/** The arguments of Interpreter.open or build. */
export function double({ failedDestroys = 0, refuses = false, misbehaves = false, isFragile = false, graph } = {}) {
  return [
    new TextEncoder().encode(
      `DOUBLE${failedDestroys}${refuses ? "!" : ""}${misbehaves ? "?" : ""}${isFragile ? "~" : ""}`,
    ),
    { backend: "double", libraryPath: module, graph },
  ];
}
