import assert from "node:assert/strict";
import { join } from "node:path";
import sharp from "sharp";
import { assets } from "../support/assets.ts";
import { assertNear } from "../support/expect.ts";
import { folderWith, runProgram } from "../support/process.ts";
import { testWith } from "../support/test.ts";

/** Each letter is strokes within 20 by 30, so that the test needs no font. */
const LETTERS = {
  A: "M0 30L10 0L20 30M4 20H16",
  D: "M1 0V30H7C24 30 24 0 7 0Z",
  E: "M19 0H2V30H19M2 15H17",
  H: "M1 0V30M19 0V30M1 15H19",
  I: "M10 0V30M4 0H16M4 30H16",
  L: "M2 0V30H19",
  M: "M0 30V0L10 20L20 0V30",
  N: "M1 30V0L19 30V0",
  R: "M2 30V0H10C22 0 22 16 10 16H2M10 16L19 30",
  T: "M0 0H20M10 0V30",
  V: "M0 0L10 30L20 0",
};

function strokesOf({ text, x, y, degrees }) {
  const letters = [...text].map((letter, at) => `<path transform="translate(${28 * at})" d="${LETTERS[letter]}"/>`);
  return `<g transform="translate(${x} ${y}) rotate(${degrees}) translate(${4 - 14 * text.length} -15)">${letters.join("")}</g>`;
}

async function pictureOf(lines, width, height, scale = 1) {
  const pen = 'fill="none" stroke="#124" stroke-width="4" stroke-linecap="square" stroke-linejoin="round"';
  const content = `<g transform="scale(${scale})" ${pen}>${lines.map(strokesOf).join("")}</g>`;
  const svg = `<svg width="${width * scale}" height="${height * scale}">${content}</svg>`;
  return join(folderWith({ "page.png": await sharp(Buffer.from(svg)).png().toBuffer() }), "page.png");
}

const ocr = (...files) => runProgram("examples/ocr.ts", ["--models", join(assets.zooOnnx, "onnx"), ...files]);

async function linesIn(...files) {
  return (await ocr(...files)).split("\n").map((line) => {
    const [, x, y, degrees, text] =
      /^[\d.]+ {2}at \((\d+), (\d+)\), (-?\d+)°: {2}(.*)$/.exec(line) ?? assert.fail(line);
    return { text, x: Number(x), y: Number(y), degrees: Number(degrees) };
  });
}

async function assertReads(lines, width, height, scale = 1) {
  const read = await linesIn(await pictureOf(lines, width, height, scale));
  assert.deepEqual(
    read.map(({ text }) => text),
    lines.map(({ text }) => text),
  );
  for (const [at, { x, y, degrees }] of read.entries()) {
    assertNear([x / scale, y / scale], [lines[at].x, lines[at].y], 5);
    assertNear([degrees], [lines[at].degrees], 2);
  }
}

const TILTED = [
  { text: "LEVELLED", x: 170, y: 40, degrees: 0 },
  { text: "DIAMETER", x: 150, y: 170, degrees: 20 },
  { text: "TERMINAL", x: 430, y: 240, degrees: -35 },
];

testWith(["zooOnnx"], "PP-OCR reads lines at 0°, 20° and −35°, and says where they are", async () => {
  await assertReads(TILTED, 590, 370);
});

testWith(["zooOnnx"], "a picture that is shrunk for the detector has its lines in its own pixels", async () => {
  await assertReads(TILTED, 1400, 370, 2);
});

testWith(["zooOnnx"], "more lines than one run takes are all read, up to the picture's edge", async () => {
  const words = ["METAL", "RIVER", "HAMMER", "TIDE", "MARINE", "VALID", "THREAD", "LETTER", "DINNER", "ANIMAL"];
  const lines = words.map((text, at) => ({ text, x: 14 * text.length + 2, y: 22 + 60 * at, degrees: 0 }));
  await assertReads(lines, 200, 585);
});

testWith(["zooOnnx"], "the sample is read, and a picture with no text gives no lines", async () => {
  assert.deepEqual(
    (await linesIn()).map(({ text }) => text),
    ["Tenon reads tilted text", "Platform 9, 14:05", "Fresh bread daily"],
  );
  assert.equal(await ocr(await pictureOf([], 300, 200)), "No text");
});
