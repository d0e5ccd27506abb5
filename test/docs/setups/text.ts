import assert from "node:assert/strict";
import { checksumDecoder, checksumTokens, WORDS } from "../../api/text/decoders.ts";

const PROMPT = ["Once", "upon", "a", "time"];
const words = Array.from({ length: WORDS }, (_, id) => PROMPT[id - 1] ?? `w${id}`);

const tokenizer = {
  added_tokens: [],
  normalizer: null,
  pre_tokenizer: { type: "WhitespaceSplit" },
  post_processor: null,
  decoder: null,
  model: { type: "WordPiece", unk_token: "w0", vocab: Object.fromEntries(words.map((word, id) => [word, id])) },
};

export default {
  files: () => ({
    "smollm2/onnx/model_q4.onnx": checksumDecoder(),
    "smollm2/tokenizer.json": JSON.stringify(tokenizer),
    "smollm2/tokenizer_config.json": "{}",
  }),
  check: (_, printed) =>
    assert.deepEqual(
      printed.flat(),
      checksumTokens([1, 2, 3, 4], 8).map((id) => words[id]),
    ),
};
