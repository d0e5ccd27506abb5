import type { Contents } from "../tensor/contents.ts";
import type { Port } from "./ports.ts";

/** How an input's or an output's data reaches the vendor's code. */
export interface Binding {
  readonly zeroCopy: boolean;
  /** Why it is copied. */
  readonly reason?: string;
}

/** What makes a copy necessary, wherever the tensor's memory is. */
export function whyCopied(port: Port, isOutput: boolean, tensor: Contents | undefined): string | undefined {
  if (port.packed) return "it is not plain numbers";
  if (!port.zeroCopy) return "the backend works in memory of its own";
  if (isOutput && !port.fixedDims) return "its shape is not known before a run";
  if (tensor && tensor.dtype !== port.dtype) return `the tensor is ${tensor.dtype}, not ${port.dtype}`;
  return tensor && port.differsFrom(tensor.layout) ? `the tensor's layout, ${tensor.layout}, is converted` : undefined;
}
