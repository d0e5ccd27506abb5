// How `tenon install` gets ONNX Runtime.
import { npmLibrary } from "../../install/npm.ts";
import type { Recipe } from "../../install/recipe.ts";

export const recipes: readonly Recipe[] = [
  npmLibrary("onnxruntime-node", "1.31.1", "MIT", {
    "linux-x64": [
      "bin/napi-v6/linux/x64/libonnxruntime.so.1",
      "f19a4da48c4c65e0cdccff82354482f657fa91a3455b66174195b94ca55b0e6f",
    ],
    "linux-arm64": [
      "bin/napi-v6/linux/arm64/libonnxruntime.so.1",
      "152fb7d2f4f06acc5a38627fbca3e56ba2a9b984cb060d2ac500ac272afbb9ba",
    ],
    "darwin-arm64": [
      "bin/napi-v6/darwin/arm64/libonnxruntime.1.dylib",
      "9a362365243b56da98a2ad65128a32d6f8066d1f39ce697e0fce997adf0586dc",
    ],
    // DirectML's provider loads the second file, and WebGPU's the third.
    "win32-x64": [
      "bin/napi-v6/win32/x64/onnxruntime.dll",
      "beb6e1edba0e74c132453fe4df113da2ea2b99ef8ea7dfc25696a872efd11c45",
      ["bin/napi-v6/win32/x64/DirectML.dll", "d16be72fa002dd610cca93e376f0ef44865dfce43de4b7bf9738af22534f7a9d"],
      ["bin/napi-v6/win32/x64/dxcompiler.dll", "430eed027979399769a325b60319aca4e4afa4daebe475d3c763dcf2a0190a72"],
    ],
  }),
  // The last for Intel's Macs.
  npmLibrary("onnxruntime-node", "1.23.2", "MIT", {
    "darwin-x64": [
      "bin/napi-v6/darwin/x64/libonnxruntime.1.23.2.dylib",
      "0576e3f8dd16833c291fddd037444672ae20cdc6797db00928cc7527541c5a4a",
    ],
  }),
];
