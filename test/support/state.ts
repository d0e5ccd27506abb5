// The property that the state which a model keeps is what a caller would have fed by hand.
import assert from "node:assert/strict";
import { TenonError, Tensor } from "../../src/mod.ts";
import { repeats, SEED } from "./effort.ts";
import { recorded } from "./log.ts";
import { runProgram } from "./process.ts";

/** Gives one of the measurements of state-memory.program.ts. */
export const measureState = async (...args) =>
  JSON.parse(await runProgram("test/support/state-memory.program.ts", args.map(String)));

const plain = ({ dtype, shape, data }) => ({ dtype, shape: [...shape], data: [...data] });
const plainAll = (model, read) => Object.fromEntries(model.outputs.map(({ name }) => [name, plain(read(name))]));

async function invoke(model, feeds, call) {
  for (const [name, feed] of Object.entries(feeds)) model.setInput(name, feed);
  await call();
  return plainAll(model, (name) => model.getOutput(name));
}

const resultsOf = (model, results) => plainAll(model, (name) => results[name]);

/** Each gives the results of a run, as plain values. */
const RUNS = {
  run: async (model, feeds, options) => resultsOf(model, await model.run(feeds, options)),
  runSync: async (model, feeds, options) => resultsOf(model, model.runSync(feeds, options)),
  invoke: (model, feeds, options) => invoke(model, feeds, () => model.invoke(options)),
  invokeSync: (model, feeds, options) => invoke(model, feeds, () => model.invokeSync(options)),
};

const stepOf = (fc) =>
  fc.record({
    call: fc.constantFrom("run", "run", "run", "run", "runSync", "invoke", "invokeSync", "reset", "get", "get", "set"),
    /** A late abort may come before or after the run's end. */
    mishap: fc.constantFrom("none", "none", "none", "none", "abort", "late abort", "failure", "as a job"),
    seed: fc.nat(50),
    waits: fc.boolean(),
  });

function start(model, subject, { call, mishap, seed }) {
  const name = subject.names[seed % subject.names.length];
  if (call === "reset") return model.resetState();
  if (call === "get") return model.getState(name).then(plain);
  if (call === "set") return Promise.all(subject.names.map((each) => model.setState(each, subject.value(each, seed))));
  const stop = new AbortController();
  const options = { none: undefined, failure: undefined, "as a job": { timeout: 600_000 } };
  const feeds = mishap === "failure" && subject.badFeeds ? subject.badFeeds : subject.feeds(seed);
  const running = RUNS[call](model, feeds, mishap in options ? options[mishap] : { signal: stop.signal });
  if (mishap === "abort") stop.abort("enough");
  if (mishap === "late abort") setImmediate(() => stop.abort("enough"));
  return running;
}

/** Makes the calls, without waiting where it need not, and gives their outcomes. */
async function play(model, subject, steps) {
  const outcomes = [];
  for (const each of steps) {
    const isAlone = /Sync|invoke/.test(each.call);
    if (isAlone) await Promise.all(outcomes);
    outcomes.push(Promise.allSettled([start(model, subject, each)]).then(([outcome]) => outcome));
    if (isAlone || each.waits) await outcomes.at(-1);
  }
  return Promise.all(outcomes);
}

/** Gives a value as its input has it, in that one's layout and levels. */
function asFed(model, name, state) {
  model.setInput(name, state[name]);
  const { quantization } = model.inputs.find((input) => input.name === name);
  const fed = plain(model.getInput(name));
  if (!quantization) return fed;
  const { scale, zeroPoint } = quantization;
  return { ...fed, dtype: "float32", data: fed.data.map((level) => Math.fround((level - zeroPoint) * scale)) };
}

/** Only the runs that gave results count. */
function replay(byHand, subject, steps, outcomes) {
  const { pairs, names, fresh } = subject;
  let state = fresh;
  for (const [at, { call, mishap, seed }] of steps.entries()) {
    const { status, value, reason } = outcomes[at];
    if (call in RUNS && mishap === "failure" && subject.badFeeds) assert.ok(reason instanceof TenonError);
    else if (status === "rejected") assert.ok(call in RUNS && mishap.endsWith("abort") && reason === "enough", reason);
    else if (call === "reset") state = fresh;
    else if (call === "get") assert.deepEqual(value, asFed(byHand, names[seed % names.length], state));
    else if (call === "set") state = Object.fromEntries(names.map((name) => [name, subject.value(name, seed)]));
    else {
      const results = byHand.runSync({ ...subject.feeds(seed), ...state });
      const returned = Object.keys(results).filter((name) => !Object.values(pairs).includes(name));
      assert.deepEqual(value, Object.fromEntries(returned.map((name) => [name, plain(results[name])])));
      state = Object.fromEntries(names.map((name) => [name, results[pairs[name]]]));
    }
  }
}

/** Small values of either sign, which differ with the seed. */
export function seeded(shape, seed) {
  const tensor = Tensor.alloc("float32", shape);
  for (let at = 0; at < tensor.data.length; at++) tensor.data[at] = ((at * 7 + seed) % 11) - 4;
  return tensor;
}

/**
 * `open(more)` opens the model with more config, and `pairs` is its `state`. `shapes` has each state's first shape.
 * `feeds(seed)` gives the other inputs, and the vendor fails on `badFeeds`. A value to set has the first shape, with
 * its empty axes filled.
 */
export async function assertKeepsState({ open, pairs, shapes, feeds = () => ({}), badFeeds }, numRuns = 25) {
  await using model = await open({ state: pairs });
  await using byHand = await open({});
  const names = Object.keys(pairs);
  const typed = (name, tensor) => {
    const { dtype, quantization } = byHand.inputs.find((input) => input.name === name);
    return quantization ? tensor : Tensor.from([...tensor.data], tensor.shape, { dtype });
  };
  const fresh = Object.fromEntries(names.map((name) => [name, typed(name, Tensor.alloc("float32", shapes[name]))]));
  const value = (name, seed) =>
    typed(
      name,
      seeded(
        shapes[name].map((dim) => dim || seed % 4),
        seed,
      ),
    );
  const subject = { pairs, names, fresh, feeds, badFeeds, value };
  // It is loaded only now, since the programs that use the other conformance checks would each load it.
  const { default: fc } = await import("fast-check");
  const property = fc.asyncProperty(fc.array(stepOf(fc), { minLength: 5, maxLength: 25 }), async (drawn) => {
    // With no other input, a state of zeros would stay so.
    const steps = model.inputs.length > 0 ? drawn : [{ ...drawn[0], call: "set" }, ...drawn];
    await model.resetState();
    replay(byHand, subject, steps, await play(model, subject, steps));
  });
  await recorded("fatal", () => fc.assert(property, { seed: SEED, numRuns: repeats(numRuns) }));
}
