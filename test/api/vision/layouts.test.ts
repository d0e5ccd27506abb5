// decodeDetections recognises each layout from its shapes and values alone, or refuses it.
import assert from "node:assert/strict";
import fc from "fast-check";
import { Tensor } from "../../../src/mod.ts";
import { decodeDetections, decodeYoloV5, decodeYoloV8, nonMaxSuppression } from "../../../src/vision.ts";
import { endToEndRows, rounded, tableOf, yoloTable } from "../../support/detector-outputs.ts";
import { invalid, PROPERTY, tenonError } from "../../support/expect.ts";
import { test } from "../../support/test.ts";

const range = (length, make) => Array.from({ length }, (_, index) => make(index));
const size = { width: 160, height: 128 };
const square = { width: 128, height: 128 };
const BOXES = [
  { x: 20, y: 30, width: 40, height: 60, score: 0.81, classIndex: 0 },
  { x: 70, y: 10, width: 50, height: 20, score: 0.64, classIndex: 2 },
];
const inClass0 = BOXES.map((box) => ({ ...box, classIndex: 0 }));
const posed = (box, values) => ({
  ...box,
  keypoints: range(5, (at) => ({ x: box.x + 5 * at, y: box.y + 3 * at, ...(values === 3 && { score: at / 4 }) })),
});
const assertFinds = (found, wanted, what) => assert.deepEqual(rounded(found), rounded(wanted), what);

test("tables are recognised in either version, either way round, in pixels or fractions, and with no options", () => {
  const form = fc.record({
    version: fc.constantFrom(5, 8),
    turned: fc.boolean(),
    fractions: fc.boolean(),
    size: fc.constantFrom(square, size, { width: 192, height: 128 }, { width: 192, height: 192 }),
    classCount: fc.constantFrom(1, 2, 3, 20, 80),
    count: fc.nat(2),
    seed: fc.nat(),
  });
  const property = fc.property(form, ({ count, ...options }) => {
    const objects = BOXES.slice(0, count).map((box) => ({ ...box, classIndex: box.classIndex % options.classCount }));
    const table = yoloTable({ ...options, objects });
    // A table that lies the other way needs its number of rows to bear its values out.
    const isAsExported = options.turned === (options.version === 8);
    const given = options.fractions || !isAsExported ? { inputSize: options.size } : {};
    assertFinds(decodeDetections(table, given), objects);
    const [own, other] = options.version === 5 ? [decodeYoloV5, decodeYoloV8] : [decodeYoloV8, decodeYoloV5];
    assertFinds(own(table, { inputSize: options.size }), objects);
    if (options.classCount > 1)
      assert.throws(() => other(table, { inputSize: options.size }), invalid(`table of YOLOv${options.version}`));
  });
  fc.assert(property, { ...PROPERTY, numRuns: 80 });
});

test("so are tables of COCO's shapes that have only their objects' rows filled", () => {
  for (const version of [5, 8]) {
    const table = yoloTable({
      version,
      size: { width: 320, height: 320 },
      classCount: 80,
      objects: BOXES,
      sparse: true,
    });
    assertFinds(decodeDetections(table), BOXES);
    assert.throws(() => (version === 5 ? decodeYoloV8 : decodeYoloV5)(table), invalid("decodeDetections reads both"));
  }
});

/** Gives a table that is zero but for its first rows. */
const typed = (count, rows, turned) =>
  tableOf(
    range(count, (at) => rows[at] ?? rows[0].map(() => 0)),
    turned,
  );
const found = (score, classIndex, rest) => [{ x: 20, y: 10, width: 60, height: 80, score, classIndex, ...rest }];
const BOX = [50, 50, 60, 80];
const coco = (classIndex, floor = 0) => range(80, (at) => (at === classIndex ? 0.9 : floor));

