import { readFileSync } from "node:fs";
import { doubleFile, doubleLibrary } from "../../../support/doubles/kit.ts";
import { fixture, float, node, writeModel } from "../../../support/models.ts";
import { writeRknn } from "./model.ts";

/** double.h lists the variants. */
export const rknnDouble = (...flags) => doubleLibrary("rknn", "librknnrt.so", ...flags);

const SHAPES = [
  [1, 3, 5, 5],
  [1, 4, 32, 32],
  [1, 2, 1, 1],
  [1, 19, 3, 2],
  ...[2, 3, 4].map((batch) => [batch, 3, 5, 5]),
  [2, 9, 3, 2],
];

/** Its files are written when they are first asked for. */
function row(tensors, forkTensor, shapes, more) {
  return {
    backend: "rknn",
    accelerator: "npu",
    refusesThreads: true,
    lacks: "cpu",
    loads: 40,
    get files() {
      return [doubleFile("model.rknn", writeRknn(readFileSync(fixture("branches/model.onnx")), tensors))];
    },
    get fork() {
      const onnx = shapes ? readFileSync(fixture("fork/model.onnx")) : fixedFork(more.fixedShape);
      const all = { x: forkTensor, positive: forkTensor, twice: forkTensor };
      return doubleFile("fork.rknn", writeRknn(onnx, all, { shapes: shapes?.map((shape) => [shape]) }));
    },
    shapes: shapes && [...shapes, shapes[0]],
    ...more,
  };
}

function fixedFork(shape) {
  const type = float(...shape);
  return writeModel({
    inputs: { x: type },
    outputs: { positive: type, twice: type },
    nodes: [node("Relu", ["x"], ["positive"]), node("Add", ["x", "x"], ["twice"])],
  });
}

const FLOAT16 = { image: {}, skip: {}, features: {}, probs: {} };
const INT8 = {
  image: { type: "int8", scale: 0.03, zp: -3 },
  skip: { type: "int8", scale: 0.03, zp: 5 },
  features: { type: "int8", scale: 0.05, zp: -10 },
  probs: { type: "int8", scale: 1 / 256, zp: -128 },
};

export const ROWS = {
  "RKNN's test double, float16": row(FLOAT16, {}, SHAPES, { double: rknnDouble, tolerance: 5e-3, sharesWeights: true }),
  // The inputs need no converting, so these go through the NPU's memory.
  "RKNN's test double, quantised": row(INT8, { type: "int16", fl: 1 }, SHAPES, {
    double: rknnDouble,
    config: { rknn: { inputType: "stored" } },
    tolerance: 0,
    steps: 2,
    sharesWeights: true,
  }),
  "RKNN's test double with only the plain calls": row(FLOAT16, {}, undefined, {
    double: () => rknnDouble("-DPLAIN"),
    tolerance: 5e-3,
    fixedShape: [1, 4, 32, 32],
  }),
};
