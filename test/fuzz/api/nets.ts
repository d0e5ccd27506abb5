// Models whose answers can be worked out exactly, and feeds for them.
import assert from "node:assert/strict";
import fc from "fast-check";
import { Model, Tensor } from "../../../src/mod.ts";
import { fixture, sumAndDifference } from "../../support/models.ts";
import { OP, OPTIONS, optionsOf, writeTflite } from "../../support/tflite-writer.ts";
import { copyOn, pick, plainValues } from "./twists.ts";
import { assertHolds } from "./world.ts";

/** Each has another size: one that is copied, a batch, one that a run uses in place, and one that is pooled. */
export const SHAPES = [
  [1, 3, 2, 2],
  [2, 3, 2, 2],
  [1, 3, 28, 26],
  [1, 3, 76, 72],
];
const ANY_SHAPE = [-1, 3, -1, -1];
const SUBTRACT_OPTIONS = 28;

export const countOf = (shape) => shape.reduce((count, dim) => count * dim, 1);
export const isSameShape = (a, b) => String(a) === String(b);

/** Small whole numbers, which every dtype and backend holds exactly. */
export function valuesOf(shape, seed) {
  const values = new Array(countOf(shape));
  for (let at = 0; at < values.length; at++) values[at] = (at * 7 + seed) % 23;
  return values;
}

function tfliteSums(shape, more) {
  const tensor = { shape, ...more };
  return writeTflite({
    key: "sums",
    tensors: { a: tensor, b: tensor, sum: tensor, difference: tensor },
    inputs: ["a", "b"],
    outputs: ["sum", "difference"],
    nodes: [
      [OP.ADD, ["a", "b"], ["sum"], OPTIONS.add],
      [OP.SUB, ["a", "b"], ["difference"], optionsOf(SUBTRACT_OPTIONS, "")],
    ],
  });
}

const SUMS = { inputs: ["a", "b"], outputs: { sum: (a, b) => a + b, difference: (a, b) => a - b }, dtype: "float32" };
const FORK = { inputs: ["x"], outputs: { positive: (x) => Math.max(x, 0), twice: (x) => x + x }, dtype: "float32" };
const fixedTo = (shape, { inputs, outputs }) => ({
  inputs: Object.fromEntries(inputs.map((name) => [name, { shape }])),
  outputs: Object.fromEntries(Object.keys(outputs).map((name) => [name, { shape }])),
});

/** One with a `shape` takes no other. `declared` are the options of its Model. */
const BY_BACKEND = {
  onnx: [
    { ...SUMS, file: sumAndDifference("n", 3, "h", "w") },
    ...[0, 2, 3].map((at) => ({ ...SUMS, file: sumAndDifference(...SHAPES[at]), shape: SHAPES[at] })),
  ],
  tflite: [
    { ...SUMS, file: tfliteSums(ANY_SHAPE) },
    { ...SUMS, file: tfliteSums(SHAPES[2]), shape: SHAPES[2], declared: fixedTo(SHAPES[2], SUMS) },
    { ...SUMS, file: tfliteSums(ANY_SHAPE, { dtype: "int8", scale: 1 }), dtype: "int8" },
  ],
  mnn: [{ ...FORK, file: fixture("fork/model.mnn"), shape: SHAPES[2], declared: fixedTo(SHAPES[2], FORK) }],
};

export function netsOf(backends, implementation) {
  return backends.flatMap((backend) =>
    BY_BACKEND[backend].map((net, at) => ({
      ...net,
      backend,
      config: { threads: 1, implementation },
      // A copy, since a step may detach it.
      source: () => (typeof net.file === "string" ? net.file : new Uint8Array(net.file)),
      model: () => new Model(net.file, net.declared),
      [fc.toStringMethod]: () => `${implementation} ${backend} ${at}`,
    })),
  );
}

/** By output. `inputs` has each input's `{ shape, values }`. */
export function answersOf(net, inputs) {
  const [first, second] = inputs;
  const answer = (compute) => ({
    shape: first.shape,
    values: first.values.map((value, at) => compute(value, second?.values[at])),
  });
  return Object.fromEntries(Object.entries(net.outputs).map(([name, compute]) => [name, answer(compute)]));
}

export function assertAnswers(results, answers, names = Object.keys(answers)) {
  for (const name of names) assertHolds(results[name], answers[name]);
}

/** A feed in some form, with its `shape` and `values`. `kept` is its entry, if it is one of the world's tensors. */
export function feedOf(world, shape, choice, mayBeBare) {
  const values = valuesOf(shape, choice);
  const candidates = world.tensors.filter(
    (entry) => entry.dtype === "float32" && isSameShape(entry.shape, shape) && (entry.layout ?? "NCHW") === "NCHW",
  );
  // Larger ones would not fit a quantised model.
  const kept = pick(candidates, choice >> 3);
  if (choice % 3 === 0 && kept?.values.every((value) => Math.abs(value) < 60))
    return { feed: kept.real, shape, values: kept.values, kept };
  const size = 4 * values.length;
  const buffer = new (choice & 64 ? SharedArrayBuffer : ArrayBuffer)(size, choice & 32 ? { maxByteLength: size } : {});
  const array = copyOn(buffer, new Float32Array(values));
  const forms = [
    () => Tensor.from(array, shape),
    () => Tensor.wrap(array, shape),
    () => Tensor.from(array, shape).toLayout("NC4HW4"),
    () => array,
    () => plainValues([...values]),
  ];
  const feed = pick(forms.slice(0, mayBeBare ? 5 : 3), choice)();
  /** What a caller may do as soon as a call has returned. */
  const spoil = () => (feed instanceof Tensor ? feed.close() : feed[0] !== undefined && feed.fill(99));
  return { feed, shape, values, spoil };
}

/** The feeds and options of a run, and what it must give. `bareShape(name)` is the shape that a bare array has. */
export function requestOf(world, net, { a, b, c, d }, bareShape) {
  const shape = net.shape ?? pick(SHAPES, a);
  const inputs = net.inputs.map((name, at) => feedOf(world, shape, b + 4 * at, isSameShape(bareShape(name), shape)));
  const entries = inputs.map(({ feed }, at) => [net.inputs[at], feed]);
  const feeds = pick([Object.fromEntries(entries), Object.fromEntries(entries), new Map(entries)], a >> 2);
  const limits = world.limits(c);
  const all = Object.keys(net.outputs);
  const outputs = d % 3 === 0 ? [pick(all, d >> 2)] : undefined;
  const names = outputs ?? all;
  const into = d % 4 < 2 ? { [names[0]]: Tensor.wrap(new Float32Array(countOf(shape)), shape) } : undefined;
  if (into && d % 8 < 4) into[names[0]] = Tensor.alloc("float32", shape);
  const answers = answersOf(net, inputs);
  const kept = inputs.flatMap((input) => input.kept ?? []);
  return {
    feeds,
    options: (limits.options || outputs || into) && { ...limits.options, outputs, into },
    refuses: [...limits.refuses, ...kept.map(({ flaw }) => flaw)],
    /** Until `promise` settles, the world's tensors that it reads are not written to. Its own feeds are spoilt. */
    lend(promise) {
      for (const { spoil } of c % 3 ? inputs : []) spoil?.();
      for (const entry of kept) entry.loans++;
      return promise.finally(() => kept.map((entry) => entry.loans--));
    },
    check(results) {
      assert.deepEqual(Object.keys(results).sort(), names.toSorted());
      assertAnswers(results, answers, names);
      if (into) assert.equal(results[names[0]], into[names[0]]);
      world.keep(results[names.at(-1)], answers[names.at(-1)]);
    },
  };
}
