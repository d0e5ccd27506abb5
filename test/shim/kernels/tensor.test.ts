// The layout, cast and quantising kernels against references. CI also runs this on NEON.
import assert from "node:assert/strict";
import fc from "fast-check";
import { bytesOf } from "../../../src/api/tensor/arrays.ts";
import { cast } from "../../../src/api/tensor/cast.ts";
import { ARRAY_TYPES, DTYPES } from "../../../src/api/tensor/dtype.ts";
import { bitsToHalf, halfToBits } from "../../../src/api/tensor/half.ts";
import { reorder } from "../../../src/api/tensor/layout.ts";
import { Tensor } from "../../../src/mod.ts";
import { assertTensor, invalid, tenonError } from "../../support/expect.ts";
import { noise, runsOf, withBothKernels } from "../../support/kernels.ts";
import { guarded } from "../../support/probe.ts";
import { test } from "../../support/test.ts";

const upTo = (min, max) => fc.integer({ min, max });
const anyLayout = fc.constantFrom("NCHW", "NHWC", "NC4HW4");

function indexIn(layout, [, channels, , pixels], n, c, p) {
  if (layout === "NCHW") return (n * channels + c) * pixels + p;
  if (layout === "NHWC") return (n * pixels + p) * channels + c;
  return ((n * Math.ceil(channels / 4) + (c >> 2)) * pixels + p) * 4 + (c & 3);
}

const lengthIn = (layout, shape) => indexIn(layout, shape, shape[0], 0, 0);

test("any layout becomes any other and comes back, for any element size and shape, between guard pages", () => {
  // Small tensors are done in JavaScript, and the others by the shim.
  const shapes = fc
    .tuple(upTo(1, 3), fc.oneof(upTo(1, 5), upTo(1, 40), upTo(1, 300)), fc.oneof(upTo(0, 60), upTo(2048, 12000)))
    .map(([n, c, count]) => [n, c, 1, Math.ceil(count / n / c)]);
  const dtypes = fc.constantFrom("uint8", "int16", "int32", "int64");
  const property = fc.property(
    shapes,
    dtypes,
    anyLayout,
    anyLayout,
    fc.boolean(),
    (shape, dtype, from, to, atStart) => {
      const Type = ARRAY_TYPES[dtype];
      const values = new Type(noise(lengthIn("NCHW", shape) * Type.BYTES_PER_ELEMENT, shape[3]).buffer);
      const [source, wanted] = [from, to].map((layout) => {
        const array = new Type(lengthIn(layout, shape));
        for (let at = 0; at < values.length; at++) {
          const plane = Math.floor(at / shape[3]);
          array[indexIn(layout, shape, Math.floor(plane / shape[1]), plane % shape[1], at % shape[3])] = values[at];
        }
        return array;
      });
      withBothKernels((kernels) => {
        const [input, output] = [source, wanted].map(({ length }, arena) => guarded(Type, length, arena, atStart));
        input.set(source);
        bytesOf(output).fill(77);
        reorder(dtype, shape, input, from, output, to);
        assert.equal(Buffer.compare(bytesOf(output), bytesOf(wanted)), 0, kernels);
        bytesOf(input).fill(77);
        reorder(dtype, shape, output, to, input, from);
        assert.equal(Buffer.compare(bytesOf(input), bytesOf(source)), 0, kernels);
      });
    },
  );
  fc.assert(property, runsOf(1000));
});

const isHalf = (dtype) => dtype.endsWith("float16");
const storageOf = (dtype) => (isHalf(dtype) ? Uint16Array : ARRAY_TYPES[dtype]);
const numberIn = (dtype, stored) =>
  isHalf(dtype) ? bitsToHalf(dtype, stored) : dtype === "bool" ? Number(stored !== 0) : stored;

