// Tensors by themselves, and what a caller can do to their memory.
import assert from "node:assert/strict";
import { inspect } from "node:util";
import { countOf, SHAPES, valuesOf } from "../nets.ts";
import { api } from "../surface.ts";
import { bufferOf, detach, lying, pick, plainValues } from "../twists.ts";
import { assertHolds } from "../world.ts";

const { Tensor } = api.tenon;
const ARRAYS = {
  float32: Float32Array,
  float64: Float64Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
};
const DTYPES = ["float32", "float32", ...Object.keys(ARRAYS)];
const ANY_SHAPES = [...SHAPES, [0, 3, 2, 2], [2 ** 50, 3, 0, 1], [1, 5, 1, 2]];

const as = (dtype, values) => values.map(dtype === "int64" ? BigInt : Number);

/** The same elements in another layout, worked out one at a time. */
function inLayout({ shape, layout: from, values, dtype }, layout) {
  const [n, c, h, w] = from === "NHWC" ? [0, 3, 1, 2].map((axis) => shape[axis]) : shape;
  const [pixels, groups] = [h * w, Math.ceil(c / 4)];
  const placeIn = (order, image, channel, pixel) => {
    if (order === "NHWC") return (image * pixels + pixel) * c + channel;
    if (order === "NC4HW4") return ((image * groups + (channel >> 2)) * pixels + pixel) * 4 + (channel & 3);
    return (image * c + channel) * pixels + pixel;
  };
  const moved = new Array(n * (layout === "NC4HW4" ? 4 * groups : c) * pixels).fill(as(dtype, [0])[0]);
  for (let at = 0; at < n * c * pixels; at++) {
    const place = [Math.floor(at / pixels / c), Math.floor(at / pixels) % c, at % pixels];
    moved[placeIn(layout, ...place)] = values[placeIn(from, ...place)];
  }
  return { dtype, values: moved, shape: layout === "NHWC" ? [n, h, w, c] : [n, c, h, w] };
}

/** An action on one of the world's tensors. */
const onTensor = (act) => (step, choices) => {
  const { world } = step;
  if (world.tensors.length === 0)
    world.keep(Tensor.alloc("float32", SHAPES[0]), { shape: SHAPES[0], values: Array(12).fill(0) });
  act(step, pick(world.tensors, choices.a), choices);
};

