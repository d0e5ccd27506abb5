// QNN's rows of the conformance suite. test/conformance/rows.ts describes their fields.
import { branchesFiles, forkFile } from "../../../support/models.ts";

/** Its shapes are compiled in. The C library may keep the thread-local data of the last thread that ended. */
const qnn = { backend: "qnn", refusesThreads: true, lacks: "gpu", fixedShape: [1, 4, 32, 32], threadBytes: 5.6e6 };
const htp = { ...qnn, accelerator: "npu" };
const cpu = { ...qnn, library: "qnnCpu", needsOwnProcess: true };

export const ROWS = {
  "QNN's HTP emulator": {
    ...htp,
    files: branchesFiles("model.qnn.bin"),
    answers: ".qnn",
    fork: forkFile("model.qnn.bin"),
  },
  // The emulator loses this much each time that it compiles the graph.
  "QNN's HTP emulator, DLC": { ...htp, files: branchesFiles("model.dlc"), leaksBytes: 60_000, loads: 40 },
  "QNN's CPU": { ...cpu, files: branchesFiles("model.qnn-cpu.bin") },
  "QNN's CPU, DLC": { ...cpu, files: branchesFiles("model.dlc") },
};
