// Draws detections over their picture.
import { arrayOf, checkRecord } from "../../base/check.ts";
import { invalid } from "../../base/error.ts";
import { Aipp } from "../image/aipp.ts";
import { cornersOf, type Detection, type Keypoint, type Mask } from "./detection.ts";
import type { DecodedImage } from "./image.ts";
import { type Frame, frameOf, type Picture, readingAs } from "./picture.ts";
import { loadSharp } from "./sharp.ts";
import { readBox } from "./suppression.ts";

type Colour = readonly [red: number, green: number, blue: number];

/** Each is dark enough for white text. */
const COLOURS: readonly Colour[] = [
  [214, 39, 40],
  [31, 104, 214],
  [24, 140, 52],
  [148, 62, 201],
  [214, 104, 0],
  [0, 133, 143],
  [201, 36, 140],
  [110, 110, 0],
];
const MASK_OPACITY = 0.45;
/** A point with a lower score is hidden in the picture, and is not drawn. */
const VISIBLE = 0.5;
const LONGEST_CAPTION = 200;

const colourOf = ({ classIndex }: Detection): Colour => COLOURS[classIndex % COLOURS.length] ?? COLOURS[0];

/** XML cannot hold control characters even as references. */
function escapeXml(text: string): string {
  return text.replace(/[\p{Cc}\p{Cs}\ufffe\uffff]/gu, " ").replace(/[<>&]/g, (sign) => `&#${sign.charCodeAt(0)};`);
}

function tint({ data, width, height }: DecodedImage, mask: Mask, colour: Colour): void {
  for (let y = Math.max(mask.y, 0); y < Math.min(mask.y + mask.height, height); y++) {
    for (let x = Math.max(mask.x, 0); x < Math.min(mask.x + mask.width, width); x++) {
      if (!(mask.data[(y - mask.y) * mask.width + x - mask.x] >= VISIBLE)) continue;
      for (let channel = 0, at = (y * width + x) * 3; channel < 3; channel++, at++)
        data[at] += MASK_OPACITY * (colour[channel] - data[at]);
    }
  }
}

function shapesOf(box: Detection, unit: number, pictureWidth: number): string {
  const colour = `rgb(${colourOf(box)})`;
  const corners = cornersOf(box);
  const text = `${String(box.label || `class ${box.classIndex}`).slice(0, LONGEST_CAPTION)} ${box.score.toFixed(2)}`;
  const textWidth = (text.length * 4.3 + 2) * unit;
  const highest = corners.reduce((a, b) => (b.y < a.y ? b : a));
  const [left, top] = [
    Math.max(Math.min(highest.x - unit / 2, pictureWidth - textWidth), 0),
    Math.max(highest.y - 9 * unit, 0),
  ];
  const dot = ({ x, y }: Keypoint) =>
    `<circle cx="${+x}" cy="${+y}" r="${1.5 * unit}" fill="white" stroke="${colour}"/>`;
  return `
    <polygon points="${corners.map(({ x, y }) => `${x},${y}`).join(" ")}" fill="none" stroke="${colour}"/>
    ${(box.keypoints ?? [])
      .filter(({ score = 1 }) => score >= VISIBLE)
      .map(dot)
      .join("")}
    <rect x="${left}" y="${top}" width="${textWidth}" height="${9 * unit}" fill="${colour}"/>
    <text x="${left + unit}" y="${top + 7 * unit}" font-size="${7 * unit}" fill="white">${escapeXml(text)}</text>`;
}

function readDetection(given: unknown, index: number): Detection {
  const box = readBox(given, index);
  const { label, keypoints, mask } = given as Detection;
  const points = keypoints && arrayOf(checkRecord)(keypoints, `Box ${index}'s keypoints`);
  if (mask && mask.data?.length !== mask.width * mask.height)
    throw invalid(`Box ${index}'s mask must have data with a value for each of its pixels`);
  return { ...box, label, keypoints: points as Keypoint[] | undefined, mask };
}

/**
 * Draws each detection's box, label, keypoints and mask over the picture, and gives the bytes of a PNG file. The first
 * detection ends up on top.
 *
 * @throws `INVALID_ARGUMENT` if the picture cannot be read, or a detection lacks one of its numbers.
 * @throws `UNSUPPORTED` if the package `sharp` is not installed.
 * @example
 * ```ts
 * import { writeFile } from "node:fs/promises";
 * import { drawDetections } from "tenon/vision";
 *
 * const car = { x: 24, y: 12, width: 16, height: 8, score: 0.9, classIndex: 2, label: "car" };
 * await writeFile("boxes.png", await drawDetections("street.jpg", [car]));
 * ```
 */
export async function drawDetections(picture: Picture, detections: readonly Detection[]): Promise<Uint8Array> {
  const boxes = arrayOf((box) => box)(detections, "drawDetections' detections")
    .map(readDetection)
    .reverse();
  const given = frameOf(picture);
  const frame: Frame = given instanceof Promise ? await given : given;
  const pixels = new Aipp(readingAs(frame, "RGB")).apply(frame.data, { dtype: "uint8", layout: "NHWC" });
  const image: DecodedImage = { data: pixels.data, format: "RGB", width: frame.width, height: frame.height };
  const { data, width, height } = image;
  for (const box of boxes) if (box.mask) tint(image, box.mask, colourOf(box));
  const unit = Math.max(2, Math.round(Math.max(width, height) / 400));
  const shapes = boxes.map((box) => shapesOf(box, unit, width)).join("");
  const svg = `<svg width="${width}" height="${height}" stroke-width="${unit}" font-family="monospace">${shapes}</svg>`;
  const sharp = await loadSharp("drawing");
  return sharp(data, { raw: { width, height, channels: 3 }, limitInputPixels: false })
    .composite([{ input: Buffer.from(svg), limitInputPixels: false }])
    .png()
    .toBuffer();
}
