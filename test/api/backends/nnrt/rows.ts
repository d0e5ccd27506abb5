// The TEST DOUBLE of OpenHarmony's NNRt, and its offline models. nnrt.h lists its settings and counts.
import { readFileSync } from "node:fs";
import { doubleFile, doubleLibrary } from "../../../support/doubles/kit.ts";
import { fixture } from "../../../support/models.ts";

export const nnrtDouble = () => doubleLibrary("nnrt", "libneural_network_runtime.so");

/** As the double lists them. */
export const NNRT_DEVICES = ["double-gpu", "nnrt-reference", "double-npu"];

/** What offline.c reads. By default it starts as a Kirin .om does. */
export function writeOfflineModel(onnx, { device = "double-npu", signature = "IMOD" } = {}) {
  const header = Buffer.alloc(80);
  header.write(signature, "latin1");
  header[63] = NNRT_DEVICES.indexOf(device);
  header.write("NNRTDBL", 64);
  header.writeBigUInt64LE(BigInt(onnx.length), 72);
  return new Uint8Array(Buffer.concat([header, onnx]));
}

const offline = (name) => doubleFile(`${name}.om`, writeOfflineModel(readFileSync(fixture(`${name}/model.onnx`))));

export const ROWS = {
  "NNRt's test double": {
    backend: "nnrt",
    isNamed: true,
    double: nnrtDouble,
    files: [offline("branches")],
    fork: offline("fork"),
    accelerator: "npu",
    refusesThreads: true,
    loads: 60,
    precisions: { float16: true },
  },
};
