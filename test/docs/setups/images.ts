import assert from "node:assert/strict";
import { Aipp, Interpreter } from "../../../src/mod.ts";
import { writeOm } from "../../api/backends/ascend/om-writer.ts";
import { card } from "../../api/backends/ascend/rows.ts";
import { classifier, greyNv12, only, tfliteModel } from "../stand-ins.ts";

const camera = { format: "NV12", width: 1920, height: 1080, csc: { to: "RGB" } };
const shape = [1, 3, 224, 224];

export default {
  given: () => ({ frame: greyNv12(1920, 1080), aipp: new Aipp({ ...camera, resize: { width: 8, height: 8 } }) }),
  blocks: {
    "detector.tflite": { needs: ["tflite"], files: () => ({ "detector.tflite": tfliteModel() }) },
    faces: {
      given: async () => ({
        model: await Interpreter.open(classifier(["n", 3, 8, 8], "embedding")),
        detections: [10, 501].map((x) => ({ x, y: 21, width: 99, height: 120, score: 0.9, classIndex: 0 })),
      }),
      check: ({ embedding }) => assert.deepEqual(embedding.shape, [2, 3]),
    },
    landmarks: {
      given: async () => ({
        model: await Interpreter.open(classifier([1, 3, 192, 192], "landmarks")),
        detections: [{ x: 99.5, y: -4, width: 80, height: 90, angle: 0.5, score: 0.9, classIndex: 0 }],
      }),
      check: (_, [[point]]) => assert.ok(Number.isFinite(point.x) && Number.isFinite(point.y)),
    },
    "resnet.om": {
      env: () => only(card()),
      files: () => ({ "resnet.om": writeOm(classifier(shape), [{ shape, maxSrcImageSize: 256 * 256 * 1.5 }]) }),
      given: () => ({ frame: greyNv12(256, 256) }),
    },
  },
};
