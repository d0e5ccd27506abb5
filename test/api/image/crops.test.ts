// Second stages: crops that are detections, and the way back to the frame.
import assert from "node:assert/strict";
import fc from "fast-check";
import { frameToOutput } from "../../../src/api/image/geometry.ts";
import { Aipp, Interpreter, ModelManager, Tensor } from "../../../src/mod.ts";
import { assertNear, assertTensor, invalid, PROPERTY } from "../../support/expect.ts";
import { noise } from "../../support/kernels.ts";
import { float, identity } from "../../support/models.ts";
import { test } from "../../support/test.ts";

const QUARTER = Math.PI / 2;
const FILTERS = ["bilinear", "antialias", "bicubic"];
const small = new Aipp({ format: "GRAY", width: 3, height: 2 });
const SMALL = Uint8Array.of(10, 20, 30, 40, 50, 60);
const numbersOf = ({ x, y, width, height, angle = 0 }) => [x, y, width, height, angle];

test("a crop that is turned clockwise has the frame's right side at its top", () => {
  for (const filter of FILTERS) {
    const aipp = small.with({
      crop: { x: 0.5, y: -0.5, width: 2, height: 3, angle: QUARTER },
      resize: { width: 2, height: 3, filter },
    });
    assertTensor(aipp.apply(SMALL), [1, 1, 3, 2], [30, 60, 20, 50, 10, 40]);
  }
});

test("a detection is a crop as it is, and what is outside the frame is padding", () => {
  const mask = { x: 0, y: 0, width: 1, height: 1, data: Uint8Array.of(1) };
  const found = {
    x: -1,
    y: 1,
    width: 3,
    height: 2,
    score: 0.9,
    classIndex: 0,
    label: "cat",
    keypoints: [],
    mask,
    track: 7,
  };
  const aipp = small.with({ crop: found, varReci: 0.5 });
  assert.deepEqual(aipp.options.crop, { x: -1, y: 1, width: 3, height: 2 });
  assertTensor(aipp.apply(SMALL), [1, 1, 2, 3], [0, 20, 25, 0, 0, 0]);
  assertTensor(aipp.with({ padding: { color: 8 } }).apply(SMALL), [1, 1, 2, 3], [4, 20, 25, 4, 4, 4]);

  const crops = [
    { x: 0.5, y: 0, width: 1, height: 1 },
    { x: 1.5, y: 1.5, width: 0, height: 0 },
    { x: 2.4, y: 0, width: 0.2, height: 1, angle: QUARTER },
    { x: 900, y: -900, width: 5, height: 5, angle: 1 },
  ];
  for (const filter of FILTERS.slice(0, 2)) {
    const batch = small.with({
      resize: { width: 1, height: 1, filter },
      padding: { value: -1 },
      items: crops.map((crop) => ({ crop })),
    });
    assertTensor(batch.apply(SMALL), [4, 1, 1, 1], [15, 50, 30, -1]);
  }
});

test("a crop that only the model's size takes out of the frame is refused", () => {
  assert.throws(() => small.with({ crop: { x: 2 } }).fittedTo({ shape: [1, 1, 2, 2] }), invalid("2×2 at 2, 0", "3×2"));
});

test("the antialiasing filters average a turned crop that bilinear would alias", () => {
  const stripes = Uint8Array.from({ length: 200 * 200 }, (_, at) => 255 * (at % 2));
  const crop = { x: 40.3, y: 40, width: 120, height: 120, angle: 0.3 };
  const [plain, ...averaged] = FILTERS.map((filter) => {
    const { data } = new Aipp({
      format: "GRAY",
      width: 200,
      height: 200,
      crop,
      resize: { width: 11, height: 11, filter },
    }).apply(stripes);
    return Math.max(...data) - Math.min(...data);
  });
  assert.ok(plain > 200 && averaged.every((spread) => spread < 6), `${plain}, ${averaged}`);
});

const real = (least, most) => fc.integer({ min: 100 * least, max: 100 * most }).map((value) => value / 100);
const anyPlacement = fc.record({
  crop: fc.record({
    x: real(-20, 80),
    y: real(-20, 80),
    width: real(8, 90),
    height: real(8, 90),
    angle: fc.oneof(fc.constant(0), real(-6, 6)),
  }),
  resize: fc.record({
    width: fc.integer({ min: 4, max: 20 }),
    height: fc.integer({ min: 4, max: 20 }),
    fit: fc.constantFrom("stretch", "crop", "letterbox"),
  }),
  padding: fc.record({ left: fc.nat(3), top: fc.nat(3), value: fc.constant(-1) }),
});

