import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { fixture } from "../../support/models.ts";
import { sums } from "../stand-ins.ts";

export default {
  files: () => ({ "sums.onnx": sums() }),
  blocks: {
    "wake-word.tflite": {
      needs: ["tflite"],
      files: () => ({ "wake-word.tflite": readFileSync(fixture("cases/tflite-fused-lstm/model.tflite")) }),
      given: () => ({ recordings: [1, 2].map(() => [new Float32Array(9), new Float32Array(9)]) }),
      check: ({ model }) => assert.equal(model.stateful, true),
    },
  },
};
