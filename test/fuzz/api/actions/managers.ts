// A manager with two models, of which one batches. test/api/manager/ has the finer points of its queues.
import assert from "node:assert/strict";
import { countOf, requestOf, SHAPES } from "../nets.ts";
import { api } from "../surface.ts";
import { pick } from "../twists.ts";

const { ModelManager } = api.tenon;
const NAMES = ["single", "batched"];

const netOf = (world, name) => (name === "single" ? world.nets[0] : world.batchedNet);

function descriptionOf(world, name, choice = 0) {
  const net = netOf(world, name);
  const file = net.declared || choice % 2 ? { path: net.model() } : { data: net.source() };
  return { name, ...file, ...net.config, ...(name === "batched" && { batching: { maxBatch: 4, steps: [1, 2, 4] } }) };
}

function subjectOf(world, real) {
  world.endings.push(async (hasFailed) => {
    for (const name of hasFailed ? [] : real.names) {
      const { queued, running } = real.statistics(name);
      assert.deepEqual({ queued, running }, { queued: 0, running: 0 });
    }
    await real.close();
  });
  return { real, names: new Set(NAMES), requests: 0 };
}

export const managerSubjects = {
  manager: async (world) => subjectOf(world, await ModelManager.open(NAMES.map((name) => descriptionOf(world, name)))),
};

const onManager = (act) =>
  Object.assign((step, choices, subject) => act(step, choices, subject, pick(NAMES, choices.e)), {
    subject: () => "manager",
  });
const flawOf = ({ closed, names }, name) => (closed ? "CLOSED" : !names.has(name) && "INVALID_ARGUMENT");

function requestTo({ world }, choices, name) {
  const net = netOf(world, name);
  const request = requestOf(world, net, choices, () => net.shape);
  const more = choices.c % 2 === 0 && { priority: choices.d % 3, requestId: "mine", context: { user: "me" } };
  return { ...request, args: [name, request.feeds, more ? { ...request.options, ...more } : request.options] };
}

export const managerActions = {
  async openManager(step, { a }) {
    const { world } = step;
    const args = [
      NAMES.map((name) => descriptionOf(world, name, a)),
      { queueLimit: 99, items: [{ name: "instances", value: 1 }] },
    ];
    await step.start((...args) => ModelManager.open(...args), args, {
      check: (real) => world.subjects.set("manager", subjectOf(world, real)),
    });
  },

  /** Up to three at once, of one shape, so that they can be merged. */
  process: onManager((step, choices, subject, name) => {
    for (let at = 0; at <= (choices.e >> 1) % 3; at++) {
      const { args, refuses, check, lend } = requestTo(step, { ...choices, b: choices.b + at }, name);
      subject.requests++;
      const prediction = { refuses: [flawOf(subject, name), ...refuses], check };
      lend(step.start((...args) => subject.real.process(...args), args, prediction)).then(() => subject.requests--);
    }
  }),

  processSync: onManager((step, choices, subject, name) => {
    const { args, refuses, check } = requestTo(step, choices, name);
    // An instance is free a little after its request has settled, and a load may be under way.
    step.call((...args) => subject.real.processSync(...args), args, {
      refuses: [flawOf(subject, name), ...refuses],
      may: ["BUSY"],
      check,
    });
  }),

  waitForRoom: onManager((step, { a }, subject, name) => {
    const { options, refuses } = step.world.limits(a);
    step.start((...args) => subject.real.waitForRoom(...args), [name, options], {
      refuses: [flawOf(subject, name), ...refuses],
    });
  }),

  setListener: onManager((step, { a }, { real }) => {
    const onProcessDone = () => {
      step.meddleLater();
      if (a % 2) throw step.world.ownError(a >> 1);
    };
    step.call((...args) => real.setListener(...args), [a % 5 ? { onProcessDone } : null]);
  }),

  describeManager: onManager((step, _, subject, name) => {
    const { real, names, closed } = subject;
    const { inputs, backend } = netOf(step.world, name);
    assert.deepEqual([real.closed, real.isValid()], [Boolean(closed), !closed && names.size > 0]);
    assert.deepEqual(real.names.sort(), closed ? [] : [...names].sort());
    const ask = (name) => [
      real.describe(name),
      real.getTensorDimensions(name),
      real.estimateMemory(name),
      real.statistics(name),
    ];
    step.call(ask, [name], {
      refuses: [flawOf(subject, name)],
      check([{ placement }, dimensions, bytes, { queued }]) {
        assert.deepEqual([placement.backend, dimensions.inputs.length], [backend, inputs.length]);
        assert.ok(bytes > 0 && queued >= 0 && queued <= subject.requests);
      },
    });
  }),

  createTensors: onManager((step, { a }, subject, name) => {
    const { real } = subject;
    const net = netOf(step.world, name);
    const shape = net.shape ?? pick(SHAPES, a);
    const zeros = { shape, values: Array(countOf(shape)).fill(0) };
    const shapes = Object.fromEntries(net.inputs.map((input) => [input, shape]));
    const check = (tensors) => Object.values(tensors).map((tensor) => step.world.keep(tensor, zeros));
    const refuses = [flawOf(subject, name)];
    const feeds = step.call((...args) => real.createInputs(...args), [name, { shapes }], { refuses, check });
    if (!feeds || flawOf(subject, name) || !real.canPreallocateOutputs(name)) return;
    step.call((...args) => real.createOutputs(...args), [name, { ...feeds }], { check });
  }),

  idle: onManager((step, { a }, subject, name) => {
    const { real } = subject;
    const refuses = [flawOf(subject, name)];
    if (a % 3 === 0) step.start((...args) => real.idleRelease(...args), [name], { refuses });
    else if (a % 3 === 1) step.start((...args) => real.idleResume(...args), [name], { refuses });
    else
      step.call((...args) => real.setMaxIdleTime(...args), [pick([0, 60_000], a)], {
        refuses: [subject.closed && "CLOSED"],
      });
  }),

  changeModel: onManager(async (step, { a, b }, subject, name) => {
    const { real, names } = subject;
    const how = names.has(name) ? pick(["replace", "replace", "unload"], a) : "load";
    const changed = step.start(
      (...args) => real[how](...args),
      [how === "unload" ? name : descriptionOf(step.world, name, b)],
      {
        refuses: [subject.closed && "CLOSED"],
        check: () => how === "load" && names.add(name),
      },
    );
    if (how === "unload") step.world.disturbances++;
    if (how === "unload" && !real.names.includes(name)) names.delete(name);
    await changed;
  }),

  closeManager: onManager((step, { a }, subject) => {
    subject.closed = true;
    step.world.disturbances++;
    if (a % 3 === 0) subject.real[Symbol.dispose]();
    step.start(() => (a % 3 === 1 ? subject.real[Symbol.asyncDispose]() : subject.real.close()), []);
  }),
};
