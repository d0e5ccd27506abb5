// How a picture becomes a model's input. The caller's options come first, and then what the model says of itself.
import { between, checkBoolean, listOf, oneOf } from "../../base/check.ts";
import { invalid, show, showAll } from "../../base/error.ts";
import { MAX_SIDE } from "../image/check.ts";
import type { AippOptions } from "../image/options.ts";
import { imageShapeOf } from "../image/target.ts";
import type { ImageMetadata, TensorInfo } from "../model/info.ts";
import { IMAGENET } from "../model/metadata/values.ts";
import type { Size } from "./detection.ts";

const PRESETS = {
  imagenet: IMAGENET,
  inception: { mean: [127.5], std: [127.5] },
  yolo: { mean: [0], std: [255], fit: "letterbox" },
  caffe: { mean: [103.939, 116.779, 123.68], std: [1], channelOrder: "BGR" },
  pixels: { mean: [0], std: [1] },
} as const satisfies Record<string, ImageMetadata>;
/** ImageNet's statistics of grey levels. */
const IMAGENET_GREY: ImageMetadata = { mean: [114.495], std: [57.63] };

/**
 * Names a common way to normalise pictures.
 *
 * | Preset | The model gets |
 * | --- | --- |
 * | `imagenet` | RGB less ImageNet's mean, over its standard deviation |
 * | `inception` | RGB from −1 to 1 |
 * | `yolo` | RGB from 0 to 1, letterboxed |
 * | `caffe` | BGR less 103.939, 116.779 and 123.68 |
 * | `pixels` | RGB from 0 to 255 |
 */
export type Preset = keyof typeof PRESETS;
export const PRESET_NAMES = Object.keys(PRESETS) as Preset[];
export const FITS = ["stretch", "crop", "letterbox"] as const;

const PRESET_HELP =
  "imagenet (PyTorch's and timm's), inception (−1 to 1, TensorFlow's), yolo (0 to 1, letterboxed), " +
  "caffe (BGR less its mean) or pixels (0 to 255)";

/** The real values that an 8-bit input spans when all of its channels are normalised alike. */
const WHOLE_RANGES = [
  [0, 1],
  [-1, 1],
  [0, 255],
  [-128, 127],
];

/** How a model wants its pictures. Each of these replaces what the model says. */
export interface PreparationOptions {
  /**
   * A common way to normalise. A model that states none needs this, or `mean` and `std`.
   *
   * An 8-bit input often says enough by itself. One with no quantisation always takes the pixels as they are. One that
   * is quantised from 0 to 1, from −1 to 1, over 256 levels or over ImageNet's range takes the pixels across that
   * range.
   */
  preset?: Preset;
  /** A value is (level − mean) / std, for levels from 0 to 255. Each is one number, or three in the model's order. */
  mean?: number | readonly number[];
  /** The standard deviation that goes with `mean`, also in levels. */
  std?: number | readonly number[];
  /** Whether the model takes blue first. If nothing says, it takes red first. */
  bgr?: boolean;
  /**
   * How the picture fills the input, as in an Aipp's `resize`. If nothing says, it is "letterbox" for a detector other
   * than an SSD, and otherwise "stretch".
   */
  fit?: (typeof FITS)[number];
  /**
   * For an input with no fixed size, this gives its side, or its width and height. If nothing says, the side is 224 for
   * a classifier and 640 for a detector.
   */
  size?: number | Size;
}

function perChannel(isValid: (value: number) => boolean, rule: string) {
  function checkOne(value: unknown, what: string): number {
    if (typeof value === "number" && Number.isFinite(value) && isValid(value)) return value;
    throw invalid(`${what} must be ${rule}, got ${show(value)}`);
  }
  return (value: unknown, what: string): number[] => {
    const values = Array.isArray(value) ? listOf(checkOne)(value, what) : [checkOne(value, what)];
    if (values.length === 1 || values.length === 3) return values;
    throw invalid(`${what} must be one number or three, got ${values.length}`);
  };
}

// No model has a mean or a deviation of under one level, so such a value is a fraction that was not scaled.
export const PREPARATION_CHECKS = {
  preset: oneOf(PRESET_NAMES),
  mean: perChannel((value) => !(value > 0 && value < 1), "in levels from 0 to 255, such as 0.5 × 255"),
  std: perChannel((value) => value >= 1, "at least 1, in levels from 0 to 255, such as 0.5 × 255"),
  bgr: checkBoolean,
  fit: oneOf(FITS),
  size(value: unknown, what: string): Size {
    const { width, height } = typeof value === "object" && value ? (value as Size) : { width: value, height: value };
    return { width: between(1, MAX_SIDE)(width, what), height: between(1, MAX_SIDE)(height, what) };
  },
};

export type CheckedPreparation = Omit<PreparationOptions, "mean" | "std" | "size"> & {
  mean?: number[];
  std?: number[];
  size?: Size;
};

/** What suits a task where neither the caller nor the model says. None of these changes what the values mean. */
export interface Habits {
  readonly side: number;
  readonly fit: (typeof FITS)[number];
  readonly filter: "bilinear" | "antialias";
}

