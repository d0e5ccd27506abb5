import assert from "node:assert/strict";
import { classifier } from "../stand-ins.ts";

export default {
  files: () => ({ "resnet18.onnx": classifier() }),
  blocks: { "resnet18.onnx": { check: ({ probs }) => assert.deepEqual(probs.shape, [1, 3]) } },
};
