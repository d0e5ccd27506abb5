// The conformance rows of the TEST DOUBLE of AscendCL: as a host with cards, and as a board.
import { readFileSync } from "node:fs";
import { doubleFile, doubleLibrary } from "../../../support/doubles/kit.ts";
import { fixture } from "../../../support/models.ts";
import { writeOm } from "./om-writer.ts";

export const card = () => doubleLibrary("ascend", "libascendcl.so");
export const board = () => doubleLibrary("ascend", "libascendcl.so", "-DON_BOARD");

const compiled = (network, inputs, options) =>
  doubleFile(`${network}.om`, writeOm(readFileSync(fixture(`${network}/model.onnx`)), inputs, options));

const rowFor = (double, forkShape, forkOptions, shapes) => ({
  backend: "ascend",
  accelerator: "npu",
  refusesThreads: true,
  loads: 60,
  double,
  shapes,
  get files() {
    return [compiled("branches", [{ shape: [1, 3, 13, 17] }, { shape: [1, 6, 7, 9] }], { outputFormat: "NCHW" })];
  },
  get fork() {
    return compiled("fork", [{ shape: forkShape }], forkOptions);
  },
});

export const ROWS = {
  "AscendCL's test double, on a card": rowFor(
    card,
    [-1, 4, 32, 32],
    { batches: [1, 2, 4] },
    [1, 4, 3, 2, 1].map((batch) => [batch, 4, 32, 32]),
  ),
  "AscendCL's test double, on a board": rowFor(board, [-1, -1, -1, -1], { open: true }),
};
