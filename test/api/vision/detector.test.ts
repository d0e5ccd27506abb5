import assert from "node:assert/strict";
import { Interpreter, Tensor } from "../../../src/mod.ts";
import { Detector, drawDetections, readImage } from "../../../src/vision.ts";
import { endToEndRows, rounded, tableOf, yoloTable } from "../../support/detector-outputs.ts";
import { invalid } from "../../support/expect.ts";
import { float } from "../../support/models.ts";
import { colourDetector, constantOutputs, sceneOf, ultralyticsKeys } from "../../support/picture-models.ts";
import { test, testWith } from "../../support/test.ts";

const NAMES = ["red", "blue"];
const keysFor = (task, others) => ultralyticsKeys(task, NAMES, [64, 64], others);
const scene = await sceneOf(256, 128, ["#f00", 32, 64, 32, 32], ["#00c", 160, 32, 32, 32]);
const SQUARES = [
  { x: 32, y: 64, width: 32, height: 32, score: 1, classIndex: 0, label: "red" },
  { x: 160, y: 32, width: 32, height: 32, score: 0.8, classIndex: 1, label: "blue" },
];

for (const backend of ["onnx", "openvino"]) {
  testWith([backend], `an export's own keys give labelled boxes in the picture's pixels on ${backend}`, async () => {
    const exports = [
      colourDetector({ version: 8 }, keysFor("detect")),
      colourDetector({ version: 8, fractions: true }, keysFor("detect")),
      colourDetector({ version: 5 }, { stride: "32", names: keysFor("detect").names }),
    ];
    for (const model of exports) {
      await using detector = await Detector.open(model, { backend });
      assert.deepEqual(rounded(await detector.detect(scene)), SQUARES);
      assert.deepEqual(rounded(await detector.detect(scene, { minScore: 0.9 })), [SQUARES[0]]);
    }
  });
}

test("a file that says nothing needs a preset, and a camera's frames may change their size", async () => {
  await assert.rejects(Detector.open(colourDetector({})), invalid("preset", "yolo"));
  await using detector = await Detector.open(colourDetector({}), { preset: "yolo", labels: NAMES, maxDetections: 1 });
  for (const side of [64, 128, 64]) {
    // The top left eighth is red, and the rest is black.
    const [stride, isRed] = [side + 16, (x, y) => x < side / 8 && y < side / 8];
    const data = Uint8Array.from({ length: stride * side * 1.5 }, (_, at) => {
      const [x, y] = [at % stride, Math.floor(at / stride)];
      return y < side ? (isRed(x, y) ? 81 : 16) : isRed(x, 2 * (y - side)) ? [90, 240][x % 2] : 128;
    });
    const [{ score, ...box }] = await detector.detect({ data, format: "NV12", width: side, height: side, stride });
    assert.deepEqual(box, { x: 0, y: 0, width: side / 8, height: side / 8, classIndex: 0, label: "red" });
  }
});

test("a mask is in the picture's pixels, with an edge finer than the prototypes' cells", async () => {
  await using detector = await Detector.open(colourDetector({ masks: true }, keysFor("segment")));
  // The rectangle covers the left half of one box, and more above and below it.
  const found = await detector.detect(await sceneOf(256, 128, ["#f00", 0, 0, 48, 128]));
  const { mask } = found.find(({ x, y }) => x === 32 && y === 64);
  const data = Uint8Array.from({ length: 32 * 32 }, (_, at) => at % 32 < 16);
  assert.deepEqual(mask, { x: 32, y: 64, width: 32, height: 32, data });
  const dim = await detector.detect(await sceneOf(256, 128, ["#a00", 0, 0, 64, 64]));
  assert.ok(dim.find(({ x, y }) => x === 0 && y === 0).mask.data.every(Boolean), "The bars must not wear a mask away");
});

test("keypoints and angles come back through the letterbox", async () => {
  const box = { x: 8, y: 24, width: 16, height: 8, score: 0.5, classIndex: 1 };
  const mapped = { ...box, x: 32, y: 32, width: 64, height: 32, label: "blue" };
  const pointsAt = (...places) => places.map(([x, y]) => ({ x, y, score: 1 }));
  const cases = [
    [
      keysFor("pose", { kpt_shape: "[2, 3]" }),
      { keypoints: pointsAt([10, 25], [20, 60]) },
      { keypoints: pointsAt([40, 36], [80, 176]) },
    ],
    [keysFor("obb"), { angle: 0.5 }, { angle: 0.5 }],
  ];
  for (const [keys, extras, mappedExtras] of cases) {
    const objects = [{ ...box, ...extras }];
    const table = yoloTable({ version: 8, size: { width: 64, height: 64 }, classCount: 2, objects, fractions: true });
    // Older end-to-end exports have no key that says so.
    for (const output0 of [table, endToEndRows(objects)]) {
      await using detector = await Detector.open(constantOutputs(float(1, 3, 64, 64), { output0 }, keys));
      assert.deepEqual(rounded(await detector.detect(scene)), [{ ...mapped, ...mappedExtras }]);
    }
  }
});

