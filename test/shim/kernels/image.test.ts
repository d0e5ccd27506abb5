// The image kernels against a reference, and against OpenCV and Pillow. CI also runs this on NEON.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import fc from "fast-check";
import { ARRAY_TYPES } from "../../../src/api/tensor/dtype.ts";
import { shim } from "../../../src/ffi/shim.ts";
import { Aipp, Tensor } from "../../../src/mod.ts";
import { assertNear } from "../../support/expect.ts";
import { noise, runsOf, withBothKernels } from "../../support/kernels.ts";
import { fixture } from "../../support/models.ts";
import { guarded } from "../../support/probe.ts";
import { test } from "../../support/test.ts";
import { FORMATS, layoutOf, referenceFor } from "./aipp-reference.ts";

const upTo = (min, max) => fc.integer({ min, max });
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 3 });
const several = (arbitrary, length) => fc.array(arbitrary, { minLength: length, maxLength: length });
const perChannel = (arbitrary) => maybe(fc.oneof(arbitrary, several(arbitrary, 3)));
const fraction = (limit) => upTo(-1000, 1000).map((value) => (value * limit) / 997);

const reordering = several(upTo(0, 2), 3).map((order) => order.flatMap((at) => [0, 0, 0].with(at, 256)));
const bias = fc.oneof(several(upTo(0, 255), 3), fc.constant([0, 0, 0]));
const csc = fc.record({
  matrix: fc.oneof(several(upTo(-300, 600), 9), reordering, several(fc.constantFrom(-32768, -1, 0, 256, 32767), 9)),
  inputBias: bias,
  outputBias: bias,
});

const spanIn = (side) => upTo(1, side).chain((length) => fc.tuple(upTo(0, side - length), fc.constant(length)));
const eighths = (min, max) =>
  fc.oneof(
    upTo(min, max),
    upTo(8 * min, 8 * max).map((value) => value / 8),
  );
const spanAbout = (side) => fc.tuple(eighths(-3 - (side >> 2), side), eighths(1, side + 4));
const cropOf = (spanOf, frame) =>
  fc.tuple(spanOf(frame.width), spanOf(frame.height)).map(([[x, width], [y, height]]) => ({ x, y, width, height }));
const cropIn = (frame) => fc.oneof(cropOf(spanIn, frame), cropOf(spanAbout, frame));
const normalising = {
  mean: perChannel(fc.oneof(upTo(0, 255), fraction(300))),
  min: perChannel(fraction(255)),
  varReci: perChannel(fc.oneof(fraction(0.1), fraction(1e5))),
};
const sides = { top: upTo(0, 2), bottom: upTo(0, 2), left: upTo(0, 9), right: upTo(0, 9) };
const padding = fc.oneof(
  fc.record({ ...sides, value: fraction(300) }),
  fc.record({ ...sides, color: several(upTo(0, 255), 3) }),
);
const resize = fc.record({
  width: fc.oneof(upTo(1, 12), upTo(1, 70)),
  height: upTo(1, 7),
  filter: fc.constantFrom("bilinear", "bilinear", "bilinear", "antialias", "bicubic"),
});

const anyOptions = fc
  .record({ format: fc.constantFrom(...FORMATS), width: fc.oneof(upTo(1, 20), upTo(1, 200)), height: upTo(1, 9) })
  .chain((frame) =>
    fc
      .record({
        stride: maybe(upTo(0, 19).map((more) => layoutOf(frame).rowBytes + more)),
        heightStride: maybe(upTo(frame.height, frame.height + 3)),
        chromaStride: /^(NV|I4)/.test(frame.format)
          ? maybe(upTo(frame.width + 1, frame.width + 9))
          : fc.constant(undefined),
        ascendRules: fc.constant(true),
        swapRbUv: fc.boolean(),
        csc: frame.format === "GRAY" ? fc.constant(undefined) : maybe(csc),
        crop: maybe(cropIn(frame)),
        resize: maybe(resize),
        padding: maybe(padding),
        ...normalising,
        items: fc.option(fc.array(fc.record({ crop: cropIn(frame), ...normalising }), { minLength: 1, maxLength: 3 }), {
          nil: undefined,
          freq: 2,
        }),
      })
      .map((rest) => ({ ...frame, ...rest, items: rest.resize && rest.items })),
  );