function rangeOf(dtype) {
  const size = 2n ** BigInt(8 * ARRAY_TYPES[dtype].BYTES_PER_ELEMENT);
  return dtype.startsWith("u") ? [0n, size - 1n] : [-size / 2n, size / 2n - 1n];
}

/** To the nearest integer of so many significant bits, with ties to even. */
function roundedWhole(value, bits) {
  const size = value < 0n ? -value : value;
  const dropped = BigInt(Math.max(size.toString(2).length - bits, 0));
  const rounded = dropped
    ? ((size + (1n << (dropped - 1n)) - 1n + ((size >> dropped) & 1n)) >> dropped) << dropped
    : size;
  return Number(value < 0n ? -rounded : rounded);
}

function castValue(value, dtype) {
  if (dtype === "bool") return Number(Number(value) !== 0);
  if (dtype.includes("float")) {
    const real =
      typeof value === "bigint"
        ? roundedWhole(value, { float64: 53, float32: 24, float16: 11, bfloat16: 8 }[dtype])
        : value;
    return isHalf(dtype) ? bitsToHalf(dtype, halfToBits(dtype, real)) : dtype === "float32" ? Math.fround(real) : real;
  }
  const [least, most] = rangeOf(dtype);
  const whole =
    value < least ? least : value > most ? most : typeof value === "bigint" ? value : BigInt(Math.trunc(value || 0));
  return dtype.endsWith("64") ? whole : Number(whole);
}

const EDGES = [
  0,
  -0,
  0.5,
  1.5,
  2.5,
  -0.5,
  -1,
  127.5,
  128,
  255.5,
  -128.5,
  65504,
  65519.99,
  65520,
  2 ** -24,
  2 ** -25,
  3 * 2 ** -25,
  1 + 2 ** -11,
  1 + 2 ** -11 + 2 ** -40,
  1 + 2 ** -8,
  2 ** 31,
  -(2 ** 63),
  2 ** 63,
  2 ** 64,
  1e39,
  Number.NaN,
  1 / 0,
  -1 / 0,
  2n ** 60n + 2n ** 36n + 1n,
  2n ** 60n + 2n ** 52n + 1n,
];

/** Noise, and then the values at which conversions go wrong. */
function samplesOf(dtype, length, seed, atStart) {
  const array = guarded(storageOf(dtype), length, 0, atStart);
  bytesOf(array).set(noise(array.byteLength, seed));
  for (let at = length >> 1; at < length; at++) {
    const value = castValue(EDGES[(at + Math.abs(seed)) % EDGES.length], dtype);
    array[at] = isHalf(dtype) ? halfToBits(dtype, value) : value;
  }
  return array;
}

function assertConverts(source, from, to, atStart, wanted, ...quantization) {
  const results = [];
  withBothKernels((kernels) => {
    const target = guarded(storageOf(to), source.length, 1, atStart);
    bytesOf(target).fill(77);
    cast(source, from, target, to, ...quantization);
    const wrong = wanted.findIndex((value, at) => !Object.is(value, numberIn(to, target[at])));
    assert.equal(wrong, -1, `${kernels}: ${from} ${source[wrong]} became ${to} ${target[wrong]}, not ${wanted[wrong]}`);
    results.push(bytesOf(target).slice());
  });
  assert.equal(Buffer.compare(...results), 0, "their NaNs differ");
}

test("every numeric dtype casts to every other, rounding once and saturating", () => {
  const numeric = DTYPES.filter((dtype) => dtype !== "string");
  const property = fc.property(upTo(0, 90), fc.integer(), fc.boolean(), (length, seed, atStart) => {
    for (const from of numeric) {
      const source = samplesOf(from, length, seed, atStart);
      for (const to of numeric)
        assertConverts(
          source,
          from,
          to,
          atStart,
          Array.from(source, (stored) => castValue(numberIn(from, stored), to)),
        );
    }
  });
  fc.assert(property, runsOf(15));
});

