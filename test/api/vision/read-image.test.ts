import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import sharp from "sharp";
import { readImage } from "../../../src/vision.ts";
import { bmp } from "../../support/bmp.ts";
import { assertNear, invalid, tenonError } from "../../support/expect.ts";
import { root } from "../../support/process.ts";
import { test } from "../../support/test.ts";

const [RED, GREEN, BLUE, WHITE, BLACK] = [0xff0000, 0xff00, 0xff, 0xffffff, 0].map((rgb) => [
  rgb >> 16,
  (rgb >> 8) & 255,
  rgb & 255,
]);
/** Three pixels by two. */
const PIXELS = [RED, GREEN, BLUE, WHITE, BLACK, RED].flat();
const raw = (data, channels, width = 3) =>
  sharp(Uint8Array.from(data), { raw: { width, height: data.length / channels / width, channels } });
const PHOTO = join(root, "docs/pictures/hopper.jpg");

async function assertImage(file, pixels, { width = 3, height = 2, within = 0 } = {}) {
  const { data, ...frame } = await readImage(await file);
  assert.deepEqual(frame, { format: "RGB", width, height });
  assertNear(data, pixels, within);
}

test("a path, a URL and bytes give the same image", async () => {
  const image = await readImage(PHOTO);
  assert.equal(image.data.length, image.width * image.height * 3);
  assert.deepEqual(await readImage(pathToFileURL(PHOTO)), image);
  const bytes = new Uint8Array(readFileSync(PHOTO));
  const pending = readImage(bytes);
  bytes.fill(0);
  assert.deepEqual(await pending, image);
});

test("grey, 16-bit, palette, CMYK and transparent images become RGB", async () => {
  await assertImage(raw(PIXELS, 3).png({ palette: true }).toBuffer(), PIXELS);
  await assertImage(raw(PIXELS, 3).toColourspace("rgb16").png().toBuffer(), PIXELS);
  const levels = [0, 50, 100, 150, 200, 255];
  const greys = levels.flatMap((level) => [level, level, level]);
  for (const space of ["b-w", "grey16"])
    await assertImage(raw(levels, 1).toColourspace(space).png().toBuffer(), greys, { within: 1 });
  const veiled = [255, 127, 0].flatMap((level) => [level, level, level]);
  for (const space of ["srgb", "rgb16", "b-w", "grey16"]) {
    const file = raw([...BLACK, 0, ...BLACK, 128, ...BLACK, 255], 4).toColourspace(space);
    await assertImage(file.png().toBuffer(), veiled, { height: 1, within: 1 });
  }
  const brown = Array(6).fill([150, 100, 70]).flat();
  await assertImage(raw(brown, 3).toColourspace("cmyk").jpeg({ quality: 100 }).toBuffer(), brown, { within: 12 });
});

test("EXIF's rotation and mirroring are applied", async () => {
  const saved = (orientation) => raw(PIXELS, 3).withMetadata({ orientation }).png().toBuffer();
  await assertImage(saved(6), [WHITE, RED, BLACK, GREEN, RED, BLUE].flat(), { width: 2, height: 3 });
  await assertImage(saved(2), [BLUE, GREEN, RED, RED, BLACK, WHITE].flat());
});

/** PIXELS from the bottom row up, given the values of red, green, blue and white. */
const packed = (Type, red, green, blue, white) =>
  [Type.of(white, 0, red), Type.of(red, green, blue)].map(({ buffer }) => [...new Uint8Array(buffer)]);

