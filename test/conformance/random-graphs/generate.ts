// Makes a small random graph and feeds for it from a seed, and writes it as ONNX.
import { ELEMENT_TYPES, writeModel } from "../../../src/cli/samples/onnx-writer.ts";
import { base64 } from "../zoo/answers.ts";
import { Builder, RUNS, sizeIn } from "./builder.ts";
import { STEPS } from "./steps.ts";

function addFirstInput(g, { isFloatOnly, keepsBatch }) {
  const isOpen = g.chance(0.7);
  const dim = (low, high, openness) =>
    isOpen && g.chance(openness)
      ? `s${g.between(low + 2, high)}_${g.between(low, low + 1)}_${g.between(low + 2, high)}`
      : g.between(Math.max(low, 2), high);
  const batch = g.chance(0.4) ? 1 : dim(1, 4, 0.7);
  if (g.chance(0.4)) {
    const shape = [batch, g.pick([1, 3, 4]), dim(3, 9, 0.7), dim(3, 9, 0.7)];
    if (isFloatOnly || g.chance(0.85)) return g.input("float32", shape);
    g.values = [g.add("Cast", [g.input("uint8", shape)], { dtype: "float32" })];
    return g.inputs[0];
  }
  const dtype = g.chance(0.6) ? "float32" : g.pick(isFloatOnly ? ["int64"] : ["int64", "int32", "bool"]);
  const shapes = [
    [batch, dim(1, 6, 0.6)],
    [batch, dim(1, 6, 0.7), g.between(2, 6)],
  ];
  if (isFloatOnly && dtype !== "float32") return g.input(dtype, shapes[0]);
  return g.input(dtype, g.pick(keepsBatch ? shapes : [...shapes, ...shapes, [dim(1, 8, 0.9)], []]));
}

function grow(g, { steps = Object.keys(STEPS), without = [], keepsBatch }) {
  const names = steps.filter((name) => !without.includes(name));
  // Most steps suit any value, and would otherwise crowd out those that need an image or ids.
  const choices = [
    ...names,
    ...names.filter((name) => ["convolution", "deconvolution", "embedding", "dense"].includes(name)),
  ];
  for (let [left, tries] = [g.between(1, 6), 200]; left > 0 && tries > 0; tries--) {
    const x = g.chance(0.6) ? g.values.at(-1) : g.pick(g.values);
    const results = STEPS[g.pick(choices)](g, x, keepsBatch ? 1 : 0);
    if (!results) continue;
    g.values.push(...[results].flat());
    left--;
  }
}

/** All that nothing reads, and now and then an inner value, an input, a constant, or one value under two names. */
function chooseOutputs(g, { passesThrough = true }) {
  const read = new Set(g.nodes.flatMap(({ inputs }) => inputs));
  const outputs = new Set(g.values.filter((value) => !read.has(value)));
  const repeat = (value) => outputs.add(g.add("Identity", [value], { original: value.original ?? value.name }));
  if (g.chance(0.3)) outputs.add(g.pick(g.values.filter((value) => passesThrough || !g.inputs.includes(value))));
  if (passesThrough && g.chance(0.2)) repeat(g.pick(g.inputs));
  if (passesThrough && g.chance(0.2)) repeat(g.pick([...outputs]));
  if (passesThrough && g.chance(0.07)) outputs.add(g.add("Neg", [g.constant("float32", [2, 3])]));
  return [...outputs];
}

const feedOf = (g, { name, dtype }, shape) => ({ key: name, dtype, shape, data: base64(g.fill(dtype, shape)) });

/** The first run's feeds, with one dimension of one input changed. That need not be wrong for the graph. */
function oddFeeds(g, feeds, { keepsBatch }) {
  const at = g.between(0, feeds.length - 1);
  const { shape } = feeds[at];
  if (shape.length === 0) return undefined;
  const axis = g.between(0, shape.length - 1);
  // A format that keeps the batch apart shares a batch of 1 among all items, and leaves the batch out of a reshape.
  const suitsAnyBatch = keepsBatch && (shape[0] === 1 || g.nodes.some(({ op }) => op === "Reshape"));
  if (axis === 0 && suitsAnyBatch) return undefined;
  const size = g.pick([shape[axis] + 1, shape[axis] * 3, shape[axis] > 2 ? 2 : 5]);
  return feeds.with(at, feedOf(g, g.inputs[at], shape.with(axis, size)));
}

