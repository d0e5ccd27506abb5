// Runs the NNRt delegate in a real TFLite, over the TEST DOUBLE of NNRt.
import assert from "node:assert/strict";
import { Interpreter, Tensor } from "../../src/mod.ts";
import { nnrtDouble } from "../api/backends/nnrt/rows.ts";
import { assets } from "./assets.ts";
import { watched } from "./doubles/kit.ts";
import { assertNear } from "./expect.ts";
import { recorded } from "./log.ts";
import { valuesFor } from "./tflite-net.ts";

export { nnrtDouble };
export const nnrt = (options, more) => ({ name: "nnrt", options: { libraryPath: nnrtDouble(), ...options }, ...more });
export const openOn = (library, bytes, config) => Interpreter.open(bytes, { libraryPath: assets[library], ...config });

/** Stored values for each of a Net's inputs, with `open` for its dynamic dimensions. */
export function feedsOf(net, open = 1) {
  return net.inputs.map((input, seed) => {
    const shape = input.shape.map((dim) => (dim < 0 ? open : dim));
    return Tensor.from(valuesFor({ ...input, shape }, seed), shape, { dtype: input.dtype });
  });
}

export function assertSameResults(outputs, got, wanted) {
  for (const { name, scale, steps } of outputs) {
    assert.deepEqual(got[name].shape, wanted[name].shape);
    assertNear([...got[name].data].map(Number), [...wanted[name].data].map(Number), scale ? steps : 1e-4, 1e-5);
  }
}

/** Requires the same results with and without the delegate. Returns its report, and the double's counts. */
export async function compare(library, net, outputs, { options, settings = {}, sizes = [1] } = {}) {
  const bytes = net.write(...outputs);
  await using plain = await openOn(library, bytes);
  let report = {};
  const counts = await watched(nnrtDouble(), settings, () =>
    recorded("fatal", async () => {
      await using model = await openOn(library, bytes, { delegates: [nnrt(options)] });
      [report] = model.delegates;
      for (const size of sizes) {
        const [got, wanted] = [model, plain].map((each) => each.runSync(feedsOf(net, size), { native: true }));
        assertSameResults(outputs, got, wanted);
      }
    }),
  );
  return { ...report, counts };
}
