// Values on their way to and from the interpreter.

import { invalid, show, TenonError } from "../../base/error.ts";
import type { Port } from "../interpreter/ports.ts";
import { copyElements, kindOf, lengthOf, viewAs } from "../tensor/arrays.ts";
import { Contents } from "../tensor/contents.ts";
import { DTYPES, type DType, type TensorData, type TypedArray } from "../tensor/dtype.ts";
import type { Value } from "../tensor/packed.ts";
import { copyStrings } from "../tensor/plain.ts";
import { checkShape, sameDims, showShape } from "../tensor/shape.ts";
import { contentsOf, tensorOf } from "../tensor/tensor.ts";
import { expectArray, expectList, expectString, wrongType } from "./complaints.ts";
import { Tensor } from "./tensor.ts";

/** By its fields, since it may be of any copy of onnxruntime-common. */
export function isTensor(value: unknown): value is Tensor {
  return typeof (value as Tensor | null | undefined)?.type === "string" && Array.isArray((value as Tensor).dims);
}

/** A quantised port is float32 to the caller. */
export function typeAt(port: Port): DType {
  return port.isQuantized ? "float32" : port.dtype;
}

/** The result is over the caller's own array. */
function readTensor(value: unknown, what: string): Contents {
  if (!isTensor(value)) throw wrongType(what, "a Tensor", value);
  const { type, dims, location } = value;
  if (location !== "cpu" && location !== undefined && location !== "cpu-pinned") {
    if (location === "none") throw new TenonError("CLOSED", `${what} was given a tensor that is disposed`);
    throw new TenonError("UNSUPPORTED", `${what} is in ${show(location)}; getData() brings it to the CPU`);
  }
  if (!DTYPES.includes(type as DType))
    throw wrongType(`${what}'s type`, "one that a model's inputs and outputs can have", type);
  const given = value.data;
  const data =
    type === "string"
      ? expectArray(given, `${what}'s data`)
      : kindOf(given) && viewAs(type as DType, given as TypedArray);
  if (!data) throw wrongType(`${what}'s data`, `the typed array for ${type}`, given);
  const contents = new Contents(type as DType, checkShape(dims), undefined, data as TensorData);
  if (contents.intact) return contents;
  throw invalid(
    `${what} has the dims ${showShape(contents.dims)}, which hold ${contents.length} values, got ${show(kindOf(data) ? lengthOf(data as TypedArray) : data.length)}`,
  );
}

/** Half of a surrogate pair becomes U+FFFD, as in any of the host's own conversions. */
function wellFormed(contents: Contents, what: string): Contents {
  if (contents.dtype !== "string") return contents;
  const strings = expectList(contents.data(what), what, (text) =>
    expectString(text, `Each value of ${what.replace("I", "i")}`).toWellFormed(),
  );
  return new Contents("string", contents.dims, undefined, strings);
}

/** Gives the value as Tenon's own calls take it. */
export function toFeed({ info, label, isOmissible }: Port, value: unknown): unknown {
  if (isOmissible && (value === undefined || value === null)) return undefined;
  if (value === undefined) throw invalid(`${label} is missing from the feeds`);
  if (info.kind && !isTensor(value))
    return Array.isArray(value)
      ? expectList(value, label, (item) =>
          isTensor(item) ? tensorOf(wellFormed(readTensor(item, label), label)) : item,
        )
      : value;
  return tensorOf(wellFormed(readTensor(value, label), label));
}

/** Each array is all of its buffer, because programs hand on `data.buffer` as if it were the data. */
export function toResult(value: Value): Tensor {
  const contents = contentsOf(value);
  // A lazy output is a result already.
  if (!contents) return (Array.isArray(value) ? value.map(toResult) : value) as unknown as Tensor;
  const data = contents.data("An output");
  return new Tensor(contents.dtype as Tensor.Type, contents.address ? data.slice() : data, contents.dims.slice());
}

export function readTarget(port: Port, value: unknown): Contents {
  const target = readTensor(value, port.label);
  if (target.dtype === typeAt(port) && !port.info.kind) return target;
  throw invalid(`${port.label} is ${port.info.kind ?? typeAt(port)}, but its tensor in the fetches is ${target.dtype}`);
}

export function fillTarget({ label }: Port, target: Contents, result: Tensor | null): void {
  if (!result || !sameDims(target.dims, result.dims)) {
    const has = result ? `the dims ${showShape(result.dims)}` : "no value";
    throw invalid(`${label} has ${has}, but its tensor in the fetches has ${showShape(target.dims)}`);
  }
  if (target.dtype === "string") copyStrings(target.data(label) as string[], result.data as string[], label);
  else copyElements(target.data(label) as TypedArray, result.data as TypedArray);
}
