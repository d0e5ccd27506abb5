// Decoders of one layer, with a cache of each kind. Each gives the row `at`, so a row that it lacks fails a run late.
import { Tensor } from "../../../src/onnxruntime.ts";
import { float, node, pickRow, writeModel } from "../../support/models.ts";

export const [KEY, VALUE] = ["key", "value"].map((part) => `past_key_values.0.${part}`);
const PRESENTS = ["present.0.key", "present.0.value"];
const [WORDS, HEADS] = [7, 2];

const ids = (...shape) => ({ dtype: "int64", shape });

function decoder(head, width, nodes) {
  const cache = (length) => float(1, HEADS, length, head);
  const table = Float32Array.from({ length: WORDS * width }, (_, at) => Math.sin(at * at));
  return writeModel({
    inputs: {
      input_ids: ids(1, "added"),
      attention_mask: ids(1, "total"),
      at: ids(1),
      [KEY]: cache("past"),
      [VALUE]: cache("past"),
    },
    outputs: { y: { dtype: "float32" }, ...Object.fromEntries(PRESENTS.map((name) => [name, cache("total")])) },
    nodes: [node("Gather", ["table", "input_ids"], ["rows"]), ...nodes],
    weights: { table: { ...float(WORDS, width), data: table } },
  });
}

const constant = (name, values) => node("Constant", [], [name], { value_ints: values });

/** With `isNegated`, the present's values do not start with the past's, though its keys do. */
function concatenating(head, isNegated) {
  return decoder(head, HEADS * head, [
    constant("split", [1, -1, HEADS, head]),
    node("Reshape", ["rows", "split"], ["heads"]),
    node("Transpose", ["heads"], ["new"], { perm: [0, 2, 1, 3] }),
    node(isNegated ? "Neg" : "Identity", [VALUE], ["values"]),
    node("Concat", [KEY, "new"], [PRESENTS[0]], { axis: 2 }),
    node("Concat", ["values", "new"], [PRESENTS[1]], { axis: 2 }),
    pickRow(PRESENTS[1], 2),
  ]);
}

export const DECODERS = {
  "extended in place": (head = 16) =>
    decoder(head, 3 * HEADS * head, [
      constant("one", [1]),
      node("ReduceSum", ["attention_mask", "one"], ["count"], { keepdims: 0 }),
      node("Sub", ["count", "one"], ["last"]),
      node("Cast", ["last"], ["lengths"], { to: 6 }),
      node("Shape", ["attention_mask"], ["shape"], { start: 1 }),
      node("Squeeze", ["shape"], ["width"]),
      node("Cast", ["width"], ["total"], { to: 6 }),
      node(
        "GroupQueryAttention",
        ["rows", "", "", KEY, VALUE, "lengths", "total"],
        ["attended", ...PRESENTS],
        { num_heads: HEADS, kv_num_heads: HEADS },
        "com.microsoft",
      ),
      pickRow("attended", 1),
    ]),
  concatenated: (head = 16) => concatenating(head, false),
  rewritten: (head = 16) => concatenating(head, true),
};

export const emptyCache = (head = 16) =>
  Object.fromEntries([KEY, VALUE].map((name) => [name, new Tensor("float32", [], [1, HEADS, 0, head])]));

export const cacheOf = (results) => ({ [KEY]: results[PRESENTS[0]], [VALUE]: results[PRESENTS[1]] });

export function feedsFor(cache, { added = 1, seed = 0, isPadded = false, at = -1 } = {}) {
  const tokens = Array.from({ length: added }, (_, index) => (seed + 3 * index) % WORDS);
  const mask = Array(cache[KEY].dims[2] + added).fill(1);
  if (isPadded) mask[mask.length - 2] = 0;
  const row = (values) => new Tensor("int64", values, [1, values.length]);
  return { input_ids: row(tokens), attention_mask: row(mask), at: new Tensor("int64", [at]) };
}
