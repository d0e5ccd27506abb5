import assert from "node:assert/strict";
import fc from "fast-check";
import { Tensor } from "../../../src/mod.ts";
import { decodeYoloV5, decodeYoloV8, nonMaxSuppression } from "../../../src/vision.ts";
import { assertNear, invalid, PROPERTY } from "../../support/expect.ts";
import { test } from "../../support/test.ts";

const box = (x, y, width, height, score, classIndex = 0) => ({ x, y, width, height, score, classIndex });
const range = (length, make) => Array.from({ length }, (_, index) => make(index));
const numbersOf = (boxes) => boxes.flatMap((b) => [b.x, b.y, b.width, b.height, b.score, b.classIndex]);
const assertBoxes = (got, wanted) => assertNear(numbersOf(got), numbersOf(wanted), 1e-6, 1e-6);

/** The textbook form: take the best, strike out what it overlaps, and repeat. */
function naiveSuppression(boxes, { iouThreshold = 0.45, classAgnostic = false, maxDetections = 300 }) {
  const shared = (a, sideA, b, sideB) => Math.max(0, Math.min(a + sideA, b + sideB) - Math.max(a, b));
  const kept = [];
  for (let rest = boxes; rest.length > 0; ) {
    const best = rest.reduce((a, b) => (b.score > a.score ? b : a));
    kept.push(best);
    rest = rest.filter((other) => {
      const both =
        shared(best.x, best.width, other.x, other.width) * shared(best.y, best.height, other.y, other.height);
      const overlaps = both / (best.width * best.height + other.width * other.height - both) > iouThreshold;
      return other !== best && !(overlaps && (classAgnostic || other.classIndex === best.classIndex));
    });
  }
  return kept.slice(0, maxDetections);
}

/** Rows are [centre x, centre y, width, height, objectness, ...classes]. */
function naiveDecode(rows, options) {
  const boxes = rows.map(([x, y, width, height, objectness, ...classes]) => {
    const best = Math.max(...classes);
    return box(x - width / 2, y - height / 2, width, height, objectness * best, classes.indexOf(best));
  });
  return naiveSuppression(
    boxes.filter(({ score }) => score >= (options.minScore ?? 0.25)),
    options,
  );
}

const suppression = {
  iouThreshold: fc.constantFrom(0, 0.1001, 0.5001, 1),
  classAgnostic: fc.boolean(),
  maxDetections: fc.integer({ min: 1, max: 40 }),
};
const decoding = fc.record({ ...suppression, minScore: fc.constantFrom(0, 0.3001, 0.8001) }, { requiredKeys: [] });
const sigmoid = (value) => 1 / (1 + Math.exp(-value));
const logits = (length, seed) =>
  fc.sample(fc.noBias(fc.integer({ min: -64, max: 64 })), { seed, numRuns: length }).map((n) => n / 16);
const exact = (values, shape) => Tensor.from(values, shape, { dtype: "float64" });

test("suppression equals the textbook's, and returns the caller's own boxes", () => {
  const boxes = fc.array(fc.tuple(...[20, 20, 15, 15, 8, 2].map((max) => fc.nat(max))), { maxLength: 60, size: "max" });
  const property = fc.property(boxes, fc.record(suppression, { requiredKeys: [] }), (rows, options) => {
    const all = Object.freeze(rows.map((row, id) => ({ ...box(...row), id })));
    assert.deepEqual(nonMaxSuppression(all, options), naiveSuppression(all, options));
  });
  fc.assert(property, PROPERTY);
});

test("an overlap equal to the threshold stays, and a box with a NaN goes", () => {
  const pair = [box(0, 0, 2, 1, 0.9), box(0, 0, 1, 1, 0.8)];
  assert.equal(nonMaxSuppression(pair, { iouThreshold: 0.5 }).length, 2);
  assert.deepEqual(nonMaxSuppression([box(NaN, 0, 1, 1, 1), box(9, 9, 1, 1, NaN), ...pair]), [pair[0]]);
});

