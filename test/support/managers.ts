// Models and helpers for the manager's tests.
import assert from "node:assert/strict";
import { ModelManager, Tensor } from "../../src/mod.ts";
import { sleep } from "./expect.ts";
import { counter, counting, FOREVER, float, node, ramp, writeModel } from "./models.ts";

/** y = base + ids, by looking them up, so an id past `size` fails in the backend. */
export function lookUp(base = 0, { first = "n", size = 1000 } = {}) {
  return writeModel({
    inputs: { ids: { dtype: "int32", shape: [first] } },
    outputs: { y: float(first) },
    nodes: [node("Gather", ["table", "ids"], ["y"])],
    weights: { table: { dtype: "float32", shape: [size], data: ramp(size, base) } },
  });
}

export const ids = (...values) => ({ ids: Tensor.from(Int32Array.from(values), [values.length]) });
export const answerOf = async (promise) => [...(await promise).y.data];

export const openOne = (data, options, config) => ModelManager.open([{ name: "m", data, ...options }], config);

/** A manager of `counter` whose one instance is busy until `unblock`. */
export async function openBlocked(options) {
  const manager = await openOne(counter(), options);
  const stopper = new AbortController();
  const blocker = manager.process("m", counting(FOREVER), { signal: stopper.signal }).catch(() => {});
  const unblock = () => {
    stopper.abort();
    return blocker;
  };
  return { manager, unblock, [Symbol.asyncDispose]: () => unblock().then(() => manager.close()) };
}

export async function until(condition) {
  for (let waited = 0; !condition(); waited += 2) {
    assert.ok(waited < 20_000, `${condition} never came true`);
    await sleep(2);
  }
}
