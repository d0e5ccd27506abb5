// Values for the inputs that the command line does not give.
import type { TensorInfo } from "../api/model/info.ts";
import { countElements, type Dims } from "../api/tensor/shape.ts";
import { Tensor } from "../api/tensor/tensor.ts";
import { show } from "../base/error.ts";
import { UsageError } from "./command.ts";

/** In [0, 1). Each input takes steps of its own, so that one cannot pass for another. */
const spread = (at: number, input: number): number => (at * 0.6180339887 + (at + 1) * input * (Math.SQRT2 - 1)) % 1;

/** Floats spread over [0, 1). Everything else is zero, which is always a valid index. */
function makeUp({ index, name, dtype, shape }: TensorInfo, given: Dims | undefined): Tensor {
  const dims = given ?? shape?.map((dim) => (dim === -1 ? 1 : dim));
  if (!dims) throw new UsageError(`The model gives ${show(name)} no shape; add --shape ${name}=D,D,…`);
  const tensor = Tensor.alloc(dtype, dims);
  if (dtype !== "float32" && dtype !== "float64") return tensor;
  const { data } = tensor;
  for (let at = 0, count = countElements(dims); at < count; at++) data[at] = spread(at, index);
  return tensor;
}

/** A batch of 1 is a real one, but a time for a picture of one pixel or a text of one token would mislead. */
function checkSizesAreKnown(info: TensorInfo, given: Dims | undefined): void {
  const { name, shape = [], dimNames } = info;
  const isBatch = (axis: number) => (axis === 0 && shape.length > 1) || /batch/i.test(dimNames?.[axis] ?? "");
  if (given || shape.every((dim, axis) => dim !== -1 || isBatch(axis))) return;
  const example = shape.map((dim, axis) => (dim !== -1 ? dim : isBatch(axis) ? 1 : dimNames?.[axis] || "D"));
  const advice = `add --shape ${name}=${example} with a number in place of each name`;
  throw new UsageError(`The input ${show(name)} has open sizes, which decide the time; ${advice}`);
}

export function makeUpToTime(info: TensorInfo, given: Dims | undefined): Tensor {
  checkSizesAreKnown(info, given);
  return makeUp(info, given);
}

export function makeUpToTune(info: TensorInfo, given: Dims | undefined): Tensor {
  checkSizesAreKnown(info, given);
  return makeUpVaried(info, given);
}

/** Zeros would hide most faults, so bytes take every level, and other whole numbers, which may be indices, 0 and 1. */
export function makeUpVaried(info: TensorInfo, dims: Dims | undefined): Tensor {
  const plain = makeUp(info, dims);
  const { dtype, shape, elementCount: length } = plain;
  if (dtype === "float32" || dtype === "float64" || dtype === "string") return plain;
  const levelAt = (share: number) => {
    if (dtype.includes("float")) return share;
    if (dtype === "uint8" || dtype === "int8") return Math.floor(256 * share) - (dtype === "int8" ? 128 : 0);
    return Number(share < 0.5);
  };
  return Tensor.from(
    Array.from({ length }, (_, at) => levelAt(spread(at, info.index))),
    shape,
    { dtype },
  );
}
