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
  }),
];
