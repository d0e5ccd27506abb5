import assert from "node:assert/strict";
import { dirname } from "node:path";
import { nnrtDouble } from "../../api/backends/nnrt/rows.ts";
import { withLibrariesIn } from "../../support/loader.ts";
import { tfliteModel } from "../stand-ins.ts";

export default {
  blocks: {
    "mobilenet.tflite": {
      needs: ["tflite"],
      env: () => withLibrariesIn(dirname(nnrtDouble())),
      files: () => ({ "mobilenet.tflite": tfliteModel() }),
      check: (_, [[accelerator, nodes]]) => assert.deepEqual([accelerator, nodes[0].partition], ["npu", 0]),
    },
  },
};