test("a table that could be read in two ways is read by its number of classes, or refused", () => {
  const cases = [
    [decodeYoloV5, typed(100, [[...BOX, 0.9, 0, 0.8]]), { classCount: 2 }, found(0.72, 1)],
    [decodeDetections, typed(100, [[...BOX, 0.9, 0, 0.8]]), { classCount: 2 }, found(0.72, 1)],
    [decodeDetections, typed(100, [[...BOX, 0.9, 1]]), { classCount: 1 }, found(0.9, 0)],
    [decodeYoloV8, typed(100, [[...BOX, 0.9, 0]]), { classCount: 2 }, found(0.9, 0)],
    [decodeYoloV8, typed(6300, [[...BOX, 0.9, 0.1]]), {}, found(0.9, 0)],
    [decodeDetections, typed(6300, [[...BOX, 0.9, 0.1]], true), {}, found(0.9, 0)],
    [decodeDetections, typed(6300, [[...BOX, ...coco(5, 0.05)]], true), {}, found(0.9, 5)],
    [decodeDetections, typed(10, [[...BOX, ...coco(5)]], true), { classCount: 80 }, found(0.9, 5)],
    [decodeDetections, typed(1344, [[...BOX, 0, 0.9, 0.5]], true), { classCount: 2 }, found(0.9, 1, { angle: 0.5 })],
    [decodeDetections, typed(2100, [[20, 10, 80, 90, 0.9, 3]]), {}, found(0.9, 3)],
  ];
  for (const [index, [decode, table, options, wanted]] of cases.entries())
    assertFinds(decode(table, options), wanted, `case ${index}`);
  const large = typed(8400, [[0.5, 0.5, 0.6, 0.6, 0.1, 0.1, 0.1, 0.2, 0.9]], true);
  assert.equal(decodeYoloV8(large, { normalizedTo: size })[0].classIndex, 4);

  const unsorted = typed(300, [
    [10, 20, 110, 220, 0.6, 0],
    [200, 200, 310, 320, 0.9, 1],
  ]);
  const refusals = [
    [() => decodeDetections(typed(100, [[...BOX, 0.9, 0, 0.8]])), "cannot tell"],
    [() => decodeDetections(typed(10, [[...BOX, ...coco(5)]], true)), "cannot tell"],
    [() => decodeYoloV5(typed(6300, [[...BOX, ...coco(5)]], true)), "table of YOLOv8"],
    [() => decodeYoloV8(typed(25200, [[...BOX, 0.9, ...coco(5)]], true)), "table of YOLOv5"],
    [() => decodeYoloV8(unsorted, { classCount: 2 }), "YOLO26"],
    [() => decodeDetections(unsorted, { layout: "end-to-end", classCount: 1 }), "class 1"],
    [() => decodeDetections(Tensor.alloc("float32", [1, 1, 9, 7]), { oriented: true }), "only for a YOLO's"],
  ];
  for (const [call, part] of refusals) assert.throws(call, invalid(part));
});

test("a pose keeps all of its points when some are hidden or far from the box", () => {
  const points = range(9, (at) => ({ x: 30 + 4 * at, y: 20 + 6 * at, score: 0.5 }));
  const keypoints = points.with(4, { x: 150, y: 120, score: 0.5 }).with(8, { x: 0, y: 0, score: 0 });
  const objects = found(0.9, 0, { keypoints });
  const table = yoloTable({ version: 8, size, classCount: 1, objects, fractions: true, sparse: true });
  assertFinds(decodeDetections(table, { inputSize: size }), objects);
});

test("fractions are never given as pixels", () => {
  const table = yoloTable({ version: 8, size, classCount: 3, objects: BOXES, fractions: true });
  for (const decode of [decodeDetections, decodeYoloV8]) {
    assert.throws(() => decode(table), invalid("fractions", "normalizedTo"));
    assertFinds(decode(table, { normalizedTo: size }), BOXES);
  }
  const model = { inputs: [{ shape: [1, 128, 160, 3] }], metadata: { labels: ["a", "b", "c"] } };
  assertFinds(
    decodeDetections(table, { model }),
    BOXES.map((box) => ({ ...box, label: "abc"[box.classIndex] })),
  );
});

test("a pose's keypoints are not taken for classes", () => {
  for (const [values, fractions, sparse, classCount] of [
    [3, false, false, 1],
    [3, true, false, 1],
    [2, true, false, 3],
    [2, false, true, 1],
    [3, false, true, 3],
  ]) {
    const objects = (classCount === 1 ? inClass0 : BOXES).map((box) => posed(box, values));
    const table = yoloTable({ version: 8, size, classCount, objects, fractions, sparse });
    for (const options of [{}, { classCount }, { keypoints: { count: 5, values } }])
      assertFinds(decodeDetections(table, { inputSize: size, ...options }), objects, JSON.stringify(options));
    assertFinds(decodeYoloV8(table, { inputSize: size }), objects);
    assert.throws(() => decodeYoloV5(table, { inputSize: size }), invalid());
  }
});

