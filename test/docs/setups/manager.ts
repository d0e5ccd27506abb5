import assert from "node:assert/strict";
import { ModelManager, Tensor } from "../../../src/mod.ts";
import { until } from "../../support/managers.ts";
import { float, node, writeModel } from "../../support/models.ts";
import { sums, tfliteModel } from "../stand-ins.ts";

const embedder = writeModel({
  inputs: { features: float("n", 2) },
  outputs: { vector: float("n", 2) },
  nodes: [node("Neg", ["features"], ["vector"])],
});
const features = Tensor.from([1, 2], [1, 2]);
const open = () => ModelManager.open([{ name: "embedder", data: embedder, queueLimit: 1 }]);

export default {
  blocks: {
    "sums.onnx": { files: () => ({ "sums.onnx": sums() }) },
    latestOnly: {
      needs: ["tflite"],
      files: () => ({ "embedder.onnx": embedder, "detector.tflite": tfliteModel() }),
      // A busy machine can take longer.
      replace: () => ({ "timeout: 100 ": "timeout: 60_000 " }),
      check: ({ vector }) => assert.deepEqual([...vector.data], [-1, -2]),
    },
    waitForRoom: {
      types: {
        work: 'import("tenon").Feeds[]',
        save: "(outputs: unknown) => void",
        report: "(error: unknown) => void",
      },
      async given() {
        const ends = [];
        const [save, report] = [() => ends.push("saved"), (error) => ends.push(error)];
        return { manager: await open(), work: Array(4).fill({ features }), save, report, ends };
      },
      async check({ ends }) {
        await until(() => ends.length === 4);
        assert.deepEqual(ends, Array(4).fill("saved"));
      },
    },
    "embedder-2.onnx": {
      files: () => ({ "embedder-2.onnx": embedder }),
      given: async () => ({ manager: await open() }),
      check: ({ manager }) => assert.equal(manager.describe().version, "2"),
    },
  },
};
