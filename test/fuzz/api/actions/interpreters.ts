// An interpreter's stages, runs and bound tensors.
import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { answersOf, assertAnswers, feedOf, isSameShape, requestOf, SHAPES, valuesOf } from "../nets.ts";
import { Step } from "../step.ts";
import { api } from "../surface.ts";
import { lying, pick } from "../twists.ts";
import { assertHolds, assertValues } from "../world.ts";

const { Interpreter, Model, Tensor } = api.tenon;

/** `bound` and `resized` are by input. `answers` are the last invoke's, or null where that may have failed. */
function subjectOf(world, real, net, isLoaded = true) {
  world.endings.push(() => subject.isDropped || real.close());
  const subject = { real, net, isLoaded, bound: {}, resized: {}, answers: undefined, runs: 0, invokes: 0 };
  return subject;
}

export const interpreterSubjects = Object.fromEntries(
  [0, 1].map((slot) => [
    `interpreter ${slot}`,
    async (world, net = world.nets[slot]) => subjectOf(world, await Interpreter.open(net.model(), net.config), net),
  ]),
);

const slotOf = ({ e }) => `interpreter ${Number(e % 4 === 0)}`;
const onInterpreter = (act) => Object.assign(act, { subject: slotOf });
/** Whether a pending invoke has ended is not known, so these wait for it. */
const onBound = (act) => Object.assign(act, { subject: slotOf, isReady: ({ invokes }) => invokes === 0 });

const flawOf = ({ closed, isLoaded }) => (closed ? "CLOSED" : !isLoaded && "INVALID_STATE");
const busy = ({ runs, invokes }) => runs + invokes > 0 && "BUSY";
const bareShapeOf = ({ net, resized }, name) => net.shape ?? resized[name];
const boundShapeOf = (subject, name) => subject.bound[name]?.shape ?? bareShapeOf(subject, name);

function sourceOf(step, net, choice) {
  const file = net.source();
  const forms = typeof file === "string" ? [file, pathToFileURL(file)] : [file, file.buffer];
  if (!net.declared && choice % 3) return pick(forms, choice);
  const check = (model) =>
    assert.deepEqual([model.path, model.weightsPath], [file.endsWith?.("") ? file : undefined, undefined]);
  return step.call((...args) => new Model(...args), [pick(forms, choice), net.declared], { check }) ?? net.model();
}

function invoke(step, subject, choice, how) {
  const { real, net, bound } = subject;
  const inputs = () => net.inputs.map((name) => bound[name]);
  const isSet = inputs().every(Boolean);
  // What a vendor makes of shapes that contradict each other is its own affair.
  const isOdd = isSet && inputs().some(({ shape }) => !isSameShape(shape, inputs()[0].shape));
  const answers = isSet && !isOdd ? answersOf(net, inputs()) : null;
  const { options, refuses } = step.world.limits(choice);
  subject.answers = null;
  return step[how]((...args) => (how === "call" ? real.invokeSync(...args) : real.invoke(...args)), [options], {
    refuses: [flawOf(subject), ...refuses, !isSet && "INVALID_STATE"],
    may: [how === "call" && busy(subject), ...(isOdd || step.mayMeddle ? ["BACKEND_FAILED", "INVALID_ARGUMENT"] : [])],
    check: (_, isDisturbed) => (subject.answers = isDisturbed ? null : answers),
  });
}

/** Or too few commands would get as far as an answer. */
function mostlySet({ world }, choices, subject) {
  if (choices.d % 4 > 0 && subject.invokes === 0 && !subject.net.inputs.every((name) => subject.bound[name]))
    interpreterActions.setInputs(new Step(world), choices, subject);
}

