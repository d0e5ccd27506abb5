import assert from "node:assert/strict";
import { writeDlc } from "../../api/backends/snpe/dlc.ts";
import { snpeDouble } from "../../api/backends/snpe/rows.ts";
import { float, node, writeModel } from "../../support/models.ts";
import { only } from "../stand-ins.ts";

const detector = writeModel({
  inputs: { x: float(1, 4) },
  outputs: { boxes: float(1, 4), scores: float(1, 4) },
  nodes: [node("Relu", ["x"], ["boxes"]), node("Neg", ["x"], ["scores"])],
});

export default {
  env: () => only(snpeDouble()),
  files: () => ({ "yolo.dlc": writeDlc(detector, { inputs: { x: [1, 4] }, layers: { a: ["boxes"], b: ["scores"] } }) }),
  check: ({ model }) => assert.equal(model.placement.backend, "snpe"),
};