/**
 * `limits` keeps to what a format has: the `steps` to use or to do `without`, whether it `passesThrough` values,
 * whether it `isFloatOnly` but for an embedding's ids, and whether it `keepsBatch`, the first axis, out of every
 * operator.
 */
export function generate(seed, limits = {}) {
  const g = new Builder(seed);
  const first = addFirstInput(g, limits);
  if (limits.isFloatOnly && first.isIds)
    g.values = [STEPS.embedding(g, (g.chance(0.3) && STEPS.slice(g, first, 1)) || first)];
  grow(g, limits);
  const outputs = chooseOutputs(g, limits);
  const shapeIn = (run, { shape }) => shape.map((dim) => sizeIn(run, dim));
  // The last run has the shapes of the one before it, and other values.
  const runs = [...RUNS, RUNS.at(-1)].map((run) => g.inputs.map((input) => feedOf(g, input, shapeIn(run, input))));
  const odd = Array.from({ length: 3 }, () => oddFeeds(g, runs[0], limits)).filter(Boolean);
  return { seed, inputs: g.inputs, constants: g.constants, nodes: g.nodes, outputs, runs, odd };
}

const namesOf = (values) => values.map(({ name }) => name);

function onnxNode({ op, inputs, outputs, attributes }, typeOf) {
  const node = { op, inputs: namesOf(inputs), outputs: namesOf(outputs), attributes };
  if (op === "Cast") return { ...node, attributes: { to: ELEMENT_TYPES[outputs[0].dtype] } };
  if (op === "Resize") return { ...node, inputs: node.inputs.toSpliced(1, 0, "") };
  if (op !== "If") return node;
  const [then_branch, else_branch] = attributes.branches.map((inner) => {
    const name = `${outputs[0].name}_${inner}`;
    const nodes = [{ op: inner, inputs: [inputs[1].name], outputs: [name] }];
    return { graph: { name, inputs: {}, outputs: { [name]: typeOf(outputs[0]) }, nodes } };
  });
  return { ...node, inputs: [inputs[0].name], attributes: { then_branch, else_branch } };
}

/** A loose model declares no sizes, so that it refuses only what its operators cannot compute. */
export function writeOnnx({ inputs, constants, nodes, outputs }, { isLoose = false } = {}) {
  const typeOf = ({ name, dtype, shape }) => ({
    dtype,
    shape: isLoose ? shape.map((_, at) => `${name}_${at}`) : shape,
  });
  const byName = (values, describe) => Object.fromEntries(values.map((value) => [value.name, describe(value)]));
  return writeModel({
    inputs: byName(inputs, typeOf),
    outputs: byName(outputs, typeOf),
    weights: byName(constants, (constant) => constant),
    nodes: nodes.map((node) => onnxNode(node, typeOf)),
  });
}

/** The graph, a line for each node. */
export function listing({ inputs, nodes, outputs }) {
  const typed = ({ name, dtype, shape }) => `${name}: ${dtype}[${shape}]`;
  const read = ({ name, shape, data }) => (data ? (data.length > 4 ? `weights[${shape}]` : `[${data}]`) : name);
  const settings = (attributes) => JSON.stringify(attributes).replace(/^{}$|"/g, "");
  const line = ({ op, inputs: from, outputs: to, attributes }) =>
    `${to.map(typed).join(", ")} = ${op}(${from.map(read).join(", ")}) ${settings(attributes)}`;
  return [...inputs.map((input) => `input ${typed(input)}`), ...nodes.map(line), `outputs ${namesOf(outputs)}`].join(
    "\n",
  );
}
