// Models that keep a state: one that adds up what it is fed, and a decoder that generates text.
import assert from "node:assert/strict";
import { checksumDecoder, checksumTokens, WORDS } from "../../../api/text/decoders.ts";
import { accumulator, float } from "../../../support/models.ts";
import { OWN } from "../step.ts";
import { api } from "../surface.ts";
import { pick, plainValues } from "../twists.ts";
import { assertHolds } from "../world.ts";

const { Interpreter, Tensor } = api.tenon;
const [ACCUMULATOR, DECODER] = [accumulator(2), checksumDecoder()];
const accumulating = () => ({
  state: { state: "next_state" },
  signature: { inputs: { x: float(2) }, outputs: { y: { dtype: "float32", optional: false } } },
});

async function open(world, file, config) {
  const real = await Interpreter.open(file, { ...world.nets[0].config, ...config });
  world.endings.push(() => real.close());
  return real;
}

export const stateSubjects = {
  accumulator: async (world) => ({ real: await open(world, ACCUMULATOR, accumulating()), sum: 0 }),
  decoder: async (world) => ({ real: await open(world, DECODER, { state: "auto" }) }),
};

const onAccumulator = (act) => Object.assign(act, { subject: () => "accumulator" });
const assertPair = (tensor, sum) => assertHolds(tensor, { shape: [2], values: [sum, 2 * sum] });

function pairOf(value, choice) {
  const pair = [value, 2 * value];
  return pick([plainValues(pair), Float32Array.from(pair), Tensor.from(pair, [2])], choice);
}

/** Calls take effect in the order in which they return, and only if they succeed. So each check waits for the last. */
function startInOrder(step, subject, action, args, { check, refuses }) {
  let result = null;
  const ended = step.start(action, args, { refuses, check: (value) => (result = { value }) });
  subject.checked = step.world.track(Promise.all([ended, subject.checked]).then(() => result && check(result.value)));
}

const tokensOf = (...args) => Array.fromAsync(api.text.generate(...args));

export const stateActions = {
  async openWithState(step, { a, b }) {
    const config = { ...step.world.nets[0].config, ...accumulating() };
    if (a % 3 === 0) config.signature.inputs.x = float(3);
    await step[b % 2 ? "start" : "call"](
      (...args) => Interpreter[b % 2 ? "open" : "openSync"](ACCUMULATOR, ...args),
      [config],
      {
        refuses: [a % 3 === 0 && "INVALID_MODEL"],
        check(real) {
          step.world.endings.push(() => real.close());
          assert.ok(a % 3 > 0 && real.stateful);
          assertPair(real.runSync({ x: [1, 2] }).y, -1);
        },
      },
    );
  },

  accumulate: onAccumulator((step, { a, b, c }, subject) => {
    const [added, { options, refuses }] = [a % 9, step.world.limits(c)];
    startInOrder(step, subject, (...args) => subject.real.run(...args), [{ x: pairOf(added, b) }, options], {
      refuses,
      check: ({ y }) => assertPair(y, -(subject.sum += added)),
    });
  }),

  replaceState: onAccumulator((step, { a, b }, subject) => {
    const [{ real }, sum] = [subject, a % 4];
    const replace = sum ? (...args) => real.setState(...args) : () => real.resetState();
    startInOrder(step, subject, replace, sum ? ["state", pairOf(sum, b)] : [], { check: () => (subject.sum = sum) });
  }),

  readState: onAccumulator((step, _, subject) => {
    startInOrder(step, subject, (...args) => subject.real.getState(...args), ["state"], {
      check: (state) => assertPair(state, subject.sum),
    });
  }),

  /** Each way to sample leaves only the likeliest token. An earlier stream may be left unfinished. */
  generate: Object.assign(
    async (step, { a, b, c, d }, { real }) => {
      const prompt = Array.from({ length: pick([1, 3, 5, 130], a) }, (_, at) => (b + at * at) % WORDS);
      const [written, earlier] = [checksumTokens(prompt, 4), api.text.generate(real, [1])];
      if (d % 3 === 0) assert.equal((await earlier.next()).value, checksumTokens([1], 1)[0]);
      const stop = c % 2 ? plainValues([written[2]]) : undefined;
      const sampling = pick([{}, { topK: 1, seed: b }, { topP: 0.01 }, { temperature: 0.01 }], c >> 1);
      const { options: { signal } = {}, refuses } = step.world.limits(d);
      const forms = [prompt, Int32Array.from(prompt), BigInt64Array.from(prompt, BigInt), prompt.map(BigInt)];
      const ids = plainValues(pick(forms, b));
      const tokens = await step.start(tokensOf, [real, ids, { maxTokens: 4, stop, signal, ...sampling }], {
        refuses: refuses.filter((code) => code === OWN),
        check: (found) => assert.deepEqual(found, stop ? written.slice(0, written.indexOf(stop[0])) : written),
      });
      if (tokens && d % 3 === 0) await assert.rejects(earlier.next(), { code: "SUPERSEDED" });
    },
    { subject: () => "decoder" },
  ),
};