export const tensorActions = {
  makeTensor(step, { a, b, c, d }) {
    const [dtype, shape] = [pick(DTYPES, a), pick(ANY_SHAPES, b)];
    const layout = pick([undefined, "NCHW", "NHWC", "NC4HW4"], d);
    const dense = { dtype, shape, values: as(dtype, valuesOf(shape, d)) };
    const { values } = layout === "NC4HW4" ? inLayout(dense, layout) : dense;
    const [array, options] = [ARRAYS[dtype].from(values), { dtype, layout }];
    const [make, args, held = values] = pick(
      [
        [(...args) => Tensor.alloc(...args), [dtype, shape, { layout }], as(dtype, Array(values.length).fill(0))],
        [(...args) => Tensor.from(...args), [array, shape, options]],
        [(...args) => Tensor.from(...args), [plainValues([...values]), shape, options]],
        [(...args) => Tensor.wrap(...args), [array, shape, options]],
      ],
      c,
    );
    step.call(make, args, {
      check: (tensor) => assert.equal(step.world.keep(tensor, { dtype, shape, values: held }).layout, layout),
    });
  },

  makeVastTensor(step, { a, b }) {
    const shape = pick([[2 ** 32], [2 ** 16, 2 ** 16], Array(16).fill(2 ** 53 - 1), Array(17).fill(1)], a);
    step.call((...args) => Tensor.alloc(...args), [pick([...DTYPES, "string"], b), shape], {
      refuses: ["LIMIT_EXCEEDED"],
    });
  },

  readTensor: onTensor((step, entry) => {
    const { real, shape, layout, values, dtype, flaw } = entry;
    const nchw = layout === "NHWC" ? [0, 3, 1, 2].map((axis) => shape[axis]) : shape;
    assert.deepEqual(
      [real.batch, real.channels, real.height, real.width, real.elementCount, real.byteLength, real.closed],
      [...nchw, countOf(shape), values.length * ARRAYS[dtype].BYTES_PER_ELEMENT, flaw === "CLOSED"],
    );
    assert.ok(inspect(real).startsWith(`Tensor ${dtype} [${shape.join(", ")}]`));
    step.call(() => [real.address, real.data], [], { refuses: [flaw], check: () => assertHolds(real, entry) });
  }),

  convertTensor: onTensor((step, entry, { b, c }) => {
    const { real, dtype, shape, values, flaw } = entry;
    const [to, layout] = [pick(DTYPES, c), pick(["NCHW", "NHWC", "NC4HW4"], c)];
    const quantization = { scale: 0.5, zeroPoint: 0 };
    const scaled = (dtype, scale) => ({ dtype, shape, values: values.map((value) => Number(value) * scale) });
    const [convert, args, model, isWrong] = pick(
      [
        () => [(...args) => real.cast(...args), [to], { dtype: to, shape, values: as(to, values) }],
        () => [(...args) => real.toLayout(...args), [layout], inLayout(entry, layout)],
        () => [(...args) => real.quantize(...args), ["int32", quantization], scaled("int32", 2), dtype !== "float32"],
        () => [(...args) => real.dequantize(...args), [{ scale: 1 }], scaled("float32", 1), !/int[13]/.test(dtype)],
      ],
      b,
    )();
    step.call(convert, args, {
      refuses: [flaw, isWrong && "INVALID_ARGUMENT"],
      check: (tensor) => step.world.keep(tensor, model),
    });
  }),

  /** The part outlives the tensor that it came from, and is then one of the world's. */
  shareTensor(step, { a, b, c }) {
    const shape = pick(SHAPES, a).with(0, 3);
    const [values, row, start] = [valuesOf(shape, b), countOf(shape) / 3, c % 3];
    const whole = Tensor.from(values, shape);
    const flat = { shape: [3 * row], values };
    step.call((...args) => whole.reshape(...args), [[-1]], { check: (tensor) => assertHolds(tensor, flat) })?.close();
    // A twist can turn either end into another that is as good.
    const slice = (...ends) => [whole.slice(...ends), [0, 1, 2].slice(...ends)];
    const [part, rows] = step.call(slice, [start, start + 1]) ?? [];
    whole.close();
    if (!part) return;
    const kept = { shape: shape.with(0, rows.length), values: values.slice(rows[0] * row, (rows.at(-1) + 1) * row) };
    assert.deepEqual(step.world.keep(part, kept).real.toJSON().data, kept.values);
  },

  writeTensor: onTensor(({ world }, entry, { b }) => {
    if (entry.flaw || entry.loans > 0 || world.isMeddling || entry.layout === "NC4HW4") return;
    entry.values = as(entry.dtype, valuesOf(entry.shape, b));
    for (const [at, value] of entry.values.entries()) entry.array[at] = value;
  }),

  closeTensor: onTensor((_, entry, { b }) => {
    entry.flaw = "CLOSED";
    if (b % 2) entry.real.close();
    else entry.real[Symbol.dispose]();
  }),

  detachTensor: onTensor(({ world }, entry) => {
    const buffer = bufferOf(entry.array);
    if (!(buffer instanceof ArrayBuffer)) return;
    world.disturbances++;
    if (entry.values.length > 0) entry.flaw ??= "INVALID_ARGUMENT";
    detach(buffer);
  }),

  /** The buffer's own `byteLength` and `transfer` then lie, as it is closed and pooled. */
  tamperWithBuffer: onTensor((_, { array }, { b }) => {
    const buffer = bufferOf(array);
    if (Object.hasOwn(buffer, "byteLength")) return;
    const size = buffer.byteLength;
    let isMoved = false;
    const transfer = () => {
      isMoved = true;
      return b % 2 ? new ArrayBuffer(size) : lying(new ArrayBuffer(8), undefined, size);
    };
    Object.defineProperties(buffer, { transfer: { value: transfer }, byteLength: { get: () => (isMoved ? 0 : size) } });
  }),
};
