// Writes a random graph as TFLite, whose makers have no converter from ONNX.
import { OP, OPTIONS, optionsOf, writeTflite } from "../../support/tflite-writer.ts";
import { arrayOf } from "../zoo/answers.ts";

const CODES = {
  ...OP,
  ...{ TANH: 28, TOPK_V2: 48, ARG_MAX: 56, LESS: 58, GREATER: 61, EQUAL: 71, LOGICAL_AND: 86, LOGICAL_NOT: 87 },
  ...{ SPLIT: 49, TRANSPOSE_CONV: 67, RANGE: 96, RESIZE_NEAREST_NEIGHBOR: 97, ABS: 101, SELECT_V2: 123 },
};
const TYPE_NUMBERS = { int32: 2, int64: 4 };

/** The operators that take the same inputs as ONNX's, with any options that they need. */
const DIRECT = {
  Relu: ["RELU"],
  Neg: ["NEG"],
  Abs: ["ABS"],
  Sigmoid: ["LOGISTIC"],
  Tanh: ["TANH"],
  Add: ["ADD", OPTIONS.add],
  Sub: ["SUB", optionsOf(28, "")],
  Mul: ["MUL", OPTIONS.multiply],
  Max: ["MAXIMUM"],
  Greater: ["GREATER"],
  Less: ["LESS"],
  Equal: ["EQUAL"],
  Not: ["LOGICAL_NOT"],
  And: ["LOGICAL_AND"],
  Where: ["SELECT_V2"],
  Cast: ["CAST"],
  Softmax: ["SOFTMAX", OPTIONS.softmax],
  Gather: ["GATHER", optionsOf(23, "i", 0)],
  Range: ["RANGE"],
  Shape: ["SHAPE", optionsOf(55, "b", TYPE_NUMBERS.int64)],
};

const [TO_NHWC, TO_NCHW] = [
  [0, 2, 3, 1],
  [0, 3, 1, 2],
];
const permuted = ({ dtype, shape }, order) => ({ dtype, shape: order.map((axis) => shape[axis]) });

