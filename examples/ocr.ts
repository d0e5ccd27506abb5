// Reads tilted text with PP-OCRv4. One model finds the lines, and an Aipp cuts each one out, upright, for the other.
import { join } from "node:path";
import { Aipp, Interpreter, type Tensor } from "tenon";
import { type DecodedImage, parseLabels, readImage, topK } from "tenon/vision";
import { ppOcrModels } from "./support/pp-ocr.ts";
import { program } from "./support/program.ts";
import { type TextBox, textBoxesOf } from "./support/text-boxes.ts";

const USAGE = "npm run ocr -- [IMAGE] [--models FOLDER]";
const SAMPLE = join(import.meta.dirname, "tilted.png");
/** Both models take blue, green and red, from −1 to 1. */
const LEVELS = { swapRbUv: true, mean: 127.5, varReci: 1 / 127.5 };
/** The detector takes sides that are multiples of `STEP`. A larger picture is shrunk. */
const [STEP, LONGEST_SIDE] = [32, 1600];
/** The recogniser was trained on lines of this size, and takes longer ones too. */
const LINE = { width: 320, height: 48 };
const LINES_A_RUN = 8;
const LOWEST_SCORE = 0.5;

async function findLines(detector: Interpreter, { data, ...frame }: DecodedImage): Promise<TextBox[]> {
  const scale = Math.min(1, LONGEST_SIDE / Math.max(frame.width, frame.height));
  const [width, height] = [frame.width, frame.height].map((side) => STEP * Math.ceil((side * scale) / STEP));
  const aipp = new Aipp({ ...frame, ...LEVELS, resize: { width, height, fit: "letterbox", filter: "antialias" } });
  const [map] = Object.values(await detector.run([data], { aipp })) as Tensor<"float32">[];
  return Array.from(textBoxesOf(map.data, width), (box) => aipp.toSource(box));
}

/** Gives scores of the shape [lines, steps, classes]. The crops and the run are one native job. */
async function recognise(recogniser: Interpreter, { data, ...frame }: DecodedImage, boxes: TextBox[]) {
  const widths = boxes.map(({ width, height }) => Math.ceil((LINE.height * width) / height));
  const widest = Math.max(LINE.width, ...widths);
  const items = boxes.map((crop, at) => ({
    crop,
    resize: { width: widths[at], height: LINE.height },
    padding: { right: widest - widths[at] },
  }));
  const [scores] = Object.values(await recogniser.run([data], { aipp: new Aipp({ ...frame, ...LEVELS, items }) }));
  return scores as Tensor<"float32">;
}

/** In CTC, a character lasts for one step or more, and class 0 is the gap between two. */
function decodeCtc({ data, shape: [, steps, classes] }: Tensor<"float32">, line: number, alphabet: string[]) {
  const kept = Array.from({ length: steps }, (_, step) => (line * steps + step) * classes)
    .map((start) => topK(data.subarray(start, start + classes), 1)[0])
    .filter(({ classIndex }, step, all) => classIndex !== 0 && classIndex !== all[step - 1]?.classIndex);
  return {
    text: kept
      .map(({ classIndex }) => alphabet[classIndex])
      .join("")
      .trim(),
    score: kept.reduce((sum, { score }) => sum + score / kept.length, 0),
  };
}

await program(USAGE, ["models"], async (flags, [file = SAMPLE]) => {
  const image = await readImage(file);
  const folder = flags.models ?? (await ppOcrModels());
  await using detector = await Interpreter.open(join(folder, "ch_PP-OCRv4_det_infer.onnx"));
  await using recogniser = await Interpreter.open(join(folder, "ch_PP-OCRv4_rec_infer.onnx"));
  const alphabet = ["", ...parseLabels(recogniser.metadata.custom.character), " "];

  const boxes = await findLines(detector, image);
  let count = 0;
  for (let first = 0; first < boxes.length; first += LINES_A_RUN) {
    const batch = boxes.slice(first, first + LINES_A_RUN);
    using scores = await recognise(recogniser, image, batch);
    for (const [line, { x, y, width, height, angle }] of batch.entries()) {
      const { text, score } = decodeCtc(scores, line, alphabet);
      if (score < LOWEST_SCORE) continue;
      const [column, row, degrees] = [x + width / 2, y + height / 2, (angle * 180) / Math.PI].map(Math.round);
      console.log(`${score.toFixed(2)}  at (${column}, ${row}), ${degrees}°:  ${text}`);
      count++;
    }
  }
  if (count === 0) console.log("No text");
});
