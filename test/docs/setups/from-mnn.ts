import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { fixture } from "../../support/models.ts";

export default {
  needs: ["mnn"],
  files: () => ({ "resnet.mnn": readFileSync(fixture("fork/model.mnn")) }),
  check: ({ shape }) => assert.deepEqual(shape, [1, 3, 224, 224]),
};
