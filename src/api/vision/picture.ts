// The ways to give a picture.
import { checkOptions, hrefOf, isRecord } from "../../base/check.ts";
import { invalid, show } from "../../base/error.ts";
import { FORMATS } from "../image/frame-format.ts";
import type { AippOptions, CscPreset, FrameFormat } from "../image/options.ts";
import { asBytes } from "../tensor/arrays.ts";
import { type DecodedImage, readImage } from "./image.ts";

/** A camera's frame, or what `readImage` gives. The fields mean what they do in `AippOptions`. */
export interface Frame extends Pick<AippOptions, "stride" | "heightStride" | "chromaStride"> {
  /** `classify` and `detect` copy it before they return, so a camera may reuse its buffer. */
  data: Uint8Array | Uint8ClampedArray | ArrayBuffer;
  format: FrameFormat;
  width: number;
  height: number;
  /** The standard of a YUV frame's colours; "bt601" by default. */
  standard?: CscPreset["standard"];
}

/** An image file's path, `file:` URL or bytes, or else a frame. */
export type Picture = string | URL | Uint8Array | ArrayBuffer | Frame;

/** These describe a frame's data. */
export const FRAME_FIELDS = [
  "format",
  "width",
  "height",
  "stride",
  "heightStride",
  "chromaStride",
  "standard",
] as const;

/** A frame is given at once, so that its data can be copied before its owner's code runs again. */
export function frameOf(picture: unknown): Frame | Promise<DecodedImage> {
  const file = typeof picture === "string" || hrefOf(picture) ? (picture as string) : asBytes(picture);
  if (file !== undefined) return readImage(file);
  if (!isRecord(picture) || !("data" in picture))
    throw invalid(`A picture is a path, a file's bytes or { data, format, width, height }, got ${show(picture)}`);
  const frame = { ...checkOptions(picture, ["data", ...FRAME_FIELDS], "A frame") } as unknown as Frame;
  if (frame.format && frame.width && frame.height) return frame;
  throw invalid("A frame needs its format, width and height beside its data");
}

/** Gives the options of an Aipp that reads such a frame as these colours. */
export function readingAs({ data, standard, ...layout }: Frame, colours: "RGB" | "BGR" | "GRAY"): AippOptions {
  // Grey is Y in every standard.
  const isGreyOfYuv = colours === "GRAY" && FORMATS[layout.format]?.space === "YUV";
  return { ...layout, csc: { to: colours, standard: isGreyOfYuv ? undefined : standard } };
}
