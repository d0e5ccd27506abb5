// MNN's rows of the conformance suite. test/conformance/rows.ts describes their fields.
import { onCpuWith } from "../../../support/cpu.ts";
import { branchesFiles, forkFile } from "../../../support/models.ts";

const mnn = {
  backend: "mnn",
  files: branchesFiles("model.mnn"),
  fork: forkFile("model.mnn"),
  checksShapes: true,
  // An MNN file does not say whether its batch is fixed, so only a run can refuse one.
  hasUnknownBatch: true,
  precisions: { float16: onCpuWith("asimdhp") },
};

export const ROWS = {
  "MNN's wheel": mnn,
  // Its softmax is approximate.
  "a plain libMNN.so": { ...mnn, library: "plainMnn", tolerance: 3e-4 },
};