test("keypoints in pixels stay so beside boxes in fractions", () => {
  const objects = inClass0.map((box) => posed(box, 3));
  const scaled = ({ x, y, score }) => ({ x: x * size.width, y: y * size.height, score });
  const stored = objects.map((box) => ({ ...box, keypoints: box.keypoints.map(scaled) }));
  const table = yoloTable({ version: 8, size, classCount: 1, objects: stored, fractions: true, sparse: true });
  assertFinds(decodeDetections(table, { inputSize: size, keypoints: { count: 5, values: 3 } }), objects);
});

test("an oriented box's angle is not taken for a class", () => {
  for (const boxes of [BOXES, inClass0]) {
    const objects = boxes.map((box, at) => ({ ...box, angle: 0.3 + at / 2 }));
    const classCount = boxes[1].classIndex + 1;
    const table = yoloTable({ version: 8, size, classCount, objects });
    for (const options of [{}, { classCount }, { oriented: true }])
      assertFinds(decodeDetections(table, options), objects);
  }
});

test("turned boxes suppress each other by their true overlap", () => {
  const bar = (angle, score, x = 0) => ({ x, y: 45, width: 100, height: 10, angle, score, classIndex: 0 });
  // Two bars that cross share 100 of their 1,900 pixels.
  const crossed = [bar(0.3, 0.9), bar(0.3 + Math.PI / 2, 0.8)];
  assert.equal(nonMaxSuppression(crossed, { iouThreshold: 0.053 }).length, 2);
  assert.equal(nonMaxSuppression(crossed, { iouThreshold: 0.052 }).length, 1);
  assert.equal(nonMaxSuppression([bar(1, 0.9), bar(1 + Math.PI, 0.8)], { iouThreshold: 0.99 }).length, 1);
  assert.equal(nonMaxSuppression([bar(Math.PI / 2, 0.9), bar(Math.PI / 2, 0.8, 11)], { iouThreshold: 0 }).length, 2);
});

/** The first prototype is positive left of x = 40, and the second above y = 22. */
function prototypes(layout) {
  const cells = range(32 * 40, (at) => ({ x: ((at % 40) + 0.5) * 4, y: (Math.floor(at / 40) + 0.5) * 4 }));
  const maps = range(32, (channel) => cells.map(({ x, y }) => [40 - x, 22 - y][channel] ?? 0));
  const { data, shape } = Tensor.from(maps.flat(), [1, 32, 32, 40], { layout: "NCHW" }).toLayout(layout);
  return Tensor.from(data, shape, layout === "NHWC" ? { layout } : {});
}

test("masks are cut to their boxes, in every layout that has them", () => {
  const objects = BOXES.map((box, at) => ({ ...box, weights: range(32, (channel) => Number(channel === at)) }));
  const tables = [
    yoloTable({ version: 8, size, classCount: 3, objects }),
    yoloTable({ version: 8, size, classCount: 3, objects, fractions: true }),
    yoloTable({ version: 5, size, classCount: 3, objects }),
    endToEndRows(objects),
  ];
  const wanted = BOXES.map(({ x, y, width, height }, at) => {
    const isOn = (pixel) => (at === 0 ? x + (pixel % width) < 40 : y + Math.floor(pixel / width) < 22);
    return { x, y, width, height, data: Uint8Array.from(range(width * height, isOn)) };
  });
  for (const [index, table] of tables.entries()) {
    const found = decodeDetections([prototypes(index % 2 ? "NHWC" : "NCHW"), table]);
    assertFinds(
      found.map(({ mask, ...box }) => box),
      BOXES,
    );
    assert.deepEqual(
      found.map(({ mask }) => mask),
      wanted,
    );
  }
});

