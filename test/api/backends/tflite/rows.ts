// LiteRT's and TFLite's rows of the conformance suite. test/conformance/rows.ts describes their fields.
import { onCpuWith } from "../../../support/cpu.ts";
import { branchesFiles } from "../../../support/models.ts";
import { OP, OPTIONS, writeTflite } from "../../../support/tflite-writer.ts";

const anyImage = { shape: [-1, -1, -1, -1] };
const fork = writeTflite({
  key: "fork",
  tensors: { x: anyImage, positive: anyImage, twice: anyImage },
  inputs: ["x"],
  outputs: ["positive", "twice"],
  nodes: [
    [OP.RELU, ["x"], ["positive"]],
    [OP.ADD, ["x", "x"], ["twice"], OPTIONS.add],
  ],
});

const tflite = { backend: "tflite", takesDelegates: true, checksShapes: true };
const liteRt = { ...tflite, precisions: { float16: onCpuWith("avx2", "asimdhp") } };
const classic = { ...tflite, library: "classicTflite" };
const float32 = { files: branchesFiles("model.tflite"), fork };
const int8 = { files: branchesFiles("model.int8.tflite"), answers: ".int8", steps: 1 };

export const ROWS = {
  "LiteRT 2.4": { ...liteRt, ...float32, sharesMemory: true },
  "LiteRT 2.3": { ...liteRt, ...float32, sharesMemory: true, library: "liteRt23" },
  "LiteRT 2.2": { ...liteRt, ...float32, sharesMemory: true, library: "liteRt22" },
  "classic TFLite": { ...classic, ...float32 },
  "LiteRT, int8": { ...liteRt, ...int8 },
  "classic TFLite, int8": { ...classic, ...int8 },
};