const layout = fc.constantFrom("NCHW", "NHWC", "NC4HW4");
const anyOutput = fc.oneof(
  fc.record({ layout, dtype: fc.constantFrom("float32", "float32", "float16", "uint8", "int8") }),
  fc.record({
    layout,
    dtype: fc.constantFrom("uint8", "int8", "uint16", "int16"),
    quantization: fc.record({ scale: fc.constantFrom(0.0078125, 0.0186, 0.5, 3, 1e5), zeroPoint: upTo(-128, 255) }),
  }),
);

function isRefusedAsSaturating(options, frames, output) {
  try {
    if (output.quantization) new Aipp(options).apply(frames, output);
    return false;
  } catch (error) {
    return error.message.includes("would saturate");
  }
}

test("this CPU's vector kernels are the ones in use", () => assert.equal(shim().tenon_has_simd(), 1));

test("SIMD and scalar both equal the reference for any format, size, stride, crop and output, between guard pages", () => {
  const property = fc.property(
    anyOptions,
    anyOutput,
    fc.integer(),
    fc.boolean(),
    fc.boolean(),
    (options, output, seed, isShared, atStart) => {
      const { size } = layoutOf(options);
      const count = isShared ? 1 : (options.items?.length ?? 1);
      const bytes = guarded(Uint8Array, count * size, 0, atStart);
      bytes.set(noise(bytes.length, seed));
      const frames = Array.from({ length: count }, (_, at) => bytes.slice(at * size, (at + 1) * size));
      fc.pre(!isRefusedAsSaturating(options, bytes, output));
      const { shape, values } = referenceFor(frames, options, output);
      withBothKernels((kernels) => {
        const data = guarded(ARRAY_TYPES[output.dtype], values.length, 1, atStart).fill(77);
        new Aipp(options).apply(bytes, { ...output, into: Tensor.wrap(data, shape, { layout: output.layout }) });
        const wrong = values.findIndex(
          (value, at) => value !== data[at] && !(Number.isNaN(value) && Number.isNaN(data[at])),
        );
        assert.equal(wrong, -1, `${kernels}: element ${wrong} is ${data[wrong]}, not ${values[wrong]}`);
      });
    },
  );
  fc.assert(property, runsOf(1500));
});

const turnedOptions = fc
  .record({ format: fc.constantFrom(...FORMATS), width: fc.oneof(upTo(1, 9), upTo(1, 40)), height: upTo(1, 24) })
  .chain((frame) =>
    fc
      .record({
        stride: maybe(upTo(0, 19).map((more) => layoutOf(frame).rowBytes + more)),
        ascendRules: fc.constant(true),
        swapRbUv: fc.boolean(),
        csc: frame.format === "GRAY" ? fc.constant(undefined) : maybe(csc),
        crop: fc
          .tuple(
            cropIn(frame),
            fc.oneof(
              fraction(6.2),
              upTo(-4, 4).map((quarters) => (quarters * Math.PI) / 2),
            ),
          )
          .map(([crop, angle]) => ({ ...crop, angle })),
        resize: maybe(resize),
        padding: maybe(padding),
      })
      .map((rest) => ({ ...frame, ...rest })),
  );

test("on turned crops SIMD equals scalar, and both are within a level of the reference, between guard pages", () => {
  const property = fc.property(turnedOptions, layout, fc.integer(), fc.boolean(), (options, layout, seed, atStart) => {
    const frame = guarded(Uint8Array, layoutOf(options).size, 0, atStart);
    frame.set(noise(frame.length, seed));
    const { shape, values } = referenceFor([frame], options, { dtype: "float32", layout });
    const results = [];
    withBothKernels(() => {
      const data = guarded(Float32Array, values.length, 1, atStart).fill(777);
      new Aipp(options).apply(frame, { into: Tensor.wrap(data, shape, { layout }) });
      results.push(data.slice());
    });
    assertNear(results[0], results[1], 0);
    // A bicubic's overshoot can double a level by which the upright crop differs.
    assertNear(results[0], values, options.resize?.filter === "bicubic" ? 2 : 1);
  });
  fc.assert(property, runsOf(1000));
});

test("SIMD equals scalar on turned crops of many tiles, up to each edge of the frame", () => {
  const size = fc.record({ width: upTo(1, 90), height: upTo(1, 70) });
  const cases = [fc.constantFrom(...FORMATS), cropIn({ width: 70, height: 50 }), fraction(6.2), size, fc.boolean()];
  const property = fc.property(...cases, (format, crop, angle, resize, atStart) => {
    const options = { format, width: 70, height: 50, csc: { to: "BGR" }, crop: { ...crop, angle }, resize };
    const frame = guarded(Uint8Array, layoutOf(options).size, 0, atStart);
    frame.set(noise(frame.length, resize.width));
    const results = [];
    withBothKernels(() => results.push(new Aipp(options).apply(frame).data));
    assertNear(results[0], results[1], 0);
  });
  fc.assert(property, runsOf(600));
});

