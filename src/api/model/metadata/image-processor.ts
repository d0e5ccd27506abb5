// What transformers does with a preprocessor_config.json. Each class of processor has defaults and rules of its own.
import { isRecord } from "../../../base/check.ts";
import type { ImageMetadata } from "../info.ts";
import { normalizationOf, numberOf, sideOf } from "./values.ts";

type Config = Readonly<Record<string, unknown>>;

const HALVES = { image_mean: 0.5, image_std: 0.5 };
const IMAGENET = { image_mean: [0.485, 0.456, 0.406], image_std: [0.229, 0.224, 0.225] };
const OPENAI = { image_mean: [0.48145466, 0.4578275, 0.40821073], image_std: [0.26862954, 0.26130258, 0.27577711] };
/** These are Pillow's numbers for its filters. */
const [BILINEAR, BICUBIC, LANCZOS] = [2, 3, 1];
const CROPPED = { do_center_crop: true, crop_size: 224 };

interface Processor {
  /** It matches the class's name, or else the `model_type` of a model that has this class by default. */
  readonly names: RegExp;
  /** Whether a `size` of one number is the shorter side, and not both. */
  readonly keepsProportions?: true;
  readonly defaults: Config;
  /** The class acts as if its config had these, whatever that says. */
  readonly fixed?: Config;
  /** Gives the fraction of `size` that is kept, where the class first resizes to more than that. */
  readonly fractionOf?: (config: Config, side: number) => number | undefined;
}

const cropFraction = ({ crop_pct }: Config) => numberOf(crop_pct, "crop_pct");
const UNCROPPED = { do_center_crop: false };

const PROCESSORS: readonly Processor[] = [
  {
    names: /^(vit|vit_mae|vit_msn|swin|swinv2|swiftformer|dinat|nat|ijepa)$/,
    defaults: { ...HALVES, size: 224 },
    fixed: UNCROPPED,
  },
  { names: /^siglip$/, defaults: { ...HALVES, size: 224, resample: BICUBIC }, fixed: UNCROPPED },
  { names: /^(segformer|upernet)$/, defaults: { ...IMAGENET, size: 512 }, fixed: UNCROPPED },
  { names: /^(deit|beit|data2vec-vision)$/, defaults: { ...HALVES, ...CROPPED, size: 256, resample: BICUBIC } },
  {
    names: /^(convnext|convnextv2|cvt|regnet|resnet|van)$/,
    keepsProportions: true,
    defaults: { ...HALVES, size: 384, crop_pct: 0.875 },
    fixed: { do_center_crop: true, crop_size: undefined },
    fractionOf: (config, side) => (side < 384 ? cropFraction(config) : undefined),
  },
  {
    names: /^poolformer$/,
    keepsProportions: true,
    defaults: { ...IMAGENET, ...CROPPED, size: 224, crop_pct: 0.9, resample: BICUBIC },
    fractionOf: cropFraction,
  },
  {
    names: /^levit$/,
    keepsProportions: true,
    defaults: { ...IMAGENET, ...CROPPED, size: 224, resample: BICUBIC },
    fractionOf: () => 224 / 256,
  },
  {
    names: /^(clip|bit|dinov2|focalnet|hiera)$/,
    keepsProportions: true,
    defaults: { ...OPENAI, ...CROPPED, size: 224, resample: BICUBIC },
  },
  { names: /^mobilenet_?v[12]$/, keepsProportions: true, defaults: { ...HALVES, ...CROPPED, size: 256 } },
  {
    names: /^mobilevit(v2)?$/,
    keepsProportions: true,
    defaults: { ...CROPPED, size: 224, crop_size: 256, do_flip_channel_order: true },
    fixed: { do_normalize: false },
  },
  { names: /^efficientnet$/, defaults: { ...HALVES, ...UNCROPPED, size: 346, crop_size: 289, include_top: true } },
  {
    names: /^((conditional|deformable)_?)?detr$|^(yolos|table-transformer)$/,
    keepsProportions: true,
    defaults: { ...IMAGENET, size: 800 },
    fixed: UNCROPPED,
  },
  {
    names: /^rt_?detr(_v2)?$/,
    keepsProportions: true,
    defaults: { ...IMAGENET, size: [640, 640], do_normalize: false },
    fixed: UNCROPPED,
  },
];