test("25,200 candidates that overlap nothing take a bounded time", () => {
  const table = range(25200, (at) => [(at % 160) * 4, Math.floor(at / 160) * 4, 2, 2, 1, 0.5 + ((at * 7) % 100) / 200]);
  const output = Tensor.from(table.flat(), [1, 25200, 6]);
  const start = performance.now();
  assert.equal(decodeYoloV5(output).length, 300);
  assert.ok(performance.now() - start < 2000);
});

test("single outputs decode as the reference does: either way round, as logits and as fractions", () => {
  const sizes = fc.record({ count: fc.integer({ min: 1, max: 40 }), classCount: fc.integer({ min: 1, max: 4 }) });
  const form = fc.record({
    version: fc.constantFrom(5, 8),
    turned: fc.boolean(),
    raw: fc.boolean(),
    small: fc.boolean(),
  });
  const property = fc.property(sizes, form, decoding, fc.nat(), ({ count, classCount }, form, options, seed) => {
    const fields = classCount + (form.version === 5 ? 5 : 4);
    fc.pre(count !== fields);
    const values = logits(count * fields, seed);
    const at = (row, field) => values[row * fields + field];
    const real = (row, field) => (field < 4 ? at(row, field) * 4 + 17 : sigmoid(at(row, field)));
    const stored = (row, field) => {
      if (field < 4) return real(row, field) / (form.small ? [64, 32][field % 2] : 1);
      return form.raw ? at(row, field) : real(row, field);
    };
    const output = form.turned
      ? exact(range(fields, (field) => range(count, (row) => stored(row, field))).flat(), [1, fields, count])
      : exact(range(count, (row) => range(fields, (field) => stored(row, field))).flat(), [1, count, fields]);
    const rows = range(count, (row) => range(fields, (field) => real(row, field)));
    const got = (form.version === 5 ? decodeYoloV5 : decodeYoloV8)(output, {
      ...options,
      logits: form.raw,
      ...(count < fields && { classCount }),
      ...(form.small && { normalizedTo: { width: 64, height: 32 } }),
    });
    assertBoxes(got, naiveDecode(form.version === 5 ? rows : rows.map((row) => row.toSpliced(4, 0, 1)), options));
  });
  fc.assert(property, PROPERTY);
});

/** A tensor whose axes are in this order. Letters that are together share an axis. */
function headIn(order, sizes, valueAt) {
  const fill = ([axis, ...rest], place) =>
    axis ? range(sizes[axis], (index) => fill(rest, { ...place, [axis]: index })).flat() : [valueAt(place)];
  const shape = order.split(" ").map((axes) => [...axes].reduce((size, axis) => size * sizes[axis], 1));
  return exact(fill([...order.replaceAll(" ", "")], {}), shape);
}

test("heads decode as the reference does, in every order of their axes and of themselves", () => {
  const form = fc.record({
    order: fc.constantFrom("n y x af", "n af y x", "n a y x f", "n a f y x", "n y x a f", "af y x"),
    shuffle: fc.shuffledSubarray([0, 1, 2], { minLength: 3 }),
    raw: fc.boolean(),
    a: fc.integer({ min: 1, max: 3 }),
    f: fc.integer({ min: 6, max: 8 }),
  });
  const property = fc.property(form, decoding, fc.nat(), ({ order, shuffle, raw, a, f }, options, seed) => {
    const anchors = range(3, (level) => range(2 * a, (at) => 9 * (level + 1) + 5 * at));
    const rows = [];
    const heads = [4, 2, 1].map((y, level) => {
      const sizes = { n: 1, a, f, y, x: 2 * y };
      const values = logits(a * f * y * sizes.x, seed + level);
      const logitAt = (place) => values[((place.a * y + place.y) * sizes.x + place.x) * f + place.f];
      for (let cell = 0; cell < a * y * sizes.x; cell++) {
        const place = { a: Math.floor(cell / (y * sizes.x)), y: Math.floor(cell / sizes.x) % y, x: cell % sizes.x };
        const [dx, dy, w, h, ...scores] = range(f, (field) => sigmoid(logitAt({ ...place, f: field })));
        const [width, height] = anchors[level].slice(2 * place.a);
        const centre = [dx * 2 - 0.5 + place.x, dy * 2 - 0.5 + place.y].map((value) => value * [8, 16, 32][level]);
        rows.push([...centre, 4 * w * w * width, 4 * h * h * height, ...scores]);
      }
      return headIn(order, sizes, (place) => (raw ? logitAt(place) : sigmoid(logitAt(place))));
    });
    const shuffled = shuffle.map((level) => heads[level]);
    assertBoxes(decodeYoloV5(shuffled, { ...options, anchors, logits: raw }), naiveDecode(rows, options));
  });
  fc.assert(property, { ...PROPERTY, numRuns: 100 });
});

