// The four tensor types of the HiAI document. Each is a Tensor, so it can be fed to a model.
import { checkChoice, checkInteger } from "../../base/check.ts";
import { invalid, show } from "../../base/error.ts";
import { deepFreeze } from "../../base/freeze.ts";
import { textOf } from "../descriptions/items.ts";
import { DATA_TYPES, type TensorDescription } from "../descriptions/tensor.ts";
import { Aipp, optionsOf } from "../image/aipp.ts";
import { FORMATS, layOutFrame } from "../image/frame-format.ts";
import type { FrameFormat } from "../image/options.ts";
import { parameterBytes } from "../image/parameters.ts";
import { byteOffsetOf, bytesOf, copyElements, reinterpret } from "../tensor/arrays.ts";
import { Contents } from "../tensor/contents.ts";
import { ARRAY_TYPES, type DType, type NumericDType, type TensorData, type TypedArray } from "../tensor/dtype.ts";
import { checkLayout, storedLength } from "../tensor/layout.ts";
import { checkShape, type Dims, showShape } from "../tensor/shape.ts";
import { Tensor } from "../tensor/tensor.ts";

const COMPRESSED_FORMATS = ["JPEG", "PNG"] as const;

/** The memory that a tensor's creator is given. */
export interface TensorMemory {
  /** Undefined if the tensor is to make its own. */
  readonly bytes: Uint8Array | undefined;
  /** Whether the tensor must keep a copy, because the caller may reuse the bytes. */
  readonly own: boolean;
}

/** The type "AISimpleTensor", which is flat bytes, and the base of the other three. */
export class SimpleTensor<D extends DType = "uint8"> extends Tensor<D> {
  /** Complete and frozen: it has the dtype and the shape. */
  readonly description: TensorDescription;
  /** False if the data is the caller's buffer, which closing leaves alone. */
  readonly ownsBuffer: boolean;

  constructor(description: TensorDescription, dtype: DType, dims: Dims, memory: TensorMemory) {
    super(contentsFor(description, dtype, dims, memory));
    this.description = deepFreeze({ ...description, dtype, shape: [...dims] });
    this.ownsBuffer = memory.own || !memory.bytes;
  }
}

/** The type "AINeuralNetworkBuffer": a model's input or output. */
export class NeuralNetworkTensor extends SimpleTensor<DType> {
  get name(): string {
    return this.description.name ?? "";
  }
}

/** The type "AIImageBuffer": a frame, which an input with an Aipp takes, or a compressed picture. */
export class ImageTensor extends SimpleTensor {
  get format(): FrameFormat | (typeof COMPRESSED_FORMATS)[number] {
    return formatOf(this.description);
  }

  override get width(): number {
    return numberOf(this.description, "width") ?? 0;
  }

  override get height(): number {
    return numberOf(this.description, "height") ?? 0;
  }
}

/** The type "AippDynamicParaTensor": Ascend's binary block of dynamic parameters. */
export class AippParameterTensor extends SimpleTensor {
  /** What the block says now, for a request's `aipp`. Setting it writes the block, which must stay the same size. */
  get aipp(): Aipp {
    return Aipp.fromBlock(this.data);
  }

  set aipp(aipp: Aipp) {
    if (!optionsOf(aipp)) throw invalid(`aipp must be an Aipp, got ${show(aipp)}`);
    const block = aipp.toBlock();
    if (block.length !== this.byteLength)
      throw invalid(
        `That Aipp's block has ${block.length} bytes, and the tensor ${this.byteLength}; set batch_count to its number of items`,
      );
    copyElements(this.data, block);
  }
}

/** As in HiAI, 0 is not given. */
function numberOf({ parameters }: TensorDescription, name: string): number | undefined {
  const text = textOf(parameters, name) ?? "0";
  return (
    checkInteger(/^\s*\d+\s*$/.test(text) ? Number(text) : text, 0, Number.MAX_SAFE_INTEGER, `The parameter ${name}`) ||
    undefined
  );
}

function formatOf({ parameters }: TensorDescription): ImageTensor["format"] {
  const formats = [...COMPRESSED_FORMATS, ...(Object.keys(FORMATS) as FrameFormat[])];
  return checkChoice(textOf(parameters, "format") ?? "JPEG", formats, "The parameter format");
}

