// `npm run format` generates this file from src/.
/// <reference lib="esnext.disposable" />
import { Interpreter } from './client.js';
import './shared/arrays.js';
import './shared/tensor.js';
import './shared/runner2.js';

/** `temperature`, `topK` and `topP` apply in that order. With none of them, the likeliest token is always taken. */
interface SamplingOptions {
    /**
     * Divides the logits before a draw. 0 takes the likeliest token. The default is 1 with `topK` or `topP`, or else 0.
     */
    temperature?: number;
    /** Draws from only this many of the likeliest tokens. */
    topK?: number;
    /** Draws from only the likeliest tokens that together have this share of the probability. */
    topP?: number;
    /** An integer from 0 to 2^32 − 1. The same seed and logits give the same draws on Bun, Deno and Node. */
    seed?: number;
}

/** Token ids, as numbers or bigints. */
type TokenIds = readonly number[] | readonly bigint[] | Int32Array | Uint32Array | BigInt64Array;
/** Options of `generate`. */
interface GenerateOptions extends SamplingOptions {
    /** The most tokens to give. By default there is no limit but the model's context. */
    maxTokens?: number;
    /** Any of these ids ends the stream, and is not given. The default is `eos_token_id` in a config beside the model. */
    stop?: TokenIds;
    /** Ends the stream by throwing its reason, even in the middle of a run. */
    signal?: AbortSignal;
}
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
declare function generate(model: Interpreter, promptIds: TokenIds, options?: GenerateOptions): AsyncGenerator<number, void, void>;

export { generate };
export type { GenerateOptions };
