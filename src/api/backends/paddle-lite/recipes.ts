// How `tenon install` gets Paddle Lite.
import { fs, path } from "../../../base/builtins.ts";
import { wheelRecipe } from "../../install/pypi.ts";
import type { Recipe } from "../../install/recipe.ts";
import { wrapExtension, wrappingTools } from "../../install/wrappers.ts";

export const recipes: readonly Recipe[] = [
  wheelRecipe({
    name: "paddlelite",
    version: "2.12",
    licence: "Apache-2.0",
    python: "3.7",
    files: { "linux-x64": ["manylinux1_x86_64", "be0b94790b8f357a32e87c42eade1f41c5e7fdfb21d3280673f35336169e51ad"] },
    keep: [/^paddlelite\/(libs\/.+\.so)$/],
    tools: wrappingTools,
    finish(job, unpacked) {
      // This is the name that it gives itself, and so the one that the wrapper asks for.
      const extension = "liblite_pybind.so";
      fs().renameSync(path().join(unpacked, "paddlelite/lite.so"), path().join(job.folder, extension));
      return wrapExtension(job, extension, "libpaddle_full_api_shared.so");
    },
  }),
];