export interface Preparation extends Size {
  /** Names what said how to normalise. */
  readonly source: string;
  readonly colours: "RGB" | "BGR" | "GRAY";
  /** The fraction of each side that is used, about the centre. */
  readonly window: number;
  readonly stages: Pick<AippOptions, "resize" | "mean" | "varReci" | "padding">;
}

/** A quantised input's range was measured on real pictures, so it shows how they were normalised. */
function fromQuantization({ dtype, quantization }: TensorInfo): ImageMetadata | undefined {
  if (!quantization || !dtype.endsWith("int8")) return undefined;
  const lowest = ((dtype === "int8" ? -128 : 0) - quantization.zeroPoint) * quantization.scale;
  const highest = lowest + 255 * quantization.scale;
  const spans = (low: number, high: number) => Math.abs(lowest - low) + Math.abs(highest - high) < (high - low) / 50;
  const source = "the input's quantisation";
  if (WHOLE_RANGES.some(([low, high]) => spans(low, high))) return { source, takesPixels: true };
  const { mean, std } = PRESETS.imagenet;
  if (spans(-mean[0] / std[0], (255 - mean[2]) / std[2]))
    return { source: `${source}, which is ImageNet's`, mean, std };
  return undefined;
}

function normalizationOf(
  input: TensorInfo,
  said: ImageMetadata,
  isGrey: boolean,
  options: CheckedPreparation,
): ImageMetadata {
  const { preset, mean, std, bgr } = options;
  const named: ImageMetadata | undefined = preset && {
    ...(isGrey && preset === "imagenet" ? IMAGENET_GREY : PRESETS[preset]),
    source: `the preset ${preset}`,
  };
  const base = named ?? (said.source ? said : { ...said, ...fromQuantization(input) });
  const channelOrder = bgr === undefined ? (base.channelOrder ?? "RGB") : bgr ? "BGR" : "RGB";
  if (input.dtype.endsWith("int8") && !input.quantization && !input.channelQuantization) {
    if (!mean && !std) return { channelOrder, takesPixels: true, source: `the input's type, ${input.dtype}` };
    throw invalid(`The model's ${input.dtype} input takes pixels as they are, with no mean or std`);
  }
  const inOrder = (values?: readonly number[]) =>
    channelOrder === (base.channelOrder ?? "RGB") ? values : values?.toReversed();
  const found = { ...base, channelOrder, mean: mean ?? inOrder(base.mean), std: std ?? inOrder(base.std) };
  if (!mean && !std) {
    if (found.source) return found;
    throw invalid(
      "Nothing in or beside the model says how it wants pictures normalised. " +
        `Give its mean and std, or a preset: ${PRESET_HELP}`,
    );
  }
  if (found.mean && found.std) return { ...found, takesPixels: undefined, source: "the given mean and std" };
  throw invalid(`The ${mean ? "mean" : "std"} is given, but nothing says the ${mean ? "std" : "mean"}; give both`);
}

function levelsOf(
  input: TensorInfo,
  isGrey: boolean,
  normalization: ImageMetadata,
): Pick<AippOptions, "mean" | "varReci"> {
  const { takesPixels, mean = [0], std = [1], source } = normalization;
  if (takesPixels) return input.dtype === "int8" && !input.quantization ? { mean: 128 } : {};
  if (isGrey && [mean, std].some((values) => new Set(values).size > 1))
    throw invalid(`The model's input is grey, but there are values for three colours in ${source}`);
  const spread = (values: readonly number[]) => (values.length === 1 || isGrey ? values[0] : values);
  return { mean: spread(mean), varReci: spread(std.map((value) => 1 / value)) };
}

export function preparationOf(
  inputs: readonly TensorInfo[],
  said: ImageMetadata,
  options: CheckedPreparation,
  habits: Habits,
): Preparation {
  const needed = inputs.filter(({ optional }) => !optional);
  if (needed.length !== 1 || needed[0] !== inputs[0])
    throw invalid(
      `The model must take one picture and nothing else, but its inputs are ${showAll(inputs.map(({ name }) => name))}`,
    );
  const [input] = inputs;
  const fixed = imageShapeOf(input.shape, input.layout, `The input ${show(input.name)}`);
  const {
    width = options.size?.width ?? said.width ?? habits.side,
    height = options.size?.height ?? said.height ?? habits.side,
  } = fixed;
  if (options.size && (width !== options.size.width || height !== options.size.height))
    throw invalid(
      `The size is ${options.size.width}×${options.size.height}, but the model's input is fixed at ${width}×${height}`,
    );

  const isGrey = fixed.channels === 1;
  const normalization = normalizationOf(input, said, isGrey, options);
  const fit =
    options.fit ?? (options.preset && (PRESETS[options.preset] as ImageMetadata).fit) ?? said.fit ?? habits.fit;
  const fraction = fit === "crop" ? said.fraction : undefined;
  const padding = fit === "letterbox" && said.paddingLevel !== undefined ? { color: said.paddingLevel } : undefined;
  const resize = { width, height, fit, fraction, filter: said.filter ?? habits.filter };
  return {
    width,
    height,
    source: normalization.source as string,
    colours: isGrey ? "GRAY" : (normalization.channelOrder ?? "RGB"),
    window: options.fit ? 1 : (said.window ?? 1),
    stages: { resize, padding, ...levelsOf(input, isGrey, normalization) },
  };
}
