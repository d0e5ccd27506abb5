// Builds TFLite graphs operator by operator, in float32, int8 or uint8, working out each shape.
import { OP, optionsOf, writeTflite } from "./tflite-writer.ts";

const ARRAYS = {
  float32: Float32Array,
  int8: Int8Array,
  uint8: Uint8Array,
  int32: Int32Array,
  int64: BigInt64Array,
  bool: Uint8Array,
};
const ACTIVATIONS = { none: 0, relu: 1, unit: 2, relu6: 3 };
const ZERO_POINTS = { int8: -3, uint8: 125 };
const PADDINGS = { same: 0, valid: 1 };

export const countOf = (shape) => shape.reduce((a, b) => a * b, 1);
/** From -1 to 1. */
export const wave = (at, seed) => Math.sin(at * 12.9898 + seed * 78.233);
const isQuantised = (dtype) => dtype in ZERO_POINTS;
const kindOf = (dtype, scale = 1 / 16) =>
  isQuantised(dtype) ? { dtype, scale, zeroPoint: ZERO_POINTS[dtype] } : { dtype };

/** Values from -`size` to `size`, as that tensor stores them. */
export function valuesFor({ shape, dtype, scale, zeroPoint }, seed, size = 7) {
  const stored = (value) =>
    scale
      ? Math.round(value / scale) + zeroPoint
      : dtype === "int64"
        ? BigInt(Math.round(value))
        : dtype === "bool"
          ? value > 0
          : value;
  return ARRAYS[dtype].from({ length: countOf(shape) }, (_, at) => stored(size * wave(at, seed)));
}

function slide(size, window, stride, padding) {
  return size < 0 ? -1 : Math.ceil((padding === "same" ? size : size - window + 1) / stride);
}

/** A tensor's `steps` is how far two correct quantised results can be apart. */
export class Net {
  tensors = {};
  inputs = [];
  nodes = [];

  constructor(dtype = "float32") {
    this.dtype = dtype;
  }

  add(tensor) {
    const name = `t${Object.keys(this.tensors).length}`;
    return (this.tensors[name] = { steps: 0, ...tensor, name });
  }

  input(shape, dtype = this.dtype) {
    const tensor = this.add({ shape, ...kindOf(dtype) });
    this.inputs.push(tensor);
    return tensor;
  }

  constant(shape, size = 1) {
    const tensor = { shape, ...kindOf(this.dtype) };
    return this.add({ ...tensor, data: valuesFor(tensor, this.nodes.length, size) });
  }

  numbers(values, shape = [values.length], dtype = "int32") {
    return this.add({ shape, dtype, data: ARRAYS[dtype].from(values, dtype === "int64" ? BigInt : Number) });
  }

  /** Its output is like its first input, but for `changes`. */
  node(operator, inputs, changes, options) {
    const [{ shape, dtype, scale, zeroPoint }] = inputs;
    const steps = inputs.reduce((total, input) => total + (input?.steps ?? 0), 1);
    const output = this.add({ shape, dtype, scale, zeroPoint, steps, ...changes });
    this.nodes.push([OP[operator], inputs.map((input) => input?.name), [output.name], options]);
    return output;
  }

  write(...outputs) {
    const [inputs, results] = [this.inputs, outputs].map((list) => list.map(({ name }) => name));
    return writeTflite({ tensors: this.tensors, inputs, outputs: results, nodes: this.nodes });
  }

  arithmetic(operator, a, b, activation = "none") {
    const [longer, shorter] = [a.shape, b.shape].sort((x, y) => y.length - x.length);
    const shape = longer.map((dim, at) => (dim === 1 ? (shorter.at(at - longer.length) ?? 1) : dim));
    return this.node(
      operator,
      [a, b],
      { shape },
      optionsOf({ ADD: 11, MUL: 21, SUB: 28 }[operator], "b", ACTIVATIONS[activation]),
    );
  }

  pool(operator, x, { size: [height, width], strides: [down, across], padding = "same", activation = "none" }) {
    const [n, h, w, c] = x.shape;
    const shape = [n, slide(h, height, down, padding), slide(w, width, across, padding), c];
    return this.node(
      operator,
      [x],
      { shape },
      optionsOf(5, "biiiib", PADDINGS[padding], across, down, width, height, ACTIVATIONS[activation]),
    );
  }

  /** They add up to at most 1 for each output, so they enlarge no error. */
  weights(x, shape, axis, { perChannel = this.dtype === "int8", hasBias = true, half = false }) {
    const [channels, seed] = [shape[axis], this.nodes.length];
    const largest = channels / countOf(shape);
    if (!isQuantised(this.dtype)) {
      const floats = (dims, size) => (half ? this.unpacked(dims, size) : this.constant(dims, size));
      return [floats(shape, largest), hasBias ? floats([channels], 1) : undefined];
    }
    const scales = Array.from({ length: perChannel ? channels : 1 }, (_, at) => largest / 127 / (1 + (at % 3)));
    const zeroPoint = this.dtype === "int8" ? 0 : 128;
    const data = valuesFor({ shape, dtype: this.dtype, scale: 1, zeroPoint }, seed, 127);
    const bias = { shape: [channels], dtype: "int32", scale: scales.map((scale) => scale * x.scale) };
    return [
      this.add({ shape, dtype: this.dtype, scale: scales, zeroPoint, axis, data }),
      hasBias
        ? this.add({ ...bias, data: Int32Array.from({ length: channels }, (_, at) => wave(at, seed) / bias.scale[0]) })
        : undefined,
    ];
  }

