// Finds the sentences nearest in meaning to a question, with all-MiniLM-L6-v2: dynamic shapes and int64 inputs.
import type { Tokenizer } from "@huggingface/tokenizers";
import { Interpreter, Tensor } from "tenon";
import { program } from "./support/program.ts";
import { linesOf, readText } from "./support/text.ts";
import { tokenizerOf } from "./support/tokenizer.ts";

const USAGE = "npm run search -- [QUESTION] [--sentences FILE]";
const MODEL = "hf://Xenova/all-MiniLM-L6-v2/onnx/model.onnx";
const MOST_TOKENS = 256;
const BATCH_SIZE = 32;

/** A unit vector for each text: the direction of the mean of its tokens' states. */
async function embed(model: Interpreter, tokenizer: Tokenizer, texts: string[]): Promise<Float32Array[]> {
  // A text that is too long loses its end, but keeps the closing token.
  const rows = texts.map((text) => {
    const ids: number[] = tokenizer.encode(text).ids;
    return ids.filter((_, at) => at < MOST_TOKENS - 1 || at === ids.length - 1);
  });
  const length = Math.max(...rows.map((ids) => ids.length));
  const padded = (value: (id: number) => number) => {
    const values = rows.flatMap((ids) => Array.from({ length }, (_, at) => (at < ids.length ? value(ids[at]) : 0)));
    return Tensor.from(values, [rows.length, length], { dtype: "int64" });
  };

  const { last_hidden_state: states } = await model.run<{ last_hidden_state: Tensor<"float32"> }>({
    input_ids: padded((id) => id),
    attention_mask: padded(() => 1),
    token_type_ids: padded(() => 0),
  });

  const {
    data,
    shape: [, , width],
  } = states;
  return rows.map((ids, row) => {
    const sum = new Float32Array(width);
    for (let at = 0; at < ids.length * width; at++) sum[at % width] += data[row * length * width + at];
    const norm = Math.hypot(...sum);
    return sum.map((value) => value / norm);
  });
}

await program(USAGE, ["sentences"], async (flags, words) => {
  const question = words.join(" ") || "What should I cook tonight?";
  const sentences = linesOf(readText(flags.sentences ?? `${import.meta.dirname}/sentences.txt`));
  if (sentences.length === 0) throw new Error(`${flags.sentences} has no sentences`);
  const { tokenizer } = await tokenizerOf(MODEL);
  await using model = await Interpreter.open(MODEL);

  const [asked] = await embed(model, tokenizer, [question]);
  const scores: number[] = [];
  for (let start = 0; start < sentences.length; start += BATCH_SIZE) {
    const vectors = await embed(model, tokenizer, sentences.slice(start, start + BATCH_SIZE));
    scores.push(...vectors.map((vector) => vector.reduce((total, value, at) => total + value * asked[at], 0)));
  }

  console.log(question);
  const ranked = [...sentences.keys()].sort((a, b) => scores[b] - scores[a]);
  for (const index of ranked.slice(0, 3)) console.log(`  ${scores[index].toFixed(3)}  ${sentences[index]}`);
});
