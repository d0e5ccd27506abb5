import assert from "node:assert/strict";
import { carFinder, street } from "./vision.ts";

export default {
  blocks: {
    "yolo11n.onnx": {
      files: async () => ({ "yolo11n.onnx": carFinder(), "street.jpg": await street() }),
      check: (_, [[label, score, { x, y, width, height }]]) =>
        assert.deepEqual([label, score, x, y, width, height], ["car", 0.5, 24, 12, 16, 8]),
    },
  },
};
