// Colour conversion: the presets, which are Ascend's, as matrices.
import { invalid } from "../../base/error.ts";
import { FORMATS } from "./frame-format.ts";
import type { AippOptions, CscPreset, FrameFormat } from "./options.ts";

type Rows = readonly (readonly number[])[];

// biome-ignore format: the rows of matrices
const BT601_FULL = { black: 0, toRgb: [[256, 0, 359], [256, -88, -183], [256, 454, 0]], toYuv: [[77, 150, 29], [-43, -85, 128], [128, -107, -21]] };

// biome-ignore format: the rows of matrices
export const STANDARDS: Readonly<Record<NonNullable<CscPreset["standard"]>, { black: number; toRgb: Rows; toYuv: Rows }>> = {
  bt601: { black: 16, toRgb: [[298, 0, 409], [298, -100, -208], [298, 516, 0]], toYuv: [[66, 129, 25], [-38, -74, 112], [112, -94, -18]] },
  "bt601-full": BT601_FULL,
  jpeg: BT601_FULL,
  bt709: { black: 16, toRgb: [[298, 0, 459], [298, -55, -136], [298, 541, 0]], toYuv: [[47, 157, 16], [-26, -87, 112], [112, -102, -10]] },
  "bt709-full": { black: 0, toRgb: [[256, 0, 403], [256, -48, -120], [256, 475, 0]], toYuv: [[55, 183, 19], [-29, -99, 128], [128, -116, -12]] },
};

const ZEROS = [0, 0, 0];
const IDENTITY = [0, 1, 2].map((at) => ZEROS.with(at, 256));
const RGB_TO_GRAY = [76, 150, 30];
const ROW_ORDERS = { RGB: [0, 1, 2], BGR: [2, 1, 0], YUV: [0, 1, 2], YVU: [0, 2, 1], NV12: [0, 1, 2], NV21: [0, 2, 1] };

export interface Csc {
  readonly matrix: readonly number[];
  readonly inputBias: readonly number[];
  readonly outputBias: readonly number[];
}

/** Whether the output is a frame's bytes: a plane of Y, and then one with a U and a V for each four pixels. */
export function makesFrame({ csc }: AippOptions): boolean {
  return csc !== undefined && "to" in csc && (csc.to === "NV12" || csc.to === "NV21");
}

/** Whether a preset goes between YUV and RGB. A grey frame is RGB whose three components are all its one byte. */
export function changesSpace(space: string, to: CscPreset["to"]): boolean {
  return to !== "GRAY" && (to === "RGB" || to === "BGR") === (space === "YUV");
}

function presetFor(space: string, { to, standard = "bt601" }: CscPreset): Csc {
  const plain = { inputBias: ZEROS, outputBias: ZEROS };
  if (to === "GRAY") return { ...plain, matrix: [space === "RGB" ? RGB_TO_GRAY : IDENTITY[0], ZEROS, ZEROS].flat() };
  const [first, second, third] = ROW_ORDERS[to];
  const ordered = (rows: Rows) => rows[first].concat(rows[second], rows[third]);
  if (!changesSpace(space, to)) return { ...plain, matrix: ordered(IDENTITY) };
  const isToRgb = space === "YUV";
  const { black, toRgb, toYuv } = STANDARDS[standard];
  return {
    ...plain,
    matrix: ordered(isToRgb ? toRgb : toYuv),
    [isToRgb ? "inputBias" : "outputBias"]: [black, 128, 128],
  };
}

export function cscOf({ format, csc }: AippOptions): Csc | undefined {
  const { space } = FORMATS[format as FrameFormat];
  if (!csc || "to" in csc) return csc && presetFor(space, csc);
  if (space === "GRAY") throw invalid('A grey frame cannot take a csc matrix; { to: "RGB" } repeats its channel');
  return { inputBias: ZEROS, outputBias: ZEROS, ...csc };
}

/** How many channels come out, the usual number first. A matrix with one row gives grey, and then two of zeros. */
export function channelCounts(options: AippOptions): readonly number[] {
  const { format, csc } = options;
  if (csc && "matrix" in csc) return csc.matrix.slice(3).some(Boolean) ? [3] : [3, 1];
  return (csc ? csc.to : FORMATS[format as FrameFormat].space) === "GRAY" ? [1] : [3];
}
