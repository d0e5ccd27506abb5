import assert from "node:assert/strict";
import { writeDlc } from "../doubles/snpe/dlc.ts";
import { snpeDouble } from "../doubles/snpe/rows.ts";
import { only } from "../support/docs/stand-ins.ts";
import { float, node, writeModel } from "../support/models.ts";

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
