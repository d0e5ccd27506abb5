// Turns an output, as the backend stores it, into what the caller asked for.

import { Contents } from "../tensor/contents.ts";
import type { TypedArray } from "../tensor/dtype.ts";
import type { Layout } from "../tensor/layout.ts";
import { unpack, type Value } from "../tensor/packed.ts";
import { dequantize, type Quantization } from "../tensor/quantize.ts";
import type { Dims } from "../tensor/shape.ts";
import { contentsOf } from "../tensor/tensor.ts";
import type { Port } from "./ports.ts";

export function layoutOf(port: Port, dims: Dims): Layout | undefined {
  return dims.length === 4 ? port.layout : undefined;
}

export function unpacked(port: Port, bytes: TypedArray): Value {
  const value = unpack(bytes as Uint8Array, port.label);
  const contents = contentsOf(value);
  if (contents) port.checkDims(contents.dims);
  return value;
}

export function dequantized(port: Port, stored: TypedArray, dims: Dims, into?: Contents): Contents {
  const real = into ?? Contents.allocate("float32", dims, layoutOf(port, dims), false);
  dequantize(stored, real.data(port.label) as Float32Array, port.dtype, port.quantization as Quantization);
  return real;
}
