// A real model, against another implementation of the same loop.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Tokenizer } from "@huggingface/tokenizers";
import { Interpreter } from "../../../src/mod.ts";
import { generate } from "../../../src/text.ts";
import { assets } from "../../support/assets.ts";
import { runProgram } from "../../support/process.ts";
import { testWith } from "../../support/test.ts";

const [END_OF_TURN, COUNT] = [2, 24];
const STOCK = Array.from({ length: 14 }, (_, at) => `Shelf ${at + 1} holds ${17 + at * 3} boxes.`).join(" ");

testWith(
  ["smolLm", "onnxPeers"],
  "SmolLM2 writes the tokens that transformers.js gives, and ends its turn",
  async () => {
    const readJson = (name) => JSON.parse(readFileSync(join(assets.smolLm, "../..", name), "utf8"));
    const tokenizer = new Tokenizer(readJson("tokenizer.json"), readJson("tokenizer_config.json"));
    const prompts = [
      "<|im_start|>user\nWhat is the capital of France?<|im_end|>\n<|im_start|>assistant\n",
      `The barn is red. ${STOCK}`,
    ].map((text) => tokenizer.encode(text).ids);
    assert.ok(prompts[1].length > 128, "the long prompt is read in pieces");

    const args = [assets.smolLm, String(COUNT), JSON.stringify(prompts)];
    const [answer, list] = JSON.parse(await runProgram("test/api/text/transformers.program.ts", args));
    assert.deepEqual([answer.at(-1), list.length], [END_OF_TURN, COUNT]);
    assert.match(tokenizer.decode(answer), /Paris/);

    await using model = await Interpreter.open(assets.smolLm, { state: "auto", threads: 1 });
    const written = (ids) => Array.fromAsync(generate(model, ids, { maxTokens: COUNT }));
    assert.deepEqual([await written(prompts[0]), await written(prompts[1])], [answer.slice(0, -1), list]);
  },
);
