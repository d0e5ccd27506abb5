import assert from "node:assert/strict";
import { writeOm } from "../../api/backends/ascend/om-writer.ts";
import { card } from "../../api/backends/ascend/rows.ts";
import { classifier, only } from "../stand-ins.ts";

const shape = [1, 3, 2, 2];

export default {
  env: () => only(card()),
  files: () => ({ "resnet.om": writeOm(classifier(shape), [{ shape }]) }),
  given: () => ({ pixels: new Float32Array(12) }),
  blocks: { "device: 1": { check: ({ model }) => assert.equal(model.device.id, 1) } },
};
