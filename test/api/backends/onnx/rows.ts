// ONNX Runtime's rows of the conformance suite. test/conformance/rows.ts describes their fields.
import { assets } from "../../../support/assets.ts";
import { branchesFiles, forkFile } from "../../../support/models.ts";

export const ROWS = {
  onnx: {
    backend: "onnx",
    sharesMemory: true,
    sharesAnyArray: true,
    sharesWeights: true,
    files: branchesFiles("model.onnx"),
    fork: forkFile("model.onnx"),
  },
};

const qnnPlugin = {
  backend: "onnx",
  plugin: "qnnPlugin",
  config: { onnx: { providers: [{ name: "qnn", library: assets.qnnPlugin }] } },
  accelerator: "npu",
  lacks: "gpu",
  sharesMemory: true,
  sharesAnyArray: true,
  files: branchesFiles("model.onnx"),
  fork: forkFile("fixed.onnx"),
  fixedShape: [1, 4, 32, 32],
  needsOwnProcess: true,
  loads: 20,
  threadBytes: 5.6e6,
};

/** Qualcomm has its emulator for no other system. */
export const PLUGIN_ROWS = process.platform === "linux" ? { "Qualcomm's plugin, on the HTP emulator": qnnPlugin } : {};
