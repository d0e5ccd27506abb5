import { readCancellation } from "../../base/cancellation.ts";
import { between, type Check, checkFields, checkInteger, LONGEST_LIST, lengthOfList } from "../../base/check.ts";
import { invalid, show, TenonError } from "../../base/error.ts";
import { runTask } from "../../base/task.ts";
import { type Interpreter, isInterpreter } from "../interpreter/interpreter.ts";
import { partsOf } from "../model/model.ts";
import { resolveNames } from "../model/resolve.ts";
import { kindOf, lengthOf } from "../tensor/arrays.ts";
import type { TypedArray } from "../tensor/dtype.ts";
import { configBeside, type ExportConfig } from "./config.ts";
import { Decoder } from "./decoder.ts";
import { type SamplingOptions, samplerFor } from "./sampler.ts";

/** Token ids, as numbers or bigints. */
type TokenIds = readonly number[] | readonly bigint[] | Int32Array | Uint32Array | BigInt64Array;

/** Options of `generate`. */
export interface GenerateOptions extends SamplingOptions {
  /** The most tokens to give. By default there is no limit but the model's context. */
  maxTokens?: number;
  /** Any of these ids ends the stream, and is not given. The default is `eos_token_id` in a config beside the model. */
  stop?: TokenIds;
  /** Ends the stream by throwing its reason, even in the middle of a run. */
  signal?: AbortSignal;
}

const HIGHEST_ID = 2 ** 31 - 1;

function checkIds(value: unknown, what: string, highest = HIGHEST_ID): number[] {
  if (!Array.isArray(value) && !kindOf(value))
    throw invalid(`${what} must be an array of token ids, got ${show(value)}`);
  const ids = value as unknown[];
  const length = kindOf(value) ? lengthOf(value as TypedArray) : ids.length;
  return Array.from({ length: lengthOfList({ length } as unknown[], what, LONGEST_LIST) }, (_, at) => {
    const id = ids[at];
    return checkInteger(typeof id === "bigint" ? Number(id) : id, 0, highest, `${what}[${at}]`);
  });
}

function numberThat(isValid: (value: number) => boolean, rule: string): Check<number> {
  return (value, what) => {
    if (typeof value === "number" && isValid(value)) return value;
    throw invalid(`${what} must be a number ${rule}, got ${show(value)}`);
  };
}

const checkOptions = (options: unknown) =>
  checkFields<GenerateOptions & { stop?: number[] }>(options, "generate", {
    maxTokens: numberThat((count) => count >= 0 && count === Math.floor(count), "that is whole and not negative"),
    stop: checkIds,
    temperature: numberThat((value) => value >= 0 && value < Infinity, "that is finite and not negative"),
    topK: between(1, HIGHEST_ID),
    topP: numberThat((share) => share > 0 && share <= 1, "above 0 and at most 1"),
    seed: between(0, 2 ** 32 - 1),
    signal: (signal) => readCancellation(signal, undefined).signal,
  });

/** A caller who gives the stop tokens is not held up by a config that cannot be read. */
async function configOf(path: string | undefined, hasStop: boolean): Promise<ExportConfig> {
  return path ? configBeside(path).catch((error) => (hasStop ? {} : Promise.reject(error))) : {};
}

/** The model may have been opened by its folder, or by its name on Hugging Face. */
async function fileOf(model: Interpreter, signal = new AbortController().signal): Promise<string | undefined> {
  if (model.placement.url) return undefined;
  const { model: given, config } = model.context;
  const [file] = (await runTask(resolveNames(partsOf(given), config.backend, signal))).files;
  return "path" in file ? file.path : undefined;
}

/** An interpreter has one state, which belongs to the stream that started last. */
const owners = new WeakMap<Interpreter, Decoder>();

/**
 * Streams the ids of the tokens that a language model writes after a prompt. See docs/text.md. It starts by resetting
 * the model's state, and nothing runs or throws until you ask for the first token.
 *
 * The model's ids may be int32 or int64, and its logits float32 or float16. The length of its context is
 * `context_length`, `max_position_embeddings` or `n_positions` in a config beside it.
 *
 * A prompt is read 128 tokens at a time. After the first 128, a merged export with `use_cache_branch` reads one at a
 * time, which is slower. So does any model on ONNX Runtime before 1.20.
 *
 * Besides `input_ids`, it feeds `attention_mask`, `position_ids`, `use_cache_branch` and `num_logits_to_keep`, and
 * refuses a model that needs any other input. It looks for configs beside the model's file, and also in the folder
 * above if the model's folder is called `onnx`.
 *
 * @throws `INVALID_ARGUMENT` if the model is not a decoder with a `state`, or the prompt is empty or has an unknown id.
 * @throws `INVALID_MODEL` if a config beside the model cannot be read, unless `stop` is given.
 * @throws `LIMIT_EXCEEDED` if the prompt fills the model's context.
 * @throws `SUPERSEDED` once a later stream has started on the same interpreter.
 * @throws `BACKEND_FAILED` if the model's logits are NaN or overflow.
 * @throws Whatever `run` throws.
 * @example
 * ```ts
 * await using model = await Interpreter.open("onnx/model_q4.onnx", { state: "auto" });
 * const { ids } = tokenizer.encode("Once upon a time");
 * for await (const id of generate(model, ids, { maxTokens: 20 })) console.log(tokenizer.decode([id]));
 * ```
 */
export async function* generate(
  model: Interpreter,
  promptIds: TokenIds,
  options?: GenerateOptions,
): AsyncGenerator<number, void, void> {
  if (!isInterpreter(model)) throw invalid(`generate takes an Interpreter, got ${show(model)}`);
  const { maxTokens = Infinity, stop, signal, ...sampling } = checkOptions(options);
  const path = await fileOf(model, signal);
  const decoder = new Decoder(model, path);
  const prompt = checkIds(promptIds, "promptIds", Math.min(decoder.vocabulary - 1, HIGHEST_ID));
  if (prompt.length === 0) throw invalid("promptIds must have at least one token");
  const { stop: usualStop, contextLength = Infinity, headSize } = await configOf(path, stop !== undefined);
  if (prompt.length >= contextLength) {
    const message = `The prompt has ${prompt.length} tokens, which leaves no room in the model's context of ${contextLength}`;
    throw new TenonError("LIMIT_EXCEEDED", message);
  }
  const [stopIds, sample] = [new Set(stop ?? usualStop), samplerFor(sampling)];

  /** Adds tokens to the state, in pieces, and chooses the one that follows them. */
  async function tokenAfter(ids: readonly number[]): Promise<number> {
    for (let start = 0; ; ) {
      if (owners.get(model) !== decoder)
        throw new TenonError("SUPERSEDED", "A later generate has taken this interpreter's state");
      const piece = ids.slice(start, (start += decoder.piece));
      const id = await decoder.read(piece, signal, start >= ids.length ? sample : undefined);
      if (id !== undefined) return id;
    }
  }

  owners.set(model, decoder);
  await decoder.reset(headSize);
  let unread = prompt;
  for (let left = Math.min(maxTokens, contextLength - prompt.length); left > 0; left--) {
    const id = await tokenAfter(unread);
    if (stopIds.has(id)) return;
    yield id;
    unread = [id];
  }
}
