// A chat with SmolLM2-135M-Instruct that prints each word as it comes. The model's cache stays in native memory.
import { createInterface } from "node:readline";
import type { Tokenizer } from "@huggingface/tokenizers";
import { Interpreter } from "tenon";
import { type GenerateOptions, generate } from "tenon/text";
import { smolLm } from "../src/cli/samples/smollm.ts";
import { program } from "./support/program.ts";
import { tokenizerOf } from "./support/tokenizer.ts";

const USAGE = "npm run chat -- [MESSAGE] [--model FILE] [--temperature X] [--seed N] [--max-tokens N]";
const MOST_TOKENS = 256;

/** SmolLM2 and Qwen write their conversations in this form, which is called ChatML. */
const opening = (role: string) => `<|im_start|>${role}\n`;
const turn = (role: string, text: string) => `${opening(role)}${text}<|im_end|>\n`;

/** `preamble` is the system's turn that the chat template has by default. The model was trained with it. */
async function readTokenizer(model: string): Promise<{ tokenizer: Tokenizer; preamble: string }> {
  const { tokenizer, chatTemplate } = await tokenizerOf(model);
  if (tokenizer.token_to_id("<|im_start|>") === undefined)
    throw new Error(`The tokenizer of ${model} has no <|im_start|>, and this example only writes ChatML`);
  return { tokenizer, preamble: /<\|im_start\|>system\n[^<{']+<\|im_end\|>\n/.exec(chatTemplate)?.[0] ?? "" };
}

/** Prints the tokens as text, and returns it. */
async function print(tokens: AsyncIterable<number>, tokenizer: Tokenizer): Promise<string> {
  const ids: number[] = [];
  let printed = "";
  for await (const id of tokens) {
    ids.push(id);
    // A token can end in the middle of a character, which then waits for the next.
    const text = tokenizer.decode(ids, { clean_up_tokenization_spaces: false }).replace(/\uFFFD+$/, "");
    process.stdout.write(text.slice(printed.length));
    printed = text;
  }
  console.log();
  return printed;
}

async function* typedLines(): AsyncGenerator<string> {
  const lines = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
  if (process.stdin.isTTY) lines.prompt();
  for await (const line of lines) {
    if (line.trim()) yield line;
    if (process.stdin.isTTY) lines.prompt();
  }
}

await program(USAGE, ["model", "temperature", "seed", "max-tokens"], async (flags, words) => {
  const number = (name: string) => (flags[name] === undefined ? undefined : Number(flags[name]));
  const options: GenerateOptions = {
    maxTokens: number("max-tokens") ?? MOST_TOKENS,
    temperature: number("temperature"),
    seed: number("seed"),
  };
  const path = flags.model ?? (await smolLm());
  await using model = await Interpreter.open(path, { state: "auto" });
  const { tokenizer, preamble } = await readTokenizer(path);

  let conversation = preamble;
  for await (const message of words.length > 0 ? [words.join(" ")] : typedLines()) {
    conversation += turn("user", message);
    const { ids } = tokenizer.encode(conversation + opening("assistant"));
    conversation += turn("assistant", await print(generate(model, ids, options), tokenizer));
  }
});
