import assert from "node:assert/strict";
import { classifier } from "../stand-ins.ts";

export default {
  files: () => ({ "model.onnx": classifier() }),
  check: ({ model, config }) => assert.equal(model.placement.backend, config.backend),
};
