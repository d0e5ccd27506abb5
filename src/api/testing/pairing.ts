// Two conversions of one network name, order, lay out and store their tensors differently. This bridges them.

import { invalid, show } from "../../base/error.ts";
import { isQuantized, type TensorInfo } from "../model/info.ts";
import { toPlain } from "../tensor/plain.ts";
import { countElements, type Dims, sameDims, showShape } from "../tensor/shape.ts";
import { Tensor } from "../tensor/tensor.ts";

export type Port = Pick<TensorInfo, "name" | "shape" | "layout">;

/** What is done to the reference's tensor to match the model's: where its channels move, or that axes of 1 come and go. */
export type Arrangement = "as it is" | "channels last" | "channels first" | "reshaped";

const sizeOf = ({ shape }: Port): number | undefined =>
  shape?.includes(-1) === false ? countElements(shape) : undefined;
const squeezed = (dims: Dims): Dims => dims.filter((dim) => dim !== 1);

export const OPPOSITE: Readonly<Record<Arrangement, Arrangement>> = {
  "as it is": "as it is",
  "channels last": "channels first",
  "channels first": "channels last",
  reshaped: "reshaped",
};

export function moved(dims: Dims, how: Arrangement): Dims {
  if (how === "channels last") return [dims[0], ...dims.slice(2), dims[1]];
  return how === "channels first" ? [dims[0], ...dims.slice(-1), ...dims.slice(1, -1)] : dims;
}

function fits(a: Dims, b: Dims): boolean {
  return a.length === b.length && a.every((dim, axis) => dim === -1 || b[axis] === -1 || dim === b[axis]);
}

/** The ways in which the reference's shape fits a model's tensor, the likeliest first. A known layout leaves one. */
export function arrangementsOf(shape: Dims, { shape: wanted = shape, layout }: Port): Arrangement[] {
  const moves: Arrangement[] = shape.length >= 3 && shape.length <= 5 ? ["channels last", "channels first"] : [];
  const all = (["as it is", ...moves] as Arrangement[]).filter((how) => fits(moved(shape, how), wanted));
  if (all.length === 0) return sameDims(squeezed(shape), squeezed(wanted)) ? ["reshaped"] : [];
  if (layout === "NHWC" && all.includes("channels last")) return ["channels last"];
  return layout ? all.slice(0, 1) : all;
}

export function mismatch(shape: Dims, { name, shape: wanted = shape }: Port): Error {
  return invalid(`${show(name)} has the shape ${showShape(wanted)}, and the reference's ${showShape(shape)}`);
}

/** `how` is one of `arrangementsOf`. */
export function arranged({ data, shape, dtype }: Tensor, how: Arrangement, wanted: Port): Tensor {
  const make = (values: unknown, dims: Dims, layout?: "NCHW" | "NHWC") =>
    Tensor.from(values as never, dims, { dtype, layout });
  if (how === "as it is") return make(data, shape);
  if (how === "reshaped") return make(data, wanted.shape ?? shape);
  // At any rank, the axes between the batch and the channels move as one.
  const turned =
    how === "channels last"
      ? make(data, [shape[0], shape[1], countElements(shape.slice(2)), 1], "NCHW").toLayout("NHWC")
      : make(data, [shape[0], countElements(shape.slice(1, -1)), 1, ...shape.slice(-1)], "NHWC").toLayout("NCHW");
  return make(turned.data, moved(shape, how));
}

/** The reference's shape, with what it leaves open taken from the model's tensor where that is fixed. */
export function closedBy(own: Port, shape = own.shape, known?: Arrangement): Dims | undefined {
  const how = known ?? (shape && arrangementsOf(shape, own)[0]);
  if (!shape || !own.shape || !how || how === "reshaped") return shape;
  const fixed = moved(own.shape, OPPOSITE[how]);
  return shape.map((dim, axis) => (dim === -1 ? fixed[axis] : dim));
}

/**
 * For each of `own`, the reference's: by name, then by shape, then by size, and among equals in order.
 * `agree` goes before the shapes, for tensors that have values.
 */
export function pairUp<Own extends Port, Other extends Port>(
  own: readonly Own[],
  reference: readonly Other[],
  agree = (_mine: Own, _other: Other) => false,
): (Other | undefined)[] {
  const free = new Set(reference);
  const pairs: (Other | undefined)[] = own.map(() => undefined);
  const rules: (typeof agree)[] = [
    (mine, other) => mine.name === other.name,
    (mine, other) => mine.name.endsWith(`:${other.name}`),
    (mine, other) => mine.name.replace(/^serving_default_|:0$/g, "") === other.name.replace(/:0$/, ""),
    agree,
    (mine, other) => !!mine.shape && !!other.shape && sameDims(mine.shape, other.shape),
    (mine, other) => !!mine.shape && !!other.shape && arrangementsOf(other.shape, mine).length > 0,
    (mine, other) => sizeOf(mine) === sizeOf(other),
    (mine, other) => sizeOf(mine) === undefined || sizeOf(other) === undefined,
  ];
  for (const rule of rules) {
    for (const [at, mine] of own.entries()) {
      pairs[at] ??= [...free].find((other) => rule(mine, other));
      free.delete(pairs[at] as Other);
    }
  }
  return pairs;
}

/** A quantised input takes float32 as it is. */
export function inTypeOf(tensor: Tensor, info: TensorInfo): Tensor {
  const { name, dtype } = info;
  const isFloat = tensor.dtype.includes("float");
  const wanted = isQuantized(info) && isFloat ? "float32" : dtype;
  if (wanted === tensor.dtype) return tensor;
  if (isFloat && !wanted.includes("float"))
    throw invalid(
      `${show(name)} takes ${dtype} with no quantisation, where the reference takes ${tensor.dtype}; convert the model with no preprocessing in it`,
    );
  return Tensor.from(toPlain(tensor.data, tensor.dtype).map(Number), tensor.shape, {
    dtype: wanted,
    layout: tensor.layout,
  });
}
