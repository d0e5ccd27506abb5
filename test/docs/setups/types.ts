import assert from "node:assert/strict";
import { classifier } from "../stand-ins.ts";

export default {
  files: () => ({ "model.onnx": classifier() }),
  blocks: {
    "{ signature }": { check: ({ scores }) => assert.equal(scores.length, 3) },
    "const stated": { check: (_, printed) => assert.deepEqual(printed, [[0], [0]]) },
  },
};