test("the three heads of a 640×640 model for COCO need no options", () => {
  const [_326, _364, _402] = [80, 40, 20].map((side) => Tensor.alloc("float32", [1, side, side, 255]));
  // The third anchor of row 7 and column 11, on the middle grid: 59×119 at a stride of 16.
  const start = (7 * 40 + 11) * 255 + 2 * 85;
  _364.data.set([0.5, 0.75, 0.5, 0.25, 0.75], start);
  _364.data[start + 5 + 79] = 0.5;
  const wanted = [box(11.5 * 16 - 29.5, 8 * 16 - 119 / 8, 59, 119 / 4, 0.375, 79)];
  assertBoxes(decodeYoloV5({ _402, _326, _364 }), wanted);
  const packed = [_326, _364, _402].map(({ data, shape }) => Tensor.from(data, shape, { layout: "NHWC" }));
  assertBoxes(decodeYoloV5(packed.map((head) => head.toLayout("NC4HW4"))), wanted);
  assert.equal(decodeYoloV5([_326, _364, _402], { strides: [4, 8, 16] })[0].x, 11.5 * 8 - 29.5);
});

test("a batch is decoded an item at a time, from half floats too", () => {
  const values = [10, 20, 4, 6, 0.25, 0.5, 30, 40, 2, 2, 0.75, NaN];
  for (const dtype of ["float16", "bfloat16"]) {
    const output = Tensor.from(values, [2, 1, 6], { dtype });
    assert.deepEqual(decodeYoloV8(output, { item: 0 }), [box(8, 17, 4, 6, 0.5, 1)]);
    assert.deepEqual(decodeYoloV8({ output }, { item: 1 }), [box(29, 39, 2, 2, 0.75, 0)]);
    assert.throws(() => decodeYoloV8(output), invalid("batch of 2"));
  }
});

test("what cannot be decoded is refused, with what to do", () => {
  const zeros = (...shape) => Tensor.alloc("float32", shape);
  const v8 = Tensor.from(
    range(600, (at) => (at < 400 ? 50 : 0.1)),
    [1, 6, 100],
  );
  const v5 = Tensor.from(range(100, () => [9, 9, 9, 9, 4.5, 0.5]).flat(), [1, 100, 6]);
  const heads = [8, 4].map((side) => zeros(1, side, side, 18));
  const cases = [
    [() => decodeYoloV5(v5), "4.5", "logits: true"],
    [() => decodeYoloV5(v8, { classCount: 2 }), "[n, boxes, 7]", "[1, 6, 100]"],
    [() => decodeYoloV8(zeros(1, 4, 3)), "4 + classes"],
    [() => decodeYoloV8([v8, v8]), "one output"],
    [() => decodeYoloV8(v8.data), "takes a Tensor"],
    [() => decodeYoloV8(v8, { anchors: [] }), 'no option "anchors"'],
    [() => decodeYoloV8(v8, { minScore: 25 }), "from 0 to 1"],
    [() => decodeYoloV8(v8, { normalizedTo: { width: 640 } }), "normalizedTo.height"],
    [() => decodeYoloV5(v5, { strides: [8] }), "only for heads"],
    [() => decodeYoloV5(heads), "2 heads", "anchors for 3"],
    [() => decodeYoloV5(heads, { anchors: [[1, 2], [3]] }), "as many widths as heights"],
    [() => decodeYoloV5([heads[0], heads[0], heads[1]]), "different grids"],
    [() => decodeYoloV5(zeros(1, 18, 18, 21), { anchors: [[1, 1, 2, 2, 3, 3]] }), "classCount"],
    [() => nonMaxSuppression([{ x: 0, y: 0, w: 1, h: 1 }]), "Box 0", "width"],
  ];
  for (const [call, ...parts] of cases) assert.throws(call, invalid(...parts));
});