test("NV12 as an output is the three channels with the last two averaged, between guard pages", () => {
  const property = fc.property(turnedOptions, upTo(1, 20), upTo(1, 5), fc.boolean(), (drawn, across, down, atStart) => {
    const [width, height] = [2 * across, 2 * down];
    const options = { ...drawn, resize: { width, height, fit: "letterbox" }, padding: { color: [9, 99, 199] } };
    const frame = noise(layoutOf(options).size, across);
    const { data } = new Aipp({ ...options, csc: { to: "YUV" } }).apply(frame);
    const chroma = Array.from({ length: width * down }, (_, at) => {
      const first = (1 + (at % 2)) * width * height + 2 * width * Math.floor(at / width) + ((at % width) & ~1);
      return Math.round((data[first] + data[first + 1] + data[first + width] + data[first + width + 1]) / 4);
    });
    withBothKernels(() => {
      const into = Tensor.wrap(guarded(Uint8Array, 3 * width * down, 1, atStart), [1, 3 * down, width, 1]);
      new Aipp({ ...options, csc: { to: "NV12" } }).apply(frame, { into });
      assertNear(into.data, [...data.subarray(0, width * height), ...chroma], 0);
    });
  });
  fc.assert(property, runsOf(200));
});

test("SIMD equals scalar on frames as wide and as tall as the limit, shrunk or enlarged", () => {
  for (const [format, width, height, across, down] of [
    ["NV12", 16384, 6, 227, 3],
    ["RGB", 16384, 2, 1, 1],
    ["I420", 5, 16384, 3, 2],
    ["YUYV", 3, 2, 16384, 3],
    ["ABGR", 2, 3, 2, 16384],
    ["NV21", 1920, 108, 640, 36],
  ]) {
    for (const filter of ["bilinear", "antialias", "bicubic"]) {
      const options = { format, width, height, csc: { to: "BGR" }, resize: { width: across, height: down, filter } };
      const frame = guarded(Uint8Array, layoutOf(options).size, 0);
      frame.set(noise(frame.length, width));
      for (const crop of [undefined, { x: 0, y: 0, width, height, angle: 1e-4 }]) {
        const results = [];
        withBothKernels(() => results.push(new Aipp({ ...options, crop }).apply(frame).data));
        assertNear(results[0], results[1], 0);
      }
    }
  }
});

test("bilinear is within one level of OpenCV's, and the antialiased filters of Pillow's", () => {
  const source = readFileSync(fixture("resized/source.rgb"));
  for (const filter of ["bilinear", "antialias", "bicubic"]) {
    const wanted = readFileSync(fixture(`resized/${filter}.rgb`));
    withBothKernels(() => {
      const got = [
        [7, 5],
        [29, 17],
        [61, 9],
        [96, 50],
      ].flatMap(([width, height]) => {
        const aipp = new Aipp({ format: "RGB", width: 61, height: 43, resize: { width, height, filter } });
        return [...aipp.apply(source, { dtype: "uint8", layout: "NHWC" }).data];
      });
      assertNear(got, wanted, 1);
      // Only a weight that OpenCV's floats round the other way may differ.
      if (filter === "bilinear") assert.ok(got.filter((level, at) => level !== wanted[at]).length < got.length / 50);
    });
  }
});

test("turned crops, and those that leave the frame, are within one level of OpenCV's warpAffine", () => {
  const source = readFileSync(fixture("resized/source.rgb"));
  withBothKernels(() => {
    const got = [
      [{ x: 18, y: 12, width: 24, height: 18, angle: 0.7 }, 32, 24],
      [{ x: 12.25, y: 14.5, width: 35.5, height: 11, angle: -2.8 }, 17, 9],
      [{ x: 30, y: -9, width: 50, height: 40, angle: 0.35 }, 21, 20],
      [{ x: -7.5, y: 20.25, width: 30, height: 40 }, 19, 23],
    ].flatMap(([crop, width, height]) => {
      const aipp = new Aipp({ format: "RGB", width: 61, height: 43, crop, resize: { width, height } });
      return [...aipp.apply(source, { dtype: "uint8", layout: "NHWC" }).data];
    });
    assertNear(got, readFileSync(fixture("resized/turned.rgb")), 1);
  });
});
