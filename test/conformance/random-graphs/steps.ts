// The ways in which a random graph grows. Each step takes the builder, a value and the first axis that it may touch.
// It returns its results, or something falsy, having added nothing, if it does not suit that value.
import { derived, isKnown, least, product, sizeIn } from "./builder.ts";

const isFloat = ({ dtype }) => dtype === "float32";
const isNumber = ({ dtype }) => dtype !== "bool";
const hasKnownShape = ({ shape }) => shape.every(isKnown);
const isImage = (x) => isFloat(x) && x.shape.length === 4 && hasKnownShape(x) && typeof x.shape[1] === "number";
const axesOf = ({ shape }, first) => [...shape.keys()].slice(first);
const times = (dims) => derived((...sizes) => product(sizes), ...dims);
const doubled = (shape) => shape.map((dim, axis) => (axis < 2 ? dim : derived((size) => 2 * size, dim)));
const ROUGH = { isExact: false };
/** What stays true of values that are only moved. */
const moved = ({ isDistinct, isIds }, shape) => ({ isDistinct, isIds, shape });

/** Something to combine `x` with: another value, a new input or a constant. */
function partner(g, x, first) {
  const alike = g.values.filter((y) => y !== x && y.dtype === x.dtype && String(y.shape) === String(x.shape));
  if (alike.length > 0 && g.chance(0.6)) return g.pick(alike);
  if (g.inputs.length < 3 && hasKnownShape(x) && g.chance(0.5))
    return g.input(x.dtype, first === 0 && g.chance(0.3) ? [] : x.shape);
  const last = x.shape.length > first && x.shape.at(-1);
  return g.constant(x.dtype, typeof last === "number" && g.chance(0.5) ? [last] : []);
}

/** Gives a step a random axis, of those whose dimension passes `suits`. */
const alongAxis =
  (step, suits = () => true) =>
  (g, x, first) => {
    const axes = hasKnownShape(x) ? axesOf(x, first).filter((axis) => suits(x.shape[axis])) : [];
    return axes.length > 0 && step(g, x, g.pick(axes), first);
  };

const sizeOf = (g, x, axis) =>
  g.add("Gather", [STEPS.shape(g, x), g.constant("int64", [], [axis])], { shape: [] }, { axis: 0 });

const rangeTo = (g, limit, dim) =>
  g.add("Range", [g.constant(limit.dtype, [], [0]), limit, g.constant(limit.dtype, [], [1])], { shape: [dim] });

/** A mask that is sometimes all false. */
const maskOf = (g, x) => g.add("Greater", [x, g.constant("float32", [], [g.pick([0, 0.5, 0.9])])], { dtype: "bool" });

