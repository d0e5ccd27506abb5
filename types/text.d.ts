// `npm run format` generates this file from src/.
import { Interpreter } from './client.js';
import './shared/arrays.js';
import './shared/tensor.js';
import './shared/runner2.js';

/** With none of the first three, the likeliest token is always taken. They apply in this order. */
interface SamplingOptions {
    /** Divides the logits. It is 1 if only `topK` or `topP` is given, and 0 takes the likeliest token. */
    temperature?: number;
    /** Draws from only this many of the likeliest tokens. */
    topK?: number;
    /** Draws from only the fewest likeliest tokens that have this share of the probability. */
    topP?: number;
    /** An integer from 0 to 2^32 − 1 that makes the draws repeatable. */
    seed?: number;
}

type TokenIds = readonly number[] | readonly bigint[] | Int32Array | Uint32Array | BigInt64Array;
/** Options of `generate`. */
interface GenerateOptions extends SamplingOptions {
    /** The most tokens to give. By default there is no limit but the model's context. */
    maxTokens?: number;
    /** Any of these ends the stream, and is not given. By default they are those that a config beside the model names. */
    stop?: TokenIds;
    /** Ends the stream by throwing its reason, even in the middle of a run. */
    signal?: AbortSignal;
}
/**
 * Streams the ids of the tokens that a decoder writes after a prompt. It starts by resetting the model's state.
 *
 * @example
 * await using model = await Interpreter.open("onnx/model_q4.onnx", { state: "auto" });
 * for await (const id of generate(model, tokenizer.encode("Once upon a time").ids, { maxTokens: 20 })) console.log(id);
 */
declare function generate(model: Interpreter, promptIds: TokenIds, options?: GenerateOptions): AsyncGenerator<number, void, void>;

export { generate };
export type { GenerateOptions };
