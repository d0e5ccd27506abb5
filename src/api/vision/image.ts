// Image files as frames for an Aipp.

import { fs } from "../../base/builtins.ts";
import { fileProblemOf, TenonError } from "../../base/error.ts";
import { pathOf } from "../../base/local-path.ts";
import { bytesOf, isBytes } from "../tensor/arrays.ts";
import { decodeBmp, isBmp, sizeOfBmp } from "./bmp.ts";
import { loadSharp } from "./sharp.ts";

const LONGEST_SIDE = 16384;

/** An image's pixels. Without `data`, it is the options that describe this frame to an `Aipp`. */
export interface DecodedImage {
  /** Three bytes a pixel, from the top left, with no gap between rows. */
  data: Uint8Array;
  format: "RGB";
  width: number;
  height: number;
}

/** Comes before decoding, since a small file can hold a vast image. */
function checkSides({ width, height }: { width: number; height: number }): void {
  if (Math.max(width, height) > LONGEST_SIDE)
    throw new TenonError("LIMIT_EXCEEDED", `it is ${width}×${height}, and a side has at most ${LONGEST_SIDE} pixels`);
}

function readBmp(file: Buffer): DecodedImage {
  const size = sizeOfBmp(file);
  checkSides(size);
  return { data: decodeBmp(file), format: "RGB", ...size };
}

async function readWithSharp(file: Buffer): Promise<DecodedImage> {
  const sharp = await loadSharp("any format but BMP");
  // Cameras write JPEGs that decode well with a warning.
  const image = sharp(file, { failOn: "error", limitInputPixels: false });
  checkSides(await image.metadata());
  const rgb = image.autoOrient().flatten({ background: "white" }).toColourspace("srgb");
  const { data, info } = await rgb.raw({ depth: "uchar" }).toBuffer({ resolveWithObject: true });
  return { data, format: "RGB", width: info.width, height: info.height };
}

/**
 * Decodes an image file, or its bytes, to an 8-bit sRGB frame. The picture is turned upright by its EXIF data, and is
 * laid over white where it is transparent.
 *
 * The optional package `sharp` decodes JPEG, PNG, WebP, TIFF, AVIF and a GIF's first frame, off the event loop. A BMP
 * is decoded on the event loop and needs no package. OS/2's BMPs, and those that wrap a JPEG or a PNG, are not read.
 *
 * @throws `INVALID_ARGUMENT` if the file is missing, damaged or not an image.
 * @throws `UNSUPPORTED` if the format needs `sharp`, and that is not installed.
 * @throws `LIMIT_EXCEEDED` if a side is over 16,384 pixels.
 * @example
 * ```ts
 * import { readImage } from "tenon/vision";
 *
 * const { data, width, height } = await readImage("street.jpg");
 * ```
 */
export async function readImage(source: string | URL | Uint8Array): Promise<DecodedImage> {
  const path = isBytes(source) ? undefined : pathOf(source, "readImage's source, unless it is a Uint8Array,");
  try {
    // Bytes are copied, so the caller may reuse them at once.
    const file = path === undefined ? Buffer.from(bytesOf(source as Uint8Array)) : await fs().promises.readFile(path);
    if (file.length === 0) throw new Error("it is empty");
    return isBmp(file) ? readBmp(file) : await readWithSharp(file);
  } catch (cause) {
    const code = cause instanceof TenonError ? cause.code : "INVALID_ARGUMENT";
    const reason = fileProblemOf(cause).trim().replace("Input buffer", "it");
    throw new TenonError(code, `Cannot read the image${path === undefined ? "" : ` ${path}`}: ${reason}`, { cause });
  }
}
