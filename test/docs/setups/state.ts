import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { fixture, float, node, writeModel } from "../../support/models.ts";

const sums = () =>
  writeModel({
    inputs: { before: float(2), x: float(2) },
    outputs: { after: float(2), y: float(2) },
    nodes: [node("Add", ["before", "x"], ["after"]), node("Identity", ["after"], ["y"])],
  });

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
