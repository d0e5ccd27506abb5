// A decoder of one layer with GroupQueryAttention, and its feeds.
import { Tensor } from "../../src/mod.ts";
import { float, node, pickRow, writeModel } from "./models.ts";
import { seeded } from "./state.ts";

export const [KEY, VALUE] = ["key", "value"].map((part) => `past_key_values.0.${part}`);
export const VOCABULARY = 7;
/** The rotary tables end here, which is sooner than a buffer does. */
export const LONGEST = 200;

const integers = (values, shape = [values.length]) => ({
  dtype: "int64",
  shape,
  data: BigInt64Array.from(values, BigInt),
});
const floats = (shape, seed) => ({ dtype: "float32", shape, data: seeded(shape, seed).data.map((value) => value / 5) });

/** One layer, whose result is the row `at` of its attention. So a row that it lacks fails once the cache is written. */
export function decoder({ head = 16, reader } = {}) {
  const ids = (...shape) => ({ dtype: "int64", shape });
  const cache = (length) => float("batch_size", 1, length, head);
  return writeModel({
    inputs: {
      input_ids: ids("batch_size", "sequence_length"),
      attention_mask: ids("batch_size", "total_sequence_length"),
      at: ids(1),
      [KEY]: cache("past_sequence_length"),
      [VALUE]: cache("past_sequence_length"),
    },
    outputs: {
      y: float("batch_size", 1, 2 * head),
      "present.0.key": cache("total_sequence_length"),
      "present.0.value": cache("total_sequence_length"),
      ...(reader && { seen: ids(4) }),
    },
    nodes: [
      node("ReduceSum", ["attention_mask", "ones"], ["counts"], { keepdims: 0 }),
      node("Sub", ["counts", "ones"], ["lasts"]),
      node("Cast", ["lasts"], ["lengths"], { to: 6 }),
      node("Shape", ["attention_mask"], ["shape"]),
      node("Gather", ["shape", "one"], ["width"]),
      node("Cast", ["width"], ["total"], { to: 6 }),
      node("Gather", ["table", "input_ids"], ["packed"]),
      node(
        "GroupQueryAttention",
        ["packed", "", "", KEY, VALUE, "lengths", "total", "cos", "sin"],
        ["attended", "present.0.key", "present.0.value"],
        { num_heads: 2, kv_num_heads: 1, do_rotary: 1 },
        "com.microsoft",
      ),
      pickRow("attended", 1),
      ...(reader?.nodes ?? []),
    ],
    weights: {
      ones: integers([1]),
      one: integers([1], []),
      table: floats([VOCABULARY, 4 * head], 0),
      cos: floats([LONGEST, 8], 1),
      sin: floats([LONGEST, 8], 2),
    },
  });
}

/** With `isPadded`, the last row of the batch has lost its last token but one. */
export function feedsFor({ past, added, batch = 1, seed = 0, isPadded = false, at = -1n }) {
  const tokens = Array.from({ length: batch * added }, (_, index) => BigInt((seed + 3 * index) % VOCABULARY));
  const mask = Tensor.alloc("int64", [batch, past + added]);
  mask.data.fill(1n);
  if (isPadded) mask.data[mask.data.length - 2] = 0n;
  return { input_ids: Tensor.from(tokens, [batch, added]), attention_mask: mask, at: [at] };
}

const branch = {
  graph: { inputs: {}, outputs: { inner: { dtype: "int64", shape: [4] } }, nodes: [node("Shape", [VALUE], ["inner"])] },
};

/** With one of these, the decoder's output `seen` is the shape of a past or, if it `seesPresent`, of a present. */
export const READERS = [
  { nodes: [node("Shape", [KEY], ["seen"])] },
  { nodes: [node("Shape", ["present.0.value"], ["seen"])], seesPresent: true },
  {
    nodes: [
      node("Cast", ["at"], ["any"], { to: 9 }),
      node("If", ["any"], ["seen"], { then_branch: branch, else_branch: branch }),
    ],
  },
];
