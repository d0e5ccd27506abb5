// Feeds tokens to a language model, by the names that its exporters use.
import { invalid, showAll } from "../../base/error.ts";
import { withSlashes } from "../../base/system.ts";
import type { Interpreter } from "../interpreter/interpreter.ts";
import type { TensorInfo } from "../model/info.ts";
import type { NumericDType, TypedArray } from "../tensor/dtype.ts";
import { Tensor } from "../tensor/tensor.ts";
import { type Floats, toFloats } from "../vision/numbers.ts";

/** A run gives a row of logits for each token, of 200 KB to 1 MB, so a prompt is read this many tokens at a time. */
const PIECE = 128;

function ones({ dtype }: TensorInfo, shape: number[]): Tensor {
  const tensor = Tensor.alloc(dtype, shape);
  (tensor.data as { fill(value: number | bigint): void }).fill(dtype.endsWith("int64") ? 1n : 1);
  return tensor;
}

const row = ({ dtype }: TensorInfo, values: readonly number[]) => Tensor.from(values, [1, values.length], { dtype });

/** Each makes its input for a run of `ids`, when the state already holds `past` tokens. */
const FEEDS = new Map<string, (input: TensorInfo, ids: readonly number[], past: number) => Tensor>([
  ["input_ids", row],
  ["attention_mask", (input, ids, past) => ones(input, [1, past + ids.length])],
  [
    "position_ids",
    (input, ids, past) =>
      row(
        input,
        Array.from(ids.keys(), (at) => past + at),
      ),
  ],
  ["use_cache_branch", ({ dtype }, _, past) => Tensor.from([past > 0], [1], { dtype })],
  ["num_logits_to_keep", (input) => ones(input, input.shape?.length === 1 ? [1] : [])],
]);

const namesOf = (ports: readonly TensorInfo[]) => showAll(ports.map(({ name }) => name));

/**
 * These would give wrong logits, and no error, for several tokens after a past. The cached branch of a merged export may
 * have been traced for one token, with no causal mask. Before 1.20, GroupQueryAttention takes several for a new prompt.
 */
function continuesSingly({ inputs, placement: { backend, version } }: Interpreter): boolean {
  return inputs.some(({ name }) => name === "use_cache_branch") || (backend === "onnx" && /^1\.1\d\./.test(version));
}

/** Optimum's file for the cached branch alone is traced in the same way, and only its name tells. */
const IS_CACHED_BRANCH = /with_past[^/]*$/;

/** onnxruntime-genai exports a cache as [batch, heads, tokens, head size], with only the heads fixed. */
const lacksHeadSize = ({ dtype, shape }: TensorInfo) =>
  dtype.includes("float") && shape?.length === 4 && shape[1] > 0 && shape[2] < 0 && shape[3] < 0;

/** One stream's use of a model, from `reset` on. */
export class Decoder {
  /** It is Infinity if the model does not say. */
  readonly vocabulary: number;
  readonly #model: Interpreter;
  readonly #inputs: readonly TensorInfo[];
  readonly #firstPiece: number;
  readonly #laterPiece: number;
  #past = 0;

  constructor(model: Interpreter, path = "") {
    const { inputs, outputs } = model;
    const ids = inputs.find(({ name }) => name === "input_ids");
    const logits = outputs.find(({ name }) => name === "logits");
    if (!ids || !logits) {
      const found = `this model takes ${namesOf(inputs)} and gives ${namesOf(outputs)}`;
      throw invalid(`generate needs a decoder, which takes "input_ids" and gives "logits", but ${found}`);
    }
    if (!model.stateful) {
      throw invalid(
        'generate needs a decoder that keeps its cache: export it with one, and open it with state: "auto"',
      );
    }
    const unknown = inputs.filter(({ name, optional }) => !FEEDS.has(name) && !optional);
    if (unknown.length > 0) {
      throw invalid(
        `generate cannot feed ${namesOf(unknown)}. Apart from state, it feeds ${showAll([...FEEDS.keys()])}`,
      );
    }
    const width = logits.shape?.at(-1) ?? -1;
    this.vocabulary = width > 0 ? width : Infinity;
    this.#model = model;
    this.#inputs = inputs.filter(({ name }) => FEEDS.has(name));
    this.#firstPiece = ids.shape?.[1] === 1 || IS_CACHED_BRANCH.test(withSlashes(path)) ? 1 : PIECE;
    this.#laterPiece = continuesSingly(model) ? 1 : this.#firstPiece;
  }

  /** Empties the cache. Its calls are all queued at once, so that no other stream's come between them. */
  async reset(headSize: number | undefined): Promise<void> {
    const model = this.#model;
    const caches = model.stateInputs.filter(lacksHeadSize).map(({ name, dtype, shape = [] }) => {
      if (headSize) return { name, empty: Tensor.alloc(dtype, [1, shape[1], 0, headSize]) };
      const advice = "Keep genai_config.json, with its head_size, beside the model, or declare the shape in a Model";
      throw invalid(`The last axis of "${name}" is open. ${advice}`);
    });
    await Promise.all([model.resetState(), ...caches.map(({ name, empty }) => model.setState(name, empty))]);
  }

  /** The most tokens that the next `read` may have. */
  get piece(): number {
    return this.#past === 0 ? this.#firstPiece : this.#laterPiece;
  }

  /** Adds tokens to the state. If `choose` is given, it gets the logits for the next token, which it must not keep. */
  async read(
    ids: readonly number[],
    signal: AbortSignal | undefined,
    choose?: (logits: Floats) => number,
  ): Promise<number | undefined> {
    const feeds = this.#inputs.map((input) => [input.name, FEEDS.get(input.name)?.(input, ids, this.#past)] as const);
    const running = this.#model.run(Object.fromEntries(feeds) as Record<string, Tensor>, {
      signal,
      outputs: ["logits"],
    });
    for (const [, feed] of feeds) feed?.close();
    const { logits } = await running;
    this.#past += ids.length;
    try {
      const last = (logits.data as TypedArray).subarray(-(logits.shape.at(-1) ?? 1));
      return choose?.(toFloats(last, logits.dtype as NumericDType));
    } finally {
      logits.close();
    }
  }
}