test("a BMP is right at every depth, either way up", async () => {
  const palette = { table: [0, 0xff0000, 0xff00, 0xff, 0xffffff], colours: 5 };
  const masks32 = [0xff0000, 0xff00, 0xff, 0xff000000];
  const rows555 = packed(Uint16Array, 0x7c00, 0x3e0, 0x1f, 0x7fff);
  const rows32 = packed(Uint32Array, 0xff0000, 0xff00, 0xff, 0xffffff);
  const forms = [
    { depth: 24, rows: [[WHITE, BLACK, BLUE].flat(), [BLUE, GREEN, RED].flat()] },
    { depth: 8, rows: packed(Uint8Array, 1, 2, 3, 4), ...palette },
    { depth: 4, rows: [Uint8Array.of(0x40, 0x10), Uint8Array.of(0x12, 0x30)], ...palette },
    { depth: 16, rows: rows555 },
    { depth: 16, rows: rows555, header: 124 },
    { depth: 16, rows: packed(Uint16Array, 0xf800, 0x7e0, 0x1f, 0xffff), compression: 3, table: [0xf800, 0x7e0, 0x1f] },
    { depth: 32, rows: rows32 },
    { depth: 32, rows: rows32, header: 108 },
    { depth: 32, rows: rows32, header: 124, compression: 3, table: masks32 },
  ];
  for (const form of forms) {
    await assertImage(bmp(form), PIXELS);
    await assertImage(bmp({ ...form, rows: form.rows.toReversed(), height: -2 }), PIXELS);
  }
  await assertImage(bmp({ depth: 1, rows: [[0xa0]], table: [0xff, 0xff0000] }), [RED, BLUE, RED].flat(), { height: 1 });
  const runs = { depth: 8, compression: 1, rows: [[3, 1, 0, 0, 3, 2, 0, 1]], height: 2, ...palette };
  await assertImage(bmp(runs), [GREEN, GREEN, GREEN, RED, RED, RED].flat());
  const veiled = { depth: 32, header: 124, compression: 3, table: masks32 };
  const rows = [[...BLACK, 0, ...BLACK, 128, ...BLACK, 255]];
  await assertImage(bmp({ ...veiled, rows }), [WHITE, [127, 127, 127], BLACK].flat(), { height: 1 });
});

test("a BMP whose header cannot be right is refused, with the cause", async () => {
  const rows = [PIXELS.slice(0, 9)];
  await assert.rejects(readImage(bmp({ depth: 8, rows })), invalid("palette is cut short"));
  await assert.rejects(readImage(bmp({ depth: 24, rows, colours: 2 ** 32 - 1 })), invalid("palette is cut short"));
  await assert.rejects(readImage(bmp({ depth: 32, rows: [[0]], compression: 3 })), invalid("cut short"));
  await assert.rejects(readImage(bmp({ depth: 24, rows, header: 41 })), invalid("has 41 bytes"));
  // A PNG inside, whose bytes would pass for pixels.
  await assert.rejects(readImage(bmp({ depth: 24, rows, compression: 5 })), invalid("compression 5"));
});

test("what is not an image, or is too large, is refused", async () => {
  const small = bmp({ depth: 24, rows: [PIXELS.slice(0, 9)] });
  await assert.rejects(readImage("gone.png"), invalid("gone.png", "no such file"));
  await assert.rejects(readImage(new Uint8Array(0)), invalid("empty"));
  await assert.rejects(readImage(Buffer.from("hello")), invalid("unsupported image format"));
  await assert.rejects(readImage(readFileSync(PHOTO).subarray(0, 9000)), invalid("Cannot read the image"));
  await assert.rejects(readImage(small.subarray(0, 30)), invalid("cut short"));
  await assert.rejects(readImage(small.subarray(0, 58)), invalid("too short"));
  await assert.rejects(readImage([1, 2]), invalid("Uint8Array"));
  const tooLarge = tenonError("LIMIT_EXCEEDED", "16385×1", "16384");
  await assert.rejects(readImage(bmp({ depth: 24, rows: [[0]], width: 16385 })), tooLarge);
  await assert.rejects(readImage(await raw(Array(16385).fill(0), 1, 16385).png().toBuffer()), tooLarge);
  assert.equal((await readImage(await raw(Array(16384).fill(0), 1, 16384).png().toBuffer())).width, 16384);
});
