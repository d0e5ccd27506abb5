// How `tenon install` gets OpenVINO.
import { wheelRecipe } from "../../install/pypi.ts";
import type { Recipe } from "../../install/recipe.ts";

export const recipes: readonly Recipe[] = [
  wheelRecipe({
    name: "openvino",
    version: "2026.5.1",
    licence: "Apache-2.0",
    python: "3.11",
    files: {
      "linux-x64": ["manylinux_2_28_x86_64", "edbdf0c106b3bd6c303efb890994cb3c9e5d603c0b694aa4b5e18f7205ac99e6"],
      "linux-arm64": ["manylinux_2_35_aarch64", "089ae7a6e2a0b934056e2ac89f447b667e07a328e9ba72a7671425794bbc9b4e"],
      "darwin-arm64": ["macosx_11_0_arm64", "13cb7eac01e97aae446c1312346d1ed06e420bf35a0cb04d0bcfac084aa72515"],
    },
    keep: [/^openvino\/libs\/((?!libopenvino_(pytorch|jax|gguf|tensorflow)_frontend)[^/]+)$/],
  }),
];
