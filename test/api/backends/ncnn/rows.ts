// ncnn's rows of the conformance suite. test/conformance/rows.ts describes their fields.
import { onCpuWith } from "../../../support/cpu.ts";
import { branchesFiles, forkFile } from "../../../support/models.ts";

export const ROWS = {
  ncnn: {
    backend: "ncnn",
    files: branchesFiles("model.ncnn.param", "model.ncnn.bin"),
    names: { image: "in0", skip: "in1", features: "out0", probs: "out1" },
    fork: forkFile("model.param"),
    hasNoShapes: true,
    sharesWeights: true,
    precisions: { float16: onCpuWith("asimdhp"), bfloat16: true },
  },
};
