// Finds objects in a photograph with your own YOLOv5 or YOLOv8 model, and draws their boxes into a PNG.
import { Aipp, type BackendName, Interpreter } from "tenon";
import { decodeYoloV5, decodeYoloV8, parseLabels, readImage, readLabels } from "tenon/vision";
import { drawBoxes } from "./support/draw.ts";
import { sizeOf } from "./support/input.ts";
import { program } from "./support/program.ts";

const USAGE =
  "npm run detect -- --model FILE [IMAGE] [--labels FILE] [--out FILE] [--yolo 5|8] [--min-score 0.25] [--backend NAME]";
const FLAGS = ["model", "labels", "out", "yolo", "min-score", "backend"];

await program(USAGE, FLAGS, async (flags, [file = `${import.meta.dirname}/grace_hopper.jpg`, ...extra]) => {
  if (!flags.model || extra.length > 0 || !["5", "8", undefined].includes(flags.yolo))
    throw new Error(`This takes a YOLOv5 or YOLOv8 model, and one image. Usage: ${USAGE}`);
  await using model = await Interpreter.open(flags.model, { backend: flags.backend as BackendName | undefined });
  // Ultralytics' exports carry their labels.
  const { names } = model.metadata.custom;
  const labels = flags.labels ? readLabels(flags.labels) : names ? parseLabels(names) : [];

  const image = await readImage(file);
  const { data, ...frame } = image;
  const size = sizeOf(model.inputs[0], 640);
  const aipp = new Aipp({ ...frame, resize: { ...size, fit: "letterbox" }, varReci: 1 / 255 });
  const outputs = Object.values(await model.run([data], { aipp }));

  // As they are exported, YOLOv8 has a column for each box, and YOLOv5 a row or several heads.
  const [rows, columns] = outputs[0].shape.slice(-2);
  const isV8 = flags.yolo ? flags.yolo === "8" : outputs.length === 1 && rows < columns;
  const decode = isV8 ? decodeYoloV8 : decodeYoloV5;
  const minScore = Number(flags["min-score"] ?? 0.25);
  let found = decode(outputs, { minScore });
  // Exports for TensorFlow Lite give fractions of the input's size.
  if (outputs.length === 1 && found.every(({ width, height }) => width < 2 && height < 2))
    found = decode(outputs, { minScore, normalizedTo: size });

  const boxes = found.map((box) => ({
    ...aipp.toSource(box),
    label: labels[box.classIndex] || `class ${box.classIndex}`,
  }));
  for (const { score, label, x, y, width, height } of boxes) {
    const place = `${Math.round(width)}×${Math.round(height)} at ${Math.round(x)}, ${Math.round(y)}`;
    console.log(`  ${score.toFixed(4)}  ${label}: ${place}`);
  }
  const out = flags.out ?? "detections.png";
  await drawBoxes(image, boxes, out);
  console.log(`${boxes.length} found in ${file}, and drawn in ${out}`);
});