function findProcessor({ image_processor_type, feature_extractor_type }: Config, modelType: unknown) {
  const name = [image_processor_type, feature_extractor_type, modelType].find((each) => typeof each === "string");
  const family = name?.replace(/(ImageProcessor(Fast|Pil)?|FeatureExtractor)$/, "").toLowerCase() ?? "";
  return PROCESSORS.find(({ names }) => names.test(family));
}

/** Ten digits drop the noise of a product such as 0.485 × 255. */
export const tidy = (value: number): number => Number(value.toPrecision(10));

/** It is empty if neither the config nor a class that is known says how to normalise. */
function levelsOf(config: Config): ImageMetadata {
  const { do_rescale = true, rescale_factor = 1 / 255, do_normalize = true, image_mean, image_std } = config;
  if (do_normalize && (image_mean === undefined || image_std === undefined)) return {};
  const factor = do_rescale ? numberOf(rescale_factor, "rescale_factor") : 1;
  const given = do_normalize ? normalizationOf(image_mean, image_std) : { mean: [0], std: [1] };
  // EfficientNet's class can subtract 1 as it rescales, and divides by the std a second time for its classifier.
  const [offset, power] = [do_rescale && config.rescale_offset ? 1 : 0, config.include_top ? 2 : 1];
  const { mean, std } = normalizationOf(
    given.mean.map((value) => tidy((value + offset) / factor)),
    given.std.map((value) => tidy(value ** power / factor)),
  );
  return config.do_flip_channel_order
    ? { mean: mean.reverse(), std: std.reverse(), channelOrder: "BGR" }
    : { mean, std, channelOrder: "RGB" };
}

/** A size that keeps a picture's proportions has only its shorter side, as both of these. */
interface Size {
  readonly width: number;
  readonly height: number;
  readonly keepsProportions: boolean;
}

function sizeOf(size: unknown, what: string, keepsProportions = false): Size | undefined {
  const sides = (height: unknown, width: unknown, keepsProportions: boolean) => ({
    height: sideOf(height, `a side of ${what}`),
    width: sideOf(width, `a side of ${what}`),
    keepsProportions,
  });
  if (size === undefined) return undefined;
  if (Array.isArray(size)) return sides(size[0], size[1], false);
  if (!isRecord(size)) return sides(size, size, keepsProportions);
  if (size.height ?? size.width) return sides(size.height, size.width, false);
  // A longest edge, or a greatest height and width, leave the size to each picture.
  return size.shortest_edge ? sides(size.shortest_edge, size.shortest_edge, true) : undefined;
}

function geometryOf(config: Config, processor: Processor | undefined): ImageMetadata {
  const { do_resize = true, crop_size, do_center_crop = crop_size !== undefined, resample = BILINEAR } = config;
  const size = do_resize ? sizeOf(config.size, "size", processor?.keepsProportions) : undefined;
  if (!size) return {};
  // Nearest-neighbour and Lanczos become the closest filters that an Aipp has.
  const filter = resample === BICUBIC || resample === LANCZOS ? "bicubic" : "antialias";
  if (!do_center_crop)
    return { ...(!size.keepsProportions && { width: size.width, height: size.height }), fit: "stretch", filter };
  const { width, height } = sizeOf(crop_size, "crop_size") ?? size;
  const kept = processor?.fractionOf?.(config, size.height);
  if (processor?.fractionOf && kept === undefined) return { width, height, fit: "stretch", filter };
  const resized = [size.width, size.height].map((side) => Math.floor(side / (kept ?? 1)));
  const fraction = Math.max(width / resized[0], height / resized[1]);
  if (!(fraction > 0 && fraction <= 1)) throw new Error("its crop does not lie within the resized picture");
  const part = fraction < 1 ? fraction : undefined;
  return size.keepsProportions
    ? { width, height, fit: "crop", fraction: part, filter }
    : { width, height, fit: "stretch", window: part, filter };
}

/** It gives undefined for a config that is not about pictures. */
export function readImageProcessor(given: Config, modelType: unknown, source: string): ImageMetadata | undefined {
  const processor = findProcessor(given, modelType);
  if (!processor && (given.image_mean ?? given.size) === undefined) return undefined;
  const stated = Object.entries(given).filter(([, value]) => value !== null);
  const config = { ...processor?.defaults, ...Object.fromEntries(stated), ...processor?.fixed };
  const levels = levelsOf(config);
  return { ...(levels.mean && { source }), ...levels, ...geometryOf(config, processor) };
}
