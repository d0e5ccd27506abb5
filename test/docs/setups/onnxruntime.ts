import assert from "node:assert/strict";
import { negate } from "../../support/models.ts";
import { importTransformers } from "../../support/onnx-peers.ts";

export default {
  blocks: {
    "AbortSignal.timeout": {
      files: () => ({ "model.onnx": negate(2, 3) }),
      // A busy machine must not reach it.
      replace: () => ({ "timeout(500)": "timeout(60_000)" }),
      check: ({ y }) => assert.deepEqual(y.dims, [2, 3]),
    },
    "feature-extraction": {
      needs: ["onnxPeers", "miniLm", "miniLmQuantized"],
      given: () => ({ importTransformers }),
      replace: () => ({
        'import { pipeline } from "@huggingface/transformers"': "const { pipeline } = await importTransformers()",
      }),
      async check({ embed, vectors }) {
        assert.deepEqual([vectors.dims, embed.model.sessions.model.placement.backend], [[1, 384], "onnx"]);
        await embed.dispose();
      },
    },
  },
};
