// OpenVINO's rows of the conformance suite. test/conformance/rows.ts describes their fields.
import { onCpuWith } from "../../../support/cpu.ts";
import { branchesFiles, forkFile } from "../../../support/models.ts";

/** Some processors with AVX-VNNI also convert to 16 bits, which Linux does not list among their flags. */
const otherwise = onCpuWith("avx_vnni") && "unknown";

const openvino = {
  backend: "openvino",
  checksShapes: true,
  hasRawWeights: true,
  precisions: {
    float16: onCpuWith("avx512_fp16", "asimdhp") || otherwise,
    bfloat16: onCpuWith("avx512bw") || otherwise,
  },
};
const foreign = { ...openvino, isNamed: true, loads: 40 };

export const ROWS = {
  openvino: {
    ...openvino,
    sharesMemory: true,
    files: branchesFiles("model.xml", "model.bin"),
    fork: forkFile("model.xml"),
  },
  "openvino, ONNX": { ...foreign, files: branchesFiles("model.onnx") },
  "openvino, TFLite": { ...foreign, files: branchesFiles("model.tflite"), declaresNhwc: true },
  "openvino, Paddle": { ...foreign, files: branchesFiles("model.pdmodel", "model.pdiparams") },
};
