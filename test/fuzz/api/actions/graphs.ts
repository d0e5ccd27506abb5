// A graph with a model in it, the registries and serialised tensors.
import assert from "node:assert/strict";
import { answersOf, assertAnswers, SHAPES, valuesOf } from "../nets.ts";
import { OWN } from "../step.ts";
import { api } from "../surface.ts";
import { bufferOf, detach, pick } from "../twists.ts";
import { assertHolds, assertValues } from "../world.ts";

const { Aipp, Tensor } = api.tenon;
const { graph } = api;
const { EngineGraph } = graph;

const shapeIn = ({ nets }) => nets[0].shape ?? SHAPES[0];

function answersTo(world, seed) {
  const input = { shape: shapeIn(world), values: valuesOf(shapeIn(world), seed) };
  return answersOf(world.nets[0], [input, input]);
}

/** An item is `{ seed, onWork }`. */
function graphArguments(world) {
  const [net] = world.nets;
  const prepare = ({ seed, onWork }) => {
    onWork?.();
    const tensor = Tensor.from(valuesOf(shapeIn(world), seed), shapeIn(world));
    return Object.fromEntries(net.inputs.map((name) => [name, tensor]));
  };
  const models = [{ name: "net", path: net.model(), ...net.config }];
  const engines = [
    { name: "prepare", queueSize: 2, next: ["net"] },
    { name: "net", models },
  ];
  return [{ engines }, { nodes: { prepare }, folder: "." }];
}

function subjectOf(world, real) {
  world.endings.push(() => real.close());
  return { real };
}

export const graphSubjects = {
  graph: async (world) => subjectOf(world, await EngineGraph.open(...graphArguments(world))),
};

const onGraph = (act) => Object.assign(act, { subject: () => "graph" });
const signalOf = ({ options }) => ({ signal: options?.signal, context: { user: "me" } });

async function collect(iterable) {
  const all = [];
  for await (const item of iterable) all.push(item);
  return all;
}

