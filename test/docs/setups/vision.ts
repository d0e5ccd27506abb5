import assert from "node:assert/strict";
import sharp from "sharp";
import { float, node, writeModel } from "../../support/models.ts";

/** Whatever it sees, it finds a car in the middle. */
function detector() {
  const shape = [1, 6, 8];
  const data = Float32Array.from({ length: 48 }, (_, at) => (at % 8 ? 0 : [320, 320, 160, 80, 0, 0.5][at / 8]));
  return writeModel({
    inputs: { images: float(1, 3, 640, 640) },
    outputs: { output0: float(...shape) },
    nodes: [node("Identity", ["table"], ["output0"])],
    weights: { table: { dtype: "float32", shape, data } },
  });
}

const street = () => sharp({ create: { width: 64, height: 32, channels: 3, background: "gray" } }).jpeg();

export default {
  blocks: {
    "yolov8n.onnx": {
      files: async () => ({
        "yolov8n.onnx": detector(),
        "coco.yaml": "names:\n  0: person\n  1: car\n",
        "street.jpg": await street().toBuffer(),
      }),
      check: (_, [[label, score, { x, y, width, height }]]) =>
        assert.deepEqual([label, score, x, y, width, height], ["car", 0.5, 24, 12, 16, 8]),
    },
    // ResNet-18's best score for the photograph, which examples.test.ts checks.
    "softmax(logits)": {
      given: () => ({ logits: Array.from({ length: 1000 }, (_, at) => Math.log(at === 834 ? 0.3435 : 0.6565 / 999)) }),
    },
  },
};
