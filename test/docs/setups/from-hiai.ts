import assert from "node:assert/strict";
import { writeOm } from "../../api/backends/ascend/om-writer.ts";
import { card } from "../../api/backends/ascend/rows.ts";
import { classifier, greyNv12, only } from "../stand-ins.ts";

const shape = [1, 3, 224, 224];

export default {
  env: () => only(card()),
  files: () => ({ "resnet18.om": writeOm(classifier(shape, "prob"), [{ shape, maxSrcImageSize: 256 * 224 * 1.5 }]) }),
  given: () => ({ frame: greyNv12(256, 224) }),
  // Grey less the mean, without the padding's share.
  check: ({ prob }) =>
    assert.deepEqual(
      [...prob.data].map((mean) => Math.round(mean * (224 / 200) ** 2)),
      [24, 11, 5],
    ),
};
