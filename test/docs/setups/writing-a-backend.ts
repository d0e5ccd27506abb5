import assert from "node:assert/strict";
import { join } from "node:path";
import { Tensor } from "../../../src/mod.ts";
import { compileLibrary } from "../../support/compiler.ts";
import { root } from "../../support/process.ts";

export default {
  files: () => ({ "steps.math": "MATH sqrtf" }),
  replace: () => ({
    "/tmp/libmath-backend.so": compileLibrary(join(root, "examples/backend/math.c"), `-I${join(root, "shim")}`),
  }),
  blocks: {
    "steps.math": { check: ({ steps }) => assert.equal(steps.runSync([Tensor.from([9], [1])]).y.data[0], 30) },
  },
};
