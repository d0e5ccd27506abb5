// Draws labelled boxes over an image.
import sharp from "sharp";
import type { DecodedImage, Detection } from "tenon/vision";

export type Caption = Detection & { label: string };

/** XML cannot hold control characters even as references. */
function escapeXml(text: string): string {
  return text.replace(/[\p{Cc}\p{Cs}\ufffe\uffff]/gu, " ").replace(/[<>&]/g, (sign) => `&#${sign.charCodeAt(0)};`);
}

function shapesOf({ x, y, width, height, score, classIndex, label }: Caption, unit: number): string {
  const colour = `hsl(${(classIndex * 137) % 360}, 100%, 40%)`;
  const text = `${label} ${score.toFixed(2)}`;
  const [left, top] = [x - unit / 2, Math.max(y - 9 * unit, 0)];
  return `
    <rect x="${x}" y="${y}" width="${width}" height="${height}" fill="none" stroke="${colour}" stroke-width="${unit}"/>
    <rect x="${left}" y="${top}" width="${(text.length * 4.3 + 2) * unit}" height="${9 * unit}" fill="${colour}"/>
    <text x="${left + unit}" y="${top + 7 * unit}" font-size="${7 * unit}" fill="white">${escapeXml(text)}</text>`;
}

/** The first box ends up on top. */
export async function drawBoxes({ data, width, height }: DecodedImage, boxes: Caption[], file: string): Promise<void> {
  const unit = Math.max(2, Math.round(Math.max(width, height) / 400));
  const shapes = boxes.map((box) => shapesOf(box, unit)).reverse();
  const svg = `<svg width="${width}" height="${height}" font-family="monospace">${shapes.join("")}</svg>`;
  await sharp(data, { raw: { width, height, channels: 3 }, limitInputPixels: false })
    .composite([{ input: Buffer.from(svg), limitInputPixels: false }])
    .png()
    .toFile(file);
}
