import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { Interpreter, Tensor } from "../../../src/mod.ts";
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

const encoder = () =>
  writeModel({
    inputs: { ids: { dtype: "int64", shape: ["batch", "length"] } },
    outputs: { vectors: float("batch", "length") },
    nodes: [node("Gather", ["table", "ids"], ["vectors"])],
    weights: { table: { dtype: "float32", shape: [4], data: { location: "weights.bin", offset: 0, length: 16 } } },
  });

export default {
  files: () => ({ "model.onnx": classifier() }),
  blocks: {
    "hf://": {
      replace: () => ({ "Xenova/all-MiniLM-L6-v2": "me/net" }),
      async given() {
        const hub = await serveHub({ "onnx/model_quantized.onnx": classifier(), "tokenizer.json": "{}" });
        return { hub: { [Symbol.asyncDispose]: hub[Symbol.dispose] } };
      },
      check: ({ tokenizerPath }) => assert.ok(existsSync(tokenizerPath)),
    },
    "encoder.onnx": {
      files: () => ({ "encoder.onnx": encoder() }),
      given: () => ({ bytes: new Uint8Array(16) }),
      async check({ source }) {
        await using model = await Interpreter.open(source);
        assert.deepEqual([source.path, model.inputs[0].shape], [resolve("encoder.onnx"), [1, 128]]);
      },
    },
    "gain.onnx": {
      files: () => ({
        "gain.onnx": writeModel({
          inputs: { x: float(2), gain: float(1) },
          outputs: { y: float(2) },
          nodes: [node("Mul", ["x", "gain"], ["y"])],
          weights: { gain: { dtype: "float32", shape: [1], data: Float32Array.of(2) } },
        }),
      }),
    },
    "Interpreter.build": {
      given: () => ({ source: "model.onnx", config: { threads: 1 } }),
      check: (_, [[devices]]) =>
        assert.deepEqual(Object.keys(devices[0]).sort(), ["accelerator", "cores", "id", "name", "type"]),
    },
    "type Answer": {
      given: async () => ({ model: await Interpreter.open(linearClassifier()), features: Tensor.from([0, 1], [1, 2]) }),
      check: ({ answer }) => assert.equal(answer.output_probability[0].get(answer.output_label.data[0]), 1),
    },
    getInput: {
      given: async () => ({ model: await Interpreter.open(classifier([1, 3, 1, 1])), pixels: [1, 2, 3] }),
      check: ({ best }) => assert.deepEqual([...best], [1, 2, 3]),
    },
    "log.toFile": { check: () => assert.ok(existsSync("tenon.log")) },
  },
};
