// Arbitraries for camera frames and for the Aipps that convert them.
import type { Arbitrary } from "fast-check";
import { checkChoice, checkInteger, checkOptions, ifGiven } from "../../base/check.ts";
import { invalid } from "../../base/error.ts";
import { Aipp, optionsOf } from "../image/aipp.ts";
import { MAX_SIDE } from "../image/check.ts";
import { changesSpace, channelCounts, STANDARDS } from "../image/colour.ts";
import { FORMATS, layOutFrame } from "../image/frame-format.ts";
import type { AippItem, AippOptions, CscPreset, FrameFormat, PerChannel } from "../image/options.ts";
import { domainOf } from "./domain.ts";
import { arbitraryOf, fastCheck, printedAs } from "./fast-check.ts";
import { printValues } from "./print.ts";
import { type Draft, drawSample, type Sample } from "./sample.ts";
import { shrinkSample } from "./shrink.ts";
import { choicesOf, sizesOf } from "./tensors.ts";

/** A frame's bytes, and the options that tell an Aipp how to read them. */
export interface Frame {
  readonly format: FrameFormat;
  readonly width: number;
  readonly height: number;
  readonly stride?: number;
  readonly chromaStride?: number;
  readonly heightStride?: number;
  readonly data: Uint8Array;
}

/** Options of `frames`. */
export interface FrameOptions {
  /** One format, a list to draw from, or "any", which is the default. */
  format?: FrameFormat | readonly FrameFormat[] | "any";
  /** By default the width goes from 1 to `maxSide`. */
  width?: number;
  /** By default the height goes from 1 to `maxSide`. */
  height?: number;
  /** The default is 32. */
  maxSide?: number;
}

/** Options of `aipps`. */
export interface AippsOptions extends FrameOptions {
  /** Each Aipp gives a picture of this size, as a model's input needs. The default is three channels. */
  output?: { width: number; height: number; channels?: 1 | 3 };
}

type Geometry = Omit<Frame, "data">;

const LONGEST_RUN = 8192;
const FRAME_OPTIONS = ["format", "width", "height", "maxSide"];
const ALL_FORMATS = Object.keys(FORMATS) as FrameFormat[];
const checkSide = (value: unknown, what: string) => checkInteger(value, 1, MAX_SIDE, what);

const upTo = (min: number, max: number) => fastCheck().integer({ min, max });
const maybe = <T>(arbitrary: Arbitrary<T>) => fastCheck().option(arbitrary, { nil: undefined, freq: 2 });
const several = <T>(arbitrary: Arbitrary<T>, length: number) =>
  fastCheck().array(arbitrary, { minLength: length, maxLength: length });
/** With no undefined fields. */
const tidy = <T>(value: T): T => JSON.parse(JSON.stringify(value));

function geometries({ format = "any", width, height, maxSide = 32 }: FrameOptions): Arbitrary<Geometry> {
  const fc = fastCheck();
  const formats = choicesOf(format, ALL_FORMATS, (value) => checkChoice(value, ALL_FORMATS, "format"), "format");
  const side = (given: unknown, what: string) =>
    given === undefined ? upTo(1, checkSide(maxSide, "maxSide")) : fc.constant(checkSide(given, what));
  const sizes = { width: side(width, "width"), height: side(height, "height") };
  return fc
    .tuple(
      fc.record({ format: fc.constantFrom(...formats), ...sizes }),
      maybe(upTo(1, 19)),
      maybe(upTo(1, 3)),
      maybe(upTo(0, 19)),
    )
    .map(([frame, moreBytes, moreRows, moreChroma]) => {
      const [[, rowBytes], [, chromaBytes, , , isSubsampled]] = layOutFrame(
        frame,
        frame.width,
        frame.height,
      ).components;
      return tidy({
        ...frame,
        stride: moreBytes && rowBytes + moreBytes,
        chromaStride: isSubsampled && moreChroma !== undefined ? chromaBytes + moreChroma : undefined,
        heightStride: moreRows && frame.height + moreRows,
      });
    });
}

