// Other people's models, against the vendors' own Python packages.
import assert from "node:assert/strict";
import { assets } from "../support/assets.ts";
import { testWith } from "../support/test.ts";
import { compareModels } from "./zoo/compare.ts";
import { modelsFor } from "./zoo/list.ts";
import { PACKAGES } from "./zoo/python.ts";

for (const [backend, asset] of Object.entries({ onnx: "zooOnnx", tflite: "zooTflite", paddle: "zooPaddle" })) {
  const entries = modelsFor(backend);
  let comparison = null;
  for (const [at, { file, package: source, refusal }] of entries.entries()) {
    const claim = refusal ? "is refused, with the true cause" : "gives the vendor's answers, twice in a row";
    testWith([backend, asset, PACKAGES[backend]], `${file} from ${source} ${claim}`, async () => {
      comparison ??= compareModels(backend, entries, assets[asset]);
      const result = (await comparison)[at];
      assert.equal(result.verdict, refusal ? "refused" : "agrees", result.reason);
      if (!refusal) return;
      assert.equal(result.refusal.code, refusal.code, result.reason);
      assert.ok(result.refusal.message.includes(refusal.cause), result.reason);
    });
  }
}
