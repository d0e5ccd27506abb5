// Each case prints the megabytes that a spike added, and those that were left. It never calls the collector.
import assert from "node:assert/strict";
import { SPIKE } from "../../../src/base/spike.ts";
import { Interpreter, Tensor } from "../../../src/mod.ts";
import { configOf, ROWS } from "../../conformance/rows.ts";
import { sleep } from "../../support/expect.ts";
import { float, negate, node, writeModel } from "../../support/models.ts";
import { megabytesOf, settled } from "../../support/spikes.ts";

const LEFT = 50;
const LENGTH = 20_000_000;
SPIKE.periodMs = 100;

/** `work` takes whether to be large. With `isBusy`, small work goes on after the spike. */
async function measure(work, { pid = process.pid, isBusy = false } = {}) {
  const resident = () => megabytesOf("VmRSS", process.pid, pid);
  for (let round = 0; round < 20; round++) await work(false);
  const before = resident();
  let peak = 0;
  await work(true, () => (peak = resident() - before));
  const left = await settled(() => resident() - before, LEFT, isBusy ? () => work(false) : undefined);
  for (const isLarge of [false, true]) await work(isLarge);
  console.log(JSON.stringify({ peak, left, goal: LEFT }));
}

function ones(shape) {
  const tensor = Tensor.alloc("float32", shape);
  tensor.data.fill(1);
  return tensor;
}

/** Its input and its output are tiny, however much the vendor needs between them. */
const summing = writeModel({
  inputs: { x: float(1), shape: { dtype: "int64", shape: [1] } },
  outputs: { y: float(1) },
  nodes: [
    node("Expand", ["x", "shape"], ["wide"]),
    node("Neg", ["wide"], ["negated"]),
    node("ReduceMax", ["negated"], ["y"]),
  ],
});

const CASES = {
  async row(name) {
    const row = ROWS[name];
    const model = await Interpreter.open(row.fork, configOf(row));
    const work = async (isLarge, onPeak) => {
      const side = isLarge ? 2048 : 8;
      const shape = model.inputs[0].layout === "NHWC" ? [1, side, side, 4] : [1, 4, side, side];
      model.resizeInput("x", shape);
      const { twice } = await model.run({ x: ones(shape) });
      onPeak?.();
      assert.deepEqual([twice.data.length, twice.data[0], twice.data.at(-1)], [4 * side * side, 2, 2]);
    };
    await measure(work, { pid: model.placement.pid });
  },

  async call(method, implementation) {
    const model = await Interpreter.open(negate("n"), { implementation });
    const work = async (isLarge, onPeak) => {
      const x = ones([isLarge ? LENGTH : 4]);
      const y = method === "invoke" ? undefined : (await model[method]([x])).y;
      if (!y) model.setInput(0, x);
      // As in a long run, the input is still needed when Tenon first has the host collect.
      if (!y && onPeak) await sleep(4 * SPIKE.periodMs);
      if (!y) await model.invoke();
      assert.equal(x.data[0], 1);
      onPeak?.();
      assert.equal((y ?? model.getOutput(0)).data.at(-1), -1);
    };
    await measure(work, { pid: model.placement.pid, isBusy: true });
  },

  async arena() {
    const model = await Interpreter.open(summing);
    await measure(async (isLarge, onPeak) => {
      assert.equal((await model.run([[3], [isLarge ? 2 * LENGTH : 4]])).y.data[0], -3);
      onPeak?.();
    });
  },

  pool: () =>
    measure((isLarge, onPeak) => {
      const tensors = Array.from({ length: isLarge ? 40 : 1 }, () => ones([1_000_000]));
      onPeak?.();
      for (const tensor of tensors) tensor.close();
    }),

  /** As in a long queue, each result takes the memory of a feed that was held, and is dropped. */
  drain: () =>
    measure(async (isLarge, onPeak) => {
      const shape = [isLarge ? 1_000_000 : 4];
      const feeds = Array.from({ length: 40 }, () => ones(shape));
      onPeak?.();
      if (onPeak) await sleep(6 * SPIKE.periodMs);
      for (const feed of feeds) {
        feed.close();
        ones(shape);
        if (onPeak) await sleep(SPIKE.periodMs / 4);
      }
    }),
};

await CASES[process.argv[2]](...process.argv.slice(3));
