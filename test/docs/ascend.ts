import assert from "node:assert/strict";
import { writeOm } from "../doubles/ascend/om-writer.ts";
import { card } from "../doubles/ascend/rows.ts";
import { classifier, only } from "../support/docs/stand-ins.ts";

const shape = [1, 3, 2, 2];

export default {
  env: () => only(card()),
  files: () => ({ "resnet.om": writeOm(classifier(shape), [{ shape }]) }),
  given: () => ({ pixels: new Float32Array(12) }),
  blocks: { "device: 1": { check: ({ model }) => assert.equal(model.device.id, 1) } },
};