test("an SSD's picture is stretched, and an input with no fixed size takes the model's own", async () => {
  const list = Tensor.from([0, 1, 0.5, 0.25, 0.25, 0.5, 1], [1, 1, 1, 7]);
  await using ssd = await Detector.open(constantOutputs(float(1, 3, 8, 8), { list }), { preset: "pixels" });
  assert.deepEqual(await ssd.detect(scene), [{ x: 64, y: 32, width: 64, height: 96, score: 0.5, classIndex: 1 }]);

  const rows = endToEndRows([{ x: 8, y: 24, width: 16, height: 8, score: 0.5, classIndex: 0 }]);
  const open = constantOutputs(float(1, 3, "h", "w"), { rows }, keysFor("detect"));
  for (const [size, x] of [
    [undefined, 32],
    [{ width: 128, height: 64 }, 16],
  ]) {
    await using detector = await Detector.open(open, { size });
    assert.equal((await detector.detect(scene))[0].x, x);
  }
});

test("a caller's labels for an SSD are counted against the model's own", async () => {
  const outputs = { boxes: "boxes", classes: "classes", scores: "scores", count: "count" };
  const tensors = {
    boxes: Tensor.from([0, 0, 0.5, 0.5], [1, 1, 4]),
    classes: Tensor.from([1], [1, 1]),
    scores: Tensor.from([0.5], [1, 1]),
    count: Tensor.from([1], [1]),
  };
  await using model = await Interpreter.open(constantOutputs(float(1, 3, 8, 8), tensors));
  Object.defineProperty(model, "metadata", { value: { labels: ["cat", "dog"], boxes: { layout: "ssd", outputs } } });
  const labelOf = async (labels) =>
    (await (await Detector.open(model, { preset: "pixels", labels })).detect(scene))[0].label;
  assert.deepEqual([await labelOf(), await labelOf(["???", "chat", "chien"])], ["dog", "chien"]);
  await assert.rejects(labelOf(["a", "b", "c", "d"]), invalid("4 labels"));
});

test("outputs that are refused for one picture are refused for the next", async () => {
  // YOLOX has YOLOv5's fields, but leaves its boxes as offsets and logarithms.
  const table = tableOf(Array.from({ length: 84 }, (_, row) => [0.5, 0.5, (row % 5) - 2.5, 0.5, 0.001, 0.6, 0.1]));
  await using detector = await Detector.open(constantOutputs(float(1, 3, 64, 64), { table }), { preset: "yolo" });
  for (let time = 0; time < 2; time++) await assert.rejects(detector.detect(scene), invalid("offsets"));
});

test("a Detector refuses a classifier, and labels that are another model's", async () => {
  await assert.rejects(Detector.open(colourDetector({}, keysFor("classify"))), invalid("needs a Classifier"));
  await using detector = await Detector.open(colourDetector({}, keysFor("detect")), { labels: ["a", "b", "c"] });
  await assert.rejects(detector.detect(scene), invalid("2 scores", "3 labels"));
});

test("drawing leaves the picture alone, tints masks, and keeps a label as text", async () => {
  const image = await readImage(await sceneOf(200, 100));
  const mask = { x: 120, y: 60, width: 20, height: 10, data: new Uint8Array(200).fill(1, 0, 100) };
  const label = '</text><rect width="200" height="100" fill="lime"/><text>&\0';
  const keypoints = [
    { x: 50, y: 80 },
    { x: 70, y: 80, score: 0.1 },
  ];
  const drawn = await readImage(
    await drawDetections(image, [
      { x: 20, y: 40, width: 160, height: 50, score: 0.5, classIndex: 0, label, mask, keypoints },
    ]),
  );
  const pixel = (x, y) => [...drawn.data.subarray(3 * (y * 200 + x), 3 * (y * 200 + x + 1))];
  assert.deepEqual(
    [pixel(100, 90), pixel(130, 62), pixel(130, 67), pixel(50, 80), pixel(70, 80), pixel(5, 95)],
    [
      [214, 39, 40],
      [96, 17, 18],
      [0, 0, 0],
      [255, 255, 255],
      [0, 0, 0],
      [0, 0, 0],
    ],
  );
  assert.ok(image.data.every((level) => level === 0));
  await assert.rejects(drawDetections(image, [{ x: '"/><script' }]), invalid("Box 0"));
});