/** A frame's bytes repeat one run of them, so that its size and its contents can each shrink alone. */
function framesOf(geometry: Arbitrary<Geometry>): Arbitrary<Frame> {
  const pattern = { dtype: "uint8", axes: [["run"]], domain: domainOf("uint8", {}, [0, 255], "frames") } as const;
  const choices = new Map([["run", sizesOf({ maxSize: LONGEST_RUN }, "frames")]]);
  const runs = arbitraryOf<Sample, { run: Draft }>({
    generate: (random) => drawSample(random, [pattern], choices),
    shrink: shrinkSample,
    build: ({ drafts }) => ({ run: drafts[0] }),
    print: ({ drafts }) => printValues(drafts[0]),
  });
  return fastCheck()
    .tuple(runs, geometry)
    .map(([{ run }, frame]) => {
      const { format, width, height, ...strides } = frame;
      const data = new Uint8Array(layOutFrame(frame, width, height).bytes);
      const bytes = Uint8Array.from(run.values as number[]);
      for (let at = 0; at < data.length; at += bytes.length) data.set(bytes.subarray(0, data.length - at), at);
      const facts = [`${format} ${width}×${height}`, ...Object.entries(strides).map((entry) => entry.join(" "))];
      return printedAs({ ...frame, data }, () => `Frame ${facts.join(", ")}, repeating ${printValues(run)}`);
    });
}

/**
 * Makes a fast-check arbitrary for camera frames, including odd sizes and padded rows. Given an Aipp, it makes the
 * frames which that Aipp reads.
 *
 * @throws `INVALID_ARGUMENT` if the Aipp lacks a format, a width or a height.
 * @throws `UNSUPPORTED` if fast-check is not installed.
 * @example
 * ```ts
 * await fc.assert(fc.property(frames({ format: "NV12" }), ({ data, width, height }) => data.length >= width * height));
 * ```
 */
export function frames(source?: Aipp | FrameOptions): Arbitrary<Frame> {
  const options = optionsOf(source);
  if (!options) return framesOf(geometries(checkOptions(source, FRAME_OPTIONS, "frames")));
  const { format, width, height, stride, chromaStride, heightStride } = options;
  if (!format || !width || !height)
    throw invalid("frames needs an Aipp with a format, a width and a height; fittedTo fills in a model's");
  return framesOf(fastCheck().constant(tidy({ format, width, height, stride, chromaStride, heightStride })));
}

/** Drawn apart from the frame and then made to fit it, so that each shrinks on its own. */
function stageChoices(maxSide: number) {
  const fc = fastCheck();
  const perChannel = (value: Arbitrary<number>) => maybe(fc.oneof(value, several(value, 3)));
  const item = {
    crop: maybe(fc.tuple(several(upTo(0, MAX_SIDE), 4), maybe(upTo(-314, 314).map((hundredths) => hundredths / 100)))),
    mean: perChannel(upTo(0, 255)),
    min: perChannel(upTo(0, 1020).map((quarters) => quarters / 4)),
    varReci: perChannel(fc.constantFrom(1, 0.5, 1 / 255, 1 / 58, 2, -1)),
  };
  const matrix = fc.record({
    matrix: several(upTo(-512, 512), 9),
    inputBias: several(upTo(0, 255), 3),
    outputBias: several(upTo(0, 255), 3),
  });
  const preset = fc.record({
    to: fc.constantFrom("RGB", "BGR", "GRAY", "YUV", "YVU"),
    standard: fc.constantFrom(...(Object.keys(STANDARDS) as CscPreset["standard"][])),
  });
  const sides = { top: upTo(0, 3), bottom: upTo(0, 3), left: upTo(0, 3), right: upTo(0, 3) };
  return fc.record({
    ...item,
    swapRbUv: maybe(fc.constant(true)),
    csc: maybe(fc.oneof(preset, matrix)),
    resize: maybe(
      fc.record({
        width: upTo(1, maxSide),
        height: upTo(1, maxSide),
        fit: maybe(fc.constantFrom("crop", "letterbox")),
        filter: maybe(fc.constantFrom("antialias", "bicubic")),
      }),
    ),
    padding: maybe(
      fc.oneof(fc.record({ ...sides, value: upTo(-9, 9) }), fc.record({ ...sides, color: several(upTo(0, 255), 3) })),
    ),
  });
}

