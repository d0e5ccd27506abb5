// Turns what a caller gives for an input into data of the port's own type, shape and layout.
import { lengthOfList } from "../../base/check.ts";
import { invalid, show, TenonError } from "../../base/error.ts";
import { dtypeOfKind, kindOf, lengthOf, viewAs } from "../tensor/arrays.ts";
import { Contents } from "../tensor/contents.ts";
import { ARRAY_TYPES, type DType, type NumericDType, type TensorData, type TypedArray } from "../tensor/dtype.ts";
import { isMap, pack } from "../tensor/packed.ts";
import { checkFlat, fillFromPlain, type Scalar } from "../tensor/plain.ts";
import { countElements, type Dims, showShape } from "../tensor/shape.ts";
import { contentsOf, type Tensor } from "../tensor/tensor.ts";
import type { Port } from "./ports.ts";
import { quantizeFor } from "./real-values.ts";

/**
 * The value of one input: a Tensor; a typed array or plain values, where the shape is known; an array or a Map
 * for a sequence or a map; frames where there is an Aipp; null for an optional input that is left out.
 */
export type Feed =
  | Tensor
  | TypedArray
  | ArrayBuffer
  | readonly Scalar[]
  | readonly Feed[]
  | ReadonlyMap<string | number | bigint, Scalar>
  | null;

const NO_DIMS: Dims = [];

function wrongType(port: Port, got: string): TenonError {
  const real = port.isQuantized ? ", or float32 unless it is native" : "";
  return invalid(`${port.label} takes ${port.dtype}${real}, got ${got}`);
}

function checkLength(port: Port, dims: Dims | undefined, length: number, dtype: DType): Dims {
  if (!dims) {
    throw invalid(
      `The shape of ${port.label.replace("I", "i")} is ${port.showPattern()}, so give it a Tensor, or call resizeInput first`,
    );
  }
  const wanted = countElements(dims);
  if (length === wanted) return dims;
  const sized = (count: number) =>
    dtype === "string" ? "" : ` (${count * ARRAY_TYPES[dtype].BYTES_PER_ELEMENT} bytes)`;
  throw invalid(
    `${port.label} has the shape ${showShape(dims)} and takes ${wanted} values${sized(wanted)}, got ${length}${sized(length)}`,
  );
}

function fromArray(port: Port, value: unknown, dims: Dims | undefined, quantizes: boolean): Contents {
  const kind = kindOf(value);
  if (kind) {
    const dtype = quantizes && kind === "Float32Array" ? "float32" : port.dtype;
    const array = viewAs(dtype, value as TypedArray);
    if (!array) throw wrongType(port, `${show(value)} (${dtypeOfKind(kind)})`);
    return new Contents(dtype, checkLength(port, dims, lengthOf(array), dtype), undefined, array as TensorData);
  }
  if (!Array.isArray(value)) throw invalid(`${port.label} takes a Tensor or a typed array, got ${show(value)}`);
  checkFlat(value, port.label);
  const dtype = quantizes ? "float32" : port.dtype;
  const contents = Contents.allocate(
    dtype,
    checkLength(port, dims, lengthOfList(value, port.label), dtype),
    undefined,
    false,
  );
  fillFromPlain(contents.data(port.label), dtype, value, port.label);
  return contents;
}

function fromTensor(port: Port, given: Contents, quantizes: boolean): Contents {
  if (given.closed) throw new TenonError("CLOSED", `${port.label} was given a tensor that is closed`);
  if (given.dtype !== port.dtype && !(quantizes && given.dtype === "float32"))
    throw wrongType(port, `a ${given.dtype} tensor`);
  const contents = port.differsFrom(given.layout) ? given.toLayout(port.layout ?? "NCHW", port.label) : given;
  port.checkDims(contents.dims);
  return contents;
}

function quantized(port: Port, real: Contents): Contents {
  const stored = new ARRAY_TYPES[port.dtype as NumericDType](real.length);
  quantizeFor(port, real.dims, real.data(port.label) as Float32Array, stored);
  return new Contents(port.dtype, real.dims, undefined, stored as TensorData);
}

function packed(port: Port, value: unknown): Contents {
  const bytes = pack(value, port.info, port.label);
  return new Contents("uint8", [bytes.length], undefined, bytes);
}

/** `dims` is the shape that a bare array has. The result may be the caller's own memory; undefined is "left out". */
export function readFeed(port: Port, value: unknown, dims: Dims | undefined, native: boolean): Contents | undefined {
  if (port.sendsFrames)
    throw invalid(`${port.label} was compiled with a dynamic AIPP, so it takes only frames' bytes, with an Aipp`);
  if (port.isOmissible && (value === null || value === undefined)) return undefined;
  if (port.packed) {
    const { kind } = port.info;
    if (kind && !(kind === "map" ? isMap(value) : Array.isArray(value))) {
      throw invalid(
        `${port.label} is a ${kind} and takes ${kind === "map" ? "a Map" : "an array"}, got ${show(value)}`,
      );
    }
    if (kind) return packed(port, value);
  }
  const stored = readTensorFeed(port, value, dims, native);
  return port.packed ? packed(port, stored) : stored;
}

/** The same for a plain tensor, with strings left as they are. */
export function readTensorFeed(port: Port, value: unknown, dims: Dims | undefined, native: boolean): Contents {
  const quantizes = port.isQuantized && !native;
  const given = contentsOf(value);
  const contents = given ? fromTensor(port, given, quantizes) : fromArray(port, value, dims, quantizes);
  return contents.dtype === port.dtype ? contents.withCleanBools(port.label) : quantized(port, contents);
}

/** The shape that the shim is told. */
export function slotDims(port: Port, dims: Dims): Dims {
  return port.packed ? NO_DIMS : dims;
}
