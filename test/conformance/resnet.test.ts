// A real network on each backend that it can be converted for.
import assert from "node:assert/strict";
import { assets } from "../support/assets.ts";
import { assertNear } from "../support/expect.ts";
import { runScript } from "../support/process.ts";
import { testWith } from "../support/test.ts";

for (const [backend, model] of Object.entries({
  onnx: "resnet",
  tflite: "resnetTflite",
  ncnn: "resnetNcnn",
  mnn: "resnetMnn",
  openvino: "resnet",
})) {
  testWith([backend, model, "labels"], `the classifier gives ResNet-18's published scores on ${backend}`, async () => {
    const { stdout, stderr } = await runScript("examples/classify.ts", [
      "--model",
      assets[model],
      "--preset",
      "imagenet",
      "--backend",
      backend,
    ]);
    const best = [...stdout.matchAll(/^ {2}(\d\.\d+) .*\((\d+)\)$/gm)].slice(0, 3);
    assert.deepEqual(
      best.map(([, , index]) => index),
      ["834", "652", "465"],
      stderr,
    );
    assertNear(
      best.map(([, score]) => Number(score)),
      [0.3435, 0.2336, 0.0785],
      3e-4,
    );
    assert.ok(stdout.includes(` with ${backend} `));
  });
}
