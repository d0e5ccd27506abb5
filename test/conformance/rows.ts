// The rows of the conformance suite: a vendor's library, and the two test networks in its format.

import { ASCEND_ROWS } from "../api/backends/ascend/rows.ts";
import { NNRT_ROWS } from "../api/backends/nnrt/rows.ts";
import { RKNN_ROWS } from "../api/backends/rknn/rows.ts";
import { SNPE_ROWS } from "../api/backends/snpe/rows.ts";
import { assets } from "../support/assets.ts";
import { fixture } from "../support/models.ts";
import { OP, OPTIONS, writeTflite } from "../support/tflite-writer.ts";

const branches = (...names) => names.map((name) => fixture(`branches/${name}`));
const fork = (name) => fixture(`fork/${name}`);

const anyImage = { shape: [-1, -1, -1, -1] };
const tfliteFork = writeTflite({
  key: "fork",
  tensors: { x: anyImage, positive: anyImage, twice: anyImage },
  inputs: ["x"],
  outputs: ["positive", "twice"],
  nodes: [
    [OP.RELU, ["x"], ["positive"]],
    [OP.ADD, ["x", "x"], ["twice"], OPTIONS.add],
  ],
});

const tflite = { backend: "tflite", sharesMemory: true, files: branches("model.tflite"), fork: tfliteFork };
const mnn = { backend: "mnn", files: branches("model.mnn"), fork: fork("model.mnn") };
const paddle = { files: branches("model.pdmodel", "model.pdiparams") };
/** Its shapes are compiled in. The C library may keep the thread-local data of the last thread that ended. */
const qnn = { backend: "qnn", refusesThreads: true, lacks: "gpu", fixedShape: [1, 4, 32, 32], threadBytes: 5.6e6 };

/**
 * `files` is the `branches` network, and `fork` the other (see fixtures/convert_fixtures.py). A row with no `fork`
 * is another format for a library that has a full row; if it is slow to load, the leak check has only `loads` turns.
 * `answers` names other reference outputs than ONNX Runtime's. `lacks` is an accelerator to refuse. Where `fork` takes
 * only some shapes, it has one `fixedShape` or a list of `shapes`. A backend that
 * `isFragile` runs in a process of its own by default. `double` gives the path of a TEST DOUBLE's library.
 */
export const ROWS = {
  onnx: {
    backend: "onnx",
    sharesMemory: true,
    sharesWeights: true,
    files: branches("model.onnx"),
    fork: fork("model.onnx"),
  },
  "LiteRT 2.4": tflite,
  "LiteRT 2.3": { ...tflite, library: "liteRt23" },
  "LiteRT 2.2": { ...tflite, library: "liteRt22" },
  "classic TFLite": { ...tflite, library: "classicTflite", sharesMemory: false },
  "LiteRT, int8": { backend: "tflite", files: branches("model.int8.tflite"), answers: ".int8", steps: 1 },
  "classic TFLite, int8": {
    backend: "tflite",
    library: "classicTflite",
    files: branches("model.int8.tflite"),
    answers: ".int8",
    steps: 1,
  },
  ncnn: {
    backend: "ncnn",
    files: branches("model.ncnn.param", "model.ncnn.bin"),
    names: { image: "in0", skip: "in1", features: "out0", probs: "out1" },
    fork: fork("model.param"),
    hasNoShapes: true,
    sharesWeights: true,
  },
  "MNN's wheel": mnn,
  // Its softmax is approximate.
  "a plain libMNN.so": { ...mnn, library: "plainMnn", tolerance: 3e-4 },
  tnn: {
    backend: "tnn",
    isFragile: true,
    files: branches("model.tnnproto", "model.tnnmodel"),
    fork: fork("model.tnnproto"),
  },
  paddle: { backend: "paddle", isFragile: true, ...paddle, fork: fork("model.pdmodel") },
  "paddle-lite": { backend: "paddle-lite", isFragile: true, files: branches("model.nb"), fork: fork("model.nb") },
  mindspore: { backend: "mindspore", files: branches("model.ms"), fork: fork("model.ms") },
  "mindspore, MindIR": { backend: "mindspore", files: branches("model.mindir") },
  openvino: {
    backend: "openvino",
    sharesMemory: true,
    files: branches("model.xml", "model.bin"),
    fork: fork("model.xml"),
  },
  "openvino, ONNX": { backend: "openvino", isNamed: true, files: branches("model.onnx"), loads: 40 },
  "openvino, TFLite": {
    backend: "openvino",
    isNamed: true,
    files: branches("model.tflite"),
    declaresNhwc: true,
    loads: 40,
  },
  "openvino, Paddle": { backend: "openvino", isNamed: true, ...paddle, loads: 40 },
  "QNN's HTP emulator": {
    ...qnn,
    files: branches("model.qnn.bin"),
    answers: ".qnn",
    fork: fork("model.qnn.bin"),
    accelerator: "npu",
  },
  // The emulator loses this much each time that it compiles the graph.
  "QNN's HTP emulator, DLC": {
    ...qnn,
    files: branches("model.dlc"),
    accelerator: "npu",
    leaksBytes: 60_000,
    loads: 40,
  },
  "QNN's CPU": { ...qnn, library: "qnnCpu", files: branches("model.qnn-cpu.bin"), needsOwnProcess: true },
  "QNN's CPU, DLC": { ...qnn, library: "qnnCpu", files: branches("model.dlc"), needsOwnProcess: true },
  ...SNPE_ROWS,
  ...RKNN_ROWS,
  ...ASCEND_ROWS,
  ...NNRT_ROWS,
};

export const needsOf = ({ backend, library, double }) => [double ? "onnx" : (library ?? backend)];

/** Unless the row is for another format's file, the backend is left to be chosen. */
export const configOf = ({ backend, isNamed, library, double, config }, more) => ({
  backend: isNamed ? backend : undefined,
  libraryPath: double?.() ?? assets[library],
  ...config,
  ...more,
});

/** A leak, a clash between vendors or a crash at exit shows only where the vendor's library is in this process. */
export const inThisProcess = (row) =>
  row.isFragile ? { ...row, config: { implementation: "local", ...row.config } } : row;
