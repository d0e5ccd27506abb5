import { readFileSync } from "node:fs";
import { doubleFile, doubleLibrary } from "../../../support/doubles/kit.ts";
import { fixture } from "../../../support/models.ts";
import { writeDlc } from "./dlc.ts";

export const snpeDouble = () => doubleLibrary("snpe", "libSNPE.so");

export const branchesDlc = (more) =>
  writeDlc(readFileSync(fixture("branches/model.onnx")), {
    inputs: { image: [1, 3, 13, 17], skip: [1, 6, 7, 9] },
    layers: { conv: ["features"], softmax: ["probs"] },
    consumed: ["features"],
    ...more,
  });

export const forkDlc = (more) =>
  writeDlc(readFileSync(fixture("fork/model.onnx")), {
    inputs: { x: [1, 3, 3, 3] },
    layers: { both: ["positive", "twice"] },
    ...more,
  });

const snpe = { backend: "snpe", double: snpeDouble, refusesThreads: true, lacks: "gpu", loads: 40 };
const [FINE, MIDDLE] = [2 ** -12, 2 ** 15];

export const ROWS = {
  "SNPE's test double": {
    ...snpe,
    get files() {
      return [doubleFile("model.dlc", branchesDlc({ consumed: [] }))];
    },
    get fork() {
      return doubleFile("fork.dlc", forkDlc());
    },
  },
  "SNPE's test double, quantised on the DSP": {
    ...snpe,
    get files() {
      const quantized = { skip: [16, FINE, MIDDLE], features: [16, FINE, MIDDLE], probs: [8, 1 / 256, 0] };
      return [doubleFile("model.dlc", branchesDlc({ quantized }))];
    },
    config: { accelerator: "dsp", snpe: { outputs: ["features", "probs"] } },
    accelerator: "dsp",
    tolerance: 5e-4,
    steps: 0.5,
  },
};