/** The outputs keep their order, and one that repeats another is the same tensor. */
export function writeAsTflite(graph) {
  const [tensors, nodes, sameAs] = [{}, [], new Map()];
  let unnamed = 0;
  function tensor(value) {
    if (sameAs.has(value)) return tensor(sameAs.get(value));
    value.name ??= `inner${unnamed++}`;
    const { name, dtype, shape, data } = value;
    tensors[name] ??= { dtype, shape: shape.map((dim) => (typeof dim === "number" ? dim : -1)), data };
    return name;
  }
  function add(code, inputs, outputs, options) {
    nodes.push([CODES[code], inputs.map(tensor), [outputs].flat().map(tensor), options]);
    return outputs;
  }
  const int32 = (values, shape = [values.length]) => ({ dtype: "int32", shape, data: arrayOf("int32", values) });
  const narrow = (x) => (x.data ? int32(x.data, x.shape) : add("CAST", [x], { dtype: "int32", shape: x.shape }));
  const transpose = (x, order, y = permuted(x, order)) => add("TRANSPOSE", [x, int32(order)], y);
  const reduce = (code, x, y, { axes, keepdims }) => add(code, [x, int32(axes)], y, optionsOf(27, "b", keepdims));

  function reordered(weights, order) {
    const { shape } = permuted(weights, order);
    const strideOf = (sizes, axis) => sizes.slice(axis + 1).reduce((total, size) => total * size, 1);
    const placeOf = (at) =>
      order.reduce(
        (sum, from, axis) =>
          sum + (Math.floor(at / strideOf(shape, axis)) % shape[axis]) * strideOf(weights.shape, from),
        0,
      );
    return { dtype: "float32", shape, data: weights.data.map((_, at) => weights.data[placeOf(at)]) };
  }

  /** As a converter writes the shape of a result: a constant if it is fixed, and else worked out from the input's. */
  function sizesFor(image, wanted, factors, offsets) {
    if (wanted.every((dim) => typeof dim === "number")) return int32(wanted);
    const list = () => ({ dtype: "int32", shape: [4] });
    const shape = add("SHAPE", [image], list(), optionsOf(55, "b", TYPE_NUMBERS.int32));
    return add(
      "ADD",
      [add("MUL", [shape, int32(factors)], list(), OPTIONS.multiply), int32(offsets)],
      list(),
      OPTIONS.add,
    );
  }

  const OTHERS = {
    ConvTranspose([x, weights], [y]) {
      const [image, result] = [transpose(x, TO_NHWC), permuted(y, TO_NHWC)];
      const sizes = sizesFor(image, result.shape, [1, 2, 2, 0], [0, 0, 0, y.shape[1]]);
      add("TRANSPOSE_CONV", [sizes, reordered(weights, [1, 2, 3, 0]), image], result, optionsOf(49, "bii", 1, 2, 2));
      transpose(result, TO_NCHW, y);
    },
    Resize([x], [y]) {
      const [image, result] = [transpose(x, TO_NHWC), permuted(y, TO_NHWC)];
      const sizes = sizesFor(image, result.shape, [1, 2, 2, 1], [0, 0, 0, 0]);
      const sides = sizes.data
        ? int32(sizes.data.slice(1, 3))
        : add("SLICE", [sizes, int32([1]), int32([2])], { dtype: "int32", shape: [2] });
      transpose(add("RESIZE_NEAREST_NEIGHBOR", [image, sides], result, optionsOf(74, "")), TO_NCHW, y);
    },
    Split: ([x], halves, { axis }) => add("SPLIT", [int32([axis], []), x], halves, optionsOf(35, "i", 2)),
    Identity: ([x], [y]) => sameAs.set(y, x),
    Conv([x, weights, bias], [y], { pads: [pad], strides, dilations }) {
      let image = transpose(x, TO_NHWC);
      const shape = image.shape.map((dim, axis) => (typeof dim === "number" && axis % 3 ? dim + 2 * pad : dim));
      if (pad) image = add("PAD", [image, int32([0, 0, pad, pad, pad, pad, 0, 0], [4, 2])], { dtype: x.dtype, shape });
      const options = optionsOf(1, "biibii", 1, ...strides, 0, ...dilations);
      transpose(add("CONV_2D", [image, reordered(weights, TO_NHWC), bias], permuted(y, TO_NHWC), options), TO_NCHW, y);
    },
    MaxPool: ([x], [y]) =>
      transpose(add("MAX_POOL_2D", [transpose(x, TO_NHWC)], permuted(y, TO_NHWC), OPTIONS.pool(2, 2)), TO_NCHW, y),
    GlobalAveragePool: ([x], [y]) => reduce("MEAN", x, y, { axes: [2, 3], keepdims: 1 }),
    MatMul: ([x, weights], [y]) =>
      add("FULLY_CONNECTED", [x, reordered(weights, [1, 0])], y, optionsOf(8, "bbb", 0, 0, 1)),
    ReduceMean: ([x], [y], attributes) => reduce("MEAN", x, y, attributes),
    ReduceMax: ([x], [y], attributes) => reduce("REDUCE_MAX", x, y, attributes),
    ArgMax: ([x], [y], { axis }) => add("ARG_MAX", [x, int32([axis], [])], y, optionsOf(40, "b", TYPE_NUMBERS.int64)),
    TopK([x, count], [values, places]) {
      const [, found] = add("TOPK_V2", [x, int32(count.data, [])], [values, { dtype: "int32", shape: places.shape }]);
      add("CAST", [found], places);
    },
    Transpose: ([x], [y], { perm }) => transpose(x, perm, y),
    Reshape: ([x, shape], [y]) => add("RESHAPE", [x, narrow(shape)], y),
    Unsqueeze: ([x, axes], [y]) => add("EXPAND_DIMS", [x, narrow(axes)], y),
    Squeeze: ([x, axes], [y]) => add("SQUEEZE", [x], y, optionsOf(30, "l", Array.from(axes.data, Number))),
    Concat: (inputs, [y], { axis }) => add("CONCATENATION", inputs, y, optionsOf(10, "i", axis)),
    Slice([x, start, , axes], [y]) {
      const starts = x.shape.map((_, axis) => (axis === Number(axes.data[0]) ? start.data[0] : 0));
      add("SLICE", [x, int32(starts), int32(x.shape.map(() => -1))], y);
    },
    NonZero: ([x], [y]) => transpose(add("WHERE", [x], permuted(y, [1, 0])), [1, 0], y),
  };

  const inputs = graph.inputs.map(tensor);
  for (const { op, inputs: from, outputs, attributes } of graph.nodes) {
    if (op in DIRECT) add(DIRECT[op][0], from, outputs, DIRECT[op][1]);
    else OTHERS[op](from, outputs, attributes);
  }
  return writeTflite({ tensors, inputs, outputs: graph.outputs.map(tensor), nodes });
}
