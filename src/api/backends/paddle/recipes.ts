// How `tenon install` gets Paddle Inference.
import { wheelRecipe } from "../../install/pypi.ts";
import type { Recipe } from "../../install/recipe.ts";
import { wrapExtension, wrappingTools } from "../../install/wrappers.ts";

export const recipes: readonly Recipe[] = [
  wheelRecipe({
    name: "paddlepaddle",
    version: "3.3.1",
    licence: "Apache-2.0",
    python: "3.11",
    files: { "linux-x64": ["manylinux1_x86_64", "bb22396233d807f6957d9c4a6a1edc76693fb589c4ee3d17caf7e39113ca4047"] },
    keep: [/^paddle\/(base\/libpaddle\.so|libs\/lib(?!openvino_intel_cpu).+\.so.*)$/],
    tools: wrappingTools,
    finish: (job) => wrapExtension(job, "base/libpaddle.so", "libpaddle_inference.so"),
  }),
];
