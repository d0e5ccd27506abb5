import assert from "node:assert/strict";
import { checksumDecoder, checksumTokens } from "../../api/text/decoders.ts";

const PROMPT = [4, 1, 5];

export default {
  files: () => ({ "smollm2/onnx/model_q4.onnx": checksumDecoder() }),
  given: () => ({ tokenizer: { encode: () => ({ ids: PROMPT }), decode: ([id]) => id } }),
  check: (_, printed) => assert.deepEqual(printed.flat(), checksumTokens(PROMPT, 8)),
};