test("each pixel of the output maps back to the place that it was read from, and forth again", () => {
  // A pixel's first two levels are twice the coordinates of its centre.
  const frame = Uint8Array.from(
    { length: 3 * 100 * 100 },
    (_, at) => 1 + 2 * Math.floor(at % 3 ? at / 300 : (at / 3) % 100),
  );
  const property = fc.property(anyPlacement, (options) => {
    const aipp = new Aipp({ format: "RGB", width: 100, height: 100, ...options });
    const { data, width, height } = aipp.apply(frame);
    const [a, b, c, d, e, f] = frameToOutput(aipp);
    for (let at = 0; at < width * height; at++) {
      const centre = { x: (at % width) + 0.5, y: Math.floor(at / width) + 0.5 };
      const { x, y } = aipp.toSource(centre);
      assertNear([a * x + b * y + c, d * x + e * y + f], [centre.x, centre.y], 1e-9);
      if (data[at] !== -1) assertNear([data[at] / 2, data[width * height + at] / 2], [x, y], 0.51);
      if (Math.min(x, y) < -0.01 || Math.max(x, y) > 100.01) assert.equal(data[at], -1);
    }
  });
  fc.assert(property, PROPERTY);
});

test("an upright box is cut to what is shown, and keypoints and oriented boxes are not", () => {
  const aipp = new Aipp({
    format: "GRAY",
    width: 100,
    height: 100,
    crop: { x: -10, y: 20, width: 40, height: 40 },
    resize: { width: 20, height: 20 },
  });
  const box = { x: 0, y: 10, width: 10, height: 20 };
  assert.deepEqual(aipp.toSource({ ...box, label: "a", keypoints: [{ x: 0, y: 30, score: 0.5 }] }), {
    ...{ x: 0, y: 40, width: 10, height: 20 },
    label: "a",
    keypoints: [{ x: -10, y: 80, score: 0.5 }],
  });
  assert.deepEqual(aipp.toSource({ ...box, angle: 0.5 }), { x: -10, y: 40, width: 20, height: 40, angle: 0.5 });
  const stretched = aipp.with({ resize: { width: 40, height: 10 } });
  assertNear(
    numbersOf(stretched.toSource({ x: 19, y: 4, width: 2, height: 2, angle: QUARTER })),
    [6, 39, 8, 2, QUARTER],
    1e-9,
  );

  const crop = { x: 5, y: 6, width: 40, height: 30, angle: 3 };
  const [turned, whole] = [aipp.with({ crop }), { x: 0, y: 0, width: 20, height: 20 }];
  assertNear(numbersOf(turned.toSource(whole)), numbersOf(crop), 1e-9);
  assertNear([turned.toSource({ ...whole, angle: QUARTER }).angle], [3 + QUARTER - 2 * Math.PI], 1e-9);
  for (const [wrong, cause] of [
    [{ x: 1 }, "its y is undefined"],
    [{ x: 1, y: 1, width: 1 }, "its height"],
    [{ ...box, angle: 90 }, "radians"],
    [{ ...box, keypoints: [{ x: 1, y: Number.NaN }] }, "keypoints[0]"],
    [{ ...box, mask: { ...box, data: new Uint8Array(3) } }, "200 values, got 3"],
    [{ ...box, data: new Int32Array(200) }, "Uint8Array or a Float32Array"],
  ])
    assert.throws(() => aipp.toSource(wrong), invalid(cause));
});

test("a mask's bytes come from the nearest pixel, and its floats are blended", () => {
  const aipp = new Aipp({ format: "GRAY", width: 4, height: 2, resize: { width: 2, height: 3, fit: "letterbox" } });
  const [whole, values] = [{ x: 0, y: 0, width: 2, height: 3 }, [9, 9, 0, 4, 9, 9]];
  const inFrame = { x: 0, y: 0, width: 4, height: 2 };
  assert.deepEqual(aipp.toSource({ ...whole, mask: { ...whole, data: Uint8Array.from(values) } }).mask, {
    ...inFrame,
    data: Uint8Array.of(0, 0, 4, 4, 0, 0, 4, 4),
  });
  assert.deepEqual(aipp.toSource({ ...whole, data: Float32Array.from(values) }), {
    ...inFrame,
    data: Float32Array.of(0, 1, 3, 4, 0, 1, 3, 4),
  });
  assert.equal(aipp.toSource({ x: 0, y: 0, width: 2, height: 1, data: Uint8Array.of(1, 1) }).data.length, 0);
});