test("end-to-end rows are read as they are, with any extras, and the tables' decoders refuse them", () => {
  // The model has kept both of two boxes that overlap, so they stay.
  const twins = [BOXES[0], { ...BOXES[0], x: 21, score: 0.7 }];
  for (const objects of [
    BOXES,
    twins,
    inClass0.map((box) => posed(box, 3)),
    BOXES.map((box) => ({ ...box, angle: -0.5 })),
  ]) {
    assertFinds(decodeDetections(endToEndRows(objects)), objects);
    const oriented = "angle" in objects[0] || undefined;
    assertFinds(decodeDetections(endToEndRows(objects, { count: 2 }), { oriented }), objects);
    assertFinds(decodeDetections(endToEndRows(objects, { unit: size }), { inputSize: size }), objects);
    for (const decode of [decodeYoloV5, decodeYoloV8])
      assert.throws(() => decode(endToEndRows(objects)), invalid("YOLO26", "decodeDetections"));
  }
  assert.equal(decodeDetections(endToEndRows(twins), { iouThreshold: 0.5 }).length, 1);
  assertFinds(decodeDetections(endToEndRows(BOXES.toReversed()), { maxDetections: 1 }), [BOXES[0]]);
  for (const shape of [
    [1, 300, 6],
    [1, 0, 6],
    [0, 6],
    [1, 300, 57],
  ])
    assert.deepEqual(decodeDetections(Tensor.alloc("float32", shape), { minScore: 0 }), []);
});

test("RT-DETR's rows are read in both of their forms, and are not suppressed", () => {
  const twins = [BOXES[0], { ...BOXES[0], x: 21, score: 0.7 }, BOXES[1]];
  const boxOf = ({ x, y, width, height }) => [(x + width / 2) / 160, (y + height / 2) / 128, width / 160, height / 128];
  const forms = [
    (box) => [box.score, box.classIndex],
    (box) => range(3, (at) => (at === box.classIndex ? box.score : 0.01)),
  ];
  const model = { inputs: [{ shape: [1, 3, 128, 160] }], metadata: { boxes: { layout: "rt-detr" } } };
  for (const scoresOf of forms)
    assertFinds(decodeDetections(tableOf(twins.map((box) => [...boxOf(box), ...scoresOf(box)])), { model }), twins);
});

test("an SSD's outputs are read in TensorFlow 1's order and in TensorFlow 2's", () => {
  const edges = BOXES.flatMap(({ x, y, width, height }) => [y / 128, x / 160, (y + height) / 128, (x + width) / 160]);
  // The third row is past the count.
  const boxes = Tensor.from([...edges, 9, 9, 99, 99], [1, 3, 4]);
  const [classes, scores] = [Tensor.from([0, 2, 0.5], [1, 3]), Tensor.from([0.81, 0.64, 1], [1, 3])];
  const count = Tensor.from([2], [1]);
  for (const outputs of [
    { boxes, classes, scores, count },
    { scores, boxes, count, classes },
  ])
    assertFinds(decodeDetections(outputs, { inputSize: size }), BOXES);
  const model = { inputs: [{ shape: [1, 128, 160, 3] }], metadata: { labels: ["???", "a", "b", "c"] } };
  assert.deepEqual(
    decodeDetections([boxes, classes, scores, count], { model }).map(({ label }) => label),
    ["a", "c"],
  );
  const calibration = {
    transform: "identity",
    defaultScore: 0.1,
    classes: [null, null, { scale: 1, slope: 0, offset: 0 }],
  };
  const calibrated = { ...model, metadata: { scores: { calibration } } };
  assertFinds(decodeDetections([boxes, classes, scores, count], { model: calibrated }), [{ ...BOXES[1], score: 0.5 }]);
  const inPixels = Tensor.from([20, 30, 60, 90, ...range(8, () => 9)], [1, 3, 4]);
  assert.throws(() => decodeDetections([count, inPixels, scores, classes]), invalid("order of their edges"));
});

test("DetectionOutput's rows end at an item of −1, and a batch is read an item at a time", () => {
  const rowOf = ({ x, y, width, height, score, classIndex }, item) => [
    item,
    classIndex,
    score,
    x / 160,
    y / 128,
    (x + width) / 160,
    (y + height) / 128,
  ];
  const listOf = (items) =>
    Tensor.from(
      items.flatMap((item, at) => rowOf(BOXES[at % 2], item)),
      [1, 1, items.length, 7],
    );
  assertFinds(decodeDetections(listOf([0, 0, -1, 0]), { inputSize: size }), BOXES);
  assertFinds(decodeDetections(listOf([0, 1]), { inputSize: size, item: 1 }), [BOXES[1]]);
  assert.throws(() => decodeDetections(listOf([0, 1]), { inputSize: size }), invalid("batch"));
});

