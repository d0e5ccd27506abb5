import { showAll, TenonError } from "../../base/error.ts";
import type { BackendDescriptor } from "./descriptor.ts";
import { onnx } from "./onnx.ts";

const descriptors = new Map<string, BackendDescriptor>([[onnx.name, onnx]]);

export function registerBackend(descriptor: BackendDescriptor): void {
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
