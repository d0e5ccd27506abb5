// How `tenon install` gets LiteRT.
import { type Wheel, wheelRecipe } from "../../install/pypi.ts";
import type { Recipe } from "../../install/recipe.ts";

function liteRt(version: string, files: Wheel["files"]): Recipe {
  const keep = [/^ai_edge_litert\/(libLiteRt\w*\.(so|dylib|dll))$/];
  return wheelRecipe({ name: "ai-edge-litert", version, licence: "Apache-2.0", python: "3.11", files, keep });
}

// The last wheel for Intel Macs, 1.0.1, has no library for C.
export const recipes: readonly Recipe[] = [
  liteRt("2.4.1", {
    "linux-x64": ["manylinux_2_27_x86_64", "959d893e031072c6eb24bbab139c894ab942bb6c98e689232eaf580dbab868d0"],
    "linux-arm64": ["manylinux_2_27_aarch64", "7f6ee881bf23762b383303c43c87e3beafa3614be827a637b1c8e1b43c06974a"],
    "darwin-arm64": ["macosx_12_0_arm64", "a4616b2e04c737ee7e090a829bb5e4ab6b6f4f1a420bca2072ab5727f6f355da"],
    "win32-x64": ["win_amd64", "c1cdc43fed13c15c7a38651771076ed1310446049e926f76c483685339645192"],
  }),
  liteRt("2.3.0", {
    "linux-x64": ["manylinux_2_27_x86_64", "1f15078a6725d2357d9de9221664c29afa0545d807559c5f7199ce5e40b96b23"],
  }),
  liteRt("2.2.0", {
    "linux-x64": ["manylinux_2_27_x86_64", "0171f556fffa335281acd7d468de999fd4de32f6bf1a5f14e680676591cef764"],
  }),
];