test("a mask whose data only poses as a typed array is refused", () => {
  const aipp = new Aipp({ format: "RGB", width: 2, height: 2 });
  const mask = { x: 0, y: 0, width: 1, height: 1, data: new Proxy(Uint8Array.of(1), {}) };
  assert.throws(() => aipp.toSource({ x: 0, y: 0, mask }), { code: "INVALID_ARGUMENT", message: /A mask's data/ });
});

test("a mask of a turned crop's own pixels maps back to the frame's", () => {
  const inDisc = (x, y) => Math.hypot(x + 0.5 - 40, y + 0.5 - 22) - 12;
  const frame = Uint8Array.from({ length: 80 * 60 }, (_, at) => (inDisc(at % 80, Math.floor(at / 80)) < 0 ? 1 : 0));
  const crop = { x: 10, y: -2, width: 50, height: 56, angle: 0.8 };
  const aipp = new Aipp({ format: "GRAY", width: 80, height: 60, crop, resize: { width: 90, height: 70 } });
  for (const dtype of ["uint8", "float32"]) {
    const { x, y, width, height, data } = aipp.toSource({
      x: 0,
      y: 0,
      width: 90,
      height: 70,
      data: aipp.apply(frame, { dtype }).data,
    });
    assert.deepEqual([x, y, width, height], [0, 0, 73, 60]);
    for (const [at, value] of data.entries()) {
      const distance = inDisc(at % width, Math.floor(at / width));
      if (Math.abs(distance) > 1.5) assert.equal(value, distance < 0 ? 1 : 0);
    }
  }
});

test("turned crops are fused with a run, and merged by a manager", async () => {
  const camera = new Aipp({
    format: "NV12",
    width: 32,
    height: 24,
    csc: { to: "RGB" },
    resize: { width: 5, height: 4 },
  });
  const [frame, source] = [noise(32 * 36, 1), identity(float("n", 3, 4, 5))];
  const aipps = [0.4, -2].map((angle) =>
    camera.with({ items: [3.5, 20].map((x) => ({ crop: { x, y: 2, width: 20, height: 9, angle } })) }),
  );
  await using model = await Interpreter.open(source);
  await using manager = await ModelManager.open([{ name: "m", data: source, batching: { maxBatch: 4, maxDelay: 50 } }]);
  const merged = await Promise.all(aipps.map((aipp) => manager.process([frame], { aipp })));
  for (const [at, aipp] of aipps.entries())
    for (const { y } of [merged[at], await model.run([frame], { aipp })])
      assertTensor(y, [2, 3, 4, 5], aipp.apply(frame).data);
});

test("an empty list of items gives empty results, whatever the model's batch", async () => {
  const none = small.with({ resize: {}, items: [] });
  for (const frames of [SMALL, []])
    assertTensor(none.fittedTo({ shape: [1, 1, 4, 5] }).apply(frames), [0, 1, 4, 5], []);
  for (const batch of [1, "n"]) {
    const source = identity(float(batch, 1, 4, 5));
    await using model = await Interpreter.open(source);
    await using manager = await ModelManager.open([{ name: "m", data: source }]);
    const args = [[SMALL], { aipp: none }];
    for (const { y } of [
      await model.run(...args),
      model.runSync(...args),
      await manager.process(...args),
      manager.processSync(...args),
    ])
      assertTensor(y, [0, 1, 4, 5], []);
    assert.throws(() => model.runSync([SMALL.subarray(1)], { aipp: none }), invalid("6 bytes"));
    assert.throws(
      () => model.runSync([SMALL], { aipp: none, into: { y: Tensor.alloc("float32", [1, 1, 4, 5]) } }),
      invalid("[0, 1, 4, 5]"),
    );
    assert.throws(() => model.setInput(0, SMALL, { aipp: none }), invalid("no items"));
  }
});

test("several crops for a model with a batch of 1 are refused with the loop to write", async () => {
  await using model = await Interpreter.open(identity(float(1, 1, 2, 3)));
  await assert.rejects(
    model.run([SMALL], { aipp: small.with({ items: [{}, {}] }) }),
    invalid("batch of 1", "2 items", "for (const crop of"),
  );
});
