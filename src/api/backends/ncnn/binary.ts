// Turns the binary form of an ncnn .param file into text. It has no names, so its layers and blobs go by number.
import { TenonError } from "../../../base/error.ts";
import { damaged, type Layer, MAGIC, writeLayers } from "./layers.ts";

/** The types by number. The file does not say which settings are floats, so their ids follow each colon. */
const TYPES = `
  AbsVal ArgMax BatchNorm:1 Bias BNLL Concat Convolution:10,18 Crop Deconvolution:10 Dropout:0 Eltwise:1 ELU:0 Embed
  Exp:0,1,2 Flatten InnerProduct:10 Input Log:0,1,2 LRN:2,3,4 MemoryData MVN:2 Pooling Power:0,1,2 PReLU Proposal:4
  Reduction:2 ReLU:0 Reshape ROIPooling:2 Scale Sigmoid Slice Softmax Split SPP TanH Threshold:0 Tile RNN LSTM
  BinaryOp:2 UnaryOp ConvolutionDepthWise:10,18 Padding:5 Squeeze ExpandDims Normalize:2 Permute
  PriorBox:0,1,2,3,4,5,6,11,12,13 DetectionOutput:1,4,5,6,7,8 Interp:1,2 DeconvolutionDepthWise:10 ShuffleChannel
  InstanceNorm:1 Clip:0,1 Reorg YoloDetectionOutput:2,3,4 Quantize Dequantize Yolov3DetectionOutput:2,3,4,5,6
  PSROIPooling:2 ROIAlign:2 Packing Requantize:4 Cast HardSigmoid:0,1 SELU:0,1 HardSwish:0,1 Noop PixelShuffle
  DeepCopy Mish StatisticsPooling Swish Gemm:0,1 GroupNorm:2 LayerNorm:1 Softplus GRU MultiHeadAttention:6 GELU
  Convolution1D:10,18 Pooling1D ConvolutionDepthWise1D:10,18 Convolution3D:10,18 ConvolutionDepthWise3D:10,18
  Pooling3D MatMul Deconvolution1D:10 DeconvolutionDepthWise1D:10 Deconvolution3D:10 DeconvolutionDepthWise3D:10
  Einsum DeformableConv2D:10 GLU Fold Unfold:18 GridSample CumulativeSum CopyTo Erf Diag CELU:0 Shrink:0,1 RMSNorm:1
  Spectrogram InverseSpectrogram Flip SDPA:6 RotaryEmbed`;

const END_OF_SETTINGS = -233;
/** The id of an array, or of a text, is this less its own. */
const [FIRST_ARRAY_ID, FIRST_TEXT_ID] = [-23300, -23400];
const SETTING_COUNT = 32;
const LARGEST_FLOAT = 3.4028234e38;
const MOST_WORDS = 1 << 20;

class Words {
  readonly #view: DataView;
  #at = 0;

  constructor(bytes: Uint8Array) {
    this.#view = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  }

  /** Moves past that many words, and returns where they start. */
  #take(count: number): number {
    if (count < 0 || this.#at + 4 * count > this.#view.byteLength) throw damaged("it is truncated or damaged");
    return (this.#at += 4 * count) - 4 * count;
  }

  integer(): number {
    return this.#view.getInt32(this.#take(1), true);
  }

  /** Gives each as ncnn's text has it. That cannot spell an infinity. */
  numbers(count: number, areFloats = false): string[] {
    const start = this.#take(count);
    return Array.from({ length: count }, (_, at) => {
      if (!areFloats) return String(this.#view.getInt32(start + 4 * at, true));
      const value = this.#view.getFloat32(start + 4 * at, true);
      if (Number.isNaN(value)) throw damaged("it has a setting whose number is damaged");
      return (Number.isFinite(value) ? value : Math.sign(value) * LARGEST_FLOAT).toExponential(8);
    });
  }

  text(length: number): string {
    const { buffer, byteOffset } = this.#view;
    const start = this.#take(length < 0 ? length : Math.ceil(length / 4));
    const text = Buffer.from(buffer, byteOffset + start, length).toString("latin1");
    if (/[^ -~]|"/.test(text)) throw damaged("it has a setting whose text is damaged");
    return text;
  }
}

function readSetting(words: Words, id: number, floats: readonly number[]): string {
  const own = id <= FIRST_TEXT_ID ? FIRST_TEXT_ID - id : id <= FIRST_ARRAY_ID ? FIRST_ARRAY_ID - id : id;
  if (own < 0 || own >= SETTING_COUNT) throw damaged("it has a setting whose id is damaged");
  if (id === own) return `${id}=${words.numbers(1, floats.includes(own))}`;
  const length = words.integer();
  if (id <= FIRST_TEXT_ID) return `${own}="${words.text(length)}"`;
  return `${id}=${[length, ...words.numbers(length, floats.includes(own))]}`;
}

function readLayer(words: Words, index: number, types: readonly string[]): Layer {
  const [number, inputCount, outputCount] = [words.integer(), words.integer(), words.integer()];
  if (number < 0 || number >= 1 << 16) throw damaged(`the type of its layer ${index} is damaged`);
  if (!types[number])
    throw new TenonError(
      "UNSUPPORTED",
      `its layer ${index} has a custom or newer type, which this binary form does not name. Use the text form`,
    );
  const [type, floatIds] = types[number].split(":");
  const floats = floatIds?.split(",").map(Number) ?? [];
  const [inputs, outputs] = [words.numbers(inputCount), words.numbers(outputCount)];
  const settings: string[] = [];
  for (let id = words.integer(); id !== END_OF_SETTINGS; id = words.integer())
    settings.push(readSetting(words, id, floats));
  return { type, name: String(index), inputs, outputs, settings };
}

export function isBinaryParam(bytes: Uint8Array): boolean {
  return bytes.length >= 4 && new Words(bytes).integer() === Number(MAGIC);
}

export function textOfBinaryParam(bytes: Uint8Array): string {
  if (bytes.length > 4 * MOST_WORDS)
    throw new TenonError("LIMIT_EXCEEDED", `it has more than ${4 * MOST_WORDS} bytes, the limit for its binary form`);
  const [words, types] = [new Words(bytes), TYPES.trim().split(/\s+/)];
  const [, count] = [words.integer(), words.integer(), words.integer()];
  const layers: Layer[] = [];
  while (layers.length < count) layers.push(readLayer(words, layers.length, types));
  return writeLayers(layers);
}
