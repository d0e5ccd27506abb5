import assert from "node:assert/strict";
import { classifier } from "../stand-ins.ts";

export default {
  files: () => ({ "resnet18.onnx": classifier() }),
  check: ({ scores }) => assert.equal(scores.length, 3),
};
