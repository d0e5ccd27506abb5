// Other people's models, converted for Paddle Lite, against its own Python package.
import assert from "node:assert/strict";
import { join } from "node:path";
import { convertWith } from "../../../conformance/random-graphs/targets.ts";
import { describeFailure, runOf } from "../../../conformance/zoo/answers.ts";
import { feedsOf, runDifference } from "../../../conformance/zoo/compare.ts";
import { PACKAGES, vendorAnswers } from "../../../conformance/zoo/python.ts";
import { tenonAnswers } from "../../../conformance/zoo/tenon.ts";
import { assets } from "../../../support/assets.ts";
import { testWith } from "../../../support/test.ts";

/** Runs one interpreter on each shape in turn. The vendor's predictor is new for each, since only its first is right. */
async function onPaddleLite(name, shapes) {
  const source = ["pdmodel", "pdiparams"].map((extension) => join(assets.zooPaddle, `paddle/${name}.${extension}`));
  const [converted] = convertWith("paddle-lite", [{ files: source }]);
  const { files } = converted;
  assert.ok(files, files ?? describeFailure(converted));
  const jobs = shapes.map((shape) => ({ files, shapes: [shape], seeded: 1 }));
  const theirs = vendorAnswers("paddle-lite", jobs).map((answer) => runOf(answer, 0));
  const zeros = (shape) => Buffer.alloc(4 * shape.reduce((size, dim) => size * dim)).toString("base64");
  const runs = theirs.map((run, at) =>
    run.feeds
      ? feedsOf("paddle-lite", run)
      : [{ key: 0, dtype: "float32", shape: shapes[at], data: zeros(shapes[at]) }],
  );
  const [ours] = await tenonAnswers([{ files, runs }]);
  return theirs.map((run, at) => {
    const our = runOf(ours, at);
    if (run.outputs) return runDifference("paddle-lite", our, run) ?? "agrees";
    return our.refused ? "refused" : our.outputs ? "answered" : describeFailure(our);
  });
}

const PADDLE_LITE = ["paddle-lite", "zooPaddle", PACKAGES["paddle-lite"]];

testWith(PADDLE_LITE, "PP-OCRv4's recogniser is right on Paddle Lite at each width in turn", async () => {
  const shapes = [320, 160, 320].map((width) => [1, 3, 48, width]);
  assert.deepEqual(await onPaddleLite("ppocr4_rec", shapes), ["agrees", "agrees", "agrees"]);
});

testWith(PADDLE_LITE, "PP-OCRv4's detector gives an error on Paddle Lite at 250×170, and stays usable", async () => {
  const sound = [1, 3, 160, 192];
  assert.deepEqual(await onPaddleLite("ppocr4_det", [sound, [1, 3, 250, 170], sound]), ["agrees", "refused", "agrees"]);
});
