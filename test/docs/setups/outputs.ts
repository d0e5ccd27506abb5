import assert from "node:assert/strict";
import { carFinder, street } from "./vision.ts";

export default {
  blocks: {
    "yolo11n.onnx": {
      files: async () => ({ "yolo11n.onnx": carFinder(), "street.jpg": await street() }),
      check: (_, [[label, score, { x, y, width, height }]]) =>
        assert.deepEqual([label, score, x, y, width, height], ["car", 0.5, 24, 12, 16, 8]),
    },
    // ResNet-18's best score for the photograph, which examples.test.ts checks.
    "softmax(logits)": {
      given: () => ({ logits: Array.from({ length: 1000 }, (_, at) => Math.log(at === 834 ? 0.3435 : 0.6565 / 999)) }),
    },
  },
};
