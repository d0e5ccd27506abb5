// An image for a model of four channels, which gets the alpha as the file stores it. `readImage` lays it over white.
import { readFileSync } from "node:fs";
import { isBmp } from "../../api/vision/bmp.ts";
import type { DecodedImage } from "../../api/vision/image.ts";

/** Offsets in a BMP file. */
const [PIXELS, HEIGHT, DEPTH, COMPRESSION, MASKS] = [10, 22, 28, 30, 54];
const BYTE_MASKS = [0xff, 0xff00, 0xff0000, 0xff000000];

/** As in the original, the spare byte of 32 bits is the alpha, whether or not the header says so. */
function fromBmp(file: Buffer, { width, height }: DecodedImage): Uint8Array | undefined {
  if (file.readUInt16LE(DEPTH) !== 32) return undefined;
  const hasMasks = file.readUInt32LE(COMPRESSION) !== 0;
  const places = [2, 1, 0].map((usual, at) =>
    hasMasks ? BYTE_MASKS.indexOf(file.readUInt32LE(MASKS + 4 * at)) : usual,
  );
  if (places.includes(-1)) return undefined;
  places.push([0, 1, 2, 3].findLastIndex((place) => !places.includes(place)));
  const [start, isTopDown] = [file.readUInt32LE(PIXELS), file.readInt32LE(HEIGHT) < 0];
  return new Uint8Array(4 * width * height).map((_, at) => {
    const [row, column] = [Math.floor(at / 4 / width), (at >> 2) % width];
    return file[start + 4 * ((isTopDown ? row : height - 1 - row) * width + column) + places[at % 4]];
  });
}

async function withSharp(file: Buffer): Promise<Uint8Array> {
  const { default: sharp } = await import("sharp");
  const image = sharp(file, { failOn: "error", limitInputPixels: false });
  return image.autoOrient().toColourspace("srgb").ensureAlpha().raw({ depth: "uchar" }).toBuffer();
}

/** `image` is what `readImage` made of the file, which shows that it is sound. It is returned if there is no alpha. */
export async function withAlpha(path: string, image: DecodedImage): Promise<DecodedImage> {
  const file = readFileSync(path);
  return { ...image, data: (isBmp(file) ? fromBmp(file, image) : await withSharp(file)) ?? image.data };
}
