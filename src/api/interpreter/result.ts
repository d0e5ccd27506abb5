// Turns an output, as the backend stores it, into what the caller asked for.
import { invalid } from "../../base/error.ts";
import { copyElements } from "../tensor/arrays.ts";
import { Contents } from "../tensor/contents.ts";
import type { TensorData, TypedArray } from "../tensor/dtype.ts";
import { fromNchw, type Layout, reorder, toNchw } from "../tensor/layout.ts";
import { unpack, type Value } from "../tensor/packed.ts";
import { copyStrings } from "../tensor/plain.ts";
import { type Dims, sameDims, showShape } from "../tensor/shape.ts";
import { contentsOf, type Tensor, tensorOf } from "../tensor/tensor.ts";
import type { Port } from "./ports.ts";
import type { Outputs, Request, WantedOutput } from "./runner.ts";

/** An alias reads as its output does, and is not listed among the results. */
export function addResult(results: Outputs, { name, aliases }: Port, value: Value): void {
  results[name] = value;
  if (aliases) for (const alias of aliases) Object.defineProperty(results, alias, { value, configurable: true });
}

/** The results for a batch of no items, which few vendors can run. Any length that only a run would tell is 0 too. */
export function emptyResults({ wanted }: Request): Outputs {
  const results: Outputs = Object.create(null);
  for (const { port, dequantizes, into } of wanted) {
    const { kind, shape = [] } = port.info;
    const dims = [0, ...shape.slice(1).map((dim) => Math.max(dim, 0))];
    if (into) checkFits(port, contentsOf(into) as Contents, dims);
    const none = () =>
      tensorOf(Contents.allocate(dequantizes ? "float32" : port.dtype, dims, port.layoutOf(dims), true));
    addResult(results, port, kind === "sequence" ? [] : kind === "map" ? new Map() : (into ?? none()));
  }
  return results;
}

export function unpacked(port: Port, bytes: TypedArray): Value {
  const value = unpack(bytes as Uint8Array, port.label);
  const contents = contentsOf(value);
  if (contents) port.checkDims(contents.dims);
  return value;
}

export function checkFits(port: Port, target: Contents, dims: Dims): Contents {
  if (sameDims(target.dims, dims)) return target;
  throw invalid(`${port.label} has the shape ${showShape(dims)}, but its tensor in into has ${showShape(target.dims)}`);
}

function reorderInto(target: Contents, wanted: WantedOutput, stored: TypedArray, dims: Dims): void {
  const { port, dequantizes } = wanted;
  const [from, to] = [port.layout ?? "NCHW", target.layout as Layout];
  checkFits(port, target, dims.length === 4 ? fromNchw(toNchw(dims, from), to) : dims);
  const source = dequantizes ? deliver({ ...wanted, into: undefined }, stored, dims).data : (stored as TensorData);
  reorder(target.dtype, toNchw(dims, from), source, from, target.data(port.label), to);
}

export function deliverStrings({ port, into }: WantedOutput, strings: readonly string[], dims: Dims): Tensor {
  if (!into) return tensorOf(new Contents("string", dims, undefined, strings.slice()));
  const target = checkFits(port, contentsOf(into) as Contents, dims);
  copyStrings(target.data(port.label) as string[], strings, port.label);
  return into;
}

/** The result shares no memory with `stored`. */
export function deliver(wanted: WantedOutput, stored: TypedArray | TensorData, dims: Dims): Tensor {
  if (Array.isArray(stored)) return deliverStrings(wanted, stored, dims);
  const { port, into, dequantizes } = wanted;
  const target = contentsOf(into);
  if (target && port.differsFrom(target.layout)) {
    reorderInto(target, wanted, stored, dims);
    return into as Tensor;
  }
  const result = target
    ? checkFits(port, target, dims)
    : Contents.allocate(dequantizes ? "float32" : port.dtype, dims, port.layoutOf(dims), false);
  if (dequantizes) port.dequantize(dims, stored, result.data(port.label) as Float32Array);
  else copyElements(result.data(port.label) as TypedArray, stored);
  return into ?? tensorOf(result);
}