export const graphActions = {
  async openGraph(step) {
    const { world } = step;
    await step.start((...args) => EngineGraph.open(...args), graphArguments(world), {
      check: (real) => world.subjects.set("graph", subjectOf(world, real)),
    });
  },

  processItem: onGraph((step, { a, b }, { real, closed }) => {
    const { world } = step;
    const { options, refuses } = world.limits(a);
    const fail = () => {
      throw world.ownError(b >> 2);
    };
    const onWork = pick([undefined, undefined, () => step.meddleLater(), fail], b);
    step.start((...args) => real.process({ seed: b, onWork }, ...args), [{ ...options, context: { user: "me" } }], {
      refuses: [closed && "CLOSED", ...refuses, onWork === fail && OWN],
      check: (results) => assertAnswers(results, answersTo(world, b)),
    });
  }),

  runItems: onGraph((step, { a, b, c }, { real, closed }) => {
    const { world } = step;
    const limits = world.limits(a);
    const items = [0, 1, 2, 3].map((at) => ({ seed: b + at }));
    const run = (options) => collect(real.run(items, options));
    const stream = async (options) => collect(ReadableStream.from(items).pipeThrough(real.stream(options)));
    step.start(c % 2 ? run : stream, [signalOf(limits)], {
      refuses: [closed && "CLOSED", limits.refuses.includes(OWN) && OWN],
      check(results, isDisturbed) {
        assert.deepEqual(
          results.map(({ index }) => index),
          [0, 1, 2, 3],
        );
        for (const { ok, value, index } of results)
          if (ok || !isDisturbed) assertAnswers(value, answersTo(world, b + index));
      },
    });
  }),

  describeGraph: onGraph((step, _, { real, closed }) => {
    assert.equal(real.closed, Boolean(closed));
    assert.ok(real.toMermaid().includes("e0 --> e1"));
    assert.ok(real.description.engines.some(({ name }) => name === "net"));
    step.call((...args) => real.getNode(...args), ["net", 0], {
      check: (node) => assert.equal(node.executionMode, "both"),
    });
    step.call(() => real.estimateMemory(), [], { may: [closed && "CLOSED"], check: (bytes) => assert.ok(bytes > 0) });
  }),

  closeGraph: onGraph((step, { a }, subject) => {
    const { real } = subject;
    step.world.disturbances++;
    if (a % 4 === 0) real[Symbol.dispose]();
    const close = a % 4 === 1 ? () => real[Symbol.asyncDispose]() : (...args) => real.close(...args);
    step.start(close, [{ abort: a % 4 === 2 }]);
    subject.closed = real.closed;
  }),

  readGraph(step, { a }) {
    const description = { engines: [{ name: "first", next: "last" }, { name: "last" }] };
    const bytes = new TextEncoder().encode(JSON.stringify(description));
    const check = ({ engines }) =>
      assert.deepEqual(
        engines.map(({ name }) => name),
        ["first", "last"],
      );
    if (a % 3 === 0) step.call((...args) => EngineGraph.parse(...args), [bytes], { check });
    else if (a % 3 === 1) step.call((...args) => EngineGraph.parseAll(...args)[0], [bytes], { check });
    else
      step.call((...args) => EngineGraph.toMermaid(...args), [description], {
        check: (text) => assert.match(text, /e0 --> e1/),
      });
  },

  /** The chunk's buffer may be detached between two frames. */
  async splitFrames(step, { a }) {
    const split = async (chunk, size) => {
      const frames = [];
      for await (const frame of graph.splitFrames([chunk, Uint8Array.of(6)], size)) {
        frames.push(...frame);
        if (a % 2 && ArrayBuffer.isView(chunk)) detach(bufferOf(chunk));
      }
      return frames;
    };
    await step.start(split, [Uint8Array.of(1, 2, 3, 4, 5), 2], {
      may: [a % 2 && "INVALID_ARGUMENT"],
      check: (frames) => assertValues(frames, [1, 2, 3, 4, 5, 6]),
    });
  },

  async register(step, { a }) {
    const [registry, name] = [a % 2 ? graph.nodes : graph.algorithms, "doubler"];
    const double = (value) => 2 * value;
    const config = { items: [{ name: "outer", subItems: [{ name: "inner", value: "1" }] }] };
    const args = [{ name, config, inputs: [{ name: "x", shape: [1, -1] }] }, a % 2 ? () => double : double];
    if (!step.call((...args) => registry.register(...args), args)) return assert.equal(registry.has(name), false);
    try {
      assert.deepEqual([registry.describe(name).config, registry.list().at(-1).name], [config, name]);
      assert.equal(graph.listOperations().length, 2);
      await step.start(async (...args) => registry.create(...args), [{ name }, { config }], {
        check: (made) => assert.equal((made.process ?? made)(4), 8),
      });
    } finally {
      assert.equal(registry.unregister(name), true);
    }
  },

  createTensor(step, { a, b }) {
    const values = valuesOf([2, 3, 2], b);
    const parameters = Object.entries({ format: "RGB", width: "2", height: "2" }).map(([name, value]) => ({
      name,
      value,
    }));
    const [description, dtype, shape, check] = pick(
      [
        [{ type: "AISimpleTensor" }, "uint8", [12], () => {}],
        [
          { type: "AIImageBuffer", parameters },
          "uint8",
          [12],
          ({ format, width, height }) => assertValues([format, width, height], ["RGB", 2, 2]),
        ],
        [
          { type: "AINeuralNetworkBuffer", name: "in", shape: [3, 4] },
          "float32",
          [3, 4],
          ({ name }) => assert.equal(name, "in"),
        ],
      ],
      a,
    );
    const buffer = (dtype === "uint8" ? Uint8Array : Float32Array).from(values);
    const tensor = step.call((...args) => graph.tensors.create(...args), [description, { buffer, own: b % 2 === 0 }], {
      check,
    });
    if (!tensor) return;
    assertHolds(tensor, { dtype, shape, values });
    const bytes = graph.serializeTensor(tensor);
    step.call((...args) => graph.deserializeTensor(...args), [b % 3 ? bytes : bytes.buffer], {
      check: (copy) => assertHolds(copy, { dtype, shape, values }),
    });
  },

  holdParameters(step) {
    const tensor = graph.tensors.create("AippDynamicParaTensor");
    step.call((aipp) => (tensor.aipp = aipp), [new Aipp({ format: "RGB", width: 6, height: 4 })], {
      check: () => assert.equal(tensor.aipp.options.width, 6),
    });
  },
};
