// Paddle's rows of the conformance suite. test/conformance/rows.ts describes their fields.
import { branchesFiles, forkFile } from "../../../support/models.ts";

export const ROWS = {
  paddle: {
    backend: "paddle",
    isFragile: true,
    checksShapes: true,
    files: branchesFiles("model.pdmodel", "model.pdiparams"),
    fork: forkFile("model.pdmodel"),
  },
};
