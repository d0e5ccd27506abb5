// How `tenon install` gets OpenVINO.
import { wheelRecipe } from "../../install/pypi.ts";
import type { Recipe } from "../../install/recipe.ts";

const WHEEL = {
  name: "openvino",
  licence: "Apache-2.0",
  python: "3.11",
  keep: [/^openvino\/libs\/((?!(?:lib)?openvino_(?:pytorch|jax|gguf|tensorflow)_frontend)[^/]+(?<!\.lib))$/],
};

export const recipes: readonly Recipe[] = [
  wheelRecipe({
    ...WHEEL,
    version: "2026.5.1",
    files: {
      "linux-x64": ["manylinux_2_28_x86_64", "edbdf0c106b3bd6c303efb890994cb3c9e5d603c0b694aa4b5e18f7205ac99e6"],
      "linux-arm64": ["manylinux_2_35_aarch64", "089ae7a6e2a0b934056e2ac89f447b667e07a328e9ba72a7671425794bbc9b4e"],
      "darwin-arm64": ["macosx_11_0_arm64", "13cb7eac01e97aae446c1312346d1ed06e420bf35a0cb04d0bcfac084aa72515"],
      "win32-x64": ["win_amd64", "f5a3de8eca410d150e807a40118e67331b0053e133a375dfce87dc8b7aa914fb"],
    },
  }),
  // The last for Intel's Macs.
  wheelRecipe({
    ...WHEEL,
    version: "2025.4.1",
    files: {
      "darwin-x64": ["macosx_10_15_x86_64", "ee8ce8ebf22d407ce3b50f7926ee9b2fb9b17d131bae4bee68eba3bb5bbee203"],
    },
  }),
];
