// Paddle Lite's rows of the conformance suite. test/conformance/rows.ts describes their fields.
import { branchesFiles, forkFile } from "../../../support/models.ts";

export const ROWS = {
  "paddle-lite": {
    backend: "paddle-lite",
    isFragile: true,
    checksShapes: true,
    files: branchesFiles("model.nb"),
    fork: forkFile("model.nb"),
  },
};
