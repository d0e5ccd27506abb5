// Turns an output, as the backend stores it, into what the caller asked for.
import { invalid } from "../../base/error.ts";
import { copyElements } from "../tensor/arrays.ts";
import { Contents } from "../tensor/contents.ts";
import type { TensorData, TypedArray } from "../tensor/dtype.ts";
import { fromNchw, type Layout, reorder, toNchw } from "../tensor/layout.ts";
import { unpack, type Value } from "../tensor/packed.ts";
import { type Dims, sameDims, showShape } from "../tensor/shape.ts";
import { contentsOf, type Tensor, tensorOf } from "../tensor/tensor.ts";
import type { Port } from "./ports.ts";
import { dequantizeFor } from "./real-values.ts";
import type { Wish } from "./request.ts";

export function layoutOf(port: Port, dims: Dims): Layout | undefined {
  return dims.length === 4 ? port.layout : undefined;
}

/** An alias reads as its output does, and is not listed among the results. */
export function addResult(results: Record<string, Value>, { name, aliases }: Port, value: Value): void {
  results[name] = value;
  if (aliases) for (const alias of aliases) Object.defineProperty(results, alias, { value, configurable: true });
}

export function unpacked(port: Port, bytes: TypedArray): Value {
  const value = unpack(bytes as Uint8Array, port.label);
  const contents = contentsOf(value);
  if (contents) port.checkDims(contents.dims);
  return value;
}

export function dequantized(port: Port, stored: TypedArray, dims: Dims, into?: Contents): Contents {
  const real = into ?? Contents.allocate("float32", dims, layoutOf(port, dims), false);
  dequantizeFor(port, dims, stored, real.data(port.label) as Float32Array);
  return real;
}

export function checkFits(port: Port, target: Contents, dims: Dims): Contents {
  if (sameDims(target.dims, dims)) return target;
  throw invalid(`${port.label} has the shape ${showShape(dims)}, but its tensor in into has ${showShape(target.dims)}`);
}

function reorderInto(target: Contents, { port, dequantizes }: Wish, stored: TypedArray, dims: Dims): void {
  const [from, to] = [port.layout ?? "NCHW", target.layout as Layout];
  checkFits(port, target, dims.length === 4 ? fromNchw(toNchw(dims, from), to) : dims);
  const source = dequantizes ? dequantized(port, stored, dims).data(port.label) : (stored as TensorData);
  reorder(target.dtype, toNchw(dims, from), source, from, target.data(port.label), to);
}

/** The result shares no memory with `stored`. */
export function deliver(wish: Wish, stored: TypedArray, dims: Dims): Tensor {
  const { port, into, dequantizes } = wish;
  const target = contentsOf(into);
  if (target && port.differsFrom(target.layout)) {
    reorderInto(target, wish, stored, dims);
    return into as Tensor;
  }
  const result = target
    ? checkFits(port, target, dims)
    : Contents.allocate(dequantizes ? "float32" : port.dtype, dims, layoutOf(port, dims), false);
  if (dequantizes) dequantized(port, stored, dims, result);
  else copyElements(result.data(port.label) as TypedArray, stored);
  return into ?? tensorOf(result);
}
