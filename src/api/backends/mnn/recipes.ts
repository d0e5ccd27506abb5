// How `tenon install` gets MNN.
import { processorOf } from "../../install/build-tools.ts";
import { wheelRecipe } from "../../install/pypi.ts";
import type { Recipe } from "../../install/recipe.ts";
import { wrapExtension, wrappingTools } from "../../install/wrappers.ts";

export const recipes: readonly Recipe[] = [
  wheelRecipe({
    name: "mnn",
    version: "3.6.1",
    licence: "BSD-3-Clause",
    python: "3.11",
    files: {
      "linux-x64": ["manylinux2014_x86_64", "abebaaa0c7b0af6dfd6e9f4bda46bb6a30bb95d2b88a5b441a65d1cd322311d0"],
      "linux-arm64": ["manylinux2014_aarch64", "7f8fbf264047e81bf66f0b04ef95a8c83b8d5ca0a3670afcf3c0c3b6861de4a5"],
    },
    keep: [/^(_mnncengine\..*\.so|mnn\.libs\/.+)$/],
    tools: wrappingTools,
    finish: (job) =>
      wrapExtension(job, `_mnncengine.cpython-311-${processorOf(job.platform)}-linux-gnu.so`, "libMNN.so"),
  }),
];
