import assert from "node:assert/strict";
import { Interpreter, Tensor } from "../../../src/mod.ts";
import { negate } from "../../support/models.ts";

export default {
  given: () => ({ tensor: Tensor.from([0.5, -1], [2]) }),
  blocks: {
    "using y": {
      given: async () => ({ model: await Interpreter.open(negate(2)), x: [1, 2] }),
      check: ({ y }) => assert.deepEqual([...y.data], [-1, -2]),
    },
  },
};