export function contentsFor(
  description: TensorDescription,
  dtype: DType,
  dims: Dims,
  { bytes, own }: TensorMemory,
): Contents {
  const layout = description.layout && checkLayout(description.layout, dims);
  if (dtype === "string" && bytes) throw invalid("A string tensor cannot be made over a buffer");
  if (dtype === "string") return Contents.allocate(dtype, dims, layout, true);
  const type = ARRAY_TYPES[dtype as NumericDType];
  const length = storedLength(dims, layout);
  const size = length * type.BYTES_PER_ELEMENT;
  for (const [what, given] of [
    ["its size is", numberOf(description, "size")],
    ["its buffer has", bytes?.length],
  ]) {
    if (given !== undefined && given !== size)
      throw invalid(`A ${dtype} tensor of shape ${showShape(dims)} has ${size} bytes, but ${what} ${given}`);
  }
  if (!bytes || own) {
    const contents = Contents.allocate(dtype, dims, layout, !bytes);
    if (bytes) copyElements(bytesOf(contents.data("The tensor") as TypedArray), bytes);
    return contents;
  }
  if (byteOffsetOf(bytes) % type.BYTES_PER_ELEMENT)
    throw invalid(
      `The buffer does not start at a multiple of ${type.BYTES_PER_ELEMENT} bytes, as ${dtype} must; pass own: true`,
    );
  return new Contents(dtype, dims, layout, reinterpret(bytes, type, length) as TensorData);
}

/** `usual` is the size that its type implies, if it does. */
function flatDims(description: TensorDescription, { bytes }: TensorMemory, usual?: number): Dims {
  const { type, dtype = "uint8", shape } = description;
  const size = usual ?? shape?.[0] ?? numberOf(description, "size") ?? bytes?.length ?? 0;
  if (dtype === "uint8" && (!shape || (shape.length === 1 && shape[0] === size))) return checkShape([size]);
  throw invalid(`This ${type} is uint8 of shape [${size}], but is described as ${dtype} ${showShape(shape ?? [size])}`);
}

export function createSimple(description: TensorDescription, memory: TensorMemory): SimpleTensor {
  return new SimpleTensor(description, "uint8", flatDims(description, memory), memory);
}

export function createNeuralNetwork(description: TensorDescription, memory: TensorMemory): NeuralNetworkTensor {
  const code = numberOf(description, "data_type");
  if (code && !DATA_TYPES[code])
    throw invalid(`The parameter data_type must be from 0 to ${DATA_TYPES.length - 1}, got ${code}`);
  const dtype = description.dtype ?? DATA_TYPES[code ?? 1] ?? "float32";
  const sides = ["number", "channel", "height", "width"].map((name) => numberOf(description, name));
  const bytes = numberOf(description, "size") ?? memory.bytes?.length ?? 0;
  const flat = [Math.ceil(bytes / (dtype === "string" ? 1 : ARRAY_TYPES[dtype].BYTES_PER_ELEMENT))];
  const dims = description.shape ?? (sides.some(Boolean) ? sides.map((side) => side ?? 1) : flat);
  return new NeuralNetworkTensor(description, dtype, checkShape(dims), memory);
}

export function createImage(description: TensorDescription, memory: TensorMemory): ImageTensor {
  const [format, width, height] = [
    formatOf(description),
    numberOf(description, "width"),
    numberOf(description, "height"),
  ];
  const isRaw = Object.hasOwn(FORMATS, format) && width && height && !numberOf(description, "size");
  const size = isRaw ? layOutFrame({ format: format as FrameFormat }, width, height).bytes : undefined;
  return new ImageTensor(description, "uint8", flatDims(description, memory, size), memory);
}

export function createAippParameters(description: TensorDescription, memory: TensorMemory): AippParameterTensor {
  const count = numberOf(description, "batch_count") ?? (memory.bytes ? undefined : 1);
  return new AippParameterTensor(
    description,
    "uint8",
    flatDims(description, memory, count && parameterBytes(count)),
    memory,
  );
}