function cropIn(
  { width, height }: Geometry,
  [[left, top, less, lower], angle]: [number[], number | undefined],
): AippItem["crop"] {
  const [x, y] = [left % width, top % height];
  return { x, y, width: width - x - (less % (width - x)), height: height - y - (lower % (height - y)), angle };
}

/** Leaves out whatever would have no effect on this format, which an Aipp refuses. */
function coloursFor(format: FrameFormat, { csc, swapRbUv }: AippOptions, channels: number | undefined): AippOptions {
  const { space } = FORMATS[format];
  if (csc && "matrix" in csc && space !== "GRAY" && channels !== 1)
    return { swapRbUv, csc: { ...csc, [space === "YUV" ? "outputBias" : "inputBias"]: undefined } };
  const drawn = csc && "to" in csc ? csc : undefined;
  const wouldBeGrey = (drawn?.to ?? space) === "GRAY";
  const to =
    channels === 1 ? "GRAY" : (channels === 3 && wouldBeGrey) || (space === "YUV" && !drawn) ? "RGB" : drawn?.to;
  return {
    swapRbUv: space === "RGB" || (space === "YUV" && to !== "GRAY") ? swapRbUv : undefined,
    csc: to && { to, standard: changesSpace(space, to) ? drawn?.standard : undefined },
  };
}

/** A grey output has one value where the others have three. */
function forGrey({ mean, min, varReci, padding }: AippItem): AippItem {
  const first = (given: PerChannel | undefined) => [given].flat()[0];
  return {
    mean: first(mean),
    min: first(min),
    varReci: first(varReci),
    padding: padding && { ...padding, color: first(padding.color) },
  };
}

function sizedTo({ resize, padding }: AippItem, { width, height }: { width: number; height: number }): AippItem {
  const { top = 0, bottom = 0, left = 0, right = 0 } = padding ?? {};
  const inner = { width: width - left - right, height: height - top - bottom };
  if (inner.width > 0 && inner.height > 0) return { resize: { ...resize, ...inner } };
  return { resize: { ...resize, width, height }, padding: undefined };
}

function checkOutput(value: unknown): { width: number; height: number; channels: number } {
  const { width, height, channels = 3 } = checkOptions(value, ["width", "height", "channels"], "output");
  if (channels !== 1 && channels !== 3) throw invalid("output.channels must be 1 or 3");
  return { width: checkSide(width, "output.width"), height: checkSide(height, "output.height"), channels };
}

/**
 * Makes a fast-check arbitrary for valid Aipps, with any of the stages. They shrink to fewer stages and a smaller
 * frame.
 *
 * @throws `UNSUPPORTED` if fast-check is not installed.
 * @example
 * ```ts
 * const cases = aipps().chain((aipp) => fc.tuple(fc.constant(aipp), frames(aipp)));
 * await fc.assert(fc.property(cases, ([aipp, frame]) => aipp.apply(frame.data).batch === 1));
 * ```
 */
export function aipps(options?: AippsOptions): Arbitrary<Aipp> {
  const given: AippsOptions = checkOptions(options, [...FRAME_OPTIONS, "output"], "aipps");
  const output = ifGiven(given.output, checkOutput);
  const longestSide = Math.min(given.maxSide ?? 32, MAX_SIDE - 6);
  return fastCheck()
    .tuple(geometries(given), stageChoices(longestSide))
    .map(([frame, stages]) => {
      const drawn = { ...stages, crop: stages.crop && cropIn(frame, stages.crop) };
      const colours = coloursFor(frame.format, drawn, output?.channels);
      const chosen = {
        ...drawn,
        ...colours,
        ...(channelCounts({ ...frame, ...colours }).includes(1) && forGrey(drawn)),
      };
      const all = tidy({ ...frame, ...chosen, ...(output && sizedTo(chosen, output)) });
      return printedAs(new Aipp(all), () => `new Aipp(${JSON.stringify(all)})`);
    });
}
