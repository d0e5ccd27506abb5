// MindSpore Lite's rows of the conformance suite. test/conformance/rows.ts describes their fields.
import { onCpuWith } from "../../../support/cpu.ts";
import { branchesFiles, forkFile } from "../../../support/models.ts";

const mindspore = { backend: "mindspore", checksShapes: true, precisions: { float16: onCpuWith("asimdhp") } };

export const ROWS = {
  mindspore: { ...mindspore, files: branchesFiles("model.ms"), fork: forkFile("model.ms") },
  "mindspore, MindIR": { ...mindspore, files: branchesFiles("model.mindir") },
};
