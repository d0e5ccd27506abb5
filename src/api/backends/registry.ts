import { showAll, TenonError } from "../../base/error.ts";
import { ascend } from "./ascend/descriptor.ts";
import type { BackendDescriptor } from "./descriptor.ts";
import { mindspore } from "./mindspore/descriptor.ts";
import { mnn } from "./mnn/descriptor.ts";
import { ncnn } from "./ncnn/descriptor.ts";
import { nnrt } from "./nnrt/descriptor.ts";
import { onnx } from "./onnx/descriptor.ts";
import { openvino } from "./openvino/descriptor.ts";
import { paddle } from "./paddle/descriptor.ts";
import { paddleLite } from "./paddle-lite/descriptor.ts";
import { qnn } from "./qnn/descriptor.ts";
import { rknn } from "./rknn/descriptor.ts";
import { snpe } from "./snpe/descriptor.ts";
import { tflite } from "./tflite/descriptor.ts";
import { tnn } from "./tnn/descriptor.ts";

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
