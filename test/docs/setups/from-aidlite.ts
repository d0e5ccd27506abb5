import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { fixture } from "../../support/models.ts";

export default {
  needs: ["qnn"],
  files: () => ({ "yolov5s.ctx.bin": readFileSync(fixture("fork/model.qnn.bin")) }),
  given: () => ({ pixels: new Float32Array(4 * 32 * 32).fill(1) }),
  check: ({ shape, data }) => assert.deepEqual([shape, data[0] > 0], [[1, 4, 32, 32], true]),
};
