// Two conversions of one network name, order, lay out and store their tensors differently. This bridges them.
import type { TensorInfo } from "../api/interpreter/info.ts";
import { toPlain } from "../api/tensor/plain.ts";
import { countElements, type Dims, sameDims, showShape } from "../api/tensor/shape.ts";
import { Tensor } from "../api/tensor/tensor.ts";
import { invalid, show } from "../base/error.ts";

const sizeOf = ({ shape }: TensorInfo): number | undefined =>
  shape?.includes(-1) === false ? countElements(shape) : undefined;
const channelsLast = ([n, c, h, w]: Dims): Dims => [n, h, w, c];
const channelsFirst = ([n, h, w, c]: Dims): Dims => [n, c, h, w];

/** For each of `own`, the reference's: that of its name, or of a name within its own, or else the first left of its size. */
export function pairUp(own: readonly TensorInfo[], reference: readonly TensorInfo[]): (TensorInfo | undefined)[] {
  const free = new Set(reference);
  const pairs: (TensorInfo | undefined)[] = own.map(() => undefined);
  const rules = [
    (mine: TensorInfo, other: TensorInfo) => mine.name === other.name,
    (mine: TensorInfo, other: TensorInfo) => mine.name.endsWith(`:${other.name}`),
    (mine: TensorInfo, other: TensorInfo) => sizeOf(mine) === sizeOf(other),
    (mine: TensorInfo, other: TensorInfo) => sizeOf(mine) === undefined || sizeOf(other) === undefined,
  ];
  for (const rule of rules) {
    for (const [at, mine] of own.entries()) {
      pairs[at] ??= [...free].find((other) => rule(mine, other));
      free.delete(pairs[at] as TensorInfo);
    }
  }
  return pairs;
}

function fits(shape: Dims, pattern: Dims): boolean {
  return shape.length === pattern.length && pattern.every((dim, axis) => dim === -1 || dim === shape[axis]);
}

/** The same values for a tensor of that shape. Where either layout would fit, an ONNX model's is taken to be NCHW. */
export function arranged(
  tensor: Tensor,
  { name, shape: wanted = tensor.shape, layout }: Pick<TensorInfo, "name" | "shape" | "layout">,
): Tensor {
  const { shape, dtype } = tensor;
  const reshaped = (dims: Dims, from?: "NCHW" | "NHWC") =>
    Tensor.from(tensor.data as never, dims, { dtype, layout: from });
  const isImage = shape.length === 4;
  if (fits(shape, wanted) && !(isImage && layout === "NHWC" && fits(channelsLast(shape), wanted)))
    return reshaped(shape);
  if (isImage && fits(channelsLast(shape), wanted)) return reshaped(shape, "NCHW").toLayout("NHWC");
  if (isImage && fits(channelsFirst(shape), wanted)) return reshaped(shape, "NHWC").toLayout("NCHW");
  const squeezed = (dims: Dims) => dims.filter((dim) => dim !== 1);
  if (sameDims(squeezed(shape), squeezed(wanted))) return reshaped(wanted);
  throw invalid(`${show(name)} has the shape ${showShape(wanted)}, and the reference's ${showShape(shape)}`);
}

/** A quantised input takes float32 as it is. */
export function inTypeOf(tensor: Tensor, { name, dtype, quantization }: TensorInfo): Tensor {
  const isFloat = tensor.dtype.includes("float");
  const wanted = quantization && isFloat ? "float32" : dtype;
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