test("every float16 and bfloat16 goes to float32 and back", () => {
  const bits = Uint16Array.from({ length: 65536 }, (_, value) => value);
  for (const dtype of ["float16", "bfloat16"]) {
    const values = Array.from(bits, (value) => bitsToHalf(dtype, value));
    assertConverts(bits, dtype, "float32", false, values);
    assertConverts(Float32Array.from(values), "float32", dtype, false, values);
  }
});

test("quantising rounds ties to even and saturates, in the shim as in JavaScript, and dequantising is exact", () => {
  const dtypes = fc.constantFrom("int8", "uint8", "int16", "uint16", "int32", "uint32");
  const scales = fc.oneof(fc.constantFrom(1, 0.5, 2 ** -7), fc.float({ min: 2 ** -20, max: 100, noNaN: true }));
  const zeroPoints = fc.oneof(upTo(-130, 300), upTo(-70000, 70000));
  const property = fc.property(
    dtypes,
    scales,
    zeroPoints,
    upTo(0, 120),
    fc.integer(),
    fc.boolean(),
    (dtype, scale, zeroPoint, length, seed, atStart) => {
      const [least, most] = rangeOf(dtype).map(Number);
      const real = samplesOf("float32", length, seed, atStart);
      for (let at = 0; at < length >> 2; at++) real[at] = ((at + (seed % 100)) / 2) * scale;
      const quantised = Array.from(real, (value) => {
        const ratio = Math.fround(value / scale) || 0;
        const nearest = Math.abs(ratio % 1) === 0.5 ? 2 * Math.round(ratio / 2) : Math.round(ratio);
        return Math.min(Math.max(nearest + zeroPoint, least), most);
      });
      assertConverts(real, "float32", dtype, atStart, quantised, scale, zeroPoint);
      assertTensor(Tensor.from(real, [length]).quantize(dtype, { scale, zeroPoint }), [length], quantised);

      const stored = samplesOf(dtype, length, seed, atStart);
      const restored = Array.from(stored, (value) => Math.fround((value - zeroPoint) * scale));
      assertConverts(stored, dtype, "float32", atStart, restored, scale, zeroPoint);
      assertTensor(Tensor.from(stored, [length]).dequantize({ scale, zeroPoint }), [length], restored);
    },
  );
  fc.assert(property, runsOf(400));
});

test("a tensor's casts keep its shape, its layout and NC4HW4's zeros, and refuse what makes no sense", () => {
  for (const side of [1, 40]) {
    const real = Tensor.from(new Float32Array(3 * side * side).fill(1.5), [1, 3, side, side]).toLayout("NC4HW4");
    const stored = real.quantize("uint8", { scale: 0.5, zeroPoint: 7 });
    const repeated = (value) => Array.from(real.data, (_, at) => (at % 4 === 3 ? 0 : value));
    assertTensor(stored, [1, 3, side, side], repeated(10));
    assertTensor(stored.dequantize({ scale: 0.5, zeroPoint: 7 }), [1, 3, side, side], repeated(1.5));
    assertTensor(real.cast("float16").cast("int64"), [1, 3, side, side], repeated(1).map(BigInt));
    assert.deepEqual([stored.layout, real.cast("float32").data === real.data], ["NC4HW4", false]);
  }
  const floats = Tensor.from([1], [1]);
  assert.throws(() => floats.cast("string"), invalid("not strings"));
  assert.throws(() => Tensor.from(["1"], [1]).cast("int8"), invalid("not strings"));
  assert.throws(() => floats.quantize("int64", { scale: 1 }), invalid("int64"));
  assert.throws(() => floats.dequantize({ scale: 1 }), invalid("not float32"));
  for (const scale of [0, -1, 1e-60, 1e60, Number.NaN, "1"])
    assert.throws(() => floats.quantize("int8", { scale }), invalid("scale"));
  floats.close();
  assert.throws(() => floats.cast("int8"), tenonError("CLOSED"));
});
