// A model's tensors in the HiAI document's terms.
import { DATA_TYPES } from "../descriptions/tensor.ts";
import type { Aipp } from "../image/aipp.ts";
import { optionsOf } from "../image/aipp.ts";
import { layOutFrame } from "../image/frame-format.ts";
import type { AippOptions } from "../image/options.ts";
import type { Port } from "../interpreter/ports.ts";
import { ARRAY_TYPES, type NumericDType } from "../tensor/dtype.ts";
import { toNchw } from "../tensor/layout.ts";
import { countElements, type Dims } from "../tensor/shape.ts";
import type { Signature } from "./signature.ts";

/** What HiAI fixes for an input that has an AIPP. */
const AIPP_DATA_TYPE = 3;

/**
 * The size of one input or output, by HiAI's rules. A missing axis is 1, axes beyond the fourth multiply into `w`, and
 * -1 is not known before a run. Under an Aipp, `n`, `c`, `h` and `w` stay the model's, but `size` is that of the
 * frames.
 */
export interface TensorDimension {
  /** An input's own name, or for an output `output_{index}_{node}_{the node's output}`. */
  readonly name: string;
  /** Its key in feeds and results. */
  readonly tensorName: string;
  readonly n: number;
  readonly c: number;
  readonly h: number;
  readonly w: number;
  /**
   * HiAI's code. From 1 to 12, the codes are float32, float16, int8, uint8, int16, uint16, int32, int64, uint32,
   * uint64, bool and float64. Any other type is 0, and an input with an Aipp is 3.
   */
  readonly dataType: number;
  /** Bytes. */
  readonly size: number;
}

const productOf = (dims: Dims) => (dims.includes(-1) ? -1 : countElements(dims));

/** Gives the bytes of one frame, or undefined where each request sets its own size. */
export function frameBytesOf(aipp: Aipp, port: Port): number | undefined {
  if (optionsOf(aipp)?.dynamic) return undefined;
  const { width, height } = optionsOf(aipp) as AippOptions;
  const options = width && height ? aipp.options : aipp.fittedTo(port.info).options;
  return layOutFrame(options, options.width as number, options.height as number).bytes;
}

function dimensionOf(port: Port, dims: Dims | undefined, name: string, aipp?: Aipp): TensorDimension {
  const [n = 1, c = 1, h = 1, ...rest] = !dims
    ? [-1, -1, -1, -1]
    : dims.length === 4
      ? toNchw(dims, port.layout)
      : dims;
  const sizes = { name, tensorName: port.name, n, c, h, w: productOf(rest) };
  const compiled = port.info.aipp;
  const largest = compiled?.mode === "dynamic" ? productOf([n, compiled.largestFrame]) : undefined;
  if (aipp || largest) {
    const bytes = aipp && frameBytesOf(aipp, port);
    const size = bytes === undefined ? (aipp?.options.maxFrameBytes ?? largest ?? -1) : productOf([n, bytes]);
    return { ...sizes, dataType: AIPP_DATA_TYPE, size };
  }
  const bytes = port.packed ? -1 : ARRAY_TYPES[port.dtype as NumericDType].BYTES_PER_ELEMENT;
  return {
    ...sizes,
    dataType: compiled ? AIPP_DATA_TYPE : Math.max(DATA_TYPES.indexOf(port.dtype), 0),
    size: productOf([n, c, h, ...rest, bytes]),
  };
}

/** TensorFlow's names end in which of its node's outputs a tensor is. */
function outputName({ name, index }: Port): string {
  const [, node = name, position = 0] = /^(.+):(\d+)$/s.exec(name) ?? [];
  return `output_${index}_${node}_${position}`;
}

export function dimensionsOf(signature: Signature): { inputs: TensorDimension[]; outputs: TensorDimension[] } {
  const { inputs, outputs, aipps } = signature;
  return {
    inputs: inputs.main.map((port) => dimensionOf(port, signature.largestDims(port), port.name, aipps[port.index])),
    outputs: outputs.list.map((port) => dimensionOf(port, signature.largestDims(port), outputName(port))),
  };
}
