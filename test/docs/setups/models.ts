import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { serveHub, sha256Of } from "../../support/hub.ts";
import { classifier, encoder } from "../stand-ins.ts";

export default {
  files: () => ({ "model.onnx": classifier(), "encoder.onnx": encoder() }),
  blocks: {
    "hf://": {
      replace: () => ({ "Xenova/all-MiniLM-L6-v2": "me/net" }),
      async given() {
        const hub = await serveHub({ "onnx/model_quantized.onnx": classifier(), "tokenizer.json": "{}" });
        return { hub: { [Symbol.asyncDispose]: hub[Symbol.dispose] } };
      },
      check: ({ tokenizerPath }) => assert.ok(existsSync(tokenizerPath)),
    },
    sha256: {
      replace: () => ({ "9f2c41d07be35a68c1e04b7d92f6a3185c7e0d49b8a1f632e5d7c09b4a86f13e": sha256Of(classifier()) }),
    },
  },
};
