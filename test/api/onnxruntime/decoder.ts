// A language model of one float16 attention layer, in the files that transformers.js loads.
import { Tensor } from "../../../src/mod.ts";
import { float, node, writeModel } from "../../support/models.ts";

const [WORDS, WIDTH] = [32, 6];

function weight(shape, seed) {
  const values = Array.from({ length: WORDS * WIDTH }, (_, at) => Math.sin(seed * (at + 1) ** 2));
  return { dtype: "float16", shape, data: Tensor.from(values, shape, { dtype: "float16" }).data };
}

export function decoderFiles() {
  const ids = { dtype: "int64", shape: ["batch_size", "length"] };
  const cache = (length) => ({ dtype: "float16", shape: ["batch_size", 1, length, WIDTH] });
  const model = writeModel({
    inputs: { input_ids: ids, "past_key_values.0.key": cache("past"), "past_key_values.0.value": cache("past") },
    outputs: {
      logits: float("batch_size", "length", WORDS),
      "present.0.key": cache("all"),
      "present.0.value": cache("all"),
    },
    nodes: [
      node("Unsqueeze", ["input_ids", "heads"], ["ids"]),
      ...["key", "value"].flatMap((part) => [
        node("Gather", [`${part}s`, "ids"], [part]),
        node("Concat", [`past_key_values.0.${part}`, part], [`present.0.${part}`], { axis: 2 }),
      ]),
      node("Transpose", ["present.0.key"], ["transposed"], { perm: [0, 1, 3, 2] }),
      node("MatMul", ["value", "transposed"], ["scores"]),
      node("Softmax", ["scores"], ["attention"]),
      node("MatMul", ["attention", "present.0.value"], ["mixed"]),
      node("Squeeze", ["mixed", "heads"], ["hidden"]),
      node("MatMul", ["hidden", "head"], ["halves"]),
      node("Cast", ["halves"], ["logits"], { to: 1 }),
    ],
    weights: {
      heads: { dtype: "int64", shape: [1], data: BigInt64Array.of(1n) },
      keys: weight([WORDS, WIDTH], 1),
      values: weight([WORDS, WIDTH], 2),
      head: weight([WIDTH, WORDS], 3),
    },
  });
  const config = { model_type: "gpt2", n_layer: 1, n_head: 1, n_embd: WIDTH, vocab_size: WORDS };
  return { "config.json": JSON.stringify(config), "onnx/model_fp16.onnx": model };
}
