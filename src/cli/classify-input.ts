// How `classify` gets from a file to the model's input.
import { Aipp } from "../api/image/aipp.ts";
import type { AippOptions } from "../api/image/options.ts";
import { imageShapeOf } from "../api/image/target.ts";
import type { TensorInfo } from "../api/model/info.ts";
import { readImage } from "../api/vision/image.ts";
import { invalid, messageOf, show } from "../base/error.ts";
import { choiceFlag, type Flag, type FlagValues, numberFlag, readFile, UsageError } from "./command.ts";

const FITS = ["stretch", "crop", "letterbox"] as const;
const USUAL_SIDE = 224;
const IMAGE_NAME = /\.(jpe?g|png|bmp|webp|gif|tiff?|avif)$/i;

const levels = (...fractions: number[]): number[] => fractions.map((fraction) => fraction * 255);
const IMAGENET = { mean: levels(0.485, 0.456, 0.406), std: levels(0.229, 0.224, 0.225) };
const IMAGENET_GREY = { mean: levels(0.449), std: levels(0.226) };

const IMAGE_FLAGS: Readonly<Record<string, Flag>> = {
  mean: { value: "M[,M,M]", help: "subtracted from each pixel: 127.5, or as a fraction 0.5; ImageNet's by default" },
  std: { value: "S[,S,S]", help: "what it is then divided by, in the same units; ImageNet's by default" },
  bgr: { help: "the model takes blue first; so do --mean and --std" },
  fit: { value: "HOW", help: `${FITS.join(", ")}; the first by default` },
  size: { value: "N", help: `the side, for an input with no fixed size; ${USUAL_SIDE} by default` },
};

export const PREPARING_FLAGS: Readonly<Record<string, Flag>> = {
  ...IMAGE_FLAGS,
  aipp: { value: "FILE", help: "an Ascend aipp_op file, instead of those five; an IMAGE may then be a raw frame" },
};

/** Reads a file as what a fused run takes. */
export type FrameReader = (file: string) => Promise<{ frame: Uint8Array; aipp: Aipp }>;

function numbersFlag(flags: FlagValues, name: "mean" | "std"): number[] | undefined {
  const text = flags[name] as string | undefined;
  if (text === undefined) return undefined;
  const values = text.split(",").map((part) => (part.trim() === "" ? Number.NaN : Number(part)));
  const areSound = values.every((value) => Number.isFinite(value) && (name === "mean" || value > 0));
  if (areSound && (values.length === 1 || values.length === 3)) return values;
  const wanted = name === "std" ? "one or three numbers above 0" : "one or three numbers";
  throw new UsageError(`--${name} must be ${wanted}, with commas between; got "${text}"`);
}

/** In levels from 0 to 255. No model has a mean or a deviation of under one level, so such a value is a fraction. */
function normalisingFlags(flags: FlagValues): { mean?: number[]; std?: number[] } {
  const [mean, std] = [numbersFlag(flags, "mean"), numbersFlag(flags, "std")];
  const all = [...(mean ?? []), ...(std ?? [])];
  if (!all.some((value) => value > 0 && value < 1)) return { mean, std };
  if (all.some((value) => value > 1))
    throw new UsageError("--mean and --std must all be fractions, such as 0.5, or all be levels, such as 127.5");
  return { mean: mean && levels(...mean), std: std && levels(...std) };
}

function imageReader(flags: FlagValues): (input: TensorInfo) => FrameReader {
  const given = normalisingFlags(flags);
  const [fit, side] = [choiceFlag(flags, "fit", FITS), numberFlag(flags, "size", "whole")];
  return (input) => {
    const fixed = imageShapeOf(input.shape, input.layout, `The input ${show(input.name)}`);
    const { channels, width = side ?? USUAL_SIDE, height = side ?? USUAL_SIDE } = fixed;
    if (side && fixed.width && fixed.height && (width !== side || height !== side))
      throw new UsageError(`--size is ${side}, but the model's input is fixed at ${width}×${height}`);
    const isGrey = channels === 1;
    if (isGrey && (given.mean?.length === 3 || given.std?.length === 3))
      throw new UsageError("The model's input is grey, so --mean and --std take one number");
    const takesPixels = input.dtype.endsWith("int8") && !input.quantization;
    if (takesPixels && (given.mean || given.std))
      throw new UsageError(`The model's ${input.dtype} input takes pixels as they are, with no --mean or --std`);

    const usual = (name: "mean" | "std") =>
      isGrey ? IMAGENET_GREY[name] : flags.bgr ? IMAGENET[name].toReversed() : IMAGENET[name];
    const perChannel = (values: number[]) => (values.length === 1 ? values[0] : values);
    const { mean = usual("mean"), std = usual("std") } = given;
    const options: AippOptions = {
      ...(isGrey ? { csc: { to: "GRAY" } } : { swapRbUv: Boolean(flags.bgr) }),
      resize: { width, height, fit, filter: "antialias" },
      ...(takesPixels
        ? { mean: input.dtype === "int8" ? 128 : 0 }
        : { mean: perChannel(mean), varReci: perChannel(std.map((value) => 1 / value)) }),
    };
    return async (file) => {
      const { data, ...frame } = await readImage(file);
      return { frame: data, aipp: new Aipp({ ...frame, ...options }) };
    };
  };
}

function readAipp(file: string): Aipp {
  const config = readFile(file, "the AIPP file");
  try {
    const aipp = Aipp.parse(config);
    if (aipp.options.dynamic) throw invalid("it is dynamic, and classify needs the parameters of a static one");
    return aipp;
  } catch (error) {
    throw invalid(`${file}: ${messageOf(error)}`);
  }
}

/** A file is told from a raw frame by its name, since a frame can start with any bytes. */
function configReader(aipp: Aipp, input: TensorInfo): FrameReader {
  return async (file) => {
    if (!IMAGE_NAME.test(file)) return { frame: readFile(file, "the frame"), aipp };
    const { format } = aipp.options;
    if (format !== "RGB" && format !== "RGB888_U8")
      throw invalid(`The AIPP file takes raw ${format} frames, and this is an image; convert it first`);
    // A config expects images that have been brought to its size already.
    const { data, ...image } = await readImage(file);
    const { width, height } = aipp.fittedTo(input).options;
    const scaling = new Aipp({ ...image, resize: { width, height, filter: "antialias" } });
    return { frame: scaling.apply(data, { dtype: "uint8", layout: "NHWC" }).data, aipp };
  };
}

/** Checks the flags at once, before a model is loaded for nothing. */
export function frameReaderFor(flags: FlagValues): (input: TensorInfo) => FrameReader {
  if (flags.aipp === undefined) return imageReader(flags);
  const other = Object.keys(IMAGE_FLAGS).find((name) => flags[name] !== undefined);
  if (other) throw new UsageError(`--aipp says how images are prepared, so --${other} cannot come with it`);
  const aipp = readAipp(flags.aipp as string);
  return (input) => configReader(aipp, input);
}