export const interpreterActions = {
  async openInterpreter(step, choices) {
    const { a, b, c, d } = choices;
    const { world } = step;
    const net = pick(world.nets, a);
    const how = pick(["open", "openSync", "build"], c);
    const check = (real) => {
      assert.deepEqual({ ...real.context.config }, net.config);
      world.subjects.set(slotOf(choices), subjectOf(world, real, net, how !== "build"));
    };
    const args = [sourceOf(step, net, b), net.config];
    // One that is replaced is left to the collector.
    if (d % 2) Object.assign(world.subjects.get(slotOf(choices)) ?? {}, { isDropped: true });
    await step[how === "open" ? "start" : "call"]((...args) => Interpreter[how](...args), args, { check });
  },

  loadInterpreter: onInterpreter(async (step, { a }, subject) => {
    const stage = pick(["init", "initSync", "load", "loadSync"], a);
    await step[stage.endsWith("Sync") ? "call" : "start"](() => subject.real[stage](), [], {
      refuses: [subject.closed && "CLOSED"],
      // Its bytes may have been detached since it was built.
      may: [!subject.isLoaded && "INVALID_MODEL"],
      check: () => (subject.isLoaded ||= stage.startsWith("load")),
    });
  }),

  describeInterpreter: onInterpreter((step, { a }, subject) => {
    const { real, net, isLoaded } = subject;
    assert.equal(real.closed, Boolean(subject.closed));
    step.call(
      () => [
        real.inputs,
        real.outputs,
        real.graphs,
        real.metadata,
        real.placement,
        real.delegates,
        real.defaultInputs,
        real.stateful,
        real.stateInputs,
      ],
      [],
      {
        refuses: [!isLoaded && flawOf(subject)],
        check([inputs, outputs, graphs, , { backend, pid }, , defaultInputs, stateful, stateInputs]) {
          assert.deepEqual([defaultInputs, stateful, stateInputs], [[], false, []]);
          assert.deepEqual([backend, pid === process.pid], [net.backend, net.config.implementation === "local"]);
          assert.deepEqual(
            [...inputs, ...outputs].map(({ name }) => name).sort(),
            [...net.inputs, ...Object.keys(net.outputs)].sort(),
          );
          assert.ok(Object.isFrozen(inputs[0].shape) && graphs.length === 1 && real.devices.includes(real.device));
        },
      },
    );
    const ask = a % 2 ? (...args) => real.inputBinding(...args) : (...args) => real.outputBinding(...args);
    step.call(ask, [0, Tensor.alloc("int64", [1])], {
      refuses: [flawOf(subject)],
      check: ({ zeroCopy }) => assert.equal(zeroCopy, false),
    });
  }),

  resetState: onInterpreter((step, _, subject) => {
    const { real } = subject;
    step.start(() => real.resetState(), [], { refuses: [flawOf(subject)] });
    const refuses = [flawOf(subject) || "INVALID_ARGUMENT"];
    step.start((...args) => real.getState(...args), [0], { refuses });
    step.start((...args) => real.setState(...args), [0, [1]], { refuses });
  }),

  run: onInterpreter((step, choices, subject) => {
    const { feeds, options, refuses, check, lend } = requestOf(step.world, subject.net, choices, (name) =>
      bareShapeOf(subject, name),
    );
    subject.runs++;
    const prediction = { refuses: [flawOf(subject), ...refuses], check };
    lend(step.start((...args) => subject.real.run(...args), [feeds, options], prediction)).then(() => subject.runs--);
  }),

  runSync: onInterpreter((step, choices, subject) => {
    const { feeds, options, refuses, check } = requestOf(step.world, subject.net, choices, (name) =>
      bareShapeOf(subject, name),
    );
    const prediction = { refuses: [flawOf(subject), ...refuses], may: [busy(subject)], check };
    step.call((...args) => subject.real.runSync(...args), [feeds, options], prediction);
  }),

  /** It has no elements, so no limit on size stops it, and a vendor may keep a dimension in 32 bits. */
  runEmpty: onInterpreter((step, { a, b }, subject) => {
    const { real, net } = subject;
    const shape = [0, 3, 2, 2].with(2 + (b % 2), pick([2, 2 ** 31, 2 ** 32 + 2, 2 ** 53 - 1], a));
    const feeds = net.inputs.map(() => Tensor.alloc("float32", shape));
    step.call((...args) => real.runSync(...args), [feeds], {
      refuses: [flawOf(subject), net.shape && "INVALID_ARGUMENT"],
      may: [busy(subject), "INVALID_ARGUMENT", "LIMIT_EXCEEDED", "UNSUPPORTED", "BACKEND_FAILED"],
      check: (results) => Object.values(results).map((tensor) => assertHolds(tensor, { shape, values: [] })),
    });
  }),

  setInputs: onBound((step, { a, b }, subject) => {
    const { real, net } = subject;
    const shape = net.shape ?? pick(SHAPES, a);
    for (const [at, name] of net.inputs.entries()) {
      const { feed, values, kept } = feedOf(step.world, shape, b + at, isSameShape(boundShapeOf(subject, name), shape));
      step.call((...args) => real.setInput(...args), [name, feed, { native: false }], {
        refuses: [flawOf(subject), kept?.flaw],
        may: [subject.invokes > 0 && "BUSY"],
        check: () => (subject.bound[name] = { shape, values }),
      });
    }
  }),

  resizeInputs: onBound((step, { a }, subject) => {
    const { real, net } = subject;
    const shape = pick(SHAPES, a);
    for (const name of net.inputs) {
      step.call((...args) => real.resizeInput(...args), [name, shape], {
        refuses: [flawOf(subject), net.shape && net.shape !== shape && "INVALID_ARGUMENT"],
        may: [subject.invokes > 0 && "BUSY"],
        check() {
          if (!isSameShape(boundShapeOf(subject, name), shape)) subject.bound[name] = undefined;
          subject.resized[name] = shape;
        },
      });
    }
  }),

  /** The view's memory is then moved away or tampered with, and written to at the end, when it is nobody's. */
  writeInput: onBound((step, { a, b, c }, subject) => {
    const { real, net, bound } = subject;
    const name = pick(net.inputs, a);
    const shape = boundShapeOf(subject, name);
    const view = step.call((...args) => real.getInput(...args), [name], {
      refuses: [flawOf(subject), !shape && "INVALID_STATE"],
    });
    if (!view) return;
    assertHolds(view, { dtype: net.dtype, ...(bound[name] ?? { shape, values: valuesOf(shape, 0).fill(0) }) });
    bound[name] = { shape, values: valuesOf(shape, b) };
    let array = view.data;
    for (const [at, value] of bound[name].values.entries()) array[at] = value;
    if (Object.hasOwn(array, "buffer")) return;
    if (c % 4 === 0) array = new Float32Array(ArrayBuffer.prototype.transfer.call(array.buffer));
    else if (c % 4 === 1) view.close();
    else if (c % 8 === 2) lying(array.buffer, undefined, 0);
    else if (c % 8 === 3) lying(array);
    subject.escaped = [...(subject.escaped ?? []), array];
  }),

  /** The feeds are the bound inputs' own views, and an output goes to the first of them or to a wrapping of its array. */
  runOnViews: onBound((step, choices, subject) => {
    const [{ real, net, bound }, { a }] = [subject, choices];
    mostlySet(step, choices, subject);
    const inputs = net.inputs.map((name) => bound[name]);
    if (flawOf(subject) || net.dtype !== "float32" || step.mayMeddle) return;
    if (!inputs.every((input) => input?.values.every((value) => Math.abs(value) < 60))) return;
    if (!inputs.every(({ shape }) => isSameShape(shape, inputs[0].shape))) return;
    const [views, answers] = [net.inputs.map((name) => real.getInput(name)), answersOf(net, inputs)];
    const [name] = Object.keys(answers);
    const into = { [name]: a % 2 ? views[0] : Tensor.wrap(views[0].data, inputs[0].shape) };
    const feeds = Object.fromEntries(net.inputs.map((input, at) => [input, views[at]]));
    step.call((...args) => real.runSync(...args, { into }), [feeds], {
      may: [busy(subject)],
      check(results, isDisturbed) {
        if (!isDisturbed) assertAnswers(results, answers);
        if (bound[net.inputs[0]] === inputs[0]) bound[net.inputs[0]] = answers[name];
      },
    });
  }),

  invokeSync: onInterpreter((step, choices, subject) => {
    mostlySet(step, choices, subject);
    invoke(step, subject, choices.a, "call");
  }),

  invoke: onBound((step, choices, subject) => {
    const [{ real, net, bound }, { a }] = [subject, choices];
    mostlySet(step, choices, subject);
    const isSet = net.inputs.every((name) => bound[name]);
    const isPending = isSet && !step.isTwisted && !flawOf(subject) && step.world.limits(a).refuses.length === 0;
    subject.invokes++;
    invoke(step, subject, a, "start").then(() => subject.invokes--);
    const { shape } = bound[net.inputs[0]] ?? {};
    const calls = [
      () => real.setInput(0, Tensor.alloc("float32", shape)),
      () => real.resizeInput(0, shape),
      () => real.getInput(0),
      () => real.getOutput(0),
      () => real.invokeSync(),
    ];
    for (const call of isPending ? calls : []) step.call(call, [], { refuses: ["BUSY", subject.closed && "CLOSED"] });
  }),

  readOutput: onBound((step, { a, b }, subject) => {
    const { real, net, answers } = subject;
    const [name, native] = [pick(Object.keys(net.outputs), a), b % 2 === 0];
    step.call((...args) => real.getOutput(...args), [name, { native }], {
      refuses: [flawOf(subject), answers === undefined && "INVALID_STATE"],
      may: [answers === null && "INVALID_STATE"],
      check(view) {
        if (subject.answers) assertHolds(view, { ...subject.answers[name], dtype: native ? net.dtype : "float32" });
      },
    });
  }),

  closeInterpreter: onInterpreter((step, { a }, subject) => {
    const { real, escaped = [] } = subject;
    subject.closed = true;
    step.world.disturbances++;
    if (a % 3 === 0) real[Symbol.dispose]();
    const closing = step.start(() => (a % 3 === 1 ? real[Symbol.asyncDispose]() : real.close()), []);
    closing.then(() => {
      for (const array of escaped) step.world.scribbles.push(array);
    });
  }),

  async getModelInfo(step, { a, b }) {
    const net = pick(step.world.nets, a);
    await step.start((...args) => api.tenon.getModelInfo(...args), [sourceOf(step, net, b), net.config], {
      check: ({ backend, inputs }) => assertValues([backend, inputs.length], [net.backend, net.inputs.length]),
    });
  },
};
