import { showAll, TenonError } from "../../base/error.ts";
import type { BackendDescriptor } from "./descriptor.ts";
import { ascend } from "./vendors/ascend.ts";
import { mindspore } from "./vendors/mindspore.ts";
import { mnn } from "./vendors/mnn.ts";
import { ncnn } from "./vendors/ncnn.ts";
import { nnrt } from "./vendors/nnrt.ts";
import { onnx } from "./vendors/onnx.ts";
import { openvino } from "./vendors/openvino.ts";
import { paddle } from "./vendors/paddle.ts";
import { paddleLite } from "./vendors/paddle-lite.ts";
import { qnn } from "./vendors/qnn.ts";
import { rknn } from "./vendors/rknn.ts";
import { snpe } from "./vendors/snpe.ts";
import { tflite } from "./vendors/tflite.ts";
import { tnn } from "./vendors/tnn.ts";

const BUILT_IN = [onnx, tflite, ncnn, mnn, tnn, paddle, paddleLite, mindspore, openvino, qnn, snpe, rknn, ascend, nnrt];
const descriptors = new Map<string, BackendDescriptor>(BUILT_IN.map((backend) => [backend.name, backend]));

export function addBackend(descriptor: BackendDescriptor): void {
  descriptors.set(descriptor.name, descriptor);
}

export function allBackends(): BackendDescriptor[] {
  return [...descriptors.values()];
}

export function backendNamed(name: string, reason = ""): BackendDescriptor {
  const descriptor = descriptors.get(name);
  if (descriptor) return descriptor;
  const known = showAll([...descriptors.keys()]);
  throw new TenonError("UNSUPPORTED", `${reason}This version of Tenon has no "${name}" backend; it has ${known}`);
}
