// A detector's outputs, with damage to their values and to the options that say how to read them.
import assert from "node:assert/strict";
import { TenonError, Tensor } from "../../../src/mod.ts";
import { decodeDetections } from "../../../src/vision.ts";
import { endToEndRows, tableOf, yoloTable } from "../../support/detector-outputs.ts";

const size = { width: 32, height: 32 };
const OBJECTS = [
  { x: 2, y: 3, width: 10, height: 12, score: 0.9, classIndex: 1 },
  { x: 18, y: 16, width: 9, height: 8, score: 0.6, classIndex: 0 },
];
const KEYPOINTS = [{ x: 4, y: 5, score: 0.5 }];

const objectsWith = (more) => OBJECTS.map((object) => ({ ...object, ...more }));
const yolo = (version, more) => yoloTable({ version, size, classCount: 2, objects: objectsWith(more) });
const filled = (...shape) =>
  Tensor.from(
    Float32Array.from({ length: shape.reduce((a, b) => a * b) }, (_, at) => 3 * Math.sin(at * at)),
    shape,
  );

const SAMPLES = [
  [{ classCount: 2 }, yolo(8)],
  [{ classCount: 2, iouThreshold: 0.5 }, yolo(5)],
  [{ keypoints: { count: 1, values: 3 }, layout: "yolov8" }, yolo(8, { keypoints: KEYPOINTS })],
  [{ oriented: true, layout: "yolov8" }, yolo(8, { angle: 0.5 })],
  [{ layout: "yolov8" }, yolo(8, { weights: [1, -1] }), filled(1, 2, 8, 8)],
  [{ layout: "end-to-end" }, endToEndRows(OBJECTS, { count: 4 })],
  [{ layout: "rt-detr" }, tableOf([[0.5, 0.5, 0.2, 0.2, 0.1, 0.8, 0.3]])],
  [{ layout: "detection-output" }, Tensor.from([0, 1, 0.9, 0.1, 0.1, 0.5, 0.5, -1, 0, 0, 0, 0, 0, 0], [1, 1, 2, 7])],
  [
    { layout: "ssd" },
    Tensor.from([0.1, 0.1, 0.5, 0.5, 0.5, 0.5, 0.9, 0.9], [1, 2, 4]),
    Tensor.from([2, 0], [1, 2]),
    Tensor.from([0.9, 0.6], [1, 2]),
    Tensor.from([2], [1]),
  ],
  [{ classCount: 2 }, ...[4, 2, 1].map((cells) => filled(1, 21, cells, cells))],
];

/** It has what is odd for a float, which the mutations of integers seldom make. */
const ODD_VALUES = ["NaN", "Infinity", "-Infinity", "3e38", "-3e38", "-1", "0", "0.5", "1", "2", "1e-40"];

function optionsIn(text) {
  try {
    return JSON.parse(text);
  } catch {
    throw new TenonError("INVALID_ARGUMENT", "The options are not JSON");
  }
}

/** An input's first part is the options, and each other has the values of one output. */
export const detectorOutputs = () => ({
  samples: SAMPLES.map(([options, ...tensors]) => ({
    parts: [
      JSON.stringify({ ...options, inputSize: size, minScore: 0.3, maxDetections: 20 }),
      ...tensors.map(({ data }) => Array.from(data, (value) => Number(value.toFixed(3))).join(" ")),
    ],
    shapes: tensors.map(({ shape }) => shape),
  })),
  forms: ["text", "text", "json"],
  tokens: [...ODD_VALUES, "logits", "oriented", "normalizedTo", "yolov5", "yolov8", "end-to-end"],
  codes: ["INVALID_ARGUMENT", "BACKEND_FAILED", "LIMIT_EXCEEDED"],
  runs: 800,
  join: (parts) => Buffer.from(parts.join("\x1e")),
  read(input, { shapes }) {
    const [first, ...others] = input.toString().split("\x1e");
    const outputs = shapes.map((shape, at) => {
      const tensor = Tensor.alloc("float32", shape);
      tensor.data.set((others[at] ?? "").split(" ", tensor.data.length).map(Number));
      return tensor;
    });
    const options = optionsIn(first);
    return { options, found: decodeDetections(outputs, options) };
  },
  check({ options, found }) {
    assert.ok(found.length <= (options?.maxDetections ?? Infinity));
    for (const [at, { x, y, width, height, score, classIndex, angle = 0, mask }] of found.entries()) {
      const shown = JSON.stringify({ ...found[at], mask: undefined });
      assert.ok([x, y, width, height, angle].every(Number.isFinite) && width >= 0 && height >= 0, shown);
      assert.ok(score >= (options?.minScore ?? 0.25) - 1e-6 && score <= (found[at - 1]?.score ?? 1.1), shown);
      assert.ok(
        Number.isInteger(classIndex) && classIndex >= 0 && !(classIndex >= (options?.classCount ?? NaN)),
        shown,
      );
      if (mask) assert.equal(mask.data.length, mask.width * mask.height);
    }
  },
});
