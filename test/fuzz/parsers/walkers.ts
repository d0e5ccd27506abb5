// The parts of model files that the shim reads before a vendor sees them.
import { echo, PIXELS } from "../../api/backends/rknn/models.ts";
import { assertInProportion, saved } from "./fuzzer.ts";
import { WalkerProcess } from "./walker-process.ts";

const walking = (name, samplesOf, runs, more) => () => {
  const walker = new WalkerProcess();
  return {
    samples: samplesOf(),
    forms: ["binary"],
    codes: ["INVALID_MODEL", "LIMIT_EXCEEDED"],
    runs,
    read: (bytes) => walker.walk(name, bytes),
    check: (found, input) => assertInProportion(found, input),
    [Symbol.asyncDispose]: () => walker[Symbol.asyncDispose](),
    ...more,
  };
};

export const tflite = walking("tflite", () => saved("branches/model.tflite", "branches/model.int8.tflite"), 3000);
export const mnn = walking("mnn", () => saved("branches/external.mnn", "fork/model.mnn", "fork/pool.mnn"), 1500);
export const paddleLite = walking(
  "paddle-lite",
  () => saved("branches/model.nb", "fork/model.nb", "cases/paddle-lite-wrong-shapes/model.nb"),
  1000,
);
export const paddleWeights = walking("paddle", () => saved("branches/model.pdiparams", "fork/model.pdiparams"), 700);
export const tnnWeights = walking("tnn", () => saved("branches/model.tnnmodel", "fork/model.tnnmodel"), 500);
export const mindspore = walking(
  "mindspore",
  () => saved("branches/model.ms", "cases/mindspore-open-shapes/model.ms"),
  1000,
  { codes: ["UNSUPPORTED"] },
);
export const rknn = walking("rknn", () => [echo([1, 3], PIXELS)], 1000);

/** Only a zip's directory is read, which comes last. */
export const dlc = walking(
  "dlc",
  () => saved("branches/model.dlc").map((file) => ({ parts: [file.subarray(0, -120), file.subarray(-120)] })),
  700,
  {
    join: (parts) => Buffer.concat(parts),
  },
);
