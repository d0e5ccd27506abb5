import assert from "node:assert/strict";
import { negate, ramp } from "../../support/models.ts";

export default {
  files: () => ({ "model.onnx": negate(4) }),
  given: () => ({ feeds: [ramp(4)] }),
  check: ({ model, config }) => assert.equal(model.placement.backend, config.backend),
};
