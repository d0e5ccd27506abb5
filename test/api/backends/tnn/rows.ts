// TNN's rows of the conformance suite. test/conformance/rows.ts describes their fields.
import { onCpuWith } from "../../../support/cpu.ts";
import { branchesFiles, forkFile } from "../../../support/models.ts";

export const ROWS = {
  tnn: {
    backend: "tnn",
    isFragile: true,
    files: branchesFiles("model.tnnproto", "model.tnnmodel"),
    fork: forkFile("model.tnnproto"),
    precisions: { float16: onCpuWith("asimdhp") },
  },
};
