// tenon/onnxruntime.
import assert from "node:assert/strict";
import { answersOf, countOf, SHAPES, valuesOf } from "../nets.ts";
import { api } from "../surface.ts";
import { pick, plainValues } from "../twists.ts";
import { assertValues } from "../world.ts";

const { ort } = api;
const { InferenceSession, Tensor } = ort;

function subjectOf(world, real) {
  world.endings.push(() => real.release());
  return { real, net: world.nets[0] };
}

export const dropInSubjects = {
  session: async (world) =>
    subjectOf(world, await InferenceSession.create(world.nets[0].model(), { tenon: world.nets[0].config })),
};

const onSession = (act) => Object.assign(act, { subject: () => "session" });

export const dropInActions = {
  async createSession(step, { a }) {
    const { world } = step;
    const [net] = world.nets;
    const options = {
      tenon: net.config,
      executionProviders: ["cpu"],
      extra: { session: { use_env_allocators: "0" } },
      externalData: [],
    };
    const source = net.declared ? [net.model()] : pick([[net.source()], [net.source().buffer, 0, net.file.length]], a);
    await step.start((...args) => InferenceSession.create(...args), [...source, options], {
      isDropIn: true,
      check(real) {
        world.subjects.set("session", subjectOf(world, real));
        assert.deepEqual([real.inputNames.toSorted(), real.placement.backend], [net.inputs, net.backend]);
      },
    });
  },

  runSession: onSession((step, { a, b, c, d }, { real, net, closed }) => {
    const shape = net.shape ?? pick(SHAPES, a);
    const inputs = net.inputs.map((_, at) => ({ shape, values: valuesOf(shape, b + at) }));
    const feed = ({ values }) => {
      const data = Float32Array.from(values);
      return b % 2 ? new Tensor(data, shape) : { type: "float32", data, dims: shape };
    };
    const [name] = Object.keys(net.outputs);
    const target = new Tensor(new Float32Array(countOf(shape)), shape);
    const fetches = pick([[], [[name]], [{ [name]: target }]], d);
    const { options = {}, refuses } = step.world.limits(c);
    const feeds = Object.fromEntries(inputs.map((input, at) => [net.inputs[at], feed(input)]));
    step.start((...args) => real.run(...args), [feeds, ...fetches, options], {
      isDropIn: true,
      // Any object will do for its options, so junk can take their place.
      refuses: [closed && "CLOSED", ...(step.isTwisted ? [] : refuses)],
      may: refuses,
      check(results) {
        const { values } = answersOf(net, inputs)[name];
        assert.deepEqual(results[name].dims, shape);
        assertValues(results[name].data, values);
        // Fetches that cannot be read as those are taken for the options, as in onnxruntime-node.
        if (d % 3 === 2 && !step.isTwisted) assertValues(target.data, values);
      },
    });
    for (const { data } of Object.values(feeds)) if (data.length) data.fill(99);
  }),

  profile: onSession((step, _, subject) => {
    subject.real.startProfiling();
    step.call(() => subject.real.endProfiling(), [], { refuses: [subject.closed && "CLOSED"] });
  }),

  releaseSession: onSession((step, { a }, subject) => {
    subject.closed = true;
    step.world.disturbances++;
    step.start(() => (a % 2 ? subject.real[Symbol.asyncDispose]() : subject.real.release()), []);
  }),

  async makeDropInTensor(step, { a }) {
    const args = pick(
      [
        ["int64", plainValues([1n, 2n]), [1, 2]],
        ["int64", BigInt64Array.of(1n, 2n), [1, 2]],
        [BigInt64Array.of(1n, 2n), [1, 2]],
      ],
      a,
    );
    // It is over the caller's array, which a getter may have detached.
    const check = ({ data, size, location }, isDisturbed) =>
      isDisturbed || assertValues([data[0], data[1], size, location], [1n, 2n, 2, "cpu"]);
    const tensor = step.call((...args) => new Tensor(...args), args, { isDropIn: true, check });
    if (!tensor) return;
    const may = [tensor.data.length === 0 && "INVALID_ARGUMENT"];
    step.call((...args) => tensor.reshape(...args), [[2, 1]], { isDropIn: true, check, may });
    tensor.dispose();
    await step.start(() => tensor.getData(), [], { refuses: ["CLOSED"] });
  },

  useBrowserMember(step) {
    const tensor = Tensor.fromPinnedBuffer("float32", new Float32Array(1));
    const uses = [
      ...["fromImage", "fromTexture", "fromGpuBuffer", "fromMLTensor"].map((name) => () => Tensor[name]()),
      ...["texture", "gpuBuffer", "mlTensor", "toDataURL", "toImageData"].map((name) => () => tensor[name]()),
    ];
    for (const use of uses) step.call(use, [], { refuses: ["UNSUPPORTED"] });
  },

  setEnvironment(step) {
    step.call((level) => (ort.env.logLevel = level), ["warning"], { isDropIn: true });
    assert.equal(ort.default.env.logLevel, "warning");
    assert.ok(ort.listSupportedBackends().some(({ name }) => name === "cpu"));
  },
};