test("YOLOv5's heads are recognised, with or without their sigmoid", () => {
  for (const [background, half, sure] of [
    [0, 0.5, 1],
    [-9, 0, 30],
  ]) {
    const heads = [8, 4, 2].map((side) => Tensor.alloc("float32", [1, 3, side, side, 85]));
    for (const { data } of heads) data.fill(background);
    heads[2].data.set([half, half, half, half, sure, background, sure]);
    assertFinds(decodeDetections(heads), [{ x: 16 - 58, y: 16 - 45, width: 116, height: 90, score: 1, classIndex: 1 }]);
  }
});

test("other detectors' outputs are refused, and never read as boxes", () => {
  const zeros = (...shape) => Tensor.alloc("float32", shape);
  const share = (at, field) => 0.05 + (((at + 1) * (field + 3) * 37) % 90) / 100;
  const table = yoloTable({ version: 8, size, classCount: 3, objects: BOXES });
  const withLogits = Tensor.from(
    table.data.map((value, at) => (at < 4 * 420 ? value : -9)),
    table.shape,
  );
  const cases = [
    // YOLOv8's own heads, UltraFace, FastestDet and a classifier.
    [[8, 4, 2].map((side) => zeros(1, 144, side, side)), "another detector's"],
    [[zeros(1, 4420, 2), zeros(1, 4420, 4)], "not any layout"],
    [zeros(1, 85, 22, 22), "not any layout"],
    [zeros(1, 1000), "[1, 1000]"],
    // ncnn's DetectionOutput, and RT-DETR.
    [tableOf(range(9, (at) => [at, ...range(5, (field) => share(at, field))])), "cannot tell"],
    [tableOf(range(300, (at) => range(84, (field) => share(at, field) / (field < 4 ? 1 : 20)))), "cannot tell"],
    // YOLOX leaves its boxes as offsets and logarithms.
    [tableOf(range(420, (at) => [0.5, 0.5, share(at, 0) - 0.5, share(at, 1), 0.001, 0.6, 0.1])), "offsets"],
    [withLogits, "no probability"],
  ];
  for (const [outputs, part] of cases)
    assert.throws(() => decodeDetections(outputs, { inputSize: size }), invalid(part));
  const overflowed = Tensor.from(
    table.data.map(() => NaN),
    table.shape,
  );
  assert.throws(() => decodeDetections(overflowed), tenonError("BACKEND_FAILED", "NaN"));
  assert.throws(() => decodeDetections(table, { classCount: 7 }), invalid("[1, 7, 420]"));
  const model = { inputs: [], metadata: { labels: ["a", "b"] } };
  assert.throws(() => decodeDetections(table, { model }), invalid("3 scores", "2 labels"));
});

test("a box whose edges have crossed is dropped, and a class below 0 is an error", () => {
  const decode = (...row) => decodeDetections(Tensor.from(row, [1, 1, 6]), { layout: "end-to-end" });
  assert.equal(decode(10, 10, 30, 20, 0.9, 1).length, 1);
  assert.deepEqual(decode(30, 10, 10, 20, 0.9, 1), []);
  for (const number of [-1, NaN]) assert.throws(() => decode(10, 10, 30, 20, 0.9, number), invalid(`class ${number}`));
});

test("a model's word on whether its boxes are normalised decides where their values mislead", () => {
  const widthOf = (normalized, edges) => {
    const metadata = { boxes: { layout: "detection-output", normalized } };
    const model = { inputs: [{ shape: [1, 3, 100, 100] }], metadata };
    return decodeDetections(Tensor.from([0, 1, 0.9, ...edges], [1, 1, 1, 7]), { model })[0].width;
  };
  assert.equal(widthOf(true, [0.5, 0.5, 2, 2]), 150);
  assert.equal(widthOf(false, [0, 0, 1, 1]), 1);
  assert.equal(widthOf(undefined, [0, 0, 1, 1]), 100);
  assert.equal(widthOf(true, [10, 10, 60, 60]), 50);
});
