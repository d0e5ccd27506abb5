import assert from "node:assert/strict";
import { Tensor } from "../../../src/mod.ts";
import { exampleWith } from "../../support/example-backend.ts";

export default {
  files: () => ({ "steps.math": "MATH sqrtf" }),
  replace: () => ({
    "/tmp/libmath-backend.so": exampleWith(),
  }),
  blocks: {
    "steps.math": { check: ({ steps }) => assert.equal(steps.runSync([Tensor.from([9], [1])]).y.data[0], 30) },
  },
};
