// ONNX Runtime's rows of the conformance suite. test/conformance/rows.ts describes their fields.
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