  /** A float16 constant behind a DEQUANTIZE, as a converter writes it. Some of its values are subnormal. */
  unpacked(shape, size) {
    const exponent = 14 + Math.floor(Math.log2(size));
    const data = Uint16Array.from(
      { length: countOf(shape) },
      (_, at) => ((at % 2) << 15) | ((at % 7 && exponent) << 10) | ((at * 331) % 1024),
    );
    return this.node("DEQUANTIZE", [this.add({ shape, dtype: "float16", data })], { dtype: "float32" });
  }

  /** With a `multiplier` it is depthwise. */
  convolution(
    x,
    { size: [height, width], strides: [down, across] = [1, 1], dilations: [tall, wide] = [1, 1], ...rest },
  ) {
    const { padding = "same", activation = "none", multiplier, groups = 1 } = rest;
    const [n, h, w, c] = x.shape;
    const channels = multiplier ? c * multiplier : rest.channels;
    const shape = [
      n,
      slide(h, (height - 1) * tall + 1, down, padding),
      slide(w, (width - 1) * wide + 1, across, padding),
      channels,
    ];
    const [first, last] = [
      [PADDINGS[padding], across, down],
      [ACTIVATIONS[activation], wide, tall],
    ];
    return multiplier
      ? this.node(
          "DEPTHWISE_CONV_2D",
          [x, ...this.weights(x, [1, height, width, channels], 3, rest)],
          { shape },
          optionsOf(2, "biiibii", ...first, multiplier, ...last),
        )
      : this.node(
          "CONV_2D",
          [x, ...this.weights(x, [channels, height, width, c / groups], 0, rest)],
          { shape },
          optionsOf(1, "biibii", ...first, ...last),
        );
  }

  dense(x, { channels, width = x.shape.at(-1), keepsDims = false, activation = "none", ...rest }) {
    const shape = keepsDims ? x.shape.with(-1, channels) : [Math.max(countOf(x.shape) / width, -1), channels];
    const weights = this.weights(x, [channels, width], 0, { perChannel: false, ...rest });
    return this.node(
      "FULLY_CONNECTED",
      [x, ...weights],
      { shape },
      optionsOf(8, "bbb", ACTIVATIONS[activation], 0, keepsDims),
    );
  }

  concatenate(inputs, axis) {
    const shape = inputs[0].shape.with(
      axis,
      inputs.reduce((total, input) => total + input.shape.at(axis), 0),
    );
    return this.node("CONCATENATION", inputs, { shape }, optionsOf(10, "i", axis));
  }

  pack(inputs, axis) {
    const [{ shape }] = inputs;
    const stacked = shape.toSpliced(axis < 0 ? axis + shape.length + 1 : axis, 0, inputs.length);
    return this.node("PACK", inputs, { shape: stacked }, optionsOf(59, "ii", inputs.length, axis));
  }

  /** SOFTMAX or LOGISTIC, whose quantisation is fixed. */
  squash(operator, x, beta = 1) {
    const fixed = x.scale && { scale: 1 / 256, zeroPoint: x.dtype === "int8" ? -128 : 0 };
    return this.node(operator, [x], fixed, operator === "SOFTMAX" ? optionsOf(9, "f", beta) : undefined);
  }

  reshape(x, shape, from = this.numbers(shape)) {
    return this.node("RESHAPE", from ? [x, from] : [x], { shape }, from ? undefined : optionsOf(17, "l", shape));
  }

  /** As Keras flattens a batch of any size. */
  flatten(x, width) {
    const batch = this.slice(this.shapeOf(x), [], [[0], [1], [1]], [0, 0, 0, 0, 1]);
    return this.reshape(x, [-1, width], this.pack([batch, this.numbers([width], [])], 0));
  }

  pad(x, amounts, dtype) {
    const shape = x.shape.map((dim, at) => (dim < 0 ? -1 : dim + amounts[at][0] + amounts[at][1]));
    return this.node("PAD", [x, this.numbers(amounts.flat(), [amounts.length, 2], dtype)], { shape });
  }

  mean(x, axes, keepsDims) {
    const isReduced = (at) => axes.includes(at) || axes.includes(at - x.shape.length);
    const shape = x.shape.flatMap((dim, at) => (isReduced(at) ? (keepsDims ? [1] : []) : [dim]));
    return this.node("MEAN", [x, this.numbers(axes)], { shape }, optionsOf(27, "b", keepsDims));
  }

  /** `masks` are for the beginning, the end, an ellipsis, new axes and shrinking. */
  slice(x, shape, lists, masks = []) {
    const options = optionsOf(32, "iiiii", ...masks);
    return this.node("STRIDED_SLICE", [x, ...lists.map((list) => this.numbers(list))], { shape }, options);
  }

  cast(x, dtype, scale) {
    return this.node(dtype === "float32" ? "DEQUANTIZE" : "QUANTIZE", [x], {
      scale: undefined,
      ...kindOf(dtype, scale),
    });
  }

  shapeOf(x, dtype = "int32") {
    return this.node(
      "SHAPE",
      [x],
      { shape: [x.shape.length], dtype, scale: undefined },
      optionsOf(55, "b", dtype === "int32" ? 2 : 4),
    );
  }

  transpose(x, order) {
    return this.node("TRANSPOSE", [x, this.numbers(order)], { shape: order.map((axis) => x.shape[axis]) });
  }
}
