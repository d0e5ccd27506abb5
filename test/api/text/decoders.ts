// Made-up decoders, whose tokens can be worked out without them.

import { ELEMENT_TYPES } from "../../../src/cli/samples/onnx-writer.ts";
import { Tensor } from "../../../src/mod.ts";
import { float, node, writeModel } from "../../support/models.ts";

export const WORDS = 31;

const integers = (...values) => ({ dtype: "int64", shape: [values.length], data: BigInt64Array.from(values, BigInt) });
const cast = (from, to, dtype) => node("Cast", [from], [to], { to: ELEMENT_TYPES[dtype] });

/** Row n has its highest logit at n. */
const PEAKS = Array.from({ length: WORDS * WORDS }, (_, at) => (at % WORDS === Math.floor(at / WORDS) ? 2 : 0));

/**
 * The next token is a checksum of every token so far, of their positions, and of the mask's ones. It picks a row of
 * `table` for the logits. Like a real merged export, one that `isMerged` ignores its past unless told that it has one,
 * and then takes only one token. A run with more than `mostTokens` fails.
 */
export function checksumDecoder({
  dtype = "int64",
  logitsDtype = "float32",
  table = PEAKS,
  hasPositions = true,
  isMerged = false,
  keepsLastRow = false,
  length = "sequence_length",
  mostTokens = 1000,
  moreInputs = {},
} = {}) {
  const cache = (axis) => ({ dtype: "int64", shape: ["batch_size", 1, axis, 1] });
  const branch = (name, nodes) => ({ graph: { name, inputs: {}, outputs: { [name]: { dtype: "int64" } }, nodes } });
  const append = (from, to) => node("Concat", ["past_key_values.0.key", from], [to], { axis: 2 });
  const merged = node("If", ["use_cache_branch"], ["present.0.key"], {
    then_branch: branch("longer", [node("Reshape", ["keys", "single"], ["key"]), append("key", "longer")]),
    else_branch: branch("first", [node("Identity", ["keys"], ["first"])]),
  });
  return writeModel({
    inputs: {
      input_ids: { dtype, shape: ["batch_size", length] },
      attention_mask: { dtype, shape: ["batch_size", "total_sequence_length"] },
      ...(hasPositions && { position_ids: { dtype, shape: ["batch_size", length] } }),
      "past_key_values.0.key": cache("past_sequence_length"),
      ...(isMerged && { use_cache_branch: { dtype: "bool", shape: [1] } }),
      ...(keepsLastRow && { num_logits_to_keep: { dtype: "int64", shape: [] } }),
      ...moreInputs,
    },
    outputs: {
      logits: { dtype: logitsDtype, shape: ["batch_size", "rows", WORDS] },
      "present.0.key": cache("total_sequence_length"),
    },
    nodes: [
      cast("input_ids", "ids", "int64"),
      cast("attention_mask", "mask", "int64"),
      node("Shape", ["ids"], ["count"], { start: 1 }),
      node("Gather", ["allowed", "count"], ["zero"]),
      hasPositions ? cast("position_ids", "positions", "int64") : node("Identity", ["zero"], ["positions"]),
      node("Add", ["positions", "one"], ["factors"]),
      node("Mul", ["ids", "factors"], ["products"]),
      node("Unsqueeze", ["products", "spareAxes"], ["keys"]),
      isMerged ? merged : append("keys", "present.0.key"),
      node("Squeeze", ["present.0.key", "spareAxes"], ["history"]),
      node("Add", ["history", "mask"], ["terms"]),
      node("CumSum", ["terms", "one"], ["sums"]),
      keepsLastRow ? node("Mul", ["num_logits_to_keep", "one"], ["rows"]) : node("Add", ["count", "zero"], ["rows"]),
      node("Sub", ["zero", "rows"], ["start"]),
      node("Slice", ["sums", "start", "end", "one"], ["latest"]),
      node("Mod", ["latest", "words"], ["next"]),
      node("Gather", ["table", "next"], ["logits"]),
    ],
    weights: {
      one: integers(1),
      end: integers(2 ** 40),
      words: integers(WORDS),
      spareAxes: integers(1, 3),
      allowed: integers(...Array(mostTokens + 1).fill(0)),
      ...(isMerged && { single: integers(1, 1, 1, 1) }),
      table: weight(table, [WORDS, WORDS], logitsDtype),
    },
  });
}

function weight(values, shape, dtype = "float32") {
  return { dtype, shape, data: Tensor.from(values, shape, { dtype }).data };
}

/** Gives the tokens that a `checksumDecoder` writes after the prompt. */
export function checksumTokens(prompt, count, { hasPositions = true } = {}) {
  const ids = [...prompt];
  while (ids.length < prompt.length + count)
    ids.push(ids.reduce((sum, id, at) => sum + id * (hasPositions ? at + 1 : 1) + 1, 0) % WORDS);
  return ids.slice(prompt.length);
}

/** One layer of GroupQueryAttention with random weights, fed as onnxruntime-genai's exports feed it. */
export function attentionDecoder({ headSize = 16 } = {}) {
  const [heads, width, positions] = [2, 16, 512];
  const noise = (shape, seed) =>
    weight(
      Array.from({ length: shape[0] * shape[1] }, (_, at) => 2 * Math.sin(seed * (at + 1) ** 2)),
      shape,
    );
  const turns = (part) =>
    weight(
      Array.from({ length: (positions * width) / 2 }, (_, at) => part(Math.floor(at / 8) / 2 ** (at % 8))),
      [positions, width / 2],
    );
  const caches = (prefix, axis) =>
    Object.fromEntries(["key", "value"].map((part) => [`${prefix}.0.${part}`, float("batch_size", 1, axis, headSize)]));
  const [past, present] = [
    caches("past_key_values", "past_sequence_length"),
    caches("present", "total_sequence_length"),
  ];
  return writeModel({
    inputs: {
      input_ids: { dtype: "int64", shape: ["batch_size", "sequence_length"] },
      attention_mask: { dtype: "int64", shape: ["batch_size", "total_sequence_length"] },
      ...past,
    },
    outputs: { logits: float("batch_size", "sequence_length", WORDS), ...present },
    nodes: [
      node("ReduceSum", ["attention_mask", "one"], ["ones"], { keepdims: 0 }),
      node("Sub", ["ones", "one"], ["lastPosition"]),
      cast("lastPosition", "last", "int32"),
      node("Shape", ["attention_mask"], ["lengths"], { start: 1 }),
      node("Squeeze", ["lengths"], ["length"]),
      cast("length", "total", "int32"),
      node("Gather", ["embeddings", "input_ids"], ["packed"]),
      node(
        "GroupQueryAttention",
        ["packed", "", "", ...Object.keys(past), "last", "total", "cos", "sin"],
        ["attended", ...Object.keys(present)],
        { num_heads: heads, kv_num_heads: 1, do_rotary: 1 },
        "com.microsoft",
      ),
      node("MatMul", ["attended", "head"], ["logits"]),
    ],
    weights: {
      one: integers(1),
      embeddings: noise([WORDS, (heads + 2) * width], 1),
      head: noise([heads * width, WORDS], 2),
      cos: turns(Math.cos),
      sin: turns(Math.sin),
    },
  });
}
