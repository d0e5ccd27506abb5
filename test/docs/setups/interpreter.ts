import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { assets } from "../../support/assets.ts";
import { serveHub } from "../../support/hub.ts";
import { float, node, writeModel } from "../../support/models.ts";
import { classifier } from "../stand-ins.ts";

/** As scikit-learn's converter writes one. */
function linearClassifier() {
  const linear = {
    coefficients: Float32Array.of(1, 0, 0, 1),
    intercepts: new Float32Array(2),
    classlabels_ints: [3, 7],
  };
  return writeModel({
    inputs: { x: float("n", 2) },
    outputs: {
      output_label: { dtype: "int64", shape: ["n"] },
      output_probability: { sequence: { key: "int64", value: { dtype: "float32" } } },
    },
    nodes: [
      node("LinearClassifier", ["x"], ["output_label", "scores"], linear, "ai.onnx.ml"),
      node("ZipMap", ["scores"], ["output_probability"], { classlabels_int64s: [3, 7] }, "ai.onnx.ml"),
    ],
  });
}

export default {
  files: () => ({ "model.onnx": classifier(), "sklearn.onnx": linearClassifier() }),
  blocks: {
    "hf://": {
      needs: ["miniLmQuantized"],
      replace: () => ({ "Xenova/all-MiniLM-L6-v2": "me/net" }),
      async given() {
        const hub = await serveHub({ "onnx/model_quantized.onnx": readFileSync(assets.miniLmQuantized) });
        return { hub: { [Symbol.asyncDispose]: hub[Symbol.dispose] } };
      },
    },
    // A busy machine must not reach it.
    "timeout: 500": { replace: () => ({ "timeout: 500": "timeout: 60_000" }) },
    "type Answer": { check: (_, printed) => assert.deepEqual(printed, [[1]]) },
    getInput: { check: ({ probs }) => assert.deepEqual([...probs].map(Math.sign), [1, 0, 0]) },
  },
};
