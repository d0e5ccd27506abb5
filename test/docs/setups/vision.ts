import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Classifier, Detector, readImage } from "../../../src/vision.ts";
import { yoloTable } from "../../support/detector-outputs.ts";
import { float } from "../../support/models.ts";
import { constantOutputs, meanColour, sceneOf, ultralyticsKeys } from "../../support/picture-models.ts";

const CAR = { x: 240, y: 280, width: 160, height: 80, score: 0.5, classIndex: 1 };

/** Whatever it sees, it finds a car in the middle. */
function carFinder(task = "detect", extras = {}, keys = {}) {
  const size = { width: 64, height: 64 };
  const output0 = yoloTable({ version: 8, size, classCount: 2, objects: [{ ...CAR, ...extras }] });
  return constantOutputs(
    float(1, 3, 640, 640),
    { output0 },
    ultralyticsKeys(task, ["person", "car"], [640, 640], keys),
  );
}

const street = () => sceneOf(64, 32, ["#f00", 24, 12, 16, 8]);
const birds = () =>
  meanColour(float(1, 3, 4, 4), [2, 3], ultralyticsKeys("classify", ["macaw", "finch", "jay"], [4, 4]));
const opened = async () => ({ detector: await Detector.open(carFinder()), classifier: await Classifier.open(birds()) });

export default {
  blocks: {
    "parrot.jpg": {
      files: async () => ({
        "birds.onnx": birds(),
        "yolo11n.onnx": carFinder(),
        "parrot.jpg": await street(),
        "street.jpg": await street(),
      }),
      check(_, [[classes], car]) {
        assert.equal(classes[0].label, "macaw");
        assert.deepEqual(car, ["car", 0.5, 24, 12, 16, 8]);
      },
    },
    "resnet18.onnx": {
      files: () => ({
        "resnet18.onnx": meanColour(float(1, 3, 4, 4), [2, 3]),
        "config.json": '{"id2label":{"0":"a"}}',
      }),
    },
    "data: frame": {
      given: async () => ({ ...(await opened()), frame: new Uint8Array(1920 * 1080 * 1.5) }),
      check: ({ found }) => assert.deepEqual([found[0].x, found[0].width], [720, 480]),
    },
    decodeDetections: {
      files: async () => ({ "yolo11n.onnx": carFinder(), "street.jpg": await street() }),
      check: (_, [[label, score, { x, y, width, height }]]) =>
        assert.deepEqual([label, score, x, y, width, height], ["car", 0.5, 24, 12, 16, 8]),
    },
    "garden.jpg": {
      files: async () => ({ "garden.jpg": await sceneOf(64, 32, ["#f00", 0, 0, 64, 32], ["#00f", 24, 12, 16, 8]) }),
      given: opened,
      check: (_, [[[best]]]) => assert.equal(best.label, "jay"),
    },
    "poses.png": {
      files: async () => ({
        "yolo11n-pose.onnx": carFinder("pose", { keypoints: [{ x: 300, y: 300 }] }, { kpt_shape: "[1, 2]" }),
        "street.jpg": await street(),
      }),
      check: async () => assert.equal((await readImage(readFileSync("poses.png"))).width, 64),
    },
  },
};
