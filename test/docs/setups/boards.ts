import assert from "node:assert/strict";
import { writeOm } from "../../api/backends/ascend/om-writer.ts";
import { card } from "../../api/backends/ascend/rows.ts";
import { nnrtDouble, writeOfflineModel } from "../../api/backends/nnrt/rows.ts";
import { writeRknn } from "../../api/backends/rknn/model.ts";
import { PIXELS } from "../../api/backends/rknn/models.ts";
import { rknnDouble } from "../../api/backends/rknn/rows.ts";
import { writeDlc } from "../../api/backends/snpe/dlc.ts";
import { snpeDouble } from "../../api/backends/snpe/rows.ts";
import { float, node, writeModel } from "../../support/models.ts";
import { classifier, greyNv12, only } from "../stand-ins.ts";

const shape = [1, 3, 2, 2];
const detector = writeModel({
  inputs: { x: float(1, 4) },
  outputs: { boxes: float(1, 4), scores: float(1, 4) },
  nodes: [node("Relu", ["x"], ["boxes"]), node("Neg", ["x"], ["scores"])],
});

export default {
  blocks: {
    "yolov8n.rknn": {
      env: () => only(rknnDouble()),
      files: () => ({ "yolov8n.rknn": writeRknn(classifier([1, 3, 8, 8]), { image: PIXELS, probs: {} }) }),
      given: () => ({ frame: greyNv12(1920, 1080) }),
    },
    "yolo.dlc": {
      env: () => only(snpeDouble()),
      files: () => ({
        "yolo.dlc": writeDlc(detector, { inputs: { x: [1, 4] }, layers: { a: ["boxes"], b: ["scores"] } }),
      }),
      check: ({ model }) => assert.equal(model.placement.backend, "snpe"),
    },
    "resnet.om": {
      env: () => only(card()),
      files: () => ({ "resnet.om": writeOm(classifier(shape), [{ shape }]) }),
      given: () => ({ pixels: new Float32Array(12) }),
      check: ({ model }) => assert.equal(model.device.id, 1),
    },
    "mobilenet.om": {
      env: () => only(nnrtDouble()),
      files: () => ({ "mobilenet.om": writeOfflineModel(classifier()) }),
      replace: () => ({ HIAI_F: "double-npu" }),
    },
  },
};