export const STEPS = {
  unary: (g, x) => isFloat(x) && g.add(g.pick(["Relu", "Neg", "Abs"]), [x]),
  squash: (g, x) => isFloat(x) && g.add(g.pick(["Sigmoid", "Tanh"]), [x], ROUGH),
  arithmetic: (g, x, first) => isFloat(x) && g.add(g.pick(["Add", "Sub", "Mul", "Max"]), [x, partner(g, x, first)]),
  integerArithmetic: (g, x, first) =>
    x.dtype.startsWith("int") && g.add(g.pick(["Add", "Sub", "Mul"]), [x, partner(g, x, first)]),

  convolution(g, x) {
    if (!isImage(x)) return;
    const [batch, depth, ...sides] = x.shape;
    const [side, pad, stride, count] = [g.pick([1, 3, 3]), g.between(0, 1), g.pick([1, 1, 2]), g.pick([2, 3, 4, 8])];
    const dilation = side > 1 && stride === 1 ? g.pick([1, 1, 2]) : 1;
    const reach = dilation * (side - 1) + 1 - 2 * pad;
    if (sides.some((dim) => least(dim) < reach) || pad >= side) return;
    const shape = [
      batch,
      count,
      ...sides.map((dim) => derived((size) => Math.floor((size - reach) / stride) + 1, dim)),
    ];
    const weights = [g.constant("float32", [count, depth, side, side]), g.constant("float32", [count])];
    const window = { kernel_shape: [side, side], strides: [stride, stride], dilations: [dilation, dilation] };
    return g.add("Conv", [x, ...weights], { shape, ...ROUGH }, { ...window, pads: Array(4).fill(pad), group: 1 });
  },
  deconvolution(g, x) {
    if (!isImage(x) || x.shape.slice(2).some((dim) => sizeIn(0, dim) > 9)) return;
    const window = { kernel_shape: [2, 2], strides: [2, 2], dilations: [1, 1], pads: [0, 0, 0, 0], group: 1 };
    const weights = g.constant("float32", [x.shape[1], 3, 2, 2]);
    return g.add("ConvTranspose", [x, weights], { shape: doubled(x.shape.with(1, 3)), ...ROUGH }, window);
  },
  upsample(g, x) {
    if (!isImage(x) || x.shape.slice(2).some((dim) => sizeIn(0, dim) > 9)) return;
    const scales = g.constant("float32", [4], [1, 1, 2, 2]);
    const how = { mode: "nearest", coordinate_transformation_mode: "asymmetric", nearest_mode: "floor" };
    return g.add("Resize", [x, scales], { shape: doubled(x.shape) }, how);
  },
  pool(g, x) {
    if (!isImage(x) || x.shape.slice(2).some((dim) => least(dim) < 2)) return;
    const shape = x.shape.map((dim, axis) => (axis < 2 ? dim : derived((size) => size >> 1, dim)));
    return g.add("MaxPool", [x], moved(x, shape), { kernel_shape: [2, 2], strides: [2, 2], pads: [0, 0, 0, 0] });
  },
  globalPool: (g, x) =>
    isImage(x) && g.add("GlobalAveragePool", [x], { shape: [...x.shape.slice(0, 2), 1, 1], ...ROUGH }),
  dense(g, x) {
    const [depth, count] = [x.shape.at(-1), g.between(2, 5)];
    if (!isFloat(x) || x.shape.length < 2 || !hasKnownShape(x) || typeof depth !== "number") return;
    return g.add("MatMul", [x, g.constant("float32", [depth, count])], { shape: x.shape.with(-1, count), ...ROUGH });
  },
  softmax: (g, x, first) =>
    isFloat(x) &&
    x.shape.length > first &&
    hasKnownShape(x) &&
    g.add("Softmax", [x], ROUGH, { axis: x.shape.length - 1 }),
  embedding: (g, x) =>
    x.isIds && x.shape.length < 4 && g.add("Gather", [g.constant("float32", [10, 4]), x], { shape: [...x.shape, 4] }),

  reduce: alongAxis((g, x, axis) => {
    const keepdims = g.between(0, 1);
    const shape = keepdims ? x.shape.with(axis, 1) : x.shape.toSpliced(axis, 1);
    return (
      isFloat(x) && g.add(g.pick(["ReduceMean", "ReduceMax"]), [x], { shape, ...ROUGH }, { axes: [axis], keepdims })
    );
  }),
  toScalar: (g, x) =>
    isFloat(x) &&
    x.shape.length > 0 &&
    hasKnownShape(x) &&
    g.add("ReduceMax", [x], { shape: [] }, { axes: axesOf(x, 0), keepdims: 0 }),
  argMax: alongAxis(
    (g, x, axis) =>
      x.isDistinct &&
      g.add("ArgMax", [x], { dtype: "int64", shape: x.shape.toSpliced(axis, 1) }, { axis, keepdims: 0 }),
  ),
  topK(g, x) {
    if (!x.isDistinct || x.shape.length === 0 || !hasKnownShape(x) || least(x.shape.at(-1)) < 2) return;
    const shape = x.shape.with(-1, 2);
    return g.node("TopK", [x, g.integers([2])], { axis: -1 }, moved(x, shape), { dtype: "int64", shape });
  },

  transpose: alongAxis((g, x, axis, first) => {
    const other = g.pick(axesOf(x, first));
    const perm = axesOf(x, 0).with(axis, other).with(other, axis);
    const shape = perm.map((from) => x.shape[from]);
    return axis !== other && g.add("Transpose", [x], moved(x, shape), { perm });
  }),
  /** As frameworks write it: with a constant if the first dimension is fixed, and else from the tensor's own shape. */
  flatten(g, x) {
    if (x.shape.length < 3 || !hasKnownShape(x)) return;
    const [batch, ...rest] = x.shape;
    const listed = () => g.add("Unsqueeze", [sizeOf(g, x, 0), g.integers([0])], { shape: [1] });
    const target =
      typeof batch === "number"
        ? g.integers([batch, -1])
        : g.add("Concat", [listed(), g.integers([-1])], { shape: [2] }, { axis: 0 });
    return g.add("Reshape", [x, target], moved(x, [batch, times(rest)]));
  },
  unsqueeze(g, x, first) {
    if (x.shape.length > 3) return;
    const axis = g.between(first, x.shape.length);
    return g.add("Unsqueeze", [x, g.integers([axis])], moved(x, x.shape.toSpliced(axis, 0, 1)));
  },
  concat: alongAxis((g, x, axis) => {
    const y = g.inputs.length < 3 && g.chance(0.5) ? g.input(x.dtype, x.shape.with(axis, 2)) : x;
    const dim = derived((a, b) => a + b, x.shape[axis], y.shape[axis]);
    return g.add("Concat", [x, y], { shape: x.shape.with(axis, dim), isIds: x.isIds }, { axis });
  }),
  /** An input that is empty in one run, as a decoder's past is at first. Nothing else reads it. */
  past: alongAxis((g, x, axis) => {
    if (g.inputs.length > 2 || g.chance(0.5)) return;
    const past = g.input(x.dtype, x.shape.with(axis, g.pick(["s0_1_3", "s2_0_3"])));
    g.values.pop();
    const dim = derived((a, b) => a + b, past.shape[axis], x.shape[axis]);
    return g.add("Concat", [past, x], { shape: x.shape.with(axis, dim) }, { axis });
  }),
  split: alongAxis(
    (g, x, axis) => {
      const half = moved(x, x.shape.with(axis, x.shape[axis] / 2));
      return g.node("Split", [x, g.integers([half.shape[axis], half.shape[axis]])], { axis }, half, half);
    },
    (dim) => dim % 2 === 0,
  ),
  slice: alongAxis(
    (g, x, axis) => {
      const shape = x.shape.with(
        axis,
        derived((size) => size - 1, x.shape[axis]),
      );
      return g.add("Slice", [x, ...[1, 1000, axis, 1].map((value) => g.integers([value]))], moved(x, shape));
    },
    (dim) => least(dim) > 1,
  ),

  compare(g, x, first) {
    if (!x.isExact || !isNumber(x)) return;
    const y = partner(g, x, first);
    return g.add(g.pick(isFloat(x) ? ["Greater", "Less"] : ["Equal", "Less"]), [x, y.isExact ? y : x], {
      dtype: "bool",
    });
  },
  logic: (g, x, first) => !isNumber(x) && (g.chance(0.5) ? g.add("Not", [x]) : g.add("And", [x, partner(g, x, first)])),
  select(g, x, first) {
    if (isNumber(x) || !hasKnownShape(x)) return;
    const wanted = { dtype: "float32", shape: x.shape };
    return g.add("Where", [x, partner(g, wanted, first), g.constant("float32", [])], wanted);
  },
  cast(g, x) {
    if (!x.isExact) return;
    const dtype = g.pick(["float32", "int32", "int64", "bool"].filter((other) => other !== x.dtype));
    const source = isFloat(x) ? g.add("Mul", [x, g.constant("float32", [], [8])]) : x;
    return g.add("Cast", [source], { dtype, isIds: x.isIds && dtype.startsWith("int") });
  },

  shape: (g, x) =>
    x.shape.length > 0 && g.add("Shape", [x], { dtype: "int64", shape: [x.shape.length], isExact: true }),
  positions: alongAxis((g, x, axis) => rangeTo(g, sizeOf(g, x, axis), x.shape[axis])),
  /** An input's value is an output's length. */
  count: (g) => g.inputs.length < 3 && g.chance(0.3) && rangeTo(g, g.input("int32", []), g.name("k")),
  nonZero(g, x) {
    if (x.shape.length === 0 || !hasKnownShape(x) || !(isFloat(x) ? x.isExact : !isNumber(x))) return;
    return g.add("NonZero", [isFloat(x) ? maskOf(g, x) : x], { dtype: "int64", shape: [x.shape.length, g.name("k")] });
  },
  /** The elements that pass a threshold. */
  filter(g, x) {
    if (!isFloat(x) || !x.isExact || !hasKnownShape(x)) return;
    const [flat, dim] = [g.add("Reshape", [x, g.integers([-1])], { shape: [times(x.shape)] }), g.name("k")];
    const places = g.add("NonZero", [maskOf(g, flat)], { dtype: "int64", shape: [1, dim] });
    const list = g.add("Squeeze", [places, g.integers([0])], { shape: [dim] });
    return g.add("Gather", [flat, list], { shape: [dim] }, { axis: 0 });
  },
  /** An If whose branches are each one operator on `x`. */
  branch(g, x) {
    if (!isFloat(x) || g.inputs.length > 2 || g.chance(0.5)) return;
    return g.add("If", [g.input("bool", []), x], { dtype: x.dtype, shape: x.shape }, { branches: ["Relu", "Neg"] });
  },
};
